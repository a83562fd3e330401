// SPDX-License-Identifier: GPL-2.0-only
/* Opening, pre-reading, closing and removing a job's files. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "engine.h"
#include "filehash.h"

/* The mode of a file that the job creates when it opens it. */
#define LATE_FILE_MODE	0600
/* A quarter of what a connection may have open. */
#define MAX_KEPT_OPEN	1024

#define PRE_READ_CHUNK	(1U << 20)
/* The node caches a block once it has read it from flash this many times. */
#define PRE_READ_PASSES	3

static mode_t creation_mask;

/* The mask can be read only by changing it, so this does that before fio has other threads. */
static void __attribute__((constructor)) read_creation_mask(void)
{
	creation_mask = umask(0);
	umask(creation_mask);
}

unsigned int masked_mode(unsigned int mode)
{
	return mode & ~creation_mask;
}

int stat_target(struct flashnet_session *session, const char *path, struct flashnet_stat *stat)
{
	struct flashnet_file *file;
	int err = flashnet_stat(session, path, stat);

	if (err || stat->kind != FLASHNET_SYMLINK)
		return err;
	err = flashnet_open(session, path, 0, 0, &file) ?: flashnet_fstat(file, stat);
	flashnet_close(file);
	return err;
}

int open_or_create(struct flashnet_session *session, const char *path, bool write, bool create,
		   unsigned int mode, struct flashnet_file **file)
{
	int err = flashnet_open(session, path, write ? FLASHNET_O_WRITE : 0, 0, file);

	if (err != -ENOENT || !create)
		return err;
	return flashnet_open(session, path, FLASHNET_O_WRITE | FLASHNET_O_CREATE, masked_mode(mode),
			     file);
}

static int open_remote(struct thread_data *td, struct fio_file *f)
{
	bool write = (td_write(td) || td_trim(td)) && !td->o.verify_only && !read_only;
	bool create = td->o.allow_create && !read_only && (td_write(td) || td->o.create_on_open);
	struct engine *engine = td->io_ops_data;
	struct flashnet_file *file;
	struct remote_path path;
	int err;

	if (remote_path(td, f->file_name, &path))
		return 1;
	err = open_or_create(engine->session, path.text, write, create, LATE_FILE_MODE, &file);
	if (err)
		return engine_fail(td, err, "open");
	FILE_SET_ENG_DATA(f, file);
	return 0;
}

static void close_remote(struct fio_file *f)
{
	if (!flashnet_close(FILE_ENG_DATA(f)))
		FILE_SET_ENG_DATA(f, NULL);
}

/*
 * For some options, fio makes system calls of its own on @f->fd. This gives it a local file of
 * @size zeros for those.
 */
static int open_stand_in(struct thread_data *td, struct fio_file *f, uint64_t size)
{
	int fd = memfd_create("flashnet", MFD_CLOEXEC), error;

	if (fd >= 0 && !ftruncate(fd, (off_t)size)) {
		f->fd = fd;
		return 0;
	}
	error = errno;
	if (fd >= 0)
		close(fd);
	return engine_refuse(td, error, "%s: %s", f->file_name, strerror(error));
}

/* Brings the job's range into the node's cache. fio then fails if the file is too short. */
static int pre_read(struct thread_data *td, struct fio_file *f)
{
	struct flashnet_file *file = FILE_ENG_DATA(f);
	void *buffer = malloc(PRE_READ_CHUNK);
	struct flashnet_stat stat = {};
	ssize_t result;
	uint64_t end;

	if (!buffer)
		return engine_no_memory(td);
	result = flashnet_fstat(file, &stat);
	end = min(f->file_offset + f->io_size, stat.size);
	for (uint64_t at = f->file_offset; at < end && !td->terminate; at += PRE_READ_CHUNK)
		for (int pass = 0; pass < PRE_READ_PASSES && result >= 0; pass++)
			result = flashnet_pread(file, buffer,
						min(end - at, (uint64_t)PRE_READ_CHUNK), at);
	free(buffer);
	return result < 0 ? engine_fail(td, (int)result, "pre_read") :
	       open_stand_in(td, f, stat.size);
}

/* Jobs that name one file share the lock of the first to open it. */
static void share_lock(struct fio_file *f)
{
	const struct fio_file *first = add_file_hash(f);

	if (first)
		f->lock = first->lock;
}

int engine_open_file(struct thread_data *td, struct fio_file *f)
{
	struct engine *engine = td->io_ops_data;

	/* engine_setup() set this flag. If it stayed set, fio would verify nothing. */
	if (td_ioengine_flagged(td, FIO_FAKEIO)) {
		td_set_ioengine_flags(td);
		/* fio took this from the free space of a local file system. */
		td->fill_device_size = 0;
	}
	if (!FILE_ENG_DATA(f) && open_remote(td, f))
		return 1;

	/* For pre_read, fio opens each file once before it does anything else. */
	if (td->o.pre_read && engine->pre_read_files < td->o.nr_files) {
		engine->pre_read_files++;
		return pre_read(td, f);
	}
	if (td->o.fsync_on_close && open_stand_in(td, f, 0))
		return 1;
	if (td->o.file_lock_mode != FILE_LOCK_NONE)
		share_lock(f);
	return 0;
}

int engine_close_file(struct thread_data *td, struct fio_file *f)
{
	bool sync = td->o.fsync_on_close && should_fsync(td);
	int err = sync ? flashnet_sync(FILE_ENG_DATA(f)) : 0;

	if (err)
		engine_fail(td, err, "sync");
	remove_file_hash(f);
	if (f->fd >= 0)
		close(f->fd);
	f->fd = -1;

	/*
	 * The final sync reports lost writes only if the file has stayed open, so end_fsync keeps
	 * it open where it can.
	 */
	if (!td->o.end_fsync || td->o.open_files < td->o.nr_files || f->fileno >= MAX_KEPT_OPEN)
		close_remote(f);
	return -err;
}

int engine_unlink_file(struct thread_data *td, struct fio_file *f)
{
	struct engine *engine = td->io_ops_data;
	struct remote_path path;
	int err;

	if (!engine || !engine->session)
		return ENOTCONN;
	/* The next loop must not go on with the file that was kept open. */
	if (!fio_file_open(f))
		close_remote(f);
	if (remote_path(td, f->file_name, &path))
		return ENAMETOOLONG;
	err = flashnet_unlink(engine->session, path.text);
	/* At the end, fio removes each file twice and ignores any failure. */
	if (err && err != -ENOENT)
		log_err("flashnet: %s\n", flashnet_last_error());
	return -err;
}
