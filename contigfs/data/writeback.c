// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writeback. Dirty folios go to flash in batches. Flash appends whatever it is given, so a batch is
 * one large write however scattered its blocks are in the file.
 */
#include <linux/backing-dev.h>
#include <linux/blk-cgroup.h>
#include <linux/writeback.h>

#include "private.h"

#define BATCH_BLOCKS	FLASH_WRITE_BLOCKS
#define SPARE_BATCHES	4
#define SPARE_COPIES	32
#define BACKLOG_SHARE	32	/* a cgroup's backlog may take this fraction of memory */

struct batch {
	struct contigfs_write write;
	struct flash_write_block blocks[BATCH_BLOCKS];
};

static struct kmem_cache *batch_cache;
static mempool_t spare_batches;
/* For copies of folios. A copy has no mapping, and its private field leads to the original. */
static mempool_t spare_copies;

static struct folio *original_of(const struct flash_write_block *block)
{
	struct folio *folio = page_folio(block->page);

	return folio->mapping ? folio : folio->private;
}

static void end_block(const struct flash_write_block *block)
{
	struct folio *folio = original_of(block);

	if (block->page != &folio->page) {
		page_folio(block->page)->private = NULL;
		mempool_free(block->page, &spare_copies);
	}
	folio_end_writeback(folio);
}

/* Returns the cgroup whose limits apply to a new batch. */
static struct cgroup_subsys_state *bill_batch(struct inode *inode, struct writeback_control *wbc)
{
	struct contigfs_inode *ci = contigfs_inode(inode);

	if (wbc_blkcg_css(wbc) == blkcg_root_css)
		return blkcg_root_css;
	atomic_inc(&ci->billed_batches);
	/* Pairs with stays_in_group(): a group of remote syncs never waits for a billed batch. */
	smp_mb__after_atomic();
	if (!atomic_read(&ci->grouped_syncs))
		return wbc_blkcg_css(wbc);
	atomic_dec(&ci->billed_batches);
	return blkcg_root_css;
}

/*
 * The folios are dirtied again, since dropping them would bring back older bytes, or zeros that
 * nobody wrote. The next attempt goes to another place on flash. A drive that takes no writes at
 * all fails the pool, and only then are the folios given up.
 */
static void batch_failed(struct batch *batch, int error)
{
	struct inode *inode = batch->write.inode;
	struct contigfs_inode *ci = contigfs_inode(inode);

	if (error == -EROFS || flash_error(contigfs_pool(inode))) {
		set_bit(CONTIGFS_WRITES_LOST, &ci->state);
		contigfs_forget_unwritten_end(inode);
	} else {
		for (u32 i = 0; i < batch->write.flash.count; i++)
			contigfs_folio_retry(original_of(&batch->blocks[i]));
	}

	/*
	 * The folios come first: a sync that starts too late to see the error must find them dirty.
	 */
	smp_mb();
	atomic64_inc(&contigfs_sb(inode->i_sb)->write_verifier);
	errseq_set(&ci->write_errors, error);
	mapping_set_error(inode->i_mapping, error);
	contigfs_change_batch_end(inode);
}

static void batch_done(struct flash_write *flash, int error)
{
	struct batch *batch = container_of(flash, struct batch, write.flash);
	struct inode *inode = batch->write.inode;

	atomic_inc(&contigfs_inode(inode)->writebacks);
	if (flash->cgroup != blkcg_root_css)
		atomic_dec(&contigfs_inode(inode)->billed_batches);
	contigfs_write_ended(&batch->write);
	if (unlikely(error))
		batch_failed(batch, error);

	/* The inode may be gone once its last folio is let go. */
	for (u32 i = 0; i < flash->count; i++)
		end_block(&batch->blocks[i]);
	mempool_free(batch, &spare_batches);
}

/*
 * A sync, a truncation or a writer that needs one of the folios waits for its writeback to end.
 * So does any writer that the limit on dirty pages has lately put to sleep.
 */
static bool batch_is_awaited(struct flash_write *flash)
{
	struct inode *inode = container_of(flash, struct contigfs_write, flash)->inode;

	if (jiffies - READ_ONCE(inode_to_bdi(inode)->last_bdp_sleep) < HZ)
		return true;
	for (u32 i = 0; i < flash->count; i++)
		if (folio_test_waiters(original_of(&flash->blocks[i])))
			return true;
	return false;
}

static void submit_batch(struct batch **batch, unsigned int flags)
{
	if (*batch)
		contigfs_write_submit(&(*batch)->write, flags);
	*batch = NULL;
}

/*
 * Returns the page to write: the folio's own, or a copy. Whoever has pinned or mapped a folio can
 * store into it during writeback, and that would leave a block that fails its checksum.
 */
static struct page *stable_page(struct folio *folio, struct batch **batch, bool *spare)
{
	struct page *copy;

	if (likely(!folio_mapped(folio) && !folio_maybe_dma_pinned(folio)))
		return &folio->page;

	/*
	 * A store through a pin is not reported until the pin goes, so assume that there was one.
	 */
	if (folio_maybe_dma_pinned(folio)) {
		contigfs_change_begin(folio->mapping->host);
		contigfs_change_end(folio->mapping->host);
	}
	copy = alloc_page(GFP_NOWAIT | __GFP_NOWARN);
	if (!copy) {
		/*
		 * The spare pages come back only when their batches end. So a batch that holds one
		 * must be submitted before this task waits again, for another spare or for a folio.
		 */
		*spare = true;
		submit_batch(batch, 0);
		copy = mempool_alloc(&spare_copies, GFP_NOFS);
	}
	copy_highpage(copy, &folio->page);
	page_folio(copy)->private = folio;
	return copy;
}

static void add_folio(struct batch **batch, struct writeback_control *wbc, struct folio *folio)
{
	struct inode *inode = folio->mapping->host;
	loff_t size = i_size_read(inode);
	struct flash_write_block *block;
	struct contigfs_write *write;
	bool spare = false;
	struct page *page;

	if (unlikely(folio_pos(folio) + PAGE_SIZE > size)) {
		/* Truncation is about to drop it. */
		if (folio_pos(folio) >= size)
			return;
		folio_zero_segment(folio, offset_in_page(size), PAGE_SIZE);
	}

	page = stable_page(folio, batch, &spare);
	if (!*batch) {
		*batch = mempool_alloc(&spare_batches, GFP_NOFS);
		contigfs_write_init(&(*batch)->write, inode, (*batch)->blocks, batch_done);
		(*batch)->write.flash.cgroup = bill_batch(inode, wbc);
		(*batch)->write.flash.is_awaited = batch_is_awaited;
		(*batch)->write.is_writeback = true;
		contigfs_change_batch_begin(inode);
	}
	write = &(*batch)->write;
	write->size = size;
	write->flash.claimed += contigfs_folio_take_claim(folio);
	block = &write->flash.blocks[write->flash.count++];
	block->block = folio->index;
	block->page = page;
	wbc_account_cgroup_owner(wbc, folio, PAGE_SIZE);
	folio_start_writeback(folio);
	if (spare)
		submit_batch(batch, 0);
}

/* @last_flags are for the last batch. */
static int write_folios(struct address_space *mapping, struct writeback_control *wbc,
			unsigned int last_flags)
{
	unsigned int flags = wbc_to_write_flags(wbc) & REQ_BACKGROUND ? FLASH_BACKGROUND : 0;
	unsigned int nofs = memalloc_nofs_save();
	struct folio *folio = NULL;
	struct batch *batch = NULL;
	struct blk_plug plug;
	int err = 0;

	blk_start_plug(&plug);
	while ((folio = writeback_iter(mapping, wbc, folio, &err))) {
		add_folio(&batch, wbc, folio);
		folio_unlock(folio);
		if (batch && batch->write.flash.count == BATCH_BLOCKS)
			submit_batch(&batch, flags);
	}
	blk_finish_plug(&plug);
	submit_batch(&batch, flags | last_flags);
	memalloc_nofs_restore(nofs);
	return err;
}

int contigfs_writepages(struct address_space *mapping, struct writeback_control *wbc)
{
	return write_folios(mapping, wbc, 0);
}

void contigfs_write_for_sync(struct address_space *mapping, loff_t start, loff_t end,
			     unsigned int flags, bool billed)
{
	struct writeback_control wbc = {
		.sync_mode = WB_SYNC_ALL,
		.nr_to_write = LONG_MAX,
		.range_start = start,
		.range_end = end,
	};

	if (!mapping_tagged(mapping, PAGECACHE_TAG_DIRTY))
		return;
	if (billed)
		wbc_attach_fdatawrite_inode(&wbc, mapping->host);
	write_folios(mapping, &wbc, flags);
	wbc_detach_inode(&wbc);
}

errseq_t contigfs_sample_write_errors(struct address_space *mapping)
{
	errseq_t now = 0;

	/* Unlike errseq_sample(), this leaves an old error behind, and lets a repeat of it show. */
	errseq_check_and_advance(&contigfs_inode(mapping->host)->write_errors, &now);
	return now;
}

int contigfs_write_and_wait_since(struct address_space *mapping, loff_t start, loff_t end,
				  errseq_t since)
{
	return filemap_write_and_wait_range(mapping, start, end) ?:
	       errseq_check(&contigfs_inode(mapping->host)->write_errors, since);
}

int contigfs_write_and_wait(struct address_space *mapping, loff_t start, loff_t end)
{
	return contigfs_write_and_wait_since(mapping, start, end,
					     contigfs_sample_write_errors(mapping));
}

int contigfs_write_retried(struct super_block *sb)
{
	struct contigfs_sb *fs = contigfs_sb(sb);
	s64 verifier = atomic64_read(&fs->write_verifier);

	sync_inodes_sb(sb);
	return atomic64_read(&fs->write_verifier) == verifier || flash_error(fs->pool) ? 0 : -EIO;
}

static bool cgroup_is_behind(struct inode *inode)
{
	struct wb_lock_cookie cookie = {};
	struct bdi_writeback *wb = unlocked_inode_to_wb_begin(inode, &cookie);
	bool behind = wb && wb != &wb->bdi->wb &&
		      wb_stat(wb, WB_RECLAIMABLE) + wb_stat(wb, WB_WRITEBACK) >
		      totalram_pages() / BACKLOG_SHARE;

	unlocked_inode_to_wb_end(inode, &cookie);
	return behind;
}

/*
 * The kernel throttles by the cgroup of the task that dirties a folio. A worker is not in the
 * cgroup that writes the file back, so that one's backlog could grow without limit. If it is too
 * long, the worker writes some of the file back itself, under that cgroup's limits.
 */
int contigfs_throttle_worker(struct address_space *mapping, unsigned int blocks, unsigned int flags)
{
	int err = balance_dirty_pages_ratelimited_flags(mapping,
							flags & FLASH_NOWAIT ? BDP_ASYNC : 0);

	if (err || likely(!cgroup_is_behind(mapping->host)))
		return err;
	if (flags & FLASH_NOWAIT)
		return -EAGAIN;

	/* write_folios() applies FLASH_WAIT only to a last batch that is not full. */
	for (unsigned int written = 0; written <= blocks; written += BATCH_BLOCKS - 1) {
		struct writeback_control wbc = {
			.nr_to_write = BATCH_BLOCKS - 1,
			.range_cyclic = 1,
		};

		wbc_attach_fdatawrite_inode(&wbc, mapping->host);
		write_folios(mapping, &wbc, FLASH_WAIT);
		wbc_detach_inode(&wbc);
	}
	return 0;
}

int contigfs_writeback_init(void)
{
	int err;

	batch_cache = kmem_cache_create("contigfs_batch", sizeof(struct batch), 0, 0, NULL);
	if (!batch_cache)
		return -ENOMEM;
	err = mempool_init_slab_pool(&spare_batches, SPARE_BATCHES, batch_cache);
	if (!err)
		err = mempool_init_page_pool(&spare_copies, SPARE_COPIES, 0);
	if (err)
		contigfs_writeback_exit();
	return err;
}

void contigfs_writeback_exit(void)
{
	mempool_exit(&spare_copies);
	mempool_exit(&spare_batches);
	kmem_cache_destroy(batch_cache);
}
