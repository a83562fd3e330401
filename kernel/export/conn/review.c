// SPDX-License-Identifier: GPL-2.0-only
/*
 * After an export's access has changed, finds out whether a connection has anything that the new
 * access would not give it. If so it is aborted. The client then connects again, perhaps with a new
 * key, and gets back those of its files that it may still open.
 */
#include <linux/cred.h>
#include <linux/file.h>

#include "../registry/view.h"
#include "handle.h"

static bool user_may_open(struct export *export, const struct export_rights *rights,
			  struct file *file, bool writable)
{
	const struct cred *saved = override_creds(rights->access->cred);
	struct export_view view;
	int err = export_view_open(&view, export, rights) ?:
		  export_check_openable(&view, &file->f_path, writable);

	export_view_close(&view);
	revert_creds(saved);
	return !err;
}

/* What the review needs of a handle, which may be closed at any time. */
struct opening {
	struct file *file;			/* holds a reference */
	bool writable;
	bool granted;
};

/* See export_handles_find_file() for why the file is still open. */
static bool next_opening(struct export_conn *conn, const struct export *export, unsigned long *id,
			 struct opening *opening)
{
	struct export_handle *handle;

	cond_resched();
	xa_lock(&conn->handles);
	xa_for_each_start(&conn->handles, *id, handle, *id) {
		if (handle->export == export) {
			*opening = (struct opening){ get_file(handle->file), handle->writable,
						     handle->grant };
			break;
		}
	}
	xa_unlock(&conn->handles);
	return handle;
}

static bool may_keep_files(struct export_conn *conn, struct export *export,
			   const struct export_rights *rights, bool admitted, bool has_new_user)
{
	struct opening opening;
	bool may = true;

	for (unsigned long id = 0; may && next_opening(conn, export, &id, &opening); id++) {
		may = admitted && (opening.granted || !rights->grant) &&
		      (!opening.writable || export_writable(rights)) &&
		      (!has_new_user ||
		       user_may_open(export, rights, opening.file, opening.writable));
		fput(opening.file);
	}
	return may;
}

static int match_proof(const struct export_secret *secret, const struct export_access *access,
		       void *context)
{
	const struct export_conn *conn = context;

	for (unsigned int i = 0; i < conn_count_secrets(conn); i++)
		if (!memcmp(conn->secrets[i].name, secret->name, sizeof(secret->name)))
			return 0;
	return -ENOKEY;
}

/* Even without an open file, a client must notice if it needs another key from now on. */
static bool needs_new_key(struct export_conn *conn, struct export *export,
			  struct export_access *old)
{
	struct export_rights rights = { .access = old };

	if (!old->nr_secrets || conn_admit(conn, export, &rights))
		return false;
	return conn_has_used(conn, export) || export_try_keys(&conn->remote, match_proof, conn);
}

/* @old is the access before the change. */
void conn_review(struct export_conn *conn, struct export *export, struct export_access *old)
{
	struct export_access *access __free(export_access) = export_get_access(export);
	bool has_new_user = !export_same_user(access->cred, old->cred) ||
			    access->flags & ~old->flags & FLASHNET_EXPORT_WORLD_READABLE;
	struct export_rights rights = { .access = access };
	bool admitted = !conn_admit(conn, export, &rights);

	if (!may_keep_files(conn, export, &rights, admitted, has_new_user) ||
	    (!admitted && needs_new_key(conn, export, old)))
		conn_cut_off(conn, admitted);
}
