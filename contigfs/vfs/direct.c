// SPDX-License-Identifier: GPL-2.0-only
/* What O_DIRECT reads and writes share. */
#include "vfs.h"

struct workqueue_struct *contigfs_direct_queue;
atomic_long_t contigfs_queued_pages;

int contigfs_direct_init(void)
{
	contigfs_direct_queue = alloc_workqueue("contigfs-direct", WQ_PERCPU | WQ_MEM_RECLAIM, 0);
	return contigfs_direct_queue ? 0 : -ENOMEM;
}

void contigfs_direct_exit(void)
{
	destroy_workqueue(contigfs_direct_queue);
}
