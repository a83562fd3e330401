// SPDX-License-Identifier: GPL-2.0-only
/* Prepares what an operation's traits ask for, and runs the operation as the export's user. */
#include <linux/cred.h>
#include <linux/sched/mm.h>

#include "ops.h"

/* Settles OR_FILE: the request takes either its handle or its path. */
static unsigned int traits_of(struct export_call *call)
{
	const struct control_request *request = &call->request;
	unsigned int traits = call->operation->traits;
	const struct export_handle *handle;

	if (!(traits & OR_FILE) || request->path.len)
		return traits;
	handle = xa_load(&call->conn->handles, request->handle);
	return handle && !handle->directory ? (traits & ~TAKES_PATH) | TAKES_HANDLE : traits;
}

/* All that a request names must be in one export. */
static int enter_by_handle(struct export_call *call, u32 id, struct export_handle **found)
{
	struct export_handle *handle = xa_load(&call->conn->handles, id);

	if (!handle)
		return -EBADF;
	*found = handle;
	if (call->export)
		return handle->export == call->export ? 0 : -EXDEV;
	if (!export_enter(handle->export)) {
		if (call->operation->traits & CLOSES)
			export_handle_close(call->conn, id);
		return -ESTALE;
	}
	call->export = handle->export;
	call->rights.access = export_get_access(call->export);
	if (!conn_admit(call->conn, call->export, &call->rights))
		return 0;
	/* An update is about to drop the connection. It may come back. */
	conn_cut_off(call->conn, false);
	return CALL_LATER;
}

static int enter_by_name(struct export_call *call, const struct export_route *route)
{
	struct export *export;
	int status;

	if (call->export)
		return strcmp(route->path.export, call->export->name) ? -EXDEV : 0;

	export = export_find(route->path.export);
	if (!export)
		return FLASHNET_ERR_NO_EXPORT;
	call->rights.access = export_get_access(export);
	status = conn_admit(call->conn, export, &call->rights);
	if (status)
		export_audit_stranger(call, export, route, status);
	else if (export_enter(export))
		call->export = export;
	export_put(export);
	return call->export ? 0 : status ?: FLASHNET_ERR_NO_EXPORT;
}

static const struct control_id *if_given(const struct control_id *id)
{
	return control_id_given(id) ? id : NULL;
}

static int enter_by_path(struct export_call *call, u32 directory, struct control_string path,
			 char *buffer, struct export_route *route)
{
	struct export_handle *handle;
	int err;

	if (directory && route->start_id)
		return -EINVAL;
	if (!directory) {
		err = control_split_path(path, buffer, &route->path);
		if (err || (!*route->path.export && call->operation->traits & MAY_LACK_EXPORT))
			return err;
		return enter_by_name(call, route);
	}
	err = enter_by_handle(call, directory, &handle);
	if (err)
		return err;
	if (!handle->directory)
		return -ENOTDIR;
	route->start = file_dentry(handle->file);
	return control_split_relative_path(path, buffer, &route->path);
}

static int enter(struct export_call *call, unsigned int traits, char *buffer)
{
	const struct control_request *request = &call->request;
	u32 directory = traits & TAKES_HANDLE ? request->directory : request->handle;
	struct export_route *to_file = traits & TAKES_NEW_FIRST ? &call->new_route : &call->route;
	int err = 0;

	if (if_given(&request->target) && !(traits & CHECKS_TARGET && traits & TAKES_PATH))
		return -EINVAL;
	to_file->target = if_given(&request->target);
	call->route.start_id = if_given(&request->start);
	call->new_route.start_id = if_given(&request->new_start);

	if (traits & TAKES_HANDLE)
		err = enter_by_handle(call, request->handle, &call->handle);
	if (!err && traits & TAKES_PATH)
		err = enter_by_path(call, directory, request->path, buffer, &call->route);
	if (!err && traits & TAKES_NEW_PATH)
		err = enter_by_path(call, request->directory, request->new_path,
				    buffer + CONTROL_PATH_ROOM(request->path.len),
				    &call->new_route);
	return err;
}

static int check_traits(const struct export_call *call, unsigned int traits)
{
	if (traits & CHANGES) {
		if (!(call->rights.access->flags & FLASHNET_EXPORT_WRITE))
			return -EROFS;
		if (!export_writable(&call->rights) ||
		    (export_has_range(&call->rights) && !(traits & KEEPS_TO_RANGE)))
			return FLASHNET_ERR_NOT_GRANTED;
		if (call->handle && !call->handle->writable &&
		    !(traits & ANY_HANDLE && call->request.flags & FLASHNET_LONG))
			return call->handle->directory ? -EISDIR : -EBADF;
	}
	return (traits & OPENS) && !export_handle_available(call->conn) ? -EMFILE : 0;
}

static bool meets_frozen_pool(const struct export_call *call)
{
	return (call->handle && export_frozen(file_inode(call->handle->file)->i_sb)) ||
	       (call->view.root.dentry && export_frozen(call->view.root.dentry->d_sb));
}

static int narrow_routes(struct export_call *call, unsigned int traits, const char *names)
{
	enum export_scope scope = export_route_narrow(&call->route, names);

	call->is_above_grant = scope == EXPORT_ABOVE && traits & SEES_ABOVE;
	if ((scope != EXPORT_WITHIN && !call->is_above_grant) ||
	    (traits & TAKES_NEW_PATH &&
	     export_route_narrow(&call->new_route, names) != EXPORT_WITHIN))
		return FLASHNET_ERR_NOT_GRANTED;
	return 0;
}

static int open_view(struct export_call *call, unsigned int traits)
{
	const char *names = export_granted_names(call->rights.grant);
	int err = *names ? narrow_routes(call, traits, names) : 0;

	if (err)
		return err;
	err = export_view_open(&call->view, call->export, &call->rights);
	if (!err && *names && !call->is_above_grant)
		err = export_view_narrow(&call->view, names);
	return err == -EACCES || !(traits & MAY_LACK_ROOT) ? err : 0;
}

static int run_in_view(struct export_call *call, unsigned int traits)
{
	int result = traits & TAKES_PATH ? open_view(call, traits) : 0;

	if (!result && traits & CHANGES && meets_frozen_pool(call))
		result = CALL_LATER;
	else if (!result)
		result = call->operation->run(call);
	export_view_close(&call->view);
	/* The holder of a lease or a delegation has been told to give it up. */
	return result == -EWOULDBLOCK ? CALL_LATER : result;
}

static int run_as_export(struct export_call *call, unsigned int traits)
{
	const struct cred *cred = override_creds(call->rights.access->cred);
	struct mem_cgroup *memcg = set_active_memcg(call->export->memcg);
	int result = run_in_view(call, traits);

	set_active_memcg(memcg);
	revert_creds(cred);
	return result;
}

static int run_in_export(struct export_call *call, unsigned int traits)
{
	struct export_access *access = call->rights.access;
	struct export_audit audit;
	int result;

	/* Closing only gives back, so it never waits. */
	if (!(traits & CLOSES) && export_share_holds_back(call, call->export))
		return CALL_LATER;
	conn_note_export(call->conn, call->export, access);
	export_audit_begin(call, traits, &audit);
	result = check_traits(call, traits) ?: run_as_export(call, traits);
	export_audit_end(call, &audit, result);

	/* An update may have reviewed the connection too early to see the new handle. */
	if (call->opened && !export_has_access(call->export, access))
		conn_review(call->conn, call->export, access);
	return result;
}

/*
 * Returns the operation's result. If call->export is set afterwards, even after an error, the
 * export has been entered, and the caller must call export_leave().
 */
int export_run(struct export_call *call)
{
	const struct control_request *request = &call->request;
	char *buffer = NULL;
	unsigned int traits;
	int result;

	call->operation = export_find_operation(request->op);
	if (!call->operation)
		return -EOPNOTSUPP;
	if (conn_end_if_expired(call->conn))
		return CALL_LATER;
	traits = traits_of(call);
	result = traits & TAKES_DATA ? conn_join_staged(call->conn, &call->request) : 0;
	if (result)
		return result;
	if (traits & TAKES_PATH) {
		buffer = kmalloc(CONTROL_PATH_ROOM(request->path.len) +
				 CONTROL_PATH_ROOM(request->new_path.len), GFP_KERNEL);
		if (!buffer)
			return -ENOMEM;
	}
	result = enter(call, traits, buffer);
	if (!result)
		result = call->export ? run_in_export(call, traits) : call->operation->run(call);
	if (result != CALL_LATER)
		memset(call->conn->has_paid, 0, sizeof(call->conn->has_paid));
	export_access_put(call->rights.access);
	kfree(buffer);
	return result;
}

bool export_syncs_handle(const struct control_request *request)
{
	const struct export_operation *operation = export_find_operation(request->op);

	return operation && operation->traits & SYNCS_HANDLE;
}
