// SPDX-License-Identifier: GPL-2.0-only
/* What every kind of object needs when it is created: the device's limits, and a response. */
#include "objects.h"

const int verbs_resource_limits[VERBS_NR_RESOURCES] = {
	[VERBS_PD] = VERBS_MAX_QP,
	[VERBS_MR] = 1 << 20,
	[VERBS_CQ] = 2 * VERBS_MAX_QP,
	[VERBS_SRQ] = VERBS_MAX_QP,
};

int verbs_resource_get(struct ib_device *ibdev, enum verbs_resource resource)
{
	atomic_t *in_use = &to_verbs_device(ibdev)->in_use[resource];

	return atomic_add_unless(in_use, 1, verbs_resource_limits[resource]) ? 0 : -ENOMEM;
}

void verbs_resource_put(struct ib_device *ibdev, enum verbs_resource resource)
{
	atomic_dec(&to_verbs_device(ibdev)->in_use[resource]);
}

int verbs_respond(struct ib_udata *udata, void *response, size_t size)
{
	if (udata->outlen < size)
		return -EINVAL;
	return ib_copy_to_udata(udata, response, size);
}
