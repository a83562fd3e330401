// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Remembers which locks a file holds, takes them anew, and fences the file if that fails. */
#include <stdlib.h>

#include "link_parts.h"
#include "locks.h"

/* A caller may hold a lock through one open file, and write through another. */
static void fence(struct flashnet_file *locked)
{
	struct flashnet_file *file;

	for (file = LIST_FIRST(&locked->session->files); file; file = LIST_NEXT(file, entry))
		file->fenced |= control_same_file(&file->id, &locked->id);
	file_set_locks(locked, NULL, 0);
}

/* Copies the locks to @to, without the range of @new. Returns how many that makes. */
static unsigned int cut_out(const struct flashnet_file *file, const struct held_lock *new,
			    struct held_lock *to)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < file->lock_count; i++) {
		const struct held_lock *old = &file->locks[i];

		if (old->flags != new->flags || old->lock.last < new->lock.first ||
		    old->lock.first > new->lock.last) {
			to[count++] = *old;
			continue;
		}
		if (old->lock.first < new->lock.first) {
			to[count] = *old;
			to[count++].lock.last = new->lock.first - 1;
		}
		if (old->lock.last > new->lock.last) {
			to[count] = *old;
			to[count++].lock.first = new->lock.last + 1;
		}
	}
	return count;
}

/* Grows @new over the like locks that it touches, as the node does, so that the list stays short. */
static void merge(const struct flashnet_file *file, struct held_lock *new)
{
	for (unsigned int i = 0; i < file->lock_count; i++) {
		const struct held_lock *old = &file->locks[i];

		if (old->flags != new->flags || old->lock.type != new->lock.type ||
		    old->lock.last + 1 < new->lock.first || old->lock.first > new->lock.last + 1)
			continue;
		new->lock.first = min(new->lock.first, old->lock.first);
		new->lock.last = max(new->lock.last, old->lock.last);
	}
}

void locks_note(struct flashnet_file *file, const struct call *call)
{
	struct held_lock new = { call->request.lock, call->request.flags & FLASHNET_LOCKING_FLOCK };
	struct held_lock *locks;
	unsigned int count;

	/* flock() gives up the old lock before it tries for the new one. */
	if (call->reply.status == FLASHNET_ERR_LOCKED && new.flags)
		new.lock.type = FLASHNET_LOCKING_NONE;
	else if (call->reply.status != FLASHNET_OK || call->request.flags & FLASHNET_LOCKING_TEST)
		return;

	/* The ranges do not overlap, so only one can be cut in two. */
	locks = reallocarray(NULL, file->lock_count + 2, sizeof(*locks));
	if (!locks) {
		fence(file);
		return;
	}
	merge(file, &new);
	count = cut_out(file, &new, locks);
	if (new.lock.type != FLASHNET_LOCKING_NONE)
		locks[count++] = new;
	file_set_locks(file, locks, count);
	file->locked_change = call->reply.file.attr.change;
}

static int taken_anew(struct link *link, struct flashnet_file *file, struct call *call)
{
	file->locks_owed--;
	if (call->reply.status != FLASHNET_OK || call->reply.file.attr.change != file->locked_change)
		fence(file);
	return 0;
}

int locks_reopened(struct link *link, struct flashnet_file *file, const struct call *reopen)
{
	/* If a connection was lost while it took the locks anew, its handle has only some. */
	if (!file->lock_count || (reopen->reply.flags & FLASHNET_REOPENED_SAME && !file->locks_owed))
		return 0;
	if (!(link->features & FLASHNET_FEATURE_POSIX) ||
	    reopen->reply.file.attr.change != file->locked_change) {
		fence(file);
		return 0;
	}

	file->locks_owed = file->lock_count;
	for (unsigned int i = 0; i < file->lock_count; i++) {
		struct call *call = errand_add(link, file, FLASHNET_OP_LOCK);

		if (!call)
			return fail_no_memory();
		call->request.flags = file->locks[i].flags;
		call->request.lock = file->locks[i].lock;
		call->replied = taken_anew;
	}
	return 0;
}

void locks_fence_unopened(struct link *link)
{
	struct flashnet_file *file;

	for (file = LIST_FIRST(&link->session->files); file; file = LIST_NEXT(file, entry))
		if (file->lock_count && !file_on(file, link)->handle)
			fence(file);
}

/* Whether a caller's work on a fenced file must fail. */
bool locks_forbid(const struct work *work)
{
	const struct control_request *request;

	if (work->type != WORK_CALL)
		return true;
	request = &work->call->request;
	if (request->op == FLASHNET_OP_LOCK)
		return request->lock.type != FLASHNET_LOCKING_NONE;
	return request->op != FLASHNET_OP_STAT && request->op != FLASHNET_OP_CLOSE;
}
