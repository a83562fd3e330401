/* SPDX-License-Identifier: GPL-2.0-only */
/* All that depends on the kernel's version or configuration. Kbuild includes it in every file. */
#ifndef FLASHNET_COMPAT_H
#define FLASHNET_COMPAT_H

#include <linux/version.h>

#ifndef CONFIG_PAGE_SIZE_4KB
#error "FlashNet needs a kernel with 4 KiB pages"
#endif

#ifndef CONFIG_64BIT
#error "FlashNet needs a 64-bit kernel"
#endif

#if !IS_ENABLED(CONFIG_INFINIBAND_USER_ACCESS)
#error "FlashNet needs a kernel with CONFIG_INFINIBAND_USER_ACCESS"
#endif

/* Per-CPU used to be what a workqueue was unless told otherwise. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#include <linux/workqueue.h>
#define WQ_PERCPU 0
#endif

#endif /* FLASHNET_COMPAT_H */
