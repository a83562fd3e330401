// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The blocking calls on names and files: each starts a name operation, and waits for it. */
#include "names.h"
#include "session/file.h"
#include "session/session.h"

int flashnet_stat(struct flashnet_session *session, const char *path, struct flashnet_stat *stat)
{
	return name_op_wait(start_stat(session, path, stat));
}

int flashnet_setattr(struct flashnet_session *session, const char *path,
		     const struct flashnet_attributes *attributes)
{
	return name_op_wait(start_setattr(session, path, attributes));
}

int flashnet_mkdir(struct flashnet_session *session, const char *path, unsigned int mode)
{
	return name_op_wait(start_mkdir(session, path, mode));
}

int flashnet_rename(struct flashnet_session *session, const char *from, const char *to,
		    unsigned int flags)
{
	return name_op_wait(start_rename(session, from, to, flags));
}

int flashnet_unlink(struct flashnet_session *session, const char *path)
{
	return name_op_wait(start_unlink(session, path));
}

int flashnet_rmdir(struct flashnet_session *session, const char *path)
{
	return name_op_wait(start_rmdir(session, path));
}

int flashnet_opendir(struct flashnet_session *session, const char *path,
		     struct flashnet_dir **result)
{
	struct flashnet_dir *dir = listing_new(session, path);
	int err = dir ? name_op_wait(start_list(dir)) : fail_no_memory();

	if (err)
		flashnet_closedir(dir);
	*result = err ? NULL : dir;
	return err;
}

int flashnet_readdir(struct flashnet_dir *dir, const struct flashnet_dirent **entry)
{
	for (;;) {
		int result = listing_next(dir, entry);

		if (result != -EAGAIN)
			return result;
		result = name_op_wait(start_list(dir));
		if (result)
			return result;
	}
}

int flashnet_open(struct flashnet_session *session, const char *path, unsigned int flags,
		  unsigned int mode, struct flashnet_file **file)
{
	return name_op_wait(start_open(session, path, flags, mode, file));
}

int flashnet_close(struct flashnet_file *file)
{
	/* A forked child's copy of the file is freed with its copy of the session. */
	if (!file || session_is_inherited(file->session))
		return 0;
	return name_op_wait(start_close(file));
}

int flashnet_fstat(struct flashnet_file *file, struct flashnet_stat *stat)
{
	return name_op_wait(start_fstat(file, stat));
}

int flashnet_fsetattr(struct flashnet_file *file, const struct flashnet_attributes *attributes)
{
	return name_op_wait(start_fsetattr(file, attributes));
}

int flashnet_truncate(struct flashnet_file *file, uint64_t size)
{
	return name_op_wait(start_truncate(file, size));
}

int flashnet_reserve(struct flashnet_file *file, uint64_t size)
{
	return name_op_wait(start_reserve(file, size));
}

int flashnet_punch(struct flashnet_file *file, uint64_t offset, uint64_t length)
{
	return name_op_wait(start_punch(file, offset, length));
}

int flashnet_publish(struct flashnet_file *file, const struct flashnet_time *mtime,
		     unsigned int flags)
{
	return name_op_wait(start_publish(file, mtime, flags));
}

int flashnet_extents(struct flashnet_file *file, uint64_t offset, struct flashnet_extent *extents,
		     unsigned int most)
{
	return name_op_wait(start_extents(file, offset, extents, most));
}
