// SPDX-License-Identifier: GPL-2.0-only
/*
 * Summaries, which tell GC the owner of each block. Checkpoints overwrite them in place, and a
 * replay notes again the owners that a power cut has lost or torn. A summary that fails its
 * checksum is used all the same, because GC checks every owner against the map.
 */
#include "../drive/drive.h"
#include "log.h"

struct cached_summary {
	struct hlist_node hash;
	struct list_head link;
	u64 address;
	bool frozen;		/* it takes no more owners; a second one for its address may */
	struct flash_disk_summary *disk;
	DECLARE_BITMAP(known, FLASH_SUMMARY_BLOCKS);	/* the other owners are only on flash */
};

u64 flash_summary_address(struct flash_pool *pool, u64 address)
{
	return (address & FLASH_ADDRESS_MEMBER) + flash_member_at(pool, address)->layout.summaries +
	       flash_address_block(address) / FLASH_SUMMARY_BLOCKS;
}

static struct hlist_head *bucket(struct flash_pool *pool, u64 address)
{
	return &pool->summaries.buckets[hash_64(address, FLASH_SUMMARY_HASH_BITS)];
}

static struct cached_summary *find(struct flash_pool *pool, u64 address, bool frozen)
{
	struct cached_summary *cached;

	lockdep_assert_held(&pool->txn_lock);
	hlist_for_each_entry(cached, bucket(pool, address), hash)
		if (cached->address == address && cached->frozen == frozen)
			return cached;
	return NULL;
}

static struct cached_summary *create(struct flash_pool *pool, u64 address)
{
	struct cached_summary *cached = kzalloc(sizeof(*cached), FLASH_GFP_TXN);

	cached->address = address;
	cached->disk = page_address(alloc_page(FLASH_GFP_TXN | __GFP_ZERO));
	hlist_add_head(&cached->hash, bucket(pool, address));
	list_add_tail(&cached->link, &pool->summaries.changed);
	WRITE_ONCE(pool->summaries.count, pool->summaries.count + 1);
	return cached;
}

/* Notes @count blocks that are adjacent in both ways, and lie within one summary. */
void flash_summary_note(struct flash_pool *pool, u64 address, struct flash_owner owner, u32 count)
{
	u64 at = flash_summary_address(pool, address), block = owner.logical.block;
	struct cached_summary *cached = find(pool, at, false) ?: create(pool, at);
	struct flash_disk_summary *disk = cached->disk;
	u32 first = address % FLASH_SUMMARY_BLOCKS;

	for (u32 slot = first; slot < first + count; slot++, block++) {
		disk->range[slot] = cpu_to_le64(owner.logical.range);
		disk->block[slot] = cpu_to_le32(lower_32_bits(block));
		disk->high[slot] = cpu_to_le16(upper_32_bits(block) |
					       FIELD_PREP(FLASH_OWNER_HEIGHT, owner.height));
		__set_bit(slot, cached->known);
	}
}

struct flash_owner flash_summary_owner(const struct flash_disk_summary *summary, u64 address)
{
	u32 slot = address % FLASH_SUMMARY_BLOCKS;
	u64 high = le16_to_cpu(summary->high[slot]);

	return (struct flash_owner){
		.logical.range = le64_to_cpu(summary->range[slot]),
		.logical.block = (u64)FIELD_GET(FLASH_OWNER_BLOCK, high) << 32 |
			     le32_to_cpu(summary->block[slot]),
		.height = FIELD_GET(FLASH_OWNER_HEIGHT, high),
	};
}

/* Copies the owners that are @known, or else those that are not. */
static void copy_owners(struct flash_disk_summary *to, const struct flash_disk_summary *from,
			const struct cached_summary *cached, bool known)
{
	for (u32 slot = 0; slot < FLASH_SUMMARY_BLOCKS; slot++) {
		if (test_bit(slot, cached->known) != known)
			continue;
		to->range[slot] = from->range[slot];
		to->block[slot] = from->block[slot];
		to->high[slot] = from->high[slot];
	}
}

static bool is_complete(const struct cached_summary *cached)
{
	return bitmap_full(cached->known, FLASH_SUMMARY_BLOCKS);
}

/* Gets the summary that covers @address. Owners that cannot be read come out as zeros. */
void flash_summary_get(struct flash_pool *pool, u64 address, struct flash_disk_summary *summary)
{
	u64 at = flash_summary_address(pool, address);
	bool settled;

	do {
		/* Pairs with flash_summaries_drop_frozen(). */
		u32 writes = smp_load_acquire(&pool->summaries.writes);
		struct flash_sought sought = {
			.address = at, .page = virt_to_page(summary), .type = FLASH_TYPE_SUMMARY
		};
		struct cached_summary *cached;

		if (flash_seek_one(pool, &sought) == -EIO)
			memset(summary, 0, sizeof(*summary));
		mutex_lock(&pool->txn_lock);
		cached = find(pool, at, true);
		if (cached)
			copy_owners(summary, cached->disk, cached, true);
		cached = find(pool, at, false);
		if (cached)
			copy_owners(summary, cached->disk, cached, true);
		/* A checkpoint in between would have moved owners from the cache to flash. */
		settled = writes == pool->summaries.writes;
		mutex_unlock(&pool->txn_lock);
	} while (!settled);
}

static void complete_from_flash(struct flash_pool *pool, struct flash_io *io,
				struct cached_summary **batch, u32 count)
{
	flash_seek(io, pool->sought, count);
	for (u32 i = 0; i < count; i++)
		if (pool->sought[i].error != -EIO)
			copy_owners(batch[i]->disk, page_address(pool->scratch[i]), batch[i],
				    false);
}

/* Reads the owners that are only on flash, since a summary is written as a whole block. */
static void read_missing_owners(struct flash_pool *pool)
{
	struct cached_summary *cached, *batch[FLASH_SCRATCH_PAGES];
	struct flash_io io;
	u32 count = 0;

	flash_io_init(&io, pool, REQ_OP_READ | REQ_META);
	list_for_each_entry(cached, &pool->summaries.frozen, link) {
		if (is_complete(cached))
			continue;
		pool->sought[count] = (struct flash_sought){
			.address = cached->address,
			.page = pool->scratch[count],
			.type = FLASH_TYPE_SUMMARY,
		};
		batch[count++] = cached;
		if (count == FLASH_SCRATCH_PAGES) {
			complete_from_flash(pool, &io, batch, count);
			count = 0;
		}
	}
	complete_from_flash(pool, &io, batch, count);
}

static int compare_addresses(void *context, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct cached_summary, link)->address >
	       list_entry(b, struct cached_summary, link)->address;
}

void flash_summaries_freeze(struct flash_pool *pool)
{
	struct flash_summaries *summaries = &pool->summaries;
	struct cached_summary *cached;

	lockdep_assert_held(&pool->txn_lock);
	list_for_each_entry(cached, &summaries->changed, link)
		cached->frozen = true;
	list_splice_init(&summaries->changed, &summaries->frozen);
	WRITE_ONCE(summaries->frozen_count, summaries->count);
	WRITE_ONCE(summaries->count, 0);
}

/* Writes the frozen summaries. It changes only those of their owners that nobody else reads. */
int flash_summaries_write(struct flash_pool *pool)
{
	struct cached_summary *cached;
	struct flash_io io;

	lockdep_assert_held(&pool->checkpoint.lock);
	list_sort(NULL, &pool->summaries.frozen, compare_addresses);
	read_missing_owners(pool);

	flash_io_init_for_checkpoint(&io, pool);
	list_for_each_entry(cached, &pool->summaries.frozen, link) {
		flash_block_seal(pool, cached->disk, FLASH_TYPE_SUMMARY, cached->address,
				 pool->generation + 1);
		flash_io_add(&io, cached->address, cached->disk);
	}
	return flash_io_wait(&io);
}

static void free_list(struct list_head *list)
{
	struct cached_summary *cached, *next;

	list_for_each_entry_safe(cached, next, list, link) {
		hlist_del(&cached->hash);
		list_del(&cached->link);
		__free_page(virt_to_page(cached->disk));
		kfree(cached);
	}
}

/* The frozen summaries are on flash now. */
void flash_summaries_drop_frozen(struct flash_pool *pool)
{
	lockdep_assert_held(&pool->txn_lock);
	free_list(&pool->summaries.frozen);
	WRITE_ONCE(pool->summaries.frozen_count, 0);
	/* Pairs with flash_summary_get(). */
	smp_store_release(&pool->summaries.writes, pool->summaries.writes + 1);
}

void flash_summaries_drop(struct flash_pool *pool)
{
	free_list(&pool->summaries.frozen);
	free_list(&pool->summaries.changed);
}
