// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies one file to a node. It is written without a name or as a partial, and published once it is
 * whole. If its directory forbids that, it is overwritten in place, as cp would do.
 *
 * Two commands that copy the same version to the same name share a partial. That does no harm,
 * because each writes only that version's bytes, and neither takes any away.
 */
#include "transfer.h"

struct upload {
	struct worker *worker;
	const struct item *item;
	char *path;
	struct source source;
	bool named;			/* the source is not standard input */
	struct flashnet_stat old;	/* what is at @path; its kind is 0 if nothing is */
	struct partial partial;
	bool starts_over;		/* it keeps no partial */
	bool in_place;
};

static int examine_old(struct upload *upload)
{
	const struct item *item = upload->item;
	struct worker *worker = upload->worker;
	int err = item->parent && item->parent->created && !item->doubted ? -ENOENT :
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
	if (upload->old.kind == FLASHNET_SPECIAL && !settings.mirrors)
		return worker_fail_remote(worker, -ENXIO, upload->path, "not a regular file");
	return 0;
}

static bool is_regular(const struct source *source)
{
	return source->fetch.stat.kind == FLASHNET_FILE;
}

/*
 * The node narrows this mode to what the old file allows. Data from a pipe keeps the old file's
 * mode.
 */
static mode_t choose_mode(const struct upload *upload)
{
	mode_t own = upload->source.fetch.stat.mode & ACCESSPERMS;

	if (is_regular(&upload->source))
		return own;
	if (upload->old.kind == FLASHNET_FILE && !settings.keep_mode)
		return upload->old.mode & ACCESSPERMS;
	return (upload->named ? own : DEFFILEMODE) & ~settings.umask;
}

static struct flashnet_time time_of(const struct source *source)
{
	return (struct flashnet_time){ source->fetch.stat.mtime_sec, source->fetch.stat.mtime_nsec };
}

/*
 * Returns the @result of a call that needs the right to change the directory. If that right is
 * lacking, the next attempt writes in place.
 */
static int check_replacing(struct upload *upload, int result)
{
	upload->in_place = (result == -EACCES || result == -EPERM) &&
			   upload->old.kind == FLASHNET_FILE && !settings.mirrors;
	return worker_check(upload->worker, result);
}

/* A partial must let its owner in, and a default ACL may have taken bits from any new file. */
static int settle_mode(struct upload *upload, const struct flashnet_stat *own)
{
	mode_t mode = choose_mode(upload), fixed = settings.exact ? ACCESSPERMS : S_IRWXU;
	const struct flashnet_attributes attributes = {
		.set = FLASHNET_SET_MODE,
		.mode = (mode & fixed) | (own->mode & ACCESSPERMS & ~fixed),
	};

	if (!(settings.exact || upload->source.shared) || attributes.mode == own->mode)
		return 0;
	return worker_check(upload->worker, flashnet_fsetattr(upload->source.to, &attributes));
}

static int give_name(struct upload *upload)
{
	const struct source *source = &upload->source;
	const struct flashnet_time time = time_of(source), *mtime = is_regular(source) ? &time : NULL;
	unsigned int flags = (settings.no_clobber ? FLASHNET_NO_REPLACE : 0) |
			     (settings.keep_mode ? FLASHNET_KEEP_MODE : 0);
	int err = source->shared ? flashnet_publish_as(source->to, upload->path, mtime, flags) :
				   flashnet_publish(source->to, mtime, flags);

	/* Another command has taken the partial away, and might do so again. */
	upload->starts_over |= err == -ESTALE;
	return check_replacing(upload, err);
}

/*
 * If the node reboots during this request, it cannot tell afterwards whether it had published the
 * file. Usually the file is then just sent again. But a pipe's data may be gone by then, a large
 * file takes long, and with -n it would count as somebody else's. In those cases this looks whether
 * the name leads to the file.
 */
static int publish(struct upload *upload)
{
	const struct source *source = &upload->source;
	bool must_know = source->start < 0 || source->shared || settings.no_clobber ||
			 settings.exact;
	struct worker *worker = upload->worker;
	struct flashnet_stat own;
	int err = !must_know ? 0 :
		  worker_check(worker, flashnet_fstat(source->to, &own)) ?: settle_mode(upload, &own);

	/* The same Ctrl-C may have ended a pipe's writer, whose data then only seems whole. */
	err = err ?: interrupt_check(worker);
	if (err)
		return err;
	err = give_name(upload);
	if (err != -ECONNRESET || !must_know)
		return err;
	err = node_has(worker, upload->path, &own);
	if (!err)
		return worker_fail_remote(worker, -ESTALE, upload->path,
					  "the node lost the file before it had its name");
	return MIN(err, 0);
}

/*
 * Leaves @upload->source.to NULL where no partial can be kept. Another job may remove the directory
 * of partials while it is still empty.
 */
static void open_partial(struct upload *upload)
{
	struct source *source = &upload->source;
	struct worker *worker = upload->worker;
	int attempts = 0, err;

	do {
		partial_release(worker, &upload->partial, false);
		err = partial_prepare_file(worker, &upload->partial, upload->path,
					   version_of(&source->fetch.stat)) ?:
		      worker_check(worker, flashnet_open(worker->session, upload->partial.path,
							 FLASHNET_O_WRITE | FLASHNET_O_CREATE,
							 choose_mode(upload) | S_IRUSR | S_IWUSR,
							 &source->to));
	} while ((err == -ENOENT || worth_repeating(err)) && ++attempts < MAX_ATTEMPTS);
	if (!err && node_can_resume(source->to) &&
	    (!source->fetch.from.file || node_can_resume(source->fetch.from.file)))
		return;
	flashnet_close(source->to);
	source->to = NULL;
	partial_release(worker, &upload->partial, !err || err == -EACCES);
}

static int open_new(struct upload *upload)
{
	struct source *source = &upload->source;
	struct worker *worker = upload->worker;

	if (source->sized && !source->start && source->fetch.stat.size >= RESUMABLE_SIZE &&
	    !upload->starts_over)
		open_partial(upload);
	source->shared = source->to;
	source->synced_at = clock_seconds();
	if (source->shared)
		return leftover_examine(&source->leftover,
					&(struct open_file){ worker, upload->path, source->to },
					&source->fetch.from, source->fetch.stat.size);
	if (worker->lost)
		return -ETIMEDOUT;
	return check_replacing(upload, flashnet_open(worker->session, upload->path,
						     FLASHNET_O_TEMPORARY, choose_mode(upload),
						     &source->to));
}

static int replace(struct upload *upload)
{
	struct source *source = &upload->source;
	int err = open_new(upload);

	/* Writes are fastest when they need not grow the file. */
	if (!err && source->sized)
		err = worker_check(upload->worker,
				   flashnet_truncate(source->to,
						     source->fetch.stat.size - source->start));
	return err ?: source->send(source) ?: publish(upload);
}

static bool is_source_itself(const struct upload *upload)
{
	const struct source *source = &upload->source;

	return source->fetch.from.file ? same_file(&source->fetch.stat, &upload->old) :
					 is_local_twin(&source->status, &upload->old);
}

/* Others can read this file meanwhile, so it grows only with its data. */
static int overwrite(struct upload *upload)
{
	struct source *source = &upload->source;
	struct flashnet_attributes time = { .set = FLASHNET_SET_MTIME, .mtime = time_of(source) };
	struct worker *worker = upload->worker;
	int err;

	if (is_source_itself(upload))
		return worker_fail_remote(worker, -EINVAL, upload->path, "is the source itself");
	err = worker_check(worker, flashnet_open(worker->session, upload->path,
						 FLASHNET_O_WRITE | FLASHNET_O_TRUNCATE, 0,
						 &source->to));
	if (err)
		return err;
	err = source->send(source) ?:
	      worker_check(worker, flashnet_truncate(source->to, source->position)) ?:
	      worker_check(worker, flashnet_sync(source->to));
	/*
	 * Setting the time fails unless the client owns the file, which is no error. After a
	 * failure the file may mix two versions, so it is emptied.
	 */
	if (!err && is_regular(source))
		flashnet_fsetattr(source->to, &time);
	else if (err && !worker->lost)
		flashnet_truncate(source->to, 0);
	return err;
}

static int attempt(struct upload *upload)
{
	struct source *source = &upload->source;
	int err;

	source->shared = false;
	interrupt_defer();
	err = source->begin(source) ?: examine_old(upload) ?:
	      upload->in_place ? overwrite(upload) : replace(upload);
	flashnet_close(source->to);
	source->to = NULL;
	fetch_close(&source->fetch);
	leftover_forget(&source->leftover);
	interrupt_allow();
	return err;
}

static int attempt_repeatedly(struct upload *upload)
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
		 * A file that has a name survives the node's reboot, but then fails with -EIO for
		 * the lost writes.
		 */
		again = worth_repeating(err) || ((in_place || source->shared) && err == -EIO) ||
			(!in_place && upload->in_place);
		if (!source_rewind(source) || !again || attempts == MAX_ATTEMPTS)
			return err;
	}
}

static int run(struct upload *upload)
{
	int err;

	upload->path = item_destination(upload->item);
	upload->partial.side = &node_side;
	err = attempt_repeatedly(upload);
	partial_release(upload->worker, &upload->partial, err && err != -ECONNRESET);
	free(upload->path);
	return err;
}

/* Returns a descriptor. A file in a tree may have become a link or a pipe since it was listed. */
static int open_source(struct worker *worker, const struct item *item, const char *path)
{
	int strict = item->parent && !settings.dereference ? O_NOFOLLOW : 0;
	int fd = open_path(path, O_RDONLY | strict | (item->parent ? O_NONBLOCK : 0));
	struct stat status;

	/* The open has asked the holder of a lease to give it up. Now wait for that. */
	if (fd < 0 && errno == EWOULDBLOCK)
		fd = open_path(path, O_RDONLY | strict);
	if (fd < 0)
		return worker_fail_local(worker, path);
	if (!item->parent || (!fstat(fd, &status) && S_ISREG(status.st_mode)))
		return fd;
	close(fd);
	return worker_fail(worker, -ENXIO, "%s: not copied: not a regular file", path);
}

int upload_file(struct worker *worker, struct item *item)
{
	char *local = item_source(item);
	struct upload upload = { .worker = worker, .item = item, .named = local };
	int fd = local ? open_source(worker, item, local) : STDIN_FILENO, err = fd;

	if (fd >= 0) {
		source_init(&upload.source, worker, fd, local ?: "standard input");
		err = run(&upload);
		if (local)
			close(fd);
	}
	free(local);
	return err;
}

/* Within a node, the bytes are checked only after they are written, so no partial can be shared. */
int relay_file(struct worker *worker, struct item *item)
{
	struct upload upload = { .worker = worker, .item = item, .starts_over = !worker->source };
	char *path = item_source(item);
	int err;

	relay_init(&upload.source, worker, path);
	err = run(&upload);
	free(path);
	return err;
}
