// SPDX-License-Identifier: GPL-2.0-only
/*
 * Long runs of remote writes go straight from their staging pages to flash. Passing through the
 * page cache would double their cost, and push out what readers want.
 */
#include "file_region.h"

struct bulk_write {
	struct contigfs_write write;
	struct flash_write_block blocks[];
};

/*
 * Writes @nr whole, adjacent blocks, and waits. The caller holds the shared invalidate_lock, and
 * afterwards brings up to date any folio of theirs. For blocks past the end it holds i_rwsem too,
 * and raises i_size.
 * -ENOSPC and -ENOMEM mean that nothing was written, and that the page cache may yet take it.
 */
int contigfs_write_bulk(struct put_batch *batch, const struct region_put *puts, unsigned int nr)
{
	struct bulk_write *bulk = kmalloc(struct_size(bulk, blocks, nr), GFP_KERNEL | __GFP_NOWARN);
	struct file_region *region = batch->region;
	struct flash_write *flash;
	int err;

	lockdep_assert_held(&region->inode->i_mapping->invalidate_lock);
	if (!bulk)
		return -ENOMEM;
	/*
	 * Claim for overwrites too, to save a lookup each. The write returns what it does not use.
	 */
	err = contigfs_claim(region->inode, nr);
	if (err)
		goto free;

	contigfs_put_batch_touch(batch);
	flash = &bulk->write.flash;
	contigfs_write_init(&bulk->write, region->inode, bulk->blocks, NULL);
	flash->count = nr;
	flash->claimed = nr;
	flash->summed = true;
	for (unsigned int i = 0; i < nr; i++) {
		bulk->blocks[i].block = puts[i].pos >> REGION_BLOCK_SHIFT;
		bulk->blocks[i].page = puts[i].page;
		bulk->blocks[i].crc = puts[i].summed ? puts[i].crc :
						       checksum_block(page_address(puts[i].page));
	}
	bulk->write.size = max_t(loff_t, i_size_read(region->inode),
				 puts[nr - 1].pos + REGION_BLOCK_SIZE);
	contigfs_write_submit(&bulk->write, FLASH_WAIT);
	contigfs_write_ended(&bulk->write);
	err = flash->error;
	/* Some of the blocks may be on flash, past the end. */
	if (err && err != -ENOSPC && err != -ENOMEM && bulk->write.size > region->inode->i_size)
		set_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(region->inode)->state);
free:
	kfree(bulk);
	return err;
}
