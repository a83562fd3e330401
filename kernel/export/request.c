// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carries out a session's requests, in order. All that are waiting make one round, and those
 * that must be durable are synced together at its end, so that they share a commit.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/pagemap.h>

#include "internal.h"

#define TAKES_PATH	BIT(0)
#define TAKES_HANDLE	BIT(1)
#define MAY_LACK_EXPORT	BIT(2)	/* the empty path stands for the node */
#define OPENS		BIT(3)
#define CHANGES		BIT(4)

static const struct {
	int (*run)(struct export_call *call);
	unsigned int traits;
} operations[] = {
	[FLASHNET_OP_AUTH]	= { export_op_auth, 0 },
	[FLASHNET_OP_LIST]	= { export_op_list, TAKES_PATH | MAY_LACK_EXPORT },
	[FLASHNET_OP_STAT]	= { export_op_stat, TAKES_PATH | MAY_LACK_EXPORT },
	[FLASHNET_OP_OPEN]	= { export_op_open, TAKES_PATH | OPENS },
	[FLASHNET_OP_CREATE]	= { export_op_create, TAKES_PATH | OPENS | CHANGES },
	[FLASHNET_OP_REOPEN]	= { export_op_reopen, TAKES_PATH | OPENS },
	[FLASHNET_OP_MKDIR]	= { export_op_mkdir, TAKES_PATH | CHANGES },
	[FLASHNET_OP_RESIZE]	= { export_op_resize, TAKES_HANDLE | CHANGES },
	[FLASHNET_OP_RENAME]	= { export_op_rename, TAKES_PATH | CHANGES },
	[FLASHNET_OP_REMOVE]	= { export_op_remove, TAKES_PATH | CHANGES },
	[FLASHNET_OP_SYNC]	= { export_op_sync, TAKES_HANDLE },
	[FLASHNET_OP_CLOSE]	= { export_op_close, TAKES_HANDLE },
	[FLASHNET_OP_EXTENTS]	= { export_op_extents, TAKES_HANDLE },
	[FLASHNET_OP_PUBLISH]	= { export_op_publish, TAKES_HANDLE | TAKES_PATH | CHANGES },
	[FLASHNET_OP_RECOVER]	= { export_op_recover, 0 },
	[FLASHNET_OP_PUNCH]	= { export_op_punch, TAKES_HANDLE | CHANGES },
	[FLASHNET_OP_LINGER]	= { export_op_linger, 0 },
};

static enum flashnet_status status_of(int result)
{
	return result > 0 ? result : control_errno_to_status(result);
}

static int enter_by_handle(struct export_call *call)
{
	call->handle = xa_load(&call->session->handles, call->request.handle);
	if (!call->handle)
		return -EBADF;
	if (!export_enter(call->handle->export)) {
		if (call->request.op == FLASHNET_OP_CLOSE)
			export_handle_close(call->session, call->request.handle);
		return -ESTALE;
	}
	call->export = call->handle->export;
	return 0;
}

/* An export that is not for this client looks just like one that does not exist. */
static int enter_by_name(struct export_call *call)
{
	struct export *export;

	if (call->export)
		return strcmp(call->path.export, call->export->name) ? -EXDEV : 0;

	export = export_find(call->path.export);
	if (!export)
		return FLASHNET_ERR_NO_EXPORT;
	if (export_admits(export, call->session) && export_enter(export))
		call->export = export;
	export_put(export);
	return call->export ? 0 : FLASHNET_ERR_NO_EXPORT;
}

static int enter(struct export_call *call, unsigned int traits, char *path_buffer)
{
	int err = traits & TAKES_HANDLE ? enter_by_handle(call) : 0;

	if (err || !(traits & TAKES_PATH))
		return err;
	err = control_split_path(call->request.path, path_buffer, &call->path);
	if (err || (!*call->path.export && (traits & MAY_LACK_EXPORT)))
		return err;
	return enter_by_name(call);
}

static int check_traits(const struct export_call *call, unsigned int traits)
{
	if (traits & CHANGES) {
		if (!export_writable(call->export))
			return -EROFS;
		if (call->handle && !call->handle->writable)
			return -EBADF;
		if (export_frozen(call->export))
			return CALL_LATER;
	}
	return (traits & OPENS) && !export_handle_available(call->session) ? -EMFILE : 0;
}

static int run_as_export(struct export_call *call)
{
	const struct cred *cred = override_creds(call->export->access.cred);
	struct mem_cgroup *memcg = set_active_memcg(call->export->memcg);
	int result = operations[call->request.op].run(call);

	set_active_memcg(memcg);
	revert_creds(cred);
	return result;
}

/* The codec has checked the operation. The caller leaves call->export, if that is set. */
static int run(struct export_call *call)
{
	const struct control_request *request = &call->request;
	unsigned int traits = operations[request->op].traits;
	char *path_buffer = NULL;
	int result;

	if (!operations[request->op].run)
		return -EOPNOTSUPP;
	if (request->op == FLASHNET_OP_STAT && request->handle)
		traits = TAKES_HANDLE;
	if (traits & TAKES_PATH) {
		path_buffer = kmalloc(CONTROL_PATH_ROOM(request->path.len), GFP_KERNEL);
		if (!path_buffer)
			return -ENOMEM;
	}

	result = enter(call, traits, path_buffer) ?: check_traits(call, traits);
	if (!result)
		result = call->export ? run_as_export(call) : operations[request->op].run(call);
	kfree(path_buffer);
	return result;
}

static void leave(struct session *session, struct export *export, enum flashnet_status status)
{
	if (!export)
		return;
	recover_note_export(session, export);
	this_cpu_inc(export->counters->control_requests);
	if (status)
		this_cpu_inc(export->counters->control_errors);
	export_leave(export);
}

/* The short way in is an OPEN that travels in the hello. */
enum flashnet_status export_open_short(struct session *session, const struct control_hello *hello,
				       struct control_file *file)
{
	struct export_call call = {
		.session = session,
		.request.op = FLASHNET_OP_OPEN,
		.request.flags = hello->flags & FLASHNET_HELLO_WRITE ? FLASHNET_OPEN_WRITE : 0,
		.request.path = hello->path,
	};
	enum flashnet_status status = status_of(run(&call));

	leave(session, call.export, status);
	*file = call.reply.file;
	return status;
}

static void put_reply(struct session *session, u32 number, const struct control_reply *reply)
{
	struct channel_slot *slot = channel_slot(&session->channel, number);

	slot->len = control_encode_reply(slot->buffer, FLASHNET_MAX_REPLY, reply);
	session->outcome.results[number % FLASHNET_MAX_CREDITS] = reply->status;
}

/* False if it has to wait. Otherwise the reply is in the slot, which may have a sync to come. */
static bool carry_out(struct session *session, u32 number)
{
	struct channel_slot *slot = channel_slot(&session->channel, number);
	struct export_call call = {
		.session = session,
		.batch = slot->buffer + CONTROL_BATCH_OFFSET,
	};
	int result = control_decode_request(slot->buffer, slot->len, &call.request) ?: run(&call);

	if (result == CALL_LATER) {
		if (call.export)
			export_leave(call.export);
		return false;
	}
	call.reply.op = call.request.op;
	call.reply.tag = call.request.tag;
	call.reply.status = status_of(result);
	put_reply(session, number, &call.reply);
	WRITE_ONCE(session->outcome.executed, number + 1);

	slot->unsynced = call.unsynced;
	slot->export = call.export;
	if (!slot->unsynced)
		leave(session, call.export, call.reply.status);
	return true;
}

static void make_durable(struct session *session, u32 number)
{
	struct channel_slot *slot = channel_slot(&session->channel, number);
	struct control_reply reply;
	int err;

	if (!slot->unsynced)
		return;
	err = vfs_fsync(slot->unsynced, 0);
	__fput_sync(slot->unsynced);

	control_decode_reply(slot->buffer, slot->len, &reply);
	if (err && reply.status == FLASHNET_OK) {
		if (reply.op == FLASHNET_OP_CREATE)
			export_handle_close(session, reply.file.handle);
		reply.status = status_of(err);
		put_reply(session, number, &reply);
	}
	leave(session, slot->export, reply.status);
}

/* Applies @step to the files that the round's requests are going to sync. */
static void for_files_to_sync(struct session *session, u32 first, u32 count,
			      int (*step)(struct address_space *mapping))
{
	for (u32 number = first; number != first + count; number++) {
		const struct channel_slot *slot = channel_slot(&session->channel, number);
		struct control_request request;
		struct export_handle *handle;

		if (control_decode_request(slot->buffer, slot->len, &request) ||
		    (request.op != FLASHNET_OP_SYNC && request.op != FLASHNET_OP_PUBLISH))
			continue;
		handle = xa_load(&session->handles, request.handle);
		if (handle && export_enter(handle->export)) {
			step(handle->file->f_mapping);
			export_leave(handle->export);
		}
	}
}

/* For the session's work item. False if a request wants to be tried again shortly. */
bool export_serve(struct session *session)
{
	u32 first, count = channel_pending(&session->channel, &first);
	u32 next = first, unanswered = first;
	bool waits = false;

	/* Then the first fsync commits the data of them all. It also reports what fails here. */
	if (count > 1) {
		for_files_to_sync(session, first, count, filemap_fdatawrite);
		for_files_to_sync(session, first, count, filemap_fdatawait_keep_errors);
	}

	while (next != first + count && !session_stopping(session)) {
		waits = !carry_out(session, next);
		if (waits)
			break;
		if (next == unanswered && !channel_slot(&session->channel, next)->unsynced) {
			channel_answer(session);
			unanswered++;
		}
		next++;
		cond_resched();
	}

	for (; unanswered != next; unanswered++) {
		make_durable(session, unanswered);
		channel_answer(session);
	}
	return !waits;
}
