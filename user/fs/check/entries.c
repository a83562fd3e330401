// SPDX-License-Identifier: GPL-2.0-only
/* Reading and changing the entries of a directory. */
#include "checker.h"

static struct contigfs_name name_of(const char *text)
{
	return (struct contigfs_name){ text, strlen(text) };
}

/* Only names with the same hash can be equal, and those are adjacent. */
static bool is_well_placed(struct checker *checker, const entry_array *entries, size_t first)
{
	const struct entry *last = &entries->items[entries->count - 1];
	struct contigfs_name name = name_of(last->name);
	u64 base = contigfs_cookie_base(last->cookie);

	for (size_t i = entries->count - 1; i > first && entries->items[i - 1].cookie >= base; i--)
		if (!strcmp(entries->items[i - 1].name, last->name))
			return false;
	return base == contigfs_name_cookie(&checker->fs, &name);
}

bool collect_entries(struct checker *checker, const struct contigfs_disk_dir_node *leaf,
		     entry_array *entries)
{
	size_t first = entries->count;
	bool sound = true;

	for (unsigned int offset = 0; offset < le16_to_cpu(leaf->bytes);) {
		const struct contigfs_disk_dirent *disk = (const void *)leaf->items + offset;

		*array_append(entries) = (struct entry){
			.cookie = le64_to_cpu(disk->cookie),
			.ino = le64_to_cpu(disk->ino),
			.type = disk->type,
			.name = memcpy(platform_zalloc(disk->name_len + 1), disk->name,
				       disk->name_len),
		};
		offset += contigfs_dirent_size(disk->name_len);
		sound &= is_well_placed(checker, entries, first);
	}
	return sound;
}

void free_entries(entry_array *entries)
{
	array_for_each(entry, entries)
		free(entry->name);
	free(entries->items);
	*entries = (entry_array){};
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

void change_entry(struct checker *checker, u64 dir, const char *text, u64 ino, u8 type)
{
	struct contigfs_name name = name_of(text);
	struct contigfs_cursor cursor;
	struct contigfs_op op;
	int err;

	contigfs_op_init(&op, &checker->fs);
	err = checker->error ?: contigfs_dir_find(&op, dir, &name, &cursor);
	if (!err)
		err = cursor.ino ? contigfs_op_begin(&op) : -ENOENT;
	if (!err && ino)
		contigfs_dir_repoint(&op, &cursor, ino, type);
	else if (!err)
		err = contigfs_dir_remove(&op, &cursor);
	succeeded(checker, contigfs_op_end(&op, err));
}

void remove_entry(struct checker *checker, u64 dir, const char *name)
{
	change_entry(checker, dir, name, 0, 0);
}
