// SPDX-License-Identifier: GPL-2.0-only
/*
 * The control channel's buffers, which pass between the transport and the connection's work item. A
 * request arrives in a buffer of its own, and its reply leaves from the same one. A busy
 * connection uses its buffers again, since a new one has to be cleared. An idle one holds none.
 */
#include "conn.h"

#define BUFFER_SIZE		FLASHNET_MAX_REPLY
#define RAM_PAGES_PER_BUFFER	256
#define BUSY_TIME		(HZ / 10)

static_assert(FLASHNET_MAX_REQUEST <= BUFFER_SIZE);

/* A buffer that is not in use. */
struct spare {
	struct spare *next;
};

static atomic_long_t nr_buffers;

/* Past this, each connection makes do with one buffer at a time. */
static unsigned long buffer_limit(void)
{
	return totalram_pages() / RAM_PAGES_PER_BUFFER;
}

void channels_report(struct flashnet_node_info *info)
{
	info->buffer_bytes = atomic_long_read(&nr_buffers) * BUFFER_SIZE;
	info->max_buffer_bytes = buffer_limit() * BUFFER_SIZE;
}

static void *buffer_alloc(gfp_t gfp)
{
	void *buffer = kvmalloc(BUFFER_SIZE, gfp | __GFP_NOWARN);

	if (buffer)
		atomic_long_inc(&nr_buffers);
	return buffer;
}

static void buffer_free(void *buffer)
{
	if (buffer)
		atomic_long_dec(&nr_buffers);
	kvfree(buffer);
}

static void push_spare(struct channel *channel, struct spare *spare)
{
	lockdep_assert_held(&channel->lock);
	spare->next = channel->spares;
	channel->spares = spare;
}

static void *pop_spare(struct spare **spares)
{
	struct spare *spare = *spares;

	if (spare)
		*spares = spare->next;
	return spare;
}

static void free_spares(struct spare *spares)
{
	while (spares)
		buffer_free(pop_spare(&spares));
}

static int post_buffer(struct channel *channel, struct transport_buffer *buffer)
{
	u32 held = channel->posted - channel->freed;
	void *data;

	lockdep_assert_held(&channel->lock);
	/* The client has sent more requests than it has credits. */
	if (channel->posted - channel->offered == FLASHNET_MAX_CREDITS)
		return -ENOBUFS;
	channel->throttled = held == FLASHNET_MAX_CREDITS ||
			     (held && !channel->spares &&
			      atomic_long_read(&nr_buffers) >= buffer_limit());
	if (channel->throttled)
		return -EAGAIN;

	data = pop_spare(&channel->spares) ?: buffer_alloc(GFP_NOWAIT);
	channel->starved = !data;
	if (channel->starved)
		return -EAGAIN;

	channel_slot(channel, channel->posted++)->buffer = data;
	*buffer = (struct transport_buffer){ .data = data, .len = FLASHNET_MAX_REQUEST };
	return 0;
}

int channel_next_recv(void *context, struct transport_buffer *buffer)
{
	struct export_conn *conn = context;
	struct channel *channel = &conn->channel;
	bool starved;
	int err;

	spin_lock(&channel->lock);
	err = post_buffer(channel, buffer);
	starved = channel->starved;
	spin_unlock(&channel->lock);
	if (starved)
		conn_wake(conn);
	return err;
}

void channel_recv_done(void *context, int len)
{
	struct export_conn *conn = context;
	struct channel *channel = &conn->channel;

	spin_lock(&channel->lock);
	/* Requests run in order, so none is carried out after one that was lost. */
	channel->broken |= len < 0;
	if (!channel->broken)
		channel_slot(channel, channel->received++)->len = len;
	spin_unlock(&channel->lock);
	conn_wake(conn);
}

/* A client gives up on a silent node, so tell it now and then that it is only being held back. */
void channel_delayed(void *context)
{
	struct export_conn *conn = context;
	struct channel *channel = &conn->channel;

	if (!(conn->features & FLASHNET_FEATURE_NOTIFY) ||
	    time_in_range(jiffies, READ_ONCE(channel->noticed), READ_ONCE(channel->noticed) + HZ))
		return;
	spin_lock(&channel->lock);
	WRITE_ONCE(channel->noticed, jiffies);
	channel->owes_notice = !channel->notice_out;
	spin_unlock(&channel->lock);
	conn->transport->ops->kick(conn->transport);
}

static void offer_notice(struct channel *channel, struct transport_buffer *buffer)
{
	const struct control_notice notice = { .op = FLASHNET_NOTICE_DELAYED };

	lockdep_assert_held(&channel->lock);
	channel->owes_notice = false;
	channel->notice_out = true;
	channel->notice_after = channel->offered;
	buffer->data = channel->notice;
	buffer->len = control_encode_notice(channel->notice, sizeof(channel->notice), &notice);
}

bool channel_next_send(void *context, struct transport_buffer *buffer)
{
	struct channel *channel = &((struct export_conn *)context)->channel;
	bool found = true;

	spin_lock(&channel->lock);
	if (channel->offered != channel->answered) {
		const struct channel_slot *slot = channel_slot(channel, channel->offered++);

		*buffer = (struct transport_buffer){ .data = slot->buffer, .len = slot->len };
	} else if (channel->owes_notice) {
		offer_notice(channel, buffer);
	} else {
		found = false;
	}
	spin_unlock(&channel->lock);
	return found;
}

void channel_send_done(void *context)
{
	struct export_conn *conn = context;
	struct channel *channel = &conn->channel;
	bool throttled;
	void *buffer;

	spin_lock(&channel->lock);
	if (channel->notice_out && channel->notice_after == channel->freed) {
		channel->notice_out = false;
		spin_unlock(&channel->lock);
		return;
	}
	buffer = channel_slot(channel, channel->freed++)->buffer;
	if (channel->busy && atomic_long_read(&nr_buffers) < buffer_limit() / 2) {
		push_spare(channel, buffer);
		buffer = NULL;
	}
	throttled = channel->throttled;
	channel->throttled = false;
	spin_unlock(&channel->lock);

	buffer_free(buffer);
	if (throttled)
		conn->transport->ops->kick(conn->transport);
}

/* The rest is for the connection's work item. */

/* How many requests await their replies, and the number of the first. */
u32 channel_pending(struct channel *channel, u32 *first)
{
	u32 count;

	spin_lock(&channel->lock);
	*first = channel->answered;
	count = channel->received - channel->answered;
	spin_unlock(&channel->lock);
	return count;
}

/* Passes on the reply that the first pending slot holds. It leaves after channel_flush(). */
void channel_answer(struct export_conn *conn)
{
	spin_lock(&conn->channel.lock);
	conn->channel.answered++;
	spin_unlock(&conn->channel.lock);
}

void channel_flush(struct export_conn *conn)
{
	conn->transport->ops->kick(conn->transport);
}

/* Allocates a buffer if channel_next_recv(), which cannot sleep, failed to. False on failure. */
bool channel_feed(struct export_conn *conn)
{
	struct channel *channel = &conn->channel;
	void *buffer;
	bool starved;

	spin_lock(&channel->lock);
	starved = channel->starved;
	spin_unlock(&channel->lock);
	if (!starved)
		return true;

	buffer = buffer_alloc(GFP_KERNEL);
	if (!buffer)
		return false;
	spin_lock(&channel->lock);
	push_spare(channel, buffer);
	channel->starved = false;
	spin_unlock(&channel->lock);
	conn->transport->ops->kick(conn->transport);
	return true;
}

/* Keeps the spare buffers until a moment after the last request, and then frees them. */
void channel_tend_spares(struct export_conn *conn, bool has_requests)
{
	struct channel *channel = &conn->channel;
	struct spare *spares = NULL;
	bool busy;

	if (has_requests)
		channel->busy_until = jiffies + BUSY_TIME;
	busy = has_requests || (channel->busy && time_before(jiffies, channel->busy_until));

	spin_lock(&channel->lock);
	if (channel->busy && !busy)
		swap(channel->spares, spares);
	channel->busy = busy;
	spin_unlock(&channel->lock);
	free_spares(spares);
	if (busy)
		timer_reduce(&conn->timer, channel->busy_until);
}

/* Frees what is left. The transport is done with the connection, so this needs no lock. */
void channel_drain(struct channel *channel)
{
	while (channel->freed != channel->posted)
		buffer_free(channel_slot(channel, channel->freed++)->buffer);
	free_spares(channel->spares);
}
