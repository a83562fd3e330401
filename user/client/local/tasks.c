// SPDX-License-Identifier: GPL-2.0-only
/* Carries out the tasks of flashnet_batch() on local files, all but COPY. */
#include "local.h"

/* chmod() would follow a link, and only the caller's own threads make links here. */
static int change_mode(const struct place *place, mode_t kept, mode_t bits)
{
	struct stat status;

	if (fstatat(place->dir, place->name, &status, AT_SYMLINK_NOFOLLOW))
		return -1;
	if (S_ISLNK(status.st_mode)) {
		errno = ELOOP;
		return -1;
	}
	return fchmodat(place->dir, place->name, (status.st_mode & kept) | bits, 0);
}

static int set_owner_bits(const struct place *place, mode_t mode)
{
	return change_mode(place, ALLPERMS & ~S_IRWXU, mode & S_IRWXU);
}

/*
 * FLASHNET_SET_MODE sets only the owner's bits. The umask, a default ACL or a setgid parent has
 * decided the others when the file was made.
 */
static int set_attributes(const struct place *place, const struct flashnet_attributes *attributes)
{
	const struct timespec times[] = {
		{ .tv_nsec = UTIME_OMIT },
		{ attributes->mtime.sec, attributes->mtime.nsec },
	};

	/* Not every file system keeps times. Only sync depends on them. */
	if (attributes->set & FLASHNET_SET_MTIME &&
	    utimensat(place->dir, place->name, times, AT_SYMLINK_NOFOLLOW) && settings.exact)
		return -1;
	if (attributes->set & FLASHNET_SET_WHOLE_MODE)
		return change_mode(place, 0, attributes->mode);
	return attributes->set & FLASHNET_SET_MODE ? set_owner_bits(place, attributes->mode) : 0;
}

static int make_directory(const struct place *place, mode_t mode)
{
	if (mkdirat(place->dir, place->name, mode))
		return -1;
	return settings.umask & mode & S_IRWXU ? set_owner_bits(place, mode) : 0;
}

static int rename_at(const struct place *from, const struct place *to, unsigned int flags)
{
	struct stat status;

	if (!renameat2(from->dir, from->name, to->dir, to->name,
		       (flags & FLASHNET_NO_REPLACE ? RENAME_NOREPLACE : 0) |
		       (flags & FLASHNET_EXCHANGE ? RENAME_EXCHANGE : 0)))
		return 0;
	if (errno != EINVAL || flags != FLASHNET_NO_REPLACE)
		return -1;
	/* NFS takes no flags for a rename. */
	if (fstatat(to->dir, to->name, &status, AT_SYMLINK_NOFOLLOW))
		return renameat(from->dir, from->name, to->dir, to->name);
	errno = EEXIST;
	return -1;
}

static int link_or_rename(const struct place *to, const struct flashnet_task *task)
{
	struct place from;
	int result = place_find(&from, task->other);

	if (!result && task->type == FLASHNET_TASK_LINK)
		result = linkat(from.dir, from.name, to->dir, to->name, 0);
	else if (!result)
		result = rename_at(&from, to, task->flags);
	place_release(&from);
	return result;
}

static ssize_t read_link(const struct place *place, char *target, size_t size)
{
	ssize_t length = readlinkat(place->dir, place->name, target, size - 1);

	if (length >= 0)
		target[length] = '\0';
	return length;
}

/* A directory that may not be read cannot be synced. */
static int sync_file_system(const struct place *place)
{
	int fd = openat(place->dir, place->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC), result;

	if (fd < 0)
		return 0;
	result = syncfs(fd);
	close(fd);
	return result;
}

static ssize_t act_at(const struct place *place, struct flashnet_task *task)
{
	switch (task->type) {
	case FLASHNET_TASK_READLINK:
		return read_link(place, task->buffer, task->length);
	case FLASHNET_TASK_MKDIR:
		return make_directory(place, task->attributes.mode);
	case FLASHNET_TASK_MKNOD:
		return mknodat(place->dir, place->name, task->attributes.mode, 0);
	case FLASHNET_TASK_SYMLINK:
		return symlinkat(task->other, place->dir, place->name);
	case FLASHNET_TASK_LINK:
	case FLASHNET_TASK_RENAME:
		return link_or_rename(place, task);
	case FLASHNET_TASK_COMMIT:
		return sync_file_system(place);
	case FLASHNET_TASK_SETATTR:
		return set_attributes(place, &task->attributes);
	default:
		return unlinkat(place->dir, place->name,
				task->type == FLASHNET_TASK_RMDIR ? AT_REMOVEDIR : 0);
	}
}

static int64_t run_task(struct worker *worker, struct flashnet_task *task)
{
	struct place place;
	int64_t result;

	if (task->type == FLASHNET_TASK_STAT)
		return local_stat(worker, task->path, false, &task->stat);
	if (task->type == FLASHNET_TASK_LOAD || task->type == FLASHNET_TASK_CHECKSUM)
		return local_read_task(worker, task);
	result = place_find(&place, task->path) ?: act_at(&place, task);
	if (result < 0)
		result = worker_fail_local(worker, task->path);
	place_release(&place);
	return result;
}

static bool changes_a_name(const struct flashnet_task *task)
{
	return task->type >= FLASHNET_TASK_STORE && task->type != FLASHNET_TASK_SETATTR &&
	       task->type != FLASHNET_TASK_COMMIT;
}

static int sync_names(struct worker *worker, struct flashnet_task *tasks, size_t count)
{
	struct changed_directory last = {};
	int err = 0;

	for (size_t i = 0; i < count; i++)
		if (changes_a_name(&tasks[i]) && !tasks[i].result)
			err = directory_note_change(worker, &last, tasks[i].path) ?: err;
	err = directory_sync(worker, &last) ?: err;
	for (size_t i = 0; i < count && err; i++)
		if (changes_a_name(&tasks[i]) && !tasks[i].result)
			tasks[i].result = err;
	return err;
}

/* Returns the error of the first task that has failed, whose reason is then the worker's. */
int local_batch(struct worker *worker, struct flashnet_task *tasks, size_t count)
{
	struct worker later = { .index = worker->index };
	int err = 0;

	for (size_t done = 0, end; done < count;) {
		end = done + 1;
		if (tasks[done].type == FLASHNET_TASK_STORE)
			end = done + local_store(err ? &later : worker, tasks + done, count - done);
		else
			tasks[done].result = run_task(err ? &later : worker, &tasks[done]);
		for (; done < end; done++)
			err = err ?: (int)MIN(tasks[done].result, 0);
	}
	free(later.message);
	return sync_names(worker, tasks, count) ?: err;
}
