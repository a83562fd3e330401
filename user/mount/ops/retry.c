// SPDX-License-Identifier: GPL-2.0-only
/*
 * After ESTALE the kernel looks a path up again and opens it, but only once. Another client could
 * replace the file again between the two. So that thread's lookup opens the file there and then.
 */
#include "ops.h"

#define RETRY_MS	1000

struct retry {
	LIST_ENTRY(retry) entry;
	pid_t thread;
	int flags;
	char *name;			/* or NULL if it is not known */
	u64 expires;
	bool is_opening;		/* its lookup is under way */
	struct opening *opening;	/* that awaits the thread's open */
};

static LIST_HEAD(, retry) retries = LIST_HEAD_INITIALIZER(retries);

static void retry_free(struct retry *retry)
{
	if (retry->opening)
		opening_free(retry->opening);
	LIST_REMOVE(retry, entry);
	free(retry->name);
	free(retry);
}

static struct retry *retry_of(pid_t thread)
{
	struct retry *retry = LIST_FIRST(&retries);

	while (retry && retry->thread != thread)
		retry = LIST_NEXT(retry, entry);
	return retry;
}

void retry_expect(const struct job *job, int flags, struct opening *opening)
{
	struct retry *retry = must(malloc(sizeof(*retry)));

	*retry = (struct retry){
		.thread = job->thread,
		.flags = flags,
		.name = job->request.path.data ? strdup(name_in(job->request.path)) : NULL,
		.expires = state.now + RETRY_MS,
		.opening = opening,
	};
	LIST_INSERT_HEAD(&retries, retry, entry);
	tick_within(RETRY_MS);
}

bool retry_end(pid_t thread, fuse_ino_t number, int flags, struct opening **opening)
{
	struct retry *retry = retry_of(thread);
	bool is_retry = retry && retry->flags == flags;

	*opening = NULL;
	if (!retry || retry->is_opening)
		return is_retry;
	if (is_retry && retry->opening && retry->opening->shared->inode->number == number) {
		*opening = retry->opening;
		retry->opening = NULL;
	}
	retry_free(retry);
	return is_retry;
}

struct lookup_job {
	struct job job;
	struct retry *retry;
};

static void opened_in_lookup(struct job *job, int result)
{
	struct retry *retry = ((struct lookup_job *)job)->retry;
	struct inode *child;

	retry->is_opening = false;
	retry->expires = state.now + RETRY_MS;
	if (result == -ENOENT) {
		retry_free(retry);
		entry_answered(job, result);
	} else if (result) {
		/* It is a directory on the way, a link, or a file that the open is to fail on. */
		job->request.op = FLASHNET_OP_STAT;
		job->request.flags = 0;
		job_call(job, entry_answered);
	} else {
		child = entry_learn(job);
		if (child)
			retry->opening = opening_from_reply(job, child, retry->flags);
		entry_reply(job, child);
	}
}

bool retry_look_up(fuse_req_t req, struct inode *parent, const char *name)
{
	struct retry *retry = LIST_EMPTY(&retries) ? NULL : retry_of(fuse_req_ctx(req)->pid);
	struct inode *known = retry ? inode_named(parent, name) : NULL;
	struct lookup_job *lookup;

	if (!retry || retry->is_opening)
		return false;
	retry->expires = state.now + RETRY_MS;
	/* The kernel asks twice if the name leads to another file than it did. */
	if (retry->opening && retry->opening->shared->inode == known) {
		entry_reply_known(req, known, known->fresh_until);
		return true;
	}
	if (retry->opening || (retry->name && strcmp(retry->name, name) != 0) ||
	    (known && known->is_directory))
		return false;

	lookup = job_new(sizeof(*lookup), req, parent->number);
	lookup->retry = retry;
	retry->is_opening = true;
	job_aim_at(&lookup->job, parent, name);
	request_open(&lookup->job, known, retry->flags);
	job_call(&lookup->job, opened_in_lookup);
	return true;
}

void retries_tick(void)
{
	struct retry *retry, *next;

	for (retry = LIST_FIRST(&retries); retry; retry = next) {
		next = LIST_NEXT(retry, entry);
		if (!retry->is_opening && retry->expires <= state.now)
			retry_free(retry);
		else
			tick_within(RETRY_MS);
	}
}
