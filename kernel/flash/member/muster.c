// SPDX-License-Identifier: GPL-2.0-only
/*
 * Putting together a pool that has a roster. The roster of the highest epoch says which drives are
 * current. The pool opens if those that are here have a copy of everything, and if the missing ones
 * cannot have gone on without them.
 */
#include "../drive/drive.h"
#include "member.h"

struct muster {
	struct flash_pool *pool;
	const struct flash_device *devices;
	unsigned int count;
	u64 limit;
	struct flash_message *why;

	struct flash_papers papers;
	struct flash_credentials credentials[FLASH_DRIVE_SLOTS];	/* of each device */
	const struct flash_device *newest;	/* the one with the highest epoch */
	unsigned long attached;			/* devices */
	unsigned long present;			/* slots */
	struct flash_message unusable;		/* why some device was left out */
};

static int identify(struct muster *muster, unsigned int index, struct flash_message *why)
{
	/* A superblock that cannot be read is no loss while other drives have it too. */
	bool lenient = muster->count > 1 || muster->pool->options.flags & FLASH_OPEN_REPAIR;

	return flash_identify(&muster->devices[index], muster->limit, lenient, &muster->papers,
			      &muster->credentials[index], why);
}

static void leave_out(struct muster *muster, unsigned int index)
{
	muster->credentials[index] = (struct flash_credentials){};
	pr_warn("%s; going on without it\n", muster->unusable.text);
}

/* Keeps the drive's roster and superblock, if that roster is the newest so far. */
static int read_device(struct muster *muster, unsigned int index)
{
	const struct flash_credentials *credentials = &muster->credentials[index];
	const struct flash_device *device = &muster->devices[index];
	struct flash_pool *pool = muster->pool;
	struct flash_footprint footprint;
	int err = identify(muster, index, muster->why);

	err = err ?: flash_refuse_foreign(device, &footprint, muster->why);
	if (!err && muster->newest && memcmp(pool->uuid, credentials->uuid, FLASH_UUID_SIZE))
		return flash_say(muster->why, -EINVAL, "%s: belongs to another pool than %s",
				 device->name, muster->newest->name);
	if (!err && !credentials->has_roster)
		err = flash_say(muster->why, -EUCLEAN, "%s: has no roster", device->name);
	if (err == -EOPNOTSUPP || err == -EMEDIUMTYPE || (err && muster->count == 1))
		return err;
	if (err) {
		muster->unusable = *muster->why;
		leave_out(muster, index);
	} else if (!muster->newest ||
		   credentials->epoch > le64_to_cpu(flash_roster_head(pool)->epoch)) {
		muster->newest = device;
		memcpy(pool->uuid, credentials->uuid, FLASH_UUID_SIZE);
		memcpy(pool->super, muster->papers.super, FLASH_BLOCK_SIZE);
		for (u32 i = 0; i < FLASH_ROSTER_BLOCKS; i++)
			swap(pool->roster.pages[i], muster->papers.roster[i]);
	}
	return 0;
}

static int check_place(struct muster *muster, unsigned int index)
{
	const struct flash_credentials *credentials = &muster->credentials[index];
	const struct flash_drive *drive = &muster->pool->drives.slots[credentials->slot];
	const struct flash_device *device = &muster->devices[index];
	u64 bytes = flash_device_bytes(device);

	if (muster->present & BIT(credentials->slot))
		return flash_say(muster->why, -EINVAL, "%s: is the same member of the pool as %s",
				 device->name, drive->name);
	if (bytes >> FLASH_BLOCK_SHIFT < drive->record.blocks)
		return flash_say(muster->why, -EINVAL, "%s: has shrunk from %llu to %llu bytes",
				 device->name, drive->record.blocks << FLASH_BLOCK_SHIFT, bytes);
	/* A drive that knew that it was not current cannot have been mounted by itself. */
	if (flash_is_descendant(muster->pool, credentials) ||
	    (credentials->state != FLASH_DRIVE_CURRENT &&
	     drive->record.state != FLASH_DRIVE_CURRENT))
		return 0;
	return flash_say(muster->why, -ESTALE,
			 "%s and %s were each written without the other, or one is an old copy; erase the one to give up",
			 device->name, muster->newest->name);
}

static int enlist(struct muster *muster, unsigned int index)
{
	const struct flash_credentials *credentials = &muster->credentials[index];
	const struct flash_device *device = &muster->devices[index];
	struct flash_pool *pool = muster->pool;
	struct flash_drive *drive = &pool->drives.slots[credentials->slot];
	unsigned long bit = BIT(credentials->slot);
	bool related;
	int err;

	if (drive->record.state == FLASH_DRIVE_UNUSED || drive->record.id != credentials->id) {
		flash_say(&muster->unusable, 0, "%s: is no longer part of the pool", device->name);
		leave_out(muster, index);
		return 0;
	}
	err = check_place(muster, index);
	if (err)
		return err;
	if (flash_drive_attach(pool, credentials->slot, device))
		return flash_say(muster->why, -ENOMEM, "%s: out of memory", device->name);
	muster->attached |= BIT(index);
	muster->present |= bit;

	related = flash_is_descendant(pool, credentials);
	drive->generation = credentials->generation;
	drive->record.since = related ? min(drive->record.since, credentials->clock) : 0;
	if (!related || drive->record.state == FLASH_DRIVE_OUT) {
		pool->roster.informed &= ~bit;
		return 0;
	}
	pool->drives.writable |= bit;
	if (drive->record.state == FLASH_DRIVE_CURRENT)
		pool->drives.current_ones |= bit;
	return 0;
}

static bool have_same_geometry(const struct flash_disk_super *a, const struct flash_disk_super *b)
{
	return a->member_count == b->member_count && a->segment_shift == b->segment_shift &&
	       a->journal_share == b->journal_share && a->dirty_nodes == b->dirty_nodes;
}

static int take_newest_super(struct muster *muster)
{
	struct flash_pool *pool = muster->pool;
	int best = -1, err;

	for (int i = 0; i < muster->count; i++) {
		const struct flash_credentials *credentials = &muster->credentials[i];

		if (muster->attached & BIT(i) &&
		    pool->drives.current_ones & BIT(credentials->slot) &&
		    credentials->generation > pool->generation) {
			pool->generation = credentials->generation;
			best = i;
		}
	}
	if (best < 0)
		return 0;
	err = identify(muster, best, muster->why);
	if (err)
		return err;
	/* The roster was checked against the geometry of the superblock that came with it. */
	if (muster->credentials[best].generation != pool->generation ||
	    !have_same_geometry(pool->super, muster->papers.super))
		return flash_say(muster->why, -EUCLEAN, "%s: the superblock makes no sense",
				 muster->devices[best].name);
	memcpy(pool->super, muster->papers.super, FLASH_BLOCK_SIZE);
	pool->super->incompat |= cpu_to_le64(FLASH_INCOMPAT_ROSTER);
	return 0;
}

static int refuse_incomplete(struct muster *muster)
{
	const struct flash_placement *placement = flash_placement_of(muster->pool);
	const struct flash_drives *drives = &muster->pool->drives;
	const struct flash_slice *slice;

	flash_for_each_slice(slice, placement) {
		unsigned long holders = flash_slice_drives(slice, slice->sound);
		const struct flash_drive_record *record;

		if (holders & drives->current_ones)
			continue;
		record = &drives->slots[__ffs(holders & drives->voters ?: holders)].record;
		return flash_say(muster->why, -ENODEV,
				 "%s: drive %u (%llu MiB%s%s) is missing, and has the only current copy of some data%s%s",
				 muster->newest->name, record->number,
				 record->blocks >> (20 - FLASH_BLOCK_SHIFT),
				 record->serial[0] ? ", serial number " : "", record->serial,
				 muster->unusable.text[0] ? "; " : "", muster->unusable.text);
	}
	return 0;
}

/*
 * Without a majority of the voters, the missing ones may have ousted these. While a change has had
 * only its first epoch, the drives that it missed still go by the voters from before it.
 */
static int refuse_minority(struct muster *muster)
{
	const struct flash_pool *pool = muster->pool;
	unsigned long old = le64_to_cpu(flash_roster_head(pool)->old_voters);
	unsigned long voters = pool->drives.voters;
	unsigned int here = hweight_long(muster->present & (voters | old));
	unsigned int all = hweight_long(voters | old);

	if (pool->options.flags & FLASH_OPEN_DEGRADED ||
	    (2 * hweight_long(muster->present & voters) > hweight_long(voters) &&
	     2 * hweight_long(muster->present & old) >= hweight_long(old)))
		return 0;
	return flash_say(muster->why, -ENOLINK,
			 "%s: only %u of the pool's %u working drives %s here, and the others may hold newer data; the option 'degraded' goes on without them%s%s",
			 muster->newest->name, here, all, here == 1 ? "is" : "are",
			 muster->unusable.text[0] ? "; " : "", muster->unusable.text);
}

/* An old copy of a drive counts as having dropped out, if the others can do without it. */
static int drop_stale(struct muster *muster)
{
	struct flash_drives *drives = &muster->pool->drives;
	unsigned long stale = flash_find_stale(muster->pool);

	if (!flash_fewest_copies(flash_placement_of(muster->pool), drives->current_ones & ~stale)) {
		if (flash_refuse_stale(muster->pool, __ffs(stale & drives->current_ones),
				       muster->why))
			return -ESTALE;
		stale &= ~drives->current_ones;
	}
	drives->current_ones &= ~stale;
	drives->writable &= ~stale;
	return 0;
}

static void report_absentees(struct flash_pool *pool)
{
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		const struct flash_drive *drive = &pool->drives.slots[slot];

		if (drive->record.state == FLASH_DRIVE_UNUSED ||
		    pool->drives.current_ones & BIT(slot))
			continue;
		pr_warn("%s: drive %u (serial number %s) is %s; the pool is degraded\n",
			rcu_access_pointer(drive->link) ? drive->name : pool->name,
			drive->record.number,
			drive->record.serial[0] ? drive->record.serial : "unknown",
			rcu_access_pointer(drive->link) ? "behind" : "missing");
	}
}

static int run_muster(struct muster *muster)
{
	struct flash_pool *pool = muster->pool;
	int err = 0;

	for (unsigned int i = 0; i < muster->count && !err; i++)
		err = read_device(muster, i);
	if (err || !muster->newest)
		return err ?: -EUCLEAN;
	err = flash_roster_decode(pool);
	if (err)
		return flash_say(muster->why, err, "%s: %s", muster->newest->name,
				 err == -ENOMEM ? "out of memory" : "the roster makes no sense");

	for (unsigned int i = 0; i < muster->count && !err; i++)
		if (muster->credentials[i].has_roster)
			err = enlist(muster, i);
	err = err ?: refuse_incomplete(muster);
	err = err ?: refuse_minority(muster);
	err = err ?: take_newest_super(muster);
	err = err ?: drop_stale(muster);
	if (err)
		return err;

	report_absentees(pool);
	for (unsigned int i = 0; i < muster->count; i++)
		if (!(muster->attached & BIT(i)))
			flash_device_give_back(pool, &muster->devices[i]);
	return 0;
}

/* As flash_members_gather(). */
int flash_muster(struct flash_pool *pool, const struct flash_device *devices, unsigned int count,
		 u64 limit, struct flash_message *why)
{
	struct muster *muster = kvzalloc(sizeof(*muster), GFP_KERNEL);
	int err;

	if (!muster)
		return flash_say(why, -ENOMEM, "out of memory");
	muster->pool = pool;
	muster->devices = devices;
	muster->count = count;
	muster->limit = limit;
	muster->why = why;
	flash_papers_alloc(&muster->papers);
	err = run_muster(muster);
	flash_papers_free(&muster->papers);
	kvfree(muster);
	return err;
}
