// SPDX-License-Identifier: GPL-2.0-only
/* Requests through the node's own system calls. */
#include <fcntl.h>
#include <sys/mman.h>

#include "load.h"

static int buffered_fd, direct_fd;
static off_t file_size;
static char *mapping;

void local_open(const char *path, size_t size)
{
	file_size = (off_t)size;
	buffered_fd = open(path, O_RDWR | O_CREAT, 0644);
	direct_fd = open(path, O_RDWR | O_DIRECT);
	if (buffered_fd < 0 || direct_fd < 0 || ftruncate(buffered_fd, file_size))
		err(1, "%s", path);
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, buffered_fd, 0);
	if (mapping == MAP_FAILED)
		err(1, "cannot map %s", path);
}

/* Returns false with errno. */
static bool transfer(const struct request *request)
{
	int fd = request->way == DIRECT ? direct_fd : buffered_fd;
	char *bytes = (char *)request->words;
	bool reads = request->action == READ;

	if (request->way == MAPPED) {
		char *place = mapping + request->offset;

		memcpy(reads ? bytes : place, reads ? place : bytes, request->length);
		return true;
	}
	for (size_t done = 0; done < request->length;) {
		off_t offset = (off_t)(request->offset + done);
		ssize_t len = reads ? pread(fd, bytes + done, request->length - done, offset) :
				      pwrite(fd, bytes + done, request->length - done, offset);

		if (len <= 0)
			return !len && reads;
		done += len;
	}
	return true;
}

static bool carry_out(const struct request *request)
{
	off_t offset = (off_t)request->offset, length = (off_t)request->length;

	switch (request->action) {
	case SYNC:
		/* So that reads go on reaching flash. */
		posix_fadvise(buffered_fd, 0, 0, POSIX_FADV_DONTNEED);
		return !fsync(buffered_fd);
	case PUNCH:
		return !fallocate(buffered_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
				  length);
	case TRUNCATE:
		return !ftruncate(buffered_fd, offset) && !ftruncate(buffered_fd, file_size);
	case DURABLE_WRITE:
		return transfer(request) && !fdatasync(buffered_fd);
	default:
		return transfer(request);
	}
}

void local_run(struct request *request)
{
	request->error = carry_out(request) ? 0 : errno;
}
