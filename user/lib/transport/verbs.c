// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The verbs transport: one-sided READs and WRITEs from an iWARP device, to a TCP listener. */
#include "adapter.h"

#define QUEUE_DEPTH	256
/* On iWARP, the sink of a READ needs remote write access. */
#define SINK_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

/* A work request, from when it is queued until it, or a later one, completes. */
struct verbs_request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	struct cursor memory;	/* where a READ's bytes go from @bounced */
	u8 *bounced;		/* NULL if the device uses the caller's memory itself */
	u64 bounce_end;		/* its completion frees the bounce ring up to here */
};

struct verbs_connection {
	struct adapter adapter;
	u64 queued, posted, completed;		/* running counts of requests */
	struct verbs_request requests[QUEUE_DEPTH];
};

/* The kernel has picked the device, and a program cannot ask for another. */
static int check_device(const struct rdma_cm_id *id)
{
	struct ibv_port_attr port = {};
	bool roce;

	if (id->verbs->device->transport_type == IBV_TRANSPORT_IWARP)
		return 0;
	roce = !rdma_core.ibv_query_port(id->verbs, id->port_num, (void *)&port) &&
	       port.link_layer == IBV_LINK_LAYER_ETHERNET;
	return fail(-ENODEV,
		    "the %s device %s leads there, but is not iWARP (use transport tcp or rdma)",
		    roce ? "RoCE" : "InfiniBand", rdma_core.ibv_get_device_name(id->verbs->device));
}

static int negotiate(struct endpoint *endpoint, const struct ibv_device_attr *limits,
		     struct rdma_conn_param *parameters)
{
	endpoint->max_reads = clamp(limits->max_qp_init_rd_atom, 1, TRANSPORT_MAX_READS);
	parameters->initiator_depth = endpoint->max_reads;
	parameters->responder_resources = 1;
	return 0;
}

/* Returns false if the bounce ring has no room for it. */
static bool choose_memory(struct adapter *adapter, struct verbs_request *request,
			  enum ibv_wr_opcode opcode, const struct transfer *transfer)
{
	void *start = adapter->memory;
	struct ibv_mr *mr = NULL;

	request->memory = transfer->memory;
	request->bounced = NULL;
	if (opcode != IBV_WR_SEND && transfer->length)
		mr = adapter_find_registered(adapter, transfer, &start);
	if (!mr && transfer->length) {
		start = adapter_take_bounce(adapter, transfer->length);
		if (!start)
			return false;
		request->bounced = start;
		if (opcode != IBV_WR_RDMA_READ)
			cursor_gather(&request->memory, start, transfer->length);
	}
	request->bounce_end = adapter->bounce_head;
	request->sge = (struct ibv_sge){
		.addr = (uintptr_t)start,
		.length = transfer->length,
		.lkey = (mr ?: adapter->bounce_mr)->lkey,
	};
	return true;
}

static int queue(struct verbs_connection *connection, enum ibv_wr_opcode opcode,
		 const struct transfer *transfer)
{
	struct verbs_request *request = &connection->requests[connection->queued % QUEUE_DEPTH];
	/* The last place is kept for the empty READ that follows WRITEs. */
	unsigned int places = transfer->length ? QUEUE_DEPTH - 1 : QUEUE_DEPTH;

	if (connection->queued - connection->completed >= places ||
	    !choose_memory(&connection->adapter, request, opcode, transfer))
		return -EAGAIN;
	request->wr = (struct ibv_send_wr){
		.wr_id = connection->queued,
		.sg_list = &request->sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = opcode == IBV_WR_RDMA_WRITE ? 0 : IBV_SEND_SIGNALED,
		.wr.rdma = { .remote_addr = transfer->offset, .rkey = transfer->rkey },
	};
	if (connection->queued > connection->posted)
		connection->requests[(connection->queued - 1) % QUEUE_DEPTH].wr.next = &request->wr;
	connection->queued++;
	return 0;
}

static int verbs_read(struct endpoint *endpoint, const struct transfer *transfer)
{
	return queue(endpoint->state, IBV_WR_RDMA_READ, transfer);
}

static int verbs_write(struct endpoint *endpoint, const struct transfer *transfer)
{
	return queue(endpoint->state, IBV_WR_RDMA_WRITE, transfer);
}

static int verbs_send(struct endpoint *endpoint, const void *message, size_t length)
{
	const struct iovec whole = { (void *)message, length };
	const struct transfer transfer = { .memory.iov = &whole, .length = length };

	return queue(endpoint->state, IBV_WR_SEND, &transfer);
}

static int verbs_flush(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;
	struct ibv_send_wr *first = &connection->requests[connection->posted % QUEUE_DEPTH].wr;

	if (connection->posted == connection->queued)
		return 0;
	connection->posted = connection->queued;
	return adapter_post(&connection->adapter, first);
}

static int received(struct endpoint *endpoint, const void *data, size_t length)
{
	return endpoint->events->message(endpoint, data, length);
}

static int completed(struct endpoint *endpoint, u64 id)
{
	struct verbs_connection *connection = endpoint->state;
	struct verbs_request *request = &connection->requests[id % QUEUE_DEPTH];

	endpoint->heard = true;
	connection->completed = id + 1;
	adapter_free_bounce(&connection->adapter, request->bounce_end);
	if (request->wr.opcode == IBV_WR_RDMA_READ) {
		if (request->bounced)
			cursor_scatter(&request->memory, request->bounced, request->sge.length);
		endpoint->events->read_done(endpoint);
	}
	return 0;
}

static const struct adapter_kind kind = {
	.state_size = sizeof(struct verbs_connection),
	.no_device = "no iWARP device leads there (see 'rdma link', or use transport tcp)",
	.send_depth = QUEUE_DEPTH,
	/*
	 * Half are for replies, and half for notices. More notices than that, between two polls,
	 * end the connection. That heals itself: reopening a file tells the library its size.
	 */
	.receives = 2 * TRANSPORT_MAX_MESSAGES,
	.receive_size = FLASHNET_MAX_REPLY,
	.bounce_access = SINK_ACCESS,
	.check_device = check_device,
	.negotiate = negotiate,
	.received = received,
	.completed = completed,
};

static int verbs_connect(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size,
			 const void *private_data, size_t length)
{
	return adapter_connect(endpoint, &kind, address, size, private_data, length);
}

static int verbs_register_buffer(struct endpoint *endpoint, const struct buffer *buffer)
{
	return adapter_register(endpoint->state, buffer, SINK_ACCESS);
}

const struct transport verbs_transport = {
	.name = "verbs",
	.default_port = FLASHNET_PORT,
	.prepare = rdma_core_load,
	.connect = verbs_connect,
	.close = adapter_close,
	.disown = adapter_disown,
	.read = verbs_read,
	.write = verbs_write,
	.send = verbs_send,
	.flush = verbs_flush,
	.progress = adapter_progress,
	.register_buffer = verbs_register_buffer,
	.unregister_buffer = adapter_unregister,
};
