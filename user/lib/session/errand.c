// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Errands: the calls that a link makes for itself. They belong to no operation. */
#include <stdlib.h>

#include "link_parts.h"

struct errand {
	struct work work;
	struct call call;
};

/* Callers' works wait for the reply to an errand, except to those whose reply nothing needs. */
static bool is_awaited(unsigned int op)
{
	return op != FLASHNET_OP_LINGER && op != FLASHNET_OP_CLOSE && op != FLASHNET_OP_STAGE;
}

/* Queues an errand, and returns its call to be filled in, or NULL without memory. */
struct call *errand_add(struct link *link, struct flashnet_file *file, unsigned int op)
{
	struct errand *errand = calloc(1, sizeof(*errand));

	if (!errand)
		return NULL;
	errand->work.type = WORK_CALL;
	errand->work.file = file;
	errand->work.call = &errand->call;
	errand->call.request.op = op;
	TAILQ_INSERT_TAIL(&link->errands, &errand->work, entry);
	link->errands_unanswered += is_awaited(op);
	return &errand->call;
}

void errand_free(struct work *work)
{
	free(container_of(work, struct errand, work));
}

/* The errand has been answered. */
void errand_finish(struct link *link, struct work *work)
{
	TAILQ_REMOVE(&link->sent, work, entry);
	link->errands_unanswered -= is_awaited(work->call->request.op);
	errand_free(work);
}
