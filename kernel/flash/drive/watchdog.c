// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a drive that hangs. A cgroup's limits can hold a user's IO back for any length of time,
 * so only the controller's own counts against a drive. When other IO is late, the watchdog sends a
 * read of its own. It counts its own runs, not the clock, which jumps when a machine is suspended.
 */
#include "drive.h"

#define PROBE_SECONDS	2
#define READ_SECONDS	10
#define WRITE_SECONDS	30	/* a flush can take long on a healthy drive */

static void probe_ended(struct bio *bio)
{
	struct flash_link *link = flash_bio_context(bio);
	struct page *page = bio->bi_io_vec[0].bv_page;

	flash_bio_end_uncounted(bio);
	__free_page(page);
	atomic_dec(&link->probes);
	flash_link_put(link);
}

/* It may wait for memory, which the watchdog itself must not. */
void flash_probe_work(struct work_struct *work)
{
	struct flash_link *link = container_of(work, struct flash_link, probe_work);
	struct flash_bios bios = {
		.pool = link->pool,
		.opf = REQ_OP_READ | REQ_META,
		.end_io = probe_ended,
		.context = link,
		.by_drive = true,
		.may_abandon = true,
		.pending = &link->probes,
	};
	u32 slot = flash_drive_slot(link->pool, link->drive);
	struct page *page = alloc_page(GFP_NOIO | __GFP_NOWARN);

	if (page) {
		percpu_ref_get(&link->users);
		flash_bios_add(&bios, flash_address(slot, 0), page, 0);
		flash_bios_submit(&bios);
	}
	atomic_dec(&link->probes);
	flash_link_put(link);
}

static void send_probe(struct flash_link *link)
{
	if (!percpu_ref_tryget_live(&link->users))
		return;
	atomic_inc(&link->probes);
	queue_work(link->meta_queue, &link->probe_work);
}

enum verdict { IDLE, BUSY, LATE, HANGS };

static enum verdict age_bios(struct flash_link *link)
{
	enum verdict verdict = IDLE;
	struct flash_leg_io *leg;
	unsigned long flags;

	spin_lock_irqsave(&link->lock, flags);
	list_for_each_entry(leg, &link->watched, entry) {
		const struct bio *bio = &leg->whole->bio;
		u32 patience = bio_op(bio) == REQ_OP_READ ? READ_SECONDS : WRITE_SECONDS;

		if (++leg->seconds > patience && bio->bi_opf & REQ_META)
			verdict = HANGS;
		else
			verdict = max_t(int, verdict, leg->seconds > PROBE_SECONDS ? LATE : BUSY);
	}
	spin_unlock_irqrestore(&link->lock, flags);
	return verdict;
}

static void watch(struct flash_link *link)
{
	struct flash_pool *pool = link->pool;
	u32 slot = flash_drive_slot(pool, link->drive);
	u64 timing = READ_ONCE(link->drive->timing_since);
	bool attached = rcu_access_pointer(link->drive->link) == link;
	enum verdict verdict = age_bios(link);

	lockdep_assert_held(&pool->drives.links_lock);
	if (verdict == IDLE)
		WRITE_ONCE(link->hangs, false);
	if (verdict < LATE && timing && ktime_get_ns() > timing + PROBE_SECONDS * NSEC_PER_SEC)
		verdict = LATE;

	if (attached ? verdict == HANGS && flash_drive_oust(pool, slot, "does not answer") :
		       verdict >= LATE)
		WRITE_ONCE(link->hangs, true);
	if (link->hangs)
		flash_legs_abandon(link);
	else if (verdict == LATE && !atomic_read(&link->probes))
		send_probe(link);
}

static void watchdog_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(to_delayed_work(work), struct flash_pool,
					       drives.watchdog);
	struct flash_link *link;

	mutex_lock(&pool->drives.links_lock);
	list_for_each_entry(link, &pool->drives.links, entry)
		watch(link);
	mutex_unlock(&pool->drives.links_lock);
	flash_watchdog_start(pool);
}

void flash_watchdog_start(struct flash_pool *pool)
{
	queue_delayed_work(pool->queues[FLASH_QUEUE_WATCH], &pool->drives.watchdog, HZ);
}

void flash_watchdog_stop(struct flash_pool *pool)
{
	cancel_delayed_work_sync(&pool->drives.watchdog);
}

void flash_watchdog_init(struct flash_pool *pool)
{
	INIT_DELAYED_WORK(&pool->drives.watchdog, watchdog_work);
}
