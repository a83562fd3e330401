// SPDX-License-Identifier: GPL-2.0-only
/* Describes, lists and reads local files, in the terms in which libflashnet does remote ones. */
#include <dirent.h>
#include <isa-l/crc.h>
#include <linux/magic.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <time.h>

#include "local.h"

#define SUM_BUFFER_SIZE	(256 << 10)

void describe_local(struct flashnet_stat *stat, const struct stat *status)
{
	mode_t mode = status->st_mode;

	*stat = (struct flashnet_stat){
		.kind = S_ISDIR(mode) ? FLASHNET_DIRECTORY : S_ISREG(mode) ? FLASHNET_FILE :
			S_ISLNK(mode) ? FLASHNET_SYMLINK : FLASHNET_SPECIAL,
		.mode = mode & ALLPERMS,
		.size = S_ISREG(mode) || S_ISLNK(mode) ? status->st_size : 0,
		.allocated = (uint64_t)status->st_blocks * S_BLKSIZE,
		.volume = status->st_dev,
		.inode = status->st_ino,
		.mtime_sec = status->st_mtim.tv_sec,
		.mtime_nsec = status->st_mtim.tv_nsec,
		.flags = FLASHNET_STAT_DETAILS,
		.uid = status->st_uid,
		.links = status->st_nlink,
		.format = mode & S_IFMT,
		.ctime = { status->st_ctim.tv_sec, status->st_ctim.tv_nsec },
	};
}

int local_stat(struct worker *worker, const char *path, bool follow, struct flashnet_stat *stat)
{
	struct stat status;
	struct place place;
	int err = 0;

	if (place_find(&place, path) ||
	    fstatat(place.dir, place.name, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW))
		err = worker_fail_local(worker, path);
	else
		describe_local(stat, &status);
	place_release(&place);
	return err;
}

static void visit_entry(struct worker *worker, const char *directory, DIR *dir, const char *name,
			entry_visitor *visit, void *context)
{
	struct flashnet_stat stat;
	struct stat status;

	if (fstatat(dirfd(dir), name, &status, AT_SYMLINK_NOFOLLOW)) {
		const char *why = strerror(errno);
		char *path = path_join(directory, name);

		worker_fail(worker, 0, "%s: %s", path, why);
		free(path);
		visit(context, name, NULL);
	} else {
		describe_local(&stat, &status);
		visit(context, name, &stat);
	}
}

/* With @follow, @path may be a symbolic link. The entries are never followed. */
int local_list(struct worker *worker, const char *path, bool follow, entry_visitor *visit,
	       void *context)
{
	int fd = open_path(path, O_RDONLY | O_DIRECTORY | (follow ? 0 : O_NOFOLLOW)), err = 0;
	struct dirent *entry;
	DIR *dir;

	if (fd < 0)
		return worker_fail_local(worker, path);
	dir = must(fdopendir(fd));
	do {
		errno = 0;
		entry = readdir(dir);
		if (!entry && errno)
			err = worker_fail_local(worker, path);
		else if (entry && !ends_in_dot(entry->d_name))
			visit_entry(worker, path, dir, entry->d_name, visit, context);
	} while (entry && !worker->lost);
	closedir(dir);
	return err;
}

/* Whether @path is on a file system whose times are known to have them. */
bool local_has_nanoseconds(const char *path)
{
	struct statfs system;

	if (statfs(path, &system))
		return false;
	switch ((uint32_t)system.f_type) {
	case BTRFS_SUPER_MAGIC:
	case EXT4_SUPER_MAGIC:
	case OVERLAYFS_SUPER_MAGIC:
	case TMPFS_MAGIC:
	case XFS_SUPER_MAGIC:
		return true;
	default:
		return false;
	}
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/*
 * A write in the same clock tick as the previous one may leave the file's times unchanged. Waiting
 * for the next tick makes every later write visible.
 */
void await_next_tick(const struct stat *status)
{
	struct timespec now, tick;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	if (same_time(now, status->st_ctim) && !clock_getres(CLOCK_REALTIME_COARSE, &tick))
		nanosleep(&tick, NULL);
}

int fail_changed(struct worker *worker, const char *name)
{
	return worker_fail(worker, -ESTALE, "%s: the file changed while it was read", name);
}

/* Compares the change time too, which catches a writer that has set the modification time back. */
int check_unchanged(struct worker *worker, int fd, const char *name, const struct stat *before)
{
	struct stat now;

	if (fstat(fd, &now))
		return worker_fail_local(worker, name);
	if (now.st_size != before->st_size || !same_time(now.st_mtim, before->st_mtim) ||
	    !same_time(now.st_ctim, before->st_ctim))
		return fail_changed(worker, name);
	return 0;
}

/* As flashnet_checksum(). With a negative @offset, it reads on from where @fd stands. */
int64_t local_sum(struct worker *worker, int fd, const char *name, off_t offset, uint64_t length,
		  uint32_t *crc)
{
	unsigned char *buffer = must(malloc(SUM_BUFFER_SIZE));
	int64_t done = 0;
	ssize_t more;

	do {
		size_t wanted = MIN(length - done, SUM_BUFFER_SIZE);

		more = TEMP_FAILURE_RETRY(offset < 0 ? read(fd, buffer, wanted) :
						       pread(fd, buffer, wanted, offset + done));
		if (more > 0)
			*crc = ~crc32_iscsi(buffer, (int)more, ~*crc);
		done = more < 0 ? worker_fail_local(worker, name) : done + more;
	} while (more > 0 && done < length);
	free(buffer);
	return done;
}

/* A byte more than the size is asked for, because files in /proc are longer than they say. */
static int64_t load(struct worker *worker, int fd, struct flashnet_task *task)
{
	char surplus;
	const struct iovec parts[] = { { task->buffer, task->stat.size }, { &surplus, 1 } };
	ssize_t length;

	if (task->stat.size > task->length)
		return fail_changed(worker, task->path);
	length = readv(fd, parts, 2);
	if (length < 0)
		return worker_fail_local(worker, task->path);
	return length == task->stat.size ? length : fail_changed(worker, task->path);
}

static int64_t read_version(struct worker *worker, int fd, struct flashnet_task *task)
{
	struct stat before;
	uint32_t crc = 0;
	int64_t result;

	if (fstat(fd, &before))
		return worker_fail_local(worker, task->path);
	if (!S_ISREG(before.st_mode))
		return worker_fail(worker, -ENXIO, "%s: not a regular file", task->path);
	describe_local(&task->stat, &before);
	await_next_tick(&before);
	if (task->type == FLASHNET_TASK_LOAD)
		result = load(worker, fd, task);
	else
		result = local_sum(worker, fd, task->path, 0, INT64_MAX, &crc);
	if (result < 0)
		return result;
	return check_unchanged(worker, fd, task->path, &before) ?:
	       (task->type == FLASHNET_TASK_LOAD ? result : crc);
}

/* Returns the result of a LOAD or CHECKSUM. The file may have become a pipe since it was listed. */
int64_t local_read_task(struct worker *worker, struct flashnet_task *task)
{
	int fd = open_path(task->path,
			   O_RDONLY | O_NONBLOCK | (settings.dereference ? 0 : O_NOFOLLOW));
	int64_t result;

	if (fd < 0)
		return worker_fail_local(worker, task->path);
	result = read_version(worker, fd, task);
	close(fd);
	return result;
}
