// SPDX-License-Identifier: GPL-2.0-only
/* Reading directories: finding names, and listing them. */
#include "private.h"

u64 contigfs_name_cookie(const struct contigfs_core *fs, const struct contigfs_name *name)
{
	u64 hash = siphash(name->bytes, name->len, &fs->hash_seed);

	return max_t(u64, contigfs_cookie_base(hash % CONTIGFS_DIR_END_COOKIE),
		     CONTIGFS_DIR_FIRST_COOKIE);
}

static int tree_damaged(struct contigfs_op *op, const struct contigfs_cursor *cursor)
{
	return contigfs_damaged(op->fs, cursor->dir.ino,
				"the directory's blocks do not form a tree");
}

/* Picks the child that leads to @cookie, and narrows [*@low, *@end) to that child's cookies. */
static int pick_child(const struct contigfs_disk_dir_node *node, u64 cookie, u64 *low, u64 *end)
{
	const struct contigfs_disk_dir_child *children = (const void *)node->items;
	unsigned int left = 0, right = le16_to_cpu(node->bytes) / sizeof(*children);

	if (right > 1 && (le64_to_cpu(children[1].cookie) <= *low ||
			  le64_to_cpu(children[right - 1].cookie) >= *end))
		return -EUCLEAN;

	while (right - left > 1) {
		unsigned int middle = (left + right) / 2;
		u64 separator = le64_to_cpu(children[middle].cookie);

		if (separator <= cookie) {
			left = middle;
			*low = separator;
		} else {
			right = middle;
			*end = separator;
		}
	}
	return left;
}

/*
 * Walks down to the leaf that covers @cookie. Levels must fall by one and cookies
 * must lie within their parent's bounds, so no damage makes a walk or a listing
 * visit a leaf twice.
 */
static int descend(struct contigfs_op *op, struct contigfs_cursor *cursor, u64 cookie)
{
	u64 range = contigfs_range(CONTIGFS_KIND_DIR, cursor->dir.ino);
	const struct contigfs_disk_dirent *first;
	const struct contigfs_disk_dir_node *node;
	struct flash_meta *meta;
	u64 low = 0;
	int err;

	err = contigfs_block_get(op, range, 0, &meta);
	if (err == -ENOENT)
		return cursor->dir.size ? tree_damaged(op, cursor) : 0;
	if (err)
		return err;
	node = meta->data;
	/*
	 * An empty directory has no blocks. If its range lies in a gap, block 0 comes back as a
	 * stand-in all the same. The record shows that there were no names to lose, so ignore it.
	 */
	if (!cursor->dir.size)
		return node->bytes ? tree_damaged(op, cursor) : 0;

	cursor->height = le16_to_cpu(node->level) + 1;
	for (unsigned int level = cursor->height - 1; level; level--) {
		const struct contigfs_disk_dir_child *children = (const void *)node->items;
		int index = pick_child(node, cookie, &low, &cursor->leaf_end);

		if (index < 0)
			return tree_damaged(op, cursor);
		cursor->path[level].meta = meta;
		cursor->path[level].offset = index * sizeof(*children);

		err = contigfs_block_get(op, range, le64_to_cpu(children[index].block), &meta);
		if (err)
			return err == -ENOENT ? tree_damaged(op, cursor) : err;
		node = meta->data;
		/* A stand-in is a leaf. Where it replaces an inner node, no name can be added. */
		cursor->partial = !node->bytes;
		if (le16_to_cpu(node->level) != level - 1)
			return cursor->partial ? -EIO : tree_damaged(op, cursor);
	}

	first = (const void *)node->items;
	if (node->bytes &&
	    (le64_to_cpu(first->cookie) < low || le64_to_cpu(first->cookie) >= cursor->leaf_end))
		return tree_damaged(op, cursor);
	cursor->partial = contigfs_dir_node_is_partial(node);
	cursor->path[0].meta = meta;
	return 0;
}

static int seek(struct contigfs_op *op, u64 dir, u64 cookie, struct contigfs_cursor *cursor)
{
	int err = contigfs_record_get(op, dir, &cursor->dir);

	cursor->height = 0;
	cursor->partial = false;
	cursor->leaf_end = CONTIGFS_DIR_END_COOKIE;
	if (err)
		return err;
	return S_ISDIR(cursor->dir.mode) ? descend(op, cursor, cookie) : -ENOTDIR;
}

/* Stops at the name if it is there, or else where the first unused cookie of its hash belongs. */
static void search_leaf(struct contigfs_cursor *cursor)
{
	const struct contigfs_disk_dir_node *leaf = cursor->path[0].meta->data;
	u64 base = cursor->cookie, end = base + CONTIGFS_DIR_COLLISIONS;
	unsigned int bytes = le16_to_cpu(leaf->bytes);
	unsigned int offset = 0, place = 0;

	while (offset < bytes) {
		const struct contigfs_disk_dirent *entry = (const void *)leaf->items + offset;
		u64 cookie = le64_to_cpu(entry->cookie);

		if (cookie >= end)
			break;
		if (cookie >= base && entry->name_len == cursor->name.len &&
		    !memcmp(entry->name, cursor->name.bytes, entry->name_len)) {
			cursor->cookie = cookie;
			cursor->ino = le64_to_cpu(entry->ino);
			cursor->type = entry->type;
			cursor->path[0].offset = offset;
			return;
		}
		offset += contigfs_dirent_size(entry->name_len);
		if (cookie <= cursor->cookie)
			place = offset;
		if (cookie == cursor->cookie)
			cursor->cookie++;
	}
	cursor->path[0].offset = place;
	if (cursor->cookie == end)
		cursor->cookie = 0;
}

int contigfs_dir_find(struct contigfs_op *op, u64 dir, const struct contigfs_name *name,
		      struct contigfs_cursor *cursor)
{
	int err;

	if (name->len > CONTIGFS_NAME_MAX)
		return -ENAMETOOLONG;
	if (!contigfs_name_is_valid(name->bytes, name->len))
		return -EINVAL;

	cursor->name = *name;
	cursor->ino = 0;
	cursor->cookie = contigfs_name_cookie(op->fs, name);
	err = seek(op, dir, cursor->cookie, cursor);
	if (!err && cursor->height)
		search_leaf(cursor);
	return err;
}

int contigfs_dir_get_target(struct contigfs_op *op, const struct contigfs_cursor *cursor,
			    struct contigfs_record *record)
{
	u64 dir = cursor->dir.ino;
	int err;

	if (!cursor->ino)
		return cursor->partial ? -EIO : -ENOENT;
	err = contigfs_record_get(op, cursor->ino, record);
	if (unlikely(err == -EIO && record->mode == CONTIGFS_MODE_LOST)) {
		err = contigfs_record_guess(op, record, cursor->type, dir);
		contigfs_op_keep(op, op->held_count - 1);
		err = err ?: contigfs_record_get(op, cursor->ino, record);
	}
	if (err == -ESTALE || (!err && !record->nlink))
		return contigfs_damaged(op->fs, dir, "an entry leads to a deleted inode");
	if (err)
		return err;
	if (contigfs_mode_to_type(record->mode) != cursor->type)
		return contigfs_damaged(op->fs, dir, "an entry has the wrong file type");
	/* With one parent each, and none for the root, no path from the root can loop. */
	if (S_ISDIR(record->mode) &&
	    ((le64_to_cpu(record->disk->parent) != dir && !record->guessed) ||
	     record->ino == dir || record->ino == CONTIGFS_ROOT_INO))
		return contigfs_damaged(op->fs, dir, "an entry leads to another's subdirectory");
	return 0;
}

int contigfs_dir_lookup(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name,
			struct contigfs_attr *attr)
{
	struct contigfs_cursor cursor;
	struct contigfs_record record;
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, fs);
	err = contigfs_dir_find(&op, dir, name, &cursor);
	if (!err)
		err = contigfs_dir_get_target(&op, &cursor, &record);
	if (!err)
		contigfs_record_decode(fs, &record, attr);
	return contigfs_op_end(&op, err);
}

bool contigfs_dir_has_place(struct contigfs_core *fs, u64 dir, const struct contigfs_name *name)
{
	struct contigfs_cursor cursor;
	struct contigfs_op op;

	contigfs_op_init(&op, fs);
	return !contigfs_op_end(&op, contigfs_dir_find(&op, dir, name, &cursor)) && !cursor.ino;
}

static int check_leaf_empty(struct contigfs_op *op, u64 dir, u64 *cookie)
{
	const struct contigfs_disk_dir_node *leaf;
	struct contigfs_cursor cursor;
	int err = seek(op, dir, *cookie, &cursor);

	*cookie = cursor.leaf_end;
	if (err)
		return cursor.partial || err == -EUCLEAN ? 0 : err;
	leaf = cursor.height ? cursor.path[0].meta->data : NULL;
	return leaf && leaf->bytes ? -ENOTEMPTY : 0;
}

int contigfs_dir_check_empty(struct contigfs_core *fs, u64 dir)
{
	struct contigfs_op op;
	int err = 0;

	for (u64 cookie = 0; !err && cookie < CONTIGFS_DIR_END_COOKIE;) {
		contigfs_op_init(&op, fs);
		err = contigfs_op_end(&op, check_leaf_empty(&op, dir, &cookie));
		cond_resched();
	}
	return err;
}

/* Returns 1 if the actor has had enough. */
static int list_leaf(struct contigfs_op *op, u64 dir, u64 *pos, contigfs_dir_actor *actor,
		     void *context)
{
	const struct contigfs_disk_dir_node *leaf;
	struct contigfs_cursor cursor;
	int err;

	err = seek(op, dir, *pos, &cursor);
	leaf = !err && cursor.height ? cursor.path[0].meta->data : NULL;
	for (unsigned int offset = 0; leaf && offset < le16_to_cpu(leaf->bytes);) {
		const struct contigfs_disk_dirent *disk = (const void *)leaf->items + offset;
		struct contigfs_dirent entry = {
			.name = { disk->name, disk->name_len },
			.ino = le64_to_cpu(disk->ino),
			.pos = le64_to_cpu(disk->cookie),
			.type = disk->type,
		};

		offset += contigfs_dirent_size(disk->name_len);
		if (entry.pos < *pos)
			continue;
		if (entry.pos >= cursor.leaf_end) {
			err = tree_damaged(op, &cursor);
			break;
		}
		*pos = entry.pos;
		if (!actor(context, &entry))
			return 1;
		*pos = entry.pos + 1;
	}
	*pos = cursor.leaf_end;
	return err ?: cursor.partial ? -EIO : 0;
}

int contigfs_dir_iterate(struct contigfs_core *fs, u64 dir, u64 *pos, contigfs_dir_actor *actor,
			 void *context)
{
	struct contigfs_op op;
	int result = 0;

	while (!result && *pos < CONTIGFS_DIR_END_COOKIE) {
		contigfs_op_init(&op, fs);
		result = contigfs_op_end(&op, list_leaf(&op, dir, pos, actor, context));
		cond_resched();
	}
	return min(result, 0);
}
