/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All IO to drives. The rest of the controller speaks of physical addresses: this folder alone
 * finds the drives and sectors of their copies, and it alone makes, submits and looks into bios.
 * A write goes to every copy, and a read to one.
 *
 * There are three ways to do IO. flash_block_read() and struct flash_io wait for it. struct
 * flash_bios does not wait. struct flash_own_bio reads one block without allocating anything. With
 * the last two, the block layer calls the caller's end_io function directly, which saves an
 * indirect call on every request. That function only hands its bio to the helpers here.
 *
 * A read that may not wait reaches md and dm by way of relay.c. Background IO makes room for reads,
 * as yield.c explains.
 *
 * A drive that fails a write, or hangs, is ousted if the others have copies of all that it holds:
 * it gets no more IO, and the write succeeds without it. The caller makes that durable before it
 * acknowledges anything; see flash_roster_settle().
 *
 * The flash_device_*() functions work on a drive that is not attached to a pool.
 */
#ifndef FLASHNET_FLASH_DRIVE_H
#define FLASHNET_FLASH_DRIVE_H

#include "../base/base.h"

/* device.c */

u64 flash_device_bytes(const struct flash_device *device);
int flash_device_read(const struct flash_device *device, u64 block, struct page *page);

/* attach.c */

int flash_drives_init(struct flash_pool *pool);
void flash_drives_exit(struct flash_pool *pool);
int flash_drive_attach(struct flash_pool *pool, u32 slot, const struct flash_device *device);
bool flash_drives_admit(struct flash_pool *pool, unsigned long drives);
void flash_drive_detach(struct flash_pool *pool, u32 slot);
void flash_drives_await_detached(struct flash_pool *pool);
void flash_drive_set_serial(struct flash_drive *drive, const char *serial);
void flash_device_give_back(struct flash_pool *pool, const struct flash_device *device);

/* What can be asked of a drive's device. All is zero if it has none. */
struct flash_drive_facts {
	bool attached;
	bool gone;		/* it has been removed from the machine */
	bool read_only;
	bool hangs;
	bool idle;		/* none of the bios that could outlive a failure is in flight */
	bool has_fua;		/* a write with REQ_FUA needs no flush of its whole cache */
	bool discards;
	const void *owner;
	u64 blocks;
};

struct flash_drive_facts flash_drive_facts(struct flash_pool *pool, u32 slot);

/* Under RCU. Returns the drive's link with a reference, or NULL. */
static __always_inline struct flash_link *flash_link_get(struct flash_drive *drive)
{
	struct flash_link *link = rcu_dereference(drive->link);

	return likely(link && percpu_ref_tryget_live_rcu(&link->users)) ? link : NULL;
}

static __always_inline void flash_link_put(struct flash_link *link)
{
	percpu_ref_put(&link->users);
}

/* health.c */

bool flash_drive_oust(struct flash_pool *pool, u32 slot, const char *reason);
bool flash_drive_start_timing(struct flash_pool *pool, struct flash_drive *drive);
void flash_drive_end_timing(struct flash_drive *drive, u32 blocks, bool failed);

/*
 * For a read that somebody waits for. The cache line is written only once in a tick. Returns
 * whether the read is timed, and so must end with flash_drive_end_timing().
 */
static __always_inline bool flash_drive_note_read(struct flash_pool *pool,
						  struct flash_drive *drive)
{
	unsigned long now = jiffies;

	if (likely(READ_ONCE(drive->last_read) == now))
		return false;
	WRITE_ONCE(drive->last_read, now);
	return flash_has_copies(pool) && flash_drive_start_timing(pool, drive);
}

/* watchdog.c */

void flash_probe_work(struct work_struct *work);
void flash_watchdog_init(struct flash_pool *pool);
void flash_watchdog_start(struct flash_pool *pool);
void flash_watchdog_stop(struct flash_pool *pool);

/* route.c */

/* One copy that a bio goes to. It holds a reference to the link. */
struct flash_target {
	struct flash_link *link;
	u64 block;
};

struct flash_route {
	struct flash_target targets[FLASH_MAX_LEGS];
	u32 count;
	u32 room;		/* blocks that go the same way, from here on */
	bool dispensable;	/* the pool may be able to do without any one of the targets */
};

struct flash_bios;

const struct flash_leg *flash_other_reader(struct flash_pool *pool,
					   const struct flash_slice *slice);
unsigned long flash_reader_of(struct flash_pool *pool, u64 address);
void flash_route(const struct flash_bios *bios, u64 address, struct flash_route *route);

/* The leg to read @address from, or NULL. Each 128 KiB has its own, unless that is unwell. */
static __always_inline const struct flash_leg *
flash_reader(struct flash_pool *pool, const struct flash_slice *slice, u64 address)
{
	const struct flash_leg *leg = slice->legs;

	if (slice->sound > 1)
		leg += hash_64(address >> 5, 16) * slice->sound >> 16;
	if (likely(BIT(leg->drive) & flash_current_drives(pool) & ~READ_ONCE(pool->drives.slow)))
		return leg;
	return flash_other_reader(pool, slice);
}

/* As flash_route() for a read of one block, under RCU. The link is NULL if no drive has it. */
static __always_inline struct flash_target flash_route_one(struct flash_pool *pool, u64 address)
{
	struct flash_target target = { .block = flash_address_block(address) };
	const struct flash_placement *placement;
	const struct flash_slice *slice;
	const struct flash_leg *leg;

	placement = rcu_dereference(pool->drives.placement);
	if (!placement) {
		target.link = flash_link_get(pool->drives.slots +
					     FIELD_GET(FLASH_ADDRESS_MEMBER, address));
	} else {
		slice = flash_slice_at(placement, address);
		leg = likely(slice) ? flash_reader(pool, slice, address) : NULL;
		if (likely(leg)) {
			target.link = flash_link_get(&pool->drives.slots[leg->drive]);
			target.block = leg->block + address - slice->address;
		}
	}
	return target;
}

/* relay.c */

void flash_bio_relay(struct flash_link *link, struct bio *bio);

/* If @flags has REQ_NOWAIT, this does not wait, whatever the driver. */
static __always_inline void flash_bio_submit(struct flash_link *link, struct bio *bio,
					     blk_opf_t flags)
{
	if (unlikely(flags & REQ_NOWAIT && !link->nowait))
		flash_bio_relay(link, bio);
	else
		submit_bio(bio);
}

/* The part of a bio that goes to one drive. */
struct flash_leg_io {
	struct flash_target target;
	/* The rest is for a watched bio. */
	struct flash_bio *whole;
	struct list_head entry;		/* in its link's @watched, whose lock guards the next two */
	u32 seconds;
	bool abandoned;
	struct work_struct work;
};

/*
 * What is kept in front of each allocated bio. Partitions and stacked drivers change a bio's device
 * and sectors on its way down, so those say nothing once it has been submitted.
 */
struct flash_bio {
	struct flash_drive *drive;	/* of its first leg, or NULL */
	const void *job;		/* NULL unless it yields to reads; then the next is set */
	struct list_head link;		/* in its drive's @yielding */
	u32 blocks;
	bool timed;
	bool watched;			/* it is not submitted itself, but a clone for each leg */
	u8 leg_count;
	atomic_t awaited;		/* legs */
	struct flash_leg_io legs[FLASH_MAX_LEGS];
	struct bio bio;
};

static inline struct flash_bio *flash_bio_of(struct bio *bio)
{
	return container_of(bio, struct flash_bio, bio);
}

/* legs.c */

void flash_legs_submit(struct flash_bio *whole);
void flash_legs_abandon(struct flash_link *link);

/* yield.c */

enum flash_pace {
	FLASH_PACE_FOREGROUND,		/* somebody waits for it */
	FLASH_PACE_BACKGROUND,
	FLASH_PACE_YIELDING,		/* background, on a drive that is being read */
};

void flash_yield_init(struct flash_drive *drive);
void flash_yield_adapt(struct flash_drive *drive, struct block_device *bdev);
enum flash_pace flash_yield(const struct flash_bios *bios, struct flash_drive *drive);
void flash_yield_begin(const struct flash_bios *bios, struct flash_bio *bio);
void flash_yield_end(struct flash_bio *bio);
void flash_yield_after(const struct flash_drive *drive, u64 busy_ns);

/* bios.c */

int flash_bio_sets_init(struct flash_pool *pool);
void flash_bio_sets_exit(struct flash_pool *pool);

/*
 * Gathers blocks with adjacent addresses into bios. The caller sets the fields up to @pending, and
 * zeroes the rest. Whoever has added a block must submit before waiting for anything.
 */
struct flash_bios {
	struct flash_pool *pool;
	blk_opf_t opf;
	struct cgroup_subsys_state *cgroup;	/* that pays for the IO; optional */
	/* Set for a background job, which then may wait in flash_bios_add(). It must not sleep. */
	bool (*is_awaited)(const struct flash_bios *bios);
	bio_end_io_t *end_io;			/* called for each bio; must end it */
	void *context;				/* for flash_bio_context() */
	unsigned long only;			/* the drives to use; 0 for the usual ones */
	bool by_drive;				/* an address's member is a drive's slot */
	bool may_abandon;			/* a drive that hangs may keep a read's pages */
	atomic_t *pending;			/* rises by one for each bio */

	/* Private. */
	struct bio *bio;
	u64 next;				/* the address that would continue @bio */
	u32 room;				/* blocks that @bio can still take */
	enum flash_pace pace;			/* of @bio */
};

bool flash_bios_begin(struct flash_bios *bios, u64 address, u32 blocks);
void flash_bios_submit(struct flash_bios *bios);
void flash_bios_send_bare(struct flash_bios *bios, u64 address, u32 blocks);

/* @more is how many blocks may follow this one. Fails only with REQ_NOWAIT. */
static __always_inline bool flash_bios_add(struct flash_bios *bios, u64 address, struct page *page,
					   u32 more)
{
	if (bios->bio && address == bios->next && bios->room) {
		bio_append_page(bios->bio, page);
	} else {
		if (!flash_bios_begin(bios, address, more + 1))
			return false;
		__bio_add_page(bios->bio, page, FLASH_BLOCK_SIZE, 0);
	}
	bios->room--;
	bios->next = address + 1;
	return true;
}

static inline void *flash_bio_context(const struct bio *bio)
{
	return bio->bi_private;
}

/* Frees the bio, and returns whether it failed. A failure is not counted: the caller will retry. */
static inline bool flash_bio_end_uncounted(struct bio *bio)
{
	struct flash_bio *ours = flash_bio_of(bio);
	bool failed = bio->bi_status;
	struct flash_link *link = !ours->watched && ours->drive ? ours->legs->target.link : NULL;

	if (unlikely(ours->job))
		flash_yield_end(ours);
	if (unlikely(ours->timed))
		flash_drive_end_timing(ours->drive, ours->blocks, failed);
	bio_put(bio);
	if (link)
		flash_link_put(link);
	return failed;
}

/* The same, but a failure counts as an IO error of the drive. Watched writes count their own. */
static inline bool flash_bio_end(struct bio *bio)
{
	struct flash_bio *ours = flash_bio_of(bio);

	if (unlikely(bio->bi_status) && ours->drive && bio->bi_status != BLK_STS_NOTSUPP &&
	    (!ours->watched || bio_op(bio) == REQ_OP_READ))
		atomic64_inc(&ours->drive->io_errors);
	return flash_bio_end_uncounted(bio);
}

/* io.c */

/* A batch of reads or writes to wait for. After flash_io_wait() it can take the next batch. */
struct flash_io {
	struct flash_bios bios;
	atomic_t pending;
	int error;
	bool uncounted;			/* set it if the caller will retry after an error */
	struct list_head bounces;
	struct completion done;
};

void flash_io_init(struct flash_io *io, struct flash_pool *pool, blk_opf_t opf);
void flash_io_add(struct flash_io *io, u64 address, void *data);
void flash_io_use_only(struct flash_io *io, unsigned long drives);
int flash_io_wait(struct flash_io *io);
int flash_flush(struct flash_pool *pool, unsigned long drives);
bool flash_discard(struct flash_pool *pool, u64 address, u32 blocks);

/* seek.c */

unsigned long flash_reliable_drives(struct flash_pool *pool, u64 address);
void flash_seek(struct flash_io *io, struct flash_sought *sought, u32 count);
int flash_seek_one(struct flash_pool *pool, struct flash_sought *sought);
int flash_block_read(struct flash_pool *pool, u64 address, struct page *page);
int flash_head_read(struct flash_pool *pool, u32 slot, u64 block, struct page *page);
void flash_sought_count(struct flash_pool *pool, const struct flash_sought *sought);
bool flash_may_mend(struct flash_pool *pool);
void flash_mend_count(struct flash_pool *pool, unsigned long drives);
bool flash_mend_one(struct flash_pool *pool, const struct flash_sought *sought);

/* Whether some copies are bad, and the page has a right one to mend them with. */
static inline bool flash_sought_can_mend(const struct flash_sought *sought)
{
	return !sought->error && (sought->wrong | sought->unread);
}

/* Reading one block with the caller's own bio. This is the hottest path, so all of it is inline. */

/* Whether a read from @target may have REQ_POLLED. */
static inline bool flash_target_takes_polling(struct flash_target target)
{
	return !READ_ONCE(target.link->drive->refuses_polling);
}

/* It takes over the reference of @target. @flags may be REQ_NOWAIT, with or without REQ_POLLED. */
static __always_inline void flash_own_bio_read(struct flash_own_bio *own, struct flash_pool *pool,
					       struct flash_target target, struct page *page,
					       blk_opf_t flags, bio_end_io_t *end_io)
{
	struct bio *bio = &own->bio;

	own->link = target.link;
	own->timed = flash_drive_note_read(pool, target.link->drive);
	/* Merging is costly to try, and a sequential reader would ask for more than one block. */
	bio_init(bio, target.link->device.bdev, &own->vec, 1, REQ_OP_READ | REQ_NOMERGE | flags);
	bio->bi_iter.bi_sector = target.block << (FLASH_BLOCK_SHIFT - SECTOR_SHIFT);
	bio->bi_end_io = end_io;
	bvec_set_page(&own->vec, page, FLASH_BLOCK_SIZE, 0);
	bio->bi_vcnt = 1;
	bio->bi_iter.bi_size = FLASH_BLOCK_SIZE;
	flash_bio_submit(target.link, bio, flags);
}

static inline struct flash_own_bio *flash_own_bio_of(struct bio *bio)
{
	return container_of(bio, struct flash_own_bio, bio);
}

/* For the end_io function. Returns whether the read failed, which is not counted. */
static __always_inline bool flash_own_bio_end(struct flash_own_bio *own)
{
	bio_uninit(&own->bio);
	if (unlikely(own->timed))
		flash_drive_end_timing(own->link->drive, 1, own->bio.bi_status);
	flash_link_put(own->link);
	return own->bio.bi_status;
}

/*
 * A read with REQ_POLLED may end only when it is polled. This polls once, and may sleep, as NVMe
 * over TCP does. On a multipath drive the bio points to one path, which may be removed as soon as
 * the bio has left it. So the path is pinned, and polled through a bio that no failover changes.
 */
static inline void flash_own_bio_poll(struct flash_own_bio *own)
{
	struct bio polled = { .bi_cookie = READ_ONCE(own->bio.bi_cookie) };
	bool pinned;

	rcu_read_lock();
	polled.bi_bdev = READ_ONCE(own->bio.bi_bdev);
	pinned = polled.bi_bdev && kobject_get_unless_zero(bdev_kobj(polled.bi_bdev));
	rcu_read_unlock();
	if (!pinned)
		return;
	bio_poll(&polled, NULL, BLK_POLL_ONESHOT);
	kobject_put(bdev_kobj(polled.bi_bdev));
}

/* As flash_own_bio_end(), for a read with REQ_POLLED. Polling it does nothing from now on. */
static inline bool flash_own_bio_end_polled(struct flash_own_bio *own)
{
	WRITE_ONCE(own->bio.bi_bdev, NULL);
	if (own->bio.bi_status == BLK_STS_NOTSUPP)
		WRITE_ONCE(own->link->drive->refuses_polling, true);
	return flash_own_bio_end(own);
}

#endif /* FLASHNET_FLASH_DRIVE_H */
