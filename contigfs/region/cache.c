// SPDX-License-Identifier: GPL-2.0-only
/*
 * Remote reads go past the page cache. This file decides what should enter it all the same: blocks
 * that are missed three times, and the next blocks of a sequential run whose reader waits for each
 * answer. It also decides which scattered parts of a file flash should put in order.
 */
#include <linux/fadvise.h>
#include <linux/hash.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>

#include "file_region.h"

#define TAG_BITS		16
#define TAGS_PER_BUCKET		4
#define TAG_LOW_BITS		0x0001000100010001ULL
#define TAG_HIGH_BITS		(TAG_LOW_BITS << (TAG_BITS - 1))
#define TAG_AGAIN		1	/* in a tag: it was missed twice */
#define MAX_BUCKETS		SZ_1M

#define RUN_MIN_LENGTH		8
#define RUN_DEEP_BYTES		SZ_128K
#define PREFETCH_BYTES		SZ_512K

/*
 * A hash table of the blocks that were missed recently, about as many as would fit in memory. Each
 * bucket is one word of four tags, and a tag is a part of a block's hash. Updates race without a
 * lock, since a lost or mistaken tag only changes what gets cached.
 */
static u64 *recent_misses;
static unsigned int bucket_bits;
static struct workqueue_struct *prefetch_queue;

static noinline bool note_repeat(u64 *bucket, u64 tags, u64 matches)
{
	u64 again = (u64)TAG_AGAIN << (__ffs64(matches) - (TAG_BITS - 1));

	if (!(tags & again))
		WRITE_ONCE(*bucket, tags | again);
	return tags & again;
}

/* Remembers @key, and returns whether it has come up for the third time of late. */
static __always_inline bool is_third(u64 key)
{
	u64 hash = key * GOLDEN_RATIO_64;
	u64 *bucket = &recent_misses[hash >> (64 - bucket_bits)];
	u64 tags = READ_ONCE(*bucket);
	u64 tag = (u16)(hash >> 24) & ~TAG_AGAIN ?: 2;
	u64 differences = (tags & ~(TAG_AGAIN * TAG_LOW_BITS)) ^ tag * TAG_LOW_BITS;
	u64 matches = (differences - TAG_LOW_BITS) & ~differences & TAG_HIGH_BITS;

	if (unlikely(matches))
		return note_repeat(bucket, tags, matches);
	/*
	 * In a full bucket, evict the oldest tag or the newest at random. If it were always the
	 * oldest, five hot blocks that share a bucket could evict each other in turn for ever.
	 */
	if (tags >> (64 - TAG_BITS) && hash_64(tags + jiffies, 1))
		tags >>= TAG_BITS;
	WRITE_ONCE(*bucket, tags << TAG_BITS | tag);
	return false;
}

/*
 * Remembers a miss, and returns whether it is the block's third of late. Two would be too few:
 * random reads of a file far larger than memory often miss a block twice by chance. A read of
 * @several blocks is remembered by its first block only, so that a scan evicts few tags.
 */
bool contigfs_note_miss(const struct file_region *region, pgoff_t first, bool several)
{
	return is_third(region->miss_salt + 2 * first + several);
}

/*
 * Has a stretch put in order once it has been found scattered three times. The @read that covers
 * its first block stands for it, so a pass counts once. The checksums are part of what is
 * remembered, so the count starts again for a stretch that is still being overwritten.
 */
void contigfs_note_long_read(const struct file_region *region, const struct flash_read *read)
{
	u64 start = round_up(read->block, FLASH_STRETCH_BLOCKS), key = region->miss_salt + start;

	if (likely(start - read->block >= read->count) || !flash_read_was_scattered(read))
		return;
	for (u32 i = 0; i < read->count; i++)
		key = key * GOLDEN_RATIO_64 + read->blocks[i].crc;
	if (is_third(key))
		flash_order_soon(region->pool, region->range, start);
}

/* Caches a copy of a block that was read at @version and @size, if that needs no waiting. */
void contigfs_promote(struct file_region *region, pgoff_t index, struct page *page, u64 version,
		      loff_t size)
{
	struct address_space *mapping = region->inode->i_mapping;
	struct mem_cgroup *old_memcg;
	struct folio *folio;

	if (contigfs_flash_version(region->inode) != version ||
	    !filemap_invalidate_trylock_shared(mapping))
		return;
	if (i_size_read(region->inode) != size)
		goto unlock;

	old_memcg = set_active_memcg(region->memcg);
	folio = __filemap_get_folio(mapping, index,
				    FGP_LOCK | FGP_CREAT | FGP_NOWAIT | FGP_ACCESSED,
				    mapping_gfp_mask(mapping));
	set_active_memcg(old_memcg);
	if (IS_ERR(folio))
		goto unlock;

	if (!folio_test_uptodate(folio) && contigfs_flash_version(region->inode) == version) {
		copy_page(folio_address(folio), page_address(page));
		flush_dcache_folio(folio);
		folio_mark_uptodate(folio);
	}
	folio_unlock(folio);
	folio_put(folio);
unlock:
	filemap_invalidate_unlock_shared(mapping);
}

static void prefetch_work(struct work_struct *work)
{
	struct file_region *region = container_of(work, struct file_region, prefetch);
	struct mem_cgroup *old_memcg = set_active_memcg(region->memcg);

	vfs_fadvise(region->file, READ_ONCE(region->run.prefetch_start), PREFETCH_BYTES,
		    POSIX_FADV_WILLNEED);
	set_active_memcg(old_memcg);
}

/*
 * @get starts where the last one ended. Prefetching costs a copy, so it is only for readers that
 * ask for too little at a time to keep flash busy.
 */
void contigfs_follow_run(struct file_region *region, const struct region_get *get, bool missed)
{
	struct sequential_run *run = &region->run;
	unsigned int length = READ_ONCE(run->length);
	u64 end = get->pos + get->len, ahead;

	if (!length) {
		WRITE_ONCE(run->finished, get->pos);
		WRITE_ONCE(run->deep, false);
		WRITE_ONCE(run->prefetch_end, 0);
	}
	if (end > READ_ONCE(run->finished) + RUN_DEEP_BYTES)
		WRITE_ONCE(run->deep, true);
	if (length < RUN_MIN_LENGTH) {
		WRITE_ONCE(run->length, length + 1);
		return;
	}

	ahead = READ_ONCE(run->prefetch_end);
	if (READ_ONCE(run->deep) || ahead > end + PREFETCH_BYTES / 2 || (ahead < end && !missed))
		return;
	ahead = max(ahead, end);
	if (ahead >= i_size_read(region->inode) || work_pending(&region->prefetch))
		return;
	WRITE_ONCE(run->prefetch_start, ahead);
	WRITE_ONCE(run->prefetch_end, ahead + PREFETCH_BYTES);
	queue_work(prefetch_queue, &region->prefetch);
}

void contigfs_region_cache_attach(struct file_region *region)
{
	const struct inode *inode = region->inode;
	u64 file_id = inode->i_ino * GOLDEN_RATIO_64 + inode->i_generation;

	region->miss_salt = file_id * GOLDEN_RATIO_64 + hash_ptr(inode->i_sb, 32);
	INIT_WORK(&region->prefetch, prefetch_work);
}

int contigfs_region_cache_init(void)
{
	bucket_bits = ilog2(min_t(unsigned long, totalram_pages() / TAGS_PER_BUCKET, MAX_BUCKETS));
	recent_misses = kvcalloc(BIT(bucket_bits), sizeof(*recent_misses), GFP_KERNEL);
	if (!recent_misses)
		return -ENOMEM;
	prefetch_queue = alloc_workqueue("contigfs-prefetch", WQ_UNBOUND, 0);
	if (!prefetch_queue) {
		kvfree(recent_misses);
		return -ENOMEM;
	}
	return 0;
}

void contigfs_region_cache_exit(void)
{
	destroy_workqueue(prefetch_queue);
	kvfree(recent_misses);
}
