// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Requests, replies and notices: the messages that travel in SENDs. */
#include "layout.h"

LAYOUT(request, header, FIELD(header, request, op), FIELD(header, request, flags),
	FIELD(header, request, tag), FIELD(header, request, handle));
LAYOUT(auth, auth, FIELD(auth, request, nonce), FIELD(auth, request, proof));
LAYOUT(cursor, cursor, FIELD(cursor, request, cursor));
LAYOUT(create, create, FIELD(create, request, size), FIELD(create, request, mode));
LAYOUT(reopen, id, WHOLE(request, id, control_id_layout));
LAYOUT(mkdir, mkdir, FIELD(mkdir, request, mode));
LAYOUT(resize, resize, FIELD(resize, request, size));
LAYOUT(publish, publish, FIELD(publish, request, verifier), FIELD(publish, request, mtime_sec),
	FIELD(publish, request, mtime_nsec), FIELD(publish, request, directory));
LAYOUT(recover, recover, FIELD(recover, request, serial));
LAYOUT(punch, extent, FIELD(extent, request, offset), FIELD(extent, request, length));
LAYOUT(rename, rename, FIELD(rename, request, directory));
LAYOUT(setattr, setattr, FIELD(setattr, request, mtime_sec), FIELD(setattr, request, mtime_nsec),
	FIELD(setattr, request, mode));
LAYOUT(linger, linger, FIELD(linger, request, linger_ms));
static const struct layout empty_layout;

LAYOUT(outcome, outcome, FIELD(outcome, outcome, failed), FIELD(outcome, outcome, status),
	FIELD(outcome, outcome, rkey), FIELD(outcome, outcome, offset),
	FIELD(outcome, outcome, read_msn), FIELD(outcome, outcome, executed),
	FIELD(outcome, outcome, results));
LAYOUT(reply, header, FIELD(header, reply, op), FIELD(header, reply, flags),
	FIELD(header, reply, tag), FIELD(header, reply, status));
LAYOUT(proof, proof, FIELD(proof, reply, proof));
LAYOUT(batch, batch, FIELD(batch, reply, cursor), FIELD(batch, reply, count));
LAYOUT(attr_reply, attr, WHOLE(reply, file.attr, control_attr_layout));
LAYOUT(file_reply, file, WHOLE(reply, file, control_file_layout));
LAYOUT(outcome_reply, outcome, WHOLE(reply, outcome, outcome_layout));
LAYOUT(linger_reply, linger, FIELD(linger, reply, linger_ms));

LAYOUT(notice, header, FIELD(header, notice, op));
LAYOUT(short_read, short_read, FIELD(short_read, notice, read_msn), FIELD(short_read, notice, rkey),
	FIELD(short_read, notice, offset), FIELD(short_read, notice, size));

#define OPEN_FLAGS	(FLASHNET_OPEN_WRITE | FLASHNET_OPEN_DIRECTORY)

/* The bodies of each operation's request and reply. A new operation gets a line here. */
static const struct operation {
	const struct layout *request;
	const struct layout *reply;
	bool has_path;
	u16 known_flags;
} operations[] = {
	[FLASHNET_OP_AUTH]	= { &auth_layout, &proof_layout, false, 0 },
	[FLASHNET_OP_LIST]	= { &cursor_layout, &batch_layout, true, 0 },
	[FLASHNET_OP_STAT]	= { &empty_layout, &attr_reply_layout, true, 0 },
	[FLASHNET_OP_OPEN]	= { &empty_layout, &file_reply_layout, true, OPEN_FLAGS },
	[FLASHNET_OP_CREATE]	= { &create_layout, &file_reply_layout, true,
				    FLASHNET_CREATE_EXCLUSIVE | FLASHNET_CREATE_TRUNCATE |
				    FLASHNET_CREATE_TEMPORARY | FLASHNET_CREATE_RESERVE },
	[FLASHNET_OP_REOPEN]	= { &reopen_layout, &file_reply_layout, true, OPEN_FLAGS },
	[FLASHNET_OP_MKDIR]	= { &mkdir_layout, &empty_layout, true, 0 },
	[FLASHNET_OP_RESIZE]	= { &resize_layout, &file_reply_layout, false,
				    FLASHNET_RESIZE_GROW | FLASHNET_RESIZE_RESERVE },
	[FLASHNET_OP_RENAME]	= { &rename_layout, &empty_layout, true,
				    FLASHNET_RENAME_NOREPLACE },
	[FLASHNET_OP_REMOVE]	= { &empty_layout, &empty_layout, true, FLASHNET_REMOVE_DIRECTORY },
	[FLASHNET_OP_SYNC]	= { &empty_layout, &file_reply_layout, false, 0 },
	[FLASHNET_OP_CLOSE]	= { &empty_layout, &attr_reply_layout, false, 0 },
	[FLASHNET_OP_EXTENTS]	= { &cursor_layout, &batch_layout, false, 0 },
	[FLASHNET_OP_PUBLISH]	= { &publish_layout, &attr_reply_layout, true,
				    FLASHNET_PUBLISH_NOREPLACE | FLASHNET_PUBLISH_MTIME |
				    FLASHNET_PUBLISH_KEEP_MODE },
	[FLASHNET_OP_RECOVER]	= { &recover_layout, &outcome_reply_layout, false, 0 },
	[FLASHNET_OP_PUNCH]	= { &punch_layout, &file_reply_layout, false, 0 },
	[FLASHNET_OP_SETATTR]	= { &setattr_layout, &attr_reply_layout, true,
				    FLASHNET_SETATTR_MODE | FLASHNET_SETATTR_MTIME },
	[FLASHNET_OP_LINGER]	= { &linger_layout, &linger_reply_layout, false, 0 },
};

#define HEADER_SIZE		sizeof(struct flashnet_wire_header)
#define BODY_LEN_OFFSET		offsetof(struct flashnet_wire_header, body_len)

static_assert(HEADER_SIZE + sizeof(struct flashnet_wire_rename) + FLASHNET_MAX_PATH +
	      FLASHNET_MAX_PATH <= FLASHNET_MAX_REQUEST);

static const struct operation *find_operation(u16 op)
{
	return op < ARRAY_SIZE(operations) && operations[op].request ? &operations[op] : NULL;
}

/* Writes a header and a body, and returns where the tail goes. */
static u8 *pack_message(const struct layout *header, const struct layout *body, u8 *buf,
			const void *host)
{
	u8 *tail = layout_pack(body, layout_pack(header, buf, host), host);

	put_unaligned_be16((u16)body->wire_size, buf + BODY_LEN_OFFSET);
	return tail;
}

/* The caller has checked that there is a whole header. */
static int unpack_body(const struct layout *body, const void *buf, size_t len, void *host,
		       struct control_string *tail)
{
	size_t body_len = get_unaligned_be16((const u8 *)buf + BODY_LEN_OFFSET);

	if (body_len < body->wire_size || !fits(len, HEADER_SIZE, body_len))
		return -EPROTO;
	layout_unpack(body, (const u8 *)buf + HEADER_SIZE, host);
	tail->data = (const char *)buf + HEADER_SIZE + body_len;
	tail->len = len - HEADER_SIZE - body_len;
	return 0;
}

int control_encode_request(void *buf, size_t room, const struct control_request *request)
{
	const struct operation *operation = find_operation(request->op);
	struct control_string path = {}, new_path = {};
	u8 *at;

	if (!operation || (request->flags & ~operation->known_flags))
		return -EOPNOTSUPP;
	if (operation->has_path)
		path = request->path;
	if (request->op == FLASHNET_OP_RENAME)
		new_path = request->new_path;
	if (path.len > FLASHNET_MAX_PATH || new_path.len > FLASHNET_MAX_PATH)
		return -ENAMETOOLONG;
	if (!fits(room, HEADER_SIZE + operation->request->wire_size, path.len + new_path.len))
		return -EMSGSIZE;

	at = pack_message(&request_layout, operation->request, buf, request);
	if (request->op == FLASHNET_OP_RENAME)
		put_unaligned_be32((u32)path.len, (u8 *)buf + HEADER_SIZE);
	at = pack_string(pack_string(at, path), new_path);
	return (int)(at - (u8 *)buf);
}

int control_decode_request(const void *buf, size_t len, struct control_request *request)
{
	const struct operation *operation;
	struct control_string tail;

	memset(request, 0, sizeof(*request));
	if (len < HEADER_SIZE)
		return -EPROTO;
	layout_unpack(&request_layout, buf, request);
	operation = find_operation(request->op);
	if (!operation || (request->flags & ~operation->known_flags))
		return -EOPNOTSUPP;
	if (unpack_body(operation->request, buf, len, request, &tail))
		return -EPROTO;
	if (!operation->has_path)
		return tail.len ? -EPROTO : 0;

	if (request->op == FLASHNET_OP_RENAME) {
		u32 path_len = get_unaligned_be32((const u8 *)buf + HEADER_SIZE);

		if (path_len > tail.len)
			return -EPROTO;
		request->path = take(&tail, path_len);
		request->new_path = tail;
	} else {
		request->path = tail;
	}
	return check_path(request->path) ?: check_path(request->new_path);
}

/* A reply with an error has no body, so it can answer an operation that is unknown here. */
static const struct layout *reply_body(const struct control_reply *reply)
{
	const struct operation *operation = find_operation(reply->op);

	if (reply->status != FLASHNET_OK)
		return &empty_layout;
	return operation ? operation->reply : NULL;
}

int control_encode_reply(void *buf, size_t room, const struct control_reply *reply)
{
	const struct layout *body = reply_body(reply);
	struct control_string tail = {};

	if (!body)
		return -EOPNOTSUPP;
	if (body == &batch_layout)
		tail = reply->tail;
	if (!fits(min_t(size_t, room, FLASHNET_MAX_REPLY), HEADER_SIZE + body->wire_size, tail.len))
		return -EMSGSIZE;
	return (int)(pack_string(pack_message(&reply_layout, body, buf, reply), tail) - (u8 *)buf);
}

static bool is_whole_batch(const struct control_reply *reply)
{
	struct control_string tail = reply->tail;
	struct control_extent extent;
	struct control_entry entry;
	u32 count = 0;

	while (reply->op == FLASHNET_OP_LIST ? control_next_entry(&tail, &entry) :
					       control_next_extent(&tail, &extent))
		count++;
	return count == reply->count && !tail.len;
}

int control_decode_reply(const void *buf, size_t len, struct control_reply *reply)
{
	const struct layout *body;
	struct control_string tail;

	memset(reply, 0, sizeof(*reply));
	if (len < HEADER_SIZE)
		return -EPROTO;
	layout_unpack(&reply_layout, buf, reply);
	body = reply_body(reply);
	if (!body || unpack_body(body, buf, len, reply, &tail))
		return -EPROTO;
	if (body != &batch_layout)
		return 0;
	reply->tail = tail;
	return is_whole_batch(reply) ? 0 : -EPROTO;
}

int control_encode_notice(void *buf, size_t room, const struct control_notice *notice)
{
	if (notice->op != FLASHNET_NOTICE_SHORT_READ)
		return -EOPNOTSUPP;
	if (room < HEADER_SIZE + short_read_layout.wire_size)
		return -EMSGSIZE;
	return (int)(pack_message(&notice_layout, &short_read_layout, buf, notice) - (u8 *)buf);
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
	return unpack_body(&short_read_layout, buf, len, notice, &tail);
}
