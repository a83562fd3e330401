// SPDX-License-Identifier: GPL-2.0-only
/* Asks the node to open a file, and makes an opening of its reply. */
#include <unistd.h>

#include "ops.h"

/* The kernel's own flag, in an open for execve(). */
#define OPEN_FOR_EXEC	0x20

/* An empty file is mostly opened to be locked, which needs it open on the node. */
static bool may_fetch(const struct inode *known, int flags)
{
	if (is_for_writing(flags) || (flags & O_DIRECT))
		return false;
	return (!known || (!known->shared && known->attr.size)) &&
	       extents_make_room(FLASHNET_MAX_FETCH);
}

void request_open(struct job *job, const struct inode *known, int flags)
{
	int needed = flags & OPEN_FOR_EXEC ? X_OK : (flags & O_ACCMODE) == O_WRONLY ? W_OK : R_OK;

	job->request.op = FLASHNET_OP_OPEN;
	if (is_for_writing(flags))
		job->request.flags = FLASHNET_OPEN_WRITE;
	/* A handle can always read, so a file that may only be written or run needs its owner. */
	if (known && check_rights(known, R_OK) && !check_rights(known, needed))
		job->request.flags |= FLASHNET_OPEN_AS_OWNER;
	if (may_fetch(known, flags)) {
		job->request.flags |= FLASHNET_OPEN_FETCH;
		job->tail = must(malloc(CONTROL_BATCH_ROOM));
	}
}

struct opening *opening_from_reply(struct job *job, struct inode *inode, int flags)
{
	bool writable = job->request.op == FLASHNET_OP_CREATE || is_for_writing(flags);
	bool is_fetched = job->tail && !job->reply.file.handle;
	struct flashnet_file *handle = job->opened;

	/* With writes of its own under way, the client cannot tell what others have written. */
	if (inode->as_of != job->asked.event) {
		inode->fresh_until = 0;
		contents_changed(inode);
	}
	job->opened = NULL;
	return opening_new(inode, flags, handle, writable, is_fetched ? &job->reply.tail : NULL);
}
