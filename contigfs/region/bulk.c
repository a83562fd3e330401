// SPDX-License-Identifier: GPL-2.0-only
/*
 * A bulk write takes whole blocks straight from their staging pages to flash. Passing through the
 * page cache would double their cost, and push out what readers want.
 *
 * Flash puts new blocks in new places, so sending them changes nothing and needs no lock of the
 * file's. Mapping them does. After that, the folios that they have made stale get the new bytes.
 */
#include <linux/sched/mm.h>

#include "file_region.h"

static bool is_cached(struct inode *inode, const struct region_put *put)
{
	return filemap_range_has_page(inode->i_mapping, put->pos, put->pos);
}

/* A run that is cached at both ends probably has readers, and should stay in the cache. */
bool contigfs_run_has_readers(struct inode *inode, const struct region_put *puts, unsigned int nr)
{
	return is_cached(inode, puts) && is_cached(inode, puts + nr - 1);
}

/* Whether a bulk write may reach up to @end. Without the batch's locks, this is only a guess. */
bool contigfs_bulk_fits(struct inode *inode, loff_t size, u64 end, bool grows)
{
	/* No folio may hold zeros from past the old end, or its readers would see those. */
	return end <= size ||
	       (grows && !offset_in_page(size) && end <= inode->i_sb->s_maxbytes &&
		!filemap_range_has_page(inode->i_mapping, size, end - 1));
}

/* Returns NULL if memory or space is short. Once it has been submitted, kfree() frees it. */
struct bulk_write *contigfs_bulk_create(struct file_region *region, unsigned int nr)
{
	struct bulk_write *bulk = kmalloc(struct_size(bulk, blocks, nr),
					  GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);

	/* Claim for overwrites too, to save a lookup each. The write returns what it has left. */
	if (!bulk || contigfs_claim(region->inode, nr)) {
		kfree(bulk);
		return NULL;
	}
	contigfs_write_init(&bulk->write, region->inode, bulk->blocks, NULL);
	bulk->write.flash.claimed = nr;
	bulk->write.flash.summed = true;
	bulk->write.borrows_record = true;
	bulk->end = 0;
	return bulk;
}

/* Frees one that has not been submitted. */
void contigfs_bulk_discard(struct bulk_write *bulk)
{
	contigfs_unclaim(bulk->write.inode, bulk->write.flash.claimed);
	kfree(bulk);
}

void contigfs_bulk_add(struct bulk_write *bulk, const struct region_put *puts, unsigned int nr)
{
	struct flash_write_block *block = bulk->blocks + bulk->write.flash.count;
	u64 last = 0;

	for (const struct region_put *put = puts; put < puts + nr; put++, block++) {
		block->block = put->pos >> REGION_BLOCK_SHIFT;
		block->page = put->page;
		block->crc = put->summed ? put->crc : checksum_block(page_address(put->page));
		last = max(last, put->pos);
	}
	bulk->write.flash.count += nr;
	bulk->end = max(bulk->end, last + REGION_BLOCK_SIZE);
}

/* Gives up blocks that have been written, and are not to be mapped. */
void contigfs_bulk_cancel(struct bulk_write *bulk)
{
	flash_write_finish(&bulk->write.flash, -ECANCELED);
	contigfs_write_ended(&bulk->write);
}

/*
 * The region keeps its inode's block, so that its writes need not take the metadata cache's lock.
 * It keeps no stand-in, since the real block may come back.
 */
static void find_record(struct file_region *region, struct contigfs_write *write)
{
	struct flash_meta *record;

	/* Pairs with the cmpxchg() below. */
	write->record = smp_load_acquire(&region->record);
	if (likely(write->record))
		return;
	record = contigfs_inode_hold(contigfs_core(region->inode), region->inode->i_ino);
	write->record = record;
	write->borrows_record = record && !READ_ONCE(record->made_up) &&
				!cmpxchg(&region->record, NULL, record);
}

/* Makes the written blocks the file's, within a batch. -ESTALE: they no longer fit it. */
int contigfs_bulk_map(struct bulk_write *bulk, struct put_batch *batch)
{
	struct file_region *region = batch->region;
	struct contigfs_write *write = &bulk->write;
	struct inode *inode = region->inode;
	loff_t size = i_size_read(inode);

	lockdep_assert_held(&inode->i_mapping->invalidate_lock);
	if (write->flash.error || !contigfs_bulk_fits(inode, size, bulk->end, batch->grows)) {
		int err = write->flash.error ?: -ESTALE;

		contigfs_bulk_cancel(bulk);
		return err;
	}
	contigfs_put_batch_touch(batch);
	bulk->writebacks = atomic_read_acquire(&contigfs_inode(inode)->writebacks);
	write->size = max_t(loff_t, size, bulk->end);
	find_record(region, write);
	flash_write_finish(&write->flash, 0);
	contigfs_write_ended(write);

	if (bulk->end > size && write->flash.error) {
		/* Some of the blocks may be on flash, past the end. */
		set_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state);
	} else if (bulk->end > size) {
		i_size_write(inode, bulk->end);
		/* A reader that adds a folio from now on finds the size, and reads from flash. */
		smp_mb();
	}
	return write->flash.error;
}

/* How many blocks from @first on are adjacent in the file. */
static u32 run_length(const struct bulk_write *bulk, u32 first)
{
	const struct flash_write_block *blocks = bulk->blocks + first;
	u32 nr = 1;

	while (first + nr < bulk->write.flash.count && blocks[nr].block == blocks->block + nr)
		nr++;
	return nr;
}

/* Updates the folios of the run that starts at @first. Returns its length, or an error. */
static int update_run(struct bulk_write *bulk, struct put_batch *batch, u32 first)
{
	struct xarray *folios = &batch->region->inode->i_mapping->i_pages;
	const struct flash_write_block *blocks = bulk->blocks + first;
	int nr = run_length(bulk, first);
	pgoff_t index;
	void *entry;

	if (nr == 1 && !xa_load(folios, blocks->block))
		return nr;
	xa_for_each_range(folios, index, entry, blocks->block, blocks->block + nr - 1) {
		struct region_put put = {
			.pos = (u64)index << REGION_BLOCK_SHIFT,
			.len = REGION_BLOCK_SIZE,
			.page = blocks[index - blocks->block].page,
		};
		int err = xa_is_value(entry) ? 0 : contigfs_folios_merge(batch, &put);

		if (err)
			return err;
	}
	return nr;
}

/*
 * Follows contigfs_bulk_map(), in the same batch. After any error the blocks have to be placed once
 * more. Unless that error is -ESTALE, some folios may be older than flash until then.
 */
int contigfs_bulk_update_cache(struct bulk_write *bulk, struct put_batch *batch)
{
	struct inode *inode = batch->region->inode;
	int nr = 0;

	if (!xa_empty(&inode->i_mapping->i_pages)) {
		struct mem_cgroup *old_memcg = set_active_memcg(batch->region->memcg);

		for (u32 first = 0; first < bulk->write.flash.count && nr >= 0; first += nr)
			nr = update_run(bulk, batch, first);
		set_active_memcg(old_memcg);
	}
	if (nr < 0)
		return nr;

	/*
	 * If writeback ran meanwhile, it may have written older bytes after these, from a folio
	 * that has since left the cache.
	 */
	smp_rmb();
	return atomic_read(&contigfs_inode(inode)->writebacks) == bulk->writebacks ? 0 : -ESTALE;
}

/* A dirty folio stays, since flash will get its bytes. */
static void drop_stale_folios(struct work_struct *work)
{
	struct bulk_write *bulk = container_of(work, struct bulk_write, work);
	struct inode *inode = bulk->write.inode;

	for (u32 first = 0, nr; first < bulk->write.flash.count; first += nr) {
		pgoff_t index = bulk->blocks[first].block;

		nr = run_length(bulk, first);
		invalidate_inode_pages2_range(inode->i_mapping, index, index + nr - 1);
	}
	contigfs_change_end(inode);
	bulk->given_back(bulk);
}

/*
 * Both steps, for a caller that holds no lock. It waits for no lock and no folio either, since
 * unmapped blocks may be holding up GC meanwhile. After an error the blocks are for put(). With
 * -EINPROGRESS, call contigfs_bulk_give_back() first.
 */
int contigfs_bulk_place(struct bulk_write *bulk, struct file_region *region, bool may_grow)
{
	struct put_batch batch = {
		.region = region,
		.flags = FLASH_NOWAIT,
		.grows = may_grow && bulk->end > i_size_read(region->inode),
	};
	int err = contigfs_put_batch_begin(&batch);

	if (err) {
		contigfs_bulk_cancel(bulk);
		return err;
	}
	err = contigfs_bulk_map(bulk, &batch);
	if (!err) {
		batch.placed = bulk->write.flash.count;
		err = contigfs_bulk_update_cache(bulk, &batch);
	}
	if (err && err != -ESTALE && batch.touched) {
		/* The file's bytes go on changing until the stale folios are gone. */
		contigfs_change_begin(region->inode);
		err = -EINPROGRESS;
	}
	contigfs_put_batch_end(&batch);
	return err;
}

/* Makes the page cache agree with flash, on a thread that may wait, and then calls @given_back. */
void contigfs_bulk_give_back(struct bulk_write *bulk, struct file_region *region,
			     void (*given_back)(struct bulk_write *bulk))
{
	bulk->given_back = given_back;
	INIT_WORK(&bulk->work, drop_stale_folios);
	queue_work(region->region.store->queue, &bulk->work);
}
