// SPDX-License-Identifier: GPL-2.0-only
/*
 * write(), by which a connection has many bulk writes in flight. Each is linked to the one before,
 * and goes through two work items on the CPU that started it:
 *
 * - The first sends it to the drives, once the one before has been sent. It may wait for GC.
 * - The second places it, once the drives have it and the one before has been placed. It must not
 *   wait for GC, because the blocks of later writes may be what holds GC up.
 *
 * A write that cannot be placed at once cuts the chain: it and all after it are given back to the
 * transport, which uses put() for them. So writes take effect in order, and none after a failure.
 */
#include "file_region.h"

enum link_state {
	LINK_HAS_NEXT	= BIT(0),
	LINK_SENT	= BIT(1),
	LINK_PASSED	= BIT(2),	/* the next write has been told whether it may be placed */
	LINK_CUT	= BIT(3),	/* it may not */
};

/* Its sender, its drives, and the write before it. */
#define BLOCKERS	3

static struct workqueue_struct *send_queue, *place_queue;

static void unblock(struct chain_link *link)
{
	if (atomic_dec_and_test(&link->blockers))
		queue_work_on(link->cpu, place_queue, &link->place_work);
}

/* Lets the next write go on to be placed, or with @cut to be given up. */
static void pass_on(struct chain_link *link, bool cut)
{
	if (atomic_fetch_or(LINK_PASSED | (cut ? LINK_CUT : 0), &link->state) & LINK_HAS_NEXT) {
		WRITE_ONCE(link->next->cancelled, cut);
		unblock(link->next);
	}
}

static void link_synced(struct region_sync *sync)
{
	struct region_write *write = write_of(container_of(sync, struct chain_link, sync));

	write->synced = write->placed && !sync->error;
	write->done(write);
}

static void link_given_back(struct bulk_write *bulk)
{
	struct region_write *write = write_of(bulk->link);

	kfree(bulk);
	write->done(write);
}

static int place_sent(struct chain_link *link)
{
	struct super_block *sb = link->region->inode->i_sb;
	/* Reclaim could wait for writeback, and that for GC. */
	unsigned int nofs = memalloc_nofs_save();
	int err = -ECANCELED;

	if (link->cancelled)
		contigfs_bulk_cancel(link->bulk);
	else
		err = contigfs_bulk_place(link->bulk, link->region,
					  write_of(link)->flags & REGION_PUT_GROW);
	memalloc_nofs_restore(nofs);
	__sb_writers_acquired(sb, SB_FREEZE_WRITE);
	sb_end_write(sb);
	return err;
}

static void place_link(struct work_struct *work)
{
	struct chain_link *link = container_of(work, struct chain_link, place_work);
	struct region_write *write = write_of(link);
	int err = link->bulk ? place_sent(link) : -ECANCELED;

	write->placed = !err;
	pass_on(link, err);
	if (unlikely(err == -EINPROGRESS)) {
		contigfs_bulk_give_back(link->bulk, link->region, link_given_back);
		return;
	}
	kfree(link->bulk);
	if (write->placed && write->flags & REGION_PUT_SYNC)
		contigfs_region_sync(&link->region->region, &link->sync);
	else
		write->done(write);
}

static void link_written(struct flash_write *flash)
{
	unblock(container_of(flash, struct bulk_write, write.flash)->link);
}

static void send_link(struct chain_link *link, unsigned int flags)
{
	struct super_block *sb = link->region->inode->i_sb;

	if (!READ_ONCE(link->cancelled) && sb_start_write_trylock(sb)) {
		/* place_sent() lets the file system freeze again. */
		__sb_writers_release(sb, SB_FREEZE_WRITE);
		if (write_of(link)->flags & REGION_PUT_SYNC)
			flags |= FLASH_COMMIT_NEXT;
		contigfs_write_submit(&link->bulk->write, flags | FLASH_UNMAPPED);
	} else {
		contigfs_bulk_discard(link->bulk);
		link->bulk = NULL;
		unblock(link);
	}
	if (atomic_fetch_or(LINK_SENT, &link->state) & LINK_HAS_NEXT)
		queue_work_on(link->next->cpu, send_queue, &link->next->send_work);
	unblock(link);
}

static void send_and_maybe_wait(struct work_struct *work)
{
	send_link(container_of(work, struct chain_link, send_work), 0);
}

/* Blocks that are cached, or have been wanted often of late, gain from the page cache. */
static unsigned int count_cacheworthy(const struct file_region *region,
				      const struct region_write *write)
{
	struct xarray *folios = &region->inode->i_mapping->i_pages;
	unsigned int count = 0;

	for (const struct region_put *put = write->puts; put < write->puts + write->nr; put++) {
		pgoff_t index = put->pos >> REGION_BLOCK_SHIFT;
		void *entry = xa_empty(folios) ? NULL : xa_load(folios, index);

		if (entry && !xa_is_value(entry))
			count++;
		else if (!(write->flags & REGION_PUT_SYNC))
			count += contigfs_note_miss(region, index, false);
	}
	return count;
}

static bool prefers_cache(const struct file_region *region, const struct region_write *write)
{
	const struct region_put *puts = write->puts;
	struct address_space *mapping = region->inode->i_mapping;
	unsigned int nr = write->nr;

	/* Any folios that it does meet become dirty, and only put() can wait for writeback. */
	if (!xa_empty(&mapping->i_pages) && contigfs_throttle_worker(mapping, nr, FLASH_NOWAIT))
		return true;
	if (nr >= BULK_RUN_BLOCKS &&
	    puts[nr - 1].pos - puts->pos == (nr - 1ULL) * REGION_BLOCK_SIZE)
		return contigfs_run_has_readers(region->inode, puts, nr);
	return count_cacheworthy(region, write) > nr / 2;
}

static bool fits(const struct file_region *region, const struct region_write *write)
{
	u64 last = 0;

	for (unsigned int i = 0; i < write->nr; i++)
		last = max(last, write->puts[i].pos);
	return contigfs_bulk_fits(region->inode, i_size_read(region->inode),
				  last + REGION_BLOCK_SIZE, write->flags & REGION_PUT_GROW);
}

static bool prepare_bulk(struct chain_link *link, struct region_write *write)
{
	link->bulk = contigfs_bulk_create(link->region, write->nr);
	if (!link->bulk)
		return false;
	contigfs_bulk_add(link->bulk, write->puts, write->nr);
	link->bulk->link = link;
	link->bulk->write.syncs_data = write->flags & REGION_PUT_SYNC;
	if (!(write->flags & REGION_PUT_SYNC))
		link->bulk->write.flash.cgroup = link->region->io_cgroup;
	link->bulk->write.flash.written = link_written;
	link->cpu = raw_smp_processor_id();
	link->cancelled = false;
	atomic_set(&link->state, 0);
	atomic_set(&link->blockers, BLOCKERS);
	INIT_WORK(&link->send_work, send_and_maybe_wait);
	INIT_WORK(&link->place_work, place_link);
	return true;
}

/* Returns the state of the write before, as it was when @link joined it. */
static int join(struct chain_link *link, struct region_write *previous)
{
	if (!previous)
		return LINK_SENT | LINK_PASSED;
	link_of(previous)->next = link;
	return atomic_fetch_or(LINK_HAS_NEXT, &link_of(previous)->state);
}

bool contigfs_region_write(struct region *region, struct region_write *write,
			   struct region_write *previous)
{
	struct file_region *self = to_file_region(region);
	struct chain_link *link = link_of(write);
	bool is_brief = write->flags & REGION_PUT_SYNC && write->nr < BULK_RUN_BLOCKS && !previous;
	bool goes_at_once = is_brief && write->nr == 1 && contigfs_syncs_come_singly(self->syncer) &&
			    flash_may_write_at_once(self->pool);
	int before;

	if (!(self->file->f_mode & FMODE_WRITE) ||
	    (previous && atomic_read(&link_of(previous)->state) & LINK_CUT) ||
	    !fits(self, write) || prefers_cache(self, write))
		return false;
	write->placed = false;
	write->synced = false;
	link->region = self;
	link->sync.done = link_synced;
	if (is_brief && !goes_at_once) {
		/* Its group may wait for GC, so no write may follow it. */
		atomic_set(&link->state, LINK_SENT | LINK_PASSED | LINK_CUT);
		return contigfs_sync_with_rider(link);
	}
	if (!prepare_bulk(link, write))
		return false;

	before = join(link, previous);
	if (before & LINK_PASSED) {
		link->cancelled = before & LINK_CUT;
		unblock(link);
	}
	if (goes_at_once)
		send_link(link, FLASH_NOWAIT);
	else if (before & LINK_SENT)
		queue_work_on(link->cpu, send_queue, &link->send_work);
	return true;
}

int contigfs_region_chain_init(void)
{
	/* Writeback may be waiting for GC, and GC for the blocks that these are to map. */
	send_queue = alloc_workqueue("contigfs-send", WQ_PERCPU | WQ_MEM_RECLAIM, 0);
	place_queue = alloc_workqueue("contigfs-place", WQ_PERCPU | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE);
	if (send_queue && place_queue)
		return 0;
	contigfs_region_chain_exit();
	return -ENOMEM;
}

void contigfs_region_chain_exit(void)
{
	if (send_queue)
		destroy_workqueue(send_queue);
	if (place_queue)
		destroy_workqueue(place_queue);
}
