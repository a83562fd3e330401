// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection's queue pair, and its receives. Each connection has a protection domain of its own,
 * so that no client can name what is registered for another's pull.
 */
#include "conn.h"

#define MAX_SGES	16U
/* rdma_rw adds three slots for each pull, at most. Each queue has one more for ib_drain_qp(). */
#define COMPLETIONS	(ADAPTER_SEND_SLOTS + 3 * ADAPTER_MAX_PULLS + ADAPTER_RECEIVES + 2)

static void bundle_arrived(struct ib_cq *cq, struct ib_wc *wc)
{
	struct adapter_receive *receive = container_of(wc->wr_cqe, struct adapter_receive, cqe);
	struct adapter_conn *conn = cq->cq_context;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		adapter_signal(conn, ADAPTER_END);
		return;
	}
	/* An RDMA WRITE with immediate data takes a receive too, and leaves its old bytes there. */
	receive->len = wc->opcode == IB_WC_RECV ? wc->byte_len : 0;
	llist_add(&receive->arrival, &conn->queue.arrived);
	adapter_wake(conn);
}

/* Gives the buffer to the adapter. */
void adapter_queue_receive(struct adapter_conn *conn, struct adapter_receive *receive)
{
	struct adapter_queue *queue = &conn->queue;
	struct ib_sge sge = {
		.addr = receive->dma,
		.length = FLASHNET_MAX_BUNDLE,
		.lkey = queue->pd->local_dma_lkey,
	};
	const struct ib_recv_wr wr = { .wr_cqe = &receive->cqe, .sg_list = &sge, .num_sge = 1 };

	ib_dma_sync_single_for_device(queue->id->device, sge.addr, sge.length, DMA_FROM_DEVICE);
	if (unlikely(ib_post_recv(queue->id->qp, &wr, NULL)))
		adapter_signal(conn, ADAPTER_END);
}

static int create_receive(struct adapter_conn *conn, struct adapter_receive *receive)
{
	struct ib_device *device = conn->queue.id->device;
	void *data = kzalloc(FLASHNET_MAX_BUNDLE, GFP_KERNEL | __GFP_NOWARN);

	if (!data)
		return -ENOMEM;
	receive->dma = ib_dma_map_single(device, data, FLASHNET_MAX_BUNDLE, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(device, receive->dma)) {
		kfree(data);
		return -ENOMEM;
	}
	receive->data = data;
	receive->cqe.done = bundle_arrived;
	adapter_queue_receive(conn, receive);
	return 0;
}

static void queue_pair_event(struct ib_event *event, void *context)
{
	struct adapter_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		/* A bundle has overtaken the last message of the handshake. */
		rdma_notify(conn->queue.id, event->event);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		adapter_signal(conn, ADAPTER_END);
		break;
	default:
		break;
	}
}

/* A pull must fit into one registration, and into ADAPTER_PULL_WRS requests if it gets none. */
static unsigned int most_to_pull(const struct rdma_cm_id *id)
{
	unsigned int blocks = min_not_zero(id->device->attrs.max_fast_reg_page_list_len,
					   (unsigned int)REGION_WRITE_MAX_BLOCKS);

	if (rdma_protocol_iwarp(id->device, id->port_num))
		return blocks;
	return min(blocks, ADAPTER_PULL_WRS * id->qp->max_read_sge);
}

/* Call adapter_queue_destroy() even if this fails. */
int adapter_queue_create(struct adapter_conn *conn)
{
	struct adapter_queue *queue = &conn->queue;
	struct ib_device *device = queue->id->device;
	struct ib_qp_init_attr attr = {
		.event_handler = queue_pair_event,
		.qp_context = conn,
		.cap = {
			.max_send_wr = ADAPTER_SEND_SLOTS + 1,
			.max_recv_wr = ADAPTER_RECEIVES + 1,
			.max_send_sge = min_t(unsigned int, device->attrs.max_send_sge, MAX_SGES),
			.max_recv_sge = 1,
			.max_rdma_ctxs = ADAPTER_MAX_PULLS,
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_cq *cq;
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	queue->pd = pd;
	cq = ib_alloc_cq_any(device, conn, COMPLETIONS, IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	queue->cq = cq;
	attr.send_cq = cq;
	attr.recv_cq = cq;
	queue->max_sges = attr.cap.max_send_sge;
	err = rdma_create_qp(queue->id, pd, &attr);
	if (err)
		return err;

	queue->max_pull_blocks = most_to_pull(queue->id);
	for (unsigned int i = 0; i < ADAPTER_RECEIVES && !err; i++)
		err = create_receive(conn, &queue->receives[i]);
	return err;
}

/* The queue pair is drained, and all marks are retired. No completion or event follows this. */
void adapter_queue_destroy(struct adapter_conn *conn)
{
	struct adapter_queue *queue = &conn->queue;

	if (queue->id->qp)
		rdma_destroy_qp(queue->id);
	if (queue->cq)
		ib_free_cq(queue->cq);
	for (unsigned int i = 0; i < ADAPTER_RECEIVES && queue->receives[i].data; i++) {
		ib_dma_unmap_single(queue->id->device, queue->receives[i].dma, FLASHNET_MAX_BUNDLE,
				    DMA_FROM_DEVICE);
		kfree(queue->receives[i].data);
	}
	if (queue->pd)
		ib_dealloc_pd(queue->pd);
}
