// SPDX-License-Identifier: GPL-2.0-only
/*
 * LOCK. A client's locks are ordinary locks of the VFS, so they hold against local programs. Their
 * owner is an open file, as with flock() and F_OFD_SETLK, which ../conn/locks.c keeps.
 */
#include <linux/file.h>
#include <linux/filelock.h>
#include <linux/mount.h>

#include "ops.h"

static const u8 vfs_types[] = {
	[FLASHNET_LOCKING_NONE] = F_UNLCK,
	[FLASHNET_LOCKING_SHARED] = F_RDLCK,
	[FLASHNET_LOCKING_EXCLUSIVE] = F_WRLCK,
};

static bool is_valid(const struct control_request *request)
{
	const struct control_lock *lock = &request->lock;

	if (lock->type >= ARRAY_SIZE(vfs_types) || lock->first > lock->last ||
	    lock->last > OFFSET_MAX)
		return false;
	if (request->flags & FLASHNET_LOCKING_TEST)
		return lock->type && !(request->flags & FLASHNET_LOCKING_FLOCK);
	return !(request->flags & FLASHNET_LOCKING_FLOCK) ||
	       (!lock->first && lock->last == OFFSET_MAX);
}

/*
 * fcntl() gives an exclusive lock only to a writer. But one process's locks share one owner, and so
 * one handle, which may be from a time when it only read.
 */
static bool may_write(const struct export_call *call)
{
	struct file *file = call->handle->file;

	return call->handle->writable ||
	       (export_writable(&call->rights) &&
		(!file_permission(file, MAY_WRITE) ||
		 inode_owner_or_capable(file_mnt_idmap(file), file_inode(file))));
}

/* Whether unlocking would cut one of the owner's locks in two. */
static bool would_split(const struct file_lock *unlock)
{
	struct file_lock_context *locks = locks_inode_context(file_inode(unlock->c.flc_file));
	struct file_lock *held;
	bool splits = false;

	if (!locks)
		return false;
	spin_lock(&locks->flc_lock);
	for_each_file_lock(held, &locks->flc_posix)
		splits |= held->c.flc_owner == unlock->c.flc_owner &&
			  held->fl_start < unlock->fl_start && held->fl_end > unlock->fl_end;
	spin_unlock(&locks->flc_lock);
	return splits;
}

static int set_lock(struct export_call *call, struct file_lock *lock)
{
	int err;

	if (lock_is_write(lock) && !(lock->c.flc_flags & FL_FLOCK) && !may_write(call))
		return -EBADF;
	if (!export_lock_available(call->conn) && (!lock_is_unlock(lock) || would_split(lock)))
		return -ENOLCK;
	/* Without FL_SLEEP this does not wait. */
	err = locks_lock_file_wait(lock->c.flc_file, lock);
	export_locks_count(call->conn, call->handle, lock->c.flc_file);
	call->conn->may_have_unnamed |= !err;
	return err == -EAGAIN ? FLASHNET_ERR_LOCKED : err;
}

static int test_lock(struct export_call *call, struct file_lock *lock)
{
	int err = vfs_test_lock(lock->c.flc_file, lock);

	if (!err && !lock_is_unlock(lock))
		call->reply.lock = (struct control_lock){
			.first = lock->fl_start,
			.last = lock->fl_end,
			.type = lock_is_write(lock) ? FLASHNET_LOCKING_EXCLUSIVE :
						      FLASHNET_LOCKING_SHARED,
		};
	return err;
}

int export_op_lock(struct export_call *call)
{
	const struct control_request *request = &call->request;
	struct file_lock lock;
	struct file *owner;
	int err;

	if (!is_valid(request))
		return -EINVAL;
	if (call->handle->directory)
		return -EISDIR;
	if (request->lock.type &&
	    !export_covers_bytes(&call->rights, request->lock.first,
				 request->lock.last - request->lock.first + 1))
		return FLASHNET_ERR_NOT_GRANTED;
	owner = export_lock_owner(call->conn, call->handle);
	if (IS_ERR(owner))
		return PTR_ERR(owner);

	locks_init_lock(&lock);
	lock.c.flc_file = owner;
	lock.c.flc_owner = owner;
	lock.c.flc_pid = -1;
	lock.c.flc_flags = request->flags & FLASHNET_LOCKING_FLOCK ? FL_FLOCK : FL_POSIX | FL_OFDLCK;
	lock.c.flc_type = vfs_types[request->lock.type];
	lock.fl_start = request->lock.first;
	lock.fl_end = request->lock.last;
	err = request->flags & FLASHNET_LOCKING_TEST ? test_lock(call, &lock) : set_lock(call, &lock);
	locks_release_private(&lock);
	__fput_sync(owner);
	return err ?: export_op_stat(call);
}
