// SPDX-License-Identifier: GPL-2.0-only
/* Collecting the running commit's records, and writing them to the ring. */
#include "commit.h"
#include "drive/drive.h"

struct flash_journal_block {
	struct list_head link;
	struct flash_disk_journal *disk;
};

u64 flash_journal_address(const struct flash_pool *pool, u64 position)
{
	u32 place, member;

	div_u64_rem(position, pool->limits.journal_blocks, &place);
	member = place / pool->limits.journal_share;
	return flash_address(member, pool->members[member].layout.journal +
				     place % pool->limits.journal_share);
}

static u32 largest_commit(const struct flash_limits *limits)
{
	return limits->commit_blocks + limits->dirty_metas / FLASH_JOURNAL_RECORDS + 6;
}

/*
 * The ring keeps the journal back to the older checkpoint, so the stretch after each may take half
 * of it. A commit may begin this far into a stretch: it fits, and so does the checkpoint's own.
 */
static u32 stretch_limit(const struct flash_limits *limits)
{
	return limits->journal_blocks / 2 - 2 * largest_commit(limits);
}

static u64 stretch(const struct flash_journal *journal)
{
	return READ_ONCE(journal->head) - READ_ONCE(journal->frozen_start);
}

/* Whether a checkpoint should begin, so that commits never find the journal without room. */
bool flash_journal_is_filling(const struct flash_pool *pool)
{
	return stretch(&pool->journal) >= stretch_limit(&pool->limits) * 7 / 8;
}

/* Whether another commit may be written. During a checkpoint, three stretches share the ring. */
bool flash_journal_has_room(const struct flash_pool *pool)
{
	const struct flash_journal *journal = &pool->journal;

	lockdep_assert_held(&pool->commit_lock);
	return stretch(journal) < stretch_limit(&pool->limits) &&
	       journal->head + largest_commit(&pool->limits) - journal->older_start <=
		       pool->limits.journal_blocks;
}

/* The last commit leaves a blank block for the next, which is cheaper than clearing a page. */
static struct flash_disk_journal *add_block(struct flash_journal *journal, struct list_head *blocks)
{
	struct flash_journal_block *block = xchg(&journal->spare, NULL);

	if (!block) {
		block = kmalloc(sizeof(*block), FLASH_GFP_TXN);
		block->disk = page_address(alloc_page(FLASH_GFP_TXN | __GFP_ZERO));
	}
	list_add_tail(&block->link, blocks);
	return block->disk;
}

/* The running commit's last block, with room for a record. */
static struct flash_disk_journal *open_block(struct flash_journal *journal)
{
	if (journal->count) {
		struct flash_journal_block *last;

		last = list_last_entry(&journal->blocks, struct flash_journal_block, link);
		if (le32_to_cpu(last->disk->count) < FLASH_JOURNAL_RECORDS)
			return last->disk;
	}
	journal->count++;
	return add_block(journal, &journal->blocks);
}

/* Adds a record for each of @count adjacent blocks. */
void flash_journal_add(struct flash_pool *pool, enum flash_record_type type,
		       struct flash_logical logical, const struct flash_entry *entries, u32 count)
{
	lockdep_assert_held(&pool->txn_lock);
	/* Recovery needs no records, because a checkpoint follows it at once. */
	while (count && pool->log.running) {
		struct flash_disk_journal *disk = open_block(&pool->journal);
		u32 first = le32_to_cpu(disk->count);
		u32 end = min_t(u32, first + count, FLASH_JOURNAL_RECORDS);

		for (struct flash_disk_record *record = &disk->records[first];
		     record < &disk->records[end]; record++) {
			record->range = cpu_to_le64(logical.range);
			record->block = cpu_to_le64(logical.block++);
			flash_entry_store(&record->entry, *entries++);
			record->type = cpu_to_le32(type);
		}
		disk->count = cpu_to_le32(end);
		count -= end - first;
	}
}

/* Moves the running commit's blocks to @blocks, and returns how many there are. */
u32 flash_journal_take(struct flash_pool *pool, struct list_head *blocks)
{
	u32 count = pool->journal.count;

	lockdep_assert_held(&pool->txn_lock);
	list_splice_init(&pool->journal.blocks, blocks);
	pool->journal.count = 0;
	return count;
}

/*
 * Writes one commit durably. With no blocks it writes an empty commit, which proves to a recovery
 * that the one before was complete.
 */
int flash_journal_write(struct flash_pool *pool, struct list_head *blocks, u32 count)
{
	struct flash_journal *journal = &pool->journal;
	u64 position = journal->head, end = position + max(count, 1U);
	struct flash_journal_block *block;
	struct flash_io io;
	int err;

	if (end - journal->older_start > pool->limits.journal_blocks)
		return -EOVERFLOW;
	if (!count)
		add_block(journal, blocks);

	flash_io_init(&io, pool, REQ_OP_WRITE | REQ_META | REQ_SYNC | REQ_FUA);
	list_for_each_entry(block, blocks, link) {
		u64 address = flash_journal_address(pool, position);

		block->disk->position = cpu_to_le64(position++);
		block->disk->commit_start = cpu_to_le64(journal->head);
		block->disk->commit_end = cpu_to_le64(end);
		block->disk->clock = cpu_to_le64(READ_ONCE(pool->clock));
		flash_block_seal(pool, block->disk, FLASH_TYPE_JOURNAL, address, pool->generation);
		flash_io_add(&io, address, block->disk);
	}
	err = flash_io_wait(&io);
	WRITE_ONCE(journal->head, end);
	journal->unvouched = count;
	return err;
}

static void free_block(struct flash_journal_block *block)
{
	if (block)
		__free_page(virt_to_page(block->disk));
	kfree(block);
}

/* Frees @blocks, but keeps the last as the spare. */
void flash_journal_free(struct flash_pool *pool, struct list_head *blocks)
{
	struct flash_journal_block *block, *next;

	list_for_each_entry_safe(block, next, blocks, link) {
		struct flash_disk_journal *disk = block->disk;

		list_del(&block->link);
		if (list_empty(blocks)) {
			memset(disk->records, 0, le32_to_cpu(disk->count) * sizeof(*disk->records));
			disk->count = 0;
			block = xchg(&pool->journal.spare, block);
		}
		free_block(block);
	}
}

void flash_journal_destroy(struct flash_pool *pool)
{
	flash_journal_free(pool, &pool->journal.blocks);
	free_block(pool->journal.spare);
}
