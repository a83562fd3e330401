// SPDX-License-Identifier: GPL-2.0-only
/*
 * Changing directories. A full node splits, and an empty one is freed unless it
 * is partial. Nodes never merge, so that a removal needs no block beyond its path.
 */
#include "private.h"

#define CHILD_SIZE	((unsigned int)sizeof(struct contigfs_disk_dir_child))

static u64 dir_range(const struct contigfs_cursor *cursor)
{
	return contigfs_range(CONTIGFS_KIND_DIR, cursor->dir.ino);
}

static bool has_room(const struct contigfs_disk_dir_node *node, unsigned int size)
{
	return le16_to_cpu(node->bytes) + size <= sizeof(node->items);
}

/* How many nodes, from the leaf up, an insertion has to split. */
static unsigned int count_splits(const struct contigfs_cursor *cursor)
{
	unsigned int size = contigfs_dirent_size(cursor->name.len);
	unsigned int level = 0;

	while (level < cursor->height && !has_room(cursor->path[level].meta->data, size)) {
		size = CHILD_SIZE;
		level++;
	}
	return level;
}

static u64 next_block(const struct contigfs_cursor *cursor)
{
	return cursor->height ? le64_to_cpu(cursor->dir.disk->next_dir_block) : 0;
}

int contigfs_dir_prepare_insert(struct contigfs_op *op, const struct contigfs_cursor *cursor)
{
	unsigned int blocks = count_splits(cursor);

	if (cursor->ino)
		return -EEXIST;
	if (!cursor->dir.nlink)
		return -ENOENT;
	if (!cursor->cookie || blocks > CONTIGFS_DIR_MAX_LEVEL)
		return -ENOSPC;
	if (blocks == cursor->height)
		blocks++;
	if (le64_to_cpu(cursor->dir.disk->next_dir_block) + blocks > CONTIGFS_RANGE_BLOCKS)
		return -ENOSPC;
	contigfs_op_will_create(op, dir_range(cursor), next_block(cursor), blocks);
	return cursor->partial && op->fs->can_write ? flash_mark_losses(op->fs->pool) : 0;
}

static int create_node(struct contigfs_op *op, struct contigfs_cursor *cursor, unsigned int level,
		       struct flash_meta **meta)
{
	u64 block = next_block(cursor);
	struct contigfs_disk_dir_node *node;
	int err;

	err = contigfs_block_create(op, dir_range(cursor), block, meta);
	if (err)
		return err;
	node = (*meta)->data;
	node->level = cpu_to_le16(level);

	contigfs_record_lock(op, &cursor->dir)->next_dir_block = cpu_to_le64(block + 1);
	contigfs_record_unlock(op);
	contigfs_record_add_blocks(op, &cursor->dir, 1);
	return 0;
}

/* Returns @size new bytes at @step, for the caller to fill. */
static void *make_room(struct contigfs_op *op, const struct contigfs_cursor_step *step,
		      unsigned int size)
{
	struct contigfs_disk_dir_node *node = step->meta->data;
	u8 *room = node->items + step->offset;

	memmove(room + size, room, le16_to_cpu(node->bytes) - step->offset);
	le16_add_cpu(&node->bytes, size);
	flash_meta_dirty(&op->txn, step->meta);
	return room;
}

static void cut_items(struct contigfs_op *op, struct flash_meta *meta, unsigned int offset,
		      unsigned int size)
{
	struct contigfs_disk_dir_node *node = meta->data;
	unsigned int left = le16_to_cpu(node->bytes) - size;

	memmove(node->items + offset, node->items + offset + size, left - offset);
	memset(node->items + left, 0, size);
	node->bytes = cpu_to_le16(left);
	flash_meta_dirty(&op->txn, meta);
}

/* Moves the items from @offset on into the empty node @to. */
static void move_items(struct contigfs_op *op, struct flash_meta *from, unsigned int offset,
		       struct flash_meta *to)
{
	const struct contigfs_disk_dir_node *source = from->data;
	struct contigfs_disk_dir_node *target = to->data;
	unsigned int size = le16_to_cpu(source->bytes) - offset;

	memcpy(target->items, source->items + offset, size);
	target->bytes = cpu_to_le16(size);
	target->flags = source->flags;
	cut_items(op, from, offset, size);
}

static void clear_first_cookie(struct contigfs_disk_dir_node *index)
{
	struct contigfs_disk_dir_child *first = (void *)index->items;

	first->cookie = 0;
}

static void add_child(struct contigfs_op *op, const struct contigfs_cursor_step *step, u64 cookie,
		      const struct flash_meta *meta)
{
	struct contigfs_disk_dir_child *child = make_room(op, step, CHILD_SIZE);

	child->cookie = cpu_to_le64(cookie);
	child->block = cpu_to_le64(meta->block);
}

/* The root stays in block 0, so the tree grows by moving the root's items down a level. */
static int grow_tree(struct contigfs_op *op, struct contigfs_cursor *cursor)
{
	struct contigfs_cursor_step *top = &cursor->path[cursor->height];
	struct contigfs_disk_dir_node *root;
	struct flash_meta *meta;
	int err;

	err = create_node(op, cursor, cursor->height ? cursor->height - 1 : 0, &meta);
	if (err)
		return err;

	top->offset = 0;
	if (!cursor->height++) {
		top->meta = meta;
		return 0;
	}
	top->meta = top[-1].meta;
	top[-1].meta = meta;
	move_items(op, top->meta, 0, meta);
	root = top->meta->data;
	le16_add_cpu(&root->level, 1);
	root->flags = 0;
	add_child(op, top, 0, meta);
	return 0;
}

/* The offset of the first item past the middle of a full node that starts a new hash. */
static unsigned int split_point(const struct contigfs_disk_dir_node *node)
{
	unsigned int half = le16_to_cpu(node->bytes) / 2, offset = 0;
	u64 previous = 0;

	if (node->level)
		return round_down(half, CHILD_SIZE);

	/* This ends, since the entries of one hash fill far less than half a leaf. */
	for (;;) {
		const struct contigfs_disk_dirent *entry = (const void *)node->items + offset;
		u64 base = contigfs_cookie_base(le64_to_cpu(entry->cookie));

		if (offset >= half && base != previous)
			return offset;
		previous = base;
		offset += contigfs_dirent_size(entry->name_len);
	}
}

/* Splits the cursor's node at @level, whose parent has room, and keeps the cursor in place. */
static int split_node(struct contigfs_op *op, struct contigfs_cursor *cursor, unsigned int level)
{
	struct contigfs_cursor_step *step = &cursor->path[level], *parent = step + 1;
	const struct contigfs_disk_dir_node *node = step->meta->data;
	unsigned int point = split_point(node);
	/* Both kinds of item start with their cookie. */
	u64 separator = contigfs_cookie_base(get_unaligned_le64(node->items + point));
	struct flash_meta *right;
	int err;

	err = create_node(op, cursor, level, &right);
	if (err)
		return err;
	move_items(op, step->meta, point, right);
	if (level)
		clear_first_cookie(right->data);

	parent->offset += CHILD_SIZE;
	add_child(op, parent, separator, right);
	if (cursor->cookie < separator) {
		parent->offset -= CHILD_SIZE;
	} else {
		step->meta = right;
		step->offset -= point;
	}
	return 0;
}

int contigfs_dir_insert(struct contigfs_op *op, struct contigfs_cursor *cursor, u64 ino, u8 type)
{
	unsigned int splits = count_splits(cursor);
	struct contigfs_disk_dirent *entry;
	int err = 0;

	if (splits == cursor->height)
		err = grow_tree(op, cursor);
	while (!err && splits)
		err = split_node(op, cursor, --splits);
	if (err)
		return err;

	entry = make_room(op, &cursor->path[0], contigfs_dirent_size(cursor->name.len));
	entry->cookie = cpu_to_le64(cursor->cookie);
	entry->ino = cpu_to_le64(ino);
	entry->type = type;
	entry->name_len = cursor->name.len;
	memcpy(entry->name, cursor->name.bytes, cursor->name.len);
	return 0;
}

/* Whether a node stays when an item of @size goes. */
static bool survives(const struct contigfs_disk_dir_node *node, unsigned int size)
{
	return le16_to_cpu(node->bytes) > size || contigfs_dir_node_is_partial(node);
}

void contigfs_dir_prepare_remove(struct contigfs_op *op, const struct contigfs_cursor *cursor)
{
	unsigned int size = contigfs_dirent_size(cursor->name.len);

	for (unsigned int level = 0; level < cursor->height; level++, size = CHILD_SIZE) {
		const struct flash_meta *meta = cursor->path[level].meta;

		if (survives(meta->data, size))
			break;
		contigfs_op_will_free(op, meta->range, meta->block, 1);
	}
}

int contigfs_dir_remove(struct contigfs_op *op, struct contigfs_cursor *cursor)
{
	unsigned int size = contigfs_dirent_size(cursor->name.len);

	for (unsigned int level = 0; level < cursor->height; level++) {
		struct flash_meta *meta = cursor->path[level].meta;
		struct contigfs_disk_dir_node *node = meta->data;
		int err;

		if (survives(node, size)) {
			cut_items(op, meta, cursor->path[level].offset, size);
			if (level)
				clear_first_cookie(node);
			break;
		}
		err = contigfs_block_free(op, meta->range, meta->block, meta->block + 1);
		if (err)
			return err;
		contigfs_record_add_blocks(op, &cursor->dir, -1);
		size = CHILD_SIZE;
	}
	return 0;
}

void contigfs_dir_repoint(struct contigfs_op *op, struct contigfs_cursor *cursor, u64 ino, u8 type)
{
	struct contigfs_disk_dir_node *leaf = cursor->path[0].meta->data;
	struct contigfs_disk_dirent *entry = (void *)leaf->items + cursor->path[0].offset;

	entry->ino = cpu_to_le64(ino);
	entry->type = type;
	flash_meta_dirty(&op->txn, cursor->path[0].meta);
}
