// SPDX-License-Identifier: GPL-2.0-only
/* Checking the inode table, its bitmap and the count of inodes. */
#include "checker.h"

void set_links(struct contigfs_disk_inode *disk, u32 nlink)
{
	u16 state = le16_to_cpu(disk->state) & CONTIGFS_STATE_TRUNCATING;

	disk->nlink = cpu_to_le32(nlink);
	disk->state = cpu_to_le16(state | (state || !nlink ? CONTIGFS_STATE_ORPHAN : 0));
}

void revive_inode(struct checker *checker, u64 ino, u16 mode, u64 size)
{
	enum contigfs_kind kind = S_ISDIR(mode) ? CONTIGFS_KIND_DIR : CONTIGFS_KIND_DATA;
	struct contigfs_disk_inode disk = {
		.mode = cpu_to_le16(mode),
		.nlink = cpu_to_le32(S_ISDIR(mode) ? 2 : 1),
		.generation = cpu_to_le32(get_random_u32()),
		.size = cpu_to_le64(size),
		.blocks = cpu_to_le64(count_blocks(checker, contigfs_range(kind, ino))),
		.parent = cpu_to_le64(S_ISDIR(mode) ? CONTIGFS_ROOT_INO : 0),
		.has_gaps = cpu_to_le32(S_ISREG(mode)),		/* until check_gaps() has looked */
	};

	problem(checker, ino, "its record is gone; making a new one");
	lost(checker, (struct loss){ ino, LOSS_RECORD });
	write_record(checker, ino, &disk);
}

static void mend_time(struct contigfs_disk_time *time)
{
	if (le32_to_cpu(time->nanoseconds) >= NSEC_PER_SEC)
		time->nanoseconds = 0;
}

/* Brings each field within its valid range. Later passes find the right values. */
static void mend_record(struct contigfs_disk_inode *disk)
{
	u32 nlink = le32_to_cpu(disk->nlink);
	u16 mode = le16_to_cpu(disk->mode);

	/* A damaged record is no reason to free data. */
	disk->state = 0;
	set_links(disk, clamp(nlink, S_ISDIR(mode) ? 2U : 1U, CONTIGFS_LINK_MAX));
	if (le64_to_cpu(disk->size) > CONTIGFS_MAX_FILE_SIZE)
		disk->size = 0;
	if (le64_to_cpu(disk->blocks) > CONTIGFS_RANGE_BLOCKS)
		disk->blocks = 0;
	if (le32_to_cpu(disk->xattr_bytes) > CONTIGFS_XATTR_MAX_BYTES)
		disk->xattr_bytes = cpu_to_le32(CONTIGFS_XATTR_MAX_BYTES);
	if (S_ISDIR(mode) && !contigfs_ino_is_valid(le64_to_cpu(disk->parent)))
		disk->parent = cpu_to_le64(CONTIGFS_ROOT_INO);
	if (le64_to_cpu(disk->next_dir_block) > CONTIGFS_RANGE_BLOCKS)
		disk->next_dir_block = 0;
	mend_time(&disk->atime);
	mend_time(&disk->mtime);
	mend_time(&disk->ctime);
	mend_time(&disk->btime);
	if (contigfs_record_flaw(disk))
		*disk = (struct contigfs_disk_inode){};
}

bool is_lost_record(const struct contigfs_disk_inode *disk)
{
	return le16_to_cpu(disk->mode) == CONTIGFS_MODE_LOST ||
	       le16_to_cpu(disk->state) & CONTIGFS_STATE_LOST;
}

/*
 * A mount replaces a lost block of inodes by placeholders. Clearing them lets the later passes
 * treat the block like any other lost one.
 */
static void clear_lost_records(struct checker *checker, u64 block,
			       struct contigfs_disk_inode_block *inodes)
{
	bool any = false;

	for (int i = 0; i < CONTIGFS_INODES_PER_BLOCK; i++) {
		if (is_lost_record(&inodes->inodes[i])) {
			inodes->inodes[i] = (struct contigfs_disk_inode){};
			any = true;
		}
	}
	if (!any)
		return;
	problem(checker, 0, "block %llu of the inode table has lost records; clearing them", block);
	forbid_writers(checker);
	replace_block(checker, TABLE_RANGE, block, inodes, sizeof(*inodes));
}

/* Keeps a record that a mount has made up. Later passes correct its counts. */
static void accept_guess(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	problem(checker, ino, "a mount has made up its record; keeping that");
	lost(checker, (struct loss){ ino, LOSS_RECORD });
	forbid_writers(checker);
	disk->guessed = 0;
	write_record(checker, ino, disk);
}

static void check_record(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	const char *flaw = memchr_inv(disk, 0, sizeof(*disk)) ? contigfs_record_flaw(disk) : NULL;

	if (disk->mode && disk->guessed)
		accept_guess(checker, ino, disk);
	if (!flaw)
		return;
	mend_record(disk);
	problem(checker, ino, "%s; %s its record", flaw, disk->mode ? "mending" : "clearing");
	forbid_writers(checker);
	write_record(checker, ino, disk);
}

void check_records(struct checker *checker)
{
	struct contigfs_disk_inode_block inodes;
	struct contigfs_disk_inode root;

	for (u64 block = 0; next_block(checker, TABLE_RANGE, &block) && block < TABLE_BLOCKS;
	     block++) {
		if (!read_block(checker, TABLE_RANGE, block, &inodes)) {
			problem(checker, 0, "block %llu of the inode table is malformed; dropping",
				block);
			forbid_writers(checker);
			drop_blocks(checker, TABLE_RANGE, block, block + 1);
			continue;
		}
		clear_lost_records(checker, block, &inodes);
		for (int i = 0; i < CONTIGFS_INODES_PER_BLOCK; i++)
			check_record(checker, block * CONTIGFS_INODES_PER_BLOCK + i + 1,
				     &inodes.inodes[i]);
	}

	read_record(checker, CONTIGFS_ROOT_INO, &root);
	if (!S_ISDIR(le16_to_cpu(root.mode)) || !root.nlink)
		revive_inode(checker, CONTIGFS_ROOT_INO, S_IFDIR | 0700, 0);
}

/* Sets the bits of bitmap block @block for the inodes from *@next on, and advances *@next. */
static void expected_bits(const struct checker *checker, u64 block, size_t *next, u8 *bits)
{
	const struct known_inode *inodes = checker->inodes.items;
	const unsigned int rest = CONTIGFS_INODES_PER_BLOCK - 1;

	for (; *next < checker->inodes.count; ++*next) {
		u64 index = inodes[*next].ino - 1;
		u64 bit = index / CONTIGFS_INODES_PER_BLOCK - block * CONTIGFS_BITS_PER_BLOCK;

		if (bit >= CONTIGFS_BITS_PER_BLOCK)
			return;
		if (index % CONTIGFS_INODES_PER_BLOCK == rest && *next >= rest &&
		    inodes[*next - rest].ino == inodes[*next].ino - rest)
			bits[bit / BITS_PER_BYTE] |= BIT(bit % BITS_PER_BYTE);
	}
}

static void check_bitmap(struct checker *checker)
{
	size_t next = 0;

	for (u64 from = 0; !checker->error; from++) {
		struct contigfs_disk_bitmap found, wanted = {};
		u64 mapped = from, needed = U64_MAX;
		bool any_full;

		if (!next_block(checker, BITMAP_RANGE, &mapped))
			mapped = U64_MAX;
		if (next < checker->inodes.count)
			needed = (checker->inodes.items[next].ino - 1) / CONTIGFS_INODES_PER_BLOCK /
				 CONTIGFS_BITS_PER_BLOCK;
		from = min(mapped, needed);
		if (from == U64_MAX)
			return;

		expected_bits(checker, from, &next, wanted.bits);
		any_full = memchr_inv(wanted.bits, 0, sizeof(wanted.bits));
		if (from != mapped && !any_full)
			continue;
		if (read_block(checker, BITMAP_RANGE, from, &found) &&
		    !memcmp(found.bits, wanted.bits, sizeof(found.bits)))
			continue;
		problem(checker, 0, "block %llu of the inode bitmap is wrong; rebuilding it", from);
		drop_blocks(checker, BITMAP_RANGE, from, from + 1);
		if (any_full)
			write_bytes(checker, BITMAP_RANGE, from, sizeof(wanted.header), wanted.bits,
				    sizeof(wanted.bits));
	}
}

void check_allocation(struct checker *checker)
{
	const struct contigfs_disk_super *super = checker->fs.super->data;
	__le64 count = cpu_to_le64(checker->inodes.count);

	check_bitmap(checker);
	if (super->inode_count == count)
		return;
	problem(checker, 0, "there are %zu inodes, not %llu; correcting the count",
		checker->inodes.count, le64_to_cpu(super->inode_count));
	write_bytes(checker, SUPER_RANGE, 0, offsetof(struct contigfs_disk_super, inode_count),
		    &count, sizeof(count));
	atomic64_set(&checker->fs.inode_count, (s64)checker->inodes.count);
}
