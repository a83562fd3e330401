/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A region is a run of bytes that RDMA can reach: a file, or pinned memory. This is all
 * that a transport knows of storage: it gets bytes, puts bytes, and asks for a sync.
 *
 * Positions are the region's own (file offsets, for a file), and are cut into 4 KiB
 * blocks. A region checks no peer's bounds or rights: the transport has checked those
 * against an rkey (rkey.h).
 */
#ifndef FLASHNET_REGION_H
#define FLASHNET_REGION_H

#include "platform.h"

#define REGION_BLOCK_SHIFT	12
#define REGION_BLOCK_SIZE	(1U << REGION_BLOCK_SHIFT)
#define REGION_GET_MAX_BLOCKS	16
#define REGION_GET_PRIVATE_SIZE	904
#define REGION_WRITE_MAX_BLOCKS	256
/* Fewer whole blocks than this cost less in the page cache than in a write() of their own. */
#define REGION_WRITE_MIN_BLOCKS	12
#define REGION_WRITE_PRIVATE_SIZE	384

/* Pages staged for put() may end up in the page cache, so they are movable. */
#define REGION_STAGING_GFP	(GFP_USER | __GFP_MOVABLE)

struct page;
struct region;
struct workqueue_struct;

/**
 * struct region_get - a request for some of a region's bytes
 * @pos: the first byte wanted
 * @len: how many; not 0, and spanning at most REGION_GET_MAX_BLOCKS blocks
 * @flags: REGION_GET_*
 * @done: called once if get() returned -EINPROGRESS; from any context, hard
 *	interrupts included, and possibly before get() has returned
 * @pages: the caller's buffers, one for each block spanned. Every byte lands
 *	at its position modulo the block size. The rest of a page is undefined.
 * @crcs: set by get_finish(): crc32c(~0, page, 4096) of each block that the
 *	request covers whole, and undefined for the others
 * @size: set by a file's get_finish(): bytes from here on lay past the end of
 *	the file, and are zeros for that reason. Negative if it cannot tell.
 * @private: for the region's use, from get() until get_finish() or get_abort()
 */
struct region_get {
	u64 pos;
	u32 len;
	u32 flags;
	void (*done)(struct region_get *get);
	struct page *pages[REGION_GET_MAX_BLOCKS];
	u32 crcs[REGION_GET_MAX_BLOCKS];
	s64 size;
	u64 private[REGION_GET_PRIVATE_SIZE / sizeof(u64)];
};

/* The caller has no use for @crcs. Data from flash is verified all the same. */
#define REGION_GET_NO_CRC	BIT(0)
/* The caller has nothing else to do, so get() may poll storage for a moment. */
#define REGION_GET_POLL		BIT(1)

/* How many blocks @len bytes at @pos touch. @len is not 0. */
static inline unsigned int region_blocks_spanned(u64 pos, u32 len)
{
	return (pos % REGION_BLOCK_SIZE + len + REGION_BLOCK_SIZE - 1) >> REGION_BLOCK_SHIFT;
}

static inline unsigned int region_get_nr_blocks(const struct region_get *get)
{
	return region_blocks_spanned(get->pos, get->len);
}

/**
 * struct region_put - bytes for one block, placed whole or not at all
 * @pos: where the first byte goes
 * @len: how many; not 0, and all within one block
 * @summed: the block is whole, and @crc is crc32c(~0, page, 4096)
 * @crc: see @summed
 * @page: holds the bytes at @pos modulo the block size. It comes from
 *	REGION_STAGING_GFP, and only the caller refers to it. A region that keeps
 *	the page takes over that reference, and sets this field to NULL.
 */
struct region_put {
	u64 pos;
	u16 len;
	bool summed;
	u32 crc;
	struct page *page;
};

/* Give -EAGAIN instead of waiting for storage, space or another task. */
#define REGION_PUT_NOWAIT	BIT(0)
/* A file takes bytes past its end too. Its size rises with each block, as that is placed. */
#define REGION_PUT_GROW		BIT(1)
/* For a write(): a sync is going to follow, so the region may do that too. */
#define REGION_PUT_SYNC		BIT(2)

/**
 * struct region_write - whole blocks to place without waiting for them
 * @puts: the blocks. The region keeps none of their pages.
 * @nr: how many; 1 to REGION_WRITE_MAX_BLOCKS
 * @flags: REGION_PUT_GROW and REGION_PUT_SYNC
 * @done: called once, in process context
 * @placed: in @done: all blocks are placed. If not, each is as it was or placed,
 *	and the caller gives them to put(), which alone reports errors.
 * @synced: in @done: a sync has followed, and has succeeded
 * @private: for the region's use until the caller frees the write
 */
struct region_write {
	struct region_put *puts;
	unsigned int nr;
	unsigned int flags;
	void (*done)(struct region_write *write);
	bool placed;
	bool synced;
	u64 private[REGION_WRITE_PRIVATE_SIZE / sizeof(u64)];
};

/**
 * struct region_sync - a request to make a region durable
 * @done: called once, in process context
 * @error: in @done: 0 if all that was placed before the request is durable
 * @region: for the region's use until @done, as are the fields below
 * @carries_write: see @region
 * @arrival: see @region
 * @link: see @region
 * @work: see @region
 */
struct region_sync {
	void (*done)(struct region_sync *sync);
	int error;
	struct region *region;
	bool carries_write;
	struct llist_node arrival;
	struct list_head link;
	struct work_struct work;
};

/**
 * struct region_ops - what a region does; all calls come from process context
 * @get: starts a request, and never waits for storage. Returns 0 if it is ready
 *	now, -EINPROGRESS if @done will say so, or an error, which ends the request.
 *	Call it under a block plug. It sees every put() that has returned.
 * @get_finish: ends a ready request: verifies the data and sets @crcs. Returns
 *	0, or an error, in which case no byte may be used. Never waits. With
 *	-EAGAIN the request has not ended: call @get_again.
 * @get_again: fetches the data once more, as from another copy, and then calls
 *	@done. Never waits. NULL if @get_finish never asks for it.
 * @get_abort: ends a ready request whose data is not wanted after all
 * @put: places @nr blocks in order. Returns how many it placed, or an error if
 *	that is none; after a short count, call again for the rest or its error.
 *	-ERANGE means that the bytes lie past the end of the region.
 * @write: starts to place blocks, and never waits. Returns false if they are
 *	better given to put(). @previous is NULL, or an earlier write() to a region
 *	of the same store. Both are then in flight at once, but this one
 *	is placed only after that one, and only if that one is. NULL if put() never waits.
 * @sync: starts a request, and never waits. NULL if the region has nowhere
 *	durable to go.
 * @destroy: frees the region, once no request or call is left. May sleep.
 */
struct region_ops {
	int (*get)(struct region *region, struct region_get *get);
	int (*get_finish)(struct region *region, struct region_get *get);
	void (*get_again)(struct region *region, struct region_get *get);
	void (*get_abort)(struct region *region, struct region_get *get);
	int (*put)(struct region *region, struct region_put *puts, unsigned int nr,
		   unsigned int flags);
	bool (*write)(struct region *region, struct region_write *write,
		      struct region_write *previous);
	void (*sync)(struct region *region, struct region_sync *sync);
	void (*destroy)(struct region *region);
};

/**
 * struct region_store - what the regions on one pool share
 * @queue: for put()s that may wait. Each pool has its own, so a stalled one delays no other.
 * @frozen: a hint that the file system is frozen, so put() would wait until it is thawed
 */
struct region_store {
	struct workqueue_struct *queue;
	bool frozen;
};

struct region {
	const struct region_ops *ops;
	const struct region_store *store;	/* NULL if put() never waits */
};

/* Whether put() would wait for a thaw. It is only a hint. */
static inline bool region_is_frozen(const struct region *region)
{
	return region->store && READ_ONCE(region->store->frozen);
}

/* Places all @nr blocks, and may wait. Returns how many it did; if fewer, *@error says why. */
static inline unsigned int region_put_all(struct region *region, struct region_put *puts,
					  unsigned int nr, unsigned int flags, int *error)
{
	unsigned int done = 0;

	*error = 0;
	while (done < nr && !*error) {
		int placed = region->ops->put(region, puts + done, nr - done, flags);

		if (placed > 0)
			done += placed;
		else
			*error = placed ?: -EIO;
	}
	return done;
}

#endif /* FLASHNET_REGION_H */
