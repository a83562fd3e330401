// SPDX-License-Identifier: GPL-2.0-only
/* Tells the kernel what a name leads to. */
#include "ops.h"

struct inode *entry_learn(struct job *job)
{
	return attributes_learn_name(job->inode, name_in(job->request.path), &job->reply.file.attr,
				     job->asked);
}

void entry_reply_known(fuse_req_t req, struct inode *child, u64 valid_until)
{
	struct fuse_entry_param entry = {};

	attributes_tell_entry(child, valid_until, &entry);
	child->lookups += !fuse_reply_entry(req, &entry);
}

void entry_reply(struct job *job, struct inode *child)
{
	if (child && job->req) {
		child->looked_up_by = job->thread;
		child->looked_up_at = state.now;
		entry_reply_known(job_take_request(job), child, job->asked.ms + settings.cache_ms);
	}
	if (child)
		inode_put(child);
	job_end(job, -EIO);
}

/* A name that is missing is not cached, so a file that another client makes is found at once. */
void entry_answered(struct job *job, int result)
{
	struct inode *known;

	if (!result) {
		entry_reply(job, entry_learn(job));
		return;
	}
	known = result == -ENOENT ? inode_named(job->inode, name_in(job->request.path)) : NULL;
	if (known)
		inode_drop_name(known);
	job_end(job, result);
}

void directory_changed(struct inode *directory)
{
	contents_changed(directory);
	attributes_expire(directory);
}

int settle_creation(const struct job *job, int result)
{
	return result == -EEXIST && job->was_in_doubt ? -EIO : result;
}
