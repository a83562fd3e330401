// SPDX-License-Identifier: GPL-2.0-only
/*
 * Walks a source and its destination side by side. What only the destination has is deleted last,
 * and only if all of the source could be listed.
 */
#include "mirror.h"

static const struct item *top_of(const struct mirror *mirror)
{
	return mirror->directories.items[0];
}

/*
 * Whether the two paths lead to one directory. A mount, or a command that runs on the node, shows
 * the node's inode numbers but not its volume. Nobody can choose a change time, so that decides.
 */
static bool is_same_directory(struct mirror *mirror, const char *source, const char *destination)
{
	const struct copy *copy = mirror->copy;
	struct flashnet_stat from, to;
	char *real;
	bool found = !copy->from->follow(source_of(mirror->worker), source, &real, &from) &&
		     !side_stat(mirror->worker, copy->to, destination, &to);

	free(real);
	if (!found || from.inode != to.inode)
		return false;
	if (copy->from->is_node && copy->to->is_node)
		return same_file(&from, &to);
	return from.ctime.sec == to.ctime.sec && from.ctime.nsec == to.ctime.nsec;
}

/* Fails if a directory of the source is the destination, which would be copied without end. */
static int check_not_destination(struct mirror *mirror, const struct item *item)
{
	char *path;
	int err = 0;

	if (!is_directory(item) || item->facts.inode != mirror->destination_inode)
		return 0;
	path = item_source(item);
	if (is_same_directory(mirror, path, top_of(mirror)->extra->destination))
		err = side_fail(source_of(mirror->worker), mirror->copy->from, -EINVAL, path,
				"not copied: it is the destination");
	free(path);
	return err;
}

/* Fails if the item's destination, which holds @old, is the source. That must not be changed. */
static int check_not_source(struct mirror *mirror, const struct item *item, const struct facts *old)
{
	char *path;
	int err = 0;

	if (!S_ISDIR(old->mode) || old->inode != top_of(mirror)->facts.inode)
		return 0;
	path = item_destination(item);
	if (is_same_directory(mirror, top_of(mirror)->extra->source, path))
		err = side_fail(mirror->worker, mirror->copy->to, -EINVAL, path,
				"not changed: it is the source");
	free(path);
	return err;
}

static void add_surplus(struct mirror *mirror, const struct holding *holding)
{
	tree_add(&mirror->surplus, item_new(mirror->directory, holding->name, holding->facts));
}

static void fail_listing(struct mirror *mirror, int err)
{
	mirror_note(mirror, worker_report(mirror->worker, err));
	mirror->incomplete = true;
}

/* Returns whether the item is to be copied. */
static bool admit(struct mirror *mirror, struct item *item, const struct holding *holding)
{
	int err = entry_admit(mirror->worker, mirror->copy, item);

	if (filter_excludes(item) && !mirror->worker->lost)
		return false;
	err = err ?: check_not_destination(mirror, item);
	if (!err && holding)
		err = check_not_source(mirror, item, &holding->facts);
	if (err) {
		fail_listing(mirror, err);
		return false;
	}
	err = worker_report(mirror->worker, entry_check_kind(mirror->worker, mirror->copy, item));
	mirror_note(mirror, err);
	return !err;
}

static void compare_entry(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct mirror *mirror = context;
	struct holding *holding = inventory_find(&mirror->inventory, name);
	struct item *item;

	if (entry_is_reserved(name))
		return;
	if (!stat) {
		fail_listing(mirror, -EIO);
		return;
	}
	item = item_new(mirror->directory, name, facts_of(stat));
	if (!admit(mirror, item, holding)) {
		/* If the name is excluded, the rules decide about the destination's by themselves. */
		if (holding && !filter_excludes(item))
			holding->claimed = true;
		item_free(item);
		return;
	}
	if (holding)
		holding->claimed = true;
	changes_compare(mirror, item, holding ? &holding->facts : NULL);
	if (holding && S_ISDIR(item->old_mode) && !is_directory(item) && settings.delete) {
		add_surplus(mirror, holding);
		tree_add(&mirror->blocked, item);
	} else {
		changes_add(mirror, item);
	}
}

static int list_destination(struct mirror *mirror, struct item *directory)
{
	char *path;
	int err;

	if (directory->action != ACTION_KEEP)
		return 0;
	changes_open_directory(mirror, directory, S_IRUSR | S_IXUSR);
	path = item_destination(directory);
	err = inventory_take(mirror->worker, mirror->copy->to, path, &mirror->inventory);
	free(path);
	return err;
}

/* Frees the inventory as it goes, so that a large directory is not in memory twice. */
static void collect_surplus(struct mirror *mirror)
{
	struct inventory *inventory = &mirror->inventory;

	while (inventory->count) {
		struct holding *holding = inventory->holdings[--inventory->count];

		if (entry_is_reserved(holding->name))
			mirror->directory->has_partials = true;
		else if (!holding->claimed && settings.delete)
			add_surplus(mirror, holding);
		free(holding);
	}
}

static void compare_directory(struct mirror *mirror, struct item *directory)
{
	int err = worker_report(mirror->worker, list_destination(mirror, directory));
	char *path = item_source(directory);

	mirror_note(mirror, err);
	mirror->directory = directory;
	if (!err) {
		err = mirror->copy->from->list(source_of(mirror->worker), path,
					       !directory->parent || settings.dereference,
					       compare_entry, mirror);
		if (err)
			fail_listing(mirror, err);
		collect_surplus(mirror);
	}
	inventory_clear(&mirror->inventory);
	free(path);
}

static bool is_protected(struct item *item, void *context)
{
	struct mirror *mirror = context;
	int err;

	if (filter_excludes(item))
		return true;
	err = worker_report(mirror->worker, check_not_source(mirror, item, &item->facts));
	mirror_note(mirror, err);
	return err;
}

static void announce_removal(const struct item *item)
{
	if (settings.atomic)
		return;
	progress_announce("delete", item);
	progress_count_deleted();
}

/* Where case does not count, a file that was copied may have taken a name that seemed surplus. */
static bool has_been_replaced(struct mirror *mirror, const struct item *item)
{
	char *path = item_destination(item);
	struct flashnet_stat now;
	bool replaced = !mirror->copy->to->is_node &&
			!side_stat(mirror->worker, mirror->copy->to, path, &now) &&
			now.inode != item->facts.inode;

	free(path);
	return replaced;
}

static void delete_surplus(struct mirror *mirror)
{
	const struct purge_rules rules = { is_protected, announce_removal, mirror };
	struct tree *surplus = &mirror->surplus;
	size_t kept = 0;

	for (size_t i = 0; i < surplus->count; i++) {
		struct item *item = surplus->items[i];

		if (filter_excludes(item) || has_been_replaced(mirror, item)) {
			item_free(item);
			continue;
		}
		changes_open_directory(mirror, item->parent, S_IRWXU);
		item->parent->stale = true;
		surplus->items[kept++] = item;
	}
	surplus->count = kept;
	mirror_note(mirror, purge(mirror->worker, mirror->copy->to, surplus, &rules));

	for (size_t i = 0; i < mirror->blocked.count; i++)
		changes_add(mirror, mirror->blocked.items[i]);
	tree_forget(&mirror->blocked);
	changes_flush(mirror);
}

static void delete_if_safe(struct mirror *mirror)
{
	if (!mirror->surplus.count || mirror->worker->lost)
		return;
	if (!mirror->incomplete && !mirror->copy->surprised) {
		delete_surplus(mirror);
		return;
	}
	report("nothing was deleted, because %s", mirror->incomplete ?
	       "some of the source could not be listed" :
	       "the destination has changed meanwhile, or takes two names for one");
	mirror_note(mirror, -EIO);
}

static void expire_partials(struct mirror *mirror)
{
	bool all = settings.delete && !mirror->result;

	for (size_t i = 0; i < mirror->directories.count && !mirror->worker->lost; i++) {
		struct item *directory = mirror->directories.items[i];
		char *path;

		if (!directory->has_partials)
			continue;
		if (all)
			changes_open_directory(mirror, directory, S_IRWXU);
		path = item_destination(directory);
		directory->stale |= partials_expire(mirror->worker, mirror->copy->to, path, all);
		free(path);
	}
}

/* Whether a missing @path could be made. Only a dry run has to ask, since a real one tries. */
static bool has_parent(struct worker *worker, const struct side *side, const char *path)
{
	char *parent = path_beside(path, ".");
	struct flashnet_stat stat;
	bool is_export = side->is_node && !strchr(parent, '/');
	bool found = !is_export && !side_stat(worker, side, parent, &stat);

	free(parent);
	return found;
}

/* Adds the top to the plan, and makes it. Does not report. */
static int begin(struct mirror *mirror, const struct operand *operand)
{
	const struct side *to = mirror->copy->to;
	struct flashnet_stat stat;
	int err = side_stat(mirror->worker, to, operand->destination, &stat);
	struct facts old = facts_of(&stat);
	bool wants_directory = operand->stat.kind == FLASHNET_DIRECTORY;
	struct item *top;

	if (err && err != -ENOENT)
		return err;
	if (err && settings.dry_run && !has_parent(mirror->worker, to, operand->destination))
		return err;
	if (!err && (wants_directory ? !S_ISDIR(old.mode) : !S_ISREG(old.mode) && !S_ISLNK(old.mode)))
		return side_fail(mirror->worker, to, -EEXIST, operand->destination,
				 wants_directory ? "exists, and is not a directory" :
						   "exists, and is not a regular file");
	mirror->has_nanoseconds = !to->is_node && local_has_nanoseconds(operand->destination);
	top = item_new_operand(operand->source, operand->destination, &operand->stat);
	changes_compare(mirror, top, err ? NULL : &old);
	changes_add(mirror, top);
	changes_flush(mirror);
	if (wants_directory && !side_stat(mirror->worker, to, operand->destination, &stat))
		mirror->destination_inode = stat.inode;
	return 0;
}

/*
 * What was found in place may stem from a command that was killed before its commit. A read-only
 * export has no such changes, nor has a node of release 1.0.
 */
static int commit(struct worker *worker, const struct side *side, const char *path)
{
	int err = side_do(worker, side, &(struct flashnet_task){ FLASHNET_TASK_COMMIT, 0, path });

	return worker_report(worker, err == -EROFS || err == -EOPNOTSUPP ? 0 : err);
}

static void finish(struct mirror *mirror, const struct operand *operand)
{
	struct worker *worker = mirror->worker;
	const struct side *to = mirror->copy->to;

	if (operand->stat.kind != FLASHNET_DIRECTORY)
		partials_expire_beside(worker, to, operand->destination);
	expire_partials(mirror);
	mirror_note(mirror, plan_finish_directories(worker, mirror->copy, &mirror->directories));
	if (!mirror->result && !worker->lost)
		mirror->result = commit(worker, to, operand->destination);
}

int mirror(struct worker *worker, struct copy *copy, const struct operand *operand)
{
	struct mirror mirror = { worker, copy };

	copy->compares = true;
	copy->surprised = false;
	mirror_note(&mirror, worker_report(worker, begin(&mirror, operand)));
	for (size_t i = 0; i < mirror.directories.count && !worker->lost; i++) {
		struct item *directory = mirror.directories.items[i];

		directory->failed |= directory->parent && directory->parent->failed;
		if (!directory->failed)
			compare_directory(&mirror, directory);
	}
	changes_flush(&mirror);
	delete_if_safe(&mirror);
	if (!settings.dry_run)
		finish(&mirror, operand);
	changes_free(&mirror);
	copy->compares = false;
	return mirror.result ?: worker_report(worker, worker->lost ? -ETIMEDOUT : 0);
}
