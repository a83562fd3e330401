// SPDX-License-Identifier: GPL-2.0-only
/*
 * Uploads one file. It is written without a name on the node, and published once it is whole. If
 * its directory forbids that, it is overwritten in place, as cp would do.
 */
#include "copy.h"

struct upload {
	struct worker *worker;
	const char *path;
	struct source source;
	bool named;			/* the source is not standard input */
	bool in_new_directory;		/* so nothing can be at @path yet */
	struct flashnet_stat old;	/* what is at @path; its kind is 0 if nothing is */
	bool in_place;
};

static int examine_old(struct upload *upload)
{
	struct worker *worker = upload->worker;
	int err = upload->in_new_directory ? -ENOENT :
		  node_stat(worker, upload->path, &upload->old);

	if (err) {
		upload->old.kind = 0;
		return err == -ENOENT ? 0 : err;
	}
	if (settings.no_clobber)
		return worker_fail_remote(worker, -EEXIST, upload->path, "the name already exists");
	if (upload->old.kind == FLASHNET_DIRECTORY)
		return worker_fail_remote(worker, -EISDIR, upload->path, "is a directory");
	/* The node opens no device or pipe, and a file must not take its place. */
	if (upload->old.kind == FLASHNET_SPECIAL)
		return worker_fail_remote(worker, -ENXIO, upload->path, "not a regular file");
	return 0;
}

/*
 * The node narrows this mode to what the old file allows. Data from a pipe keeps the old file's
 * mode.
 */
static mode_t choose_mode(const struct upload *upload)
{
	if (S_ISREG(upload->source.stat.st_mode))
		return upload->source.stat.st_mode & 0777;
	if (upload->old.kind == FLASHNET_FILE && !settings.keep_mode)
		return upload->old.mode & 0777;
	return (upload->named ? upload->source.stat.st_mode & 0777 : 0666) & ~settings.umask;
}

static struct flashnet_time mtime_of(const struct source *source)
{
	return (struct flashnet_time){ source->stat.st_mtim.tv_sec, source->stat.st_mtim.tv_nsec };
}

/*
 * Returns the @result of a call that needs the right to change the directory. If that right is
 * lacking, the next attempt writes in place.
 */
static int check_replacing(struct upload *upload, int result)
{
	upload->in_place = (result == -EACCES || result == -EPERM) &&
			   upload->old.kind == FLASHNET_FILE;
	return worker_check(upload->worker, result);
}

/*
 * If the node reboots during this request, it cannot tell afterwards whether it had published the
 * file. Usually the file is then just sent again. But a pipe's data may be gone by then, and with
 * -n the file would count as somebody else's. In those cases this looks whether the name leads to
 * the file.
 */
static int publish(struct upload *upload, struct flashnet_file *file)
{
	const struct source *source = &upload->source;
	const struct flashnet_time mtime = mtime_of(source);
	unsigned int flags = (settings.no_clobber ? FLASHNET_NO_REPLACE : 0) |
			     (settings.keep_mode ? FLASHNET_KEEP_MODE : 0);
	bool must_know = source->start < 0 || settings.no_clobber;
	struct worker *worker = upload->worker;
	struct flashnet_stat own;
	int err = must_know ? worker_check(worker, flashnet_fstat(file, &own)) : 0;

	/* The same Ctrl-C may have ended a pipe's writer, whose data then only seems whole. */
	err = err ?: interrupt_check(worker);
	if (err)
		return err;
	err = check_replacing(upload, flashnet_publish(file, S_ISREG(source->stat.st_mode) ?
							     &mtime : NULL, flags));
	if (err != -ECONNRESET || !must_know)
		return err;
	err = node_has(worker, upload->path, &own);
	if (!err)
		return worker_fail_remote(worker, -ESTALE, upload->path,
					  "the node lost the file before it had its name");
	return MIN(err, 0);
}

static int replace(struct upload *upload)
{
	struct source *source = &upload->source;
	struct worker *worker = upload->worker;
	struct flashnet_file *file;
	int err = check_replacing(upload, flashnet_open(worker->session, upload->path,
							FLASHNET_O_TEMPORARY, choose_mode(upload),
							&file));

	if (err)
		return err;
	/* Writes are fastest when they need not grow the file. */
	if (source->sized)
		err = worker_check(worker, flashnet_truncate(file, source->stat.st_size -
								   source->start));
	err = err ?: source_send(worker, source, file) ?: publish(upload, file);
	flashnet_close(file);
	return err;
}

/* Others can read this file meanwhile, so it grows only with its data. */
static int overwrite(struct upload *upload)
{
	struct source *source = &upload->source;
	struct flashnet_attributes time = { .set = FLASHNET_SET_MTIME, .mtime = mtime_of(source) };
	struct worker *worker = upload->worker;
	struct flashnet_file *file;
	int err;

	if (is_local_twin(&source->stat, &upload->old))
		return worker_fail_remote(worker, -EINVAL, upload->path, "is the source itself");
	err = worker_check(worker, flashnet_open(worker->session, upload->path,
						 FLASHNET_O_WRITE | FLASHNET_O_TRUNCATE, 0, &file));
	if (err)
		return err;
	err = source_send(worker, source, file) ?:
	      worker_check(worker, flashnet_truncate(file, source->position)) ?:
	      worker_check(worker, flashnet_sync(file));
	/*
	 * Setting the time fails unless the client owns the file, which is no error. After a
	 * failure the file may mix two versions, so it is emptied.
	 */
	if (!err && S_ISREG(source->stat.st_mode))
		flashnet_fsetattr(file, &time);
	else if (err && !worker->lost)
		flashnet_truncate(file, 0);
	flashnet_close(file);
	return err;
}

static int attempt(struct upload *upload)
{
	int err = source_begin(upload->worker, &upload->source) ?: examine_old(upload);

	if (err)
		return err;
	interrupt_defer();
	err = upload->in_place ? overwrite(upload) : replace(upload);
	interrupt_allow();
	return err;
}

static int run(struct upload *upload)
{
	struct source *source = &upload->source;

	for (int attempts = 1;; attempts++) {
		bool in_place = upload->in_place, again;
		int err = attempt(upload);

		if (!err) {
			progress_count_file(source->position);
			return 0;
		}
		/*
		 * A file that is written in place survives the node's reboot, but its sync then
		 * fails with -EIO for the lost writes.
		 */
		again = worth_repeating(err) || (in_place ? err == -EIO : upload->in_place);
		if (!source_rewind(source) || !again || attempts == MAX_ATTEMPTS)
			return err;
	}
}

/* Returns a descriptor. A file in a tree may have become a link or a pipe since it was listed. */
static int open_source(struct worker *worker, const struct item *item, const char *path)
{
	struct stat status;
	int fd;

	if (item->stat.kind == FLASHNET_FILE) {
		fd = open_path(path, O_RDONLY | (item->parent ? O_NOFOLLOW | O_NONBLOCK : 0));
		/* The open has asked the holder of a lease to give it up. Now wait for that. */
		if (fd < 0 && errno == EWOULDBLOCK)
			fd = open_path(path, O_RDONLY | O_NOFOLLOW);
		if (fd < 0)
			return worker_fail_local(worker, path);
		if (!item->parent || (!fstat(fd, &status) && S_ISREG(status.st_mode)))
			return fd;
		close(fd);
	}
	return worker_fail(worker, -ENXIO, "%s: not copied: not a regular file", path);
}

int upload_file(struct worker *worker, struct item *item)
{
	char *local = item->parent || item->local ? item_local_path(item) : NULL;
	char *remote = item_remote_path(item);
	struct upload upload = {
		.worker = worker,
		.path = remote,
		.named = local,
		.in_new_directory = item->parent && item->parent->created,
	};
	int fd = local ? open_source(worker, item, local) : STDIN_FILENO, err = fd;

	if (fd >= 0) {
		source_init(&upload.source, fd, local ?: "standard input");
		err = run(&upload);
		if (local)
			close(fd);
	}
	free(remote);
	free(local);
	return err;
}
