// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work requests, on their way from the rings to the engine and back as completions; and a
 * queue pair's error state, in which they are flushed instead.
 */
#include "objects.h"

/*
 * iWARP has no receiver-not-ready retry, but programs written for InfiniBand
 * count on one. So a SEND waits this long for a receive request to be posted.
 */
#define RECV_PATIENCE	(2 * HZ)

/* In iwarp_work.user: report success too. */
#define WORK_SIGNALLED	BIT(0)

static_assert(SIW_MAX_SGE == IWARP_MAX_SGE);
static_assert(SIW_MAX_INLINE <= IWARP_MAX_INLINE);

static const u8 completion_opcodes[] = {
	[IWARP_OP_NONE] = SIW_OP_SEND,
	[IWARP_OP_SEND] = SIW_OP_SEND,
	[IWARP_OP_SEND_INVALIDATE] = SIW_OP_SEND_REMOTE_INV,
	[IWARP_OP_WRITE] = SIW_OP_WRITE,
	[IWARP_OP_READ] = SIW_OP_READ,
	[IWARP_OP_RECV] = SIW_OP_RECEIVE,
};

static const u8 completion_statuses[] = {
	[IWARP_SUCCESS] = SIW_WC_SUCCESS,
	[IWARP_FLUSHED] = SIW_WC_WR_FLUSH_ERR,
	[IWARP_LOCAL_LENGTH] = SIW_WC_LOC_LEN_ERR,
	[IWARP_LOCAL_PROTECTION] = SIW_WC_LOC_PROT_ERR,
	[IWARP_LOCAL_OPERATION] = SIW_WC_LOC_QP_OP_ERR,
	[IWARP_LOCAL_STORAGE] = SIW_WC_LOC_ACCESS_ERR,
	[IWARP_BAD_RESPONSE] = SIW_WC_BAD_RESP_ERR,
	[IWARP_REMOTE_ACCESS] = SIW_WC_REM_ACCESS_ERR,
	[IWARP_REMOTE_INVALID] = SIW_WC_REM_INV_REQ_ERR,
	[IWARP_REMOTE_OPERATION] = SIW_WC_GENERAL_ERR,
};

/* Returns false if the completion queue has overrun. */
static bool work_complete(struct verbs_qp *qp, const struct iwarp_work *work,
			  enum iwarp_status status)
{
	bool is_recv = work->opcode == IWARP_OP_RECV;
	struct siw_cqe completion = {
		.id = work->id,
		.opcode = completion_opcodes[work->opcode],
		.status = completion_statuses[status],
		.bytes = status == IWARP_SUCCESS ? work->length : 0,
		.qp_id = qp->ib.qp_num,
	};

	lockdep_assert_held(&qp->lock);
	/* The provider cannot remove a destroyed queue pair's completions from their queue. */
	if (qp->destroying)
		return true;
	if (status == IWARP_SUCCESS && !is_recv && !(work->user & WORK_SIGNALLED))
		return true;

	return verbs_cq_add(to_verbs_cq(is_recv ? qp->ib.recv_cq : qp->ib.send_cq), &completion,
			    is_recv && work->flags & IWARP_WORK_SOLICITED);
}

/* The engine fails a request that has too many entries. */
static void copy_sges(struct iwarp_work *work, const struct siw_sge *sges, u8 nr_sge)
{
	work->nr_sge = nr_sge;
	for (unsigned int i = 0; i < min_t(u8, nr_sge, SIW_MAX_SGE); i++)
		work->sge[i] = (struct iwarp_sge){
			.addr = sges[i].laddr,
			.length = sges[i].length,
			.stag = sges[i].lkey,
		};
}

static enum iwarp_opcode send_opcode(const struct siw_sqe *entry)
{
	switch (entry->opcode) {
	case SIW_OP_SEND:
		return IWARP_OP_SEND;
	case SIW_OP_SEND_REMOTE_INV:
		return IWARP_OP_SEND_INVALIDATE;
	case SIW_OP_WRITE:
		return IWARP_OP_WRITE;
	case SIW_OP_READ:
		return IWARP_OP_READ;
	default:
		return IWARP_OP_NONE;
	}
}

/* A malformed entry becomes IWARP_OP_NONE, which the engine fails in its turn. */
static bool take_send(struct verbs_qp *qp, struct iwarp_work *work)
{
	struct siw_sqe entry;

	lockdep_assert_held(&qp->lock);
	if (!verbs_ring_take(&qp->sq, &entry))
		return false;

	work->id = entry.id;
	work->opcode = send_opcode(&entry);
	work->remote_stag = entry.rkey;
	work->remote_addr = entry.raddr;
	if (qp->signal_all || entry.flags & SIW_WQE_SIGNALLED)
		work->user = WORK_SIGNALLED;
	if (entry.flags & SIW_WQE_READ_FENCE)
		work->flags |= IWARP_WORK_FENCE;
	if (entry.flags & SIW_WQE_SOLICITED)
		work->flags |= IWARP_WORK_SOLICITED;

	if (!(entry.flags & SIW_WQE_INLINE)) {
		copy_sges(work, entry.sge, entry.num_sge);
	} else if (entry.sge[0].length <= SIW_MAX_INLINE) {
		work->flags |= IWARP_WORK_INLINE;
		work->length = entry.sge[0].length;
		memcpy(work->data, &entry.sge[1], SIW_MAX_INLINE);
	} else {
		work->opcode = IWARP_OP_NONE;
	}
	return true;
}

static bool take_recv(struct verbs_qp *qp, struct iwarp_work *work)
{
	struct siw_rqe entry;

	lockdep_assert_held(&qp->lock);
	if (qp->ib.srq ? !verbs_srq_take(to_verbs_srq(qp->ib.srq), &entry) :
			 !verbs_ring_take(&qp->rq, &entry))
		return false;

	work->id = entry.id;
	work->opcode = IWARP_OP_RECV;
	copy_sges(work, entry.sge, entry.num_sge);
	return true;
}

/* Takes at most a ring's worth, since the program can refill it as fast as it empties. */
static void empty_ring(struct verbs_qp *qp, struct verbs_ring *ring, bool report)
{
	for (u32 i = 0; i < ring->nr_entries; i++) {
		struct iwarp_work work = {};

		if (ring == &qp->sq ? !take_send(qp, &work) : !take_recv(qp, &work))
			return;
		if (report)
			work_complete(qp, &work, IWARP_FLUSHED);
	}
}

void verbs_qp_report(struct verbs_qp *qp, enum ib_event_type type)
{
	struct ib_event event = {
		.device = qp->ib.device,
		.element.qp = &qp->ib,
		.event = type,
	};

	qp->ib.event_handler(&event, qp->ib.qp_context);
}

/* In the error state, flushes each queue whose earlier requests have all completed. */
void verbs_work_flush(struct verbs_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	if (qp->state != IB_QPS_ERR || qp->destroying)
		return;

	if (!qp->sends_taken)
		empty_ring(qp, &qp->sq, true);
	if (qp->recvs_taken)
		return;

	empty_ring(qp, &qp->rq, true);
	if (qp->ib.srq && !qp->last_wqe_reported) {
		qp->last_wqe_reported = true;
		verbs_qp_report(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	}
}

/*
 * Enters the error state. A connection that is up still closes in good order:
 * a SEND or WRITE completes once TCP has it, and a reset would lose it there.
 */
void verbs_qp_fail(struct verbs_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	if (qp->conn && qp->state != IB_QPS_ERR)
		iwarp_conn_close(qp->conn, !qp->established);
	qp->state = IB_QPS_ERR;
	verbs_work_flush(qp);
}

void verbs_work_discard(struct verbs_qp *qp)
{
	empty_ring(qp, &qp->sq, false);
	empty_ring(qp, &qp->rq, false);
}

/* The provider posts to the ring, and then sends an empty list to say so. */
int verbs_work_doorbell(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr)
{
	struct verbs_qp *qp = to_verbs_qp(ibqp);

	if (wr) {
		*bad_wr = wr;
		return -EOPNOTSUPP;
	}

	spin_lock(&qp->lock);
	if (qp->state == IB_QPS_ERR)
		verbs_work_flush(qp);
	else if (qp->established)
		iwarp_conn_kick(qp->conn);
	spin_unlock(&qp->lock);
	return 0;
}

bool verbs_work_next_send(void *context, struct iwarp_work *work)
{
	struct verbs_qp *qp = context;
	bool taken;

	spin_lock(&qp->lock);
	taken = qp->state != IB_QPS_ERR && take_send(qp, work);
	if (taken)
		qp->sends_taken++;
	spin_unlock(&qp->lock);
	return taken;
}

/* Posting a receive request makes no system call, so waiting for one means polling. */
static int await_recv(struct verbs_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	if (!qp->awaiting_recv) {
		qp->awaiting_recv = true;
		qp->recv_deadline = jiffies + RECV_PATIENCE;
	} else if (time_after(jiffies, qp->recv_deadline)) {
		return -ENOBUFS;
	}

	queue_delayed_work(verbs_workqueue, &qp->recv_retry, 1);
	return -EAGAIN;
}

void verbs_work_retry_recv(struct work_struct *retry)
{
	struct verbs_qp *qp = container_of(retry, struct verbs_qp, recv_retry.work);

	spin_lock(&qp->lock);
	if (qp->conn)
		iwarp_conn_kick(qp->conn);
	spin_unlock(&qp->lock);
}

int verbs_work_next_recv(void *context, struct iwarp_work *work)
{
	struct verbs_qp *qp = context;
	int err = 0;

	spin_lock(&qp->lock);
	if (qp->state == IB_QPS_ERR) {
		/* The engine has been told to close, and is about to notice. */
		err = -EAGAIN;
	} else if (take_recv(qp, work)) {
		qp->awaiting_recv = false;
		qp->recvs_taken++;
	} else {
		err = await_recv(qp);
	}
	spin_unlock(&qp->lock);
	return err;
}

static void work_done(struct verbs_qp *qp, const struct iwarp_work *work, enum iwarp_status status,
		      u32 *taken)
{
	spin_lock(&qp->lock);
	if (!work_complete(qp, work, status) && qp->state != IB_QPS_ERR) {
		verbs_qp_report(qp, IB_EVENT_QP_FATAL);
		verbs_qp_fail(qp);
	}

	/* The program may query the state as soon as it sees an error. */
	if (status != IWARP_SUCCESS)
		qp->state = IB_QPS_ERR;
	if (!--*taken)
		verbs_work_flush(qp);
	spin_unlock(&qp->lock);
}

void verbs_work_send_done(void *context, const struct iwarp_work *work, enum iwarp_status status)
{
	struct verbs_qp *qp = context;

	work_done(qp, work, status, &qp->sends_taken);
}

void verbs_work_recv_done(void *context, const struct iwarp_work *work, enum iwarp_status status)
{
	struct verbs_qp *qp = context;

	work_done(qp, work, status, &qp->recvs_taken);
}
