// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies the files of a plan. Small ones go in bundles: one batch loads them all, and another stores
 * them. A bundle deals only with the plain case and reports nothing. Whatever it leaves undone is
 * then copied by itself, as a large file is.
 */
#include "copy.h"

#define SMALL_SIZE	CHUNK_SIZE
#define BUNDLE_FILES	256
#define BUNDLE_SIZE	(PIPELINE_DEPTH * CHUNK_SIZE)
/* A bundle fills holes, which up to this size are not worth a commit. */
#define DENSE_SIZE	(64 << 10)

struct files {
	const struct copy *copy;
	struct tree items;
	size_t *starts;		/* of each bundle in @items, and of what follows the last */
	size_t bundles;
};

static bool is_file_to_copy(const struct item *item)
{
	return S_ISREG(item->facts.mode) && item->action == ACTION_MAKE && !item->done &&
	       !item->failed;
}

static bool is_plain(const struct item *item)
{
	const struct facts *facts = &item->facts;

	if (item->old_mode && (settings.no_clobber || !(settings.mirrors || S_ISREG(item->old_mode))))
		return false;
	if (item->is_stream)
		return false;
	return facts->size <= MIN(SMALL_SIZE, 4 * settings.chunk_size) &&
	       (!facts->sparse || facts->size <= DENSE_SIZE);
}

static void make_bundles(struct files *files)
{
	size_t size = 0, most = MIN(settings.bwlimit ?: BUNDLE_SIZE, BUNDLE_SIZE);

	files->starts = must(calloc(files->items.count + 1, sizeof(*files->starts)));
	for (size_t i = 0; i < files->items.count; i++) {
		size += files->items.items[i]->facts.size;
		if (!i || size > most || i - files->starts[files->bundles - 1] == BUNDLE_FILES) {
			files->starts[files->bundles++] = i;
			size = files->items.items[i]->facts.size;
		}
	}
	files->starts[files->bundles] = files->items.count;
}

static unsigned int publish_flags(void)
{
	return (settings.no_clobber ? FLASHNET_NO_REPLACE : 0) |
	       (settings.keep_mode ? FLASHNET_KEEP_MODE : 0);
}

/* Fills @tasks with those that store the items. Where a load has failed, the type is 0. */
static void load_bundle(struct worker *worker, const struct copy *copy, struct item **items,
			struct flashnet_task *tasks, size_t count)
{
	char *room = worker->memory;

	for (size_t i = 0; i < count; room += items[i++]->facts.size)
		tasks[i] = (struct flashnet_task){
			.type = FLASHNET_TASK_LOAD,
			.path = item_source(items[i]),
			.buffer = room,
			.length = items[i]->facts.size,
		};
	copy->from->batch(source_of(worker), tasks, count);

	for (struct flashnet_task *task = tasks; task < tasks + count; task++) {
		free((char *)task->path);
		*task = (struct flashnet_task){
			.type = task->result < 0 ? 0 : FLASHNET_TASK_STORE,
			.buffer = task->buffer,
			.length = task->stat.size,
			.attributes = {
				.set = FLASHNET_SET_MODE | FLASHNET_SET_MTIME,
				.mode = task->stat.mode & ACCESSPERMS,
				.mtime = { task->stat.mtime_sec, task->stat.mtime_nsec },
			},
		};
	}
}

static void note_outcome(struct item *item, const struct flashnet_task *task)
{
	const struct flashnet_stat *made = &task->stat;
	mode_t mode = item->facts.mode & ACCESSPERMS;

	item->doubted = task->result == -ECONNRESET;
	item->done = !task->result;
	if (!item->done)
		return;
	/* A default ACL may have taken bits away. The listed time is right only for that version. */
	item->stale = settings.exact && made->kind && made->mode != mode &&
		      made->mtime_sec == item->facts.mtime_sec &&
		      made->mtime_nsec == item->facts.mtime_nsec;
	progress_advance((int64_t)item->facts.size);
	progress_count_file(made->kind ? made->size : item->facts.size);
}

static void store_bundle(struct worker *worker, const struct copy *copy, struct item **items,
			 struct flashnet_task *tasks, size_t count)
{
	struct item *stored[BUNDLE_FILES];
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!tasks[i].type)
			continue;
		tasks[kept] = tasks[i];
		tasks[kept].flags = publish_flags();
		tasks[kept].path = item_destination(items[i]);
		stored[kept++] = items[i];
	}
	copy->to->batch(worker, tasks, kept);
	for (size_t i = 0; i < kept; i++) {
		note_outcome(stored[i], &tasks[i]);
		free((char *)tasks[i].path);
		free((char *)tasks[i].other);
	}
}

static int copy_bundle(struct worker *worker, size_t number, void *context)
{
	const struct files *files = context;
	const struct copy *copy = files->copy;
	struct item **items = files->items.items + files->starts[number];
	size_t count = files->starts[number + 1] - files->starts[number], size = 0;
	struct flashnet_task *tasks = must(calloc(count, sizeof(*tasks)));
	bool within_node = copy->from->is_node && copy->to->is_node && !worker->source;

	for (size_t i = 0; i < count; i++)
		size += items[i]->facts.size;
	pace(worker, size);
	interrupt_defer();
	if (within_node)
		for (size_t i = 0; i < count; i++)
			tasks[i] = (struct flashnet_task){ .type = FLASHNET_TASK_COPY,
							   .other = item_source(items[i]) };
	else
		load_bundle(worker, copy, items, tasks, count);
	if (!worker->lost)
		store_bundle(worker, copy, items, tasks, count);
	interrupt_allow();
	free(tasks);
	return worker->lost ? -ETIMEDOUT : 0;
}

/* With -n, a file that a bundle may have stored would count as somebody else's. */
static bool was_stored(struct worker *worker, const struct copy *copy, const struct item *item)
{
	char *path = item_destination(item);
	struct flashnet_stat found;
	bool same = !side_stat(worker, copy->to, path, &found) && found.size == item->facts.size &&
		    found.mtime_sec == item->facts.mtime_sec &&
		    found.mtime_nsec == item->facts.mtime_nsec;

	free(path);
	if (same)
		progress_count_file(found.size);
	return same;
}

static int copy_alone(struct worker *worker, size_t number, void *context)
{
	const struct files *files = context;
	const struct copy *copy = files->copy;
	struct item *item = files->items.items[number];
	int err;

	if (item->doubted && settings.no_clobber && was_stored(worker, copy, item))
		err = 0;
	else if (!copy->to->is_node)
		err = download_file(worker, item);
	else
		err = copy->from->is_node ? relay_file(worker, item) : upload_file(worker, item);
	item->done = !err;
	item->failed = err;
	return err;
}

static int run_on_files(struct worker *worker, struct files *files, size_t count, job_action *job)
{
	const struct item *first = files->items.items[0];
	char *path = files->copy->to->is_node ? item_destination(first) : item_source(first);
	int result = run_jobs(worker, path, count, job, files);

	free(path);
	return result;
}

int copy_files(struct worker *worker, struct copy *copy)
{
	const struct tree *plan = &copy->plan;
	struct files files = { copy };
	int result = 0;

	for (size_t i = 0; i < plan->count; i++) {
		if (!is_file_to_copy(plan->items[i]))
			continue;
		progress_expect(plan->items[i]->facts.size);
		if (is_plain(plan->items[i]))
			tree_add(&files.items, plan->items[i]);
	}
	if (files.items.count > 1) {
		make_bundles(&files);
		result = run_on_files(worker, &files, files.bundles, copy_bundle);
		free(files.starts);
	}
	tree_forget(&files.items);

	for (size_t i = 0; i < plan->count; i++)
		if (is_file_to_copy(plan->items[i]))
			tree_add(&files.items, plan->items[i]);
	if (files.items.count)
		result = run_on_files(worker, &files, files.items.count, copy_alone) ?: result;
	tree_forget(&files.items);
	return result;
}
