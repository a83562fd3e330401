// SPDX-License-Identifier: GPL-2.0-only
/*
 * Filling the page cache, and the space that its folios claim.
 *
 * A folio whose block is a hole holds a claim, shown by its private data, from before it is
 * dirtied until writeback takes the claim over or the folio goes.
 */
#include <linux/writeback.h>

#include "../vfs/vfs.h"

#define READAHEAD_BLOCKS	256

struct readahead {
	struct work_struct work;
	struct flash_read read;
	struct flash_read_block blocks[];
};

/* Flash holds zeros past the end of a file, unless its truncation is unfinished. */
static void hide_untrimmed(struct folio *folio)
{
	struct inode *inode = folio->mapping->host;
	loff_t valid;

	if (likely(!test_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state)))
		return;
	valid = i_size_read(inode) - folio_pos(folio);
	if (valid < (loff_t)PAGE_SIZE)
		folio_zero_segment(folio, max(valid, 0LL), PAGE_SIZE);
}

int contigfs_folio_fill(struct folio *folio, unsigned int flags)
{
	struct inode *inode = folio->mapping->host;
	struct flash_read_block block = { .page = &folio->page };

	if (folio_pos(folio) >= i_size_read(inode)) {
		folio_zero_segment(folio, 0, PAGE_SIZE);
	} else {
		int err;

		if (flags & FLASH_NOWAIT)
			return -EAGAIN;
		err = flash_read_sync(contigfs_pool(inode), contigfs_data_range(inode),
				      folio->index, &block, 1);
		if (err)
			return err;
		hide_untrimmed(folio);
		flush_dcache_folio(folio);
	}
	folio_mark_uptodate(folio);
	return 0;
}

static int contigfs_read_folio(struct file *file, struct folio *folio)
{
	int err = contigfs_folio_fill(folio, 0);

	folio_unlock(folio);
	return err;
}

static void readahead_finish(struct work_struct *work)
{
	struct readahead *ra = container_of(work, struct readahead, work);

	flash_read_verify(&ra->read);
	for (u32 i = 0; i < ra->read.count; i++) {
		struct folio *folio = page_folio(ra->blocks[i].page);

		hide_untrimmed(folio);
		flush_dcache_folio(folio);
		folio_end_read(folio, !ra->blocks[i].error);
	}
	kfree(ra);
}

static void readahead_done(struct flash_read *read)
{
	queue_work(contigfs_read_queue, &container_of(read, struct readahead, read)->work);
}

static void contigfs_readahead(struct readahead_control *control)
{
	struct inode *inode = control->mapping->host;
	unsigned int left = readahead_count(control);
	u64 block = readahead_index(control);

	while (left) {
		u32 count = min(left, READAHEAD_BLOCKS);
		struct readahead *ra;

		/* The folios that are left over get read one by one. */
		ra = kmalloc(struct_size(ra, blocks, count), GFP_NOFS | __GFP_NOWARN);
		if (!ra)
			return;
		for (u32 i = 0; i < count; i++)
			ra->blocks[i].page = &readahead_folio(control)->page;

		INIT_WORK(&ra->work, readahead_finish);
		ra->read.range = contigfs_data_range(inode);
		ra->read.block = block;
		ra->read.count = count;
		ra->read.blocks = ra->blocks;
		ra->read.done = readahead_done;
		flash_read_submit(contigfs_pool(inode), &ra->read, 0);
		block += count;
		left -= count;
	}
}

int contigfs_folio_prepare_dirty(struct folio *folio, unsigned int flags)
{
	struct inode *inode = folio->mapping->host;
	int claimed;

	/* This keeps the checksum true, and lets the map tell whether the block is a hole. */
	if (unlikely(folio_test_writeback(folio))) {
		if (flags & FLASH_NOWAIT)
			return -EAGAIN;
		folio_wait_writeback(folio);
	}
	if (folio_test_dirty(folio) || folio_test_private(folio))
		return 0;

	claimed = contigfs_claim_block(inode, folio->index, flags);
	if (claimed <= 0)
		return claimed;
	folio_attach_private(folio, inode);
	return 0;
}

int contigfs_folio_adopt(struct address_space *mapping, struct folio *folio, pgoff_t index,
			 gfp_t gfp, unsigned int flags)
{
	int claimed = contigfs_claim_block(mapping->host, index, flags);
	int err;

	/* The lock keeps a block that needed no claim from becoming a hole. */
	lockdep_assert_held(&mapping->invalidate_lock);
	if (claimed < 0)
		return claimed;
	err = filemap_add_folio(mapping, folio, index, gfp);
	if (claimed && err)
		contigfs_unclaim(mapping->host, 1);
	else if (claimed)
		folio_attach_private(folio, mapping->host);
	return err;
}

unsigned int contigfs_folio_take_claim(struct folio *folio)
{
	return folio_detach_private(folio) ? 1 : 0;
}

/*
 * All others who touch a folio's claim wait for its writeback, so this needs no lock. If another
 * writer has just taken the space, the pool is overdrawn by that much.
 */
void contigfs_folio_retry(struct folio *folio)
{
	struct inode *inode = folio->mapping->host;

	if (contigfs_claim_block(inode, folio->index, 0) > 0)
		folio_attach_private(folio, inode);
	filemap_dirty_folio(folio->mapping, folio);
}

/* Our own writers do not come here. A clean folio was stored into by someone who had it pinned. */
static bool contigfs_dirty_folio(struct address_space *mapping, struct folio *folio)
{
	bool newly_dirty;

	if (folio_test_dirty(folio))
		return false;
	contigfs_change_begin(mapping->host);
	newly_dirty = filemap_dirty_folio(mapping, folio);
	contigfs_change_end(mapping->host);
	return newly_dirty;
}

static void drop_claim(struct folio *folio)
{
	struct inode *inode = folio_detach_private(folio);

	if (inode)
		contigfs_unclaim(inode, 1);
}

static void contigfs_invalidate_folio(struct folio *folio, size_t offset, size_t len)
{
	if (len == folio_size(folio))
		drop_claim(folio);
}

static bool contigfs_release_folio(struct folio *folio, gfp_t gfp)
{
	if (folio_test_dirty(folio))
		return false;
	drop_claim(folio);
	return true;
}

const struct address_space_operations contigfs_address_space_ops = {
	.read_folio		= contigfs_read_folio,
	.readahead		= contigfs_readahead,
	.writepages		= contigfs_writepages,
	.dirty_folio		= contigfs_dirty_folio,
	.invalidate_folio	= contigfs_invalidate_folio,
	.release_folio		= contigfs_release_folio,
	.migrate_folio		= filemap_migrate_folio,
	.error_remove_folio	= generic_error_remove_folio,
};
