// SPDX-License-Identifier: GPL-2.0-only
/* Every block must match its checksum, and belong to an inode that accounts for it. */
#include "checker.h"

/* Blocks that are marked as lost already are left to name_lost_blocks(). */
static void lose_data(struct checker *checker, u64 range, u64 block, u64 end)
{
	struct flash_extent extent;

	while (next_extent_before(checker, range, block, end, &extent)) {
		block = extent.block + extent.count;
		if (extent.state != FLASH_MAPPED)
			continue;
		problem(checker, ino_of(range),
			"%llu damaged data block%s at block %llu; marking as lost",
			extent.count, extent.count == 1 ? "" : "s", extent.block);
		lose_blocks(checker, ino_of(range), extent.block, block);
	}
}

/* No loss is noted here: later passes find the counts and names that led to these blocks. */
static void drop_metadata(struct checker *checker, u64 range, u64 block, u64 end)
{
	problem(checker, ino_of(range), "%llu damaged metadata block%s at block %llu; dropping",
		end - block, end - block == 1 ? "" : "s", block);
	if (range == TABLE_RANGE)
		forbid_writers(checker);
	drop_blocks(checker, range, block, end);
}

void check_checksums(struct checker *checker)
{
	struct contigfs_scrub scrub = { .skip_data = checker->options->skip_data };

	while (!scrub.done && !checker->error &&
	       succeeded(checker, contigfs_scrub_step(checker->pool, &scrub))) {
		if (!scrub.damaged)
			continue;
		if (is_kind(scrub.range, CONTIGFS_KIND_DATA))
			lose_data(checker, scrub.range, scrub.block - scrub.damaged, scrub.block);
		else
			drop_metadata(checker, scrub.range, scrub.block - scrub.damaged,
				      scrub.block);
	}
}

/* The last block is padded with zeros, so the file ends after its last byte that is not zero. */
static u64 guess_size(struct checker *checker, u64 range)
{
	u64 end = written_end(checker, range);
	size_t len = CONTIGFS_BLOCK_SIZE;
	struct page page;

	if (!end)
		return 0;
	if (!flash_read_sync(checker->pool, range, end - 1, &(struct flash_read_block){ &page }, 1))
		while (len > 1 && !page.bytes[len - 1])
			len--;
	return (end - 1) * CONTIGFS_BLOCK_SIZE + len;
}

/*
 * Returns the mode of @ino. If the record is gone but data or entries are left, it makes a new one.
 */
static u16 owner_mode(struct checker *checker, enum contigfs_kind kind, u64 ino)
{
	struct contigfs_disk_inode disk;

	read_record(checker, ino, &disk);
	if (!disk.mode && kind == CONTIGFS_KIND_DIR)
		revive_inode(checker, ino, S_IFDIR | 0700, 0);
	else if (!disk.mode && kind == CONTIGFS_KIND_DATA)
		revive_inode(checker, ino, S_IFREG | 0600,
			     guess_size(checker, contigfs_range(kind, ino)));
	else
		return le16_to_cpu(disk.mode);
	read_record(checker, ino, &disk);
	return le16_to_cpu(disk.mode);
}

/* The number of the first block that @range may not have. */
static u64 range_limit(struct checker *checker, u64 range)
{
	enum contigfs_kind kind = FIELD_GET(CONTIGFS_RANGE_KIND, range);
	u64 ino = ino_of(range);
	bool owned = false;

	if (range == SUPER_RANGE)
		return 1;
	if (range == TABLE_RANGE || range == BITMAP_RANGE || range == LEDGER_RANGE)
		return TABLE_BLOCKS;
	if (range & CONTIGFS_RANGE_TREE || !ino || ino > TABLE_BLOCKS * CONTIGFS_INODES_PER_BLOCK)
		return 0;

	if (kind == CONTIGFS_KIND_DIR)
		owned = S_ISDIR(owner_mode(checker, kind, ino));
	else if (kind == CONTIGFS_KIND_DATA)
		owned = S_ISREG(owner_mode(checker, kind, ino));
	else if (kind == CONTIGFS_KIND_SYMLINK)
		owned = S_ISLNK(owner_mode(checker, kind, ino));
	else if (kind == CONTIGFS_KIND_XATTR)
		owned = owner_mode(checker, kind, ino);
	return owned ? CONTIGFS_RANGE_BLOCKS : 0;
}

static void drop_strays(struct checker *checker, u64 range, u64 limit)
{
	u64 dropped = drop_blocks(checker, range, limit, FLASH_RANGE_BLOCKS);

	if (dropped)
		problem(checker, ino_of(range), "range %#llx has %llu stray block%s; dropping",
			range, dropped, dropped == 1 ? "" : "s");
}

void check_ranges(struct checker *checker)
{
	for (u64 range = 0; next_range(checker, &range); range++)
		drop_strays(checker, range, range_limit(checker, range));
}

/* Ends the gaps that belong to no regular file. check_gaps() is for the others. */
void drop_stray_gaps(struct checker *checker)
{
	struct flash_gap gap = {};

	while (!checker->error &&
	       !flash_next_gap(checker->pool, gap.end_range, gap.end_block, &gap)) {
		struct contigfs_disk_inode disk;

		if (!is_kind(gap.first_range, CONTIGFS_KIND_DATA) ||
		    !read_record(checker, ino_of(gap.first_range), &disk) ||
		    !S_ISREG(le16_to_cpu(disk.mode)))
			drop_gaps(checker, gap.first_range, gap.first_block, gap.end_block);
	}
}

static int ignore_xattr(void *context, const struct contigfs_name *name)
{
	return 0;
}

static void check_xattrs(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	u64 range = contigfs_range(CONTIGFS_KIND_XATTR, ino);

	if (is_damage(checker, contigfs_xattr_list(&checker->fs, ino, ignore_xattr, NULL))) {
		problem(checker, ino, "its xattrs cannot be read; dropping them");
		lost(checker, (struct loss){ ino, LOSS_XATTRS });
		disk->xattr_bytes = 0;
		write_record(checker, ino, disk);
		drop_blocks(checker, range, 0, FLASH_RANGE_BLOCKS);
	}
	drop_strays(checker, range,
		    contigfs_blob_blocks(CONTIGFS_KIND_XATTR, le16_to_cpu(disk->mode),
					 le32_to_cpu(disk->xattr_bytes)));
}

static void check_symlink(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	u64 range = contigfs_range(CONTIGFS_KIND_SYMLINK, ino);
	char target[CONTIGFS_SYMLINK_MAX + 1];

	if (!is_damage(checker, contigfs_symlink_read(&checker->fs, ino, target, sizeof(target)))) {
		drop_strays(checker, range, contigfs_blob_blocks(CONTIGFS_KIND_SYMLINK, S_IFLNK,
								 le64_to_cpu(disk->size)));
		return;
	}
	problem(checker, ino, "its target cannot be read; deleting the symlink");
	forbid_writers(checker);
	drop_blocks(checker, range, 0, FLASH_RANGE_BLOCKS);
	drop_blocks(checker, contigfs_range(CONTIGFS_KIND_XATTR, ino), 0, FLASH_RANGE_BLOCKS);
	*disk = (struct contigfs_disk_inode){};
	write_record(checker, ino, disk);
}

static bool is_named(struct checker *checker, u64 range, u64 block)
{
	struct flash_entry entry;

	return !succeeded(checker, flash_map_get(checker->pool,
						 (struct flash_logical){ range, block },
						 &entry, 1)) || entry.crc == NAMED_MARK;
}

/* A mounted pool marks blocks as lost too, but only logs that. This adds them to the list. */
static void name_lost_blocks(struct checker *checker, u64 range)
{
	struct flash_extent extent = {};

	while (next_extent(checker, range, extent.block + extent.count, &extent)) {
		u64 end = extent.block + extent.count;

		for (u64 block = extent.block; extent.state == FLASH_LOST && block < end; block++) {
			u64 first = block;

			while (block < end && !is_named(checker, range, block))
				block++;
			if (first == block)
				continue;
			problem(checker, ino_of(range),
				"%llu data block%s at block %llu had been lost",
				block - first, block - first == 1 ? "" : "s", first);
			lose_blocks(checker, ino_of(range), first, block);
		}
	}
}

static bool has_data_from(struct checker *checker, u64 range, u64 block)
{
	struct flash_extent extent = { .block = block };

	while (next_extent(checker, range, extent.block + extent.count, &extent))
		if (extent.state == FLASH_MAPPED || extent.state == FLASH_LOST)
			return true;
	return false;
}

/*
 * A replay may fail to end a gap; see flash_map_close_gap(). That gap can then lie past the end of
 * its file, or in a new file that has taken over the inode number. The size must be right by now.
 */
static void check_gaps(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	u64 range = contigfs_range(CONTIGFS_KIND_DATA, ino), first = U64_MAX, end = 0;
	struct flash_extent extent = {};

	drop_gaps(checker, range, DIV_ROUND_UP(le64_to_cpu(disk->size), CONTIGFS_BLOCK_SIZE),
		  FLASH_RANGE_BLOCKS);
	while (next_extent(checker, range, extent.block + extent.count, &extent)) {
		if (extent.state == FLASH_UNKNOWN) {
			first = min(first, extent.block);
			end = extent.block + extent.count;
		}
	}
	/* A mount ends gaps without clearing the field, so that alone is no problem. */
	if (!end == !disk->has_gaps)
		return;
	if (end) {
		problem(checker, ino, "it has unknown blocks from block %llu on", first);
		lost(checker, (struct loss){ ino, LOSS_SOME_BLOCKS, first, end });
	}
	disk->has_gaps = cpu_to_le32(!!end);
	write_record(checker, ino, disk);
}

static void check_data(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	u64 range = contigfs_range(CONTIGFS_KIND_DATA, ino);
	u64 blocks = count_blocks(checker, range);
	u64 size = le64_to_cpu(disk->size);

	name_lost_blocks(checker, range);
	if (blocks != le64_to_cpu(disk->blocks)) {
		problem(checker, ino, "it has %llu blocks, not %llu; correcting the count", blocks,
			le64_to_cpu(disk->blocks));
		disk->blocks = cpu_to_le64(blocks);
		write_record(checker, ino, disk);
	}
	if (has_data_from(checker, range, DIV_ROUND_UP(size, CONTIGFS_BLOCK_SIZE)) &&
	    !(le16_to_cpu(disk->state) & CONTIGFS_STATE_TRUNCATING)) {
		problem(checker, ino, "it has data past its size of %llu; enlarging it", size);
		disk->size = cpu_to_le64(guess_size(checker, range));
		raise_change(disk);
		write_record(checker, ino, disk);
	}
	check_gaps(checker, ino, disk);
}

/* Directories come later, once all inodes are known. This may free the inode. */
static void check_contents(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	check_xattrs(checker, ino, disk);
	if (S_ISLNK(le16_to_cpu(disk->mode)))
		check_symlink(checker, ino, disk);
	else if (S_ISREG(le16_to_cpu(disk->mode)))
		check_data(checker, ino, disk);
}

void load_inodes(struct checker *checker)
{
	struct contigfs_disk_inode_block inodes;

	for (u64 block = 0; next_block(checker, TABLE_RANGE, &block) &&
	     read_block(checker, TABLE_RANGE, block, &inodes); block++) {
		size_t before = checker->inodes.count;

		for (int i = 0; i < CONTIGFS_INODES_PER_BLOCK; i++) {
			struct contigfs_disk_inode *disk = &inodes.inodes[i];
			u64 ino = block * CONTIGFS_INODES_PER_BLOCK + i + 1;

			if (disk->mode)
				check_contents(checker, ino, disk);
			if (disk->mode)
				*array_append(&checker->inodes) = (struct known_inode){
					.ino = ino,
					.recorded_parent = le64_to_cpu(disk->parent),
					.mode = le16_to_cpu(disk->mode),
				};
		}
		if (checker->inodes.count == before) {
			problem(checker, 0, "block %llu of the inode table is empty; dropping",
				block);
			drop_blocks(checker, TABLE_RANGE, block, block + 1);
		}
	}
}
