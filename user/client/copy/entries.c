// SPDX-License-Identifier: GPL-2.0-only
/* What a copy makes of an entry in a source directory. */
#include <search.h>

#include "copy.h"

/* Partials are nobody's data, and must stay as private as they are. */
bool entry_is_reserved(const char *name)
{
	return !strcmp(name, PARTIAL_DIRECTORY);
}

static int refuse(struct worker *worker, const struct copy *copy, const struct item *item, int err,
		  const char *why)
{
	char *path = item_source(item);

	side_fail(source_of(worker), copy->from, err, path, why);
	free(path);
	return err;
}

static bool is_own_ancestor(const struct item *item)
{
	for (const struct item *above = item->parent; above; above = above->parent)
		if (!compare_ids(&above->facts, &item->facts))
			return true;
	return false;
}

/* With --dereference, makes the item stand for what it leads to. Fails if that is not known. */
int entry_admit(struct worker *worker, const struct copy *copy, struct item *item)
{
	if (!(item->facts.mode & S_IFMT))
		return refuse(worker, copy, item, -ENXIO, "not copied: not a regular file");
	if (!settings.dereference)
		return 0;
	if (S_ISLNK(item->facts.mode)) {
		char *path = item_source(item);
		struct flashnet_stat stat;
		int err = copy->from->follow(source_of(worker), path, &item_extra(item)->source,
					     &stat);

		free(path);
		if (err)
			return err;
		item->facts = facts_of(&stat);
		/* A symbolic link is not another name of the file. */
		item->facts.linked = false;
	}
	if (is_directory(item) && is_own_ancestor(item))
		return refuse(worker, copy, item, -ELOOP, "not copied: it leads to a directory above");
	return 0;
}

int entry_check_kind(struct worker *worker, const struct copy *copy, const struct item *item)
{
	mode_t mode = item->facts.mode;

	if (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) ||
	    (settings.exact && (S_ISFIFO(mode) || S_ISSOCK(mode))))
		return 0;
	return refuse(worker, copy, item, -ENXIO, "not copied: not a regular file");
}

static int compare_sources(const void *a, const void *b)
{
	return compare_ids(&((const struct item *)a)->facts, &((const struct item *)b)->facts);
}

/*
 * One name of a file that has several leads the others, and must outlast them. That is the first,
 * unless it has yet to be copied and a later one is in the destination already.
 */
void entry_join_group(struct copy *copy, struct item *item)
{
	struct item **leader, *follower = item;

	if (!item->facts.linked)
		return;
	leader = must(tsearch(item, &copy->leaders, compare_sources));
	if (item->action == ACTION_KEEP && (*leader)->action == ACTION_MAKE && !(*leader)->done &&
	    !(*leader)->failed) {
		follower = *leader;
		*leader = item;
	}
	(*leader)->leads = true;
	if (follower == *leader)
		return;
	item_extra(follower)->leader = *leader;
	follower->action = ACTION_LINK;
}

/* For an item that has joined a group behind another. */
const struct item *leader_of(const struct item *item)
{
	while (item->extra && item->extra->leader)
		item = item->extra->leader;
	return item;
}

static void keep_item(void *item)
{
}

void entries_forget_groups(struct copy *copy)
{
	tdestroy(copy->leaders, keep_item);
	copy->leaders = NULL;
}
