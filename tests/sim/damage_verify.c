// SPDX-License-Identifier: GPL-2.0-only
/* Only what depended on the damaged block may be lost, and what is lost must be named. */
#include "damage.h"

#define HOME		"/lost+found"
#define LISTS		HOME "/losses-"
/* The model's clock stands at 0, and fsck's does not. */
#define RAISED_CHANGE	BIT_ULL(60)

struct path {
	u64 ino;
	char *text;
};

static ARRAY_OF(struct path) paths;	/* sorted once they are all found */
static char *list;			/* all that lost+found has of them, after a newline */

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool add_path(void *context, const struct contigfs_dirent *entry)
{
	struct path *path = array_append(&paths);

	path->ino = entry->ino;
	platform_assert(asprintf(&path->text, "%s/%.*s", (char *)context, (int)entry->name.len,
				 entry->name.bytes) > 0);
	return true;
}

static int read_page(u64 ino, u64 block, struct page *page)
{
	return flash_read_sync(world.fs.pool, contigfs_range(CONTIGFS_KIND_DATA, ino), block,
			       &(struct flash_read_block){ page }, 1);
}

static void read_tree(void)
{
	size_t len;
	FILE *out = open_memstream(&list, &len);

	fputc('\n', out);
	*array_append(&paths) = (struct path){ CONTIGFS_ROOT_INO, strdup("") };
	for (size_t i = 0; i < paths.count; i++) {
		struct path path = paths.items[i];
		struct contigfs_attr attr;
		struct page page;
		u64 pos = 0;

		expect_success(contigfs_inode_load(&world.fs, path.ino, &attr));
		if (S_ISDIR(attr.mode))
			expect_success(contigfs_dir_iterate(&world.fs, path.ino, &pos, add_path,
							    path.text));
		for (; starts_with(path.text, LISTS) && pos < attr.size; pos += PAGE_SIZE) {
			expect_success(read_page(path.ino, pos / PAGE_SIZE, &page));
			fwrite(&page, 1, min_t(u64, attr.size - pos, PAGE_SIZE), out);
		}
	}
	fclose(out);
	array_sort(&paths, compare_first_u64);
}

static bool is_fscks_own(const char *path)
{
	return !strcmp(path, HOME) || starts_with(path, HOME ":") || starts_with(path, LISTS);
}

#define for_each_path(path, number) \
	for (const struct path *path = paths.items + \
		     array_lower_bound(&paths, &(u64){ number }, compare_first_u64); \
	     path < paths.items + paths.count && path->ino == (number); path++)

/* NULL if the inode is free, or fsck has taken it for a file of its own. */
static const char *path_of(u64 ino)
{
	for_each_path(path, ino)
		return is_fscks_own(path->text) ? NULL : path->text;
	return NULL;
}

static bool is_named(const char *dir, const char *name, const char *words)
{
	char *line;
	bool found;

	platform_assert(asprintf(&line, "\nLost: %s%s%s: %s", dir, name || !*dir ? "/" : "",
				 name ?: "", words) > 0);
	found = strstr(list, line);
	free(line);
	return found;
}

/* Both have a newline before each line. */
static void expect_losses_in(const char *losses, const char *other, const char *complaint)
{
	const char *hint = other;

	for (const char *line = losses; (line = strstr(line, "\nLost: ")); line++) {
		size_t len = strcspn(line + 1, "\n") + 2;

		if (is_fscks_own(line + strlen("\nLost: ")))
			continue;
		hint = memmem(hint, strlen(hint), line, len) ?: memmem(other, strlen(other), line, len);
		expect(hint, "%s:%.*s", complaint, (int)len, line);
	}
}

static bool has_blob(const struct file *file)
{
	char buffer[sizeof(blob_filler) + 1];
	int len;

	if (S_ISLNK(file->mode))
		len = contigfs_symlink_read(&world.fs, file->ino, buffer, sizeof(buffer));
	else
		len = contigfs_xattr_get(&world.fs, file->ino, XATTR_NAME, buffer, sizeof(buffer));
	if (!file->blob_len)
		return len == -ENODATA;
	return len == file->blob_len && !memcmp(buffer, blob_filler, len);
}

/* Returns whether the place is intact. */
static bool verify_place(struct file *file, u32 place, u64 size)
{
	struct block_label label = { file->serial, place, file->stamps[place], U32_MAX };
	u64 block = (u64)place * file->stride;
	struct page page;
	int err;

	if (block * PAGE_SIZE >= size)
		return false;
	if (label.stamp < STAMP_FIRST)
		label = (struct block_label){};
	err = read_page(file->ino, block, &page);
	if (!err && !memcmp(&page, &label, sizeof(label)))
		return true;
	if (world.rolls_back)
		return false;
	expect(block_depends(data_range(file), block, block + 1),
	       "block %llu of inode %llu is lost, and did not depend on the damage", block, file->ino);
	expect(err == -EIO, "block %llu of inode %llu reads as what was not written there", block,
	       file->ino);
	return false;
}

static void verify_rewriting(struct file *file, u32 place, u64 size)
{
	fill_places(file, place, 1, STAMP_FIRST);
	expect(verify_place(file, place, size), "a lost block stays lost after it is rewritten");
}

/* Returns whether it is intact. */
static bool verify_inode(struct file *file)
{
	bool intact, has_data = true;
	struct contigfs_attr attr;
	u32 lost_place = 0;

	if (!path_of(file->ino))
		return false;
	expect_success(contigfs_inode_load(&world.fs, file->ino, &attr));
	for (u32 place = 0; place < file->places; place++) {
		if (!verify_place(file, place, attr.size)) {
			has_data = false;
			lost_place = place;
		}
	}
	intact = has_data && attr.mode == file->mode && attr.gid == file->serial && has_blob(file) &&
		 (!S_ISREG(file->mode) || attr.size == size_of(file));

	for_each_path(path, file->ino)
		expect(intact || is_named(path->text, NULL, ""), "%s is not named", path->text);
	if (S_ISREG(file->mode) && (!has_data || is_named(path_of(file->ino), NULL, "possibly")))
		expect(attr.change > RAISED_CHANGE, "inode %llu keeps its change counter", file->ino);
	else if (S_ISREG(file->mode) && intact && !file->depends)
		expect(attr.change < RAISED_CHANGE, "inode %llu has a new change counter", file->ino);
	if (!has_data && !file->record_depends && !world.rolls_back)
		verify_rewriting(file, lost_place, attr.size);
	return intact;
}

/* Returns whether it still leads to @file. */
static bool verify_link(const struct file *file, const struct link *link)
{
	const char *dir = path_of(link->dir->ino);
	struct contigfs_name name = name_of(link);
	struct contigfs_attr attr;

	if (dir && !contigfs_dir_lookup(&world.fs, link->dir->ino, &name, &attr) &&
	    attr.ino == file->ino)
		return true;
	expect(link->depends || (file->depends && !path_of(file->ino)),
	       "a name of inode %llu is lost, and did not depend on the damage", file->ino);
	/* A directory that is gone has its own name to answer for. */
	expect(!dir || is_named(dir, NULL, "") || is_named(dir, link->name, ""),
	       "neither %s/%s nor its directory is named", dir, link->name);
	return false;
}

static bool verify_file(struct file *file)
{
	bool intact = verify_inode(file), has_names = true;

	expect(intact || file->depends, "inode %llu is lost, and did not depend on the damage",
	       file->ino);
	for_each_link(link, file)
		has_names &= !link->dir || verify_link(file, link);
	return intact && has_names;
}

static void expect_no_ghosts(void)
{
	array_for_each(path, &paths) {
		bool known = is_fscks_own(path->text);

		for_each_file(file)
			known |= file->ino == path->ino;
		expect(known, "%s has come back from the dead", path->text);
	}
}

u32 verify_tree(const char *foretold)
{
	u32 lost = 0;

	read_tree();
	expect_losses_in(list, foretold, "the interruptions have added a loss");
	expect_losses_in(foretold, list, "the list lacks a loss");
	expect(!world.kind->costs_nothing || !list[1], "nothing should be lost, but:%s", list);
	if (!world.rolls_back && !world.deleted_damaged)
		expect_no_ghosts();
	for_each_file(file)
		lost += file->ino && !verify_file(file);

	array_for_each(path, &paths)
		free(path->text);
	free(xchg(&paths.items, NULL));
	paths.count = 0;
	free(list);
	return lost;
}
