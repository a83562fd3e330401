// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps track of an open file's size, and of writes to it that the node may have lost. */
#include <stdlib.h>

#include "link_parts.h"

struct flashnet_file *file_new(struct flashnet_session *session, const char *path, bool writable)
{
	struct flashnet_file *file = calloc(1, struct_size(file, on_link, session->link_count));

	if (!file)
		return NULL;
	file->path = strdup(path);
	if (!file->path) {
		free(file);
		return NULL;
	}
	file->session = session;
	file->writable = writable;
	LIST_INSERT_HEAD(&session->files, file, entry);
	return file;
}

void file_free(struct flashnet_file *file)
{
	file_set_locks(file, NULL, 0);
	LIST_REMOVE(file, entry);
	free(file->path);
	free(file);
}

void file_set_locks(struct flashnet_file *file, struct held_lock *locks, unsigned int count)
{
	file->session->locked_files += !!count - !!file->lock_count;
	free(file->locks);
	file->locks = locks;
	file->lock_count = count;
}

void file_fell_short(struct flashnet_file *file, unsigned int status)
{
	file->gap_status = status;
	file->gap_until = U64_MAX;
}

void file_gap_reported(struct flashnet_session *session, const struct flashnet_file *reported)
{
	struct flashnet_file *file;

	/* @reported may have been closed by now, so only its address can be used. */
	for (file = LIST_FIRST(&session->files); file; file = LIST_NEXT(file, entry))
		if (file == reported)
			file->gap_until = min(file->gap_until, session->sequence);
}

/*
 * The node may have lost every change that has finished. A WRITE that is under way on a live
 * connection counts too, because it will not be sent again.
 */
static void note_loss(struct flashnet_file *file)
{
	const struct flashnet_session *session = file->session;
	const struct work *work;

	file->lost = max(file->lost, file->written);
	for (unsigned int i = 0; i < session->link_count; i++)
		for (work = TAILQ_FIRST(&session->links[i].sent); work;
		     work = TAILQ_NEXT(work, entry))
			if (work->type == WORK_WRITE && work->file == file)
				file->lost = max(file->lost, work->operation->sequence);
}

void file_update(struct link *link, struct flashnet_file *file, const struct control_file *state)
{
	struct link_file *here = file_on(file, link);

	if (!here->handle) {
		link_renew_linger(link);
		file->lock_name = (struct lock_name){ link->serial, state->handle };
	}
	here->handle = state->handle;
	here->rkey = state->rkey;
	if (file->verifier != state->verifier) {
		note_loss(file);
		if (state->attr.size < file->size && file->lost > file->synced)
			file_fell_short(file, FLASHNET_ERR_LOST_WRITES);
	}
	file->size = state->attr.size;
	file->verifier = state->verifier;
}
