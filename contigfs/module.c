// SPDX-License-Identifier: GPL-2.0-only
/* What all mounts share. */
#include <linux/module.h>

#include "region/file_region.h"
#include "vfs/vfs.h"

struct kmem_cache *contigfs_inode_cache;
struct workqueue_struct *contigfs_read_queue;
struct workqueue_struct *contigfs_direct_queue;
atomic_long_t contigfs_queued_pages;

static void construct_inode(void *object)
{
	struct contigfs_inode *ci = object;

	inode_init_once(&ci->vfs);
	init_rwsem(&ci->xattr_lock);
	mutex_init(&ci->record_lock);
}

int __init contigfs_init(void)
{
	int err = -ENOMEM;

	contigfs_inode_cache = kmem_cache_create("contigfs_inode", sizeof(struct contigfs_inode), 0,
						 SLAB_RECLAIM_ACCOUNT | SLAB_ACCOUNT,
						 construct_inode);
	if (!contigfs_inode_cache)
		return err;
	contigfs_read_queue = alloc_workqueue("contigfs-read", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!contigfs_read_queue)
		goto destroy_cache;
	contigfs_direct_queue = alloc_workqueue("contigfs-direct", WQ_PERCPU | WQ_MEM_RECLAIM, 0);
	if (!contigfs_direct_queue)
		goto destroy_read_queue;
	err = contigfs_writeback_init();
	if (err)
		goto destroy_direct_queue;
	err = contigfs_region_cache_init();
	if (err)
		goto exit_writeback;
	err = contigfs_region_sync_init();
	if (err)
		goto exit_region_cache;
	err = register_filesystem(&contigfs_type);
	if (err)
		goto exit_region_sync;
	return 0;

exit_region_sync:
	contigfs_region_sync_exit();
exit_region_cache:
	contigfs_region_cache_exit();
exit_writeback:
	contigfs_writeback_exit();
destroy_direct_queue:
	destroy_workqueue(contigfs_direct_queue);
destroy_read_queue:
	destroy_workqueue(contigfs_read_queue);
destroy_cache:
	kmem_cache_destroy(contigfs_inode_cache);
	return err;
}

void contigfs_exit(void)
{
	unregister_filesystem(&contigfs_type);
	contigfs_region_sync_exit();
	contigfs_region_cache_exit();
	contigfs_writeback_exit();
	destroy_workqueue(contigfs_direct_queue);
	destroy_workqueue(contigfs_read_queue);
	/* Inodes are freed after a grace period. */
	rcu_barrier();
	kmem_cache_destroy(contigfs_inode_cache);
}

MODULE_ALIAS_FS("contigfs");
