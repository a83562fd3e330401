// SPDX-License-Identifier: GPL-2.0-only
/* Every block must match its checksum, and belong to an inode that accounts for it. */
#include "checker.h"

static u64 ino_of(u64 range)
{
	return FIELD_GET(CONTIGFS_RANGE_INO, range);
}

static void data_lost(struct checker *checker, u64 ino, u64 block, u64 end)
{
	lost(checker, ino, NULL, "bytes %llu to %llu, which become zeros",
	     block << CONTIGFS_BLOCK_SHIFT, (end << CONTIGFS_BLOCK_SHIFT) - 1);
}

void check_checksums(struct checker *checker)
{
	struct contigfs_scrub scrub = { .skip_data = checker->options->skip_data };

	while (!scrub.done && succeeded(checker, contigfs_scrub_step(checker->pool, &scrub))) {
		u64 first = scrub.block - scrub.damaged, ino = ino_of(scrub.range);
		bool is_data = scrub.range == contigfs_range(CONTIGFS_KIND_DATA, ino);

		if (!scrub.damaged)
			continue;
		problem(checker, ino, "%u damaged %s block%s at block %llu; dropping",
			scrub.damaged, is_data ? "data" : "metadata", scrub.damaged == 1 ? "" : "s",
			first);
		drop_blocks(checker, scrub.range, first, scrub.block);
		if (is_data)
			data_lost(checker, ino, first, scrub.block);
	}
}

/* The end of the last block that has been written. */
static u64 written_end(struct checker *checker, u64 range)
{
	struct flash_extent extent = {};
	u64 end = 0;

	while (next_extent(checker, range, extent.block + extent.count, &extent))
		if (extent.state != FLASH_RESERVED && extent.block < CONTIGFS_RANGE_BLOCKS)
			end = min(extent.block + extent.count, CONTIGFS_RANGE_BLOCKS);
	return end;
}

/* Contents outlive their inode's record, and the names that lead to it usually do too. */
static u16 owner_mode(struct checker *checker, enum contigfs_kind kind, u64 ino)
{
	struct contigfs_disk_inode disk;

	read_record(checker, ino, &disk);
	if (!disk.mode && kind == CONTIGFS_KIND_DIR)
		revive_inode(checker, ino, S_IFDIR | 0700, 0);
	else if (!disk.mode && kind == CONTIGFS_KIND_DATA)
		revive_inode(checker, ino, S_IFREG | 0600,
			     written_end(checker, contigfs_range(kind, ino)) * CONTIGFS_BLOCK_SIZE);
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
	if (range == TABLE_RANGE || range == BITMAP_RANGE)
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
	for (u64 range = 0; range < FLASH_RANGE_LIMIT; range++) {
		int err = flash_next_range(checker->pool, &range);

		if (err == -ENOENT || !succeeded(checker, err))
			return;
		drop_strays(checker, range, range_limit(checker, range));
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
		lost(checker, ino, NULL, "its xattrs and ACLs");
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
	drop_blocks(checker, range, 0, FLASH_RANGE_BLOCKS);
	drop_blocks(checker, contigfs_range(CONTIGFS_KIND_XATTR, ino), 0, FLASH_RANGE_BLOCKS);
	*disk = (struct contigfs_disk_inode){};
	write_record(checker, ino, disk);
}

/* The map no longer says which blocks of a gap were holes. */
static void note_gaps(struct checker *checker, u64 ino, u64 size)
{
	u64 range = contigfs_range(CONTIGFS_KIND_DATA, ino);

	array_for_each(gap, &checker->gaps) {
		u64 first = gap->first_range == range ? gap->first_block : 0;
		u64 end = DIV_ROUND_UP(size, CONTIGFS_BLOCK_SIZE);

		if (gap->end_range == range)
			end = min(end, gap->end_block);
		if (gap->first_range <= range && range <= gap->end_range && first < end)
			data_lost(checker, ino, first, end);
	}
}

static void check_data(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	u64 range = contigfs_range(CONTIGFS_KIND_DATA, ino);
	u64 blocks = count_blocks(checker, range), end = written_end(checker, range);
	u64 size = le64_to_cpu(disk->size);

	if (blocks != le64_to_cpu(disk->blocks)) {
		problem(checker, ino, "it has %llu blocks, not %llu; correcting the count", blocks,
			le64_to_cpu(disk->blocks));
		note_gaps(checker, ino, size);
		disk->blocks = cpu_to_le64(blocks);
		write_record(checker, ino, disk);
	}
	if (end > DIV_ROUND_UP(size, CONTIGFS_BLOCK_SIZE) &&
	    !(le16_to_cpu(disk->state) & CONTIGFS_STATE_TRUNCATING)) {
		problem(checker, ino, "it has data past its size of %llu; enlarging it", size);
		disk->size = cpu_to_le64(end << CONTIGFS_BLOCK_SHIFT);
		write_record(checker, ino, disk);
	}
}

/* Directories come later, once all inodes are known. This may free the inode. */
void check_contents(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	check_xattrs(checker, ino, disk);
	if (S_ISLNK(le16_to_cpu(disk->mode)))
		check_symlink(checker, ino, disk);
	else if (S_ISREG(le16_to_cpu(disk->mode)))
		check_data(checker, ino, disk);
}
