// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl listen, unlisten and disconnect. */
#include "ctl.h"

/* A bad address stays as it is, to be reported when it is used. */
static struct json_object *listener_of(const char *operand, bool rdma)
{
	struct json_object *listener = listener_new(operand, rdma);

	listener_normalize(listener);
	return listener;
}

int command_listen(int count, char **operands)
{
	int result = 0;

	for (int i = 0; i < count; i++) {
		struct json_object *listener = listener_of(operands[i], settings.rdma);
		int err = listener_add(listener, false);

		if (err == -EEXIST)
			listener_report_waiting(listener);
		else
			result = reported(err) ?: result;
		json_object_put(listener);
	}
	return result;
}

/* Adds to the reason for a failure, if @operand names a listener of the other transport. */
static void suggest_other_transport(const char *operand)
{
	char *reason = must(strdup(failure()));
	struct json_object *listeners = listeners_for_output(), *item;
	struct json_object *other = listener_of(operand, !settings.rdma);

	/* Reading the listeners has replaced the reason. */
	fail(-ENOENT, "%s", reason);
	for_each_item(item, listeners)
		if (!strcmp(entry_name(item), entry_name(other)) &&
		    !is_in_state(item, "other-namespace"))
			fail(-ENOENT, "%s, but %s is %s --rdma", reason, get_text(other, "address"),
			     settings.rdma ? "a TCP listener; leave out" : "an RDMA listener; add");
	json_object_put(other);
	json_object_put(listeners);
	free(reason);
}

int command_unlisten(int count, char **operands)
{
	struct json_object *listeners = new_array(), *names, *cancelled, *listener;
	int result = 0;

	for (int i = 0; i < count; i++)
		append(listeners, listener_of(operands[i], settings.rdma));
	names = entries_by_name(listeners);
	cancelled = waiting_cancel("listeners", names);
	for_each_item(listener, listeners) {
		bool waited = has_field(cancelled, entry_name(listener));
		int err = listener_remove(listener);

		if (waited && (err == -ENOENT || err == -ENODEV))
			continue;
		if (err == -ENOENT)
			suggest_other_transport(operands[listener_index]);
		result = reported(err) ?: result;
	}
	json_object_put(cancelled);
	json_object_put(names);
	json_object_put(listeners);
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
