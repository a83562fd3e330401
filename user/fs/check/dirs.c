// SPDX-License-Identifier: GPL-2.0-only
/* Directories. One whose tree is not sound is built anew from the leaves that it has left. */
#include "checker.h"

#define ANY_LEVEL	(-1)

struct tree_walk {
	struct checker *checker;
	u64 range;
	u64 block_limit;
	u64 nodes;
	entry_array entries;
};

static struct contigfs_name name_of(const char *text)
{
	return (struct contigfs_name){ text, strlen(text) };
}

static void collect_entries(entry_array *entries, const struct contigfs_disk_dir_node *leaf)
{
	for (unsigned int offset = 0; offset < le16_to_cpu(leaf->bytes);) {
		const struct contigfs_disk_dirent *disk = (const void *)leaf->items + offset;

		*array_append(entries) = (struct entry){
			.key = le64_to_cpu(disk->key),
			.ino = le64_to_cpu(disk->ino),
			.type = disk->type,
			.name = memcpy(platform_zalloc(disk->name_len + 1), disk->name,
				       disk->name_len),
		};
		offset += contigfs_dirent_size(disk->name_len);
	}
}

static void free_entries(entry_array *entries)
{
	array_for_each(entry, entries)
		free(entry->name);
	free(entries->items);
	*entries = (entry_array){};
}

static bool walk_leaf(struct tree_walk *walk, const struct contigfs_disk_dir_node *leaf, u64 low,
		      u64 end)
{
	size_t first = walk->entries.count;

	collect_entries(&walk->entries, leaf);
	for (size_t i = first; i < walk->entries.count; i++) {
		const struct entry *entries = walk->entries.items;
		struct contigfs_name name = name_of(entries[i].name);
		u64 base = contigfs_key_base(entries[i].key);

		if (base < low || base >= end ||
		    base != contigfs_name_key(&walk->checker->fs, &name))
			return false;
		for (size_t same = i; same > first && entries[same - 1].key >= base; same--)
			if (!strcmp(entries[same - 1].name, entries[i].name))
				return false;
	}
	return true;
}

/* Levels fall and bounds narrow, so no node is accepted twice. */
static bool walk_node(struct tree_walk *walk, u64 block, int level, u64 low, u64 end)
{
	const struct contigfs_disk_dir_child *children;
	struct contigfs_disk_dir_node node;
	unsigned int count;

	if (block >= walk->block_limit || low >= end ||
	    !read_block(walk->checker, walk->range, block, &node) ||
	    (level != ANY_LEVEL && level != le16_to_cpu(node.level)))
		return false;
	walk->nodes++;
	if (!node.level)
		return walk_leaf(walk, &node, low, end);

	children = (const void *)node.items;
	count = le16_to_cpu(node.bytes) / sizeof(*children);
	for (unsigned int i = 0; i < count; i++)
		if (!walk_node(walk, le64_to_cpu(children[i].block), le16_to_cpu(node.level) - 1,
			       i ? le64_to_cpu(children[i].key) : low,
			       i + 1 < count ? le64_to_cpu(children[i + 1].key) : end))
			return false;
	return true;
}

bool add_entry(struct checker *checker, u64 dir, const char *text, u64 ino, u8 type)
{
	struct contigfs_name name = name_of(text);
	struct contigfs_cursor cursor;
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, &checker->fs);
	err = checker->error ?: contigfs_dir_find(&op, dir, &name, &cursor);
	if (!err)
		err = contigfs_dir_prepare_insert(&op, &cursor) ?: contigfs_op_begin(&op);
	if (!err)
		err = contigfs_dir_insert(&op, &cursor, ino, type);
	err = contigfs_op_end(&op, err);
	return err != -EEXIST && succeeded(checker, err);
}

/* With @type 0, the entry goes. */
static void change_entry(struct checker *checker, u64 dir, const char *text, u8 type)
{
	struct contigfs_name name = name_of(text);
	struct contigfs_cursor cursor;
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, &checker->fs);
	err = checker->error ?: contigfs_dir_find(&op, dir, &name, &cursor);
	if (!err)
		err = cursor.ino ? contigfs_op_begin(&op) : -ENOENT;
	if (!err && type)
		contigfs_dir_repoint(&op, &cursor, cursor.ino, type);
	else if (!err)
		err = contigfs_dir_remove(&op, &cursor);
	succeeded(checker, contigfs_op_end(&op, err));
}

void remove_entry(struct checker *checker, u64 dir, const char *name)
{
	change_entry(checker, dir, name, 0);
}

static void rebuild(struct tree_walk *walk, u64 ino, struct contigfs_disk_inode *disk)
{
	struct checker *checker = walk->checker;
	struct contigfs_disk_dir_node node;
	entry_array salvaged = {};
	u64 readable = 0;

	problem(checker, ino, "the directory is not sound; rebuilding it");
	for (u64 block = 0; next_block(checker, walk->range, &block); block++) {
		if (!read_block(checker, walk->range, block, &node))
			continue;
		readable++;
		if (!node.level)
			collect_entries(&salvaged, &node);
	}
	if (readable < le64_to_cpu(disk->blocks))
		lost(checker, ino, NULL, "a part of the directory; see /lost+found for its files");

	drop_blocks(checker, walk->range, 0, FLASH_RANGE_BLOCKS);
	disk->size = 0;
	disk->blocks = 0;
	disk->next_dir_block = 0;
	set_links(disk, max(le32_to_cpu(disk->nlink), 2U));
	write_record(checker, ino, disk);

	free_entries(&walk->entries);
	array_for_each(entry, &salvaged) {
		if (add_entry(checker, ino, entry->name, entry->ino, entry->type))
			*array_append(&walk->entries) = *entry;
		else
			free(entry->name);
	}
	free(salvaged.items);
}

static void check_entry(struct checker *checker, struct known_inode *dir, const struct entry *entry)
{
	struct known_inode *target = find_inode(checker, entry->ino);

	if (!target) {
		problem(checker, dir->ino, "an entry leads to free inode %llu; removing it",
			entry->ino);
		lost(checker, dir->ino, entry->name, "the whole file");
		remove_entry(checker, dir->ino, entry->name);
		return;
	}
	if (S_ISDIR(target->mode) && (target->names || target->ino == CONTIGFS_ROOT_INO)) {
		problem(checker, dir->ino,
			"an entry is a second name for directory %llu; removing it", entry->ino);
		remove_entry(checker, dir->ino, entry->name);
		return;
	}
	if (entry->type != contigfs_mode_to_type(target->mode)) {
		problem(checker, dir->ino,
			"the entry for inode %llu has the wrong type; correcting it", entry->ino);
		change_entry(checker, dir->ino, entry->name, contigfs_mode_to_type(target->mode));
	}
	if (!target->names++)
		target->parent = dir->ino;
	dir->subdirs += S_ISDIR(target->mode);
}

void check_directory(struct checker *checker, struct known_inode *dir)
{
	struct tree_walk walk = { .checker = checker };
	struct contigfs_disk_inode disk;
	u64 blocks;

	read_record(checker, dir->ino, &disk);
	walk.range = contigfs_range(CONTIGFS_KIND_DIR, dir->ino);
	walk.block_limit = le64_to_cpu(disk.next_dir_block);
	blocks = count_blocks(checker, walk.range);

	if ((blocks && !walk_node(&walk, 0, ANY_LEVEL, 0, CONTIGFS_DIR_END_KEY)) ||
	    walk.nodes != blocks || le64_to_cpu(disk.blocks) != blocks ||
	    le64_to_cpu(disk.size) != blocks << CONTIGFS_BLOCK_SHIFT || (blocks && !disk.nlink))
		rebuild(&walk, dir->ino, &disk);

	array_for_each(entry, &walk.entries)
		check_entry(checker, dir, entry);
	free_entries(&walk.entries);
}

struct name_search {
	u64 ino;
	char *name;
};

static bool match_ino(void *context, const struct contigfs_dirent *entry)
{
	struct name_search *search = context;

	if (entry->ino == search->ino)
		search->name = strndup(entry->name.bytes, entry->name.len);
	return !search->name;
}

char *name_in(struct checker *checker, u64 dir, u64 ino)
{
	struct name_search search = { .ino = ino };
	u64 pos = 0;

	contigfs_dir_iterate(&checker->fs, dir, &pos, match_ino, &search);
	return search.name;
}
