// SPDX-License-Identifier: GPL-2.0-only
/* Probes WQ_PERCPU */
#include <linux/workqueue.h>

#ifdef HAVE_WQ_PERCPU
PRESENT(WQ_PERCPU);
#endif

#ifdef HAVE_WQ_PERCPU_BY_DEFAULT
ABSENT(WQ_PERCPU);
#endif
