// SPDX-License-Identifier: GPL-2.0-only
/* Opens and closes handles, and limits how many there are. */
#include <linux/file.h>

#include "../registry/view.h"
#include "contigfs.h"
#include "handle.h"
#include "region.h"

static atomic_long_t nr_node_handles;

bool export_handle_available(const struct export_conn *conn)
{
	return conn_within_limits(conn->nr_handles, &nr_node_handles);
}

void export_handles_report(struct flashnet_node_info *info)
{
	info->handles = atomic_long_read(&nr_node_handles);
	info->max_handles = conn_node_limit();
	info->max_connection_handles = conn_handle_limit();
}

static void handle_free(struct kref *kref)
{
	struct export_handle *handle = container_of(kref, struct export_handle, kref);

	export_put(handle->export);
	kfree(handle);
	atomic_long_dec(&nr_node_handles);
}

/* Returns once nothing more is read or placed under the rkey. */
static void withdraw_rkey(struct export_handle *handle)
{
	if (handle->rkey)
		rkey_destroy(handle->rkey);
	if (handle->region)
		handle->region->ops->destroy(handle->region);
	handle->rkey = NULL;
	handle->region = NULL;
}

/* Drops the export's reference. The handle is off the export's list. */
static void handle_release(struct export_handle *handle)
{
	withdraw_rkey(handle);
	export_locks_release(handle);
	/*
	 * A plain fput() would finish after the reply to CLOSE. Until then, running the file would
	 * fail with ETXTBSY, and an unnamed file would still take up space.
	 */
	__fput_sync(handle->file);
	kref_put(&handle->kref, handle_free);
}

static int issue_rkey(struct export_handle *handle, const struct export_conn *conn)
{
	struct export *export = handle->export;
	struct rkey_attr attr = {
		.domain = conn,
		.length = S64_MAX,
		.access = RKEY_REMOTE_READ | (handle->writable ? RKEY_REMOTE_WRITE : 0),
		.stats = &export->counters->rkeys,
		.share = export->share,
	};
	struct rkey *rkey;

	if (handle->directory)
		return 0;
	if (handle->grant) {
		attr.base = handle->grant->start;
		attr.start = handle->grant->start;
		attr.length = handle->grant->end - handle->grant->start;
	}
	if (conn->features & FLASHNET_FEATURE_GROW && attr.length == S64_MAX)
		attr.access |= RKEY_WRITES_GROW;
	if (conn->features & FLASHNET_FEATURE_NOTIFY)
		attr.access |= RKEY_READS_TELL_END;
	attr.region = contigfs_region_create(handle->file, export->memcg);
	if (IS_ERR(attr.region))
		return PTR_ERR(attr.region);
	handle->region = attr.region;

	rkey = rkey_create(&attr);
	if (IS_ERR(rkey))
		return PTR_ERR(rkey);
	handle->rkey = rkey;
	return 0;
}

/* Fails once the export is revoked, because nobody would revoke this handle's rkey. */
static int join_export(struct export_handle *handle)
{
	struct export *export = handle->export;
	int err = -ESTALE;

	spin_lock(&export->lock);
	if (!export_revoked(export)) {
		list_add(&handle->link, &export->handles);
		export->nr_handles++;
		err = 0;
	}
	spin_unlock(&export->lock);
	return err;
}

static void quit_export(struct export_handle *handle)
{
	spin_lock(&handle->export->lock);
	list_del(&handle->link);
	handle->export->nr_handles--;
	spin_unlock(&handle->export->lock);
}

static int join_conn(struct export_handle *handle, struct export_conn *conn)
{
	int err = xa_alloc_cyclic(&conn->handles, &handle->id, handle, xa_limit_31b,
				  &conn->next_handle, GFP_KERNEL_ACCOUNT);

	if (err < 0)
		return err;
	kref_get(&handle->kref);
	WRITE_ONCE(conn->nr_handles, conn->nr_handles + 1);
	return 0;
}

/* Fills in all but the attributes. */
void export_handle_describe(const struct export_handle *handle, struct control_file *reply)
{
	reply->handle = handle->id;
	reply->rkey = handle->rkey ? rkey_number(handle->rkey) : 0;
	reply->verifier = contigfs_write_verifier(file_inode(handle->file));
}

/* The caller has entered @export. Takes over the reference to @file, even after a failure. */
int export_handle_open(struct export_conn *conn, struct export *export,
		       const struct export_rights *rights, struct file *file, bool writable,
		       struct control_file *reply)
{
	struct export_handle *handle = kzalloc(sizeof(*handle), GFP_KERNEL_ACCOUNT);
	int err;

	if (!handle) {
		__fput_sync(file);
		return -ENOMEM;
	}
	atomic_long_inc(&nr_node_handles);
	kref_init(&handle->kref);
	kref_get(&export->kref);
	handle->export = export;
	handle->file = file;
	handle->writable = writable;
	handle->grant = rights->grant;
	handle->directory = d_is_dir(file_dentry(file));

	err = export_getattr(rights, &file->f_path, &reply->attr) ?:
	      issue_rkey(handle, conn) ?: join_export(handle);
	if (err)
		goto release;
	err = join_conn(handle, conn);
	if (err)
		goto quit;
	export_handle_describe(handle, reply);
	return 0;

quit:
	quit_export(handle);
release:
	handle_release(handle);
	return err;
}

void export_handle_close(struct export_conn *conn, u32 id)
{
	struct export_handle *handle = xa_erase(&conn->handles, id);

	if (!handle)
		return;
	WRITE_ONCE(conn->nr_handles, conn->nr_handles - 1);
	export_locks_uncount(conn, handle);
	/* If the export is revoked, so is the rkey, and export_handles_release() does the rest. */
	if (export_enter(handle->export)) {
		quit_export(handle);
		handle_release(handle);
		export_leave(handle->export);
	}
	kref_put(&handle->kref, handle_free);
}

/* Closing an unlinked file may delete it or its directory, and that sleeps on a frozen pool. */
static bool close_would_sleep(const struct file *file)
{
	return d_unlinked(file_dentry(file)) && export_frozen(file_inode(file)->i_sb);
}

/* Whether closing the handle has to wait until its pool is thawed. */
bool export_handle_must_wait(struct export_handle *handle)
{
	bool waits = false;

	if (export_enter(handle->export)) {
		waits = close_would_sleep(handle->file);
		export_leave(handle->export);
	}
	return waits;
}

bool export_handles_must_wait(struct export_conn *conn)
{
	struct export_handle *handle;
	unsigned long id;

	xa_for_each(&conn->handles, id, handle)
		if (export_handle_must_wait(handle))
			return true;
	return false;
}

/* Returns false if some have to wait until their pool is thawed. */
bool export_handles_close_all(struct export_conn *conn)
{
	struct export_handle *handle;
	unsigned long id;

	xa_for_each(&conn->handles, id, handle) {
		if (!export_handle_must_wait(handle))
			export_handle_close(conn, id);
		cond_resched();
	}
	return !conn->nr_handles;
}

/* A handle whose export has gone would still count against the node's limit. */
void export_handles_close_revoked(struct export_conn *conn)
{
	struct export_handle *handle;
	unsigned long id;

	xa_for_each(&conn->handles, id, handle) {
		if (export_revoked(handle->export))
			export_handle_close(conn, id);
		cond_resched();
	}
}

void export_handles_revoke(struct export *export)
{
	struct export_handle *handle;

	lockdep_assert_held(&export->lock);
	list_for_each_entry(handle, &export->handles, link)
		if (handle->rkey)
			rkey_revoke(handle->rkey);
}

/*
 * The export is revoked and all have left it, so nobody else changes its list. Destroys every rkey.
 * Returns false if some files have to stay open until their pool is thawed.
 */
bool export_handles_release(struct export *export)
{
	struct export_handle *handle, *next;

	list_for_each_entry_safe(handle, next, &export->handles, link) {
		withdraw_rkey(handle);
		if (!close_would_sleep(handle->file)) {
			quit_export(handle);
			handle_release(handle);
		}
		cond_resched();
	}
	return list_empty(&export->handles);
}

/* A client with a grant keeps only the files that lie under its path, or did when opened. */
static bool is_within(const struct export_handle *handle, const struct grant_limits *grant,
		      const struct export_view *view)
{
	if (!*export_granted_names(grant) ||
	    (handle->grant && grant_path_covers(grant->path, handle->grant->path)))
		return true;
	return view && view->root.dentry && !view->file &&
	       export_contains(view, file_dentry(handle->file));
}

/*
 * Returns a reference to a file that @conn has open in @export, or NULL. No file is closed during
 * the search. @conn erases a handle from its xarray, under the lock held here, before it closes the
 * file. The export closes files only once all have left it, and the caller has entered it. @view is
 * narrowed to @grant, or is NULL.
 */
struct file *export_handles_find_file(struct export_conn *conn, const struct export *export,
				      const struct grant_limits *grant,
				      const struct export_view *view,
				      const struct control_id *id, bool writable)
{
	struct export_handle *handle;
	struct file *file = NULL;
	unsigned long index;

	xa_lock(&conn->handles);
	xa_for_each(&conn->handles, index, handle) {
		if (handle->export == export && (handle->writable || !writable) &&
		    export_is_file(file_inode(handle->file), id) &&
		    is_within(handle, grant, view)) {
			file = get_file(handle->file);
			break;
		}
	}
	xa_unlock(&conn->handles);
	return file;
}
