// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes a job's directories and files on the node before it starts, as fio would make local ones.
 */
#include "engine.h"

#define LAYOUT_CHUNK	(4ULL << 20)
#define DIRECTORY_MODE	0700
#define FILE_MODE	0644

struct layout {
	struct thread_data *td;
	struct flashnet_session *session;
	struct remote_path parent;	/* the latest directory that was seen to exist */
	bool is_full;			/* fill_device has used up the space */
};

/* Makes @path and the directories above it, but for the export. */
static int make_directory(struct flashnet_session *session, char *path)
{
	char *slash = strrchr(path, '/');
	struct flashnet_stat stat;
	int err = flashnet_stat(session, path, &stat);

	if (err != -ENOENT || !slash)
		return err;
	*slash = '\0';
	err = make_directory(session, path);
	*slash = '/';
	err = err ?: flashnet_mkdir(session, path, masked_mode(DIRECTORY_MODE));
	return err == -EEXIST ? 0 : err;
}

static int make_parent(struct layout *layout, struct remote_path *path)
{
	char *slash = strrchr(path->text, '/');
	int err;

	/* A client cannot make an export. */
	if (!slash)
		return -ENOENT;
	*slash = '\0';
	if (read_only || !strcmp(path->text, layout->parent.text))
		return 0;
	err = make_directory(layout->session, path->text);
	layout->parent = *path;
	return err;
}

/* Sets the size of @f. A missing file has size 0, and its directory is made here. */
static int measure(struct layout *layout, struct fio_file *f)
{
	struct flashnet_stat stat;
	struct remote_path path;
	int err;

	if (remote_path(layout->td, f->file_name, &path))
		return 1;
	err = stat_target(layout->session, path.text, &stat);
	if (!err && stat.kind != FLASHNET_FILE)
		return engine_refuse(layout->td, stat.kind == FLASHNET_DIRECTORY ? EISDIR : EINVAL,
				     "%s: not a regular file on the node", f->file_name);
	/* fio may have taken the type from a local file of the same name. */
	f->filetype = FIO_TYPE_FILE;
	f->real_file_size = err ? 0 : stat.size;
	if (err == -ENOENT)
		err = make_parent(layout, &path);
	return err ? engine_fail(layout->td, err, "stat") : 0;
}

static int keep_sizes(struct thread_data *td)
{
	return 0;
}

/*
 * fio works out how large the files must be only after the engine's setup. To learn it before, this
 * has fio set up a copy of the job, which leaves the answers in each real_file_size.
 */
static int plan_sizes(struct thread_data *td)
{
	struct ioengine_ops planner = { .name = ioengine.name, .setup = keep_sizes };
	struct thread_data *copy = malloc(sizeof(*copy));
	int failed;

	if (!copy)
		return engine_no_memory(td);
	*copy = *td;
	copy->io_ops = &planner;
	failed = setup_files(copy);
	if (copy->error)
		td_verror(td, copy->error, "setup");
	free(copy);
	return failed;
}

/* The data is what fio would write, which it makes a block at a time. */
static void fill_chunk(struct thread_data *td, char *buffer, uint64_t length)
{
	for (uint64_t at = 0, block; at < length; at += block) {
		block = min(length - at, (uint64_t)td->o.max_bs[DDIR_WRITE]);
		fill_io_buffer(td, buffer + at, block, block);
	}
}

static int write_data(struct layout *layout, struct flashnet_file *file, uint64_t offset,
		      uint64_t end)
{
	struct thread_data *td = layout->td;
	uint64_t block = td->o.max_bs[DDIR_WRITE];
	uint64_t chunk = block < LAYOUT_CHUNK ? LAYOUT_CHUNK / block * block : block;
	char *buffer = malloc(chunk);
	ssize_t written = 0;

	if (!buffer)
		return engine_no_memory(td);
	while (offset < end && written >= 0 && !td->terminate) {
		uint64_t length = min(end - offset, chunk);

		fill_chunk(td, buffer, length);
		written = flashnet_pwrite(file, buffer, length, offset);
		if (written >= 0) {
			offset += written;
		} else if (td->o.fill_device && (written == -ENOSPC || written == -EDQUOT)) {
			/* Single blocks may still fit. */
			layout->is_full = true;
			end = chunk == block ? offset : end;
			chunk = block;
			written = 0;
		}
	}
	free(buffer);
	return written < 0 ? engine_fail(td, (int)written, "lay out") : 0;
}

static int allocate(struct thread_data *td, struct flashnet_file *file, uint64_t size)
{
	int err;

	if (td->o.fill_device || td->o.fallocate_mode == FIO_FALLOCATE_NONE)
		return 0;
	if (td->o.fallocate_mode == FIO_FALLOCATE_TRUNCATE) {
		err = flashnet_truncate(file, size);
		return err ? engine_fail(td, err, "truncate") : 0;
	}
	/* fio goes on without the space, as the job may not use it all. */
	if (flashnet_reserve(file, size) && td->o.fallocate_mode == FIO_FALLOCATE_POSIX)
		log_err("flashnet: fallocate=posix: %s\n", flashnet_last_error());
	return 0;
}

/* Reads of holes would never reach flash, and trims would find nothing to free. */
static bool needs_data(const struct thread_data *td)
{
	if (td_read(td) || !td_write(td))
		return true;
	return td->o.overwrite && !td->o.file_append;
}

/* A file that is too short is made anew, unless the job only appends or trims. */
static bool starts_afresh(const struct thread_data *td)
{
	return td_read(td) || (td_write(td) && !td->o.file_append);
}

static int fill_file(struct layout *layout, struct flashnet_file *file, uint64_t from,
		     uint64_t size)
{
	struct thread_data *td = layout->td;
	int err;

	if (allocate(td, file, size))
		return 1;
	if (!needs_data(td))
		return 0;
	if (write_data(layout, file, from, size))
		return 1;
	err = td->o.create_fsync && !td->terminate ? flashnet_sync(file) : 0;
	return err ? engine_fail(td, err, "sync") : 0;
}

/* Grows @f from its real_file_size to @size. */
static int extend(struct layout *layout, struct fio_file *f, uint64_t size)
{
	struct thread_data *td = layout->td;
	struct flashnet_file *file;
	struct remote_path path;
	int err = 0, failed;
	bool replace;

	if (remote_path(td, f->file_name, &path))
		return 1;
	if (read_only) {
		log_err("flashnet: %s is too short, and stays so in a read-only run\n", path.text);
		return 0;
	}
	/* A file that is an export cannot be replaced, and keeps what it holds. */
	replace = starts_afresh(td) && strchr(path.text, '/');
	if (replace && !td->o.allow_create)
		return engine_refuse(td, ENOENT, "%s must be made, but allow_file_create=0",
				     path.text);
	if (replace)
		err = flashnet_unlink(layout->session, path.text);
	if (!err || err == -ENOENT)
		err = open_or_create(layout->session, path.text, true, td->o.allow_create,
				     FILE_MODE, &file);
	if (err) {
		log_err("flashnet: the job needs '%s' to have %llu bytes, but it has %llu\n",
			path.text, (unsigned long long)size, (unsigned long long)f->real_file_size);
		return engine_fail(td, err, "create");
	}

	failed = fill_file(layout, file, replace ? 0 : f->real_file_size, size);
	flashnet_close(file);
	/*
	 * Remove an unfinished file. It has its full size, so the next run would take it for
	 * complete.
	 */
	if (td->terminate && replace)
		flashnet_unlink(layout->session, path.text);
	return failed;
}

/* @sizes has room for a number for each file. */
static int extend_files(struct layout *layout, uint64_t *sizes)
{
	struct thread_data *td = layout->td;
	unsigned int i, count = 0;
	struct fio_file *f;

	for_each_file(td, f, i)
		sizes[i] = f->real_file_size;
	if (plan_sizes(td))
		return 1;
	/* From the old sizes, fio will come to the same plan again. */
	for_each_file(td, f, i) {
		uint64_t planned = f->real_file_size;

		f->real_file_size = sizes[i];
		sizes[i] = planned;
		count += planned > f->real_file_size;
	}
	if (!count || td->o.create_on_open)
		return 0;

	if (output_format & FIO_OUTPUT_NORMAL)
		log_info("%s: Laying out %u IO file%s\n", td->o.name, count, count == 1 ? "" : "s");
	for_each_file(td, f, i)
		if (sizes[i] > f->real_file_size && extend(layout, f, sizes[i]))
			return 1;
	return 0;
}

static int measure_files(struct layout *layout)
{
	struct fio_file *f;
	unsigned int i;

	for_each_file(layout->td, f, i)
		if (measure(layout, f))
			return 1;
	return 0;
}

static int lay_out(struct layout *layout)
{
	struct thread_data *td = layout->td;
	uint64_t *sizes = calloc(td->o.nr_files + 1, sizeof(*sizes));
	int failed;

	if (!sizes)
		return engine_no_memory(td);
	failed = measure_files(layout) || extend_files(layout, sizes);
	free(sizes);
	if (failed || !layout->is_full || td_write(td))
		return failed;

	/* The job reads as much as there was room for. */
	td->o.size = 0;
	td->o.file_size_low = 0;
	td->o.file_size_high = 0;
	return measure_files(layout);
}

int engine_setup(struct thread_data *td)
{
	struct layout layout = { .td = td };
	int failed;

	if (engine_refuse_unsupported(td) || engine_connect(td, &layout.session))
		return 1;
	/*
	 * With this flag, fio assumes that the files have their planned sizes. Opening a file
	 * clears it.
	 */
	td->flags |= (unsigned long long)FIO_FAKEIO << TD_ENG_FLAG_SHIFT;
	failed = lay_out(&layout);
	flashnet_disconnect(layout.session);
	return failed;
}
