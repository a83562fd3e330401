// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writing the roster. An epoch begins only once the one before is on every drive that takes writes,
 * so a crash leaves those at most one apart. Each change takes three epochs with the same contents,
 * and is acted on only after the last. A drive that has been written apart from another is then
 * still two ahead of it if one copy of its roster is damaged.
 */
#include "../drive/drive.h"
#include "member.h"

#define EPOCHS_PER_CHANGE	3

static int write_epoch(struct flash_pool *pool, unsigned long drives)
{
	const struct flash_disk_roster *head = flash_roster_head(pool);
	struct flash_roster *roster = &pool->roster;
	unsigned long slot;
	struct flash_io io;
	int err;

	drives &= flash_writable_drives(pool);
	flash_head_io_init(&io, pool);
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		for (u32 i = 0; i < flash_roster_blocks(head); i++)
			flash_io_add(&io,
				     flash_address(slot,
						   flash_roster_block(le64_to_cpu(head->epoch), i)),
				     page_address(roster->pages[i]));
	err = flash_io_wait(&io);
	roster->holders |= drives & flash_writable_drives(pool);
	roster->informed |= roster->holders;
	return err;
}

static void begin_epoch(struct flash_pool *pool, unsigned long old_voters)
{
	struct flash_disk_roster *head = flash_roster_head(pool);

	le64_add_cpu(&head->epoch, 1);
	head->previous_token = head->token;
	head->token = cpu_to_le64(get_random_u64() ?: 1);
	head->old_voters = cpu_to_le64(old_voters);
	for (u32 i = 0; i < flash_roster_blocks(head); i++) {
		struct flash_disk_slices *block = page_address(pool->roster.pages[i]);

		block->token = head->token;
		flash_block_seal(pool, block, i ? FLASH_TYPE_SLICES : FLASH_TYPE_ROSTER,
				 flash_roster_block(le64_to_cpu(head->epoch), i), pool->generation);
	}
	pool->roster.holders = 0;
}

static void update_record(struct flash_pool *pool, u32 slot, enum flash_drive_state state)
{
	struct flash_drive_record *record = &pool->drives.slots[slot].record;
	const struct flash_disk_roster *head = flash_roster_head(pool);

	/* It was flushed for the newest checkpoint, or that would have recorded its loss first. */
	if (record->state == FLASH_DRIVE_CURRENT && state != FLASH_DRIVE_CURRENT)
		WRITE_ONCE(record->since, min(record->since, le64_to_cpu(pool->super->clock)));
	if (state == FLASH_DRIVE_CURRENT)
		WRITE_ONCE(record->since, U64_MAX);
	if (state == FLASH_DRIVE_OUT && pool->roster.informed & BIT(slot)) {
		record->token = le64_to_cpu(head->token);
		record->previous_token = le64_to_cpu(head->previous_token);
		pool->roster.informed &= ~BIT(slot);
	}
	WRITE_ONCE(record->state, state);
}

/* Brings the records in line with what the drives have come to. Returns the current ones. */
static unsigned long update_records(struct flash_pool *pool)
{
	struct flash_drives *drives = &pool->drives;
	unsigned long current_ones, flags;

	spin_lock_irqsave(&drives->lock, flags);
	current_ones = drives->current_ones;
	drives->next_voters = current_ones;
	pool->roster.recorded = drives->writable;
	spin_unlock_irqrestore(&drives->lock, flags);

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (drives->slots[slot].record.state != FLASH_DRIVE_UNUSED)
			update_record(pool, slot, current_ones & BIT(slot) ? FLASH_DRIVE_CURRENT :
				      pool->roster.recorded & BIT(slot) ? FLASH_DRIVE_CATCHING_UP :
									  FLASH_DRIVE_OUT);
	return current_ones;
}

static bool is_settled(const struct flash_pool *pool)
{
	return pool->roster.recorded == flash_writable_drives(pool);
}

/*
 * A new or returning drive goes first, so that no other lists it before it knows its place. If it
 * fails that, the epoch is taken back, with -EAGAIN.
 */
static int write_next_epoch(struct flash_pool *pool, unsigned long old_voters)
{
	struct flash_disk_roster *head = flash_roster_head(pool);
	struct flash_roster *roster = &pool->roster;
	unsigned long newcomers = roster->recorded & ~roster->informed;
	__le64 earlier_token = head->previous_token;
	int err;

	begin_epoch(pool, old_voters);
	err = write_epoch(pool, newcomers);
	if (err || !(newcomers & ~roster->holders))
		return err ?: write_epoch(pool, ~roster->holders);
	le64_add_cpu(&head->epoch, -1);
	head->token = head->previous_token;
	head->previous_token = earlier_token;
	roster->holders = roster->informed;
	return -EAGAIN;
}

static int write_change(struct flash_pool *pool)
{
	struct flash_roster *roster = &pool->roster;
	unsigned long voters, flags;
	int err;

	/* A crash may have left the last epoch unfinished, or in a drive's cache. */
	err = write_epoch(pool, roster->informed & ~roster->holders);
	if (err)
		return err;
	voters = update_records(pool);
	flash_roster_encode(pool);
	for (int epoch = 0; epoch < EPOCHS_PER_CHANGE && !err; epoch++) {
		/* A drive that drops out now must be recorded with the epoch that it missed. */
		if (epoch && !is_settled(pool))
			return 0;
		err = write_next_epoch(pool, epoch ? 0 : pool->drives.voters);
	}
	if (err == -EAGAIN)
		return 0;
	spin_lock_irqsave(&pool->drives.lock, flags);
	pool->drives.voters = voters;
	spin_unlock_irqrestore(&pool->drives.lock, flags);
	return err;
}

/* Makes the state of the drives, the placement and the rest of pool->roster durable. */
int flash_roster_write(struct flash_pool *pool)
{
	int err;

	lockdep_assert_held(&pool->commit_lock);
	do
		err = flash_error(pool) ?: write_change(pool);
	while (!err && !is_settled(pool));
	if (err)
		flash_fail(pool, err, "cannot write the roster");
	return err;
}

/*
 * If a drive has been ousted, this makes that durable. It must come between the writes that such a
 * drive may have missed and whatever relies on them, or the drive could later pass for current.
 */
int flash_roster_settle(struct flash_pool *pool)
{
	lockdep_assert_held(&pool->commit_lock);
	return likely(!flash_has_roster(pool) || is_settled(pool)) ? 0 : flash_roster_write(pool);
}

/* Writes the first roster. It takes over @placement, which equals the one in use, if any. */
int flash_roster_begin(struct flash_pool *pool, struct flash_placement *placement, u32 copies,
		       u32 spare_percent)
{
	struct flash_drives *drives = &pool->drives;
	unsigned long slot, flags;
	int err;

	for_each_set_bit(slot, &drives->writable, FLASH_DRIVE_SLOTS) {
		struct flash_drive_record *record = &drives->slots[slot].record;

		record->id = get_random_u64() ?: 1;
		record->blocks = round_down(record->blocks, pool->limits.segment_blocks);
	}
	pool->roster.promised_blocks = flash_placement_blocks(placement);
	pool->roster.copies = copies;
	pool->roster.spare_percent = spare_percent;

	spin_lock_irqsave(&drives->lock, flags);
	drives->voters = drives->current_ones;
	WRITE_ONCE(drives->has_copies, copies > 1);
	rcu_assign_pointer(drives->placement, placement);
	spin_unlock_irqrestore(&drives->lock, flags);

	/* An upgrade that a crash cut short may have left one with a later epoch. */
	err = flash_heads_erase(pool, drives->writable, flash_roster_block(0, 0), 1) ?:
	      flash_heads_erase(pool, drives->writable, flash_roster_block(1, 0), 1);
	err = err ?: flash_roster_write(pool);
	if (err)
		flash_fail(pool, err, "cannot write the roster");
	else
		pool->super->incompat |= cpu_to_le64(FLASH_INCOMPAT_ROSTER);
	return err;
}

/* A drive has been ousted. The next commit would record that, but an idle pool has none. */
static void roster_work(struct work_struct *work)
{
	struct flash_pool *pool = container_of(work, struct flash_pool, roster.work);
	unsigned int nofs = memalloc_nofs_save();

	mutex_lock(&pool->commit_lock);
	if (!READ_ONCE(pool->readonly) && !READ_ONCE(pool->frozen))
		flash_roster_settle(pool);
	/* It will try the drive again later. */
	if (!READ_ONCE(pool->reshaper.stopped))
		queue_delayed_work(pool->queues[FLASH_QUEUE_RESHAPE], &pool->reshaper.work,
				   FLASH_RETRY_DELAY);
	mutex_unlock(&pool->commit_lock);
	memalloc_nofs_restore(nofs);
}

void flash_roster_init(struct flash_pool *pool)
{
	INIT_WORK(&pool->roster.work, roster_work);
	for (u32 i = 0; i < FLASH_ROSTER_BLOCKS; i++)
		pool->roster.pages[i] = alloc_page(FLASH_GFP_TXN | __GFP_ZERO);
}
