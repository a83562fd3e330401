// SPDX-License-Identifier: GPL-2.0-only
/* Drives that had dropped out and are back: recognizing them, and writing to them again. */
#include "../drive/drive.h"
#include "../member/member.h"
#include "copies.h"

#define MAX_BACKOFF	8	/* doublings of the delay, to about 40 minutes */

static bool is_waiting(struct flash_pool *pool, u32 slot)
{
	const struct flash_drive_record *record = &pool->drives.slots[slot].record;
	struct flash_drive_facts facts;

	if (READ_ONCE(record->state) == FLASH_DRIVE_UNUSED || record->leaving ||
	    flash_writable_drives(pool) & BIT(slot))
		return false;
	facts = flash_drive_facts(pool, slot);
	return facts.attached && !facts.gone;
}

bool flash_has_drives_to_retry(struct flash_pool *pool)
{
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (is_waiting(pool, slot))
			return true;
	return false;
}

/* The clock of the drive's newest superblock. Returns false if it is no longer this drive. */
static bool read_clock(struct flash_pool *pool, u32 slot, u64 *clock)
{
	struct page *page = alloc_page(FLASH_GFP_TXN);
	struct flash_disk_super *super = page_address(page);
	bool found = false;

	*clock = 0;
	for (u32 which = 0; which < FLASH_SUPER_SLOTS; which++) {
		if (flash_drive_read_super(pool, slot, which, super) ||
		    !flash_block_is_valid(pool, super, FLASH_TYPE_SUPER,
					  flash_super_address(slot, which)))
			continue;
		*clock = max(*clock, le64_to_cpu(super->clock));
		found = true;
	}
	__free_page(page);
	return found;
}

/*
 * The epoch of the roster that proves the drive's descent, or 0. That is the last one that it is
 * known to have got. A later one may be only in its cache, left by the write that it failed.
 */
static u64 read_epoch(struct flash_pool *pool, u32 slot)
{
	struct page *page = alloc_page(FLASH_GFP_TXN);
	const struct flash_disk_roster *head = page_address(page);
	u64 epoch = 0;

	for (u32 parity = 0; parity < 2; parity++) {
		u64 block = flash_roster_block(parity, 0);

		if (flash_head_read(pool, slot, block, page) ||
		    !flash_block_is_valid(pool, head, FLASH_TYPE_ROSTER, block))
			continue;
		if (le64_to_cpu(head->token) == pool->drives.slots[slot].record.previous_token) {
			epoch = le64_to_cpu(head->epoch);
			break;
		}
		epoch = max(epoch, le64_to_cpu(head->epoch));
	}
	__free_page(page);
	return epoch;
}

/* A checkpoint that is under way has written without the drive, so this waits for that. */
static void readmit(struct flash_pool *pool, u32 slot, u64 clock)
{
	struct flash_drive *drive = &pool->drives.slots[slot];
	u64 epoch = read_epoch(pool, slot);
	int err;

	mutex_lock(&pool->checkpoint.lock);
	mutex_lock(&pool->commit_lock);
	err = flash_roster_settle(pool);
	/* Its first write may tear, and so must go over its other roster. */
	if (!err && (le64_to_cpu(flash_roster_head(pool)->epoch) ^ epoch) & 1)
		err = flash_roster_write(pool);
	if (!err && flash_drives_admit(pool, BIT(slot))) {
		WRITE_ONCE(drive->record.since, min(drive->record.since, clock));
		pool->roster.cursor_range = 0;
		pool->roster.cursor_block = 0;
		pool->roster.cursor_count = 0;
		pr_info("%s: drive %u is back, and is catching up\n", drive->name,
			drive->record.number);
		flash_roster_write(pool);
	}
	mutex_unlock(&pool->commit_lock);
	mutex_unlock(&pool->checkpoint.lock);
}

/*
 * Lets those of @candidates catch up that answer again. A write that is still with such a drive
 * could land on top of a newer one, so none may be left. Returns whether there were any.
 */
bool flash_readmit_drives(struct flash_pool *pool, unsigned long candidates)
{
	bool any = false;

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		struct flash_drive *drive = &pool->drives.slots[slot];
		struct flash_drive_facts facts;
		u64 clock;

		if (!(candidates & BIT(slot)) || !is_waiting(pool, slot) ||
		    time_before(jiffies, drive->retry_after))
			continue;
		synchronize_srcu(&pool->drives.writes);
		facts = flash_drive_facts(pool, slot);
		if (!facts.idle || facts.hangs || facts.read_only ||
		    (!read_clock(pool, slot, &clock) && !drive->may_overwrite))
			continue;
		drive->retry_after = jiffies + ((unsigned long)FLASH_RETRY_DELAY << drive->retries);
		drive->retries = min(drive->retries + 1, (u32)MAX_BACKOFF);
		readmit(pool, slot, drive->may_overwrite ? 0 : clock);
		drive->may_overwrite = false;
		any = true;
	}
	return any;
}

static int check_return(struct flash_pool *pool, const struct flash_device *device,
			const struct flash_credentials *credentials, struct flash_message *why)
{
	struct flash_drive *drive = &pool->drives.slots[credentials->slot];
	struct flash_drive_facts facts = flash_drive_facts(pool, credentials->slot);
	bool related = flash_is_descendant(pool, credentials);

	lockdep_assert_held(&pool->commit_lock);
	if (flash_writable_drives(pool) & BIT(credentials->slot) || (facts.attached && !facts.idle))
		return flash_say(why, -EEXIST, "%s: is a copy of drive %u, which is %s",
				 device->name, drive->record.number, drive->name);
	if (flash_device_bytes(device) >> FLASH_BLOCK_SHIFT < drive->record.blocks)
		return flash_say(why, -ENOSPC, "%s: has shrunk", device->name);
	if (!related && (credentials->state == FLASH_DRIVE_CURRENT ||
			 credentials->epoch > le64_to_cpu(flash_roster_head(pool)->epoch)))
		return flash_say(why, -ESTALE,
				 "%s: was written apart from the pool, or is an old copy; to overwrite it, replace drive %u with it, by force",
				 device->name, drive->record.number);
	if (!related)
		WRITE_ONCE(drive->record.since, 0);
	return 0;
}

/* Returns whether @device holds any pool. It may hang, so the caller holds no lock. */
bool flash_examine(const struct flash_device *device, struct flash_credentials *credentials)
{
	struct flash_message unused;
	struct flash_papers papers;
	int err;

	flash_papers_alloc(&papers);
	err = flash_identify(device, U64_MAX, true, &papers, credentials, &unused);
	flash_papers_free(&papers);
	if (err)
		*credentials = (struct flash_credentials){};
	return err != -EINVAL;
}

/*
 * Attaches @device, if it is a drive of this pool that had dropped out, and has @number unless that
 * is 0. Gives -ENXIO if it is some other drive. The reshaper is stopped, and does the rest.
 */
int flash_take_back(struct flash_pool *pool, const struct flash_device *device,
		    const struct flash_credentials *credentials, u32 number,
		    struct flash_message *why)
{
	const struct flash_drive_record *record = &pool->drives.slots[credentials->slot].record;
	int err;

	if (!credentials->has_roster || !flash_has_roster(pool) ||
	    memcmp(credentials->uuid, pool->uuid, FLASH_UUID_SIZE) ||
	    READ_ONCE(record->state) == FLASH_DRIVE_UNUSED || record->id != credentials->id ||
	    (number && number != record->number))
		return flash_say(why, -ENXIO, "%s: is not one of the pool's drives", device->name);

	mutex_lock(&pool->commit_lock);
	err = flash_roster_settle(pool) ? flash_say(why, -EIO, "the pool has failed") :
					  check_return(pool, device, credentials, why);
	mutex_unlock(&pool->commit_lock);
	if (err)
		return err;
	flash_drive_detach(pool, credentials->slot);
	if (flash_drive_attach(pool, credentials->slot, device))
		return flash_say(why, -ENOMEM, "out of memory");
	return 0;
}
