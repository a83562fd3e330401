// SPDX-License-Identifier: GPL-2.0-only
/* Reading blocks until a right copy of each is found, and writing that over the bad ones. */
#include "drive.h"

#define READ_ATTEMPTS	3

static bool is_right(const struct flash_pool *pool, const struct flash_sought *sought,
		     struct page *page)
{
	const struct flash_disk_journal *block = page_address(page);
	u32 crc = le32_to_cpu(block->header.crc);

	switch (sought->type) {
	case FLASH_SEEK_ANYTHING:
		return true;
	case FLASH_SEEK_USERS:
		return flash_page_crc(page) == sought->expected;
	case FLASH_TYPE_JOURNAL:
		if (le64_to_cpu(block->position) != sought->expected)
			return false;
		break;
	case FLASH_TYPE_NODE:
		/* The parent of a kept leaf holds its checksum inverted. */
		if (crc != sought->expected && ~crc != sought->expected)
			return false;
		break;
	default:
		break;
	}
	return flash_block_is_valid(pool, block, sought->type, sought->address);
}

/* A drive that is behind, or a leg that is filling, may well have the block. Its checksum tells. */
static unsigned long last_resorts(struct flash_pool *pool, const struct flash_sought *sought,
				  unsigned long drives)
{
	unsigned long usable = 0, slot;

	if (sought->type != FLASH_SEEK_USERS && sought->type != FLASH_TYPE_NODE)
		return 0;
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		if (flash_drive_facts(pool, slot).attached)
			usable |= BIT(slot);
	return usable;
}

/* The drives that must have the block at @address, if that is live now. */
unsigned long flash_reliable_drives(struct flash_pool *pool, u64 address)
{
	return flash_holders_of(pool, address).sound & flash_current_drives(pool);
}

/* The drive to read next, as a mask, or 0. */
static unsigned long next_drive(struct flash_pool *pool, const struct flash_sought *sought)
{
	struct flash_holders holders;
	unsigned long drives;

	/* The usual reader may be lost at this very moment. */
	drives = sought->tried ? 0 : flash_reader_of(pool, sought->address);
	if (drives)
		return drives;
	if (!sought->error && !sought->spare)
		return 0;
	drives = flash_reliable_drives(pool, sought->address) & ~sought->tried;
	if (!drives && sought->error) {
		holders = flash_holders_of(pool, sought->address);
		drives = last_resorts(pool, sought,
				      (holders.sound | holders.filling) & ~sought->tried);
	}
	return drives & -drives;
}

static struct page *next_page(const struct flash_sought *sought)
{
	return sought->error ? sought->page : sought->spare;
}

static bool is_hanging(struct flash_pool *pool, unsigned long drive)
{
	return !(flash_writable_drives(pool) & drive) &&
	       flash_drive_facts(pool, __ffs(drive)).hangs;
}

/* Reads one block from one drive, trying a few times. Only the last failure counts. */
static int read_stubbornly(struct flash_pool *pool, u64 address, unsigned long drive, bool by_drive,
			   struct page *page)
{
	struct flash_io io;
	int err = -EIO;

	/* Other tasks may wait for this block too, so this task's limits must not apply. */
	flash_io_init(&io, pool, REQ_OP_READ | REQ_META);
	io.bios.only = drive;
	io.bios.by_drive = by_drive;
	for (int attempt = 1; attempt <= READ_ATTEMPTS && err; attempt++) {
		if (is_hanging(pool, drive))
			break;
		io.uncounted = attempt < READ_ATTEMPTS;
		flash_io_add(&io, address, page_address(page));
		err = flash_io_wait(&io);
	}
	return err;
}

/* A leg that has been completed during the search may rightly lack a block that has died. */
static unsigned long to_blame(struct flash_pool *pool, const struct flash_sought *sought)
{
	return sought->trying & sought->liable & flash_reliable_drives(pool, sought->address);
}

static bool is_blank_or_older(const struct flash_pool *pool, const struct flash_sought *sought,
			      const void *copy)
{
	return !memchr_inv(copy, 0, FLASH_BLOCK_SIZE) ||
	       flash_block_is_valid(pool, copy, sought->type, sought->address);
}

static void judge(struct flash_pool *pool, struct flash_sought *sought, bool must_read)
{
	struct page *page = next_page(sought);

	sought->tried |= sought->trying;
	if (must_read && read_stubbornly(pool, sought->address, sought->trying, false, page)) {
		sought->unread |= to_blame(pool, sought);
	} else if (is_right(pool, sought, page)) {
		sought->error = 0;
	} else if (sought->trying & flash_reliable_drives(pool, sought->address)) {
		sought->wrong |= to_blame(pool, sought);
		sought->error = sought->error ? -EUCLEAN : 0;
		if (sought->type == FLASH_TYPE_JOURNAL &&
		    is_blank_or_older(pool, sought, page_address(page)))
			sought->never_arrived = true;
	}
}

static void begin_search(struct flash_pool *pool, struct flash_sought *sought)
{
	sought->error = -EIO;
	sought->liable = sought->liable ?: flash_reliable_drives(pool, sought->address);
}

/* Reads the next copy of each block that needs one. Returns whether there were any. */
static bool seek_once(struct flash_io *io, struct flash_sought *blocks, u32 count)
{
	struct flash_pool *pool = io->bios.pool;
	bool any = false, failed;

	for (struct flash_sought *sought = blocks; sought < blocks + count; sought++) {
		sought->trying = next_drive(pool, sought);
		if (!sought->trying)
			continue;
		any = true;
		if (is_hanging(pool, sought->trying)) {
			sought->tried |= sought->trying;
			sought->trying = 0;
			continue;
		}
		flash_io_use_only(io, sought->trying);
		flash_io_add(io, sought->address, page_address(next_page(sought)));
	}
	/* An error does not say which block had it. */
	failed = flash_io_wait(io);
	for (struct flash_sought *sought = blocks; sought < blocks + count; sought++)
		if (sought->trying)
			judge(pool, sought, failed);
	return any;
}

/* Reads @count blocks through @io, and sets the result in each. Wrong copies are not counted. */
void flash_seek(struct flash_io *io, struct flash_sought *sought, u32 count)
{
	for (u32 i = 0; i < count; i++)
		begin_search(io->bios.pool, &sought[i]);
	while (seek_once(io, sought, count))
		cond_resched();
}

/* The same for one block, outside the caller's cgroup. Returns its result. */
int flash_seek_one(struct flash_pool *pool, struct flash_sought *sought)
{
	begin_search(pool, sought);
	while ((sought->trying = next_drive(pool, sought)))
		judge(pool, sought, true);
	return sought->error;
}

/* Reads any copy of a block, whatever it holds. Returns 0 or -EIO. */
int flash_block_read(struct flash_pool *pool, u64 address, struct page *page)
{
	return flash_seek_one(pool, &(struct flash_sought){
		.address = address, .page = page, .type = FLASH_SEEK_ANYTHING });
}

/* The same for a block that belongs to the drive itself, such as a superblock. */
int flash_head_read(struct flash_pool *pool, u32 slot, u64 block, struct page *page)
{
	return read_stubbornly(pool, flash_address(slot, block), BIT(slot), true, page);
}

/* Counts the wrong copies against their drives, once it is certain that the block has not moved. */
void flash_sought_count(struct flash_pool *pool, const struct flash_sought *sought)
{
	unsigned long slot;

	for_each_set_bit(slot, &sought->wrong, FLASH_DRIVE_SLOTS)
		atomic64_inc(&pool->drives.slots[slot].checksum_errors);
}

/* Whether copies may be rewritten. The answer holds until the caller leaves drives.writes. */
bool flash_may_mend(struct flash_pool *pool)
{
	return !READ_ONCE(pool->readonly) && !READ_ONCE(pool->frozen) && !flash_error(pool);
}

/* A copy has been rewritten on each of @drives, unless that made it drop out. */
void flash_mend_count(struct flash_pool *pool, unsigned long drives)
{
	unsigned long slot;

	drives &= flash_writable_drives(pool);
	for_each_set_bit(slot, &drives, FLASH_DRIVE_SLOTS)
		atomic64_inc(&pool->drives.slots[slot].mended);
}

/* Writes a right copy over the bad ones, durably. The caller holds its segment. */
bool flash_mend_one(struct flash_pool *pool, const struct flash_sought *sought)
{
	int srcu_index = srcu_read_lock(&pool->drives.writes), err = -EROFS;
	struct flash_io io;

	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC | REQ_FUA);
	flash_io_use_only(&io, sought->wrong | sought->unread);
	if (flash_may_mend(pool)) {
		flash_io_add(&io, sought->address, page_address(sought->page));
		err = flash_io_wait(&io);
	}
	srcu_read_unlock(&pool->drives.writes, srcu_index);
	if (!err)
		flash_mend_count(pool, io.bios.only);
	return !err;
}
