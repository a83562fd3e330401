// SPDX-License-Identifier: GPL-2.0-only
/*
 * mount.contigfs, which mount(8) runs. It finds the members that were not
 * named, and shows the kernel's reason when a mount is refused.
 */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <linux/fs.h>
#include <mntent.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

#include "members.h"
#include "mount_api.h"
#include "version.h"

/* The exit statuses of mount(8). */
#define EXIT_USAGE	1
#define EXIT_FAILED	32

#define MAX_OPTIONS	128

/* Less than the 90 s that systemd gives a mount, so that the missing member gets named. */
#define WAIT_SECONDS	60

struct request {
	const char *source;
	const char *target;
	bool fake;
	bool sloppy;
	bool verbose;
	bool remount;
	unsigned int attributes;	/* of the mount point: MOUNT_ATTR_* */
	unsigned int option_count;	/* for the file system, as "name" or "name=value" */
	char *options[MAX_OPTIONS];
};

static const char usage[] =
	"Usage: mount.contigfs DEVICE|UUID=UUID|LABEL=LABEL DIRECTORY [-fnsv] [-o OPTIONS]\n"
	"Mount a contigfs pool. Members that no device= option names are searched for.\n"
	"\n"
	"  -o OPTIONS     mount options, between commas\n"
	"  -f             find the members, and mount nothing\n"
	"  -n             do not write /etc/mtab, as is always the case\n"
	"  -s             pass over unknown mount options, with a warning\n"
	"  -v             name the members\n"
	"  -h, --help     show this text\n"
	"  -V, --version  show the version\n"
	"\n"
	"Example: mount -t contigfs -o noatime /dev/nvme0n1 /srv/pool\n";

static const struct {
	const char *name;
	unsigned int clear, set;
} mount_options[] = {
	{ "nosuid", 0, MOUNT_ATTR_NOSUID },
	{ "suid", MOUNT_ATTR_NOSUID, 0 },
	{ "nodev", 0, MOUNT_ATTR_NODEV },
	{ "dev", MOUNT_ATTR_NODEV, 0 },
	{ "noexec", 0, MOUNT_ATTR_NOEXEC },
	{ "exec", MOUNT_ATTR_NOEXEC, 0 },
	{ "nodiratime", 0, MOUNT_ATTR_NODIRATIME },
	{ "diratime", MOUNT_ATTR_NODIRATIME, 0 },
	{ "nosymfollow", 0, MOUNT_ATTR_NOSYMFOLLOW },
	{ "symfollow", MOUNT_ATTR_NOSYMFOLLOW, 0 },
	{ "noatime", MOUNT_ATTR__ATIME, MOUNT_ATTR_NOATIME },
	{ "atime", MOUNT_ATTR_NOATIME, 0 },
	{ "strictatime", MOUNT_ATTR__ATIME, MOUNT_ATTR_STRICTATIME },
	{ "nostrictatime", MOUNT_ATTR_STRICTATIME, 0 },
	{ "relatime", MOUNT_ATTR__ATIME, MOUNT_ATTR_RELATIME },
	/* These let users mount the pool, so they imply limits that later options may lift. */
	{ "user", 0, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC },
	{ "users", 0, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC },
	{ "owner", 0, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV },
	{ "group", 0, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV },
};

/* These are for mount(8) alone, or ask for what the kernel does anyway. */
static const char * const settled_options[] = {
	"", "norelatime", "defaults", "auto", "noauto", "nofail", "_netdev", "nouser", "silent",
	"loud", "iversion",
};

static void add_option(struct request *request, char *option)
{
	for (size_t i = 0; i < ARRAY_SIZE(mount_options); i++) {
		if (!strcmp(option, mount_options[i].name)) {
			request->attributes &= ~mount_options[i].clear;
			request->attributes |= mount_options[i].set;
			return;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(settled_options); i++)
		if (!strcmp(option, settled_options[i]))
			return;
	if (!strncasecmp(option, "x-", 2) || !strncmp(option, "user=", 5))
		return;
	if (!strcmp(option, "remount")) {
		request->remount = true;
		return;
	}
	if (!strcmp(option, "ro"))
		request->attributes |= MOUNT_ATTR_RDONLY;
	if (!strcmp(option, "rw"))
		request->attributes &= ~MOUNT_ATTR_RDONLY;
	if (request->option_count == MAX_OPTIONS)
		errx(EXIT_USAGE, "more than %d options", MAX_OPTIONS);
	request->options[request->option_count++] = option;
}

/* Splits in place. Double quotes protect commas, as in an SELinux context. */
static void add_options(struct request *request, char *text)
{
	char *option = text, *end = text;
	bool quoted = false;

	for (; *text; text++) {
		if (*text == '"') {
			quoted = !quoted;
		} else if (*text != ',' || quoted) {
			*end++ = *text;
		} else {
			*end++ = '\0';
			add_option(request, option);
			option = end;
		}
	}
	*end = '\0';
	add_option(request, option);
}

static void parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option known[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "fnsvt:o:hV", known, NULL)) != -1) {
		switch (option) {
		case 'f':
			request->fake = true;
			break;
		case 'n':
			break;
		case 's':
			request->sloppy = true;
			break;
		case 'v':
			request->verbose = true;
			break;
		case 't':
			if (strcmp(optarg, "contigfs") != 0)
				errx(EXIT_USAGE, "cannot mount the type '%s'", optarg);
			break;
		case 'o':
			add_options(request, optarg);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		case 'V':
			puts("mount.contigfs " FLASHNET_VERSION);
			exit(EXIT_SUCCESS);
		default:
			exit(EXIT_USAGE);
		}
	}
	if (argc - optind != 2)
		errx(EXIT_USAGE, "expected a device and a directory; see mount.contigfs --help");
	request->source = argv[optind];
	request->target = argv[optind + 1];
}

static const char *device_of(const char *option)
{
	return strncmp(option, "device=", 7) ? NULL : option + 7;
}

static int scan(const struct request *request, struct members *members, struct flash_message *why)
{
	bool tagged = members_is_tag(request->source);
	int error = tagged ? 0 : members_add(members, request->source, why);

	for (unsigned int i = 0; !error && i < request->option_count; i++)
		if (device_of(request->options[i]))
			error = members_add_once(members, device_of(request->options[i]), why);
	if (error)
		return error;
	return tagged ? members_add_tagged(members, request->source, why) :
			members_complete(members, why);
}

static time_t monotonic_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static void find_members(const struct request *request, struct members *members)
{
	/* systemd starts a mount as soon as the one device that fstab names is there. */
	bool patient = getenv("INVOCATION_ID") && !request->fake;
	time_t deadline = monotonic_seconds() + WAIT_SECONDS;
	struct flash_message why;
	int error;

	for (bool first = true;; first = false) {
		bool missing;

		error = scan(request, members, &why);
		missing = error ? error == -ENOENT : members_are_missing(members);
		if (!missing || !patient || monotonic_seconds() >= deadline)
			break;
		if (first)
			warnx("%s: waiting up to %d s for missing members", request->source,
			      WAIT_SECONDS);
		members_close(members);
		sleep(1);
	}
	if (error)
		errx(EXIT_FAILED, "%s", why.text);
}

/* Returns the kernel's last error message, or the empty string. */
static const char *last_error(int context)
{
	static char reason[1024];
	char line[sizeof(reason)];
	ssize_t len;

	reason[0] = '\0';
	while ((len = read(context, line, sizeof(line) - 1)) > 2) {
		line[len] = '\0';
		if (line[0] == 'e')
			snprintf(reason, sizeof(reason), "%.*s", (int)strcspn(line + 2, "\n"),
				 line + 2);
	}
	return reason + (strncmp(reason, "contigfs: ", 10) ? 0 : 10);
}

static void __noreturn fail_with(const char *reason, const char *subject, int error)
{
	if (reason[0])
		errx(EXIT_FAILED, "%s", reason);
	errx(EXIT_FAILED, "%s: %s", subject, strerror(error));
}

static void __noreturn refused(int context, const char *subject)
{
	int error = errno;

	fail_with(last_error(context), subject, error);
}

static void configure(int context, const char *parameter, const char *value, bool sloppy)
{
	const char *reason;
	int error;

	if (!fsconfig(context, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, parameter,
		      value, 0))
		return;
	error = errno;
	reason = last_error(context);
	/* The kernel has one errno for an unknown option and for a bad value. */
	if (!sloppy || !strstr(reason, "Unknown parameter"))
		fail_with(reason, parameter, error);
	warnx("passing over the unknown option '%s'", parameter);
}

static bool is_mounted_with(const char *target, const char *option)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *path = realpath(target, NULL);
	const struct mntent *entry;
	bool found = false;

	if (!mounts || !path)
		err(EXIT_FAILED, "%s", target);
	while ((entry = getmntent(mounts)))
		if (!strcmp(entry->mnt_dir, path))
			found = hasmntopt(entry, option);
	endmntent(mounts);
	free(path);
	return found;
}

static void pass_options(int context, const struct request *request)
{
	for (unsigned int i = 0; i < request->option_count; i++) {
		char *value = request->options[i];
		const char *parameter;

		/* A new mount has named its members already. */
		if (device_of(value) && !request->remount)
			continue;
		/* The kernel refuses dirsync on a remount, silently, even if it is set. */
		if (request->remount && !strcmp(value, "dirsync")) {
			if (!is_mounted_with(request->target, value))
				errx(EXIT_FAILED, "a remount cannot change dirsync");
			continue;
		}
		parameter = strsep(&value, "=");
		configure(context, parameter, value, request->sloppy);
	}
}

static void remount(const struct request *request)
{
	struct mount_attr attr = { .attr_set = request->attributes };
	int context = fspick(AT_FDCWD, request->target, FSPICK_CLOEXEC);

	if (context < 0 && errno == EINVAL)
		errx(EXIT_FAILED, "%s is not a mount point", request->target);
	if (context < 0)
		err(EXIT_FAILED, "%s", request->target);
	pass_options(context, request);
	if (fsconfig(context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0))
		refused(context, request->target);

	attr.attr_clr = MOUNT_ATTR_RDONLY;
	for (size_t i = 0; i < ARRAY_SIZE(mount_options); i++)
		attr.attr_clr |= mount_options[i].clear;
	if (mount_setattr(AT_FDCWD, request->target, 0, &attr, sizeof(attr)))
		err(EXIT_FAILED, "%s", request->target);
}

static bool is_write_protected(const struct members *members)
{
	int protected;

	for (unsigned int i = 0; i < members->count; i++)
		if (!ioctl(members->files[i].fd, BLKROGET, &protected) && protected)
			return true;
	return false;
}

/* If the pool @is_there already, this only has the kernel check the options against that mount. */
static void mount_pool(struct request *request, const struct members *members, bool is_there)
{
	int context = fsopen("contigfs", FSOPEN_CLOEXEC);
	int mount;

	if (context < 0 && errno == ENODEV)
		errx(EXIT_FAILED, "the flashnet module is not loaded");
	if (context < 0)
		err(EXIT_FAILED, "cannot mount");

	for (unsigned int i = 0; i < members->count; i++) {
		configure(context, i ? "device" : "source", members->devices[i].name, false);
		/* It is only for messages, so it does no harm if the module is too old for it. */
		if (members->serials[i][0] &&
		    fsconfig(context, FSCONFIG_SET_STRING, "serial", members->serials[i], 0))
			last_error(context);
	}
	pass_options(context, request);
	if (!(request->attributes & MOUNT_ATTR_RDONLY) && is_write_protected(members)) {
		warnx("%s is write-protected; mounting it read-only", request->source);
		request->attributes |= MOUNT_ATTR_RDONLY;
		configure(context, "ro", NULL, false);
	}
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		refused(context, request->source);
	if (is_there) {
		warnx("%s is already mounted on %s", request->source, request->target);
		return;
	}

	mount = fsmount(context, FSMOUNT_CLOEXEC, request->attributes);
	if (mount < 0)
		refused(context, request->source);
	if (move_mount(mount, "", AT_FDCWD, request->target,
		       MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS))
		err(EXIT_FAILED, "%s", request->target);
}

/*
 * move_mount(2) would stack the pool on itself, so this refuses that as mount(2) does. But
 * "mount -a" cannot tell that a pool with a roster is mounted, as it shows no device. For such a
 * pool it is no error.
 */
static bool is_mounted_there(const struct request *request, const struct members *members)
{
	struct flash_identity identity;
	struct flash_message why;
	struct statfs mounted;
	struct statx target;
	u64 fsid;

	if (statx(AT_FDCWD, request->target, 0, STATX_TYPE, &target))
		err(EXIT_FAILED, "%s", request->target);
	if (!S_ISDIR(target.stx_mode))
		errx(EXIT_FAILED, "%s is not a directory", request->target);
	if (!(target.stx_attributes & STATX_ATTR_MOUNT_ROOT) || statfs(request->target, &mounted) ||
	    flash_probe(members->devices, &identity, &why))
		return false;
	/* The kernel folds the pool's UUID into this identifier. */
	memcpy(&fsid, &mounted.f_fsid, sizeof(fsid));
	if (fsid != (get_unaligned_le64(identity.uuid) ^ get_unaligned_le64(identity.uuid + 8)))
		return false;
	if (!identity.epoch)
		errx(EXIT_FAILED, "%s is already mounted on %s", request->source, request->target);
	return true;
}

int main(int argc, char **argv)
{
	struct members members = { .open_flags = O_RDONLY };
	struct request request = {};
	bool is_there;

	parse_arguments(argc, argv, &request);
	if (request.remount) {
		if (!request.fake)
			remount(&request);
		if (request.verbose)
			printf("%s: %s\n", request.target,
			       request.fake ? "would be remounted" : "remounted");
		return EXIT_SUCCESS;
	}

	find_members(&request, &members);
	is_there = is_mounted_there(&request, &members);
	if (!request.fake)
		mount_pool(&request, &members, is_there);
	for (unsigned int i = 0; i < members.count && request.verbose; i++)
		printf("%s: %s on %s\n", members.devices[i].name,
		       request.fake ? "would be mounted" : "mounted", request.target);
	members_close(&members);
	flash_exit();
	return EXIT_SUCCESS;
}
