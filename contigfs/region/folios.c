// SPDX-License-Identifier: GPL-2.0-only
/* Putting remote writes into the page cache, from where they reach flash as local ones do. */
#include <linux/sched/mm.h>
#include <linux/writeback.h>

#include "file_region.h"

#define MEMORY_ATTEMPTS	50

static gfp_t cache_gfp(struct address_space *mapping, unsigned int flags)
{
	/* A peer must not be able to set the OOM killer on the cgroup that pays. */
	gfp_t gfp = mapping_gfp_mask(mapping) | __GFP_WRITE | __GFP_NORETRY | __GFP_NOWARN;

	return flags & FLASH_NOWAIT ? gfp & ~__GFP_DIRECT_RECLAIM : gfp;
}

static void publish(struct folio *folio, const struct region_put *put)
{
	struct inode *inode = folio->mapping->host;

	flush_dcache_folio(folio);
	if (!folio_test_uptodate(folio))
		folio_mark_uptodate(folio);
	/* Raise the size last, so that whoever sees it finds the bytes. */
	if (put_end(put) > i_size_read(inode))
		i_size_write(inode, put_end(put));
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

/* Copies the bytes into the block's folio, which it makes if there is none. */
int contigfs_folios_merge(struct put_batch *batch, const struct region_put *put)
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
				   put_end(put) >= i_size_read(mapping->host));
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

	return err == -EEXIST ? contigfs_folios_merge(batch, put) : err;
}

static int prepare_growth(const struct put_batch *batch, const struct region_put *put)
{
	struct inode *inode = batch->region->inode;

	if (!batch->grows || put_end(put) > inode->i_sb->s_maxbytes)
		return -ERANGE;
	if (put->pos <= inode->i_size || !offset_in_page(inode->i_size))
		return 0;
	if (batch->flags & FLASH_NOWAIT)
		return -EAGAIN;
	contigfs_clear_past_end(inode);
	return 0;
}

int contigfs_folios_put(struct put_batch *batch, struct region_put *put)
{
	struct inode *inode = batch->region->inode;
	int err;

	if (unlikely(put_end(put) > i_size_read(inode))) {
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
