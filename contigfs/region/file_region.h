/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file as an RDMA region.
 *
 * A region holds an open file and pins none of its pages. It serves the operations of the region
 * interface straight from the page cache and from flash, with no process and no system call on the
 * way. A get copies the blocks that are cached, and reads the others from flash into the caller's
 * pages. A put goes into the page cache, unless it is long. A write goes past the cache, and the
 * caller does not wait for it. Syncs from all connections are gathered into groups that share a
 * commit.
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
	struct cgroup_subsys_state *io_cgroup;	/* that would pay for its writeback, or NULL */
	errseq_t errors_since;
	struct flash_meta *record;	/* the inode's block, held from the first bulk write on */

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

static inline u64 put_end(const struct region_put *put)
{
	return put->pos + put->len;
}

/* chain.c */

/* What a struct region_write keeps in its private part. */
struct chain_link {
	struct file_region *region;
	struct bulk_write *bulk;	/* NULL if it was never sent */
	struct chain_link *next;	/* valid with LINK_HAS_NEXT */
	atomic_t state;			/* enum link_state */
	atomic_t blockers;		/* events that must come before it is placed */
	int cpu;
	bool cancelled;			/* the write before it has cut the chain */
	struct work_struct send_work;
	struct work_struct place_work;
	struct region_sync sync;
};

static_assert(sizeof(struct chain_link) <= REGION_WRITE_PRIVATE_SIZE);

static inline struct chain_link *link_of(struct region_write *write)
{
	return (struct chain_link *)write->private;
}

static inline struct region_write *write_of(struct chain_link *link)
{
	return (void *)link - offsetof(struct region_write, private);
}

bool contigfs_region_write(struct region *region, struct region_write *write,
			   struct region_write *previous);

/* batch.c */

/* Blocks that are placed under one turn at the file's locks. */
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
bool contigfs_sync_with_rider(struct chain_link *rider);
bool contigfs_syncs_come_singly(const struct contigfs_syncer *syncer);

/* riders.c */
void contigfs_riders_write(struct list_head *riders, struct list_head *group);

/* bulk.c */

/* So many adjacent blocks are worth a bulk write, even one that has to be waited for. */
#define BULK_RUN_BLOCKS	32

struct bulk_write {
	struct contigfs_write write;
	union {
		struct chain_link *link;	/* for chain.c */
		struct list_head riders;	/* for riders.c */
	};
	struct work_struct work;
	void (*given_back)(struct bulk_write *bulk);
	u64 end;			/* in the file, of the last block there */
	int writebacks;			/* the inode's count, before the blocks were mapped */
	struct flash_write_block blocks[];
};

bool contigfs_run_has_readers(struct inode *inode, const struct region_put *puts, unsigned int nr);
bool contigfs_bulk_fits(struct inode *inode, loff_t size, u64 end, bool grows);
struct bulk_write *contigfs_bulk_create(struct file_region *region, unsigned int nr);
void contigfs_bulk_discard(struct bulk_write *bulk);
void contigfs_bulk_add(struct bulk_write *bulk, const struct region_put *puts, unsigned int nr);
void contigfs_bulk_cancel(struct bulk_write *bulk);
int contigfs_bulk_map(struct bulk_write *bulk, struct put_batch *batch);
int contigfs_bulk_update_cache(struct bulk_write *bulk, struct put_batch *batch);
int contigfs_bulk_place(struct bulk_write *bulk, struct file_region *region, bool may_grow);
void contigfs_bulk_give_back(struct bulk_write *bulk, struct file_region *region,
			     void (*given_back)(struct bulk_write *bulk));

/* folios.c */
int contigfs_folios_merge(struct put_batch *batch, const struct region_put *put);
int contigfs_folios_put(struct put_batch *batch, struct region_put *put);

/* cache.c */
void contigfs_region_cache_attach(struct file_region *region);
bool contigfs_note_miss(const struct file_region *region, pgoff_t first, bool several);
void contigfs_note_long_read(const struct file_region *region, const struct flash_read *read);
void contigfs_promote(struct file_region *region, pgoff_t index, struct page *page, u64 version,
		      loff_t size);
void contigfs_follow_run(struct file_region *region, const struct region_get *get, bool missed);

#endif /* CONTIGFS_FILE_REGION_H */
