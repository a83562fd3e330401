// SPDX-License-Identifier: GPL-2.0-only
/* Filling the page cache from flash, one folio at a time or by readahead. */
#include "private.h"

#define READAHEAD_BLOCKS	256

struct readahead {
	struct work_struct work;
	struct flash_read read;
	struct flash_read_block blocks[];
};

/* Verifies and unlocks the folios of readahead. Its work waits for nothing. */
static struct workqueue_struct *read_queue;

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

int contigfs_read_folio(struct file *file, struct folio *folio)
{
	int err = contigfs_folio_fill(folio, 0);

	folio_unlock(folio);
	return err;
}

static void readahead_finish(struct work_struct *work)
{
	struct readahead *ra = container_of(work, struct readahead, work);

	if (flash_read_verify(&ra->read) == -EAGAIN) {
		flash_read_again(&ra->read);
		return;
	}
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
	queue_work(read_queue, &container_of(read, struct readahead, read)->work);
}

void contigfs_readahead(struct readahead_control *control)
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

int contigfs_readahead_init(void)
{
	read_queue = alloc_workqueue("contigfs-read", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return read_queue ? 0 : -ENOMEM;
}

void contigfs_readahead_exit(void)
{
	destroy_workqueue(read_queue);
}
