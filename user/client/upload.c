// SPDX-License-Identifier: GPL-2.0-only
/* Writes a file that has no name on the node, and publishes it once it is whole. */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client.h"

struct upload {
	struct worker *worker;
	const char *path;
	struct flashnet_file *file;
	int fd;
	const char *local_name;
	struct stat stat;
	bool stream;		/* of unknown length, and can be read only once */
	uint64_t position;	/* up to which data has been queued */
};

/* A slow producer must not hold up the writes that are under way. */
static int await_input(struct upload *upload)
{
	struct pollfd fds[] = {
		{ .fd = upload->fd, .events = POLLIN },
		{ .fd = flashnet_poll_fd(upload->worker->session), .events = POLLIN },
	};
	int err = 0;

	if (fds[1].fd < 0)
		return worker_check(upload->worker, fds[1].fd);
	while (!err && !fds[0].revents) {
		if (poll(fds, 2, -1) < 0 && errno != EINTR)
			return worker_fail_local(upload->worker, upload->local_name);
		if (fds[1].revents)
			err = pipeline_poll(upload->worker);
	}
	return err;
}

/* Returns how much it read, which is less than @length only at the end. */
static ssize_t read_chunk(struct upload *upload, char *data, size_t length, uint64_t offset)
{
	size_t done = 0;

	while (done < length) {
		ssize_t more = upload->stream ? await_input(upload) : 0;

		if (more)
			return more;
		more = upload->stream ? read(upload->fd, data + done, length - done) :
		       pread(upload->fd, data + done, length - done, (off_t)(offset + done));
		if (!more)
			break;
		if (more > 0)
			done += more;
		else if (errno != EINTR && errno != EAGAIN)
			return worker_fail_local(upload->worker, upload->local_name);
	}
	return (ssize_t)done;
}

static void advance(struct upload *upload, uint64_t position)
{
	progress_advance((int64_t)(position - upload->position));
	upload->position = position;
}

/* Stops early at the end of the input. */
static int send_range(struct upload *upload, uint64_t offset, uint64_t end)
{
	struct worker *worker = upload->worker;
	int err = 0;

	while (offset < end && !err) {
		size_t wanted = MIN(end - offset, CHUNK_SIZE - offset % CHUNK_SIZE);
		struct chunk *chunk = pipeline_next(worker);
		ssize_t length;

		if (!chunk) {
			err = pipeline_wait(worker);
			pipeline_take(worker);
			continue;
		}
		length = read_chunk(upload, chunk->data, wanted, offset);
		if (length <= 0)
			return (int)length;
		pipeline_add(worker, upload->file, FLASHNET_WRITE, offset, length);
		err = pipeline_poll(worker);
		offset += length;
		advance(upload, offset);
		if (length < wanted)
			break;
	}
	return err;
}

static int send_extents(struct upload *upload)
{
	off_t size = upload->stat.st_size, end = 0;
	int err = 0;

	while (end < size && !err) {
		off_t start = lseek(upload->fd, end, SEEK_DATA);

		if (start < 0 && errno == ENXIO)
			break;
		start = MAX(start, end);
		end = lseek(upload->fd, start, SEEK_HOLE);
		if (end <= start || end > size)
			end = size;
		err = send_range(upload, start, end);
	}
	return err;
}

static int check_unchanged(struct upload *upload)
{
	const struct stat *before = &upload->stat;
	struct stat now;

	if (fstat(upload->fd, &now))
		return worker_fail_local(upload->worker, upload->local_name);
	if (now.st_size != before->st_size || now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
	    now.st_mtim.tv_nsec != before->st_mtim.tv_nsec)
		return worker_fail(upload->worker, -ESTALE, "%s: the file changed while it was read",
				   upload->local_name);
	return 0;
}

static int send_contents(struct upload *upload)
{
	struct worker *worker = upload->worker;
	int err;

	if (upload->stream)
		return pipeline_finish(worker, send_range(upload, 0, INT64_MAX));

	err = worker_check(worker, flashnet_truncate(upload->file, upload->stat.st_size)) ?:
	      pipeline_finish(worker, send_extents(upload)) ?: check_unchanged(upload);
	if (!err)
		advance(upload, upload->stat.st_size);
	return err;
}

/* Files in /proc and /sys have sizes that mean nothing, and no blocks. */
static bool has_true_size(int fd, const struct stat *stat)
{
	return S_ISREG(stat->st_mode) && lseek(fd, 0, SEEK_CUR) == 0 && stat->st_size &&
	       (stat->st_blocks || stat->st_size > sysconf(_SC_PAGESIZE));
}

static int attempt(struct upload *upload)
{
	unsigned int flags = settings.no_clobber ? FLASHNET_NO_REPLACE : 0;
	bool regular = S_ISREG(upload->stat.st_mode);
	mode_t mode = regular ? upload->stat.st_mode & 0777 : 0666 & ~settings.umask;
	const struct flashnet_time mtime = {
		.sec = upload->stat.st_mtim.tv_sec,
		.nsec = upload->stat.st_mtim.tv_nsec,
	};
	struct worker *worker = upload->worker;
	int err = worker_check(worker, flashnet_open(worker->session, upload->path,
						     FLASHNET_O_TEMPORARY, mode, &upload->file));

	if (err)
		return err;
	err = send_contents(upload) ?:
	      worker_check(worker, flashnet_publish(upload->file, regular ? &mtime : NULL, flags));
	flashnet_close(upload->file);
	if (err)
		advance(upload, 0);
	return err;
}

/* After a reboot the node has lost the unnamed file, and cannot say if it was published. */
static bool worth_repeating(const struct upload *upload, int err)
{
	return !upload->stream && (err == -ESTALE || (err == -ECONNRESET && !settings.no_clobber));
}

static int run(struct upload *upload)
{
	int attempts = 0, err;

	do {
		if (fstat(upload->fd, &upload->stat))
			return worker_fail_local(upload->worker, upload->local_name);
		if (!attempts)
			upload->stream = !has_true_size(upload->fd, &upload->stat);
		err = attempt(upload);
	} while (worth_repeating(upload, err) && ++attempts < MAX_ATTEMPTS);
	if (!err)
		progress_count_file(upload->position);
	return err;
}

/* An item without a local path is standard input. */
int upload_file(struct worker *worker, const struct item *item)
{
	struct upload upload = {
		.worker = worker,
		.path = item->remote,
		.fd = STDIN_FILENO,
		.local_name = item->local ?: "standard input",
	};
	struct flashnet_stat existing;
	int err;

	if (item->stat.kind != FLASHNET_FILE)
		return worker_fail(worker, -ENXIO, "%s: not copied: not a regular file",
				   upload.local_name);
	if (settings.no_clobber && !flashnet_stat(worker->session, item->remote, &existing))
		return worker_fail(worker, -EEXIST, "%s/%s: the name already exists",
				   worker->address, item->remote);
	if (!item->local)
		return run(&upload);

	upload.fd = open(item->local, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (upload.fd < 0)
		return worker_fail_local(worker, item->local);
	err = run(&upload);
	close(upload.fd);
	return err;
}
