// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The verbs transport's queue pair and memory. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "verbs.h"

/* On iWARP, the sink of a READ needs remote write access. */
#define SINK_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)
#define RECEIVE_ID	BIT_ULL(63)
#define POLL_BATCH	32

static struct ibv_mr *register_memory(struct verbs_connection *connection, void *start,
				      size_t length, unsigned int access)
{
	struct ibv_mr *mr = rdma_core.ibv_reg_mr(connection->pd, start, length, access);
	int number = errno;

	if (!mr)
		error_set("cannot register %zu bytes with the RDMA device: %s%s", length,
			  strerror(number), number == ENOMEM ? " (see 'ulimit -l')" : "");
	errno = number;
	return mr;
}

/* Under the usual limit on locked memory, keep the ring small enough for several connections. */
static size_t choose_bounce_size(void)
{
	struct rlimit limit;

	if (!geteuid() || (!getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur >= SZ_256M))
		return (size_t)4 * TRANSPORT_MAX_TRANSFER;
	return TRANSPORT_MAX_TRANSFER;
}

static u8 *bounce_ring(struct verbs_connection *connection)
{
	return connection->memory + VERBS_RECEIVES_SIZE;
}

static int create_memory(struct verbs_connection *connection)
{
	size_t size;
	u8 *memory;

	connection->bounce_size = choose_bounce_size();
	size = VERBS_RECEIVES_SIZE + connection->bounce_size;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return fail_no_memory();
	connection->memory = memory;
	/* After a fork, copy-on-write would give us other pages than those that the device uses. */
	madvise(memory, size, MADV_DONTFORK);
	/* With remote access, the node could change a reply after it was checked. */
	connection->receives_mr = register_memory(connection, memory, VERBS_RECEIVES_SIZE,
						  IBV_ACCESS_LOCAL_WRITE);
	if (!connection->receives_mr)
		return -errno;
	connection->bounce_mr = register_memory(connection, bounce_ring(connection),
						connection->bounce_size, SINK_ACCESS);
	return connection->bounce_mr ? 0 : -errno;
}

static u8 *receive_buffer(struct verbs_connection *connection, u64 id)
{
	return connection->memory + id % VERBS_RECEIVES * FLASHNET_MAX_REPLY;
}

static int post_receive(struct verbs_connection *connection, u64 id)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)receive_buffer(connection, id),
		.length = FLASHNET_MAX_REPLY,
		.lkey = connection->receives_mr->lkey,
	};
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *refused;

	if (ibv_post_recv(connection->id->qp, &wr, &refused))
		return fail(-ECONNRESET, "the RDMA device refused a receive buffer");
	return 0;
}

int verbs_watch(struct endpoint *endpoint, int fd)
{
	if (fcntl(fd, F_SETFL, O_NONBLOCK))
		return fail_errno("fcntl");
	return endpoint_watch(endpoint, EPOLL_CTL_ADD, fd, EPOLLIN);
}

static int arm(struct verbs_connection *connection)
{
	return ibv_req_notify_cq(connection->cq, 0) ? fail(-EIO, "ibv_req_notify_cq failed") : 0;
}

/* Call verbs_queue_destroy() even if this fails. */
int verbs_queue_create(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;
	struct ibv_context *device = connection->id->verbs;
	struct ibv_qp_init_attr attributes = {
		.qp_type = IBV_QPT_RC,
		.cap = {
			.max_send_wr = VERBS_QUEUE_DEPTH,
			.max_recv_wr = VERBS_RECEIVES,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
	};
	int err;

	connection->pd = rdma_core.ibv_alloc_pd(device);
	if (!connection->pd)
		return fail_errno("ibv_alloc_pd");
	connection->channel = rdma_core.ibv_create_comp_channel(device);
	if (!connection->channel)
		return fail_errno("ibv_create_comp_channel");
	connection->cq = rdma_core.ibv_create_cq(device, VERBS_QUEUE_DEPTH + VERBS_RECEIVES, NULL,
						 connection->channel, 0);
	if (!connection->cq)
		return fail_errno("ibv_create_cq");
	attributes.send_cq = connection->cq;
	attributes.recv_cq = connection->cq;
	if (rdma_core.rdma_create_qp(connection->id, connection->pd, &attributes))
		return fail_errno("rdma_create_qp");

	err = create_memory(connection);
	for (unsigned int i = 0; i < VERBS_RECEIVES && !err; i++)
		err = post_receive(connection, RECEIVE_ID | i);
	return err ?: arm(connection) ?: verbs_watch(endpoint, connection->channel->fd);
}

static void drop_buffer(struct verbs_buffer *buffer)
{
	rdma_core.ibv_dereg_mr(buffer->mr);
	free(buffer);
}

void verbs_queue_destroy(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;
	struct verbs_buffer *buffer, *next;

	if (connection->id->qp)
		rdma_core.rdma_destroy_qp(connection->id);
	for (buffer = LIST_FIRST(&connection->buffers); buffer; buffer = next) {
		next = LIST_NEXT(buffer, entry);
		drop_buffer(buffer);
	}
	if (connection->bounce_mr)
		rdma_core.ibv_dereg_mr(connection->bounce_mr);
	if (connection->receives_mr)
		rdma_core.ibv_dereg_mr(connection->receives_mr);
	if (connection->memory)
		munmap(connection->memory, VERBS_RECEIVES_SIZE + connection->bounce_size);
	if (connection->cq)
		rdma_core.ibv_destroy_cq(connection->cq);
	if (connection->channel) {
		epoll_ctl(endpoint->epoll_fd, EPOLL_CTL_DEL, connection->channel->fd, NULL);
		rdma_core.ibv_destroy_comp_channel(connection->channel);
	}
	if (connection->pd)
		rdma_core.ibv_dealloc_pd(connection->pd);
}

int verbs_register_buffer(struct endpoint *endpoint, void *start, size_t length)
{
	struct verbs_connection *connection = endpoint->state;
	struct ibv_mr *mr = register_memory(connection, start, length, SINK_ACCESS);
	struct verbs_buffer *buffer;

	if (!mr)
		return -errno;
	buffer = malloc(sizeof(*buffer));
	if (!buffer) {
		rdma_core.ibv_dereg_mr(mr);
		return fail_no_memory();
	}
	buffer->mr = mr;
	LIST_INSERT_HEAD(&connection->buffers, buffer, entry);
	return 0;
}

void verbs_unregister_buffer(struct endpoint *endpoint, void *start)
{
	struct verbs_connection *connection = endpoint->state;
	struct verbs_buffer *buffer = LIST_FIRST(&connection->buffers);

	while (buffer && buffer->mr->addr != start)
		buffer = LIST_NEXT(buffer, entry);
	if (buffer) {
		LIST_REMOVE(buffer, entry);
		drop_buffer(buffer);
	}
}

/* Points @sge at the caller's memory, if that is in one piece and registered. */
static bool use_registered(struct verbs_connection *connection, struct cursor memory,
			   struct ibv_sge *sge)
{
	struct iovec run = cursor_next(&memory, sge->length);
	uintptr_t start = (uintptr_t)run.iov_base;
	const struct verbs_buffer *buffer;

	if (run.iov_len != sge->length)
		return false;
	for (buffer = LIST_FIRST(&connection->buffers); buffer; buffer = LIST_NEXT(buffer, entry)) {
		uintptr_t base = (uintptr_t)buffer->mr->addr;

		if (start >= base && start + run.iov_len <= base + buffer->mr->length) {
			sge->addr = start;
			sge->lkey = buffer->mr->lkey;
			return true;
		}
	}
	return false;
}

/* Takes @length contiguous bytes of the ring, or returns NULL. */
static u8 *take_bounce(struct verbs_connection *connection, size_t length)
{
	size_t size = connection->bounce_size;
	u64 start = connection->bounce_head;

	if (start % size + length > size)
		start = round_up(start, size);
	if (connection->bounce_tail == connection->bounce_head)
		connection->bounce_tail = start;
	if (start + length - connection->bounce_tail > size)
		return NULL;
	connection->bounce_head = start + length;
	return bounce_ring(connection) + start % size;
}

static int queue(struct verbs_connection *connection, enum ibv_wr_opcode opcode,
		 const struct transfer *transfer)
{
	struct verbs_request *request =
		&connection->requests[connection->queued % VERBS_QUEUE_DEPTH];
	/* The last place is kept for the empty READ that follows WRITEs. */
	unsigned int places = transfer->length ? VERBS_QUEUE_DEPTH - 1 : VERBS_QUEUE_DEPTH;

	if (connection->queued - connection->completed >= places)
		return -EAGAIN;
	request->sge = (struct ibv_sge){
		.addr = (uintptr_t)bounce_ring(connection),
		.length = transfer->length,
		.lkey = connection->bounce_mr->lkey,
	};
	request->memory = transfer->memory;
	request->bounced = NULL;
	if (opcode == IBV_WR_SEND ||
	    (transfer->length && !use_registered(connection, transfer->memory, &request->sge))) {
		request->bounced = take_bounce(connection, transfer->length);
		if (!request->bounced)
			return -EAGAIN;
		request->sge.addr = (uintptr_t)request->bounced;
		if (opcode != IBV_WR_RDMA_READ)
			cursor_gather(&request->memory, request->bounced, transfer->length);
	}
	request->bounce_end = connection->bounce_head;

	request->wr = (struct ibv_send_wr){
		.wr_id = connection->queued,
		.sg_list = &request->sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = opcode == IBV_WR_RDMA_WRITE ? 0 : IBV_SEND_SIGNALED,
		.wr.rdma = { .remote_addr = transfer->offset, .rkey = transfer->rkey },
	};
	if (connection->queued > connection->posted)
		connection->requests[(connection->queued - 1) % VERBS_QUEUE_DEPTH].wr.next =
			&request->wr;
	connection->queued++;
	return 0;
}

int verbs_read(struct endpoint *endpoint, const struct transfer *transfer)
{
	return queue(endpoint->state, IBV_WR_RDMA_READ, transfer);
}

int verbs_write(struct endpoint *endpoint, const struct transfer *transfer)
{
	return queue(endpoint->state, IBV_WR_RDMA_WRITE, transfer);
}

int verbs_send(struct endpoint *endpoint, const void *message, size_t length)
{
	const struct iovec whole = { (void *)message, length };
	const struct transfer transfer = { .memory.iov = &whole, .length = length };

	return queue(endpoint->state, IBV_WR_SEND, &transfer);
}

int verbs_flush(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;
	struct ibv_send_wr *first =
		&connection->requests[connection->posted % VERBS_QUEUE_DEPTH].wr;
	struct ibv_send_wr *refused;
	int err;

	if (connection->posted == connection->queued)
		return 0;
	connection->posted = connection->queued;
	err = ibv_post_send(connection->id->qp, first, &refused);
	/* librdmacm opens a device once, and the kernel ties it to the credentials of that time. */
	if (abs(err) == EPERM)
		return fail(-EPERM, "the RDMA device was opened before a fork or a change of user");
	return err ? fail(-ECONNRESET, "ibv_post_send: %s", strerror(abs(err))) : 0;
}

static int complete(struct endpoint *endpoint, const struct ibv_wc *wc)
{
	struct verbs_connection *connection = endpoint->state;
	struct verbs_request *request = &connection->requests[wc->wr_id % VERBS_QUEUE_DEPTH];

	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		return fail(-ECONNRESET, "the connection has ended");
	if (wc->status != IBV_WC_SUCCESS)
		return fail(-ECONNRESET, "the connection has ended: %s",
			    rdma_core.ibv_wc_status_str(wc->status));
	endpoint->heard = true;
	if (wc->wr_id & RECEIVE_ID)
		return endpoint->events->message(endpoint, receive_buffer(connection, wc->wr_id),
						 min_t(u32, wc->byte_len, FLASHNET_MAX_REPLY)) ?:
		       post_receive(connection, wc->wr_id);

	connection->completed = wc->wr_id + 1;
	connection->bounce_tail = max(connection->bounce_tail, request->bounce_end);
	if (request->wr.opcode == IBV_WR_RDMA_READ) {
		if (request->bounced)
			cursor_scatter(&request->memory, request->bounced, request->sge.length);
		endpoint->events->read_done(endpoint);
	}
	return 0;
}

/* Returns 1 if the completion channel had an event, 0 if not, or an error. */
int verbs_queue_poll(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;
	struct ibv_wc completions[POLL_BATCH];
	bool notified = false;
	int count, err = 0;
	struct ibv_cq *cq;
	void *context;

	if (!rdma_core.ibv_get_cq_event(connection->channel, &cq, &context)) {
		rdma_core.ibv_ack_cq_events(cq, 1);
		notified = true;
		err = arm(connection);
	} else if (errno != EAGAIN) {
		return fail_errno("ibv_get_cq_event");
	}
	/* If connecting fails, the connection manager says why. A flushed receive does not. */
	if (err || !connection->established)
		return err;

	do {
		count = ibv_poll_cq(connection->cq, POLL_BATCH, completions);
		if (count < 0)
			return fail(-EIO, "ibv_poll_cq failed");
		for (int i = 0; i < count && !err; i++)
			err = complete(endpoint, &completions[i]);
	} while (count == POLL_BATCH && !err);
	return err ?: notified;
}
