/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Like compat.h, for the RDMA core, which may be a vendor's. Kbuild includes it in every file of
 * kernel/verbs. The probes are in kernel/probes/rdma.
 */
#ifndef FLASHNET_COMPAT_RDMA_H
#define FLASHNET_COMPAT_RDMA_H

#include <rdma_forms.h>

#ifdef HAVE_REG_USER_MR_WITH_DMAH
#define COMPAT_REG_MR_PARAMETERS(...)	struct ib_dmah *dmah, __VA_ARGS__
#else
#define COMPAT_REG_MR_PARAMETERS(...)	__VA_ARGS__
#endif

#ifdef HAVE_UMEM_GET
#define ib_umem_get_va			ib_umem_get
#endif

#endif /* FLASHNET_COMPAT_RDMA_H */
