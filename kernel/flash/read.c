// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads. A read makes up to three attempts, and throws one away if anything goes wrong in it. The
 * first may not sleep, the second may, and the last reads block by block, so that an error fails
 * only the block that has it. Checksums are verified by the caller, who may not be able to wait. So
 * a wrong one makes the caller ask for one more attempt, at those blocks alone. Going block
 * by block, a read tries every copy, and mends the bad ones.
 *
 * A cgroup's limits can hold a read back for any length of time, so the log does not wait for reads
 * before it reuses a segment. Instead, a read that finds its segment released tries again.
 */
#include "drive/drive.h"
#include "log/log.h"
#include "map/map.h"
#include "member/member.h"
#include "meta.h"

#define LOOKUP_BLOCKS	16
#define POLL_NS		(200 * NSEC_PER_USEC)	/* by the submitter; then by a work item */

enum attempt {
	ATTEMPT_NOWAIT,
	ATTEMPT_BLOCKING,
	ATTEMPT_SINGLY,
	ATTEMPT_WRONG_BLOCKS,
};

static void next_attempt(struct work_struct *work);

static u64 releases_so_far(struct flash_pool *pool)
{
	/* Pairs with announce_release(). Later lookups cannot lead into the released segments. */
	return smp_load_acquire(&pool->releases);
}

static bool was_released(struct flash_pool *pool, const struct flash_read_block *block, u64 since)
{
	return block->address &&
	       (READ_ONCE(pool->legs_released) > since ||
		READ_ONCE(flash_segment_at(pool, block->address)->release) > since);
}

static noinline bool any_was_released(const struct flash_read *read)
{
	for (u32 i = 0; i < read->count; i++)
		if (was_released(read->pool, &read->blocks[i], read->releases))
			return true;
	return false;
}

static __always_inline void attempt_ended(struct flash_read *read)
{
	if (likely(!read->failed &&
		   (releases_so_far(read->pool) == read->releases || !any_was_released(read)))) {
		read->done(read);
		return;
	}
	INIT_WORK(&read->work, next_attempt);
	queue_work(read->pool->queues[FLASH_QUEUE_READ], &read->work);
}

static void attempt_put(struct flash_read *read)
{
	if (atomic_dec_and_test(&read->pending))
		attempt_ended(read);
}

static void read_end_io(struct bio *bio)
{
	struct flash_read *read = flash_bio_context(bio);

	if (unlikely(flash_bio_end_uncounted(bio)))
		WRITE_ONCE(read->failed, true);
	attempt_put(read);
}

/* The read's own bio is its only one, so read->pending is not used. */
static void only_bio_end_io(struct bio *bio)
{
	struct flash_read *read = container_of(flash_own_bio_of(bio), struct flash_read, own);

	read->failed = flash_own_bio_end(&read->own);
	attempt_ended(read);
}

static void polled_end_io(struct bio *bio)
{
	struct flash_read *read = container_of(flash_own_bio_of(bio), struct flash_read, own);

	WRITE_ONCE(read->failed, flash_own_bio_end_polled(&read->own));
	attempt_put(read);
}

static struct flash_logical logical_at(const struct flash_read *read, u32 index)
{
	return (struct flash_logical){ read->range, read->block + index };
}

/* Returns the block's address, or 0 if there is nothing to read. */
static u64 take_entry(struct flash_read_block *block, struct flash_entry entry)
{
	block->state = flash_entry_state(entry);
	block->address = flash_entry_address(entry);
	block->crc = entry.crc;
	block->error = 0;
	return block->address;
}

static blk_opf_t attempt_opf(const struct flash_read *read)
{
	return read->attempt == ATTEMPT_NOWAIT ? REQ_OP_READ | REQ_NOWAIT : REQ_OP_READ;
}

/*
 * Returns whether the bio has ended. The poller's count in read->pending keeps the read from being
 * finished and reused meanwhile.
 */
static bool poll_once(struct flash_read *read)
{
	if (atomic_read(&read->pending) > 1) {
		flash_own_bio_poll(&read->own);
		cpu_relax();
		return false;
	}
	/* Pairs with the bio's attempt_put(). */
	smp_rmb();
	attempt_put(read);
	return true;
}

static void poll_to_the_end(struct work_struct *work)
{
	while (!poll_once(container_of(work, struct flash_read, work)))
		usleep_range(50, 100);
}

static noinline void submit_polled(struct flash_read *read, struct flash_target target)
{
	u64 deadline = ktime_get_ns() + POLL_NS;
	struct blk_plug *plug = current->plug;

	read->failed = false;
	atomic_set(&read->pending, 2);
	/* A plug would hold this read and earlier IO back, since a poller never sleeps. */
	if (plug)
		blk_finish_plug(plug);
	flash_own_bio_read(&read->own, read->pool, target, read->blocks->page,
			   REQ_NOWAIT | REQ_POLLED, polled_end_io);
	if (plug)
		blk_start_plug(plug);
	while (ktime_get_ns() < deadline)
		if (poll_once(read))
			return;
	INIT_WORK(&read->work, poll_to_the_end);
	queue_work(read->pool->queues[FLASH_QUEUE_READ], &read->work);
}

/* The common case allocates nothing, and needs no count of bios. */
static __always_inline bool submit_one(struct flash_read *read, bool nowait, bool poll)
{
	struct flash_logical logical = { read->range, read->block };
	struct flash_target target = {};
	u64 address;

	rcu_read_lock();
	address = take_entry(read->blocks, flash_map_glance(read->pool, logical));
	if (likely(address))
		target = flash_route_one(read->pool, address);
	rcu_read_unlock();
	if (unlikely(!target.link))
		return false;

	if (unlikely(poll) && nowait && flash_target_takes_polling(target))
		submit_polled(read, target);
	else
		flash_own_bio_read(&read->own, read->pool, target, read->blocks->page,
				   nowait ? REQ_NOWAIT : 0, only_bio_end_io);
	return true;
}

static bool submit_blocks(struct flash_read *read, struct flash_bios *bios)
{
	struct flash_entry entries[LOOKUP_BLOCKS];
	int found;

	for (u32 at = 0; at < read->count; at += found) {
		struct flash_logical logical = logical_at(read, at);
		u32 wanted = min_t(u32, read->count - at, LOOKUP_BLOCKS);

		found = flash_map_peek(read->pool, logical, entries, wanted);
		if (found < 0 && read->attempt != ATTEMPT_NOWAIT) {
			flash_bios_submit(bios);
			found = flash_map_get(read->pool, logical, entries, wanted);
		}
		if (found < 0)
			return false;

		for (int i = 0; i < found; i++) {
			struct flash_read_block *block = &read->blocks[at + i];
			u64 address = take_entry(block, entries[i]);

			if (!address)
				continue;
			if (!flash_bios_add(bios, address, block->page, read->count - at - i - 1))
				return false;
		}
	}
	return true;
}

static bool is_never_awaited(const struct flash_bios *bios)
{
	return false;
}

static noinline void submit_many(struct flash_read *read, unsigned int flags)
{
	struct flash_bios bios = {
		.pool = read->pool,
		.opf = attempt_opf(read),
		.is_awaited = flags & FLASH_BACKGROUND ? is_never_awaited : NULL,
		.end_io = read_end_io,
		.context = read,
		.pending = &read->pending,
	};

	read->failed = false;
	atomic_set(&read->pending, 1);
	if (!submit_blocks(read, &bios))
		WRITE_ONCE(read->failed, true);
	flash_bios_submit(&bios);
	attempt_put(read);
}

static __always_inline void attempt(struct flash_read *read, unsigned int flags)
{
	read->releases = releases_so_far(read->pool);
	if (read->count > 1 || flags & FLASH_BACKGROUND ||
	    !submit_one(read, flags & FLASH_NOWAIT, flags & FLASH_POLL))
		submit_many(read, flags);
}

/* The segment is held before the map is checked, so the address cannot have been reused. */
static bool mend(struct flash_pool *pool, struct flash_logical logical,
		 const struct flash_sought *sought)
{
	struct flash_segment *segment = flash_segment_at(pool, sought->address);
	struct flash_entry entry;
	bool mended;

	if (!flash_segment_hold(pool, segment))
		return false;
	mended = flash_map_get(pool, logical, &entry, 1) > 0 &&
		 flash_entry_address(entry) == sought->address && entry.crc == sought->expected &&
		 flash_mend_one(pool, sought);
	flash_segment_put(pool, segment);
	return mended;
}

static void report_copies(struct flash_pool *pool, struct flash_logical logical,
			  const struct flash_sought *sought, bool mended)
{
	unsigned long bad = sought->wrong | sought->unread, slot;
	char what[64];

	flash_sought_count(pool, sought);
	for_each_set_bit(slot, &bad, FLASH_DRIVE_SLOTS) {
		snprintf(what, sizeof(what), "%s%s",
			 sought->wrong & BIT(slot) ? "wrong checksum" : "the device cannot read it",
			 sought->error ? "" : mended ? "; mended" : "; using another copy");
		flash_note_copy_damage(pool, &pool->drives.slots[slot], logical, what);
	}
}

/* Reads and checks one block. A mapped one is right afterwards, or has an error. */
static void read_singly(struct flash_pool *pool, struct flash_logical logical,
			struct flash_read_block *block)
{
	struct flash_sought sought;
	struct flash_entry entry;
	u64 releases;

	do {
		releases = releases_so_far(pool);
		if (flash_map_get(pool, logical, &entry, 1) < 0) {
			take_entry(block, flash_entry_make(FLASH_LOST, 0, 0, 0));
			block->error = -EIO;
			return;
		}
		if (!take_entry(block, entry))
			return;
		flash_meta_await_writes(pool);
		sought = (struct flash_sought){
			.address = block->address, .page = block->page, .expected = block->crc
		};
		flash_seek_one(pool, &sought);
	} while (releases_so_far(pool) != releases && was_released(pool, block, releases));

	block->error = sought.error ? -EIO : 0;
	if (unlikely(sought.wrong | sought.unread))
		report_copies(pool, logical, &sought,
			      !sought.error && mend(pool, logical, &sought));
}

static void next_attempt(struct work_struct *work)
{
	struct flash_read *read = container_of(work, struct flash_read, work);

	if (++read->attempt != ATTEMPT_SINGLY) {
		attempt(read, 0);
		return;
	}
	for (u32 i = 0; i < read->count; i++)
		read_singly(read->pool, logical_at(read, i), &read->blocks[i]);
	read->done(read);
}

void flash_read_submit(struct flash_pool *pool, struct flash_read *read, unsigned int flags)
{
	read->pool = pool;
	read->attempt = flags & FLASH_NOWAIT ? ATTEMPT_NOWAIT : ATTEMPT_BLOCKING;
	attempt(read, flags);
}

/* Zeroes a block that has no data or wrong data, and reports it if that is an error. */
static void zero_block(struct flash_pool *pool, struct flash_logical logical,
		       struct flash_read_block *block)
{
	if (!block->error && block->state == FLASH_MAPPED) {
		flash_note_damage(pool, block->address, logical, "changed in memory");
		block->error = -EIO;
	} else if (!block->error && block->state == FLASH_LOST) {
		flash_note_damage(pool, block->address, logical, "lost to an earlier read error");
		block->error = -EIO;
	}
	clear_page(page_address(block->page));
	block->crc = FLASH_CRC_OF_ZEROS;
}

static __always_inline bool is_intact(const struct flash_read_block *block)
{
	return likely(block->state == FLASH_MAPPED && !block->error &&
		      checksum_block(page_address(block->page)) == block->crc);
}

static noinline int verify_each(struct flash_read *read)
{
	int err = 0;

	for (u32 i = 0; i < read->count; i++) {
		if (is_intact(&read->blocks[i]))
			continue;
		if (read->blocks[i].state == FLASH_MAPPED && read->attempt < ATTEMPT_SINGLY)
			return -EAGAIN;
		zero_block(read->pool, logical_at(read, i), &read->blocks[i]);
		err = read->blocks[i].error ?: err;
	}
	return err;
}

static void read_wrong_blocks(struct work_struct *work)
{
	struct flash_read *read = container_of(work, struct flash_read, work);

	for (u32 i = 0; i < read->count; i++)
		if (read->blocks[i].state == FLASH_MAPPED && !is_intact(&read->blocks[i]))
			read_singly(read->pool, logical_at(read, i), &read->blocks[i]);
	read->done(read);
}

void flash_read_again(struct flash_read *read)
{
	read->attempt = ATTEMPT_WRONG_BLOCKS;
	INIT_WORK(&read->work, read_wrong_blocks);
	queue_work(read->pool->queues[FLASH_QUEUE_READ], &read->work);
}

int flash_read_verify(struct flash_read *read)
{
	return read->count == 1 && is_intact(read->blocks) ? 0 : verify_each(read);
}

/* Reads and verifies a block outside the caller's cgroup, since other tasks may wait for it too. */
int flash_read_shared(struct flash_pool *pool, struct flash_logical logical,
		      struct flash_read_block *block)
{
	read_singly(pool, logical, block);
	if (!is_intact(block))
		zero_block(pool, logical, block);
	return block->error;
}

bool flash_is_lost(struct flash_pool *pool, u64 range, u64 block)
{
	struct flash_logical logical = { range, block };
	struct flash_read_block read = {};
	struct flash_entry entry;
	u64 address;
	bool lost;

	if (flash_map_get_for_write(pool, logical, &entry) < 0)
		return false;
	address = flash_entry_address(entry);
	if (!address)
		return flash_entry_state(entry) == FLASH_LOST;

	read.page = alloc_page(FLASH_GFP_TXN);
	lost = flash_damage_is_final(pool, address, read.page) &&
	       flash_read_shared(pool, logical, &read) && read.address == address &&
	       flash_damage_is_final(pool, address, read.page);
	__free_page(read.page);
	return lost;
}

struct awaited_read {
	struct flash_read read;
	struct completion done;
};

static void wake_reader(struct flash_read *read)
{
	complete(&container_of(read, struct awaited_read, read)->done);
}

static int read_and_wait(struct flash_pool *pool, struct flash_logical first,
			 struct flash_read_block *blocks, u32 count, unsigned int flags)
{
	struct awaited_read *awaited = kmalloc(sizeof(*awaited), FLASH_GFP_TXN);
	struct flash_read *read = &awaited->read;
	int err;

	read->range = first.range;
	read->block = first.block;
	read->count = count;
	read->blocks = blocks;
	read->done = wake_reader;
	init_completion(&awaited->done);
	flash_read_submit(pool, read, flags);
	wait_for_completion_io(&awaited->done);
	while ((err = flash_read_verify(read)) == -EAGAIN) {
		flash_read_again(read);
		wait_for_completion_io(&awaited->done);
	}
	kfree(awaited);
	return err;
}

int flash_read_sync(struct flash_pool *pool, u64 range, u64 block, struct flash_read_block *blocks,
		    u32 count)
{
	return read_and_wait(pool, (struct flash_logical){ range, block }, blocks, count, 0);
}

int flash_read_background(struct flash_pool *pool, u64 range, u64 block,
			  struct flash_read_block *blocks, u32 count)
{
	return read_and_wait(pool, (struct flash_logical){ range, block }, blocks, count,
			     FLASH_BACKGROUND);
}
