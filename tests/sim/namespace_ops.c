// SPDX-License-Identifier: GPL-2.0-only
/* Random operations. Each changes the model, then the file system. One that does not apply gives 0. */
#include "namespace.h"

static const struct timespec64 now = { .tv_sec = 1 };

static u32 below(u32 limit)
{
	return get_random_u32_below(limit);
}

struct pattern random_pattern(u32 max_len)
{
	return (struct pattern){ get_random_u32() | 1,
				 1 + below(below(3) ? min(max_len, 120U) : max_len) };
}

int pick_inode(const struct model *model, u16 type)
{
	for (int tries = 0; tries < 20; tries++) {
		int i = (int)below(MODEL_INODES);

		if (model->inodes[i].ino &&
		    (type == ANY || (model->inodes[i].mode & S_IFMT) == type))
			return i;
	}
	return NONE;
}

static u8 pick_dir(const struct model *model)
{
	int dir = below(2) ? pick_inode(model, S_IFDIR) : NONE;

	return dir != NONE && model_names_of(model, dir) ? dir : 0;
}

static struct model_entry *pick_entry(struct model *model, bool used)
{
	for (int tries = 0; tries < 20; tries++) {
		struct model_entry *entry = &model->entries[below(MODEL_ENTRIES)];

		if (!!entry->name == used)
			return entry;
	}
	return NULL;
}

static bool is_dir(const struct model *model, const struct model_entry *entry)
{
	return S_ISDIR(model->inodes[entry->inode].mode);
}

static bool has_entries(const struct model *model, const struct model_entry *dir)
{
	for (int i = 0; i < MODEL_ENTRIES; i++)
		if (model->entries[i].name && model->entries[i].dir == dir->inode)
			return true;
	return false;
}

static bool lies_within(const struct model *model, u8 dir, u8 ancestor)
{
	for (int i = 0; dir && dir != ancestor && i < MODEL_ENTRIES; i++)
		if (model->entries[i].name && model->entries[i].inode == dir)
			return lies_within(model, model->entries[i].dir, ancestor);
	return dir == ancestor;
}

static struct model_inode *draft_inode(struct model *model, u16 type,
				       struct contigfs_new_inode *new)
{
	struct model_inode *inode = &model->inodes[below(MODEL_INODES)];

	if (inode->ino)
		return NULL;
	*inode = (struct model_inode){ .serial = get_random_u32(), .mode = type | 0644 };
	*new = (struct contigfs_new_inode){ .attr = { .mode = inode->mode, .gid = inode->serial } };
	return inode;
}

static int create(struct worker *worker, struct model *model, char *buffer)
{
	static const u16 types[] = { S_IFREG, S_IFREG, S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO };
	struct model_entry *entry = pick_entry(model, false);
	struct contigfs_xattr xattr = { model_xattr_names[0], buffer, 0 };
	char name_bytes[CONTIGFS_NAME_MAX];
	struct contigfs_new_inode new;
	struct contigfs_name name;
	struct model_inode *inode;
	int err;

	inode = entry ? draft_inode(model, types[below(ARRAY_SIZE(types))], &new) : NULL;
	if (!inode)
		return 0;
	if (!below(4)) {
		inode->xattrs[0] = random_pattern(SZ_16K);
		xattr.len = inode->xattrs[0].len;
		pattern_fill(inode->xattrs[0], buffer, xattr.len);
		new.xattrs = &xattr;
		new.xattr_count = 1;
	}
	if (S_ISLNK(inode->mode)) {
		inode->target = random_pattern(CONTIGFS_SYMLINK_MAX);
		pattern_fill(inode->target, buffer + SZ_16K, inode->target.len);
		new.target = (struct contigfs_name){ buffer + SZ_16K, inode->target.len };
	}
	if (S_ISREG(inode->mode) && !below(4)) {
		err = contigfs_ns_tmpfile(worker->fs, &new);
	} else {
		*entry = (struct model_entry){ get_random_u32() ?: 1, pick_dir(model),
					       inode - model->inodes };
		name = model_name(entry->name, name_bytes);
		err = contigfs_ns_create(worker->fs, model->inodes[entry->dir].ino, &name, &new);
	}
	inode->ino = new.attr.ino;
	return err;
}

static int add_link(struct worker *worker, struct model *model, char *buffer)
{
	struct model_entry *entry = pick_entry(model, !below(4));
	int inode = pick_inode(model, S_IFREG);
	struct contigfs_name name;

	if (!entry || inode == NONE ||
	    (entry->name && (is_dir(model, entry) || entry->inode == inode)))
		return 0;
	if (!entry->name)
		*entry = (struct model_entry){ get_random_u32() ?: 1, pick_dir(model), inode };
	name = model_name(entry->name, buffer);
	return (xchg(&entry->inode, inode) == inode ? contigfs_ns_link : contigfs_ns_link_over)
		(worker->fs, model->inodes[entry->dir].ino, &name, model->inodes[inode].ino, now);
}

static int remove_name(struct worker *worker, struct model *model, char *buffer)
{
	struct model_entry *entry = pick_entry(model, true);
	struct contigfs_name name;
	int err;

	if (!entry)
		return 0;
	name = model_name(entry->name, buffer);
	err = (is_dir(model, entry) ? contigfs_ns_rmdir : contigfs_ns_unlink)
		(worker->fs, model->inodes[entry->dir].ino, &name, now);
	if (has_entries(model, entry)) {
		platform_assert(err);
		return err == -ENOTEMPTY ? 0 : err;
	}
	entry->name = 0;
	return err;
}

static int move_name(struct worker *worker, struct model *model, char *buffer)
{
	struct model_entry *from = pick_entry(model, true), *to = pick_entry(model, below(2));
	struct contigfs_rename rename = { .now = now };
	struct model_inode *whiteout = NULL;
	struct contigfs_new_inode new;
	struct model_entry target;
	int err;

	if (!from || !to || (to->name && to->inode == from->inode))
		return 0;
	target = to->name ? *to : (struct model_entry){ get_random_u32() ?: 1, pick_dir(model), 0 };
	rename.noreplace = !to->name && below(2);
	rename.exchange = to->name && (is_dir(model, from) != is_dir(model, to) ||
				       has_entries(model, to) || below(2));
	if (lies_within(model, target.dir, from->inode) ||
	    (to->name && lies_within(model, from->dir, to->inode)))
		return 0;
	if (!rename.exchange && !below(4))
		whiteout = draft_inode(model, S_IFCHR, &new);

	rename.old_dir = model->inodes[from->dir].ino;
	rename.old_name = model_name(from->name, buffer);
	rename.new_dir = model->inodes[target.dir].ino;
	rename.new_name = model_name(target.name, buffer + CONTIGFS_NAME_MAX);
	rename.whiteout = whiteout ? &new : NULL;
	err = contigfs_ns_rename(worker->fs, &rename);

	*to = (struct model_entry){ target.name, target.dir, from->inode };
	if (whiteout) {
		whiteout->ino = new.attr.ino;
		from->inode = whiteout - model->inodes;
	} else if (rename.exchange) {
		from->inode = target.inode;
	} else {
		from->name = 0;
	}
	return err;
}

static int close_unlinked(struct worker *worker, struct model *model, char *buffer)
{
	int inode = pick_inode(model, ANY);

	if (inode <= 0 || model_names_of(model, inode))
		return 0;
	return contigfs_inode_delete(worker->fs, xchg(&model->inodes[inode].ino, 0));
}

static int set_xattr(struct worker *worker, struct model *model, char *buffer)
{
	int index = pick_inode(model, ANY), which = (int)below(MODEL_XATTRS);
	struct pattern value = below(3) ? random_pattern(SZ_16K) : (struct pattern){};
	struct contigfs_xattr xattr = { model_xattr_names[which], value.seed ? buffer : NULL,
					value.len };
	struct model_inode *inode;
	struct contigfs_attr attr;

	if (index == NONE)
		return 0;
	inode = &model->inodes[index];
	inode->xattrs[which] = value;
	inode->uid++;
	pattern_fill(value, buffer, value.len);
	attr = (struct contigfs_attr){ .ino = inode->ino, .uid = inode->uid, .gid = inode->serial };
	return contigfs_xattr_set(worker->fs, &attr, CONTIGFS_SET_OWNER, &xattr, 0);
}

int worker_step(struct worker *worker)
{
	static int (* const operations[])(struct worker *, struct model *, char *) = {
		create, create, create, add_link, add_link, remove_name, remove_name, move_name,
		move_name, close_unlinked, close_unlinked, set_xattr, write_block, write_block,
		reserve_blocks, resize,
	};

	return operations[below(ARRAY_SIZE(operations))](worker, &worker->now, worker->buffer);
}
