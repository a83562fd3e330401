// SPDX-License-Identifier: GPL-2.0-only
/* Probes ib_umem_get_va() */
#include <rdma/ib_umem.h>

#ifdef HAVE_UMEM_GET_VA
FUNCTION(ib_umem_get_va, struct ib_umem *, struct ib_device *, unsigned long, size_t, int);
#endif

#ifdef HAVE_UMEM_GET
ABSENT(ib_umem_get_va);
FUNCTION(ib_umem_get, struct ib_umem *, struct ib_device *, unsigned long, size_t, int);
#endif
