// SPDX-License-Identifier: GPL-2.0-only
/*
 * flashnet-ctl restore. It works in rounds. Each round adds what it can, exports before listeners,
 * and leaves the rest waiting. If the first round fails, it is undone. Cutting clients off cannot
 * be undone, so changes to the exports that the node has are only checked at first, and made last.
 */
#include <time.h>
#include <unistd.h>

#include "ctl.h"

#define PAUSE_SECONDS		0.25
#define EXIT_PARTIAL		3

enum outcome { ADDED, PRESENT, WAITING };
enum { EXPORTS, LISTENERS };

struct restore {
	const char *path;
	struct json_object *present;	/* the exports at the start of the round, by name */
	struct json_object *added;	/* a configuration */
	struct json_object *changed;	/* the exports whose settings are to change */
	struct json_object *dropped;	/* the listeners that --prune has removed */
	struct json_object *waived;	/* the names that config_upgrade() has made plaintext */
	size_t without_identity;	/* directories that were saved with no user or owner */
	bool first_round;
	bool partial;			/* something failed, and was skipped */
};

static struct json_object *present_as(struct restore *restore, struct json_object *export)
{
	return json_object_object_get(restore->present, get_text(export, "name"));
}

static bool has_moved(struct json_object *export, struct json_object *present)
{
	return !path_is_same(export, get_text(present, "path"));
}

static int update_export(struct restore *restore, struct json_object *export, uint32_t flags)
{
	struct json_object *present = present_as(restore, export);

	flags |= has_moved(export, present) ? FLASHNET_UPDATE_MOVE : 0;
	return fail_within(export_update(export, present, flags), "it keeps all that it has");
}

static int keep_export(struct restore *restore, struct json_object *export)
{
	int result = update_export(restore, export, FLASHNET_UPDATE_DRY_RUN);

	if (result > 0)
		append(restore->changed, json_object_get(export));
	return result < 0 ? result : PRESENT;
}

static int add_export(struct restore *restore, struct json_object *export)
{
	const char *owner = get_text(export, "owner");
	struct stat root;
	uint32_t uid, gid;
	int err = export_add(export, &root);

	if (err)
		return err;
	if (owner && !owner_parse(owner, &uid, &gid) && uid != root.st_uid)
		report("%s belongs to user %u now, but its clients act as user %u, as when it was registered",
		       get_text(export, "path"), root.st_uid, uid);
	if (S_ISDIR(root.st_mode) && get_value(export, "mount") && !owner &&
	    !get_value(export, "user"))
		restore->without_identity++;
	return ADDED;
}

static int restore_export(struct restore *restore, struct json_object *export)
{
	struct json_object *present = present_as(restore, export);

	if (present && !has_moved(export, present))
		return keep_export(restore, export);
	if (path_is_mounted(export))
		return present ? keep_export(restore, export) : add_export(restore, export);
	if (restore->first_round)
		report("waiting for a contigfs mount at %s", path_awaited(export));
	return WAITING;
}

static int restore_listener(struct restore *restore, struct json_object *listener)
{
	int err = listener_add(listener, true);

	/* An RDMA listener waits in the node, so this restore need not stay for it. */
	if (!err || err == -EEXIST)
		listener_report_waiting(listener);
	if (err != -EADDRNOTAVAIL && err != -ENODEV)
		return err == -EEXIST ? PRESENT : err ?: ADDED;
	if (restore->first_round)
		report("waiting for the address %s", entry_name(listener));
	return WAITING;
}

static int remove_export(struct json_object *export)
{
	return export_remove(get_text(export, "name"));
}

static const struct kind {
	const char *list;
	const char *field;
	int (*add)(struct restore *restore, struct json_object *item);
	int (*remove)(struct json_object *item);
} kinds[] = {
	[EXPORTS] = { "exports", "name", restore_export, remove_export },
	[LISTENERS] = { "listeners", "address", restore_listener, listener_remove },
};

static int restore_list(struct restore *restore, const struct kind *kind,
			struct json_object *config, struct json_object *waiting)
{
	struct json_object *item;

	for_each_item(item, get_value(config, kind->list)) {
		int outcome = kind->add(restore, item);

		if (outcome == ADDED || outcome == WAITING)
			append(get_value(outcome == ADDED ? restore->added : waiting, kind->list),
			       json_object_get(item));
		if (outcome >= 0)
			continue;
		fail_within(outcome, "%s: %s '%s'", restore->path, kind->field, entry_name(item));
		if (restore->first_round && !settings.keep_going)
			return outcome;
		reported(outcome);
		restore->partial = true;
	}
	return 0;
}

static void change_exports(struct restore *restore)
{
	struct json_object *export;

	for_each_item(export, restore->changed) {
		const char *name = get_text(export, "name");
		int result = update_export(restore, export, 0);

		if (reported(fail_within(result, "%s: name '%s'", restore->path, name)) < 0)
			restore->partial = true;
		else if (result)
			report("the new settings of '%s' are in force", name);
	}
}

/* Removes what the node has of a kind, and @config does not list. Returns those items. */
static struct json_object *prune(struct restore *restore, const struct kind *kind,
				 struct json_object *config, struct json_object *present)
{
	struct json_object *listed = entries_by_name(get_value(config, kind->list));
	struct json_object *removed = new_array(), *item;

	for_each_item(item, present) {
		int err;

		if (has_field(listed, entry_name(item)) || is_in_state(item, "other-namespace"))
			continue;
		err = kind->remove(item);
		if (!err)
			append(removed, json_object_get(item));
		else if (err != -ENOENT)
			restore->partial |= reported(err) < 0;
	}
	json_object_put(listed);
	return removed;
}

/* Frees @removed. */
static void report_pruned(const struct restore *restore, struct json_object *removed)
{
	struct json_object *item;

	for_each_item(item, removed)
		report("removed '%s', which %s does not list", entry_name(item), restore->path);
	json_object_put(removed);
}

/* Listeners go before the rest, since a new one may need the port of an old one. */
static void prune_listeners(struct restore *restore, struct json_object *config)
{
	struct json_object *listeners = sample_listeners();

	restore->dropped = prune(restore, &kinds[LISTENERS], config, listeners);
	json_object_put(listeners);
}

/* The first release saved directory exports without a user or an owner, and served them as root. */
static void report_new_default(struct restore *restore)
{
	if (restore->without_identity)
		report("%s: directory exports that name no user (%zu) act as their owners, not as root; check 'flashnet-ctl list', then save",
		       restore->path, restore->without_identity);
	restore->without_identity = 0;
}

static void report_waived(const struct restore *restore)
{
	struct json_object *name;

	for_each_item(name, restore->first_round ? restore->waived : NULL)
		report("%s is from before encryption, so '%s' takes plain connections too; see 'update --no-plaintext'",
		       restore->path, json_object_get_string(name));
}

static size_t count_entries(struct json_object *config)
{
	return length_of(get_value(config, "exports")) + length_of(get_value(config, "listeners"));
}

/*
 * Frees @config, and returns how many of its items still wait. The caller has locked the waiting
 * list.
 */
static int run_round(struct restore *restore, struct json_object *config)
{
	bool prunes = settings.prune && restore->first_round;
	struct json_object *waiting = config_new(), *exports;
	int count, err = 0;

	device_lock();
	if (prunes)
		prune_listeners(restore, config);
	exports = sample_exports();
	restore->present = entries_by_name(exports);
	restore->changed = new_array();
	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !err; i++)
		err = restore_list(restore, &kinds[i], config, waiting);
	count = (int)count_entries(waiting);
	if (!err && (restore->first_round || count != count_entries(config)))
		err = waiting_write(waiting);
	if (!err) {
		change_exports(restore);
		report_new_default(restore);
		report_waived(restore);
	} else if (length_of(restore->changed)) {
		fail_within(err, "no changed setting is in force");
	}
	if (!err && prunes) {
		report_pruned(restore, json_object_get(restore->dropped));
		report_pruned(restore, prune(restore, &kinds[EXPORTS], config, exports));
	}
	device_unlock();
	json_object_put(restore->changed);
	json_object_put(restore->present);
	json_object_put(exports);
	json_object_put(waiting);
	json_object_put(config);
	return reported(err) ?: count;
}

static void undo(struct restore *restore)
{
	struct json_object *item;

	for (size_t i = ARRAY_SIZE(kinds); i--;)
		for_each_item(item, get_value(restore->added, kinds[i].list))
			reported(kinds[i].remove(item));
	for_each_item(item, restore->dropped)
		reported(listener_add(item, true));
}

/* Long rounds get long pauses, so that waiting never takes much of a CPU. */
static void pause_after(double round_seconds, double deadline)
{
	double seconds = MAX(PAUSE_SECONDS, 4 * round_seconds);
	struct timespec pause;

	if (settings.timeout_ms)
		seconds = MAX(MIN(seconds, deadline - clock_seconds()), 0);
	pause.tv_sec = (time_t)seconds;
	pause.tv_nsec = (long)((seconds - (double)pause.tv_sec) * 1e9);
	nanosleep(&pause, NULL);
}

static int run_rounds(struct restore *restore, struct json_object *config)
{
	double deadline = clock_seconds() + settings.timeout_ms / 1000.0, round_seconds = 0;
	int waiting = run_round(restore, config);

	if (waiting < 0)
		undo(restore);
	restore->first_round = false;
	while (waiting > 0) {
		double start;

		if (settings.timeout_ms && clock_seconds() >= deadline) {
			report("%s: gave up waiting for %d of its entries", restore->path, waiting);
			return EXIT_PARTIAL;
		}
		waiting_unlock();
		pause_after(round_seconds, deadline);
		waiting_lock();
		start = clock_seconds();
		waiting = run_round(restore, waiting_read());
		round_seconds = clock_seconds() - start;
	}
	return waiting ?: restore->partial ? EXIT_PARTIAL : 0;
}

static void check_options(void)
{
	if (settings.check && (settings.keep_going || settings.timeout_ms || settings.prune))
		usage_error("restore --check adds nothing, so it does not take --%s",
			    settings.keep_going ? "keep-going" :
			    settings.prune ? "prune" : "timeout");
	if (settings.json && !settings.check)
		usage_error("restore prints nothing without --check, so it does not take --json");
}

int command_restore(int count, char **operands)
{
	struct restore restore = {
		.path = count ? operands[0] : DEFAULT_CONFIG,
		.first_round = true,
	};
	struct json_object *config;
	int result;

	check_options();
	if (!count && access(DEFAULT_CONFIG, F_OK) && errno == ENOENT) {
		report("nothing to restore: there is no " DEFAULT_CONFIG " yet");
		return 0;
	}
	config = config_read(restore.path);
	if (!config)
		return reported(-EINVAL);
	restore.waived = config_upgrade(config);
	if (settings.check) {
		report_waived(&restore);
		result = check_config_file(restore.path, config);
	} else {
		device_open();
		result = reported(waiting_own());
	}
	restore.added = config_new();
	if (result || settings.check)
		json_object_put(config);
	else
		result = run_rounds(&restore, config);
	json_object_put(restore.waived);
	json_object_put(restore.added);
	json_object_put(restore.dropped);
	return result;
}
