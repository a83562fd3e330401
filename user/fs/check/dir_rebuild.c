// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rebuilding a directory in place. Its sound leaves stay where they are, and get a new index, which
 * takes effect when its root is written. The entries of any other leaf are then added one by one.
 * At every step, each name that could be read is in some block of the directory.
 */
#include "checker.h"

#define CHILD_SIZE	sizeof(struct contigfs_disk_dir_child)
#define MAX_CHILDREN	(sizeof_field(struct contigfs_disk_dir_node, items) / CHILD_SIZE)

struct subtree {
	u64 low, high;		/* its first and its last cookie */
	u64 block;
};

typedef ARRAY_OF(u64) block_array;

struct rebuild {
	struct checker *checker;
	u64 ino;
	u64 range;
	u64 blocks;				/* that it had */
	u64 next_block;

	ARRAY_OF(struct subtree) leaves;	/* that can stay */
	block_array strays;			/* leaves that cannot */
	block_array readable;			/* sorted */
	block_array indexes;
	block_array junk;
	bool has_partial;			/* a mount has replaced a lost node */
};

static void sort_leaf(struct rebuild *rebuild, const struct contigfs_disk_dir_node *leaf, u64 block)
{
	entry_array entries = {};

	rebuild->has_partial |= contigfs_dir_node_is_partial(leaf);
	if (!leaf->bytes)
		*array_append(&rebuild->junk) = block;
	else if (!contigfs_dir_node_is_partial(leaf) &&
		 collect_entries(rebuild->checker, leaf, &entries))
		*array_append(&rebuild->leaves) = (struct subtree){
			.low = contigfs_cookie_base(entries.items[0].cookie),
			.high = contigfs_cookie_base(entries.items[entries.count - 1].cookie),
			.block = block,
		};
	else
		*array_append(&rebuild->strays) = block;
	free_entries(&entries);
}

static void set_overlaps_aside(struct rebuild *rebuild)
{
	struct subtree *leaves = rebuild->leaves.items;
	size_t kept = 0;

	array_sort(&rebuild->leaves, compare_first_u64);
	array_for_each(leaf, &rebuild->leaves) {
		if (kept && leaf->low <= leaves[kept - 1].high)
			*array_append(&rebuild->strays) = leaf->block;
		else
			leaves[kept++] = *leaf;
	}
	rebuild->leaves.count = kept;
}

static void survey(struct rebuild *rebuild)
{
	struct contigfs_disk_dir_node node;

	for (u64 block = 0; next_block(rebuild->checker, rebuild->range, &block); block++) {
		rebuild->next_block = block + 1;
		rebuild->blocks++;
		if (!read_block(rebuild->checker, rebuild->range, block, &node)) {
			*array_append(&rebuild->junk) = block;
			continue;
		}
		*array_append(&rebuild->readable) = block;
		if (node.level)
			*array_append(&rebuild->indexes) = block;
		else
			sort_leaf(rebuild, &node, block);
	}
	set_overlaps_aside(rebuild);
}

/*
 * Whether names are lost. They are not if every missing one of the @recorded blocks was an index.
 */
static bool has_lost_leaves(struct rebuild *rebuild, u64 recorded)
{
	const block_array *readable = &rebuild->readable;
	u64 explained = readable->count + (readable->count && readable->items[0]);
	struct contigfs_disk_dir_node node;

	array_for_each(block, &rebuild->indexes) {
		const struct contigfs_disk_dir_child *children = (const void *)node.items;

		if (!read_block(rebuild->checker, rebuild->range, *block, &node))
			return true;
		for (size_t i = 0; i < le16_to_cpu(node.bytes) / CHILD_SIZE; i++) {
			u64 child = le64_to_cpu(children[i].block);

			if (array_find(readable, &child, compare_first_u64))
				continue;
			if (le16_to_cpu(node.level) == 1)
				return true;
			explained++;
		}
	}
	return explained < recorded;
}

static int swap_node(struct contigfs_op *op, const struct rebuild *rebuild, u64 block,
		     const struct contigfs_disk_dir_node *node)
{
	struct contigfs_record record;
	struct flash_meta *meta;
	u64 freed = 0, from = block;
	int err;

	err = contigfs_record_get(op, rebuild->ino, &record) ?: contigfs_op_begin(op);
	err = err ?: flash_trim(&op->txn, rebuild->range, &from, block + 1, &freed);
	if (!err && node)
		err = contigfs_block_create(op, rebuild->range, block, &meta);
	if (err)
		return err;
	if (node)
		memcpy(meta->data + sizeof(node->header), &node->level, CONTIGFS_BLOCK_PAYLOAD);
	contigfs_record_add_blocks(op, &record, !!node - (s64)freed);
	if (node) {
		contigfs_record_lock(op, &record)->next_dir_block =
			cpu_to_le64(rebuild->next_block);
		contigfs_record_unlock(op);
	}
	return 0;
}

/* Puts @node, or with NULL a hole, in the place of @block. The record follows in the same step. */
static void put_node(struct rebuild *rebuild, u64 block, const struct contigfs_disk_dir_node *node)
{
	struct checker *checker = rebuild->checker;
	struct contigfs_op op;

	contigfs_op_init(&op, &checker->fs);
	succeeded(checker,
		  contigfs_op_end(&op, checker->error ?: swap_node(&op, rebuild, block, node)));
}

/* A leaf in block 0 would be overwritten by the new root. */
static void move_from_root(struct rebuild *rebuild, u64 *block)
{
	struct contigfs_disk_dir_node node;

	if (*block || !read_block(rebuild->checker, rebuild->range, 0, &node))
		return;
	*block = rebuild->next_block++;
	put_node(rebuild, *block, &node);
}

/* Each level overwrites the one below it in @rebuild->leaves. */
static void write_index(struct rebuild *rebuild)
{
	struct subtree *trees = rebuild->leaves.items;
	size_t count = rebuild->leaves.count;

	for (u16 level = 1; count; level++) {
		size_t below = count;
		bool is_root = below <= MAX_CHILDREN;

		count = 0;
		for (size_t first = 0; first < below; first += MAX_CHILDREN) {
			struct contigfs_disk_dir_node node = { .level = cpu_to_le16(level) };
			struct contigfs_disk_dir_child *children = (void *)node.items;
			size_t taken = min(below - first, MAX_CHILDREN);
			u64 block = is_root ? 0 : rebuild->next_block++;

			for (size_t i = 0; i < taken; i++) {
				children[i].cookie = cpu_to_le64(i ? trees[first + i].low : 0);
				children[i].block = cpu_to_le64(trees[first + i].block);
			}
			node.bytes = cpu_to_le16(taken * CHILD_SIZE);
			put_node(rebuild, block, &node);
			if (!is_root)
				trees[count++] = (struct subtree){ trees[first].low,
								   .block = block };
		}
	}
}

/* Entries can be added only below a root. So this makes a root that holds the first stray entry. */
static void write_starter(struct rebuild *rebuild)
{
	struct contigfs_disk_dir_node node;
	struct contigfs_disk_dirent *first = (void *)node.items;
	unsigned int size;
	struct contigfs_name name;

	if (!read_block(rebuild->checker, rebuild->range, rebuild->strays.items[0], &node))
		return;
	size = contigfs_dirent_size(first->name_len);
	name = (struct contigfs_name){ first->name, first->name_len };
	first->cookie = cpu_to_le64(contigfs_name_cookie(&rebuild->checker->fs, &name));
	node.bytes = cpu_to_le16(size);
	node.flags = 0;
	memset(node.items + size, 0, sizeof(node.items) - size);
	put_node(rebuild, 0, &node);
}

static void write_root(struct rebuild *rebuild)
{
	if (rebuild->leaves.count == 1 && !rebuild->leaves.items->block)
		return;
	array_for_each(leaf, &rebuild->leaves)
		move_from_root(rebuild, &leaf->block);
	array_for_each(stray, &rebuild->strays)
		move_from_root(rebuild, stray);
	if (rebuild->leaves.count)
		write_index(rebuild);
	else if (rebuild->strays.count)
		write_starter(rebuild);
	else
		put_node(rebuild, 0, NULL);
}

static void drop_all_but_root(struct rebuild *rebuild, const block_array *blocks)
{
	array_for_each(block, blocks)
		if (*block)
			put_node(rebuild, *block, NULL);
}

static void absorb(struct rebuild *rebuild, u64 stray)
{
	struct checker *checker = rebuild->checker;
	struct contigfs_disk_dir_node node;
	entry_array entries = {};

	if (!succeeded(checker, read_block(checker, rebuild->range, stray, &node) ? 0 : -EIO))
		return;
	collect_entries(checker, &node, &entries);
	/* A name in a partial leaf was given after the damage, so it is the later one. */
	array_for_each(entry, &entries)
		if (!add_entry(checker, rebuild->ino, entry->name, entry->ino, entry->type) &&
		    contigfs_dir_node_is_partial(&node))
			change_entry(checker, rebuild->ino, entry->name, entry->ino, entry->type);
	free_entries(&entries);
	put_node(rebuild, stray, NULL);
}

void rebuild_directory(struct checker *checker, u64 ino)
{
	struct rebuild rebuild = { checker, ino, contigfs_range(CONTIGFS_KIND_DIR, ino),
				   .next_block = 1 };
	struct contigfs_disk_inode disk;

	problem(checker, ino, "the directory is not sound; rebuilding it");
	survey(&rebuild);
	read_record(checker, ino, &disk);
	if (rebuild.has_partial || has_lost_leaves(&rebuild, le64_to_cpu(disk.blocks)))
		lost(checker, (struct loss){ ino, LOSS_ENTRIES });
	/* For a while, the names in those leaves cannot be looked up, or are there twice. */
	if (rebuild.strays.count)
		forbid_writers(checker);

	disk.blocks = cpu_to_le64(rebuild.blocks);
	disk.size = cpu_to_le64(rebuild.blocks << CONTIGFS_BLOCK_SHIFT);
	disk.next_dir_block = cpu_to_le64(rebuild.next_block);
	set_links(&disk, max(le32_to_cpu(disk.nlink), 2U));
	write_record(checker, ino, &disk);

	write_root(&rebuild);
	drop_all_but_root(&rebuild, &rebuild.indexes);
	drop_all_but_root(&rebuild, &rebuild.junk);
	array_for_each(stray, &rebuild.strays)
		absorb(&rebuild, *stray);

	free(rebuild.leaves.items);
	free(rebuild.strays.items);
	free(rebuild.readable.items);
	free(rebuild.indexes.items);
	free(rebuild.junk.items);
}
