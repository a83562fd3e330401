// SPDX-License-Identifier: GPL-2.0-only
/* The node's state as commands show it: its samples, joined with what a restore waits for. */
#include "view.h"

/* Returns the node's exports, and those that wait for their mount. */
struct json_object *exports_for_output(void)
{
	struct json_object *exports = waiting_join("exports", sample_exports()), *export;

	for_each_item(export, exports) {
		/* In output, "write" holds an export's write traffic, so the flag is renamed. */
		set_flag(export, "writable", get_flag(export, "write"));
		json_object_object_del(export, "write");
		if (is_in_state(export, "waiting"))
			config_hide_secret(export);
	}
	return exports;
}

/* Returns the node's listeners, and those that a restore has yet to add. */
struct json_object *listeners_for_output(void)
{
	struct json_object *listeners = waiting_join("listeners", sample_listeners()), *listener;

	for_each_item(listener, listeners) {
		set_text(listener, "transport", transport_name(listener_is_rdma(listener)));
		set_flag(listener, "waiting", is_in_state(listener, "waiting"));
	}
	return listeners;
}

static struct json_object *those_in_state(struct json_object *exports, const char *state)
{
	struct json_object *chosen = new_array(), *export;

	for_each_item(export, exports)
		if (is_in_state(export, state))
			append(chosen, json_object_get(export));
	return chosen;
}

struct json_object *status_read(void)
{
	struct json_object *status = new_object(), *exports = exports_for_output();

	set_value(status, "node", sample_node());
	set_value(status, "listeners", listeners_for_output());
	set_value(status, "waiting_exports", those_in_state(exports, "waiting"));
	set_value(status, "missing_exports", those_in_state(exports, "missing"));
	set_value(status, "private_exports", those_in_state(exports, "private"));
	set_value(status, "pools", sample_pools());
	json_object_put(exports);
	return status;
}
