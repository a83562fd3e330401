// SPDX-License-Identifier: GPL-2.0-only
/* Completion queues. The program polls and arms them without entering the kernel. */
#include <rdma/uverbs_ioctl.h>

#include "objects.h"

int verbs_cq_create(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		    struct uverbs_attr_bundle *attrs)
{
	struct siw_uresp_create_cq response = {};
	struct verbs_cq *cq = to_verbs_cq(ibcq);
	int err;

	if (!attrs || attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > VERBS_MAX_CQE)
		return -EINVAL;

	err = verbs_resource_get(ibcq->device, VERBS_CQ);
	if (err)
		return err;

	spin_lock_init(&cq->lock);
	err = verbs_ring_init(&cq->ring, &attrs->driver_udata, attr->cqe, sizeof(struct siw_cqe),
			      sizeof(struct siw_cq_ctrl));
	if (!err) {
		ibcq->cqe = cq->ring.nr_entries;
		response.num_cqe = cq->ring.nr_entries;
		response.cq_key = verbs_ring_offset(&cq->ring);
		err = verbs_respond(&attrs->driver_udata, &response, sizeof(response));
	}
	if (err)
		verbs_cq_destroy(ibcq, NULL);
	return err;
}

int verbs_cq_destroy(struct ib_cq *ibcq, struct ib_udata *udata)
{
	verbs_ring_destroy(&to_verbs_cq(ibcq)->ring);
	verbs_resource_put(ibcq->device, VERBS_CQ);
	return 0;
}

/* Disarms the queue and returns true, if the program has asked to hear of this completion. */
static bool cq_disarm(struct verbs_cq *cq, bool solicited)
{
	struct siw_cq_ctrl *control = verbs_ring_trailer(&cq->ring);
	u32 wanted = SIW_NOTIFY_NEXT_COMPLETION | (solicited ? SIW_NOTIFY_SOLICITED : 0);

	/* The program arms and then polls: it sees the entry, or we see it armed. */
	smp_mb();
	if (!(READ_ONCE(control->flags) & wanted))
		return false;
	return xchg(&control->flags, SIW_NOTIFY_NOT) != SIW_NOTIFY_NOT;
}

static void cq_report_overrun(struct verbs_cq *cq)
{
	struct ib_event event = {
		.device = cq->ib.device,
		.element.cq = &cq->ib,
		.event = IB_EVENT_CQ_ERR,
	};

	if (cq->ib.event_handler)
		cq->ib.event_handler(&event, cq->ib.cq_context);
}

static bool cq_produce(struct verbs_cq *cq, const struct siw_cqe *completion)
{
	struct siw_cqe *entry = verbs_ring_peek(&cq->ring, 0);

	lockdep_assert_held(&cq->lock);
	if (cq->overrun)
		return false;

	/* The provider clears the flags once it has read the rest. */
	if (smp_load_acquire(&entry->flags) & SIW_WQE_VALID) {
		cq->overrun = true;
		cq_report_overrun(cq);
		return false;
	}

	*entry = *completion;
	/* Publish the entry only once it is whole. */
	smp_store_release(&entry->flags, SIW_WQE_VALID);
	cq->ring.next++;
	return true;
}

/**
 * verbs_cq_add() - report a completion
 * @cq: the queue
 * @completion: all of the entry but its flags
 * @solicited: the peer asked for an event. Errors always count as solicited.
 *
 * Return: false if the queue has overrun. It then takes nothing more, so that
 * the program never sees a sequence with a gap in it.
 */
bool verbs_cq_add(struct verbs_cq *cq, const struct siw_cqe *completion, bool solicited)
{
	bool added;

	spin_lock(&cq->lock);
	added = cq_produce(cq, completion);
	spin_unlock(&cq->lock);

	if (added && cq_disarm(cq, solicited || completion->status != SIW_WC_SUCCESS) &&
	    cq->ib.comp_handler)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	return added;
}
