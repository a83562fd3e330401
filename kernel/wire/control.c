// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Requests, replies and notices: the messages that travel in SENDs. */
#include "forms.h"

LAYOUT(request, header, FIELD(header, request, op), FIELD(header, request, flags),
	FIELD(header, request, tag), FIELD(header, request, handle));
LAYOUT(scope, scope, NESTED(scope, request, start, control_id_layout),
	NESTED(scope, request, new_start, control_id_layout),
	NESTED(scope, request, target, control_id_layout), FIELD(scope, request, umask),
	FIELD(scope, request, staged));
LAYOUT(reply, header, FIELD(header, reply, op), FIELD(header, reply, flags),
	FIELD(header, reply, tag), FIELD(header, reply, status));
LAYOUT(notice, header, FIELD(header, notice, op));
LAYOUT(short_read, short_read, FIELD(short_read, notice, read_msn), FIELD(short_read, notice, rkey),
	FIELD(short_read, notice, offset), FIELD(short_read, notice, size));

#define HEADER_SIZE		sizeof(struct flashnet_wire_header)
#define BODY_LEN_OFFSET		offsetof(struct flashnet_wire_header, body_len)
#define PATH_LEN_OFFSET		(HEADER_SIZE + offsetof(struct flashnet_wire_scope, path_len))
#define SECOND_LEN_OFFSET	(HEADER_SIZE + offsetof(struct flashnet_wire_scope, second_len))

static_assert(HEADER_SIZE + sizeof(struct flashnet_wire_scope) +
	      sizeof(struct flashnet_wire_rename) + CONTROL_TAIL_ROOM <= FLASHNET_MAX_REQUEST);
static_assert(HEADER_SIZE + sizeof(struct flashnet_wire_scope) +
	      sizeof(struct flashnet_wire_auth) + FLASHNET_MAX_GRANT <= FLASHNET_MAX_REQUEST);
static_assert(2 * FLASHNET_MAX_PATH <= CONTROL_TAIL_ROOM);
static_assert(HEADER_SIZE + sizeof(struct flashnet_wire_long_file) + FLASHNET_MAX_FETCH <=
	      FLASHNET_MAX_REPLY);

/* Writes a header and a body, which starts with @scope. Returns where the tail goes. */
static u8 *pack_message(const struct layout *header, const struct layout *scope,
			const struct layout *body, u8 *buf, const void *host)
{
	u8 *tail = layout_pack(body, layout_pack(scope, layout_pack(header, buf, host), host), host);

	put_unaligned_be16((u16)(scope->wire_size + body->wire_size), buf + BODY_LEN_OFFSET);
	return tail;
}

/* The caller has checked that there is a whole header. */
static int unpack_body(const struct layout *scope, const struct layout *body, const u8 *buf,
		       size_t len, void *host, struct control_string *tail)
{
	size_t body_len = get_unaligned_be16(buf + BODY_LEN_OFFSET);

	if (body_len < scope->wire_size + body->wire_size || !fits(len, HEADER_SIZE, body_len))
		return -EPROTO;
	layout_unpack(scope, buf + HEADER_SIZE, host);
	layout_unpack(body, buf + HEADER_SIZE + scope->wire_size, host);
	tail->data = (const char *)buf + HEADER_SIZE + body_len;
	tail->len = len - HEADER_SIZE - body_len;
	return 0;
}

static bool find_request_form(const struct control_request *request, struct form *form)
{
	return control_find_form(request->op, request->flags, form) &&
	       !(request->flags & ~form->known_flags);
}

static const struct layout *scope_of(const struct control_request *request)
{
	return request->flags & FLASHNET_LONG ? &scope_layout : &control_empty_layout;
}

bool control_needs_long_form(const struct control_request *request)
{
	struct form form;

	return request->flags & FLASHNET_LONG || !find_request_form(request, &form) ||
	       control_id_given(&request->start) || control_id_given(&request->new_start) ||
	       control_id_given(&request->target) || request->umask;
}

int control_encode_request(void *buf, size_t room, const struct control_request *request)
{
	struct control_string path = {}, second = {}, data = {};
	const struct layout *scope = scope_of(request);
	struct form form;
	u8 *at;

	if (!find_request_form(request, &form))
		return -EOPNOTSUPP;
	if (form.tails & HAS_PATH)
		path = request->path;
	if (form.tails & (HAS_NEW_PATH | HAS_TEXT))
		second = form.tails & HAS_TEXT ? request->text : request->new_path;
	if (form.tails & HAS_DATA)
		data = request->data;
	if (path.len > FLASHNET_MAX_PATH || second.len > FLASHNET_MAX_PATH)
		return -ENAMETOOLONG;
	if (!fits(room, HEADER_SIZE + scope->wire_size + form.request->wire_size + path.len +
		  second.len, data.len))
		return -EMSGSIZE;

	at = pack_message(&request_layout, scope, form.request, buf, request);
	if (request->flags & FLASHNET_LONG) {
		put_unaligned_be16((u16)path.len, (u8 *)buf + PATH_LEN_OFFSET);
		put_unaligned_be16((u16)second.len, (u8 *)buf + SECOND_LEN_OFFSET);
	} else if (request->op == FLASHNET_OP_RENAME) {
		put_unaligned_be32((u32)path.len, (u8 *)buf + HEADER_SIZE);
	}
	at = pack_string(pack_string(pack_string(at, path), second), data);
	return (int)(at - (u8 *)buf);
}

static int split_tail(const struct form *form, const u8 *buf, struct control_string tail,
		      struct control_request *request)
{
	size_t path_len = tail.len, second_len = 0;

	if (request->flags & FLASHNET_LONG) {
		path_len = get_unaligned_be16(buf + PATH_LEN_OFFSET);
		second_len = get_unaligned_be16(buf + SECOND_LEN_OFFSET);
	} else if (request->op == FLASHNET_OP_RENAME) {
		path_len = get_unaligned_be32(buf + HEADER_SIZE);
		second_len = tail.len - min(path_len, tail.len);
	}
	if (!fits(tail.len, path_len, second_len))
		return -EPROTO;
	request->path = take(&tail, path_len);
	*(form->tails & HAS_TEXT ? &request->text : &request->new_path) = take(&tail, second_len);
	request->data = tail;

	if ((path_len && !(form->tails & HAS_PATH)) ||
	    (request->new_path.len && !(form->tails & HAS_NEW_PATH)) ||
	    ((tail.len || request->staged) && !(form->tails & HAS_DATA)))
		return -EPROTO;
	return check_path(request->path) ?: check_path(request->new_path) ?:
	       check_path(request->text);
}

int control_peek_request(const void *buf, size_t len, struct control_request *request)
{
	if (len < HEADER_SIZE)
		return -EPROTO;
	layout_unpack(&request_layout, buf, request);
	return 0;
}

int control_decode_request(const void *buf, size_t len, struct control_request *request)
{
	struct control_string tail;
	struct form form;

	memset(request, 0, sizeof(*request));
	if (control_peek_request(buf, len, request))
		return -EPROTO;
	if (!find_request_form(request, &form))
		return -EOPNOTSUPP;
	return unpack_body(scope_of(request), form.request, buf, len, request, &tail) ?:
	       split_tail(&form, buf, tail, request);
}

/* A reply with an error has no body, so it can answer an operation that is unknown here. */
static bool find_reply_form(const struct control_reply *reply, struct form *form)
{
	*form = (struct form){ .reply = &control_empty_layout };
	return reply->status != FLASHNET_OK || control_find_form(reply->op, reply->flags, form);
}

int control_encode_reply(void *buf, size_t room, const struct control_reply *reply)
{
	struct control_string tail = {};
	struct form form;
	size_t fixed;

	if (!find_reply_form(reply, &form))
		return -EOPNOTSUPP;
	if (form.tails & (GIVES_BATCH | GIVES_BYTES))
		tail = reply->tail;
	fixed = HEADER_SIZE + form.reply->wire_size;
	if (!fits(min_t(size_t, room, FLASHNET_MAX_REPLY), fixed, tail.len))
		return -EMSGSIZE;
	/* The tail moves first, since it may lie where the body goes. */
	pack_string((u8 *)buf + fixed, tail);
	pack_message(&reply_layout, &control_empty_layout, form.reply, buf, reply);
	return (int)(fixed + tail.len);
}

static bool is_whole_batch(const struct control_reply *reply)
{
	struct control_string tail = reply->tail;
	struct control_extent extent;
	struct control_entry entry;
	u32 count = 0;

	while (reply->op == FLASHNET_OP_LIST ? control_next_entry(&tail, reply->flags, &entry) :
					       control_next_extent(&tail, &extent))
		count++;
	return count == reply->count && !tail.len;
}

int control_decode_reply(const void *buf, size_t len, struct control_reply *reply)
{
	struct control_string tail;
	struct form form;

	memset(reply, 0, sizeof(*reply));
	if (len < HEADER_SIZE)
		return -EPROTO;
	layout_unpack(&reply_layout, buf, reply);
	if (!find_reply_form(reply, &form) ||
	    unpack_body(&control_empty_layout, form.reply, buf, len, reply, &tail))
		return -EPROTO;
	if (form.tails & (GIVES_BATCH | GIVES_BYTES))
		reply->tail = tail;
	return form.tails & GIVES_BATCH && !is_whole_batch(reply) ? -EPROTO : 0;
}

int control_encode_notice(void *buf, size_t room, const struct control_notice *notice)
{
	bool is_short_read = notice->op == FLASHNET_NOTICE_SHORT_READ;
	const struct layout *body = is_short_read ? &short_read_layout : &control_empty_layout;

	if (!is_short_read && notice->op != FLASHNET_NOTICE_DELAYED)
		return -EOPNOTSUPP;
	if (room < HEADER_SIZE + body->wire_size)
		return -EMSGSIZE;
	return (int)(pack_message(&notice_layout, &control_empty_layout, body, buf, notice) -
		     (u8 *)buf);
}

int control_decode_notice(const void *buf, size_t len, struct control_notice *notice)
{
	struct control_string tail;

	memset(notice, 0, sizeof(*notice));
	if (len < HEADER_SIZE)
		return -EPROTO;
	layout_unpack(&notice_layout, buf, notice);
	if (notice->op < FLASHNET_FIRST_NOTICE)
		return -ENOMSG;
	if (notice->op != FLASHNET_NOTICE_SHORT_READ)
		return 0;
	return unpack_body(&control_empty_layout, &short_read_layout, buf, len, notice, &tail);
}
