// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a link does with all that its transport receives: the welcome, READ answers and messages. */
#include "link_parts.h"
#include "path.h"

static struct link *link_of(struct endpoint *endpoint)
{
	return endpoint->owner;
}

static int on_answered(struct endpoint *endpoint, bool accepted, const void *data, size_t length)
{
	struct link *link = link_of(endpoint);
	struct registered_buffer *buffer;
	struct control_welcome welcome;

	if (control_decode_welcome(data, length, &welcome))
		return accepted ? fail(-EPROTO, "the peer is not a FlashNet storage node") :
				  fail_with(ECONNREFUSED);
	link->dial.refused = welcome.status != FLASHNET_OK;
	if (welcome.status == FLASHNET_ERR_UNSUPPORTED && endpoint->transport->hello_flags)
		return fail(-EPROTONOSUPPORT, NODE_LACKS "serve transport %s",
			    endpoint->transport->name);
	if (link->dial.refused)
		return fail_status(welcome.status);
	if (!accepted || !welcome.credits || welcome.version != FLASHNET_WIRE_VERSION)
		return fail(-EPROTO, "the node's welcome is malformed");

	link->credits = min_t(unsigned int, welcome.credits, TRANSPORT_MAX_MESSAGES);
	link->features = welcome.features & LIBRARY_FEATURES;
	memcpy(link->nonce, welcome.nonce, sizeof(link->nonce));
	link->state = LINK_GREETING;

	/* Host memory that cannot be registered again still works, with a copy. */
	if (endpoint->transport->register_buffer)
		for (buffer = LIST_FIRST(&link->session->buffers); buffer;
		     buffer = LIST_NEXT(buffer, entry))
			endpoint->transport->register_buffer(endpoint, &buffer->memory);
	return link_greet(link);
}

/* The oldest READ has been answered, so every WRITE that was sent before it has arrived. */
static void on_read_done(struct endpoint *endpoint)
{
	struct link *link = link_of(endpoint);
	struct work *work, *next;

	link->reads_answered++;
	for (work = TAILQ_FIRST(&link->sent); work; work = next) {
		next = TAILQ_NEXT(work, entry);
		switch (work->type) {
		case WORK_CALL:
			break;
		case WORK_WRITE:
			link->unproven -= work->transfer.length;
			work_finish(link, &link->sent, work, 0);
			break;
		case WORK_FENCE:
			TAILQ_REMOVE(&link->sent, work, entry);
			return;
		default:
			work_finish(link, &link->sent, work, 0);
			return;
		}
	}
}

static void note_export(struct link *link, const char *path)
{
	struct control_string export = path_export(path);

	snprintf(link->last_export, sizeof(link->last_export), "%.*s", (int)export.len,
		 export.data);
}

/*
 * An export may have a new key, while the old one still opens others. Files that are open in those
 * must not be put at risk for it.
 */
static bool should_try_new_key(struct link *link, const struct work *work)
{
	const char *path = work->file ? work->file->path : work->call->request.path.data;
	const struct flashnet_file *file;
	struct control_string wanted;

	if (link->state != LINK_READY || !path)
		return false;
	wanted = path_export(path);
	for (file = LIST_FIRST(&link->session->files); file; file = LIST_NEXT(file, entry)) {
		struct control_string export = path_export(file->path);

		if (export.len != wanted.len || memcmp(export.data, wanted.data, export.len) != 0)
			return false;
	}
	return keyring_has_replaced(&link->session->keyring, &link->credential);
}

static int on_reply(struct link *link, const void *data, size_t length)
{
	struct work *work = TAILQ_FIRST(&link->sent);
	struct control_reply reply;
	struct call *call;
	int err;

	for (; work && work->type != WORK_CALL; work = TAILQ_NEXT(work, entry))
		work->arrived = work->type == WORK_WRITE;
	if (!work || control_decode_reply(data, length, &reply) || reply.tag != work->number ||
	    reply.op != work->call->request.op ||
	    (!reply.status && !!(reply.flags & FLASHNET_LONG) != work->call->long_form))
		return fail(-EPROTO, "the node sent a malformed or unexpected reply");

	if (reply.status == FLASHNET_ERR_NO_EXPORT && should_try_new_key(link, work))
		return fail(-ECONNRESET, "the key file has changed");

	call = work->call;
	call->reply = reply;
	if (call->tail && reply.tail.len) {
		if (reply.tail.len > CONTROL_BATCH_ROOM)
			return fail(-EPROTO, "the node sent an oversized reply");
		call->reply.tail.data = memcpy(call->tail, reply.tail.data, reply.tail.len);
	}
	link->calls_answered++;
	err = call->replied ? call->replied(link, work->file, call) : 0;

	if (work->operation) {
		if (reply.status == FLASHNET_OK && call->request.path.len)
			note_export(link, call->request.path.data);
		work_finish_status(link, &link->sent, work, reply.status);
	} else {
		errand_finish(link, work);
	}
	return err;
}

static int on_message(struct endpoint *endpoint, const void *data, size_t length)
{
	struct link *link = link_of(endpoint);
	struct control_notice notice;
	int err = control_decode_notice(data, length, &notice);

	if (err == -ENOMSG)
		return on_reply(link, data, length);
	if (err || !(link->features & FLASHNET_FEATURE_NOTIFY))
		return fail(-EPROTO, "the node sent a malformed or unexpected message");
	if (notice.op == FLASHNET_NOTICE_SHORT_READ)
		size_take_notice(link, &notice);
	return 0;
}

const struct endpoint_events link_events = {
	.answered = on_answered,
	.read_done = on_read_done,
	.message = on_message,
};
