// SPDX-License-Identifier: GPL-2.0-only
/* Chooses the transport for a listener. */
#include "adapter.h"
#include "list.h"

static const struct transport_ops *const transports[] = {
	&transport_iwarp,
#ifdef FLASHNET_WITH_ADAPTERS
	&transport_adapter,
#endif
};

const struct transport_ops *transport_find(u32 flags)
{
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++)
		if (transports[i]->flags == flags)
			return transports[i];
	return ERR_PTR(flags == FLASHNET_LISTEN_RDMA ? -EOPNOTSUPP : -EINVAL);
}
