// SPDX-License-Identifier: GPL-2.0-only
/*
 * When the map is rebuilt, the flash controller's own records cannot always tell a live leaf from
 * one that was emptied. The file system counts each range's blocks too, and that mostly can.
 */
#include "checker.h"

/* A block of the inode table that is a hole has no inode in use. One that is damaged may have. */
static bool has_table_block(struct checker *checker, u64 ino)
{
	u64 block = (ino - 1) / CONTIGFS_INODES_PER_BLOCK;
	struct flash_extent extent;

	return next_extent_before(checker, TABLE_RANGE, block, block + 1, &extent);
}

/* What a range should hold, in the units of weigh(). */
static u64 recorded_weight(struct checker *checker, u64 range)
{
	enum contigfs_kind kind = FIELD_GET(CONTIGFS_RANGE_KIND, range);
	struct contigfs_disk_inode disk;
	u16 mode;

	if (range == TABLE_RANGE)
		return atomic64_read(&checker->fs.inode_count);
	/* Later passes check these themselves. */
	if (!ino_of(range))
		return U64_MAX;
	if (read_record(checker, ino_of(range), &disk) ? is_lost_record(&disk) :
							 has_table_block(checker, ino_of(range)))
		return U64_MAX;
	mode = le16_to_cpu(disk.mode);
	if ((kind == CONTIGFS_KIND_DATA && S_ISREG(mode)) ||
	    (kind == CONTIGFS_KIND_DIR && S_ISDIR(mode)))
		return le64_to_cpu(disk.blocks);
	if (kind == CONTIGFS_KIND_SYMLINK && S_ISLNK(mode))
		return contigfs_blob_blocks(kind, mode, le64_to_cpu(disk.size));
	if (kind == CONTIGFS_KIND_XATTR)
		return contigfs_blob_blocks(kind, mode, le32_to_cpu(disk.xattr_bytes));
	/* With more damage than the branches, the record itself may be what is missing. */
	return !mode && checker->repair.gaps.count ? U64_MAX : 0;
}

/* Counts the inodes in a part of the inode table, or the blocks in a part of another range. */
static u64 weigh(struct checker *checker, u64 range, u64 block, u64 end)
{
	struct contigfs_disk_inode_block table;
	u64 weight = 0;

	if (range != TABLE_RANGE)
		return end == FLASH_RANGE_BLOCKS ? count_blocks(checker, range) : end - block;
	for (; next_block(checker, range, &block) && block < end; block++)
		if (read_block(checker, range, block, &table))
			for (int i = 0; i < CONTIGFS_INODES_PER_BLOCK; i++)
				weight += !!table.inodes[i].mode;
	return weight;
}

/*
 * Some of the range's doubtful entries are stale, and nothing says which, so all become lost.
 * Reserved ones can stay, since they read as a hole would.
 */
static void give_up(struct checker *checker, const struct doubt *doubt)
{
	u64 range = doubt->span.low.range;
	u64 block = doubt->span.low.block, end = doubt->span.high.block;
	struct flash_extent extent;

	if (!is_kind(range, CONTIGFS_KIND_DATA)) {
		checker->repair.uncertain = true;
		return;
	}
	while (next_extent_before(checker, range, block, end, &extent)) {
		block = extent.block + extent.count;
		if (extent.state != FLASH_RESERVED)
			lose_blocks(checker, ino_of(range), extent.block, block);
	}
}

/* Entries past the end of their file are stale. Drops them, and returns how many there were. */
static u64 drop_if_past_end(struct checker *checker, struct doubt *doubt)
{
	struct span *span = &doubt->span;
	struct contigfs_disk_inode disk;
	u64 end = span->high.block;

	if (!is_kind(span->low.range, CONTIGFS_KIND_DATA) ||
	    !read_record(checker, ino_of(span->low.range), &disk))
		return 0;
	span->high.block = clamp(DIV_ROUND_UP(le64_to_cpu(disk.size), (u64)CONTIGFS_BLOCK_SIZE),
				 span->low.block, end);
	return drop_blocks(checker, span->low.range, span->high.block, end);
}

/* The doubts from @first up to @end are all that one range has. */
static void settle_range(struct checker *checker, struct doubt *first, struct doubt *end)
{
	u64 range = first->span.low.range, recorded = recorded_weight(checker, range);
	u64 present = weigh(checker, range, 0, FLASH_RANGE_BLOCKS), doubtful = 0, dropped = 0;
	struct doubt *doubt;
	bool all_stale;

	for (doubt = first; doubt < end; doubt++)
		doubtful += weigh(checker, range, doubt->span.low.block, doubt->span.high.block);
	all_stale = present - doubtful >= recorded;
	for (doubt = first; doubt < end && present > recorded; doubt++)
		dropped += all_stale ? drop_blocks(checker, range, doubt->span.low.block,
						   doubt->span.high.block) :
				       drop_if_past_end(checker, doubt);
	for (doubt = first; doubt < end && !all_stale; doubt++)
		if (present - dropped > recorded || doubt->contested)
			give_up(checker, doubt);
}

void settle_doubts(struct checker *checker)
{
	struct doubt *doubts = checker->repair.doubts.items;
	size_t count = checker->repair.doubts.count, end;

	for (size_t first = 0; first < count; first = end) {
		for (end = first; end < count &&
		     doubts[end].span.low.range == doubts[first].span.low.range;)
			end++;
		settle_range(checker, &doubts[first], &doubts[end]);
	}
}
