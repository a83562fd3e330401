// SPDX-License-Identifier: GPL-2.0-only
/*
 * The order of a copy. cp copies its operands one by one. Here they are gathered into a batch,
 * whose files are copied in parallel. The batch ends before an operand that could collide with an
 * earlier one in the destination, so the result is the same as cp's.
 */
#include <search.h>

#include "copy.h"

/* A name in the destination, and the latest operand that was to get it. */
struct claim {
	char *name;
	char *address;
	struct flashnet_stat source;
	const struct item *item;	/* while it is in the batch */
	struct claim *next;		/* in the list of pending claims */
	bool filled;			/* this command has copied a file to the name */
};

static int compare_claims(const void *a, const void *b)
{
	return strcmp(((const struct claim *)a)->name, ((const struct claim *)b)->name);
}

static struct claim *find_claim(struct copy *copy, const char *name)
{
	struct claim wanted = { .name = (char *)name }, *claim;
	struct claim **found = tfind(&wanted, &copy->claims, compare_claims);

	if (found)
		return *found;
	claim = must(calloc(1, sizeof(*claim)));
	claim->name = must(strdup(name));
	must(tsearch(claim, &copy->claims, compare_claims));
	return claim;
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

	for (struct claim *claim = copy->pending; claim; claim = claim->next) {
		claim->filled = !is_directory(claim->item) && !claim->item->failed;
		claim->item = NULL;
	}
	copy->pending = NULL;
	tree_clear(&copy->batch);
	return result;
}

static bool is_repeated(struct worker *worker, const struct claim *claim,
			const struct operand *operand)
{
	return claim->address && !strcmp(claim->address, worker->address) &&
	       same_file(&claim->source, &operand->stat);
}

static void queue(struct worker *worker, struct copy *copy, struct claim *claim,
		  const struct operand *operand)
{
	struct item *item = tree_add(&copy->batch, NULL, operand->remote, &operand->stat);

	item->local = operand->local ? must(strdup(operand->local)) : NULL;
	free(claim->address);
	claim->address = must(strdup(worker->address));
	claim->source = operand->stat;
	claim->item = item;
	claim->next = copy->pending;
	copy->pending = claim;
}

int copy_add(struct worker *worker, struct copy *copy, const struct operand *operand)
{
	struct claim *claim = find_claim(copy, operand->name);
	bool spreads = !*operand->name;
	int result = 0;

	if (is_repeated(worker, claim, operand)) {
		report("warning: %s is given more than once", operand->shown);
		return 0;
	}
	if (claim->item || spreads)
		result = copy_flush(worker, copy);
	if (claim->filled) {
		report("%s: not copied: an earlier operand has taken the name '%s'",
		       operand->shown, operand->name);
		return -EEXIST;
	}
	queue(worker, copy, claim, operand);
	return spreads ? copy_flush(worker, copy) ?: result : result;
}

static void free_claim(void *node)
{
	struct claim *claim = node;

	free(claim->name);
	free(claim->address);
	free(claim);
}

void copy_free(struct copy *copy)
{
	tdestroy(copy->claims, free_claim);
}
