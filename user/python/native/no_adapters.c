// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes the place of two transports in a build that has not found rdma-core's headers. */
#include "error.h"
#include "transport/transport.h"

static int refuse(void)
{
	return fail(-EOPNOTSUPP, "built without RDMA: install librdmacm's headers and build again");
}

const struct transport rdma_transport = {
	.name = "rdma",
	.prepare = refuse,
};

const struct transport verbs_transport = {
	.name = "verbs",
	.prepare = refuse,
};
