// SPDX-License-Identifier: GPL-2.0-only
/*
 * The order of a copy. cp copies its operands one by one. Here they are gathered into a batch,
 * whose files are copied in parallel. The batch ends before an operand that could collide with an
 * earlier one in the destination, so the result is the same as cp's.
 */
#include <search.h>

#include "copy.h"

/* A name in the destination, and the latest operand that was to get it. */
struct target {
	char *name;
	char *address;
	struct flashnet_stat source;
	const struct item *item;	/* while it is in the batch */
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

/* If a directory cannot be made, its contents are skipped without further messages. */
static int make_directories(struct worker *worker, struct copy *copy)
{
	int result = 0;

	for (size_t i = 0; i < copy->batch.count; i++) {
		struct item *item = copy->batch.items[i];

		item->failed = worker->lost || (item->parent && item->parent->failed);
		if (!item->failed && is_directory(item)) {
			int err = copy->direction->make_directory(worker, item);

			item->failed = err;
			result = worker_report(worker, err) ?: result;
			if (!err)
				progress_count(&item->stat);
		}
	}
	return result;
}

/* Works from the bottom up, because a directory's final mode may shut its owner out. */
static int finish_directories(struct worker *worker, struct copy *copy)
{
	item_action *finish = copy->direction->finish_directory;
	int result = 0;

	for (size_t i = copy->batch.count; i-- && !worker->lost;)
		if (copy->batch.items[i]->created)
			result = worker_report(worker, finish(worker, copy->batch.items[i])) ?:
				 result;
	return result;
}

/*
 * Copies the batch. All sources are listed before anything is made, so copying a directory into
 * itself ends.
 */
int copy_flush(struct worker *worker, struct copy *copy)
{
	int result = tree_expand(worker, &copy->batch, copy->direction->list);

	result = make_directories(worker, copy) ?: result;
	progress_expect(&copy->batch);
	result = run_jobs(worker, &copy->batch, copy->direction->copy_file) ?: result;
	result = finish_directories(worker, copy) ?: result;

	for (struct target *target = copy->pending; target; target = target->next) {
		target->filled = !is_directory(target->item) && !target->item->failed;
		target->item = NULL;
	}
	copy->pending = NULL;
	tree_clear(&copy->batch);
	return result;
}

static bool is_repeated(struct worker *worker, const struct target *target,
			const struct operand *operand)
{
	return target->address && !strcmp(target->address, worker->address) &&
	       same_file(&target->source, &operand->stat);
}

static void queue(struct worker *worker, struct copy *copy, struct target *target,
		  const struct operand *operand)
{
	struct item *item = tree_add(&copy->batch, NULL, operand->remote, &operand->stat);

	item->local = operand->local ? must(strdup(operand->local)) : NULL;
	free(target->address);
	target->address = must(strdup(worker->address));
	target->source = operand->stat;
	target->item = item;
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
