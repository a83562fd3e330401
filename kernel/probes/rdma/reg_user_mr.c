// SPDX-License-Identifier: GPL-2.0-only
/* Probes ib_device_ops.reg_user_mr */
#include <rdma/ib_verbs.h>

#ifdef HAVE_REG_USER_MR_WITH_DMAH
CALLBACK(ib_device_ops, reg_user_mr, struct ib_mr *, struct ib_pd *, u64, u64, u64, int,
	 struct ib_dmah *, struct ib_udata *);
#endif

#ifdef HAVE_REG_USER_MR_WITHOUT_DMAH
CALLBACK(ib_device_ops, reg_user_mr, struct ib_mr *, struct ib_pd *, u64, u64, u64, int,
	 struct ib_udata *);
#endif
