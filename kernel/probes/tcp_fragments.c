// SPDX-License-Identifier: GPL-2.0-only
/* Probes whether TCP is known to take the skbs that kernel/iwarp/host/output.c fills in */
#include <linux/version.h>

/* No declaration shows how TCP treats them, so this names the newest kernel that was tested. */
#define WAS_TESTED	(LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL <= 703)

#ifdef HAVE_TCP_FRAGMENTS_TESTED
_Static_assert(WAS_TESTED, "version");
#endif

#ifdef HAVE_TCP_FRAGMENTS_UNTESTED
_Static_assert(!WAS_TESTED, "version");
#endif
