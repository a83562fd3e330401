// SPDX-License-Identifier: GPL-2.0-only
/* The lives of openings and of what they share. */
#include <unistd.h>

#include "shared.h"

/* The files that have only a snapshot, the oldest first. */
static TAILQ_HEAD(, shared) awaiting = TAILQ_HEAD_INITIALIZER(awaiting);

static void leave_line(struct shared *shared)
{
	if (shared->awaits_handle)
		TAILQ_REMOVE(&awaiting, shared, in_line);
	shared->awaits_handle = false;
}

static void drop_snapshot(struct shared *shared)
{
	leave_line(shared);
	if (shared->snapshot)
		extent_put(shared->snapshot);
	shared->snapshot = NULL;
}

void shared_put(struct shared *shared)
{
	if (--shared->refs)
		return;
	drop_snapshot(shared);
	extents_drop(&shared->extents);
	close_later(shared->reader);
	close_later(shared->writer);
	if (shared->inode->shared == shared)
		shared->inode->shared = NULL;
	inode_put(shared->inode);
	free(shared->streams);
	free(shared);
}

/* If the file is gone by now, its readers go on with the snapshot. */
static void held(struct task *task, s64 result)
{
	struct shared *shared = container_of(task, struct shared, holding);

	task->done = NULL;
	if (!result)
		drop_snapshot(shared);
	shared_put(shared);
}

void shared_hold(struct shared *shared)
{
	const struct control_request request = { .op = FLASHNET_OP_STAT };

	leave_line(shared);
	if (!shared->snapshot || shared->holding.done)
		return;
	shared_get(shared)->holding.done = held;
	if (task_await(&shared->holding,
		       start_request(state.session, shared->reader, &request, NULL, NULL)))
		held(&shared->holding, -ENOMEM);
}

void shared_tick(void)
{
	while (!TAILQ_EMPTY(&awaiting) && TAILQ_FIRST(&awaiting)->opened_at + TICK_MS <= state.now)
		shared_hold(TAILQ_FIRST(&awaiting));
	if (!TAILQ_EMPTY(&awaiting))
		tick_within(TICK_MS);
}

void shared_follow_name(struct shared *shared)
{
	const struct name *name = &shared->inode->name;
	char *path = path_from(&name->parent, name->text);
	struct locker *locker;

	if (shared->reader)
		file_moved(shared->reader, &name->parent, path);
	if (shared->writer)
		file_moved(shared->writer, &name->parent, path);
	for (locker = LIST_FIRST(&shared->lockers); locker; locker = LIST_NEXT(locker, entry))
		file_moved(locker->handle, &name->parent, path);
	free(path);
}

/* Those who had the file open when a lock was lost stay fenced off. Later openings start afresh. */
static struct shared *shared_of(struct inode *inode)
{
	struct shared *shared = inode->shared;

	if (shared && !file_is_fenced(shared_handle(shared)))
		return shared_get(shared);

	shared = must(calloc(1, sizeof(*shared)));
	shared->inode = inode_get(inode);
	shared->refs = 1;
	shared->opened_at = state.now;
	TAILQ_INIT(&shared->backlog.pieces);
	TAILQ_INIT(&shared->backlog.waiters);
	inode->shared = shared;
	return shared;
}

static void take_snapshot(struct shared *shared, const struct control_string *bytes)
{
	if (shared->snapshot)
		extent_put(shared->snapshot);
	shared->snapshot = extent_new(0, bytes->len);
	shared->snapshot->is_ready = true;
	shared->snapshot->result = (s64)bytes->len;
	shared->snapshot_version = shared->inode->version;
	memcpy(shared->snapshot->bytes, bytes->data, bytes->len);
	if (!shared->awaits_handle)
		TAILQ_INSERT_TAIL(&awaiting, shared, in_line);
	shared->awaits_handle = true;
	tick_within(TICK_MS);
}

static void add_handle(struct shared *shared, struct flashnet_file *handle, bool writable,
		       const struct control_string *snapshot)
{
	struct flashnet_file **place = writable ? &shared->writer : &shared->reader;
	bool is_held = shared_handle(shared) && !shared->snapshot;

	if (is_held && (*place || !writable)) {
		close_later(handle);
		return;
	}
	close_later(*place);
	*place = handle;
	if (snapshot)
		take_snapshot(shared, snapshot);
	else
		drop_snapshot(shared);
}

/* A file that is this large would push much else out of the cache, and may be read only once. */
static bool is_huge(const struct inode *inode)
{
	static u64 memory;

	if (!memory)
		memory = (u64)sysconf(_SC_PHYS_PAGES) * getpagesize();
	return inode->attr.size >= memory / 4;
}

static bool should_bypass_cache(const struct inode *inode, int flags)
{
	switch (flags & O_ACCMODE) {
	case O_RDONLY:
		return !inode->was_opened && is_huge(inode);
	case O_WRONLY:
		return true;
	default:
		/* The cache cuts an append in two where it crosses into another page. */
		return flags & O_APPEND;
	}
}

struct opening *opening_new(struct inode *inode, int flags, struct flashnet_file *handle,
			    bool writable, const struct control_string *snapshot)
{
	struct opening *opening = must(calloc(1, sizeof(*opening)));
	struct shared *shared = shared_of(inode);

	add_handle(shared, handle, writable, snapshot);
	opening->shared = shared;
	opening->flags = flags;
	opening->bypasses_cache = !(flags & O_DIRECT) &&
		(state.has_range || (state.may_bypass_cache && should_bypass_cache(inode, flags)));
	inode->was_opened |= (flags & O_ACCMODE) != O_WRONLY;
	opening->syncs_on_close = writable;
	/* It was not this opening's write, so it keeps only fsync() and close() from succeeding. */
	opening->error = inode->write_error;
	opening->write_was_refused = true;
	inode->write_error = 0;
	LIST_INSERT_HEAD(&shared->openings, opening, entry);
	shared->cached_readers += (flags & O_ACCMODE) != O_WRONLY;
	return opening;
}

void opening_free(struct opening *opening)
{
	struct shared *shared = opening->shared;

	if (opening->error && !opening->error_was_told)
		shared->inode->write_error = opening->error;
	shared->cached_readers -= (opening->flags & O_ACCMODE) != O_WRONLY;
	LIST_REMOVE(opening, entry);
	free(opening);
	shared_put(shared);
}
