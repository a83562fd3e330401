// SPDX-License-Identifier: GPL-2.0-only
/* Directories must be sound trees, whose entries lead to inodes in use. */
#include "checker.h"

#define ANY_LEVEL	(-1)

struct tree_walk {
	struct checker *checker;
	u64 range;
	u64 block_limit;
	u64 nodes;
	entry_array entries;
};

static bool walk_leaf(struct tree_walk *walk, const struct contigfs_disk_dir_node *leaf, u64 low,
		      u64 end)
{
	entry_array *entries = &walk->entries;
	size_t first = entries->count;

	return !contigfs_dir_node_is_partial(leaf) &&
	       collect_entries(walk->checker, leaf, entries) &&
	       entries->items[first].cookie >= low &&
	       entries->items[entries->count - 1].cookie < end;
}

/* Each step down lowers the level and narrows the bounds, so no node is accepted twice. */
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
			       i ? le64_to_cpu(children[i].cookie) : low,
			       i + 1 < count ? le64_to_cpu(children[i + 1].cookie) : end))
			return false;
	return true;
}

void set_parent(struct known_inode *inode, u64 dir, const char *name)
{
	inode->parent = dir;
	free(inode->name);
	inode->name = S_ISDIR(inode->mode) ? kstrdup(name, GFP_KERNEL | __GFP_NOFAIL) : NULL;
}

static void check_entry(struct checker *checker, struct known_inode *dir, const struct entry *entry)
{
	struct known_inode *target = find_inode(checker, entry->ino);

	/* If changes were lost, an old entry may lead to an inode number that has been reused. */
	if (!target || (checker->uncertain && entry->type != contigfs_mode_to_type(target->mode))) {
		problem(checker, dir->ino, "an entry leads to %s inode %llu; removing it",
			target ? "reused" : "free", entry->ino);
		lost(checker, (struct loss){ dir->ino, LOSS_FILE, .name = entry->name });
		remove_entry(checker, dir->ino, entry->name);
		return;
	}
	if (S_ISDIR(target->mode) && (target->names || target->ino == CONTIGFS_ROOT_INO)) {
		problem(checker, dir->ino,
			"an entry is a second name for directory %llu; removing it", entry->ino);
		lost(checker, (struct loss){ dir->ino, LOSS_ENTRY, .name = entry->name });
		remove_entry(checker, dir->ino, entry->name);
		return;
	}
	if (entry->type != contigfs_mode_to_type(target->mode)) {
		problem(checker, dir->ino,
			"the entry for inode %llu has the wrong type; correcting it", entry->ino);
		change_entry(checker, dir->ino, entry->name, entry->ino,
			     contigfs_mode_to_type(target->mode));
	}
	if (!target->names++)
		set_parent(target, dir->ino, entry->name);
	dir->subdirs += S_ISDIR(target->mode);
}

static bool walk_tree(struct tree_walk *walk, u64 ino)
{
	u64 blocks = count_blocks(walk->checker, walk->range);
	struct contigfs_disk_inode disk;

	read_record(walk->checker, ino, &disk);
	walk->block_limit = le64_to_cpu(disk.next_dir_block);
	walk->nodes = 0;
	free_entries(&walk->entries);
	if (blocks && (!disk.nlink || !walk_node(walk, 0, ANY_LEVEL, 0, CONTIGFS_DIR_END_COOKIE)))
		return false;
	return walk->nodes == blocks && le64_to_cpu(disk.blocks) == blocks &&
	       le64_to_cpu(disk.size) == blocks << CONTIGFS_BLOCK_SHIFT;
}

/* An entry for a directory whose record names another parent. */
struct stray {
	struct known_inode *dir;
	struct entry entry;
};

typedef ARRAY_OF(struct stray) stray_array;

static void check_directory(struct checker *checker, struct known_inode *dir, stray_array *strays)
{
	struct tree_walk walk = { checker, contigfs_range(CONTIGFS_KIND_DIR, dir->ino) };

	if (!walk_tree(&walk, dir->ino)) {
		rebuild_directory(checker, dir->ino);
		succeeded(checker, walk_tree(&walk, dir->ino) ? 0 : -EUCLEAN);
	}
	array_for_each(entry, &walk.entries) {
		const struct known_inode *target = find_inode(checker, entry->ino);

		if (target && S_ISDIR(target->mode) && target->recorded_parent != dir->ino) {
			*array_append(strays) = (struct stray){ dir, *entry };
			entry->name = NULL;
		} else {
			check_entry(checker, dir, entry);
		}
	}
	free_entries(&walk.entries);
}

/* A directory may have only one name. The one in its recorded parent is checked first, and wins. */
void check_directories(struct checker *checker)
{
	stray_array strays = {};

	array_for_each(inode, &checker->inodes)
		if (S_ISDIR(inode->mode))
			check_directory(checker, inode, &strays);
	array_for_each(stray, &strays) {
		check_entry(checker, stray->dir, &stray->entry);
		free(stray->entry.name);
	}
	free(strays.items);
}
