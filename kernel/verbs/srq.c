// SPDX-License-Identifier: GPL-2.0-only
/* Shared receive queues. */
#include "objects.h"

int verbs_srq_create(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct siw_uresp_create_srq response = {};
	struct verbs_srq *srq = to_verbs_srq(ibsrq);
	int err;

	if (!udata || init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!init->attr.max_wr || init->attr.max_wr > VERBS_MAX_WR ||
	    init->attr.max_sge > SIW_MAX_SGE)
		return -EINVAL;

	err = verbs_resource_get(ibsrq->device, VERBS_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->lock);
	err = verbs_ring_init(&srq->ring, udata, init->attr.max_wr, sizeof(struct siw_rqe), 0);
	if (!err) {
		init->attr.max_wr = srq->ring.nr_entries;
		init->attr.max_sge = SIW_MAX_SGE;
		response.num_rqe = srq->ring.nr_entries;
		response.srq_key = verbs_ring_offset(&srq->ring);
		err = verbs_respond(udata, &response, sizeof(response));
	}
	if (err)
		verbs_srq_destroy(ibsrq, NULL);
	return err;
}

int verbs_srq_destroy(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	verbs_ring_destroy(&to_verbs_srq(ibsrq)->ring);
	verbs_resource_put(ibsrq->device, VERBS_SRQ);
	return 0;
}

int verbs_srq_modify(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata)
{
	struct verbs_srq *srq = to_verbs_srq(ibsrq);

	if (mask & ~IB_SRQ_LIMIT)
		return -EOPNOTSUPP;
	if (!mask)
		return 0;
	if (attr->srq_limit > srq->ring.nr_entries)
		return -EINVAL;

	spin_lock(&srq->lock);
	srq->limit = attr->srq_limit;
	spin_unlock(&srq->lock);
	return 0;
}

int verbs_srq_query(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct verbs_srq *srq = to_verbs_srq(ibsrq);

	spin_lock(&srq->lock);
	attr->max_wr = srq->ring.nr_entries;
	attr->max_sge = SIW_MAX_SGE;
	attr->srq_limit = srq->limit;
	spin_unlock(&srq->lock);
	return 0;
}

static void srq_check_limit(struct verbs_srq *srq)
{
	struct ib_event event = {
		.device = srq->ib.device,
		.element.srq = &srq->ib,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	lockdep_assert_held(&srq->lock);
	if (!srq->limit || verbs_ring_is_posted(&srq->ring, srq->limit - 1))
		return;

	srq->limit = 0;
	if (srq->ib.event_handler)
		srq->ib.event_handler(&event, srq->ib.srq_context);
}

bool verbs_srq_take(struct verbs_srq *srq, struct siw_rqe *copy)
{
	bool taken;

	spin_lock(&srq->lock);
	taken = verbs_ring_take(&srq->ring, copy);
	if (taken)
		srq_check_limit(srq);
	spin_unlock(&srq->lock);
	return taken;
}
