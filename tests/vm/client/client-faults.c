// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into the flashnet command, this brings about what is hard to time. $FAULT is one of:
 *
 *   undone    the first try of each change ends in doubt, as at a reboot, and was not made
 *   done      the same, but it was made
 *   vanish    each local entry called "doomed" is removed as it is listed
 *   old       the node cannot set modes and times
 *   named     no local file system has unnamed files
 *   lost      the node stops answering as the command looks for old partials
 *   emptied   a remote file called "doomed" is emptied between its open and the search for its data
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../user/lib/include/flashnet.h"

#define REAL(function)	((typeof(&(function)))dlsym(RTLD_NEXT, #function))

static __thread bool retrying;
static __thread struct flashnet_file *doomed;

static bool fault_is(const char *name)
{
	return !strcmp(getenv("FAULT") ?: "", name);
}

static bool is_undone(void)
{
	return !retrying && fault_is("undone");
}

static int doubt(int result)
{
	if (!fault_is("undone") && !fault_is("done"))
		return result;
	retrying = !retrying;
	return retrying ? -ECONNRESET : result;
}

#define IN_DOUBT(function, ...)	doubt(is_undone() ? 0 : REAL(function)(__VA_ARGS__))

int flashnet_mkdir(struct flashnet_session *session, const char *path, unsigned int mode)
{
	return IN_DOUBT(flashnet_mkdir, session, path, mode);
}

int flashnet_rename(struct flashnet_session *session, const char *from, const char *to,
		    unsigned int flags)
{
	return IN_DOUBT(flashnet_rename, session, from, to, flags);
}

int flashnet_unlink(struct flashnet_session *session, const char *path)
{
	return IN_DOUBT(flashnet_unlink, session, path);
}

int flashnet_rmdir(struct flashnet_session *session, const char *path)
{
	return IN_DOUBT(flashnet_rmdir, session, path);
}

int flashnet_setattr(struct flashnet_session *session, const char *path,
		     const struct flashnet_attributes *attributes)
{
	if (fault_is("old"))
		return -EOPNOTSUPP;
	return IN_DOUBT(flashnet_setattr, session, path, attributes);
}

int flashnet_publish(struct flashnet_file *file, const struct flashnet_time *mtime,
		     unsigned int flags)
{
	return IN_DOUBT(flashnet_publish, file, mtime, flags);
}

int flashnet_open(struct flashnet_session *session, const char *path, unsigned int flags,
		  unsigned int mode, struct flashnet_file **file)
{
	if (fault_is("emptied") && !flags && !strcmp(basename(path), "doomed"))
		REAL(flashnet_open)(session, path, FLASHNET_O_WRITE, 0, &doomed);
	return REAL(flashnet_open)(session, path, flags, mode, file);
}

int flashnet_extents(struct flashnet_file *file, uint64_t offset, struct flashnet_extent *extents,
		     unsigned int most)
{
	if (doomed)
		flashnet_truncate(doomed, 0);
	return REAL(flashnet_extents)(file, offset, extents, most);
}

static bool looks_for_partials(const struct flashnet_task *task)
{
	return task->type == FLASHNET_TASK_STAT &&
	       !strcmp(basename(task->path), ".flashnet-partial");
}

static bool is_change(const struct flashnet_task *task)
{
	return task->type >= FLASHNET_TASK_STORE && task->type != FLASHNET_TASK_COMMIT;
}

int flashnet_batch(struct flashnet_session *session, struct flashnet_task *tasks, size_t count)
{
	bool changes = count && is_change(tasks), undone = changes && is_undone();
	bool lacking = changes && fault_is("old") && tasks->type == FLASHNET_TASK_SETATTR;
	int result = undone ? 0 : REAL(flashnet_batch)(session, tasks, count);

	if (count == 1 && fault_is("lost") && looks_for_partials(tasks)) {
		tasks->result = -ETIMEDOUT;
		return -ETIMEDOUT;
	}
	if (!lacking && (!changes || doubt(result) != -ECONNRESET))
		return result;
	result = lacking ? -EOPNOTSUPP : -ECONNRESET;
	for (size_t i = 0; i < count; i++)
		if (undone || (is_change(&tasks[i]) && !tasks[i].result))
			tasks[i].result = result;
	return result;
}

struct dirent *readdir(DIR *dir)
{
	struct dirent *entry = REAL(readdir)(dir);

	if (entry && fault_is("vanish") && !strcmp(entry->d_name, "doomed"))
		unlinkat(dirfd(dir), entry->d_name, entry->d_type == DT_DIR ? AT_REMOVEDIR : 0);
	return entry;
}

int openat(int dir, const char *path, int flags, ...)
{
	bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
	va_list arguments;
	mode_t mode;

	va_start(arguments, flags);
	mode = unnamed || (flags & O_CREAT) ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	if (unnamed && fault_is("named")) {
		errno = EOPNOTSUPP;
		return -1;
	}
	return REAL(openat)(dir, path, flags, mode);
}
