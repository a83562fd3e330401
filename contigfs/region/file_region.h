/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file as an RDMA region.
 *
 * A region holds an open file and pins none of its pages. It serves the get, put and sync
 * operations of the region interface straight from the page cache and from flash, with no process
 * and no system call on the way. A get copies the blocks that are cached, and reads the others from
 * flash into the caller's pages. A put goes into the page cache, unless it is long. Syncs from all
 * connections are gathered into groups that share a commit.
 *
 * ../data/data.h has the rules that keep all this coherent with local access.
 */
#ifndef CONTIGFS_FILE_REGION_H
#define CONTIGFS_FILE_REGION_H

#include <linux/errseq.h>
#include <linux/workqueue.h>

#include "../data/data.h"
#include "store.h"

/*
 * A sequential run: gets in a row, each of which starts where the last one ended. These are only
 * hints, so connections that share a region update them without a lock.
 */
struct sequential_run {
	u64 next;			/* where the last get ended */
	u64 finished;			/* where the last finished get ended */
	u64 prefetch_start;
	u64 prefetch_end;
	unsigned int length;		/* in gets; it stops counting at a limit */
	bool deep;			/* the reader has enough in flight without prefetch */
};

struct file_region {
	struct region region;
	struct file *file;
	struct inode *inode;
	struct flash_pool *pool;
	struct contigfs_syncer *syncer;
	u64 range;
	u64 miss_salt;			/* hashed with a block's number, to remember its misses */
	struct mem_cgroup *memcg;
	errseq_t errors_since;

	struct sequential_run run ____cacheline_aligned_in_smp;
	struct work_struct prefetch;
};

static inline struct file_region *to_file_region(struct region *region)
{
	return container_of(region, struct file_region, region);
}

/* read.c */
int contigfs_region_get(struct region *region, struct region_get *get);
int contigfs_region_get_finish(struct region *region, struct region_get *get);
void contigfs_region_get_again(struct region *region, struct region_get *get);
void contigfs_region_get_abort(struct region *region, struct region_get *get);

/* write.c */
int contigfs_region_put(struct region *region, struct region_put *puts, unsigned int nr,
			unsigned int flags);

/* batch.c */

/* The blocks of one call of put(). */
struct put_batch {
	struct file_region *region;
	unsigned int flags;		/* 0 or FLASH_NOWAIT */
	bool grows;
	bool touched;
	unsigned int placed;
};

/*
 * Call both from the same task. In between, the file system cannot freeze, and the invalidate_lock
 * is held shared, so the file cannot shrink. A batch that grows the file holds i_rwsem too.
 */
int contigfs_put_batch_begin(const struct put_batch *batch);
/*
 * Updates the file's times and change counter. Call it when the first byte is certain to change,
 * and before it does, so that a batch that is refused leaves no trace.
 */
void contigfs_put_batch_touch(struct put_batch *batch);
void contigfs_put_batch_end(const struct put_batch *batch);

/* sync.c */
int contigfs_syncer_init(struct contigfs_syncer *syncer, struct super_block *sb);
void contigfs_syncer_stop(struct contigfs_syncer *syncer);
void contigfs_region_sync(struct region *region, struct region_sync *sync);

/* bulk.c */
int contigfs_write_bulk(struct put_batch *batch, const struct region_put *puts, unsigned int nr);

/* cache.c */
void contigfs_region_cache_attach(struct file_region *region);
bool contigfs_note_miss(const struct file_region *region, pgoff_t first, bool several);
void contigfs_promote(struct file_region *region, pgoff_t index, struct page *page, u64 version,
		      loff_t size);
void contigfs_follow_run(struct file_region *region, const struct region_get *get, bool missed);

#endif /* CONTIGFS_FILE_REGION_H */
