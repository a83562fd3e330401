// SPDX-License-Identifier: GPL-2.0-only
/*
 * flock() and fcntl() locks, which the node keeps. A lock is also a point of consistency: taking
 * one drops cached bytes that another client may have changed, and a file is synced before one is
 * given up.
 */
#include <sys/file.h>

#include "ops.h"

struct lock_job {
	struct job job;
	u64 owner;
	const struct opening *opening;	/* valid only while the job has its request */
	bool waits;
	unsigned int attempts;
	u64 retry_at;
};

/* An unlock of all that an owner holds, after which its handle is closed. */
struct release_job {
	struct job job;
	struct job *waiter;		/* or NULL */
	job_step *waiter_next;
};

/* The jobs that wait to ask again. */
static struct job_queue pausing = TAILQ_HEAD_INITIALIZER(pausing);

static const struct control_lock whole_file = { 0, S64_MAX, FLASHNET_LOCKING_NONE };

static struct locker *find_locker(const struct shared *shared, u64 owner, bool is_flock)
{
	struct locker *locker = LIST_FIRST(&shared->lockers);

	while (locker && (locker->owner != owner || locker->is_flock != is_flock))
		locker = LIST_NEXT(locker, entry);
	return locker;
}

static struct locker *new_locker(const struct lock_job *lock, bool is_flock)
{
	struct locker *locker = must(calloc(1, sizeof(*locker)));
	struct shared *shared = lock->job.shared;

	locker->owner = lock->owner;
	locker->is_flock = is_flock;
	locker->handle = must(file_duplicate(shared_handle(shared),
					     (lock->opening->flags & O_ACCMODE) == O_WRONLY));
	LIST_INSERT_HEAD(&shared->lockers, locker, entry);
	return locker;
}

static void try_lock(struct job *job, int result);

static void pause_job(struct lock_job *lock)
{
	unsigned int ms = lock_pause_ms(lock->attempts++);

	lock->retry_at = state.now + ms;
	job_wait_on(&pausing, &lock->job, try_lock);
	tick_within(ms);
}

void locks_tick(void)
{
	struct job *job, *next;

	for (job = TAILQ_FIRST(&pausing); job; job = next) {
		u64 retry_at = ((struct lock_job *)job)->retry_at;

		next = TAILQ_NEXT(job, in_queue);
		if (retry_at <= state.now)
			job_wake(&pausing, job);
		else
			tick_within(retry_at - state.now);
	}
}

/* Whoever here waits for the file need not sit out the pause. */
static void wake_rivals(const struct inode *inode)
{
	struct job *job, *next;

	for (job = TAILQ_FIRST(&pausing); job; job = next) {
		next = TAILQ_NEXT(job, in_queue);
		if (job->inode == inode)
			job_wake(&pausing, job);
	}
}

/* Closing the handle releases the locks in any case, so only a lost lock is an error. */
static void released(struct job *job, int result)
{
	struct release_job *release = (struct release_job *)job;
	bool was_lost = file_is_fenced(job->handle);

	if (was_lost)
		report("%s: the node has lost a lock on '%s' (inode %llu)", settings.directory,
		       job->inode->name.text ?: "", (unsigned long long)job->inode->attr.id.inode);
	wake_rivals(job->inode);
	if (release->waiter)
		release->waiter_next(release->waiter, was_lost ? -ENOLCK : 0);
	job_end(job, 0);
}

static void send_release(struct job *job, int result)
{
	job_call(job, released);
}

static void release_locker(struct locker *locker, const struct opening *through, struct job *waiter,
			   job_step *next)
{
	struct release_job *release = job_on_opening(sizeof(*release), NULL, through);
	struct job *job = &release->job;

	release->waiter = waiter;
	release->waiter_next = next;
	job->handle = locker->handle;
	job->opened = locker->handle;
	job->request.op = FLASHNET_OP_LOCK;
	job->request.flags = locker->is_flock ? FLASHNET_LOCKING_FLOCK : 0;
	job->request.lock = whole_file;
	LIST_REMOVE(locker, entry);
	free(locker);
	backlog_then(job, UNTIL_SYNCED, send_release);
}

static void see_others_changes(struct job *job)
{
	struct inode *inode = job->inode;
	bool has_learnt = attributes_learn(inode, &job->reply.file.attr, job->asked);

	if (!has_learnt)
		inode->fresh_until = 0;
	if (!has_learnt || job->shared->has_own_change)
		contents_changed(inode);
	job->shared->has_own_change = false;
	attributes_push(inode);
}

static void reply_conflict(struct job *job)
{
	static const short types[] = { F_UNLCK, F_RDLCK, F_WRLCK };
	const struct control_lock *found = &job->reply.lock;
	struct flock conflict = {
		.l_start = (off_t)found->first,
		.l_len = found->last < S64_MAX ? (off_t)(found->last - found->first + 1) : 0,
	};

	if (found->type >= ARRAY_SIZE(types))
		return;
	conflict.l_type = types[found->type];
	fuse_reply_lock(job_take_request(job), &conflict);
}

/* A lock that is granted after its caller has given up goes again, if it is the owner's only one. */
static void settle_locker(struct job *job, int result)
{
	struct locker *locker = find_locker(job->shared, ((struct lock_job *)job)->owner,
					    job->request.flags & FLASHNET_LOCKING_FLOCK);

	if (!locker || locker->handle != job->handle || job->request.flags & FLASHNET_LOCKING_TEST)
		return;
	locker->calls--;
	locker->was_granted |= !result && job->req;
	if (!job->req && !locker->was_granted && !locker->calls)
		release_locker(locker, locker->opening, NULL, NULL);
}

static void lock_answered(struct job *job, int result)
{
	struct lock_job *lock = (struct lock_job *)job;

	settle_locker(job, result);
	if (result == -EAGAIN && lock->waits && job->req) {
		pause_job(lock);
		return;
	}
	if (job->reply.status == FLASHNET_ERR_NO_LOCKS || result == -EMFILE) {
		if (job->req)
			fuse_reply_err(job_take_request(job), ENOLCK);
	} else if (!result && job->request.flags & FLASHNET_LOCKING_TEST) {
		if (job->req)
			reply_conflict(job);
		result = -EIO;
	} else if (!result && job->request.lock.type != FLASHNET_LOCKING_NONE) {
		see_others_changes(job);
	} else if (!result) {
		wake_rivals(job->inode);
	}
	job_end(job, result);
}

/* Each attempt finds its locker anew, since another thread's close() may have ended the last. */
static void send_lock(struct job *job, int result)
{
	struct lock_job *lock = (struct lock_job *)job;
	bool is_flock = job->request.flags & FLASHNET_LOCKING_FLOCK;
	struct locker *locker = find_locker(job->shared, lock->owner, is_flock);

	if (job->request.flags & FLASHNET_LOCKING_TEST) {
		job->handle = locker ? locker->handle : shared_handle(job->shared);
	} else if (job->req && (locker || job->request.lock.type != FLASHNET_LOCKING_NONE)) {
		locker = locker ?: new_locker(lock, is_flock);
		locker->opening = lock->opening;
		locker->calls++;
		job->handle = locker->handle;
	} else {
		job_end(job, 0);
		return;
	}
	job_call(job, lock_answered);
}

/* Waiting for a lock is not IO, and so any signal ends it. */
static void try_lock(struct job *job, int result)
{
	bool may_give_up_some = job->request.lock.type != FLASHNET_LOCKING_EXCLUSIVE &&
				!(job->request.flags & FLASHNET_LOCKING_TEST);

	if (((struct lock_job *)job)->attempts && job->was_signalled)
		job_end(job, -EINTR);
	else
		backlog_then(job, may_give_up_some ? UNTIL_SYNCED : UNTIL_SENT, send_lock);
}

static void begin_lock(fuse_req_t req, const struct fuse_file_info *info, struct control_lock range,
		       u16 flags, bool waits)
{
	struct lock_job *lock = job_on_opening(sizeof(*lock), req, opening_of(info));

	lock->owner = info->lock_owner;
	lock->opening = opening_of(info);
	lock->waits = waits;
	lock->job.request.op = FLASHNET_OP_LOCK;
	lock->job.request.flags = flags;
	lock->job.request.lock = range;
	try_lock(&lock->job, 0);
}

static struct control_lock range_of(const struct flock *lock)
{
	return (struct control_lock){
		.first = lock->l_start,
		.last = lock->l_len ? (u64)lock->l_start + lock->l_len - 1 : S64_MAX,
		.type = lock->l_type == F_WRLCK ? FLASHNET_LOCKING_EXCLUSIVE :
			lock->l_type == F_RDLCK ? FLASHNET_LOCKING_SHARED : FLASHNET_LOCKING_NONE,
	};
}

void op_getlk(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info, struct flock *lock)
{
	begin_lock(req, info, range_of(lock), FLASHNET_LOCKING_TEST, false);
}

void op_setlk(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info, struct flock *lock,
	      int waits)
{
	begin_lock(req, info, range_of(lock), 0, waits);
}

void op_flock(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info, int operation)
{
	struct control_lock range = whole_file;

	if (operation & (LOCK_SH | LOCK_EX))
		range.type = operation & LOCK_EX ? FLASHNET_LOCKING_EXCLUSIVE : FLASHNET_LOCKING_SHARED;
	begin_lock(req, info, range, FLASHNET_LOCKING_FLOCK, !(operation & LOCK_NB));
}

void locks_release_owner(struct job *job, u64 owner, job_step *next)
{
	struct locker *locker = find_locker(job->shared, owner, false);

	if (locker)
		release_locker(locker, locker->opening, job, next);
	else
		next(job, 0);
}

void locks_release_opening(const struct opening *opening)
{
	struct locker *locker, *next;

	for (locker = LIST_FIRST(&opening->shared->lockers); locker; locker = next) {
		next = LIST_NEXT(locker, entry);
		if (locker->opening == opening)
			release_locker(locker, opening, NULL, NULL);
	}
}
