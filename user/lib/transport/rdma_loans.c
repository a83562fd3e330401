// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Opens the memory of a transfer to the node, and closes it again. A buffer's own registration
 * never has remote access. The means, from the best one down:
 *
 * - A memory window on a registered buffer covers just the transfer, and needs no system call.
 * - Where the adapter has no windows, a long transfer gets a registration of its own.
 * - Any other bytes are copied through the bounce ring, which holds only what the node has seen.
 *
 * A dma-buf can have no window, and is slow to register. So the transfers of one request share a
 * registration of that request's bytes.
 */
#include "rdma.h"

/* Below this, a copy costs less than a registration. */
#define MIN_REGISTERED		SZ_64K
#define SINK_ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

static struct rdma_loan *loan_at(struct rdma_connection *connection, u32 number)
{
	return &connection->loans[number % RDMA_MAX_LOANS];
}

/* The node names a dma-buf's bytes by their offsets: the two must agree within a page. */
static u64 offset_in(const struct buffer *dmabuf, const void *name)
{
	return dmabuf->dmabuf_offset + ((uintptr_t)name - (uintptr_t)dmabuf->start);
}

static struct ibv_mr *register_dmabuf(struct ibv_pd *pd, const struct buffer *dmabuf,
				      struct iovec run, unsigned int access)
{
	u64 offset = offset_in(dmabuf, run.iov_base);

	return rdma_core.ibv_reg_dmabuf_mr(pd, offset, run.iov_len, offset, dmabuf->dmabuf,
					   (int)access);
}

static int fail_dmabuf(const struct adapter *adapter)
{
	if (errno != EOPNOTSUPP && errno != EPROTONOSUPPORT)
		return adapter_fail_to("register the dma-buf");
	return fail(-EOPNOTSUPP, "the RDMA device %s takes no dma-buf (use host memory)",
		    rdma_core.ibv_get_device_name(adapter->id->verbs->device));
}

/* A dma-buf is only tried out here, so that the caller hears at once if it will not do. */
int rdma_register_buffer(struct endpoint *endpoint, const struct buffer *buffer)
{
	struct rdma_connection *connection = endpoint->state;
	struct adapter *adapter = &connection->adapter;
	struct ibv_mr *mr;

	if (buffer->dmabuf < 0)
		return adapter_register(adapter, buffer, IBV_ACCESS_LOCAL_WRITE |
					(connection->has_windows ? IBV_ACCESS_MW_BIND : 0));
	mr = register_dmabuf(adapter->pd, buffer, (struct iovec){ buffer->start, buffer->length },
			     IBV_ACCESS_LOCAL_WRITE);
	if (!mr)
		return fail_dmabuf(adapter);
	rdma_core.ibv_dereg_mr(mr);
	return 0;
}

/* Returns the opening that is already there for @request, or else a free one. */
static struct rdma_opening *find_opening(struct rdma_connection *connection,
					 const struct iovec *request)
{
	struct rdma_opening *spare = NULL;

	for (unsigned int i = 0; i < connection->openings_used; i++) {
		struct rdma_opening *opening = &connection->openings[i];

		if (!opening->loans)
			spare = opening;
		else if (request && opening->request == request)
			return opening;
	}
	return spare ?: &connection->openings[connection->openings_used++];
}

/* Returns false, with errno, if the memory at @start cannot be registered. */
static bool lend_by_opening(struct rdma_connection *connection, struct rdma_loan *loan,
			    const struct buffer *dmabuf, void *start, struct bundle_item *item)
{
	unsigned int access = loan->is_read ? SINK_ACCESS : IBV_ACCESS_REMOTE_READ;
	const struct iovec *request = dmabuf ? loan->memory.iov : NULL;
	struct rdma_opening *opening = find_opening(connection, request);
	struct ibv_pd *pd = connection->adapter.pd;

	if (!opening->loans) {
		opening->mr = dmabuf ? register_dmabuf(pd, dmabuf, *request, access) :
				       rdma_core.ibv_reg_mr(pd, start, loan->length, (int)access);
		if (!opening->mr)
			return false;
		opening->request = request;
	}
	opening->loans++;
	loan->opening = opening;
	item->buffer_key = opening->mr->rkey;
	item->buffer = dmabuf ? offset_in(dmabuf, start) : (uintptr_t)start;
	return true;
}

static struct ibv_mw *take_window(struct rdma_connection *connection)
{
	if (connection->spare_windows)
		return connection->windows[--connection->spare_windows];
	return connection->has_windows ? ibv_alloc_mw(connection->adapter.pd, IBV_MW_TYPE_2) : NULL;
}

static int bind_window(struct rdma_connection *connection, struct rdma_loan *loan,
		       struct ibv_mr *mr, void *start, struct bundle_item *item)
{
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_BIND_MW,
		.bind_mw = {
			.mw = loan->window,
			.rkey = ibv_inc_rkey(loan->window->rkey),
			.bind_info = {
				.mr = mr,
				.addr = (uintptr_t)start,
				.length = loan->length,
				.mw_access_flags = loan->is_read ? IBV_ACCESS_REMOTE_WRITE :
								   IBV_ACCESS_REMOTE_READ,
			},
		},
	};

	loan->window_key = wr.bind_mw.rkey;
	item->buffer_key = wr.bind_mw.rkey;
	item->buffer = (uintptr_t)start;
	return rdma_chain(connection, &wr);
}

static int lend_by_bouncing(struct adapter *adapter, struct rdma_loan *loan,
			    struct bundle_item *item)
{
	loan->bounced = adapter_take_bounce(adapter, loan->length);
	if (!loan->bounced)
		return -EAGAIN;
	if (!loan->is_read)
		cursor_gather(&loan->memory, loan->bounced, loan->length);
	item->buffer_key = adapter->bounce_mr->rkey;
	item->buffer = (uintptr_t)loan->bounced;
	return 0;
}

static int open_memory(struct rdma_connection *connection, struct rdma_loan *loan,
		       const struct transfer *transfer, struct bundle_item *item)
{
	struct adapter *adapter = &connection->adapter;
	struct ibv_mr *mr;
	void *start;

	if (transfer->dmabuf) {
		start = cursor_next(&loan->memory, loan->length).iov_base;
		if (lend_by_opening(connection, loan, transfer->dmabuf, start, item))
			return 0;
		fail_dmabuf(adapter);
		return -EFAULT;
	}
	mr = adapter_find_registered(adapter, transfer, &start);
	loan->window = mr ? take_window(connection) : NULL;
	if (loan->window)
		return bind_window(connection, loan, mr, start, item);
	if (mr && loan->length >= MIN_REGISTERED &&
	    lend_by_opening(connection, loan, NULL, start, item))
		return 0;
	return lend_by_bouncing(adapter, loan, item);
}

/* Fills in the buffer of @item, which has its kind and length. May give -EAGAIN or -EFAULT. */
int rdma_lend(struct rdma_connection *connection, const struct transfer *transfer,
	      struct bundle_item *item)
{
	struct rdma_loan *loan = loan_at(connection, connection->lent);
	/* The last place is kept for the empty READ that follows WRITEs. */
	unsigned int places = transfer->length ? RDMA_MAX_LOANS - 1 : RDMA_MAX_LOANS;
	int err;

	if (connection->lent - connection->ended >= places)
		return -EAGAIN;
	*loan = (struct rdma_loan){
		.is_read = item->kind != FLASHNET_ITEM_WRITE,
		.memory = transfer->memory,
		.length = item->length,
	};
	err = item->length ? open_memory(connection, loan, transfer, item) : 0;
	if (err && !loan->window)
		return err;
	loan->bounce_end = connection->adapter.bounce_head;
	connection->lent++;
	connection->reads_sent += loan->is_read;
	return err;
}

static void close_opening(struct rdma_opening *opening)
{
	if (opening && !--opening->loans)
		rdma_core.ibv_dereg_mr(opening->mr);
}

/* Ends the loans that the node has returned, as far as their windows are closed. */
static void end_loans(struct endpoint *endpoint)
{
	struct rdma_connection *connection = endpoint->state;

	while (connection->ended != connection->returned) {
		struct rdma_loan *loan = loan_at(connection, connection->ended);

		if (loan->window && !loan->is_closed)
			return;
		if (loan->window) {
			loan->window->rkey = loan->window_key;
			connection->windows[connection->spare_windows++] = loan->window;
		}
		close_opening(loan->opening);
		if (loan->bounced && loan->is_read)
			cursor_scatter(&loan->memory, loan->bounced, loan->length);
		adapter_free_bounce(&connection->adapter, loan->bounce_end);
		connection->ended++;
		if (loan->is_read)
			endpoint->events->read_done(endpoint);
	}
}

/* The adapter has closed the windows of the loans before @end. */
void rdma_windows_closed(struct endpoint *endpoint, u32 end)
{
	struct rdma_connection *connection = endpoint->state;

	for (u32 number = connection->ended; (s32)(end - number) > 0; number++)
		loan_at(connection, number)->is_closed = true;
	end_loans(endpoint);
}

/* The node has done so many READs, and so needs neither their memory nor that of earlier WRITEs. */
int rdma_return_loans(struct endpoint *endpoint, u32 reads_done)
{
	struct rdma_connection *connection = endpoint->state;
	bool closes = false;
	int err = 0;

	while (connection->reads_done != reads_done && !err) {
		const struct rdma_loan *loan = loan_at(connection, connection->returned++);

		connection->reads_done += loan->is_read;
		if (!loan->window)
			continue;
		closes = true;
		err = rdma_chain(connection, &(struct ibv_send_wr){
			.opcode = IBV_WR_LOCAL_INV,
			.invalidate_rkey = loan->window_key,
		});
	}
	if (closes && !err) {
		rdma_chain_signal(connection, RDMA_WINDOWS_CLOSED, connection->returned);
		err = rdma_chain_post(connection);
	}
	end_loans(endpoint);
	return err;
}

/* For a closing connection. Some adapters keep a queue pair while it has a window bound. */
void rdma_cancel_loans(struct endpoint *endpoint)
{
	struct rdma_connection *connection = endpoint->state;

	while (connection->ended != connection->lent) {
		struct rdma_loan *loan = loan_at(connection, connection->ended++);

		if (loan->window)
			ibv_dealloc_mw(loan->window);
		close_opening(loan->opening);
	}
	while (connection->spare_windows)
		ibv_dealloc_mw(connection->windows[--connection->spare_windows]);
}
