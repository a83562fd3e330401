// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each wire structure has one table that pairs its members with those of a host structure, and
 * both directions work from that table, so they cannot disagree.
 */
#include "control.h"

struct layout;

/* An integer, an array of more than 8 bytes, or a structure if it has a layout of its own. */
struct field {
	u16 wire_offset;
	u16 host_offset;
	u16 size;
	const struct layout *nested;
};

struct layout {
	size_t wire_size;
	size_t nr_fields;
	const struct field *fields;
};

/* The size of a member, which does not compile unless both sides agree on it. */
#define COMMON_SIZE(wire, host, member)							\
	sizeof(char[sizeof_field(struct flashnet_wire_##wire, member) ==		\
		    sizeof_field(struct control_##host, member) ?			\
		    (int)sizeof_field(struct control_##host, member) : -1])

#define FIELD(wire, host, member) {							\
	.wire_offset = offsetof(struct flashnet_wire_##wire, member),			\
	.host_offset = offsetof(struct control_##host, member),				\
	.size = COMMON_SIZE(wire, host, member),					\
}

#define NESTED(wire, host, member) {							\
	.wire_offset = offsetof(struct flashnet_wire_##wire, member),			\
	.host_offset = offsetof(struct control_##host, member),				\
	.nested = &member##_layout,							\
}

/* A whole wire structure that lands in one member of a host structure. */
#define WHOLE(wire, host, member) {							\
	.host_offset = offsetof(struct control_##host, member),				\
	.nested = &wire##_layout,							\
}

#define LAYOUT(name, wire, ...)								\
	static const struct field name##_fields[] = { __VA_ARGS__ };			\
	static const struct layout name##_layout = {					\
		sizeof(struct flashnet_wire_##wire), ARRAY_SIZE(name##_fields), name##_fields \
	}

LAYOUT(id, id, FIELD(id, id, volume), FIELD(id, id, inode), FIELD(id, id, generation));
LAYOUT(attr, attr, FIELD(attr, attr, size), FIELD(attr, attr, allocated),
	FIELD(attr, attr, change), FIELD(attr, attr, mtime_sec), FIELD(attr, attr, mtime_nsec),
	NESTED(attr, attr, id), FIELD(attr, attr, mode), FIELD(attr, attr, type),
	FIELD(attr, attr, flags));
LAYOUT(file, file, FIELD(file, file, handle), FIELD(file, file, rkey),
	FIELD(file, file, verifier), NESTED(file, file, attr));
LAYOUT(outcome, outcome, FIELD(outcome, outcome, failed), FIELD(outcome, outcome, status),
	FIELD(outcome, outcome, rkey), FIELD(outcome, outcome, offset),
	FIELD(outcome, outcome, read_msn), FIELD(outcome, outcome, executed),
	FIELD(outcome, outcome, results));
LAYOUT(entry, entry, NESTED(entry, entry, attr));
LAYOUT(extent, extent, FIELD(extent, extent, offset), FIELD(extent, extent, length));

LAYOUT(hello, hello, FIELD(hello, hello, version), FIELD(hello, hello, flags),
	FIELD(hello, hello, features), FIELD(hello, hello, serial), FIELD(hello, hello, session));
LAYOUT(welcome, welcome, FIELD(welcome, welcome, version), FIELD(welcome, welcome, credits),
	FIELD(welcome, welcome, status), FIELD(welcome, welcome, features),
	FIELD(welcome, welcome, max_handles), FIELD(welcome, welcome, nonce),
	NESTED(welcome, welcome, file));

LAYOUT(request, header, FIELD(header, request, op), FIELD(header, request, flags),
	FIELD(header, request, tag), FIELD(header, request, handle));
LAYOUT(auth, auth, FIELD(auth, request, nonce), FIELD(auth, request, proof));
LAYOUT(cursor, cursor, FIELD(cursor, request, cursor));
LAYOUT(create, create, FIELD(create, request, size), FIELD(create, request, mode));
LAYOUT(reopen, id, WHOLE(id, request, id));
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

LAYOUT(reply, header, FIELD(header, reply, op), FIELD(header, reply, flags),
	FIELD(header, reply, tag), FIELD(header, reply, status));
LAYOUT(proof, proof, FIELD(proof, reply, proof));
LAYOUT(batch, batch, FIELD(batch, reply, cursor), FIELD(batch, reply, count));
LAYOUT(attr_reply, attr, WHOLE(attr, reply, file.attr));
LAYOUT(file_reply, file, WHOLE(file, reply, file));
LAYOUT(outcome_reply, outcome, WHOLE(outcome, reply, outcome));
LAYOUT(linger_reply, linger, FIELD(linger, reply, linger_ms));

LAYOUT(notice, header, FIELD(header, notice, op));
LAYOUT(short_read, short_read, FIELD(short_read, notice, read_msn), FIELD(short_read, notice, rkey),
	FIELD(short_read, notice, offset), FIELD(short_read, notice, size));

#define OPEN_FLAGS	(FLASHNET_OPEN_WRITE | FLASHNET_OPEN_DIRECTORY)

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
#define PATH_LEN_OFFSET		offsetof(struct flashnet_wire_hello, path_len)
#define NAME_LEN_OFFSET		offsetof(struct flashnet_wire_entry, name_len)

static_assert(HEADER_SIZE + sizeof(struct flashnet_wire_rename) + FLASHNET_MAX_PATH +
	      FLASHNET_MAX_PATH <= FLASHNET_MAX_REQUEST);
static_assert(sizeof(struct flashnet_wire_welcome) <= FLASHNET_MAX_PRIVATE);

static const struct operation *find_operation(u16 op)
{
	return op < ARRAY_SIZE(operations) && operations[op].request ? &operations[op] : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the tables above nest */
static void pack_fields(const struct layout *layout, u8 *wire, const u8 *host)
{
	for (size_t i = 0; i < layout->nr_fields; i++) {
		const struct field *field = &layout->fields[i];
		const void *from = host + field->host_offset;
		u8 *to = wire + field->wire_offset;

		if (field->nested)
			pack_fields(field->nested, to, from);
		else if (field->size == sizeof(u16))
			put_unaligned_be16(*(const u16 *)from, to);
		else if (field->size == sizeof(u32))
			put_unaligned_be32(*(const u32 *)from, to);
		else if (field->size == sizeof(u64))
			put_unaligned_be64(*(const u64 *)from, to);
		else
			memcpy(to, from, field->size);
	}
}

/* Returns the end of what it wrote. */
static u8 *pack(const struct layout *layout, void *wire, const void *host)
{
	memset(wire, 0, layout->wire_size);
	pack_fields(layout, wire, host);
	return (u8 *)wire + layout->wire_size;
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the tables above nest */
static void unpack(const struct layout *layout, const void *wire, void *host)
{
	for (size_t i = 0; i < layout->nr_fields; i++) {
		const struct field *field = &layout->fields[i];
		const u8 *from = (const u8 *)wire + field->wire_offset;
		void *to = (u8 *)host + field->host_offset;

		if (field->nested)
			unpack(field->nested, from, to);
		else if (field->size == sizeof(u16))
			*(u16 *)to = get_unaligned_be16(from);
		else if (field->size == sizeof(u32))
			*(u32 *)to = get_unaligned_be32(from);
		else if (field->size == sizeof(u64))
			*(u64 *)to = get_unaligned_be64(from);
		else
			memcpy(to, from, field->size);
	}
}

static bool fits(size_t room, size_t fixed_len, size_t tail_len)
{
	return fixed_len <= room && tail_len <= room - fixed_len;
}

static u8 *pack_string(u8 *to, struct control_string string)
{
	if (string.len)
		memmove(to, string.data, string.len);
	return to + string.len;
}

/* The caller has checked that @from holds @len bytes. */
static struct control_string take(struct control_string *from, size_t len)
{
	struct control_string front = { from->data, len };

	from->data += len;
	from->len -= len;
	return front;
}

static bool contains(struct control_string string, char byte)
{
	return string.len && memchr(string.data, byte, string.len);
}

static int check_path(struct control_string path)
{
	if (path.len > FLASHNET_MAX_PATH)
		return -ENAMETOOLONG;
	return contains(path, '\0') ? -EPROTO : 0;
}

/* A client makes local files from these names, so none may lead to another directory. */
static bool is_plain_name(struct control_string name)
{
	if (!name.len || name.len > FLASHNET_MAX_NAME)
		return false;
	if (name.len <= 2 && !memcmp(name.data, "..", name.len))
		return false;
	return !contains(name, '/') && !contains(name, '\0');
}

int control_encode_hello(void *buf, size_t room, const struct control_hello *hello)
{
	if (!fits(min_t(size_t, room, FLASHNET_MAX_PRIVATE), hello_layout.wire_size,
		  hello->path.len))
		return -EMSGSIZE;
	pack_string(pack(&hello_layout, buf, hello), hello->path);
	put_unaligned_be32(FLASHNET_MAGIC, buf);
	put_unaligned_be16((u16)hello->path.len, (u8 *)buf + PATH_LEN_OFFSET);
	return (int)(hello_layout.wire_size + hello->path.len);
}

/* Private data may be longer than was sent, because some RDMA stacks pad it. */
int control_decode_hello(const void *buf, size_t len, struct control_hello *hello)
{
	memset(hello, 0, sizeof(*hello));
	if (len < hello_layout.wire_size || get_unaligned_be32(buf) != FLASHNET_MAGIC)
		return -EPROTO;
	unpack(&hello_layout, buf, hello);
	hello->path.data = (const char *)buf + hello_layout.wire_size;
	hello->path.len = get_unaligned_be16((const u8 *)buf + PATH_LEN_OFFSET);
	if (!fits(len, hello_layout.wire_size, hello->path.len) || check_path(hello->path))
		return -EPROTO;
	return 0;
}

int control_encode_welcome(void *buf, size_t room, const struct control_welcome *welcome)
{
	if (room < welcome_layout.wire_size)
		return -EMSGSIZE;
	pack(&welcome_layout, buf, welcome);
	put_unaligned_be32(FLASHNET_MAGIC, buf);
	return (int)welcome_layout.wire_size;
}

int control_decode_welcome(const void *buf, size_t len, struct control_welcome *welcome)
{
	memset(welcome, 0, sizeof(*welcome));
	if (len < welcome_layout.wire_size || get_unaligned_be32(buf) != FLASHNET_MAGIC)
		return -EPROTO;
	unpack(&welcome_layout, buf, welcome);
	if (welcome->status == FLASHNET_OK &&
	    (!welcome->credits || welcome->credits > FLASHNET_MAX_CREDITS))
		return -EPROTO;
	return 0;
}

/* Writes a header and a body, and returns where the tail goes. */
static u8 *pack_message(const struct layout *header, const struct layout *body, u8 *buf,
			const void *host)
{
	u8 *tail = pack(body, pack(header, buf, host), host);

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
	unpack(body, (const u8 *)buf + HEADER_SIZE, host);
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
	unpack(&request_layout, buf, request);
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

/* An error can answer an operation that this version has never heard of. */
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
	unpack(&reply_layout, buf, reply);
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
	unpack(&notice_layout, buf, notice);
	if (notice->op < FLASHNET_FIRST_NOTICE)
		return -ENOMSG;
	if (notice->op != FLASHNET_NOTICE_SHORT_READ)
		return 0;
	return unpack_body(&short_read_layout, buf, len, notice, &tail);
}

int control_encode_entry(void *buf, size_t room, const struct control_entry *entry)
{
	if (entry->name.len > FLASHNET_MAX_NAME ||
	    !fits(room, entry_layout.wire_size, entry->name.len))
		return -EMSGSIZE;
	pack_string(pack(&entry_layout, buf, entry), entry->name);
	put_unaligned_be16((u16)entry->name.len, (u8 *)buf + NAME_LEN_OFFSET);
	return (int)(entry_layout.wire_size + entry->name.len);
}

bool control_next_entry(struct control_string *tail, struct control_entry *entry)
{
	struct control_string rest = *tail;
	size_t name_len;

	if (rest.len < entry_layout.wire_size)
		return false;
	name_len = get_unaligned_be16(rest.data + NAME_LEN_OFFSET);
	unpack(&entry_layout, take(&rest, entry_layout.wire_size).data, entry);
	if (name_len > rest.len)
		return false;
	entry->name = take(&rest, name_len);
	if (!is_plain_name(entry->name))
		return false;
	*tail = rest;
	return true;
}

int control_encode_extent(void *buf, size_t room, const struct control_extent *extent)
{
	if (room < extent_layout.wire_size)
		return -EMSGSIZE;
	pack(&extent_layout, buf, extent);
	return (int)extent_layout.wire_size;
}

bool control_next_extent(struct control_string *tail, struct control_extent *extent)
{
	if (tail->len < extent_layout.wire_size)
		return false;
	unpack(&extent_layout, tail->data, extent);
	if (extent->offset > (u64)S64_MAX || extent->length > (u64)S64_MAX - extent->offset)
		return false;
	take(tail, extent_layout.wire_size);
	return true;
}

void control_challenge(u8 challenge[CONTROL_CHALLENGE_SIZE], const char *label,
		       const u8 *server_nonce, const u8 *client_nonce)
{
	memcpy(challenge, label, FLASHNET_LABEL_SIZE);
	challenge += FLASHNET_LABEL_SIZE;
	memcpy(challenge, server_nonce, FLASHNET_NONCE_SIZE);
	memcpy(challenge + FLASHNET_NONCE_SIZE, client_nonce, FLASHNET_NONCE_SIZE);
}
