// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes the place of the verbs transport in a build that has not found rdma-core's headers. */
#include "error.h"
#include "transport/transport.h"

static int refuse(void)
{
	return fail(-EOPNOTSUPP, "built without verbs: install librdmacm's headers and build again");
}

const struct transport verbs_transport = {
	.name = "verbs",
	.prepare = refuse,
};
