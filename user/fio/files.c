// SPDX-License-Identifier: GPL-2.0-only
/* A job's files: creating them as fio would local ones, opening and closing them. */
#include <sys/mman.h>

#include "engine.h"

#define LAYOUT_CHUNK	(4U << 20)
#define NEW_FILE_MODE	0644

static bool changes_files(const struct thread_data *td)
{
	return (td_write(td) || td_trim(td)) && !td->o.verify_only && !read_only;
}

/* How large the job needs @f to be, given its present size in @f->real_file_size. */
static uint64_t needed_size(struct thread_data *td, struct fio_file *f)
{
	const struct thread_options *o = &td->o;
	uint64_t share = o->size / o->nr_files;

	if (o->file_append)
		return 0;
	if (o->file_size_low)
		return f->real_file_size >= o->file_size_low ? 0 : o->file_size_high;
	if (!share)
		return 0;
	if (o->size - share * o->nr_files >= td_min_bs(td))
		share += td_min_bs(td);
	return get_start_offset(td, f) + share;
}

/* Reads of holes would never reach flash, so a job that reads gets real data. */
static int lay_out(struct thread_data *td, struct flashnet_file *file, uint64_t offset,
		   uint64_t end)
{
	void *buffer = malloc(LAYOUT_CHUNK);
	ssize_t written = 0;

	if (!buffer) {
		td_verror(td, ENOMEM, "lay out");
		return 1;
	}
	for (; offset < end && written >= 0 && !td->terminate; offset += written) {
		size_t length = min(end - offset, (uint64_t)LAYOUT_CHUNK);

		fill_io_buffer(td, buffer, length, length);
		written = flashnet_pwrite(file, buffer, length, offset);
	}
	free(buffer);
	return written < 0 ? engine_fail(td, (int)written, "lay out") : 0;
}

static int extend(struct thread_data *td, struct flashnet_session *session, struct fio_file *f,
		  uint64_t size)
{
	unsigned int flags = FLASHNET_O_WRITE | (td->o.allow_create ? FLASHNET_O_CREATE : 0);
	struct flashnet_file *file;
	int err = flashnet_open(session, f->file_name, flags, NEW_FILE_MODE, &file);

	if (err) {
		log_err("flashnet: the job needs '%s' to have %llu bytes, but it has %llu\n",
			f->file_name, (unsigned long long)size,
			(unsigned long long)f->real_file_size);
		return engine_fail(td, err, "create");
	}
	if (td_read(td) || td_trim(td) || td->o.overwrite) {
		if (output_format & FIO_OUTPUT_NORMAL)
			log_info("%s: Laying out IO file (%s / %lluMiB)\n", td->o.name, f->file_name,
				 (unsigned long long)size >> 20);
		if (lay_out(td, file, f->real_file_size, size))
			return 1;
	} else {
		err = flashnet_truncate(file, size);
	}
	if (!err && td->o.create_fsync)
		err = flashnet_sync(file);
	if (err)
		return engine_fail(td, err, "extend");
	flashnet_close(file);
	f->real_file_size = size;
	return 0;
}

static int prepare_file(struct thread_data *td, struct flashnet_session *session,
			struct fio_file *f)
{
	struct flashnet_stat stat = {};
	int err = flashnet_stat(session, f->file_name, &stat);
	uint64_t size;

	/* fio has looked at a local file of this name, if there is one. */
	f->filetype = FIO_TYPE_FILE;
	f->real_file_size = stat.size;
	size = needed_size(td, f);
	if (err && (err != -ENOENT || read_only || !(size || td->o.file_append)))
		return engine_fail(td, err, "stat");
	if ((err || size > stat.size) && !read_only && extend(td, session, f, size))
		return 1;
	fio_file_set_size_known(f);
	return 0;
}

/* This runs before fio forks, which RDMA devices do not survive. So it always uses tcp. */
int engine_setup(struct thread_data *td)
{
	struct flashnet_session *session;
	int failed = engine_connect(td, "tcp", &session);

	if (failed)
		return failed;
	for (unsigned int i = 0; i < td->o.nr_files && !failed; i++)
		failed = prepare_file(td, session, td->files[i]);
	flashnet_disconnect(session);
	return failed;
}

int engine_open_file(struct thread_data *td, struct fio_file *f)
{
	struct flashnet_file *file = FILE_ENG_DATA(f);
	struct engine *engine = td->io_ops_data;
	int err;

	if (!file) {
		err = flashnet_open(engine->session, f->file_name,
				    changes_files(td) ? FLASHNET_O_WRITE : 0, 0, &file);
		if (err)
			return engine_fail(td, err, "open");
		FILE_SET_ENG_DATA(f, file);
	}
	if (td->o.file_append)
		f->real_file_size = f->file_offset + f->io_size;
	/* For this option fio calls fsync() itself, on a descriptor that must take it. */
	if (td->o.fsync_on_close)
		f->fd = memfd_create("flashnet", MFD_CLOEXEC);
	return 0;
}

int engine_close_file(struct thread_data *td, struct fio_file *f)
{
	struct flashnet_file *file = FILE_ENG_DATA(f);
	int err = td->o.fsync_on_close ? flashnet_sync(file) : 0;

	if (err)
		engine_fail(td, err, "sync");
	if (f->fd >= 0)
		close(f->fd);
	f->fd = -1;

	/* Only a file that stays open can tell the final sync of writes lost before it. */
	if (!(td->o.end_fsync && td->o.open_files >= td->o.nr_files) && !flashnet_close(file))
		FILE_SET_ENG_DATA(f, NULL);
	return -err;
}

int engine_unlink_file(struct thread_data *td, struct fio_file *f)
{
	struct engine *engine = td->io_ops_data;

	return engine ? -flashnet_unlink(engine->session, f->file_name) : ENOTCONN;
}
