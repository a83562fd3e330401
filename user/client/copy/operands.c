// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plans get, put and cp. cp(1) copies its operands one by one. Here they are gathered into one plan,
 * whose files are copied in parallel. The plan ends before an operand that could collide with an
 * earlier one in the destination, so the result is the same as cp's.
 */
#include <search.h>

#include "copy.h"

/* A name in the destination, and the latest operand that was to get it. */
struct target {
	char *name;
	char *address;
	struct flashnet_stat source;
	struct item *item;		/* while it is in the plan */
	struct target *next;		/* in the list of pending targets */
	bool filled;			/* this command has copied a file to the name */
};

static int compare_targets(const void *a, const void *b)
{
	return strcmp(((const struct target *)a)->name, ((const struct target *)b)->name);
}

static struct target *find_target(struct copy *copy, const char *name)
{
	struct target wanted = { .name = (char *)name }, *target;
	struct target **found = tfind(&wanted, &copy->targets, compare_targets);

	if (found)
		return *found;
	target = must(calloc(1, sizeof(*target)));
	target->name = must(strdup(name));
	must(tsearch(target, &copy->targets, compare_targets));
	return target;
}

struct listing {
	struct worker *worker;
	struct copy *copy;
	struct item *directory;
	int result;
};

static void add_entry(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct listing *listing = context;
	struct copy *copy = listing->copy;
	struct item *item;
	int err;

	if (entry_is_reserved(name))
		return;
	item = stat ? item_new(listing->directory, name, facts_of(stat)) : NULL;
	err = !item ? -EIO : entry_admit(listing->worker, copy, item) ?:
			     entry_check_kind(listing->worker, copy, item);
	if (!err) {
		entry_join_group(copy, tree_add(&copy->plan, item));
		return;
	}
	listing->result = worker_report(listing->worker, err);
	if (item)
		item_free(item);
}

static int list_sources(struct worker *worker, struct copy *copy)
{
	struct listing listing = { worker, copy };

	for (size_t i = 0; i < copy->plan.count && !worker->lost; i++) {
		struct item *item = copy->plan.items[i];
		char *path;
		int err;

		if (!is_directory(item))
			continue;
		path = item_source(item);
		listing.directory = item;
		err = copy->from->list(source_of(worker), path,
				       !item->parent || settings.dereference, add_entry, &listing);
		listing.result = worker_report(worker, err) ?: listing.result;
		free(path);
	}
	return listing.result;
}

/* In the directories that were there, and in that of the last operand, which is that of all. */
static void expire_partials(struct worker *worker, struct copy *copy)
{
	const struct item *last = copy->pending->item;

	if (!last->failed)
		partials_expire_beside(worker, copy->to, last->extra->destination);
	for (size_t i = 0; i < copy->plan.count && !worker->lost; i++) {
		const struct item *item = copy->plan.items[i];
		char *path;

		if (!is_directory(item) || item->created || item->failed)
			continue;
		path = item_destination(item);
		partials_expire(worker, copy->to, path, false);
		free(path);
	}
}

/*
 * Copies the operands that have been added. All sources are listed before anything is made, so
 * copying a directory into itself ends.
 */
int copy_flush(struct worker *worker, struct copy *copy)
{
	int result;

	if (!copy->pending)
		return 0;
	result = list_sources(worker, copy);
	result = plan_carry_out(worker, copy) ?: result;
	if (!worker->lost)
		expire_partials(worker, copy);
	result = plan_finish_directories(worker, copy, &copy->plan) ?: result;

	for (struct target *target = copy->pending; target; target = target->next) {
		target->filled = !is_directory(target->item) && !target->item->failed;
		target->item = NULL;
	}
	copy->pending = NULL;
	entries_forget_groups(copy);
	tree_clear(&copy->plan);
	return result;
}

static bool is_repeated(struct worker *worker, const struct target *target,
			const struct operand *operand)
{
	return target->address && !strcmp(target->address, source_of(worker)->address) &&
	       same_file(&target->source, &operand->stat);
}

static void queue(struct worker *worker, struct copy *copy, struct target *target,
		  const struct operand *operand)
{
	free(target->address);
	target->address = must(strdup(source_of(worker)->address));
	target->source = operand->stat;
	target->item = tree_add(&copy->plan, item_new_operand(operand->source, operand->destination,
							      &operand->stat));
	target->item->is_stream = operand->is_stream;
	target->next = copy->pending;
	copy->pending = target;
}

int copy_add(struct worker *worker, struct copy *copy, const struct operand *operand)
{
	struct target *target = find_target(copy, operand->name);
	bool spreads = !*operand->name;
	int result = 0;

	if (is_repeated(worker, target, operand)) {
		report("warning: %s is given more than once", operand->shown);
		return 0;
	}
	if (target->item || spreads)
		result = copy_flush(worker, copy);
	if (target->filled) {
		report("%s: not copied: an earlier operand has taken the name '%s'",
		       operand->shown, operand->name);
		return -EEXIST;
	}
	if (settings.atomic) {
		int err = copy_atomically(worker, copy, operand);

		target->filled = !err;
		return err ?: result;
	}
	queue(worker, copy, target, operand);
	return spreads ? copy_flush(worker, copy) ?: result : result;
}

static void free_target(void *node)
{
	struct target *target = node;

	free(target->name);
	free(target->address);
	free(target);
}

void copy_free(struct copy *copy)
{
	tdestroy(copy->targets, free_target);
}
