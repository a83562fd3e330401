/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the control codec's files share. Each wire structure has a layout: a table that pairs its
 * fields with those of a host structure. Encoding and decoding both work from that table, so they
 * cannot disagree.
 */
#ifndef FLASHNET_WIRE_LAYOUT_H
#define FLASHNET_WIRE_LAYOUT_H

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

/* The size of a field, which does not compile unless both sides agree on it. */
#define COMMON_SIZE(wire, host, member)							\
	sizeof(char[sizeof_field(struct flashnet_wire_##wire, member) ==		\
		    sizeof_field(struct control_##host, member) ?			\
		    (int)sizeof_field(struct control_##host, member) : -1])

#define FIELD(wire, host, member) {							\
	.wire_offset = offsetof(struct flashnet_wire_##wire, member),			\
	.host_offset = offsetof(struct control_##host, member),				\
	.size = COMMON_SIZE(wire, host, member),					\
}

/* A field that is a structure on both sides. */
#define NESTED(wire, host, member, layout) {						\
	.wire_offset = offsetof(struct flashnet_wire_##wire, member),			\
	.host_offset = offsetof(struct control_##host, member),				\
	.nested = &(layout),								\
}

/* The same, where the host structure has it under another name. */
#define RENAMED(wire, member, host, host_member, layout) {				\
	.wire_offset = offsetof(struct flashnet_wire_##wire, member),			\
	.host_offset = offsetof(struct control_##host, host_member),			\
	.nested = &(layout),								\
}

/* A whole wire structure that lands in one field of a host structure. */
#define WHOLE(host, member, layout) {							\
	.host_offset = offsetof(struct control_##host, member),				\
	.nested = &(layout),								\
}

#define LAYOUT_OF(wire, fields)	{ sizeof(struct flashnet_wire_##wire), ARRAY_SIZE(fields), fields }

/* Defines name_layout, for struct flashnet_wire_@wire. */
#define LAYOUT(name, wire, ...)								\
	static const struct field name##_fields[] = { __VA_ARGS__ };			\
	static const struct layout name##_layout = LAYOUT_OF(wire, name##_fields)

/* The structures that several kinds of message contain. */
extern const struct layout control_id_layout, control_attr_layout, control_file_layout;
extern const struct layout control_details_layout;

/* Returns the end of what it wrote. */
u8 *layout_pack(const struct layout *layout, void *wire, const void *host);
void layout_unpack(const struct layout *layout, const void *wire, void *host);

static inline bool fits(size_t room, size_t fixed_len, size_t tail_len)
{
	return fixed_len <= room && tail_len <= room - fixed_len;
}

/* Returns the end of what it wrote. */
static inline u8 *pack_string(u8 *to, struct control_string string)
{
	if (string.len && string.data != (const char *)to)
		memmove(to, string.data, string.len);
	return to + string.len;
}

/* Takes @len bytes off the front of @from. The caller has checked that it has them. */
static inline struct control_string take(struct control_string *from, size_t len)
{
	struct control_string front = { from->data, len };

	from->data += len;
	from->len -= len;
	return front;
}

static inline bool contains(struct control_string string, char byte)
{
	return string.len && memchr(string.data, byte, string.len);
}

static inline int check_path(struct control_string path)
{
	if (path.len > FLASHNET_MAX_PATH)
		return -ENAMETOOLONG;
	return contains(path, '\0') ? -EPROTO : 0;
}

#endif /* FLASHNET_WIRE_LAYOUT_H */
