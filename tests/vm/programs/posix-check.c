// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: posix-check ADDRESS DIRECTORY CHECK
 *
 * Checks libflashnet's calls for links, xattrs, space and locks.
 */
#include <sys/stat.h>

#include "library_check.h"

#define MAX_PIECE	65536

static const char *node;
static struct flashnet_session *session;
static struct flashnet_stat info;
static char given[MAX_PIECE + 1], taken[MAX_PIECE + 1];

static struct flashnet_session *new_session(unsigned int connections)
{
	const struct flashnet_options options = { .size = sizeof(options), .connections = connections };
	struct flashnet_session *made;

	expect(flashnet_connect(node, &options, &made), 0);
	return made;
}

static struct flashnet_file *open_in(struct flashnet_session *owner, const char *path)
{
	struct flashnet_file *file;

	expect(flashnet_open(owner, path, FLASHNET_O_WRITE | FLASHNET_O_CREATE, 0644, &file), 0);
	return file;
}

static const struct flashnet_stat *stat_of(const char *path)
{
	expect(flashnet_stat(session, path, &info), 0);
	return &info;
}

static void check_names(void)
{
	const struct flashnet_attributes sticky = {
		.set = FLASHNET_SET_WHOLE_MODE | FLASHNET_SET_ATIME,
		.mode = 01750,
		.atime = { 1234, 5 },
	};
	struct flashnet_statfs space;

	expect(flashnet_close(open_in(session, "open/one")), 0);
	expect(flashnet_link(session, "open/one", "open/two"), 0);
	expect(flashnet_link(session, "open/one", "open/two"), -EEXIST);
	expect(stat_of("open/one")->links, 2);
	expect(info.flags, FLASHNET_STAT_WRITABLE | FLASHNET_STAT_DETAILS | FLASHNET_STAT_OWN);

	expect(flashnet_symlink(session, "../any text", "open/link"), 0);
	expect(flashnet_readlink(session, "open/link", taken, 11), -ERANGE);
	expect(flashnet_readlink(session, "open/link", taken, 12), 11);
	expect(strcmp(taken, "../any text"), 0);
	expect(flashnet_readlink(session, "open/one", taken, 12), -EINVAL);

	expect(flashnet_mknod(session, "open/pipe", S_IFIFO | 0600), 0);
	expect(flashnet_mknod(session, "open/disk", S_IFBLK | 0600), -EPERM);
	expect(flashnet_rename(session, "open/pipe", "open/link", FLASHNET_EXCHANGE), 0);
	expect(stat_of("open/link")->format, S_IFIFO);
	expect(stat_of("open/pipe")->format, S_IFLNK);

	expect(flashnet_setattr(session, "open/one", &sticky), 0);
	expect(stat_of("open/two")->mode, 01750);
	expect(info.atime.sec * 10 + info.atime.nsec, 12345);

	expect(flashnet_statfs(session, "open", &space), 0);
	expect(space.free_bytes > 0 && space.free_bytes < space.bytes, 1);
	expect(space.free_files > 0 && space.free_files < space.files, 1);
}

static void check_xattrs(void)
{
	const char *path = "open/noted", *name = "user.long";
	const int size = 40000;	/* three messages */

	expect(flashnet_close(open_in(session, path)), 0);
	expect(flashnet_setxattr(session, path, name, "", 0, FLASHNET_XATTR_REPLACE), -ENODATA);
	expect(flashnet_setxattr(session, path, name, given, size, FLASHNET_XATTR_CREATE), 0);
	expect(flashnet_setxattr(session, path, name, "", 0, FLASHNET_XATTR_CREATE), -EEXIST);
	expect(flashnet_setxattr(session, path, name, given, MAX_PIECE + 1, 0), -E2BIG);
	expect(flashnet_getxattr(session, path, name, NULL, 0), size);
	expect(flashnet_getxattr(session, path, name, taken, size - 1), -ERANGE);
	expect(flashnet_getxattr(session, path, name, taken, size), size);
	expect(memcmp(given, taken, size), 0);
	expect(flashnet_listxattr(session, path, taken, sizeof(taken)), strlen(name) + 1);
	expect(strcmp(taken, name), 0);
	expect(flashnet_removexattr(session, path, name), 0);
	expect(flashnet_getxattr(session, path, name, NULL, 0), -ENODATA);
}

static void check_contents(void)
{
	struct flashnet_file *file = open_in(session, "open/grown");

	expect(flashnet_allocate(file, 0, 1 << 20, FLASHNET_KEEP_SIZE), 0);
	expect(flashnet_append(file, "head", 4), 0);
	expect(flashnet_append(file, given, MAX_PIECE), 0);
	expect(flashnet_append(file, given, MAX_PIECE + 1), -E2BIG);
	expect(stat_of("open/grown")->size, 4 + MAX_PIECE);
	expect(flashnet_pread(file, taken, MAX_PIECE, 4), MAX_PIECE);
	expect(memcmp(given, taken, MAX_PIECE), 0);

	expect(flashnet_allocate(file, 1, 2, FLASHNET_ZERO_RANGE), 0);
	expect(flashnet_pread(file, taken, 4, 0), 4);
	expect(memcmp(taken, "h\0\0d", 4), 0);
	expect(flashnet_allocate(file, 0, 2 << 20, 0), 0);
	expect(stat_of("open/grown")->size, 2 << 20);
	expect(flashnet_close(file), 0);
}

static void check_locks(void)
{
	const struct flashnet_lock range = { .type = FLASHNET_EXCLUSIVE, .offset = 10, .length = 5 };
	const struct flashnet_lock whole = { .type = FLASHNET_EXCLUSIVE, .flags = FLASHNET_LOCK_FLOCK };
	struct flashnet_lock probe = { .type = FLASHNET_SHARED };
	struct flashnet_session *other = new_session(1), *wide = new_session(2);
	struct flashnet_file *mine = open_in(session, "open/locked");
	struct flashnet_file *theirs = open_in(other, "open/locked");

	expect(flashnet_lock(open_in(wide, "open/locked"), &range), -EOPNOTSUPP);
	expect(flashnet_lock(mine, &range) ?: flashnet_lock(mine, &whole), 0);
	expect(flashnet_lock(theirs, &range), -EAGAIN);
	expect(flashnet_lock(theirs, &whole), -EAGAIN);
	expect(flashnet_test_lock(theirs, &probe), 0);
	expect(memcmp(&probe, &range, sizeof(range)), 0);

	expect(flashnet_close(mine), 0);
	expect(flashnet_test_lock(theirs, &probe), 0);
	expect(probe.type, FLASHNET_UNLOCK);
	expect(flashnet_lock(theirs, &whole), 0);
	flashnet_disconnect(wide);
	flashnet_disconnect(other);
}

int main(int argc, char **argv)
{
	static const struct check checks[] = {
		{ "names", check_names }, { "xattrs", check_xattrs },
		{ "contents", check_contents }, { "locks", check_locks },
	};
	const struct check *check = choose_check(argc, argv, checks, ARRAY_SIZE(checks));

	for (size_t i = 0; i < sizeof(given); i++)
		given[i] = (char)(i % 251);
	node = argv[1];
	session = new_session(1);
	check->run();
	flashnet_disconnect(session);
	return 0;
}
