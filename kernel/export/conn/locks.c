// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who owns a handle's locks, and how many there are. Exactly one handle has each owner, so closing
 * that handle releases the locks, and each lock counts against the connection that has it.
 */
#include <linux/file.h>
#include <linux/filelock.h>

#include "../registry/view.h"
#include "handle.h"

static atomic_long_t nr_node_locks;

void export_locks_report(struct flashnet_node_info *info)
{
	info->locks = atomic_long_read(&nr_node_locks);
}

bool export_lock_available(const struct export_conn *conn)
{
	return conn_within_limits(conn->nr_locks, &nr_node_locks);
}

static void set_count(struct export_conn *conn, struct export_handle *handle, unsigned int count)
{
	int more = count - handle->nr_locks;

	handle->nr_locks = count;
	conn->nr_locks += more;
	if (more)
		atomic_long_add(more, &nr_node_locks);
}

void export_locks_uncount(struct export_conn *conn, struct export_handle *handle)
{
	set_count(conn, handle, 0);
}

/* The VFS splits and merges ranges, so only it knows the count. */
void export_locks_count(struct export_conn *conn, struct export_handle *handle, struct file *owner)
{
	struct file_lock_context *locks = locks_inode_context(file_inode(owner));
	struct file_lock_core *lock;
	unsigned int count = 0;

	if (locks) {
		spin_lock(&locks->flc_lock);
		list_for_each_entry(lock, &locks->flc_posix, flc_list)
			count += lock->flc_owner == owner;
		list_for_each_entry(lock, &locks->flc_flock, flc_list)
			count += lock->flc_owner == owner;
		spin_unlock(&locks->flc_lock);
	}
	set_count(conn, handle, count);
}

/* Takes over the caller's reference, and returns another. */
static struct file *give_owner(struct export_handle *handle, struct lock_owner owner)
{
	get_file(owner.file);
	spin_lock(&handle->export->lock);
	handle->locks = owner;
	spin_unlock(&handle->export->lock);
	return owner.file;
}

/* Returns a reference, or an ERR_PTR. Others can only take a handle's owner away, not give it one. */
struct file *export_lock_owner(struct export_conn *conn, struct export_handle *handle)
{
	struct file *file;

	spin_lock(&handle->export->lock);
	file = handle->locks.file ? get_file(handle->locks.file) : NULL;
	spin_unlock(&handle->export->lock);
	if (file)
		return file;
	file = export_open_again(&handle->file->f_path, false);
	return IS_ERR(file) ? file :
			      give_owner(handle, (struct lock_owner){ file, conn->serial, handle->id });
}

static bool may_lock_as(const struct export_handle *taker, const struct export_handle *holder)
{
	const struct grant_limits held = holder->grant ? *holder->grant : GRANT_NO_LIMITS;

	return !taker->grant || (taker->grant->read_only <= held.read_only &&
				 taker->grant->start <= held.start && taker->grant->end >= held.end);
}

/* The caller has entered the export, so a handle that is still in its xarray has its files. */
static struct file *take_from(struct export_conn *other, const struct export_handle *taker,
			      const struct lock_owner *wanted)
{
	struct export_handle *handle;
	struct file *file = NULL;
	unsigned long id;

	xa_lock(&other->handles);
	xa_for_each(&other->handles, id, handle) {
		if (handle->export != taker->export ||
		    file_inode(handle->file) != file_inode(taker->file) ||
		    !may_lock_as(taker, handle))
			continue;
		spin_lock(&handle->export->lock);
		if (handle->locks.serial == wanted->serial &&
		    handle->locks.handle_id == wanted->handle_id)
			swap(file, handle->locks.file);
		spin_unlock(&handle->export->lock);
		if (file)
			break;
	}
	xa_unlock(&other->handles);
	return file;
}

/* Moves the owner that has this name, from any handle of the session, to the new @handle. */
bool export_locks_take_over(struct export_conn *conn, struct export_handle *handle, u32 serial,
			    u32 handle_id)
{
	struct lock_owner owner = { .serial = serial, .handle_id = handle_id };
	struct export_conn *other;

	if (!export_lock_available(conn))
		return false;
	for_each_sibling(other, conn, serial) {
		owner.file = take_from(other, handle, &owner);
		if (owner.file) {
			conn_put(other);
			export_locks_count(conn, handle, give_owner(handle, owner));
			__fput_sync(owner.file);
			return true;
		}
	}
	return false;
}

/* For whoever may use the handle's file. That stays open, so this does not wait for the pool. */
void export_locks_release(struct export_handle *handle)
{
	struct file *file = NULL;

	spin_lock(&handle->export->lock);
	swap(file, handle->locks.file);
	spin_unlock(&handle->export->lock);
	if (file)
		__fput_sync(file);
}

/* Releases all of a connection's locks. Its files stay open. */
void export_locks_expire(struct export_conn *conn)
{
	struct export_handle *handle;
	unsigned long id;

	xa_for_each(&conn->handles, id, handle) {
		if (export_enter(handle->export)) {
			export_locks_release(handle);
			export_leave(handle->export);
		}
		export_locks_uncount(conn, handle);
		cond_resched();
	}
}
