// SPDX-License-Identifier: GPL-2.0-only
/* Remote writes. All but long runs go into the page cache, and reach flash as local ones do. */
#include <linux/sched/mm.h>
#include <linux/writeback.h>

#include "file_region.h"

#define BULK_MIN_BLOCKS	32
#define MEMORY_ATTEMPTS	50

static gfp_t cache_gfp(struct address_space *mapping, unsigned int flags)
{
	/* A peer must not be able to set the OOM killer on the cgroup that pays. */
	gfp_t gfp = mapping_gfp_mask(mapping) | __GFP_WRITE | __GFP_NORETRY | __GFP_NOWARN;

	return flags & FLASH_NOWAIT ? gfp & ~__GFP_DIRECT_RECLAIM : gfp;
}

static u64 end_of(const struct region_put *put)
{
	return put->pos + put->len;
}

static void publish(struct folio *folio, const struct region_put *put)
{
	struct inode *inode = folio->mapping->host;

	flush_dcache_folio(folio);
	if (!folio_test_uptodate(folio))
		folio_mark_uptodate(folio);
	/* Raise the size last, so that whoever sees it finds the bytes. */
	if (end_of(put) > i_size_read(inode))
		i_size_write(inode, end_of(put));
	filemap_dirty_folio(folio->mapping, folio);
}

/* Makes the staged page itself the folio. -EEXIST if there is one. */
static int adopt_page(struct put_batch *batch, struct region_put *put)
{
	struct address_space *mapping = batch->region->inode->i_mapping;
	struct folio *folio = page_folio(put->page);
	pgoff_t index = put->pos >> REGION_BLOCK_SHIFT;
	void *entry = xa_load(&mapping->i_pages, index);
	int err;

	if (entry && !xa_is_value(entry))
		return -EEXIST;
	err = contigfs_folio_adopt(mapping, folio, index, cache_gfp(mapping, batch->flags),
				   batch->flags);
	if (err)
		return err;
	put->page = NULL;
	contigfs_put_batch_touch(batch);
	publish(folio, put);
	folio_unlock(folio);
	folio_put(folio);
	return 0;
}

static int merge_bytes(struct put_batch *batch, const struct region_put *put)
{
	struct address_space *mapping = batch->region->inode->i_mapping;
	unsigned int flags = batch->flags;
	fgf_t fgp = FGP_LOCK | FGP_CREAT | (flags & FLASH_NOWAIT ? FGP_NOWAIT : 0);
	size_t offset = put->pos % REGION_BLOCK_SIZE;
	struct folio *folio;
	bool replaces_all;
	int err = 0;

	folio = __filemap_get_folio(mapping, put->pos >> REGION_BLOCK_SHIFT, fgp,
				    cache_gfp(mapping, flags));
	if (IS_ERR(folio))
		return PTR_ERR(folio);

	/* Under the folio's lock, nobody can grow the file into this block. */
	replaces_all = !offset && (put->len == REGION_BLOCK_SIZE ||
				   end_of(put) >= i_size_read(mapping->host));
	if (!folio_test_uptodate(folio) && !replaces_all)
		err = contigfs_folio_fill(folio, flags);
	if (!err)
		err = contigfs_folio_prepare_dirty(folio, flags);
	if (!err) {
		contigfs_put_batch_touch(batch);
		if (!folio_test_uptodate(folio))
			folio_zero_segment(folio, put->len, REGION_BLOCK_SIZE);
		if (put->len == REGION_BLOCK_SIZE)
			copy_page(folio_address(folio), page_address(put->page));
		else
			memcpy(folio_address(folio) + offset, page_address(put->page) + offset,
			       put->len);
		publish(folio, put);
	}
	folio_unlock(folio);
	folio_put(folio);
	return err;
}

static int cache_block(struct put_batch *batch, struct region_put *put)
{
	int err = put->len == REGION_BLOCK_SIZE ? adopt_page(batch, put) : -EEXIST;

	return err == -EEXIST ? merge_bytes(batch, put) : err;
}

static int prepare_growth(const struct put_batch *batch, const struct region_put *put)
{
	struct inode *inode = batch->region->inode;

	if (!batch->grows || end_of(put) > inode->i_sb->s_maxbytes)
		return -ERANGE;
	if (put->pos <= inode->i_size || !offset_in_page(inode->i_size))
		return 0;
	if (batch->flags & FLASH_NOWAIT)
		return -EAGAIN;
	contigfs_clear_past_end(inode);
	return 0;
}

static int put_block(struct put_batch *batch, struct region_put *put)
{
	struct inode *inode = batch->region->inode;
	int err;

	if (unlikely(end_of(put) > i_size_read(inode))) {
		err = prepare_growth(batch, put);
		if (err)
			return err;
	}
	err = cache_block(batch, put);
	if (err == -ENOMEM && batch->flags & FLASH_NOWAIT)
		return -EAGAIN;

	/*
	 * Throttling does not know the memory limit of the cgroup that pays, so that cgroup can
	 * fill up with dirty folios. Write them back, and try again.
	 */
	for (int attempt = 0; err == -ENOMEM && attempt < MEMORY_ATTEMPTS; attempt++) {
		filemap_fdatawrite(inode->i_mapping);
		filemap_fdatawait_keep_errors(inode->i_mapping);
		memalloc_retry_wait(GFP_NOFS);
		err = cache_block(batch, put);
	}
	return err;
}

/* The whole, adjacent blocks that @puts starts with. */
static unsigned int run_length(const struct region_put *puts, unsigned int nr)
{
	unsigned int run = 0;

	nr = min(nr, FLASH_WRITE_BLOCKS);
	while (run < nr && puts[run].len == REGION_BLOCK_SIZE &&
	       puts[run].pos == puts->pos + (u64)run * REGION_BLOCK_SIZE)
		run++;
	return run;
}

static bool is_cached(struct inode *inode, const struct region_put *put)
{
	return filemap_range_has_page(inode->i_mapping, put->pos, put->pos);
}

static bool suits_bulk(const struct put_batch *batch, const struct region_put *puts,
		       unsigned int nr)
{
	struct inode *inode = batch->region->inode;
	u64 end = end_of(puts + nr - 1);

	if (nr < BULK_MIN_BLOCKS)
		return false;
	/* A run that is cached at both ends probably has readers, and should stay in the cache. */
	if (end <= i_size_read(inode))
		return !(is_cached(inode, puts) && is_cached(inode, puts + nr - 1));
	/* If it adjoins the end, no folio lies partly past that, to be mended under its readers. */
	return batch->grows && puts->pos == inode->i_size && end <= inode->i_sb->s_maxbytes &&
	       !filemap_range_has_page(inode->i_mapping, puts->pos, end - 1);
}

static int update_cached(struct put_batch *batch, struct region_put *puts, unsigned int nr)
{
	struct address_space *mapping = batch->region->inode->i_mapping;
	pgoff_t first = puts->pos >> REGION_BLOCK_SHIFT, index;
	void *entry;
	int err = 0;

	xa_for_each_range(&mapping->i_pages, index, entry, first, first + nr - 1)
		if (!err && !xa_is_value(entry))
			err = merge_bytes(batch, &puts[index - first]);
	return err;
}

/* Returns 1 if the run is placed, and 0 if it is for the page cache. */
static int put_bulk(struct put_batch *batch, struct region_put *puts, unsigned int nr)
{
	struct inode *inode = batch->region->inode;
	atomic_t *writebacks = &contigfs_inode(inode)->writebacks;
	int before = atomic_read_acquire(writebacks);
	int err = contigfs_write_bulk(batch, puts, nr);

	if (err)
		return err == -ENOSPC || err == -ENOMEM ? 0 : err;
	if (end_of(puts + nr - 1) > i_size_read(inode)) {
		i_size_write(inode, end_of(puts + nr - 1));
		/* A reader that adds a folio from now on finds the size, and reads from flash. */
		smp_mb();
	}
	err = update_cached(batch, puts, nr);

	/*
	 * If writeback ran meanwhile, it may have written older bytes after these, from a folio
	 * that has since left the cache. Then the run is placed again, through the page cache.
	 */
	smp_rmb();
	return !err && atomic_read(writebacks) == before;
}

static int put_run(struct put_batch *batch, struct region_put *puts, unsigned int nr)
{
	unsigned int run = max(run_length(puts, nr), 1U);
	int result = 0;

	if (suits_bulk(batch, puts, run))
		result = batch->flags & FLASH_NOWAIT ? -EAGAIN : put_bulk(batch, puts, run);
	if (result > 0) {
		batch->placed += run;
		return 0;
	}
	for (unsigned int i = 0; i < run && !result; i++) {
		result = put_block(batch, &puts[i]);
		batch->placed += !result;
	}
	return result;
}

static int put_runs(struct put_batch *batch, struct region_put *puts, unsigned int nr)
{
	int err = contigfs_put_batch_begin(batch);
	struct mem_cgroup *old_memcg;

	if (err)
		return err;
	old_memcg = set_active_memcg(batch->region->memcg);
	while (batch->placed < nr && !err)
		err = put_run(batch, puts + batch->placed, nr - batch->placed);
	set_active_memcg(old_memcg);
	contigfs_put_batch_end(batch);
	return batch->placed ?: err;
}

int contigfs_region_put(struct region *region, struct region_put *puts, unsigned int nr,
			unsigned int flags)
{
	struct file_region *self = to_file_region(region);
	struct put_batch batch = {
		.region = self,
		.flags = flags & REGION_PUT_NOWAIT ? FLASH_NOWAIT : 0,
	};
	int result;

	if (!(self->file->f_mode & FMODE_WRITE))
		return -EACCES;
	/* Throttle before placing anything, so that -EAGAIN leaves nothing half done. */
	result = contigfs_throttle_worker(self->inode->i_mapping, nr, batch.flags);
	if (result)
		return result;

	/* The file may yet shrink before the batch has its locks. */
	result = end_of(puts) > i_size_read(self->inode) ? -ERANGE : put_runs(&batch, puts, nr);
	if (likely(result != -ERANGE) || !(flags & REGION_PUT_GROW))
		return result;
	if (end_of(puts) > self->inode->i_sb->s_maxbytes)
		return -EFBIG;
	batch.grows = true;
	return put_runs(&batch, puts, nr);
}
