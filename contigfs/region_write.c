// SPDX-License-Identifier: GPL-2.0-only
/* Remote writes. All but long runs go into the page cache, and reach flash as local ones do. */
#include <linux/sched/mm.h>
#include <linux/writeback.h>

#include "file_region.h"

#define BULK_MIN_BLOCKS	32

static gfp_t cache_gfp(struct address_space *mapping, unsigned int flags)
{
	gfp_t gfp = mapping_gfp_mask(mapping) | __GFP_WRITE;

	return flags & FLASH_NOWAIT ? (gfp & ~__GFP_DIRECT_RECLAIM) | __GFP_NOWARN : gfp;
}

static void publish(struct folio *folio)
{
	flush_dcache_folio(folio);
	if (!folio_test_uptodate(folio))
		folio_mark_uptodate(folio);
	folio_mark_dirty(folio);
}

/* Makes the staged page itself the folio. -EEXIST if there is one. */
static int adopt_page(struct address_space *mapping, struct region_put *put, unsigned int flags)
{
	struct folio *folio = page_folio(put->page);
	pgoff_t index = put->pos >> REGION_BLOCK_SHIFT;
	void *entry = xa_load(&mapping->i_pages, index);
	int err;

	if (entry && !xa_is_value(entry))
		return -EEXIST;
	err = contigfs_folio_adopt(mapping, folio, index, cache_gfp(mapping, flags), flags);
	if (err)
		return err;
	put->page = NULL;
	publish(folio);
	folio_unlock(folio);
	folio_put(folio);
	return 0;
}

static int merge_bytes(struct address_space *mapping, const struct region_put *put,
		       unsigned int flags)
{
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
				   put->pos + put->len >= i_size_read(mapping->host));
	if (!folio_test_uptodate(folio) && !replaces_all)
		err = contigfs_folio_fill(folio, flags);
	if (!err)
		err = contigfs_folio_prepare_dirty(folio, flags);
	if (!err) {
		if (!folio_test_uptodate(folio))
			folio_zero_segment(folio, put->len, REGION_BLOCK_SIZE);
		if (put->len == REGION_BLOCK_SIZE)
			copy_page(folio_address(folio), page_address(put->page));
		else
			memcpy(folio_address(folio) + offset, page_address(put->page) + offset,
			       put->len);
		publish(folio);
	}
	folio_unlock(folio);
	folio_put(folio);
	return err;
}

static int put_block(struct inode *inode, struct region_put *put, unsigned int flags)
{
	u64 size = i_size_read(inode);
	int err = -EEXIST;

	if (put->pos > size || put->len > size - put->pos)
		return -ERANGE;
	if (put->len == REGION_BLOCK_SIZE)
		err = adopt_page(inode->i_mapping, put, flags);
	if (err == -EEXIST)
		err = merge_bytes(inode->i_mapping, put, flags);
	/* A caller that may wait can reclaim memory too. */
	return err == -ENOMEM && flags & FLASH_NOWAIT ? -EAGAIN : err;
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

static bool any_cached(struct inode *inode, const struct region_put *puts, unsigned int nr)
{
	return filemap_range_has_page(inode->i_mapping, puts->pos,
				      puts[nr - 1].pos + REGION_BLOCK_SIZE - 1);
}

/* Returns 1 if the run is placed, and 0 if it is for the page cache. */
static int put_bulk(struct file_region *self, struct region_put *puts, unsigned int nr,
		    unsigned int flags)
{
	int err;

	if (nr < BULK_MIN_BLOCKS || puts[nr - 1].pos + REGION_BLOCK_SIZE > i_size_read(self->inode) ||
	    any_cached(self->inode, puts, nr))
		return 0;
	if (flags & FLASH_NOWAIT)
		return -EAGAIN;
	err = contigfs_write_bulk(self, puts, nr);
	if (err)
		return err == -ENOSPC || err == -ENOMEM ? 0 : err;
	/* A reader may have cached the old bytes meanwhile. Writing them all again mends that. */
	return !any_cached(self->inode, puts, nr);
}

/* Adds the blocks that it places to *@placed. */
static int put_run(struct file_region *self, struct region_put *puts, unsigned int nr,
		   unsigned int flags, unsigned int *placed)
{
	unsigned int run = max(run_length(puts, nr), 1U);
	int result = put_bulk(self, puts, run, flags);

	if (result > 0) {
		*placed += run;
		return 0;
	}
	for (unsigned int i = 0; i < run && !result; i++) {
		result = put_block(self->inode, &puts[i], flags);
		*placed += !result;
	}
	return result;
}

int contigfs_region_put(struct region *region, struct region_put *puts, unsigned int nr,
			unsigned int put_flags)
{
	unsigned int flags = put_flags & REGION_PUT_NOWAIT ? FLASH_NOWAIT : 0;
	struct file_region *self = to_file_region(region);
	struct mem_cgroup *old_memcg;
	unsigned int placed = 0;
	int err;

	if (!(self->file->f_mode & FMODE_WRITE))
		return -EACCES;
	/* This pays for the batches before, so that a refusal leaves nothing half done. */
	err = balance_dirty_pages_ratelimited_flags(self->inode->i_mapping, flags ? BDP_ASYNC : 0);
	if (err)
		return err;
	err = contigfs_remote_write_begin(self->file, flags);
	if (err)
		return err;

	old_memcg = set_active_memcg(self->memcg);
	while (placed < nr && !err)
		err = put_run(self, puts + placed, nr - placed, flags, &placed);
	set_active_memcg(old_memcg);
	contigfs_remote_write_end(self->file);
	return placed ?: err;
}
