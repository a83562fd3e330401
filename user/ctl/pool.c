// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl pool: changing a mounted pool's drives. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "ctl.h"
#include "newcomers.h"

#define MAX_COPIES	3

struct action {
	const char *name;
	const char *usage;		/* after the mount */
	int fewest, most;		/* operands after the mount */
	uint32_t command, flags;
	bool names_drive;		/* its first operand is the drive that leaves */
	bool names_copies;
	bool waits;
};

static const struct action actions[] = {
	{ "add", " DEVICE...", 1, FLASHNET_MAX_MEMBERS, CONTIGFS_DRIVES_CHANGE, .waits = true },
	{ "remove", " DRIVE", 1, 1, CONTIGFS_DRIVES_CHANGE, .names_drive = true, .waits = true },
	{ "replace", " DRIVE DEVICE", 2, 2, CONTIGFS_DRIVES_CHANGE, .names_drive = true,
	  .waits = true },
	{ "copies", " N [DEVICE...]", 1, 1 + FLASHNET_MAX_MEMBERS, CONTIGFS_DRIVES_CHANGE,
	  .names_copies = true, .waits = true },
	{ "grow", "", 0, 0, CONTIGFS_DRIVES_CHANGE, CONTIGFS_DRIVES_GROW, .waits = true },
	{ "upgrade", "", 0, 0, CONTIGFS_DRIVES_CHANGE },
	{ "pause", "", 0, 0, CONTIGFS_DRIVES_PAUSE },
	{ "resume", "", 0, 0, CONTIGFS_DRIVES_RESUME, .waits = true },
	{ "wait", "", 0, 0, .waits = true },
	{ "rejoin", " DEVICE", 1, 1, CONTIGFS_DRIVES_REJOIN },
	{}
};

static const struct action *parse_action(const char *name, int operands)
{
	const struct action *action = actions;
	int devices;

	while (action->name && strcmp(action->name, name) != 0)
		action++;
	if (!action->name)
		usage_error("unknown action 'pool %s'; see flashnet-ctl --help",
			    quotable_name(name));
	if (operands < action->fewest || operands > action->most)
		usage_error("usage: flashnet-ctl pool %s MOUNT%s", name, action->usage);
	devices = operands - action->names_drive - action->names_copies;
	if (settings.force && (!devices || action->command != CONTIGFS_DRIVES_CHANGE))
		usage_error("--force has no effect, as no device is added");
	if (settings.background && (!action->waits || !action->command))
		usage_error("--background has no effect with 'pool %s'", name);
	return action;
}

static bool is_device(struct json_object *drive, const char *path)
{
	struct stat ours, theirs;

	if (!strcmp(get_text(drive, "device"), path))
		return true;
	return !get_flag(drive, "gone") && !stat(get_text(drive, "device"), &ours) &&
	       !stat(path, &theirs) && S_ISBLK(theirs.st_mode) && ours.st_rdev == theirs.st_rdev;
}

/* A name such as /dev/nvme1n1 may have passed from a drive that is gone to one that is here. */
static struct json_object *drive_on(struct json_object *pool, const char *path)
{
	struct json_object *drive, *found = NULL;

	for_each_item(drive, get_value(pool, "devices"))
		if (is_device(drive, path) && (!found || !get_flag(drive, "gone")))
			found = drive;
	return found;
}

/* Returns the drive's number. */
static int parse_drive(struct json_object *pool, const char *text)
{
	struct json_object *drive;

	if (*text && !text[strspn(text, "0123456789")]) {
		for_each_item(drive, get_value(pool, "devices"))
			if (get_number(drive, "number") == strtoull(text, NULL, 10))
				return (int)get_number(drive, "number");
		return fail(-ENOENT, "the pool has no drive %s", text);
	}
	drive = drive_on(pool, text);
	return drive ? (int)get_number(drive, "number") :
		       fail(-ENOENT, "%s is not a drive of the pool", quotable_name(text));
}

static uint32_t parse_copies(const char *text)
{
	if (text[0] < '1' || text[0] > '0' + MAX_COPIES || text[1])
		usage_error("the number of copies '%s' is not 1, 2 or 3", quotable_name(text));
	return text[0] - '0';
}

static int call(int fd, struct contigfs_drives args)
{
	if (!ioctl(fd, CONTIGFS_IOC_DRIVES, &args))
		return 0;
	if (errno == ENOTTY)
		return fail(-ENOTTY, OLD_MODULE);
	return args.reason[0] ? fail(-errno, "%s", args.reason) : fail_errno(NULL);
}

/* Nothing is erased until the pool has said that it would take the devices. */
static int prepare_devices(int fd, struct json_object *pool, struct contigfs_drives args,
			   char **paths)
{
	const char *present[FLASHNET_MAX_MEMBERS + 1] = {}, **next = present;
	struct json_object *drive = drive_on(pool, paths[0]);
	int err;

	if (args.count == 1 && drive && !get_flag(drive, "gone"))
		return 0;
	for_each_item(drive, get_value(pool, "devices"))
		if (!get_flag(drive, "gone") && !get_flag(drive, "out"))
			*next++ = get_text(drive, "device");
	if (newcomers_check(paths, (int)args.count, present, settings.force) && !settings.force)
		return 0;
	args.flags |= CONTIGFS_DRIVES_DRY_RUN;
	err = call(fd, args);
	if (!err)
		newcomers_clear(paths, (int)args.count);
	return err;
}

static int request(const struct action *action, struct json_object *pool, int count,
		   char **operands)
{
	struct contigfs_drive_name names[FLASHNET_MAX_MEMBERS] = {};
	int first = action->names_drive || action->names_copies, fd, err = 0;
	int leaving = action->names_drive ? parse_drive(pool, operands[0]) : 0;
	struct contigfs_drives args = {
		.command = action->command,
		.flags = action->flags | (settings.force ? CONTIGFS_DRIVES_OVERWRITE : 0),
		.copies = action->names_copies ? parse_copies(operands[0]) : 0,
		.leaving = leaving,
		.devices = (uintptr_t)names,
		.count = count - first,
	};

	if (leaving < 0)
		return leaving;
	for (int i = first; i < count; i++)
		newcomer_describe(operands[i], &names[i - first]);
	fd = pool_open(pool);
	if (fd < 0)
		return fd;
	if (args.count && args.command == CONTIGFS_DRIVES_CHANGE)
		err = prepare_devices(fd, pool, args, operands + first);
	err = err ?: call(fd, args);
	close(fd);
	return err;
}

static void print_outcome(const char *uuid)
{
	char name[64], size[TEXT_SIZE];
	struct json_object *pool;

	snprintf(name, sizeof(name), "UUID=%s", uuid);
	pool = pool_find(name);
	if (!pool)
		return;
	if (settings.json) {
		print_json(printable(pool));
		return;
	}
	printf("%zu %s, %s %s, %s%s", length_of(get_value(pool, "devices")),
	       length_of(get_value(pool, "devices")) == 1 ? "drive" : "drives",
	       get_text(pool, "copies"), get_number(pool, "copies") == 1 ? "copy" : "copies",
	       format_bytes(size, (double)get_number(pool, "size")),
	       get_flag(pool, "degraded") ? "; DEGRADED" : "");
	if (get_flag(pool, "task.paused"))
		printf("; paused");
	else if (get_flag(pool, "task.active") && settings.background)
		printf("; 'flashnet-ctl status' shows the work that goes on");
	putchar('\n');
	json_object_put(pool);
}

int command_pool(int count, char **operands)
{
	const struct action *action = parse_action(operands[0], count - 2);
	struct json_object *pool = pool_find(operands[1]);
	bool rejoins = action->command == CONTIGFS_DRIVES_REJOIN;
	int err;

	/* udev offers every drive that appears, whether or not its pool is mounted or lacks it. */
	if (!pool)
		return rejoins && !strncmp(operands[1], "UUID=", 5) ? 0 : reported(-ENOENT);
	err = action->command ? request(action, pool, count - 2, operands + 2) : 0;
	if (rejoins && err == -EALREADY)
		err = 0;
	if (!err && action->waits && !settings.background)
		err = pool_await(pool);
	if (!err)
		print_outcome(get_text(pool, "uuid"));
	json_object_put(pool);
	return reported(err);
}
