/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All IO to members. A drive is the block device under a member, and each member has one. The rest
 * of the controller speaks only of members and physical addresses: this folder alone knows which
 * drive and sector those are, and it alone makes, submits and looks into bios.
 *
 * There are three ways to do IO. flash_block_read() and struct flash_io wait for it. struct
 * flash_bios does not wait. struct flash_own_bio reads one block without allocating anything. With
 * the last two, the block layer calls the caller's end_io function directly, which saves an
 * indirect call on every request. That function only hands its bio to the helpers here.
 *
 * A read that may not wait reaches md and dm by way of relay.c. Background IO makes room for reads,
 * as yield.c explains.
 *
 * Until its superblock has been read, a drive belongs to no member. The flash_device_*() functions
 * work on such a drive, as the user has named it.
 */
#ifndef FLASHNET_FLASH_DRIVE_H
#define FLASHNET_FLASH_DRIVE_H

#include "../base/base.h"

/* device.c */

u64 flash_device_bytes(const struct flash_device *device);
int flash_device_read(const struct flash_device *device, u64 block, struct page *page);

/* attach.c */

int flash_member_attach(struct flash_member *member, const struct flash_device *device);
void flash_member_detach(struct flash_member *member);
bool flash_member_is_attached(const struct flash_member *member);
const struct flash_device *flash_member_device(const struct flash_member *member);
bool flash_member_is_read_only(const struct flash_member *member);
bool flash_member_is_gone(const struct flash_member *member);
bool flash_member_answers(const struct flash_member *member, struct page *page);

/* Whether a write with REQ_FUA needs no flush of the drive's whole cache. */
static inline bool flash_member_has_fua(const struct flash_member *member)
{
	return bdev_fua(member->drive.device.bdev);
}

/* Whether a read may have REQ_POLLED. */
static inline bool flash_member_takes_polling(const struct flash_member *member)
{
	return !READ_ONCE(member->drive.refuses_polling);
}

static inline void flash_member_count_error(struct flash_member *member)
{
	atomic64_inc(&member->io_errors);
}

/* For a read that somebody waits for. The cache line is written only once in a tick. */
static __always_inline void flash_member_note_read(struct flash_member *member)
{
	unsigned long now = jiffies;

	if (unlikely(READ_ONCE(member->drive.last_read) != now))
		WRITE_ONCE(member->drive.last_read, now);
}

/* relay.c */

void flash_bio_relay(struct flash_pool *pool, struct flash_member *member, struct bio *bio);

/* Submits a bio of @member. If @flags has REQ_NOWAIT, this does not wait, whatever the driver. */
static __always_inline void flash_bio_submit(struct flash_pool *pool, struct flash_member *member,
					     struct bio *bio, blk_opf_t flags)
{
	if (unlikely(flags & REQ_NOWAIT && !member->drive.nowait))
		flash_bio_relay(pool, member, bio);
	else
		submit_bio(bio);
}

/*
 * What is kept in front of each allocated bio. Partitions and stacked drivers change a bio's device
 * and sectors on its way down, so those say nothing once it has been submitted.
 */
struct flash_bio {
	struct flash_member *member;
	const void *job;		/* NULL unless it yields to reads; then the next two are set */
	struct list_head link;		/* in its drive's @yielding */
	u32 blocks;
	struct bio bio;
};

static inline struct flash_bio *flash_bio_of(struct bio *bio)
{
	return container_of(bio, struct flash_bio, bio);
}

/* yield.c */

struct flash_bios;

enum flash_pace {
	FLASH_PACE_FOREGROUND,		/* somebody waits for it */
	FLASH_PACE_BACKGROUND,
	FLASH_PACE_YIELDING,		/* background, on a drive that is being read */
};

void flash_yield_init(struct flash_drive *drive);
enum flash_pace flash_yield(const struct flash_bios *bios, struct flash_member *member);
void flash_yield_begin(const struct flash_bios *bios, struct flash_bio *bio);
void flash_yield_end(struct flash_bio *bio);
void flash_yield_after(const struct flash_member *member, u64 busy_ns);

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
	atomic_t *pending;			/* rises by one for each bio */

	/* Private. */
	struct bio *bio;
	u64 next;				/* the address that would continue @bio */
	u32 room;				/* the most blocks that @bio may have */
	enum flash_pace pace;			/* of @bio */
};

bool flash_bios_add(struct flash_bios *bios, u64 address, struct page *page, u32 more);
void flash_bios_submit(struct flash_bios *bios);

static inline void *flash_bio_context(const struct bio *bio)
{
	return bio->bi_private;
}

/* Frees the bio, and returns whether it failed. A failure is not counted: the caller will retry. */
static inline bool flash_bio_end_uncounted(struct bio *bio)
{
	bool failed = bio->bi_status;

	if (unlikely(flash_bio_of(bio)->job))
		flash_yield_end(flash_bio_of(bio));
	bio_put(bio);
	return failed;
}

/* The same, but a failure counts as an IO error of the member. */
static inline bool flash_bio_end(struct bio *bio)
{
	if (unlikely(bio->bi_status))
		flash_member_count_error(flash_bio_of(bio)->member);
	return flash_bio_end_uncounted(bio);
}

/* A batch of reads or writes to wait for. After flash_io_wait() it can take the next batch. */
struct flash_io {
	struct flash_bios bios;
	atomic_t pending;
	int error;
	struct completion done;
};

void flash_io_init(struct flash_io *io, struct flash_pool *pool, blk_opf_t opf);
void flash_io_add(struct flash_io *io, u64 address, void *data);
int flash_io_wait(struct flash_io *io);
int flash_flush(struct flash_pool *pool, unsigned long members);
int flash_block_read(struct flash_pool *pool, u64 address, struct page *page);
bool flash_discard(struct flash_pool *pool, u64 address, u32 blocks);

/* Reading one block with the caller's own bio. This is the hottest path, so all of it is inline. */

/* @address lies on @member. @flags may be REQ_NOWAIT, with or without REQ_POLLED. */
static __always_inline void flash_own_bio_read(struct flash_own_bio *own, struct flash_pool *pool,
					       struct flash_member *member, u64 address,
					       struct page *page, blk_opf_t flags,
					       bio_end_io_t *end_io)
{
	struct bio *bio = &own->bio;

	/* Merging is costly to try, and a sequential reader would ask for more than one block. */
	bio_init(bio, member->drive.device.bdev, &own->vec, 1, REQ_OP_READ | REQ_NOMERGE | flags);
	bio->bi_iter.bi_sector = flash_address_sector(address);
	bio->bi_end_io = end_io;
	__bio_add_page(bio, page, FLASH_BLOCK_SIZE, 0);
	flash_bio_submit(pool, member, bio, flags);
}

static inline struct flash_own_bio *flash_own_bio_of(struct bio *bio)
{
	return container_of(bio, struct flash_own_bio, bio);
}

/* For the end_io function. Returns whether the read failed, which is not counted. */
static __always_inline bool flash_own_bio_end(struct flash_own_bio *own)
{
	bio_uninit(&own->bio);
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
	return flash_own_bio_end(own);
}

/* Once a polled read has ended, this remembers whether @member's drive refused to be polled. */
static inline void flash_own_bio_polled(struct flash_own_bio *own, struct flash_member *member)
{
	if (own->bio.bi_status == BLK_STS_NOTSUPP)
		WRITE_ONCE(member->drive.refuses_polling, true);
}

#endif /* FLASHNET_FLASH_DRIVE_H */
