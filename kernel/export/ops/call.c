// SPDX-License-Identifier: GPL-2.0-only
/* From one request to its operation: finds its export and its files, and takes on the identity. */
#include <linux/cred.h>
#include <linux/sched/mm.h>

#include "../registry/registry.h"

#define TAKES_PATH	BIT(0)
#define TAKES_NEW_PATH	BIT(1)
#define TAKES_HANDLE	BIT(2)
#define OR_FILE		BIT(3)	/* an open file may stand in for the path */
#define MAY_LACK_EXPORT	BIT(4)	/* the empty path stands for the node */
#define MAY_LACK_ROOT	BIT(5)	/* has work to do even if the export's path leads nowhere */
#define OPENS		BIT(6)
#define CHANGES		BIT(7)

static const struct {
	int (*run)(struct export_call *call);
	unsigned int traits;
} operations[] = {
	[FLASHNET_OP_AUTH]	= { export_op_auth, 0 },
	[FLASHNET_OP_LIST]	= { export_op_list, TAKES_PATH | MAY_LACK_EXPORT },
	[FLASHNET_OP_STAT]	= { export_op_stat, TAKES_PATH | OR_FILE | MAY_LACK_EXPORT },
	[FLASHNET_OP_OPEN]	= { export_op_open, TAKES_PATH | OPENS },
	[FLASHNET_OP_CREATE]	= { export_op_create, TAKES_PATH | OPENS | CHANGES },
	[FLASHNET_OP_REOPEN]	= { export_op_reopen, TAKES_PATH | MAY_LACK_ROOT | OPENS },
	[FLASHNET_OP_MKDIR]	= { export_op_mkdir, TAKES_PATH | CHANGES },
	[FLASHNET_OP_RESIZE]	= { export_op_resize, TAKES_HANDLE | CHANGES },
	[FLASHNET_OP_RENAME]	= { export_op_rename, TAKES_PATH | TAKES_NEW_PATH | CHANGES },
	[FLASHNET_OP_REMOVE]	= { export_op_remove, TAKES_PATH | CHANGES },
	[FLASHNET_OP_SYNC]	= { export_op_sync, TAKES_HANDLE },
	[FLASHNET_OP_CLOSE]	= { export_op_close, TAKES_HANDLE },
	[FLASHNET_OP_EXTENTS]	= { export_op_extents, TAKES_HANDLE },
	[FLASHNET_OP_PUBLISH]	= { export_op_publish, TAKES_HANDLE | TAKES_PATH | CHANGES },
	[FLASHNET_OP_RECOVER]	= { export_op_recover, 0 },
	[FLASHNET_OP_PUNCH]	= { export_op_punch, TAKES_HANDLE | CHANGES },
	[FLASHNET_OP_SETATTR]	= { export_op_setattr, TAKES_PATH | OR_FILE | CHANGES },
	[FLASHNET_OP_LINGER]	= { export_op_linger, 0 },
};

static unsigned int traits_of(struct export_call *call)
{
	const struct control_request *request = &call->request;
	unsigned int traits = operations[request->op].traits;
	const struct export_handle *handle;

	if (!(traits & OR_FILE) || request->path.len)
		return traits;
	handle = xa_load(&call->session->handles, request->handle);
	return handle && !handle->directory ? (traits & ~TAKES_PATH) | TAKES_HANDLE : traits;
}

/* All that a request names must be in one export. */
static int enter_by_handle(struct export_call *call, u32 id, struct export_handle **found)
{
	struct export_handle *handle = xa_load(&call->session->handles, id);

	if (!handle)
		return -EBADF;
	*found = handle;
	if (call->export)
		return handle->export == call->export ? 0 : -EXDEV;
	if (!export_enter(handle->export)) {
		if (call->request.op == FLASHNET_OP_CLOSE)
			export_handle_close(call->session, id);
		return -ESTALE;
	}
	call->export = handle->export;
	return 0;
}

/* An export that is not for this client looks just like one that does not exist. */
static int enter_by_name(struct export_call *call, const char *name)
{
	struct export *export;

	if (call->export)
		return strcmp(name, call->export->name) ? -EXDEV : 0;

	export = export_find(name);
	if (!export)
		return FLASHNET_ERR_NO_EXPORT;
	if (export_admits(export, call->session) && export_enter(export))
		call->export = export;
	export_put(export);
	return call->export ? 0 : FLASHNET_ERR_NO_EXPORT;
}

static int enter_by_path(struct export_call *call, u32 directory, struct control_string path,
			 char *buffer, struct export_route *route)
{
	struct export_handle *handle;
	int err;

	if (!directory) {
		err = control_split_path(path, buffer, &route->path);
		if (err || (!*route->path.export &&
			    operations[call->request.op].traits & MAY_LACK_EXPORT))
			return err;
		return enter_by_name(call, route->path.export);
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
	int err = 0;

	if (traits & TAKES_HANDLE)
		err = enter_by_handle(call, request->handle, &call->handle);
	if (!err && traits & TAKES_PATH)
		err = enter_by_path(call, directory, request->path, buffer, &call->route);
	if (!err && traits & TAKES_NEW_PATH)
		err = enter_by_path(call, request->directory, request->new_path,
				    buffer + CONTROL_PATH_ROOM(request->path.len), &call->new_route);
	return err;
}

static int check_traits(const struct export_call *call, unsigned int traits)
{
	if (traits & CHANGES) {
		if (!export_writable(call->export))
			return -EROFS;
		if (call->handle && !call->handle->writable)
			return call->handle->directory ? -EISDIR : -EBADF;
	}
	return (traits & OPENS) && !export_handle_available(call->session) ? -EMFILE : 0;
}

static bool meets_frozen_pool(const struct export_call *call)
{
	return (call->handle && export_frozen(file_inode(call->handle->file)->i_sb)) ||
	       (call->view.root.dentry && export_frozen(call->view.root.dentry->d_sb));
}

static int run_in_view(struct export_call *call, unsigned int traits)
{
	int result = traits & TAKES_PATH ? export_view_open(&call->view, call->export) : 0;

	if (result == -EACCES || (result && !(traits & MAY_LACK_ROOT)))
		return result;
	if (traits & CHANGES && meets_frozen_pool(call))
		result = CALL_LATER;
	else
		result = operations[call->request.op].run(call);
	export_view_close(&call->view);
	/* The holder of a lease or a delegation has been told to give it up. */
	return result == -EWOULDBLOCK ? CALL_LATER : result;
}

static int run_as_export(struct export_call *call, unsigned int traits)
{
	const struct cred *cred = override_creds(call->export->access.cred);
	struct mem_cgroup *memcg = set_active_memcg(call->export->memcg);
	int result = run_in_view(call, traits);

	set_active_memcg(memcg);
	revert_creds(cred);
	return result;
}

/* The caller leaves call->export, if that is set. */
int export_run(struct export_call *call)
{
	const struct control_request *request = &call->request;
	char *buffer = NULL;
	unsigned int traits;
	int result;

	if (request->op >= ARRAY_SIZE(operations) || !operations[request->op].run)
		return -EOPNOTSUPP;
	traits = traits_of(call);
	if (traits & TAKES_PATH) {
		buffer = kmalloc(CONTROL_PATH_ROOM(request->path.len) +
				 CONTROL_PATH_ROOM(request->new_path.len), GFP_KERNEL);
		if (!buffer)
			return -ENOMEM;
	}
	result = enter(call, traits, buffer) ?: check_traits(call, traits);
	if (!result)
		result = call->export ? run_as_export(call, traits) : operations[request->op].run(call);
	kfree(buffer);
	return result;
}
