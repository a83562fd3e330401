// SPDX-License-Identifier: GPL-2.0-only
/*
 * The control channel's buffers, between the engine's worker and the session's work item. A
 * request arrives in a buffer of its own, and its reply leaves from the same one. An idle
 * connection holds none.
 */
#include "../registry/registry.h"

#define BUFFER_SIZE		FLASHNET_MAX_REPLY
#define RAM_PAGES_PER_BUFFER	256

static_assert(FLASHNET_MAX_REQUEST <= BUFFER_SIZE);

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

static int admit(struct channel *channel, struct iwarp_work *work)
{
	u32 held = channel->admitted - channel->retired;
	void *buffer;

	lockdep_assert_held(&channel->lock);
	if (channel->admitted - channel->offered == FLASHNET_MAX_CREDITS)
		return -ENOBUFS;
	channel->throttled = held == FLASHNET_MAX_CREDITS ||
			     (held && atomic_long_read(&nr_buffers) >= buffer_limit());
	if (channel->throttled)
		return -EAGAIN;

	buffer = channel->spare ?: buffer_alloc(GFP_NOWAIT);
	channel->spare = NULL;
	channel->starved = !buffer;
	if (channel->starved)
		return -EAGAIN;

	channel_slot(channel, channel->admitted++)->buffer = buffer;
	work->flags = IWARP_WORK_BUFFER;
	work->buffer = buffer;
	work->length = FLASHNET_MAX_REQUEST;
	return 0;
}

int channel_next_recv(void *context, struct iwarp_work *work)
{
	struct session *session = context;
	struct channel *channel = &session->channel;
	bool starved;
	int err;

	spin_lock(&channel->lock);
	err = admit(channel, work);
	starved = channel->starved;
	spin_unlock(&channel->lock);
	if (starved)
		session_wake(session);
	return err;
}

void channel_recv_done(void *context, const struct iwarp_work *work, enum iwarp_status status)
{
	struct session *session = context;
	struct channel *channel = &session->channel;

	spin_lock(&channel->lock);
	/* Nothing may overtake a request that was lost. */
	channel->broken |= status != IWARP_SUCCESS;
	if (!channel->broken)
		channel_slot(channel, channel->received++)->len = work->length;
	spin_unlock(&channel->lock);
	session_wake(session);
}

bool channel_next_send(void *context, struct iwarp_work *work)
{
	struct channel *channel = &((struct session *)context)->channel;
	const struct channel_slot *slot = NULL;

	spin_lock(&channel->lock);
	if (channel->offered != channel->answered)
		slot = channel_slot(channel, channel->offered++);
	spin_unlock(&channel->lock);
	if (!slot)
		return false;
	work->opcode = IWARP_OP_SEND;
	work->flags = IWARP_WORK_BUFFER;
	work->buffer = slot->buffer;
	work->length = slot->len;
	return true;
}

void channel_send_done(void *context, const struct iwarp_work *work, enum iwarp_status status)
{
	struct session *session = context;
	struct channel *channel = &session->channel;
	bool throttled;
	void *buffer;

	spin_lock(&channel->lock);
	buffer = channel_slot(channel, channel->retired++)->buffer;
	throttled = channel->throttled;
	channel->throttled = false;
	spin_unlock(&channel->lock);

	buffer_free(buffer);
	if (throttled)
		iwarp_conn_kick(session->conn);
}

u32 channel_short_read(void *context, const struct iwarp_short_read *read, void *payload)
{
	const struct control_notice notice = {
		.op = FLASHNET_NOTICE_SHORT_READ,
		.read_msn = read->msn,
		.rkey = read->stag,
		.offset = read->addr,
		.size = read->size,
	};

	static_assert(sizeof(struct flashnet_wire_header) +
		      sizeof(struct flashnet_wire_short_read) <= IWARP_MAX_INLINE);
	return control_encode_notice(payload, IWARP_MAX_INLINE, &notice);
}

/* The rest is for the session's work item. */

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

/* The first pending slot now holds its reply. */
void channel_answer(struct session *session)
{
	spin_lock(&session->channel.lock);
	session->channel.answered++;
	spin_unlock(&session->channel.lock);
	iwarp_conn_kick(session->conn);
}

/* Finds the buffer that the worker could not wait for. False if there is none yet. */
bool channel_feed(struct session *session)
{
	struct channel *channel = &session->channel;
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
	swap(channel->spare, buffer);
	channel->starved = false;
	spin_unlock(&channel->lock);
	buffer_free(buffer);
	iwarp_conn_kick(session->conn);
	return true;
}

/* The engine is done with the connection. */
void channel_drain(struct channel *channel)
{
	while (channel->retired != channel->admitted)
		buffer_free(channel_slot(channel, channel->retired++)->buffer);
	buffer_free(channel->spare);
}
