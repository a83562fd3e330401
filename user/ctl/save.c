// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl save and clear. */
#include <libgen.h>

#include "ctl.h"

static bool is_foreign(struct json_object *listener)
{
	return is_in_state(listener, "other-namespace");
}

/*
 * Refuses an export with a setting that the file would leave out, because that may be a
 * restriction.
 */
static int check_known(struct json_object *export)
{
	if (get_flag(export, "unknown_settings"))
		return fail(-EOPNOTSUPP, "it has settings that only a newer flashnet-ctl knows");
	return 0;
}

/* What still waits is saved too, or saving during a slow boot would lose it. */
static int describe_node(struct json_object *config)
{
	struct json_object *listeners = waiting_join("listeners", sample_listeners());
	struct json_object *exports = waiting_join("exports", sample_exports());
	struct json_object *item;
	int err = 0;

	for_each_item(item, listeners)
		if (!is_foreign(item))
			append(get_value(config, "listeners"),
			       listener_new(get_text(item, "address"), listener_is_rdma(item)));
	for_each_item(item, exports) {
		struct json_object *export = config_of_export(item);

		append(get_value(config, "exports"), export);
		err = err ?: fail_within(check_known(item) ?: config_check_export(export),
					 "cannot save export '%s'", get_text(item, "name"));
	}
	json_object_put(listeners);
	json_object_put(exports);
	return err;
}

static bool report_dropped(struct json_object *old, struct json_object *config, const char *list,
			   const char *noun)
{
	struct json_object *kept = entries_by_name(get_value(config, list)), *item;
	bool dropped = false;

	for_each_item(item, get_value(old, list)) {
		if (has_field(kept, entry_name(item)))
			continue;
		report("dropping %s '%s', which the node does not have", noun, entry_name(item));
		dropped = true;
	}
	json_object_put(kept);
	return dropped;
}

/*
 * Keeps the old file if it has entries that @config lacks. An entry that a restore has skipped
 * exists nowhere else.
 */
static int back_up_if_needed(const char *path, struct json_object *config)
{
	char backup[PATH_MAX + sizeof(".bak")];
	struct json_object *old;
	struct stat status;
	int err;

	if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return 0;
	old = config_read(path);
	if (old) {
		bool dropped = report_dropped(old, config, "listeners", "listener");

		dropped |= report_dropped(old, config, "exports", "export");
		json_object_put(old);
		if (!dropped)
			return 0;
	} else {
		report("cannot tell what the old file lists: %s", failure());
	}
	snprintf(backup, sizeof(backup), "%s.bak", path);
	err = config_copy(path, backup);
	if (!err)
		report("the old file is kept as %s", backup);
	return fail_within(err, "nothing saved, since the old file cannot be kept");
}

int command_save(int count, char **operands)
{
	const char *path = count ? operands[0] : DEFAULT_CONFIG;
	struct json_object *config = config_new();
	char directory[] = DEFAULT_CONFIG;
	int err;

	if (settings.json && strcmp(path, "-") != 0)
		usage_error("save prints nothing unless FILE is -, so it does not take --json");
	waiting_lock();
	err = describe_node(config);
	waiting_unlock();
	if (!count)
		mkdir(dirname(directory), 0755);
	err = err ?: back_up_if_needed(path, config) ?: config_write(path, config, 0644);
	json_object_put(config);
	return reported(err);
}

/* It is no error if somebody else has just removed the same thing. */
static int unless_gone(int err)
{
	return err == -ENOENT ? 0 : reported(err);
}

int command_clear(int count, char **operands)
{
	struct flashnet_disconnect everyone = { .by = FLASHNET_DISCONNECT_ALL };
	struct json_object *listeners, *exports, *item;
	int result = 0;

	json_object_put(waiting_cancel("listeners", NULL));
	json_object_put(waiting_cancel("exports", NULL));

	/*
	 * Listeners and connections go first. A client that finds the node gone tries again,
	 * whereas one that finds its export gone gives up.
	 */
	listeners = sample_listeners();
	for_each_item(item, listeners)
		if (!is_foreign(item))
			result = unless_gone(listener_remove(item)) ?: result;
	result = reported(device_call(FLASHNET_IOC_DISCONNECT, &everyone)) ?: result;
	exports = sample_exports();
	for_each_item(item, exports)
		result = unless_gone(export_remove(get_text(item, "name"))) ?: result;
	json_object_put(listeners);
	json_object_put(exports);
	return result;
}
