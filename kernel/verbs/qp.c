// SPDX-License-Identifier: GPL-2.0-only
/* Queue pairs: creating and destroying them, and their states. */
#include <linux/cred.h>
#include <rdma/uverbs_ioctl.h>

#include "objects.h"

/* InfiniBand reserves the numbers 0 and 1, and programs know it. */
#define QP_NUMBERS	XA_LIMIT(2, VERBS_MAX_QP + 1)

/* These connect a queue pair by hand, which cannot make a TCP connection. */
#define PATH_ATTRS	(IB_QP_AV | IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE)

#define ALL_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

static int qp_check(const struct ib_qp *ibqp, const struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;

	if (init->qp_type != IB_QPT_RC || init->create_flags || init->rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq)
		return -EINVAL;
	if (cap->max_send_wr > VERBS_MAX_WR || cap->max_send_sge > SIW_MAX_SGE ||
	    cap->max_inline_data > SIW_MAX_INLINE)
		return -EINVAL;

	/* The engine checks a receive's rkeys against the connection's domain. */
	if (init->srq)
		return init->srq->pd == ibqp->pd ? 0 : -EINVAL;
	return cap->max_recv_wr > VERBS_MAX_WR || cap->max_recv_sge > SIW_MAX_SGE ? -EINVAL : 0;
}

static struct ib_qp_cap qp_capacity(const struct verbs_qp *qp)
{
	return (struct ib_qp_cap){
		.max_send_wr = qp->sq.nr_entries,
		.max_recv_wr = qp->rq.nr_entries,
		.max_send_sge = SIW_MAX_SGE,
		.max_recv_sge = qp->ib.srq ? 0 : SIW_MAX_SGE,
		.max_inline_data = SIW_MAX_INLINE,
	};
}

static int qp_respond(const struct verbs_qp *qp, struct ib_udata *udata)
{
	struct siw_uresp_create_qp response = {
		.qp_id = qp->ib.qp_num,
		.num_sqe = qp->sq.nr_entries,
		.num_rqe = qp->rq.nr_entries,
		.sq_key = verbs_ring_offset(&qp->sq),
		.rq_key = verbs_ring_offset(&qp->rq),
	};

	return verbs_respond(udata, &response, sizeof(response));
}

int verbs_qp_create(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct verbs_device *dev = to_verbs_device(ibqp->device);
	struct verbs_qp *qp = to_verbs_qp(ibqp);
	int err = udata ? qp_check(ibqp, init) : -EOPNOTSUPP;

	if (err)
		return err;

	qp->context = rdma_udata_to_drv_context(udata, struct verbs_context, ib);
	qp->owner = current_euid();
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->state = IB_QPS_RESET;
	qp->access = ALL_ACCESS;
	refcount_set(&qp->refs, 1);
	init_completion(&qp->released);
	INIT_DELAYED_WORK(&qp->recv_retry, verbs_work_retry_recv);
	init_waitqueue_head(&qp->disconnected);
	spin_lock_init(&qp->lock);

	/* Only reserve the number, so that nobody finds a queue pair that may yet fail. */
	err = xa_alloc_irq(&dev->qps, &ibqp->qp_num, NULL, QP_NUMBERS, GFP_KERNEL);
	if (err)
		return -ENOMEM;

	err = verbs_ring_init(&qp->sq, udata, init->cap.max_send_wr, sizeof(struct siw_sqe), 0);
	if (!err && !init->srq)
		err = verbs_ring_init(&qp->rq, udata, init->cap.max_recv_wr,
				      sizeof(struct siw_rqe), 0);
	if (!err)
		err = qp_respond(qp, udata);
	if (!err)
		err = xa_err(xa_store_irq(&dev->qps, ibqp->qp_num, qp, GFP_KERNEL));
	if (err) {
		verbs_ring_destroy(&qp->rq);
		verbs_ring_destroy(&qp->sq);
		xa_erase_irq(&dev->qps, ibqp->qp_num);
		return err;
	}

	init->cap = qp_capacity(qp);
	return 0;
}

/* Returns a reference, or NULL. Safe with interrupts off. */
struct verbs_qp *verbs_qp_get(struct verbs_device *dev, u32 number)
{
	struct verbs_qp *qp;
	unsigned long flags;

	xa_lock_irqsave(&dev->qps, flags);
	qp = xa_load(&dev->qps, number);
	if (qp)
		refcount_inc(&qp->refs);
	xa_unlock_irqrestore(&dev->qps, flags);
	return qp;
}

void verbs_qp_put(struct verbs_qp *qp)
{
	if (refcount_dec_and_test(&qp->refs))
		complete(&qp->released);
}

/*
 * The core destroys queue pairs one at a time, and each may wait for a silent
 * peer. So end the connections first: those of a program that has exited, all
 * at once; or with no @context, those of a device that is going, by reset.
 */
void verbs_qps_abandon(struct verbs_device *dev, const struct verbs_context *context)
{
	struct verbs_qp *qp;
	unsigned long number;

	xa_for_each(&dev->qps, number, qp) {
		qp = verbs_qp_get(dev, number);
		if (!qp)
			continue;
		spin_lock(&qp->lock);
		if (!context && qp->conn)
			iwarp_conn_close(qp->conn, true);
		else if (qp->context == context)
			verbs_qp_fail(qp);
		spin_unlock(&qp->lock);
		verbs_qp_put(qp);
		cond_resched();
	}
}

int verbs_qp_destroy(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct verbs_device *dev = to_verbs_device(ibqp->device);
	struct verbs_qp *qp = to_verbs_qp(ibqp);

	if ((current->flags & PF_EXITING) && !atomic_xchg(&qp->context->abandoned, 1))
		verbs_qps_abandon(dev, qp->context);

	xa_erase_irq(&dev->qps, ibqp->qp_num);
	spin_lock(&qp->lock);
	qp->destroying = true;
	verbs_qp_fail(qp);
	spin_unlock(&qp->lock);

	/* The engine drops its reference once it has closed, and then the connection manager. */
	verbs_qp_put(qp);
	wait_for_completion_state(&qp->released, TASK_IDLE);
	cancel_delayed_work_sync(&qp->recv_retry);

	verbs_ring_destroy(&qp->rq);
	verbs_ring_destroy(&qp->sq);
	return 0;
}

/* rdma_disconnect() asks for this, even after the peer has closed first. */
static void qp_drain(struct verbs_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	if (!qp->established) {
		verbs_qp_fail(qp);
	} else if (qp->state == IB_QPS_RTS) {
		qp->state = IB_QPS_SQD;
		iwarp_conn_close(qp->conn, false);
	}
}

static int qp_reset(struct verbs_qp *qp)
{
	int err;

	spin_lock(&qp->lock);
	verbs_work_discard(qp);
	if (qp->conn)
		verbs_qp_fail(qp);
	spin_unlock(&qp->lock);

	err = wait_event_killable(qp->disconnected, !READ_ONCE(qp->conn));
	if (err)
		return err;

	spin_lock(&qp->lock);
	if (qp->conn) {
		err = -EBUSY;
	} else {
		qp->state = IB_QPS_RESET;
		WRITE_ONCE(qp->access, ALL_ACCESS);
		qp->last_wqe_reported = false;
	}
	spin_unlock(&qp->lock);
	return err;
}

static int qp_enter(struct verbs_qp *qp, enum ib_qp_state state)
{
	lockdep_assert_held(&qp->lock);
	switch (state) {
	case IB_QPS_INIT:
	case IB_QPS_RTR:
	case IB_QPS_RTS:
		if (qp->state == IB_QPS_SQD || qp->state == IB_QPS_ERR)
			return -EINVAL;
		/* A program that steps through the states itself may lag behind its connection. */
		if (!qp->established)
			qp->state = state;
		return 0;
	case IB_QPS_SQD:
		qp_drain(qp);
		return 0;
	case IB_QPS_ERR:
		verbs_qp_fail(qp);
		return 0;
	default:
		return -EINVAL;
	}
}

/*
 * librdmacm sets access flags of its own on the way to a connection: none when
 * it makes a client's queue pair, which it never corrects on iWARP, and all in
 * rdma_accept(). Neither is the program's choice. A program that takes these
 * steps itself also names a partition, as InfiniBand demands.
 */
static bool program_sets_access(const struct verbs_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	lockdep_assert_held(&qp->lock);
	if (!(mask & IB_QP_ACCESS_FLAGS))
		return false;
	if (!(mask & IB_QP_STATE) || (mask & IB_QP_PKEY_INDEX))
		return true;
	if (!attr->qp_access_flags)
		return qp->state != IB_QPS_RESET || attr->qp_state != IB_QPS_INIT;
	return attr->qp_access_flags != ALL_ACCESS ||
	       (attr->qp_state != IB_QPS_INIT && attr->qp_state != IB_QPS_RTR);
}

/* The other attributes tune InfiniBand's transport, and mean nothing to TCP. */
int verbs_qp_modify(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct verbs_qp *qp = to_verbs_qp(ibqp);
	bool sets_access;
	int err;

	if (mask & (~IB_QP_ATTR_STANDARD_BITS | IB_QP_CAP | PATH_ATTRS))
		return -EOPNOTSUPP;
	if ((mask & IB_QP_STATE) && attr->qp_state == IB_QPS_RESET)
		return qp_reset(qp);

	spin_lock(&qp->lock);
	sets_access = program_sets_access(qp, attr, mask);
	err = mask & IB_QP_STATE ? qp_enter(qp, attr->qp_state) : 0;
	if (!err && sets_access)
		WRITE_ONCE(qp->access, attr->qp_access_flags & ALL_ACCESS);
	spin_unlock(&qp->lock);
	return err;
}

int verbs_qp_query(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init)
{
	struct net_device *netdev = to_verbs_device(ibqp->device)->netdev;
	struct verbs_qp *qp = to_verbs_qp(ibqp);

	spin_lock(&qp->lock);
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.sq_draining = qp->state == IB_QPS_SQD,
		.path_mtu = ib_mtu_int_to_enum(READ_ONCE(netdev->mtu)),
		.qp_access_flags = qp->access,
		.cap = qp_capacity(qp),
		.max_rd_atomic = qp->ord,
		.max_dest_rd_atomic = qp->ird,
		.port_num = VERBS_PORT,
	};
	*init = (struct ib_qp_init_attr){
		.qp_type = IB_QPT_RC,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};
	spin_unlock(&qp->lock);
	return 0;
}
