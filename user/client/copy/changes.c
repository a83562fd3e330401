// SPDX-License-Identifier: GPL-2.0-only
/* Decides what a mirror has to change, and has that done. */
#include <search.h>

#include "mirror.h"

#define PLAN_ITEMS	16384

/*
 * A local file system may have cut the time off at some power of ten. If so, it has done the same to
 * the change time, which nobody can choose. One that is known to have nanoseconds cuts off all of
 * them or none, as ext4 does with small inodes.
 */
static bool has_time(const struct mirror *mirror, const struct facts *old, const struct facts *new)
{
	int most_zeros = mirror->copy->to->is_node ? 0 : old->ctime_zeros;
	uint64_t unit = 1;

	if (mirror->has_nanoseconds && most_zeros < NSEC_DIGITS)
		most_zeros = 0;
	for (int zeros = 0; zeros <= most_zeros; zeros++, unit *= 10)
		if (old->mtime_nsec == new->mtime_nsec - new->mtime_nsec % unit)
			return old->mtime_sec == new->mtime_sec;
	return false;
}

static bool has_mode(const struct mirror *mirror, const struct facts *old, const struct facts *new)
{
	mode_t counted = S_ISDIR(new->mode) ? ALLPERMS : S_ISLNK(new->mode) ? 0 : ACCESSPERMS;
	mode_t umask = settings.exact || mirror->copy->to->is_node ? 0 : settings.umask;

	return !((old->mode ^ (new->mode & ~umask)) & counted);
}

/*
 * --atomic gives a file its mode when it makes it, and so makes it anew. A directory that an earlier
 * command has made becomes as this one would have made it, or more private.
 */
static void reuse_leftover(const struct mirror *mirror, struct item *item)
{
	mode_t mode = (item->old_mode & (item->facts.mode | ~ACCESSPERMS)) | S_IRWXU;
	char *path;

	if (!is_directory(item)) {
		item->action = item->stale ? ACTION_MAKE : item->action;
		return;
	}
	item->stale = true;
	if (mode == item->old_mode)
		return;
	path = item_destination(item);
	item->old_mode = mode;
	side_set_mode(mirror->worker, mirror->copy->to, path, mode);
	free(path);
}

/* Chooses the action of an item whose destination holds @old, or nothing if that is NULL. */
void changes_compare(const struct mirror *mirror, struct item *item, const struct facts *old)
{
	const struct facts *new = &item->facts;
	bool has_contents = S_ISREG(new->mode) || S_ISLNK(new->mode), same_time;

	if (!old)
		return;
	item->old_mode = old->mode & S_IFMT ? old->mode : S_IFMT;
	item->old_inode = old->inode;
	item->old_linked = old->linked;
	if ((old->mode ^ new->mode) & S_IFMT || (has_contents && old->size != new->size))
		return;

	same_time = has_time(mirror, old, new);
	if (S_ISLNK(new->mode) || (S_ISREG(new->mode) && settings.checksum))
		item->action = ACTION_VERIFY;
	else if (same_time || !has_contents)
		item->action = ACTION_KEEP;
	item->stale = !same_time || !has_mode(mirror, old, new);
	if (!settings.exact)
		reuse_leftover(mirror, item);
}

/* Gives the owner @rights to a directory of the destination, until it gets its final mode. */
void changes_open_directory(struct mirror *mirror, struct item *directory, mode_t rights)
{
	char *path;

	if (directory->action != ACTION_KEEP || !(rights & ~directory->old_mode) || settings.dry_run)
		return;
	directory->old_mode |= S_IRWXU;
	directory->stale = true;
	path = item_destination(directory);
	/* If this is refused, what needs the rights will say so. */
	side_set_mode(mirror->worker, mirror->copy->to, path, directory->old_mode);
	free(path);
}

static int compare_inodes(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

/* A file of the destination can stand for only one file of the source. */
static bool claim_inode(struct mirror *mirror, const struct item *item)
{
	void *key = (void *)(uintptr_t)item->old_inode;

	if (tfind(key, &mirror->kept_inodes, compare_inodes))
		return false;
	return must(tsearch(key, &mirror->kept_inodes, compare_inodes));
}

static void settle_links(struct mirror *mirror, struct item *item)
{
	const struct item *leader = item->action == ACTION_LINK ? leader_of(item) : NULL;

	if (item->action == ACTION_KEEP && item->old_linked && !claim_inode(mirror, item))
		item->action = ACTION_MAKE;
	item->stale &= item->action == ACTION_KEEP;
	if (leader && leader->action == ACTION_KEEP && item->old_mode &&
	    item->old_inode == leader->old_inode)
		item->action = ACTION_KEEP;
}

static void announce(const struct item *item)
{
	if (item->action == ACTION_KEEP && item->stale)
		progress_announce("update", item);
	else if (item->action == ACTION_KEEP && !is_directory(item))
		progress_count_unchanged();
	if (item->action == ACTION_KEEP)
		return;

	if (is_directory(item))
		progress_announce("mkdir", item);
	else
		progress_announce(item->action == ACTION_LINK || S_ISLNK(item->facts.mode) ?
				  "link" : "copy", item);
	if (settings.dry_run)
		progress_count(&item->facts);
}

/* A directory is announced when it is found, before a change inside makes it stale. */
static void prepare(struct mirror *mirror, struct item *item)
{
	if (item->failed)
		return;
	if (!is_directory(item)) {
		settle_links(mirror, item);
		announce(item);
	}
	if (item->action != ACTION_KEEP && item->parent) {
		changes_open_directory(mirror, item->parent, S_IRWXU);
		item->parent->stale = true;
	}
}

void changes_flush(struct mirror *mirror)
{
	struct tree *plan = &mirror->copy->plan;
	struct worker *worker = mirror->worker;

	mirror_note(mirror, verify_contents(worker, mirror->copy));
	for (size_t i = 0; i < plan->count && !worker->lost; i++)
		prepare(mirror, plan->items[i]);
	fflush(stdout);
	if (!settings.dry_run)
		mirror_note(mirror, plan_carry_out(worker, mirror->copy));

	for (size_t i = 0; i < plan->count; i++) {
		if (plan->items[i]->leads)
			tree_add(&mirror->leaders, plan->items[i]);
		else if (!is_directory(plan->items[i]))
			item_free(plan->items[i]);
	}
	tree_forget(plan);
}

/* Takes over an item that has been compared. */
void changes_add(struct mirror *mirror, struct item *item)
{
	struct copy *copy = mirror->copy;

	if (is_directory(item)) {
		tree_add(&mirror->directories, item);
		announce(item);
	} else if (item->parent) {
		entry_join_group(copy, item);
	}
	tree_add(&copy->plan, item);
	if (copy->plan.count == PLAN_ITEMS)
		changes_flush(mirror);
}

static void keep_key(void *key)
{
}

void changes_free(struct mirror *mirror)
{
	entries_forget_groups(mirror->copy);
	tdestroy(mirror->kept_inodes, keep_key);
	tree_clear(&mirror->surplus);
	tree_clear(&mirror->blocked);
	tree_clear(&mirror->leaders);
	tree_clear(&mirror->directories);
}
