// SPDX-License-Identifier: GPL-2.0-only
/* The memory of inodes. */
#include "vfs.h"

static struct kmem_cache *inode_cache;

struct inode *contigfs_alloc_inode(struct super_block *sb)
{
	struct contigfs_inode *ci = alloc_inode_sb(sb, inode_cache, GFP_KERNEL);

	if (!ci)
		return NULL;
	ci->state = BIT(CONTIGFS_CHANGE_TOLD);
	ci->flags = 0;
	ci->has_xattrs = false;
	atomic64_set(&ci->claims, 0);
	ci->change = (struct contigfs_change){};
	ci->shrinks = 0;
	atomic64_set(&ci->flash_version, 0);
	atomic_set(&ci->writebacks, 0);
	atomic_set(&ci->billed_batches, 0);
	atomic_set(&ci->grouped_syncs, 0);
	ci->write_errors = 0;
	return &ci->vfs;
}

void contigfs_free_inode(struct inode *inode)
{
	if (S_ISLNK(inode->i_mode))
		kfree(inode->i_link);
	kmem_cache_free(inode_cache, contigfs_inode(inode));
}

static void construct_inode(void *object)
{
	struct contigfs_inode *ci = object;

	inode_init_once(&ci->vfs);
	init_rwsem(&ci->xattr_lock);
	mutex_init(&ci->update_lock);
}

int contigfs_inode_cache_init(void)
{
	inode_cache = kmem_cache_create("contigfs_inode", sizeof(struct contigfs_inode), 0,
					SLAB_RECLAIM_ACCOUNT | SLAB_ACCOUNT, construct_inode);
	return inode_cache ? 0 : -ENOMEM;
}

void contigfs_inode_cache_exit(void)
{
	/* Inodes are freed after a grace period. */
	rcu_barrier();
	kmem_cache_destroy(inode_cache);
}
