// SPDX-License-Identifier: GPL-2.0-only
/*
 * What tells the entries of a configuration apart: an export's name, and a listener's address and
 * transport. These functions take the entries of a sample too.
 */
#include "config.h"

const char *transport_name(bool rdma)
{
	return rdma ? "rdma" : "tcp";
}

bool listener_is_rdma(struct json_object *listener)
{
	return !strcmp(get_text(listener, "transport") ?: "", transport_name(true));
}

/* Returns a listener as it is saved, where TCP goes without saying. */
struct json_object *listener_new(const char *address, bool rdma)
{
	struct json_object *listener = new_object();

	set_text(listener, "address", address);
	if (rdma)
		set_text(listener, "transport", transport_name(rdma));
	return listener;
}

int listener_address(struct json_object *listener, struct flashnet_address *address)
{
	uint16_t default_port = listener_is_rdma(listener) ? FLASHNET_RDMA_PORT : FLASHNET_PORT;

	return address_parse(get_text(listener, "address"), default_port, address);
}

/* Rewrites the address as the node prints it, so that the two compare as text. */
int listener_normalize(struct json_object *listener)
{
	struct flashnet_address address;
	char text[ADDRESS_SIZE];
	int err = listener_address(listener, &address);

	if (!err)
		set_text(listener, "address", address_format(text, &address));
	return err;
}

/*
 * Returns what messages call an export or a listener, which no other one of its list shares. @text
 * has LISTENER_NAME_SIZE bytes.
 */
const char *entry_format_name(char *text, struct json_object *entry)
{
	if (!listener_is_rdma(entry))
		return get_text(entry, "name") ?: get_text(entry, "address");
	snprintf(text, LISTENER_NAME_SIZE, "%s" RDMA_SUFFIX, get_text(entry, "address"));
	return text;
}

/* Returns an object that holds each of @entries under its name. */
struct json_object *entries_by_name(struct json_object *entries)
{
	struct json_object *index = new_object(), *entry;

	for_each_item(entry, entries)
		set_value(index, entry_name(entry), json_object_get(entry));
	return index;
}
