// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A connection's queue pair, its receives and its completions. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "adapter.h"

#define POLL_BATCH	32

static u8 *receive_buffer(struct adapter *adapter, u64 id)
{
	const struct adapter_kind *kind = adapter->kind;

	return adapter->outbox + kind->outbox_size +
	       (id & ~ADAPTER_RECEIVE_ID) * kind->receive_size;
}

static int post_receive(struct adapter *adapter, u64 id)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)receive_buffer(adapter, id),
		.length = adapter->kind->receive_size,
		.lkey = adapter->local_mr->lkey,
	};
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *refused;

	if (ibv_post_recv(adapter->qp, &wr, &refused))
		return fail(-ECONNRESET, "the RDMA device refused a receive buffer");
	return 0;
}

int adapter_watch(struct endpoint *endpoint, int fd)
{
	if (fcntl(fd, F_SETFL, O_NONBLOCK))
		return fail_errno("fcntl");
	return endpoint_watch(endpoint, EPOLL_CTL_ADD, fd, EPOLLIN);
}

static int arm(struct adapter *adapter)
{
	return ibv_req_notify_cq(adapter->cq, 0) ? fail(-EIO, "ibv_req_notify_cq failed") : 0;
}

static int move_queue_pair(struct adapter *adapter, enum ibv_qp_state state)
{
	struct ibv_qp_attr attributes = { .qp_state = state };
	int mask, err;

	if (rdma_core.rdma_init_qp_attr(adapter->id, &attributes, &mask))
		return fail_errno("rdma_init_qp_attr");
	err = rdma_core.ibv_modify_qp(adapter->qp, &attributes, mask);
	return err ? fail(-err, "ibv_modify_qp: %s", strerror(err)) : 0;
}

/* Once the node has accepted, except on iWARP. The first step adds the rights that were agreed. */
int adapter_queue_start(struct adapter *adapter)
{
	int err = move_queue_pair(adapter, IBV_QPS_INIT) ?: move_queue_pair(adapter, IBV_QPS_RTR) ?:
		  move_queue_pair(adapter, IBV_QPS_RTS);

	if (err)
		return err;
	return rdma_core.rdma_establish(adapter->id) ? fail_errno("rdma_establish") : 0;
}

/*
 * Call adapter_queue_destroy() even if this fails. librdmacm opens a device only once, and a forked
 * child cannot post to what its parent has opened. So each connection opens the device for itself.
 */
int adapter_queue_create(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->state;
	const struct adapter_kind *kind = adapter->kind;
	struct ibv_context *device = rdma_core.ibv_open_device(adapter->id->verbs->device);
	struct ibv_qp_init_attr attributes = {
		.qp_type = IBV_QPT_RC,
		.cap = {
			.max_send_wr = kind->send_depth,
			.max_recv_wr = kind->receives,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
	};
	int err;

	if (!device)
		return fail_errno("cannot open the RDMA device");
	adapter->device = device;
	adapter->pd = rdma_core.ibv_alloc_pd(device);
	if (!adapter->pd)
		return fail_errno("ibv_alloc_pd");
	adapter->channel = rdma_core.ibv_create_comp_channel(device);
	if (!adapter->channel)
		return fail_errno("ibv_create_comp_channel");
	adapter->cq = rdma_core.ibv_create_cq(device, (int)(kind->send_depth + kind->receives),
					      NULL, adapter->channel, 0);
	if (!adapter->cq)
		return adapter_fail_to("make a completion queue");
	attributes.send_cq = adapter->cq;
	attributes.recv_cq = adapter->cq;
	adapter->qp = rdma_core.ibv_create_qp(adapter->pd, &attributes);
	if (!adapter->qp)
		return adapter_fail_to("make a queue pair");

	err = move_queue_pair(adapter, IBV_QPS_INIT) ?: adapter_memory_create(adapter);
	for (unsigned int i = 0; i < kind->receives && !err; i++)
		err = post_receive(adapter, ADAPTER_RECEIVE_ID | i);
	return err ?: arm(adapter) ?: adapter_watch(endpoint, adapter->channel->fd);
}

void adapter_queue_destroy(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->state;

	if (adapter->qp)
		rdma_core.ibv_destroy_qp(adapter->qp);
	adapter_memory_destroy(adapter);
	if (adapter->cq)
		rdma_core.ibv_destroy_cq(adapter->cq);
	if (adapter->channel) {
		epoll_ctl(endpoint->epoll_fd, EPOLL_CTL_DEL, adapter->channel->fd, NULL);
		rdma_core.ibv_destroy_comp_channel(adapter->channel);
	}
	if (adapter->pd)
		rdma_core.ibv_dealloc_pd(adapter->pd);
	if (adapter->device)
		rdma_core.ibv_close_device(adapter->device);
}

/* siw writes to its socket in the caller's thread, and without MSG_NOSIGNAL. */
static int post_send(struct adapter *adapter, struct ibv_send_wr *first)
{
	struct ibv_send_wr *refused;
	sigset_t sigpipe, before;
	int err;

	if (!adapter->raises_sigpipe)
		return ibv_post_send(adapter->qp, first, &refused);
	sigemptyset(&sigpipe);
	sigaddset(&sigpipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
	err = ibv_post_send(adapter->qp, first, &refused);
	if (!sigismember(&before, SIGPIPE)) {
		sigtimedwait(&sigpipe, NULL, &(struct timespec){});
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	}
	return err;
}

int adapter_post(struct adapter *adapter, struct ibv_send_wr *first)
{
	int err = post_send(adapter, first);

	return err ? fail(-ECONNRESET, "ibv_post_send: %s", strerror(abs(err))) : 0;
}

static int complete(struct endpoint *endpoint, const struct ibv_wc *wc)
{
	struct adapter *adapter = endpoint->state;
	const struct adapter_kind *kind = adapter->kind;

	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		return fail(-ECONNRESET, "the connection has ended");
	if (wc->status != IBV_WC_SUCCESS)
		return fail(-ECONNRESET, "the connection has ended: %s",
			    rdma_core.ibv_wc_status_str(wc->status));
	if (!(wc->wr_id & ADAPTER_RECEIVE_ID))
		return kind->completed(endpoint, wc->wr_id);
	endpoint->heard = true;
	return kind->received(endpoint, receive_buffer(adapter, wc->wr_id),
			      min_t(size_t, wc->byte_len, kind->receive_size)) ?:
	       post_receive(adapter, wc->wr_id);
}

/* Returns 1 if the completion channel had an event, 0 if not, or an error. */
int adapter_queue_poll(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->state;
	struct ibv_wc completions[POLL_BATCH];
	bool notified = false;
	int count, err = 0;
	struct ibv_cq *cq;
	void *context;

	if (!rdma_core.ibv_get_cq_event(adapter->channel, &cq, &context)) {
		rdma_core.ibv_ack_cq_events(cq, 1);
		notified = true;
		err = arm(adapter);
	} else if (errno != EAGAIN) {
		return fail_errno("ibv_get_cq_event");
	}
	/* If connecting fails, the connection manager says why. A flushed receive does not. */
	if (err || !adapter->established)
		return err;

	do {
		count = ibv_poll_cq(adapter->cq, POLL_BATCH, completions);
		if (count < 0)
			return fail(-EIO, "ibv_poll_cq failed");
		for (int i = 0; i < count && !err; i++)
			err = complete(endpoint, &completions[i]);
	} while (count == POLL_BATCH && !err);
	return err ?: notified;
}
