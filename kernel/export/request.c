// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carries out a connection's requests, in order. All that are waiting make one round. Those that
 * must be durable are synced at the end of the round, so that they share a commit, and the replies
 * from the first such request on wait until then.
 */
#include <linux/file.h>
#include <linux/pagemap.h>

#include "ops/call.h"
#include "service.h"

/* How long a hello waits for a lease to be given up. A handshake times out well after this. */
#define HELLO_PATIENCE	(10 * HZ)
/* Replies that may wait for each other. The client uses their credits while the rest are served. */
#define HELD_REPLIES	(FLASHNET_MAX_CREDITS / 2)

/* Counts a request that is over, and leaves its export. */
static void leave(struct export *export, enum flashnet_status status)
{
	if (!export)
		return;
	this_cpu_inc(export->counters->control_requests);
	if (status)
		this_cpu_inc(export->counters->control_errors);
	export_leave(export);
}

/* Carries out the OPEN that a hello with a path stands for. Returns a status, or CALL_LATER. */
int conn_open_from_hello(struct export_conn *conn, const struct control_hello *hello,
			 struct control_file *file)
{
	struct export_call call = {
		.conn = conn,
		.request.op = FLASHNET_OP_OPEN,
		.request.flags = hello->flags & FLASHNET_HELLO_WRITE ? FLASHNET_OPEN_WRITE : 0,
		.request.path = hello->path,
	};
	int result = export_run(&call);
	enum flashnet_status status = result == CALL_LATER ? FLASHNET_ERR_BUSY :
							     export_status_of(result);

	if (result == CALL_LATER && time_before(jiffies, conn->started + HELLO_PATIENCE) &&
	    !conn_stopping(conn)) {
		if (call.export)
			export_leave(call.export);
		return CALL_LATER;
	}
	leave(call.export, status);
	*file = call.reply.file;
	return status;
}

static void put_reply(struct export_conn *conn, u32 number, const struct control_reply *reply)
{
	struct channel_slot *slot = channel_slot(&conn->channel, number);

	slot->len = control_encode_reply(slot->buffer, FLASHNET_MAX_REPLY, reply);
	conn->outcome.results[number % FLASHNET_MAX_CREDITS] = reply->status;
}

/* Returns false if the request has to wait. Otherwise its reply is in the slot. */
static bool carry_out(struct export_conn *conn, u32 number)
{
	struct channel_slot *slot = channel_slot(&conn->channel, number);
	struct export_call call = {
		.conn = conn,
		.batch = slot->buffer + CONTROL_BATCH_OFFSET,
	};
	int result = control_decode_request(slot->buffer, slot->len, &call.request) ?:
		     export_run(&call);

	if (call.unsynced && (result || call.request.flags & FLASHNET_DEFER)) {
		__fput_sync(call.unsynced);
		call.unsynced = NULL;
	}
	if (result == CALL_LATER) {
		if (call.export)
			export_leave(call.export);
		return false;
	}
	if (call.request.staged && call.request.op != FLASHNET_OP_STAGE)
		conn_drop_staged(conn);
	call.reply.op = call.request.op;
	call.reply.flags |= call.request.flags & FLASHNET_LONG;
	call.reply.tag = call.request.tag;
	call.reply.status = export_status_of(result);
	put_reply(conn, number, &call.reply);
	WRITE_ONCE(conn->outcome.executed, number + 1);

	slot->op = call.reply.op;
	slot->unsynced = call.unsynced;
	if (!slot->unsynced) {
		leave(call.export, call.reply.status);
		return true;
	}
	slot->tag = call.reply.tag;
	slot->status = call.reply.status;
	slot->opened = call.opened;
	slot->export = call.export;
	return true;
}

/* Does the fsync that a reply waits for, if any. If that fails, the error replaces the reply. */
static void make_durable(struct export_conn *conn, u32 number)
{
	struct channel_slot *slot = channel_slot(&conn->channel, number);
	int err;

	if (!slot->unsynced)
		return;
	err = vfs_fsync(slot->unsynced, 0);
	__fput_sync(slot->unsynced);

	if (err) {
		const struct control_reply failure = {
			.op = slot->op,
			.tag = slot->tag,
			.status = export_status_of(err),
		};

		if (slot->opened)
			export_handle_close(conn, slot->opened);
		put_reply(conn, number, &failure);
		slot->status = failure.status;
	}
	leave(slot->export, slot->status);
}

/* Applies @step to the files that the round's requests are going to sync. */
static void for_files_to_sync(struct export_conn *conn, u32 first, u32 count,
			      int (*step)(struct address_space *mapping))
{
	struct control_request request;

	for (u32 number = first; number != first + count; number++) {
		const struct channel_slot *slot = channel_slot(&conn->channel, number);
		struct export_handle *handle;

		if (control_peek_request(slot->buffer, slot->len, &request) ||
		    !export_syncs_handle(&request))
			continue;
		handle = xa_load(&conn->handles, request.handle);
		if (handle && export_enter(handle->export)) {
			step(handle->file->f_mapping);
			export_leave(handle->export);
		}
	}
}

/*
 * Whether the request after @number is of the same kind, and so about as quick. The replies of such
 * a run leave together, which spares both sides a wake-up for each.
 */
static bool is_in_run(struct export_conn *conn, u32 number, u32 end)
{
	const struct channel_slot *next = channel_slot(&conn->channel, number + 1);
	struct control_request request;

	return number + 1 != end && !control_peek_request(next->buffer, next->len, &request) &&
	       request.op == channel_slot(&conn->channel, number)->op;
}

/* For the connection's work item. False if a request wants to be tried again shortly. */
bool conn_run_requests(struct export_conn *conn)
{
	u32 first, count = channel_pending(&conn->channel, &first);
	u32 next = first, unanswered = first, unsent = first;
	bool waits = false;

	channel_tend_spares(conn, count);

	/*
	 * Write out every file that the round will sync, so that the first fsync commits them all.
	 * An error here stays with its file, and that file's own fsync reports it.
	 */
	if (count > 1) {
		for_files_to_sync(conn, first, count, filemap_fdatawrite);
		for_files_to_sync(conn, first, count, filemap_fdatawait_keep_errors);
	}

	while (next != first + count && !conn_stopping(conn)) {
		waits = !carry_out(conn, next);
		if (waits)
			break;
		if (next == unanswered && !channel_slot(&conn->channel, next)->unsynced) {
			channel_answer(conn);
			unanswered++;
		}
		if (unanswered != unsent &&
		    (unanswered - unsent == HELD_REPLIES || !is_in_run(conn, next, first + count))) {
			channel_flush(conn);
			unsent = unanswered;
		}
		next++;
		cond_resched();
	}

	if (unanswered != unsent)
		channel_flush(conn);
	for (; unanswered != next; unanswered++) {
		make_durable(conn, unanswered);
		channel_answer(conn);
		channel_flush(conn);
	}
	return !waits;
}
