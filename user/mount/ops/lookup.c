// SPDX-License-Identifier: GPL-2.0-only
/* Looks names up. */
#include "ops.h"

/*
 * While a directory's change counter stays the same, so do its names. One request for the counter
 * then renews them all, and opening a file that was listed long ago needs no lookup on the node.
 */
static bool is_still_named(const struct inode *parent, const struct inode *child)
{
	return child->name_version == parent->version && !child->is_directory &&
	       child->attr.details.links == 1 && !check_rights(parent, X_OK);
}

static void refresh_in_background(struct inode *directory)
{
	stat_if_stale(job_new(sizeof(struct job), NULL, directory->number), job_end);
}

void op_lookup(fuse_req_t req, fuse_ino_t parent_number, const char *name)
{
	struct inode *parent = inode_find(parent_number);
	struct inode *child = parent ? inode_named(parent, name) : NULL;
	struct job *job;

	if (parent && retry_look_up(req, parent, name))
		return;
	if (child && is_still_named(parent, child)) {
		if (attributes_are_fresh(parent)) {
			entry_reply_known(req, child, parent->fresh_until);
			return;
		}
		if (settings.cache_ms)
			refresh_in_background(parent);
	}

	job = job_new(sizeof(*job), req, parent_number);
	if (!job)
		return;
	job_aim_at(job, parent, name);
	job->request.op = FLASHNET_OP_STAT;
	job_call(job, entry_answered);
}

void op_forget(fuse_req_t req, fuse_ino_t number, uint64_t lookups)
{
	struct inode *inode = inode_find(number);

	if (inode)
		inode_forget(inode, lookups);
	fuse_reply_none(req);
}
