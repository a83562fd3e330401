// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The rdma transport's bundles and answers. rdma.h explains its idea. */
#include <time.h>

#include "rdma.h"

/* A WRITE of at most this many bytes rides in its bundle. */
#define MAX_SHORT_WRITE		8192
#define SIGNAL_INTERVAL		16
/* RDMA READs of the node's, for long WRITEs. */
#define READ_DEPTH		16
/* After so long a silence, a request waits for a probe. */
#define QUIET_MS		1000
/* Some iWARP adapters take 0 for a key of their own. */
#define NUDGE_KEY		2

#define WINDOWS			(IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)
#define RXE_VENDOR		0xffffff

/* The outbox has a place for each bundle of the window, and then for those without items. */
#define EMPTY_BUNDLES_AT	((size_t)FLASHNET_BUNDLE_WINDOW * FLASHNET_MAX_BUNDLE)
#define OUTBOX_SIZE		(EMPTY_BUNDLES_AT + RDMA_MAX_SENDS * BUNDLE_HEADER_SIZE)

static_assert(TRANSPORT_MAX_READS <= FLASHNET_READ_WINDOW);
static_assert(TRANSPORT_MAX_TRANSFER <= FLASHNET_MAX_TRANSFER);

static u64 coarse_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (u64)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int negotiate(struct endpoint *endpoint, const struct ibv_device_attr *limits,
		     struct rdma_conn_param *parameters)
{
	struct rdma_connection *connection = endpoint->state;

	endpoint->max_reads = TRANSPORT_MAX_READS;
	parameters->initiator_depth = min3(limits->max_qp_init_rd_atom, limits->max_qp_rd_atom,
					   READ_DEPTH);
	parameters->responder_resources = parameters->initiator_depth;
	/* When rxe resends a packet it closes windows a second time, which crashes the kernel. */
	connection->has_windows = limits->device_cap_flags & WINDOWS &&
				  limits->vendor_id != RXE_VENDOR;
	connection->heard_ms = coarse_ms();
	return 0;
}

static u8 *open_bundle(struct rdma_connection *connection)
{
	return connection->adapter.outbox +
	       (size_t)(connection->bundles_sent % FLASHNET_BUNDLE_WINDOW) * FLASHNET_MAX_BUNDLE;
}

static int chain_counted(struct rdma_connection *connection, const struct ibv_send_wr *wr)
{
	int err = rdma_chain(connection, wr);

	if (++connection->sends % SIGNAL_INTERVAL == 0)
		rdma_chain_signal(connection, RDMA_SENT, connection->sends);
	return err;
}

static int chain_send(struct rdma_connection *connection, u8 *bundle, size_t length)
{
	struct ibv_sge sge = { (uintptr_t)bundle, length, connection->adapter.local_mr->lkey };
	const struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };

	bundle_encode_header(bundle, connection->answers);
	connection->answers_told = connection->answers;
	return chain_counted(connection, &wr);
}

static bool has_items(const struct rdma_connection *connection)
{
	return connection->filled > BUNDLE_HEADER_SIZE;
}

static int send_bundle(struct rdma_connection *connection)
{
	int err = chain_send(connection, open_bundle(connection), connection->filled);

	connection->sent_ms[connection->bundles_sent++ % FLASHNET_BUNDLE_WINDOW] = coarse_ms();
	connection->filled = 0;
	return err;
}

/* One SEND always stays free for the bundle that is being filled. */
static bool can_send(const struct rdma_connection *connection)
{
	return connection->sends - connection->sends_completed < RDMA_MAX_SENDS - 1;
}

/* Sees to it that the open bundle has room for @size more bytes. May give -EAGAIN. */
static int make_room(struct rdma_connection *connection, size_t size)
{
	u32 unconfirmed = connection->bundles_sent - connection->bundles_taken;
	int err = 0;

	if (connection->filled && connection->filled + size <= FLASHNET_MAX_BUNDLE)
		return 0;
	if (unconfirmed + !!connection->filled >= FLASHNET_BUNDLE_WINDOW || !can_send(connection))
		return -EAGAIN;
	if (connection->filled)
		err = send_bundle(connection);
	connection->filled = BUNDLE_HEADER_SIZE;
	return err;
}

/* Room for an item and @bytes, and behind them for the empty READ that follows WRITEs. */
static size_t room_for(size_t bytes)
{
	return 2 * BUNDLE_ITEM_SIZE + bytes;
}

/* Returns the place of the item's @bytes. */
static u8 *add_item(struct rdma_connection *connection, const struct bundle_item *item,
		    size_t bytes)
{
	u8 *place = open_bundle(connection) + connection->filled;

	bundle_encode_item(place, item);
	connection->filled += BUNDLE_ITEM_SIZE + bytes;
	return place + BUNDLE_ITEM_SIZE;
}

static int add_lent(struct rdma_connection *connection, const struct transfer *transfer,
		    struct bundle_item *item)
{
	int err = make_room(connection, transfer->length ? room_for(0) : BUNDLE_ITEM_SIZE) ?:
		  rdma_lend(connection, transfer, item);

	if (!err)
		add_item(connection, item, 0);
	return err;
}

static struct bundle_item item_for(const struct transfer *transfer, enum flashnet_item kind)
{
	return (struct bundle_item){
		.kind = kind,
		.length = kind == FLASHNET_ITEM_SYNC ? 0 : transfer->length,
		.rkey = transfer->rkey & ~FLASHNET_SYNC_KEY(0),
		.offset = transfer->offset,
	};
}

static int rdma_read(struct endpoint *endpoint, const struct transfer *transfer)
{
	bool syncs = transfer->rkey == FLASHNET_SYNC_KEY(transfer->rkey);
	struct bundle_item item;

	item = item_for(transfer, syncs ? FLASHNET_ITEM_SYNC : FLASHNET_ITEM_READ);
	return add_lent(endpoint->state, transfer, &item);
}

static int rdma_write(struct endpoint *endpoint, const struct transfer *transfer)
{
	struct rdma_connection *connection = endpoint->state;
	struct bundle_item item = item_for(transfer, FLASHNET_ITEM_WRITE);
	struct cursor memory = transfer->memory;
	int err;

	if (transfer->length > MAX_SHORT_WRITE || transfer->dmabuf)
		return add_lent(connection, transfer, &item);
	/* The READ that follows it needs a loan. */
	if (connection->lent - connection->ended == RDMA_MAX_LOANS)
		return -EAGAIN;
	item.kind = FLASHNET_ITEM_SHORT_WRITE;
	err = make_room(connection, room_for(item.length));
	if (!err)
		cursor_gather(&memory, add_item(connection, &item, item.length), item.length);
	return err;
}

/*
 * An idle queue pair does not notice that its node has rebooted, and a change that was sent on it
 * would be in doubt for good. So the node has to answer a PING first.
 */
static int probe(struct endpoint *endpoint)
{
	struct rdma_connection *connection = endpoint->state;
	int err = make_room(connection, room_for(0));

	if (err)
		return err;
	add_item(connection, &(struct bundle_item){ .kind = FLASHNET_ITEM_PING }, 0);
	connection->probe_bundle = connection->bundles_sent;
	endpoint->probing = true;
	return -EAGAIN;
}

/* A WRITE of no bytes needs no key. If no adapter takes it, the connection ends. */
static int rdma_nudge(struct endpoint *endpoint)
{
	struct rdma_connection *connection = endpoint->state;
	const struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE, .wr.rdma.rkey = NUDGE_KEY };

	if (!can_send(connection))
		return 0;
	return chain_counted(connection, &wr) ?: rdma_chain_post(connection);
}

static int rdma_send(struct endpoint *endpoint, const void *message, size_t length)
{
	const struct bundle_item item = { .kind = FLASHNET_ITEM_REQUEST, .length = length };
	struct rdma_connection *connection = endpoint->state;
	int err;

	if (endpoint->probing)
		return -EAGAIN;
	if (coarse_ms() - connection->heard_ms > QUIET_MS)
		return probe(endpoint);
	err = make_room(connection, room_for(length));
	if (!err)
		memcpy(add_item(connection, &item, length), message, length);
	return err;
}

static int rdma_flush(struct endpoint *endpoint)
{
	struct rdma_connection *connection = endpoint->state;
	u8 *empty = connection->adapter.outbox + EMPTY_BUNDLES_AT +
		    connection->sends % RDMA_MAX_SENDS * BUNDLE_HEADER_SIZE;
	int err = 0;

	if (has_items(connection))
		err = send_bundle(connection);
	else if (connection->answers - connection->answers_told >= FLASHNET_ANSWER_WINDOW / 2 &&
		 can_send(connection))
		err = chain_send(connection, empty, BUNDLE_HEADER_SIZE);
	return err ?: rdma_chain_post(connection);
}

/* An answer may have lain here for long. But it is no older than the @bundle that it confirms. */
static void note_alive(struct rdma_connection *connection, u32 bundle)
{
	u64 sent_ms = connection->sent_ms[bundle % FLASHNET_BUNDLE_WINDOW];

	connection->heard_ms = max(connection->heard_ms, sent_ms);
}

static int received(struct endpoint *endpoint, const void *data, size_t length)
{
	struct rdma_connection *connection = endpoint->state;
	struct bundle_answer answer;
	int err;

	if (bundle_decode_answer(data, length, &answer) ||
	    !bundle_count_is_valid(answer.bundles, connection->bundles_taken,
				   connection->bundles_sent) ||
	    !bundle_count_is_valid(answer.reads, connection->reads_done, connection->reads_sent))
		return fail(-EPROTO, "the node sent a malformed answer");
	if (answer.bundles != connection->bundles_taken)
		note_alive(connection, answer.bundles - 1);
	connection->bundles_taken = answer.bundles;
	if (endpoint->probing && (s32)(answer.bundles - connection->probe_bundle) > 0) {
		connection->heard_ms = coarse_ms();
		endpoint->probing = false;
	}
	connection->answers++;
	err = rdma_return_loans(endpoint, answer.reads);
	if (err || !answer.message_len)
		return err;
	return endpoint->events->message(endpoint, answer.message, answer.message_len);
}

static int completed(struct endpoint *endpoint, u64 id)
{
	struct rdma_connection *connection = endpoint->state;

	if (id >> 32 == RDMA_SENT)
		connection->sends_completed = (u32)id;
	else
		rdma_windows_closed(endpoint, (u32)id);
	return 0;
}

static const struct adapter_kind kind = {
	.state_size = sizeof(struct rdma_connection),
	.no_device = "no RDMA adapter leads there (see 'rdma link', or use transport tcp)",
	.no_listener = "no RDMA listener is there (the node needs 'flashnet-ctl listen --rdma')",
	.send_depth = RDMA_SEND_DEPTH,
	.receives = FLASHNET_ANSWER_WINDOW,
	.receive_size = FLASHNET_MAX_ANSWER,
	.outbox_size = OUTBOX_SIZE,
	.bounce_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
	.negotiate = negotiate,
	.received = received,
	.completed = completed,
	.closing = rdma_cancel_loans,
};

static int rdma_start(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size,
		      const void *private_data, size_t length)
{
	return adapter_connect(endpoint, &kind, address, size, private_data, length);
}

const struct transport rdma_transport = {
	.name = "rdma",
	.takes_dmabufs = true,
	.default_port = FLASHNET_RDMA_PORT,
	.hello_flags = FLASHNET_HELLO_BUNDLES,
	.silence_hint = " (see 'rdma link' there: it needs an adapter of the same kind)",
	.prepare = rdma_core_load,
	.connect = rdma_start,
	.close = adapter_close,
	.disown = adapter_disown,
	.read = rdma_read,
	.write = rdma_write,
	.send = rdma_send,
	.flush = rdma_flush,
	.progress = adapter_progress,
	.nudge = rdma_nudge,
	.register_buffer = rdma_register_buffer,
	.unregister_buffer = adapter_unregister,
};
