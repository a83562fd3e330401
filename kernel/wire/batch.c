// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The items in the tail of a reply to LIST or EXTENTS. */
#include "layout.h"

LAYOUT(entry, entry, NESTED(entry, entry, attr, control_attr_layout));
LAYOUT(long_entry, long_entry, NESTED(long_entry, entry, attr, control_attr_layout),
	RENAMED(long_entry, details, entry, attr.details, control_details_layout),
	FIELD(long_entry, entry, next));
LAYOUT(extent, extent, FIELD(extent, extent, offset), FIELD(extent, extent, length));

static const struct layout *entry_form(u16 flags)
{
	return flags & FLASHNET_LONG ? &long_entry_layout : &entry_layout;
}

/* Both forms end in the length of the name. */
static size_t name_len_offset(const struct layout *layout)
{
	return layout->wire_size - sizeof(__be16);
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

int control_encode_entry(void *buf, size_t room, u16 flags, const struct control_entry *entry)
{
	const struct layout *layout = entry_form(flags);

	if (entry->name.len > FLASHNET_MAX_NAME || !fits(room, layout->wire_size, entry->name.len))
		return -EMSGSIZE;
	pack_string(layout_pack(layout, buf, entry), entry->name);
	put_unaligned_be16((u16)entry->name.len, (u8 *)buf + name_len_offset(layout));
	return (int)(layout->wire_size + entry->name.len);
}

bool control_next_entry(struct control_string *tail, u16 flags, struct control_entry *entry)
{
	const struct layout *layout = entry_form(flags);
	struct control_string rest = *tail;
	size_t name_len;

	if (rest.len < layout->wire_size)
		return false;
	memset(entry, 0, sizeof(*entry));
	name_len = get_unaligned_be16(rest.data + name_len_offset(layout));
	layout_unpack(layout, take(&rest, layout->wire_size).data, entry);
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
	layout_pack(&extent_layout, buf, extent);
	return (int)extent_layout.wire_size;
}

bool control_next_extent(struct control_string *tail, struct control_extent *extent)
{
	if (tail->len < extent_layout.wire_size)
		return false;
	layout_unpack(&extent_layout, tail->data, extent);
	if (extent->offset > (u64)S64_MAX || extent->length > (u64)S64_MAX - extent->offset)
		return false;
	take(tail, extent_layout.wire_size);
	return true;
}
