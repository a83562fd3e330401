// SPDX-License-Identifier: GPL-2.0-only
/* Every inode must be reachable from the root and count its names, or be on the orphan list. */
#include "checker.h"

static void break_loop(struct checker *checker, struct known_inode *dir)
{
	problem(checker, dir->ino, "the directory lies inside itself; removing its name");
	lost(checker, (struct loss){ dir->parent, LOSS_ENTRY, .name = dir->name });
	remove_entry(checker, dir->parent, dir->name);
	find_inode(checker, dir->parent)->subdirs--;
	dir->parent = 0;
	dir->names = 0;
}

static void check_path(struct checker *checker, struct known_inode *dir)
{
	struct known_inode *at, *top = NULL;

	for (at = dir; at && at->path == PATH_UNKNOWN; at = find_inode(checker, at->parent)) {
		at->path = PATH_WALKING;
		top = at;
	}
	if (top && at && at->path == PATH_WALKING)
		break_loop(checker, top);
	for (at = dir; at && at->path == PATH_WALKING; at = find_inode(checker, at->parent))
		at->path = PATH_SETTLED;
}

static void insert_inode(struct checker *checker, struct known_inode inode)
{
	struct known_inode *place = array_append(&checker->inodes);

	for (; place > checker->inodes.items && place[-1].ino > inode.ino; place--)
		place[0] = place[-1];
	*place = inode;
}

static u64 create_directory(struct checker *checker, const struct contigfs_name *name)
{
	struct contigfs_new_inode new = { .attr = { .mode = S_IFDIR | 0700 } };

	new.attr.btime.tv_sec = time(NULL);
	if (!succeeded(checker, contigfs_ns_create(&checker->fs, CONTIGFS_ROOT_INO, name, &new)))
		return 0;
	insert_inode(checker, (struct known_inode){
		.ino = new.attr.ino,
		.mode = new.attr.mode,
		.names = 1,
	});
	set_parent(find_inode(checker, new.attr.ino), CONTIGFS_ROOT_INO, name->bytes);
	checker->result->inodes++;
	find_inode(checker, CONTIGFS_ROOT_INO)->subdirs++;
	return new.attr.ino;
}

struct known_inode *open_lost_and_found(struct checker *checker)
{
	char text[32] = LOST_AND_FOUND;

	for (unsigned int attempt = 1; !checker->error; attempt++) {
		struct contigfs_name name = { text, strlen(text) };
		struct contigfs_attr attr;
		int err = contigfs_dir_lookup(&checker->fs, CONTIGFS_ROOT_INO, &name, &attr);

		if (err == -ENOENT)
			return find_inode(checker, create_directory(checker, &name));
		if (succeeded(checker, err) && S_ISDIR(attr.mode))
			return find_inode(checker, attr.ino);
		snprintf(text, sizeof(text), LOST_AND_FOUND ".%u", attempt);
	}
	return NULL;
}

static void check_links(struct checker *checker, const struct known_inode *inode, bool tell)
{
	bool is_root = inode->ino == CONTIGFS_ROOT_INO;
	u64 parent = is_root ? inode->ino : inode->parent;
	struct contigfs_disk_inode disk;
	u32 nlink = inode->names;

	if (S_ISDIR(inode->mode) && parent)
		nlink = 2 + inode->subdirs;
	read_record(checker, inode->ino, &disk);
	if (!nlink || checker->error)
		return;

	if (le32_to_cpu(disk.nlink) != nlink) {
		if (tell)
			problem(checker, inode->ino,
				"it has %u links, not %u; correcting the count", nlink,
				le32_to_cpu(disk.nlink));
		/* If nothing else was lost, the count was simply wrong. */
		if (tell && !S_ISDIR(inode->mode) && nlink < le32_to_cpu(disk.nlink) &&
		    checker->losses.count)
			lost(checker, (struct loss){ inode->ino, LOSS_OTHER_NAMES });
		set_links(&disk, nlink);
		write_record(checker, inode->ino, &disk);
	}
	if (S_ISDIR(inode->mode) && le64_to_cpu(disk.parent) != parent) {
		if (tell)
			problem(checker, inode->ino,
				"its parent is %llu, not %llu; correcting that", parent,
				le64_to_cpu(disk.parent));
		disk.parent = cpu_to_le64(parent);
		write_record(checker, inode->ino, &disk);
	}
}

static void reconnect(struct checker *checker, struct known_inode *inode, struct known_inode *home)
{
	u8 type = contigfs_mode_to_type(inode->mode);
	unsigned int attempt = 0;
	char name[48];

	problem(checker, inode->ino, "no name leads to it; moving it to /%s", home->name);
	lost(checker, (struct loss){ inode->ino, LOSS_NAME });
	/* The record changes first, so that the name works as soon as it is there. */
	inode->names = 1;
	inode->parent = home->ino;
	home->subdirs += S_ISDIR(inode->mode);
	check_links(checker, inode, false);
	check_links(checker, home, false);

	snprintf(name, sizeof(name), "#%llu", inode->ino);
	while (!add_entry(checker, home->ino, name, inode->ino, type) && !checker->error)
		snprintf(name, sizeof(name), "#%llu.%u", inode->ino, ++attempt);
	set_parent(inode, home->ino, name);
}

void reconnect_inodes(struct checker *checker)
{
	struct contigfs_disk_inode disk;
	struct known_inode *home;
	bool any_adrift = false;

	array_for_each(inode, &checker->inodes)
		any_adrift |= inode->adrift;
	home = any_adrift ? open_lost_and_found(checker) : NULL;
	if (!home)
		return;
	read_record(checker, home->ino, &disk);
	raise_change(&disk);
	write_record(checker, home->ino, &disk);
	array_for_each(inode, &checker->inodes)
		if (inode->adrift)
			reconnect(checker, inode, home);
}

void check_connections(struct checker *checker)
{
	array_for_each(inode, &checker->inodes)
		if (S_ISDIR(inode->mode))
			check_path(checker, inode);

	array_for_each(inode, &checker->inodes) {
		struct contigfs_disk_inode disk;

		check_links(checker, inode, true);
		if (inode->names || inode->ino == CONTIGFS_ROOT_INO)
			continue;
		read_record(checker, inode->ino, &disk);
		inode->adrift = disk.nlink;
	}
}

static bool is_orphan(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk)
{
	read_record(checker, ino, disk);
	return le16_to_cpu(disk->state) & CONTIGFS_STATE_ORPHAN;
}

/* Each must point back at the one before, so the walk cannot loop. */
static bool orphan_list_is_sound(struct checker *checker)
{
	const struct contigfs_disk_super *super = checker->fs.super->data;
	u64 ino = le64_to_cpu(super->first_orphan), prev = 0, unlisted = 0;
	struct contigfs_disk_inode disk;

	array_for_each(inode, &checker->inodes)
		unlisted += is_orphan(checker, inode->ino, &disk);
	for (; ino; unlisted--) {
		if (!find_inode(checker, ino) || !is_orphan(checker, ino, &disk) ||
		    le64_to_cpu(disk.orphan_prev) != prev)
			return false;
		prev = ino;
		ino = le64_to_cpu(disk.orphan_next);
	}
	return !unlisted;
}

/* Orphans are normal after a crash, and the next mount frees them. Only their list is checked. */
void check_orphans(struct checker *checker)
{
	struct contigfs_disk_inode disk;
	__le64 first = 0;

	if (orphan_list_is_sound(checker))
		return;
	problem(checker, 0, "the orphan list is broken; rebuilding it");
	array_for_each(inode, &checker->inodes) {
		if (!is_orphan(checker, inode->ino, &disk))
			continue;
		disk.orphan_prev = 0;
		disk.orphan_next = first;
		write_record(checker, inode->ino, &disk);
		if (first) {
			read_record(checker, le64_to_cpu(first), &disk);
			disk.orphan_prev = cpu_to_le64(inode->ino);
			write_record(checker, le64_to_cpu(first), &disk);
		}
		first = cpu_to_le64(inode->ino);
	}
	write_bytes(checker, SUPER_RANGE, 0, offsetof(struct contigfs_disk_super, first_orphan),
		    &first, sizeof(first));
}
