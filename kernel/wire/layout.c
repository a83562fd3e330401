// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Copies structures between wire and host by their layouts, and defines the shared layouts. */
#include "layout.h"

static const struct field id_fields[] = {
	FIELD(id, id, volume), FIELD(id, id, inode), FIELD(id, id, generation),
};

static const struct field attr_fields[] = {
	FIELD(attr, attr, size), FIELD(attr, attr, allocated), FIELD(attr, attr, change),
	FIELD(attr, attr, mtime_sec), FIELD(attr, attr, mtime_nsec),
	NESTED(attr, attr, id, control_id_layout), FIELD(attr, attr, mode),
	FIELD(attr, attr, type), FIELD(attr, attr, flags),
};

static const struct field details_fields[] = {
	FIELD(details, details, atime_sec), FIELD(details, details, ctime_sec),
	FIELD(details, details, atime_nsec), FIELD(details, details, ctime_nsec),
	FIELD(details, details, uid), FIELD(details, details, gid), FIELD(details, details, links),
	FIELD(details, details, device_major), FIELD(details, details, device_minor),
	FIELD(details, details, format), FIELD(details, details, rights),
	FIELD(details, details, facts),
};

static const struct field file_fields[] = {
	FIELD(file, file, handle), FIELD(file, file, rkey), FIELD(file, file, verifier),
	NESTED(file, file, attr, control_attr_layout),
};

const struct layout control_id_layout = LAYOUT_OF(id, id_fields);
const struct layout control_attr_layout = LAYOUT_OF(attr, attr_fields);
const struct layout control_details_layout = LAYOUT_OF(details, details_fields);
const struct layout control_file_layout = LAYOUT_OF(file, file_fields);

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as layouts nest */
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

u8 *layout_pack(const struct layout *layout, void *wire, const void *host)
{
	memset(wire, 0, layout->wire_size);
	pack_fields(layout, wire, host);
	return (u8 *)wire + layout->wire_size;
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as layouts nest */
void layout_unpack(const struct layout *layout, const void *wire, void *host)
{
	for (size_t i = 0; i < layout->nr_fields; i++) {
		const struct field *field = &layout->fields[i];
		const u8 *from = (const u8 *)wire + field->wire_offset;
		void *to = (u8 *)host + field->host_offset;

		if (field->nested)
			layout_unpack(field->nested, from, to);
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
