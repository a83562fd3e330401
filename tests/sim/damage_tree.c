// SPDX-License-Identifier: GPL-2.0-only
/* Changes to the tree, made as the VFS layer makes them. None of them may fail. */
#include "damage.h"

#define BATCH	32
#define TRIES	20

const char blob_filler[CONTIGFS_SYMLINK_MAX] = { [0 ... CONTIGFS_SYMLINK_MAX - 1] = 'x' };

struct file *pick_file(u16 type)
{
	for (int i = 0; i < TRIES; i++) {
		struct file *file = &world.files[get_random_u32_below(world.file_count)];

		if (file->ino && (!type || (file->mode & S_IFMT) == type))
			return file;
	}
	return type == S_IFDIR ? world.files : NULL;
}

/* Even if its own block is sound, the directory's index may be what is damaged. */
bool can_follow(const struct link *link)
{
	struct contigfs_name name = name_of(link);
	struct contigfs_attr attr;

	return can_reach(link->dir) &&
	       !contigfs_dir_lookup(&world.fs, link->dir->ino, &name, &attr);
}

bool can_reach(const struct file *file)
{
	return file == world.files || can_follow(&file->links[!file->links[0].dir]);
}

static void name_link(struct file *file, struct link *link, struct file *dir)
{
	int width = platform_one_in(2) ? MAX_NAME - 1 : 1 + get_random_u32_below(20);

	*link = (struct link){ dir };
	sprintf(link->name, "%c%0*u", 'a' + (int)(link - file->links), width, file->serial);
}

struct file *create_file(struct file *dir, u16 type)
{
	struct file *file = &world.files[world.file_count];
	struct contigfs_xattr xattr = { XATTR_NAME, blob_filler };
	struct contigfs_new_inode new = { .xattrs = &xattr };
	struct contigfs_name name;

	*file = (struct file){ .serial = ++world.file_count, .mode = type | 0644, .stride = 1 };
	if (type == S_IFLNK || platform_one_in(6))
		file->blob_len = 1 + get_random_u32_below(sizeof(blob_filler));
	if (type == S_IFLNK)
		new.target = (struct contigfs_name){ blob_filler, file->blob_len };
	else
		new.xattr_count = !!file->blob_len;
	xattr.len = file->blob_len;
	new.attr = (struct contigfs_attr){ .mode = file->mode, .gid = file->serial };

	name_link(file, file->links, dir);
	name = name_of(file->links);
	expect_success(contigfs_ns_create(&world.fs, dir->ino, &name, &new));
	file->ino = new.attr.ino;
	return file;
}

struct file_write {
	struct flash_write write;
	const struct file *file;
};

static void account(struct flash_txn *txn, const struct file *file, s64 blocks)
{
	struct contigfs_attr attr = { .ino = file->ino, .size = size_of(file) };

	expect_success(contigfs_inode_account(&world.fs, txn, &attr, CONTIGFS_SET_GROW, blocks));
}

static void write_mapped(struct flash_write *flash, struct flash_txn *txn, u32 first, u32 count,
			 u32 added)
{
	account(txn, container_of(flash, struct file_write, write)->file, added);
}

static void write_places(struct file *file, u32 place, u32 count)
{
	static struct page pages[BATCH];
	struct flash_write_block blocks[BATCH];
	struct file_write write = {
		{ .range = data_range(file), .count = count, .blocks = blocks, .mapped = write_mapped },
		file,
	};

	for (u32 i = 0; i < count; i++, place++) {
		struct block_label label = { file->serial, place, world.next_stamp++, U32_MAX };
		int claimed;

		blocks[i] = (struct flash_write_block){ (u64)place * file->stride, &pages[i] };
		claimed = flash_claim_block(world.fs.pool, data_range(file), blocks[i].block, 0);
		expect(claimed >= 0, "cannot claim a block: %s", strerror(-claimed));
		write.write.claimed += claimed;
		memcpy(&pages[i], &label, sizeof(label));
		file->stamps[place] = label.stamp;
	}
	flash_write_submit(world.fs.pool, &write.write, FLASH_WAIT);
	expect_success(write.write.error);
}

static void punch_or_reserve(struct file *file, u32 place, u32 count, u32 stamp)
{
	struct flash_txn txn;
	u64 changed = 0;

	expect_success(flash_txn_begin(world.fs.pool, &txn, 0));
	for (; count--; place++) {
		u64 block = (u64)place * file->stride, end = block + 1;

		while (block < end)
			expect_success((stamp == STAMP_HOLE ? flash_trim : flash_reserve)(
				&txn, data_range(file), &block, end, &changed));
		if (stamp == STAMP_HOLE || file->stamps[place] == STAMP_HOLE)
			file->stamps[place] = stamp;
	}
	account(&txn, file, stamp == STAMP_HOLE ? -(s64)changed : (s64)changed);
	flash_txn_end(&txn);
}

void fill_places(struct file *file, u32 place, u32 count, u32 stamp)
{
	for (u32 step; count; place += step, count -= step) {
		step = min_t(u32, count, BATCH);
		if (stamp == STAMP_FIRST)
			write_places(file, place, step);
		else
			punch_or_reserve(file, place, step, stamp);
	}
}

void grow_file(struct file *file, u32 places, u32 stride, u32 stamp)
{
	file->stride = stride;
	file->places = places;
	file->stamps = platform_zalloc(places * sizeof(*file->stamps));
	fill_places(file, 0, places, stamp);
}

static void shrink_file(struct file *file)
{
	struct contigfs_attr attr = { .ino = file->ino };

	file->places = get_random_u32_below(file->places);
	attr.size = size_of(file);
	expect_success(contigfs_truncate_begin(&world.fs, &attr, 0));
	expect_success(contigfs_truncate_finish(&world.fs, file->ino));
}

void remove_link(struct file *file, struct link *link)
{
	struct contigfs_name name = name_of(link);
	struct contigfs_attr attr;

	expect_success(contigfs_ns_unlink(&world.fs, link->dir->ino, &name, (struct timespec64){}));
	link->dir = NULL;
	if (!contigfs_inode_load(&world.fs, file->ino, &attr) && !attr.nlink)
		expect_success(contigfs_inode_delete(&world.fs, file->ino));
	if (!file->links[0].dir && !file->links[1].dir)
		file->ino = 0;
}

static void toggle_link(struct file *file)
{
	struct link *link = &file->links[platform_one_in(3)];
	struct file *dir = link->dir ?: pick_file(S_IFDIR);
	struct contigfs_name name;

	if (link->dir ? link->depends || !can_follow(link) : !can_reach(dir))
		return;
	if (link->dir) {
		remove_link(file, link);
		return;
	}
	name_link(file, link, dir);
	name = name_of(link);
	expect_success(contigfs_ns_link(&world.fs, dir->ino, &name, file->ino, (struct timespec64){}));
}

static void create_something(void)
{
	static const u16 types[] = { S_IFDIR, S_IFLNK, S_IFIFO, S_IFREG, S_IFREG, S_IFREG, S_IFREG };
	/* Some directories are to take several blocks. */
	struct file *dir = platform_one_in(2) ? &world.files[1] : pick_file(S_IFDIR), *file;

	if (world.file_count == MAX_FILES || !can_reach(dir))
		return;
	file = create_file(dir, types[get_random_u32_below(ARRAY_SIZE(types))]);
	if (S_ISREG(file->mode) && !platform_one_in(8))
		grow_file(file, 1 + get_random_u32_below(4), platform_one_in(4) ? 1000 : 1, STAMP_FIRST);
}

void change_tree(void)
{
	static const u32 stamps[] = { STAMP_FIRST, STAMP_FIRST, STAMP_HOLE, STAMP_RESERVED };
	struct file *file = pick_file(S_IFREG);
	u32 choice = get_random_u32_below(10);

	if (choice < 5) {
		create_something();
	} else if (!file || file->depends || !can_reach(file)) {
		return;
	} else if (choice < 7) {
		toggle_link(file);
	} else if (file->places && platform_one_in(8)) {
		shrink_file(file);
	} else if (file->places) {
		u32 place = get_random_u32_below(file->places);

		fill_places(file, place, 1 + get_random_u32_below(min(file->places - place, 400U)),
			    stamps[get_random_u32_below(ARRAY_SIZE(stamps))]);
	}
}
