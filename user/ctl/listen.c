// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl listen, unlisten and disconnect. */
#include "ctl.h"

int command_listen(int count, char **operands)
{
	int result = 0;

	for (int i = 0; i < count; i++) {
		int err = listener_add(operands[i]);

		result = reported(err == -EEXIST ? 0 : err) ?: result;
	}
	return result;
}

/* Returns the address @given, spelled as it is in the waiting list. */
static const char *normal_form(char *text, const char *given)
{
	struct flashnet_address address;

	return address_parse(given, &address) ? given : address_format(text, &address);
}

int command_unlisten(int count, char **operands)
{
	struct json_object *addresses = new_object(), *cancelled;
	char text[ADDRESS_SIZE];
	int result = 0;

	for (int i = 0; i < count; i++)
		set_value(addresses, normal_form(text, operands[i]), NULL);
	cancelled = waiting_cancel("listeners", "address", addresses);
	for (int i = 0; i < count; i++) {
		bool waited = has_field(cancelled, normal_form(text, operands[i]));
		int err = listener_remove(operands[i]);

		if (!waited || (err != -ENOENT && err != -ENODEV))
			result = reported(err) ?: result;
	}
	json_object_put(cancelled);
	json_object_put(addresses);
	return result;
}

static int choose_connections(const char *text, struct flashnet_disconnect *args)
{
	if (!text) {
		args->by = FLASHNET_DISCONNECT_ALL;
		return 0;
	}
	if (*text && !text[strspn(text, "0123456789")]) {
		args->by = FLASHNET_DISCONNECT_ID;
		args->id = strtoull(text, NULL, 10);
		return 0;
	}
	args->by = FLASHNET_DISCONNECT_NETWORK;
	return network_parse(text, &args->network);
}

int command_disconnect(int count, char **operands)
{
	struct flashnet_disconnect args = {};
	int err;

	if (settings.all == !!count)
		usage_error("disconnect takes an id, an address or a network, or else --all");
	err = choose_connections(operands[0], &args) ?: device_call(FLASHNET_IOC_DISCONNECT, &args);
	if (!err && count && !args.count)
		err = fail(-ENOENT, "no connection matches '%s'",
			   args.by == FLASHNET_DISCONNECT_ID ? unless_secret(operands[0]) :
			   operands[0]);
	return reported(err);
}
