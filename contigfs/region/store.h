/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a mount needs of file regions: the state that those of one pool share, and their creation.
 */
#ifndef CONTIGFS_STORE_H
#define CONTIGFS_STORE_H

#include <linux/llist.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "region.h"

struct file;
struct mem_cgroup;
struct super_block;

/* Gathers a pool's remote syncs into groups. Only sync.c looks inside. */
struct contigfs_syncer {
	struct super_block *sb;
	struct llist_head waiting;	/* newest first */
	atomic_t nr_waiting;		/* it may be a little ahead of the list */
	unsigned int expected;		/* the likely size of the next group; only @work sets it */
	const void *ridden;		/* a hint: the inode that the next group has riders for */
	u64 round_ns;			/* the average time that a group takes; @work's own */
	wait_queue_head_t gathered;
	struct work_struct work;
	struct workqueue_struct *apart;	/* runs long syncs, so that they delay no group or WRITE */
};

struct contigfs_store {
	struct region_store shared;
	struct contigfs_syncer syncer;
};

/* @store comes zeroed. Call contigfs_store_destroy() whether or not this succeeds. */
int contigfs_store_init(struct contigfs_store *store, struct super_block *sb);
void contigfs_store_destroy(struct contigfs_store *store);
/* As contigfs_region_create(), for a regular file that is known to be on @store's pool. */
struct region *contigfs_file_region_create(struct contigfs_store *store, struct file *file,
					   struct mem_cgroup *memcg);

/* What the regions of all pools share, for the life of the module. */
int contigfs_region_cache_init(void);
void contigfs_region_cache_exit(void);
int contigfs_region_chain_init(void);
void contigfs_region_chain_exit(void);
int contigfs_region_sync_init(void);
void contigfs_region_sync_exit(void);

#endif /* CONTIGFS_STORE_H */
