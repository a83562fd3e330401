// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input is a list of edits to a sample pool, after which checksums are made right again. Using
 * the result may fail, but must neither crash nor hang; and what fsck has repaired must be sound.
 */
#include "../../kernel/flash/format.h"
#include "check.h"
#include "fuzz.h"
#include "sample.h"

#define MAX_EDITS	16
#define MAX_DEPTH	4
#define MAX_LISTED	64
#define MAX_RAW_BLOCKS	128

/* The input's first byte. */
#define USE_FIRST	BIT(0)	/* use the pool before fsck has seen it */
#define CRASHED		BIT(1)	/* leave the edits in the journal */

/* In an edit's target: one of the flash controller's own blocks. */
#define RAW		BIT(7)

struct edit {
	u8 target;
	u8 len;
	__le16 offset;
	u8 bytes[8];
} __packed;

/* The last few are holes. */
static const struct {
	u64 range, block;
} targets[] = {
	{ RANGE(SUPER, 0), 0 }, { RANGE(BITMAP, 0), 0 }, { RANGE(INODES, 0), 0 },
	{ RANGE(INODES, 0), 1 }, { RANGE(INODES, 0), 3 }, { RANGE(DIR, CONTIGFS_ROOT_INO), 0 },
	{ RANGE(DIR, SAMPLE_DIR), 0 }, { RANGE(DIR, SAMPLE_DIR), 1 }, { RANGE(DIR, SAMPLE_DIR), 2 },
	{ RANGE(DIR, SAMPLE_SUBDIR), 0 }, { RANGE(XATTR, SAMPLE_FILE), 0 },
	{ RANGE(SYMLINK, SAMPLE_SYMLINK), 0 }, { RANGE(INODES, 0), 4 }, { RANGE(DIR, 49), 0 },
	{ RANGE(DIR, SAMPLE_SUBDIR), 1 }, { RANGE(XATTR, SAMPLE_ORPHAN), 0 },
};

static struct sample sample;
static bool met_damage;

static bool went_well(int result)
{
	met_damage |= result == -EUCLEAN || result == -EIO || result == -EROFS;
	return result >= 0;
}

struct listing {
	unsigned int count;
	char names[MAX_LISTED][CONTIGFS_NAME_MAX + 1];
};

static bool list_entry_name(void *context, const struct contigfs_dirent *entry)
{
	struct listing *listing = context;

	memcpy(listing->names[listing->count++], entry->name.bytes, entry->name.len);
	return listing->count < MAX_LISTED;
}

static void use_inode(struct contigfs_attr *attr)
{
	struct contigfs_xattr xattr = { "user.new", "1", 1 };
	char buffer[CONTIGFS_SYMLINK_MAX + 1];
	struct contigfs_core *fs = &sample.fs;

	if (attr->xattr_bytes)
		went_well(contigfs_xattr_set(fs, attr, 0, &xattr, 0));
	if (S_ISLNK(attr->mode))
		went_well(contigfs_symlink_read(fs, attr->ino, buffer, sizeof(buffer)));
	attr->size /= 2;
	if (S_ISREG(attr->mode) && went_well(contigfs_truncate_begin(fs, attr, 0)))
		went_well(contigfs_truncate_finish(fs, attr->ino));
}

static void use_entry(u64 dir, const struct contigfs_name *name, unsigned int turn)
{
	struct contigfs_rename rename = { dir, *name, dir, { "new", 3 }, false, false, NULL, {} };
	struct contigfs_core *fs = &sample.fs;
	struct contigfs_attr attr;

	if (!went_well(contigfs_dir_lookup(fs, dir, name, &attr)))
		return;
	use_inode(&attr);
	if (turn % 8 == 1)
		went_well(contigfs_ns_rename(fs, &rename));
	if (turn % 4 == 2 &&
	    went_well((S_ISDIR(attr.mode) ? contigfs_ns_rmdir : contigfs_ns_unlink)(fs, dir, name,
										     rename.now)) &&
	    attr.nlink == 1)
		went_well(contigfs_inode_delete(fs, attr.ino));
}

static void use_directory(u64 dir, unsigned int depth)
{
	struct listing *listing = platform_zalloc(sizeof(*listing));
	struct contigfs_new_inode new = { .attr.mode = S_IFREG };
	u64 pos = 0;

	went_well(contigfs_dir_iterate(&sample.fs, dir, &pos, list_entry_name, listing));
	for (unsigned int i = 0; i < listing->count; i++) {
		struct contigfs_name name = { listing->names[i], strlen(listing->names[i]) };
		struct contigfs_attr attr;

		if (depth < MAX_DEPTH && !contigfs_dir_lookup(&sample.fs, dir, &name, &attr) &&
		    S_ISDIR(attr.mode))
			use_directory(attr.ino, depth + 1);
		use_entry(dir, &name, i);
	}
	went_well(contigfs_ns_create(&sample.fs, dir, &(struct contigfs_name){ "new", 3 }, &new));
	free(listing);
}

static void use_pool(void)
{
	met_damage = false;
	if (!went_well(sample_mount(&sample)))
		return;
	if (sample.fs.can_write)
		went_well(contigfs_orphans_recover(&sample.fs));
	use_directory(CONTIGFS_ROOT_INO, 0);
	sample_unmount(&sample);
}

static int run_fsck(bool repair, u64 *problems)
{
	struct check_options options = { .repair = repair, .report = repair ? NULL : stderr };
	struct check_result result;
	struct flash_message why;
	int err = check_pool(&sample.device, 1, &options, &result, &why);

	*problems = result.problems;
	return err;
}

static size_t len_of(const struct edit *edit)
{
	return 1 + edit->len % sizeof(edit->bytes);
}

static size_t offset_of(const struct edit *edit)
{
	return min(le16_to_cpu(edit->offset) % PAGE_SIZE, PAGE_SIZE - len_of(edit));
}

static void edit_file_system(const struct edit *edits, size_t count, bool crash)
{
	require(!sample_mount(&sample));
	for (const struct edit *edit = edits; edit < edits + count; edit++) {
		unsigned int target = edit->target % ARRAY_SIZE(targets);

		if (!(edit->target & RAW))
			sample_edit(&sample, targets[target].range, targets[target].block,
				    offset_of(edit), edit->bytes, len_of(edit));
	}
	if (crash) {
		require(!flash_commit(sample.fs.pool, FLASH_COMMIT_ALL));
		flash_fail(sample.fs.pool, -EIO, "crashed");
	}
	sample_unmount(&sample);
}

static struct {
	unsigned int count;
	u64 places[MAX_RAW_BLOCKS];
	struct page pages[MAX_RAW_BLOCKS] __aligned(8);
} raw;

static void find_raw_blocks(void)
{
	for (u64 block = 0; block < SAMPLE_BLOCKS && raw.count < MAX_RAW_BLOCKS; block++) {
		sample_transfer(&sample, REQ_OP_READ, block, &raw.pages[raw.count]);
		if (get_unaligned_le32(&raw.pages[raw.count]) == FLASH_MAGIC)
			raw.places[raw.count++] = block;
	}
}

/* A node's checksum is also in its parent, or in a superblock. */
static void reseal(unsigned int index, unsigned int depth)
{
	struct flash_disk_header *header = (void *)&raw.pages[index];
	const size_t start = offsetofend(struct flash_disk_header, crc);
	__le32 old = header->crc;

	header->crc = cpu_to_le32(crc32c(~0U, raw.pages[index].bytes + start, PAGE_SIZE - start));
	sample_transfer(&sample, REQ_OP_WRITE, raw.places[index], &raw.pages[index]);
	for (unsigned int i = 0; i < raw.count && depth < 3 && old != header->crc; i++) {
		void *copy =
			memmem(raw.pages[i].bytes + start, PAGE_SIZE - start, &old, sizeof(old));

		if (copy && old) {
			memcpy(copy, &header->crc, sizeof(old));
			reseal(i, depth + 1);
		}
	}
}

/* Returns whether there was any such edit. */
static bool edit_controller(const struct edit *edits, size_t count)
{
	raw.count = 0;
	for (const struct edit *edit = edits; edit < edits + count; edit++) {
		unsigned int index;

		if (!(edit->target & RAW))
			continue;
		if (!raw.count)
			find_raw_blocks();
		require(raw.count);
		index = (edit->target & ~RAW) % raw.count;
		memcpy(raw.pages[index].bytes + offset_of(edit), edit->bytes, len_of(edit));
		reseal(index, 0);
	}
	return raw.count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct edit *edits;
	bool may_be_beyond_repair;
	u64 problems;
	size_t count;
	int err;

	if (!size)
		return 0;
	edits = (const void *)(data + 1);
	count = min((size - 1) / sizeof(*edits), MAX_EDITS);
	sample_create(&sample);
	edit_file_system(edits, count, data[0] & CRASHED);
	may_be_beyond_repair = edit_controller(edits, count);
	if (data[0] & USE_FIRST)
		use_pool();

	err = run_fsck(true, &problems);
	require(!err || err == -EOPNOTSUPP || may_be_beyond_repair);
	if (!err) {
		require(!run_fsck(false, &problems) && !problems);
		use_pool();
		require(!met_damage);
	}
	sample_destroy(&sample);
	return 0;
}
