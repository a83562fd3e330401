// SPDX-License-Identifier: GPL-2.0-only
/* Reaches local paths that are longer than a system call takes. */
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "local.h"

/* Leaves room for a temporary name, or for "/proc/self/fd/N/" in front. */
#define LONGEST_NAME	(PATH_MAX - 64)
#define MAX_LINKS	40

/* See place_confine(). */
static char *top;

static void move_to(struct place *place, int dir)
{
	if (place->dir != AT_FDCWD)
		close(place->dir);
	place->dir = dir;
}

static int enter(struct place *place, const char *name, int flags)
{
	int dir = openat(place->dir, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (dir >= 0)
		move_to(place, dir);
	return dir < 0 ? -1 : 0;
}

/* Opens directories along the name until the rest is short. A short one costs no descriptor. */
static int shorten(struct place *place)
{
	while (strnlen(place->name, LONGEST_NAME) == LONGEST_NAME) {
		const char *slash = memrchr(place->name, '/', LONGEST_NAME);
		char start[LONGEST_NAME + 1];

		if (!slash) {
			errno = ENAMETOOLONG;
			return -1;
		}
		*(char *)mempcpy(start, place->name, slash + 1 - place->name) = '\0';
		if (enter(place, start, 0))
			return -1;
		slash += strspn(slash, "/");
		place->name = *slash ? slash : ".";
	}
	return 0;
}

/*
 * From now on, no symbolic link below the directory @path is followed. A copy makes links whose
 * targets the node has chosen, and must not write through them, in this run or a later one.
 * Takes over @path, and hands back the previous one.
 */
char *place_confine(char *path)
{
	char *previous = top;

	top = path;
	return previous;
}

/* Opens the top, and then each directory in @below by itself. */
static int descend(struct place *place, const char *below)
{
	place->confined = true;
	place->name = top;
	if (shorten(place) || enter(place, place->name, 0))
		return -1;
	for (const char *slash; (slash = strchr(below, '/')); below = slash + strspn(slash, "/")) {
		char name[NAME_MAX + 1];

		if (slash - below > NAME_MAX) {
			errno = ENAMETOOLONG;
			return -1;
		}
		*(char *)mempcpy(name, below, slash - below) = '\0';
		if (enter(place, name, O_NOFOLLOW))
			return -1;
	}
	place->name = *below ? below : ".";
	return 0;
}

/* @path must outlive the place. Call place_release() even if this fails. */
int place_find(struct place *place, const char *path)
{
	size_t length = top ? strlen(top) : 0;
	const char *below;

	*place = (struct place){ .dir = AT_FDCWD, .name = path };
	if (!length || strncmp(path, top, length) != 0)
		return shorten(place);
	below = path + length + strspn(path + length, "/");
	return *below && below[-1] == '/' ? descend(place, below) : shorten(place);
}

int place_open_parent(const struct place *place, int flags, mode_t mode)
{
	char name[LONGEST_NAME];

	snprintf(name, sizeof(name), "%s", place->name);
	return openat(place->dir, dirname(name), flags | O_CLOEXEC, mode);
}

/*
 * Moves @place to where its symbolic links lead. A link in /proc, such as the one behind
 * /dev/stdout, stands for an open file and not for a name. At such a link, this stops and sets
 * *@descriptor.
 */
int place_follow(struct place *place, bool *descriptor)
{
	for (int links = 0; links < MAX_LINKS; links++) {
		char text[PATH_MAX];
		ssize_t length = readlinkat(place->dir, place->name, text, sizeof(text));
		struct statfs system;
		int dir;

		if (length < 0)
			return errno == EINVAL ? 0 : -1;
		dir = place_open_parent(place, O_PATH | O_DIRECTORY, 0);
		if (dir < 0)
			return -1;
		*descriptor = !fstatfs(dir, &system) && system.f_type == PROC_SUPER_MAGIC;
		if (*descriptor)
			return close(dir);

		move_to(place, dir);
		free(place->link_text);
		place->link_text = must(strndup(text, length));
		place->name = place->link_text;
		if (shorten(place))
			return -1;
	}
	errno = ELOOP;
	return -1;
}

/* Keeps errno. */
void place_release(struct place *place)
{
	int number = errno;

	move_to(place, AT_FDCWD);
	free(place->link_text);
	place->link_text = NULL;
	errno = number;
}

int open_path(const char *path, int flags)
{
	struct place place;
	int fd = place_find(&place, path) ?:
		 openat(place.dir, place.name, flags | O_CLOEXEC | O_NOCTTY);

	place_release(&place);
	return fd;
}

int stat_path(const char *path, struct stat *status)
{
	struct place place;
	int result = place_find(&place, path) ?: fstatat(place.dir, place.name, status, 0);

	place_release(&place);
	return result;
}

/*
 * Whether a local and a remote file seem to be the same one, as they can be when the command runs
 * on the node.
 */
bool is_local_twin(const struct stat *local, const struct flashnet_stat *remote)
{
	return local->st_ino == remote->inode && local->st_size == remote->size &&
	       local->st_mtim.tv_sec == remote->mtime_sec &&
	       local->st_mtim.tv_nsec == remote->mtime_nsec;
}
