// SPDX-License-Identifier: GPL-2.0-only
#include "sample.h"

static struct sim_machine original;

static u64 create(struct contigfs_core *fs, u64 dir, const char *text, u16 type)
{
	static char filler[300] = { [0 ... 299] = 'x' };
	struct contigfs_xattr xattr = { "user.sample", filler, sizeof(filler) };
	struct contigfs_name name = { text, text ? strlen(text) : 0 };
	struct contigfs_new_inode new = {
		.attr.mode = type | 0644,
		.target = { filler, sizeof(filler) },
		.xattrs = &xattr,
		.xattr_count = type == S_IFREG,
	};

	if (text)
		platform_assert(!contigfs_ns_create(fs, dir, &name, &new));
	else
		platform_assert(!contigfs_ns_tmpfile(fs, &new));
	return new.attr.ino;
}

/* Each block is filled with a letter of its own. */
static void write_data(struct contigfs_core *fs, u64 ino, u32 count, char letter)
{
	struct contigfs_attr attr = { .ino = ino, .size = count * PAGE_SIZE };
	static struct page page;
	struct flash_txn txn;

	for (u32 i = 0; i < count; i++) {
		struct flash_write write = {
			.range = contigfs_range(CONTIGFS_KIND_DATA, ino),
			.count = 1,
			.blocks = &(struct flash_write_block){ .block = i, .page = &page },
		};

		memset(&page, letter + (int)i, sizeof(page));
		flash_write_submit(fs->pool, &write, FLASH_WAIT);
		platform_assert(!write.error);
	}
	platform_assert(!flash_txn_begin(fs->pool, &txn, 0));
	platform_assert(!contigfs_inode_account(fs, &txn, &attr, CONTIGFS_SET_GROW, count));
	flash_txn_end(&txn);
}

/* Enough to give the map a second level. */
static void reserve_blocks(struct contigfs_core *fs, u64 ino)
{
	struct contigfs_attr attr = { .ino = ino };

	for (u64 block = 0, added = 0; block < 400; added = 0) {
		struct flash_txn txn;

		platform_assert(!flash_txn_begin(fs->pool, &txn, 0));
		platform_assert(!flash_reserve(&txn, RANGE(DATA, ino), &block, 400, &added));
		platform_assert(!contigfs_inode_account(fs, &txn, &attr, 0, (s64)added));
		flash_txn_end(&txn);
	}
}

static void populate(struct contigfs_core *fs)
{
	char name[CONTIGFS_NAME_MAX];

	create(fs, CONTIGFS_ROOT_INO, "dir", S_IFDIR);
	create(fs, SAMPLE_DIR, "sub", S_IFDIR);
	write_data(fs, create(fs, SAMPLE_SUBDIR, "file", S_IFREG), 3, 'A');
	create(fs, CONTIGFS_ROOT_INO, "symlink", S_IFLNK);
	create(fs, 0, NULL, S_IFREG);
	reserve_blocks(fs, create(fs, 0, NULL, S_IFREG));
	for (int i = 0; i < SAMPLE_DIR_NAMES; i++) {
		snprintf(name, sizeof(name), "%0200d", i);
		create(fs, SAMPLE_DIR, name, S_IFIFO);
	}
	platform_assert(create(fs, CONTIGFS_ROOT_INO, "last", S_IFREG) == SAMPLE_LAST);
	write_data(fs, SAMPLE_LAST, 1, 'D');
}

static void make_original(void)
{
	struct flash_format_options format = { .uuid = { 1 }, .segment_blocks = 8 };
	struct flash_open_options options = {};
	struct contigfs_core fs;
	struct flash_message why;
	struct flash_pool *pool;
	const char *text;

	platform_seed(1);
	platform_quiet = true;
	sim_add_disk(&original, SAMPLE_BLOCKS, SECTOR_SIZE);
	platform_assert(!flash_format(original.devices, 1, &format, &why));
	platform_assert(!flash_open(original.devices, 1, &options, &pool, &why));
	platform_assert(!contigfs_core_format(pool, &(struct contigfs_attr){ .mode = 0755 }));
	platform_assert(!contigfs_core_open(&fs, pool, &text));
	populate(&fs);
	contigfs_core_close(&fs);
	platform_assert(!flash_close(pool));
}

void sample_create(struct sample *sample)
{
	if (!original.count)
		make_original();
	platform_seed(2);
	overlay_init(&sample->overlay, original.devices[0].bdev);
	sample->device = (struct flash_device){ &sample->overlay.bdev, "sample" };
}

void sample_destroy(struct sample *sample)
{
	overlay_destroy(&sample->overlay);
}

int sample_mount(struct sample *sample)
{
	struct flash_message why;
	struct flash_pool *pool;
	const char *text;
	int err;

	err = flash_open(&sample->device, 1, &(struct flash_open_options){}, &pool, &why);
	if (err)
		return err;
	err = contigfs_core_open(&sample->fs, pool, &text);
	if (err)
		flash_close(pool);
	return err;
}

void sample_unmount(struct sample *sample)
{
	contigfs_core_close(&sample->fs);
	flash_close(sample->fs.pool);
}

void sample_edit(struct sample *sample, u64 range, u64 block, size_t offset, const void *bytes,
		 size_t len)
{
	struct flash_meta *meta;
	struct flash_txn txn;

	platform_assert(!flash_txn_begin(sample->fs.pool, &txn, 1));
	if (flash_meta_get(sample->fs.pool, range, block, &meta))
		platform_assert(!flash_meta_create(&txn, range, block, &meta));
	memcpy(meta->data + offset, bytes, len);
	flash_meta_dirty(&txn, meta);
	flash_meta_put(meta);
	flash_txn_end(&txn);
}

void sample_transfer(struct sample *sample, blk_opf_t operation, u64 block, struct page *page)
{
	struct bio_vec vec;
	struct bio bio;

	bio_init(&bio, sample->device.bdev, &vec, 1, operation);
	bio.bi_iter.bi_sector = block * (PAGE_SIZE >> SECTOR_SHIFT);
	__bio_add_page(&bio, page, PAGE_SIZE, 0);
	platform_assert(!submit_bio_wait(&bio));
}
