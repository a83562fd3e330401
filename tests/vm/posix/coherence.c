// SPDX-License-Identifier: GPL-2.0-only
/* Every way to read and write a file, mixed at random, against a copy in memory. */
#include <libaio.h>
#include <liburing.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "posix.h"

#define MAX_SIZE	(64 * BLOCK)
#define MAX_LEN		(8 * BLOCK)

enum way { BUFFERED, SYNCHRONOUS, MAPPED, SPLICED, DIRECT, LIBAIO, URING, WAYS };

static struct {
	int buffered, synchronous, direct, pipe[2];
	char *map, *buffer;
	io_context_t aio;
	struct io_uring ring;
	char model[MAX_SIZE];
	long size;
} file;

static long through_libaio(bool writing, long offset, long len)
{
	struct iocb request, *list = &request;
	struct io_event event;
	int events;

	(writing ? io_prep_pwrite : io_prep_pread)(&request, file.direct, file.buffer, len, offset);
	check(io_submit(file.aio, 1, &list) == 1);
	/* io_uring interrupts this task, with no signal, when it wants another worker. */
	do
		events = io_getevents(file.aio, 1, 1, &event, NULL);
	while (events == -EINTR);
	check(events == 1);
	return (long)event.res;
}

static long through_uring(bool writing, long offset, long len)
{
	struct io_uring_cqe *done;

	io_uring_prep_rw(writing ? IORING_OP_WRITE : IORING_OP_READ, io_uring_get_sqe(&file.ring),
			 random() % 2 ? file.direct : file.buffered, file.buffer, len, offset);
	check(io_uring_submit(&file.ring) == 1 && !io_uring_wait_cqe(&file.ring, &done));
	len = done->res;
	io_uring_cqe_seen(&file.ring, done);
	return len;
}

static long through_pipe(bool writing, off_t offset, long len)
{
	if (writing) {
		check(write(file.pipe[1], file.buffer, len) == len);
		return splice(file.pipe[0], NULL, file.buffered, &offset, len, 0);
	}
	len = must(sendfile(file.pipe[1], file.buffered, &offset, len));
	return len ? read(file.pipe[0], file.buffer, len) : 0;
}

static long through_map(bool writing, long offset, long len)
{
	if (writing && offset + len > file.size)
		must(ftruncate(file.buffered, offset + len));
	if (writing)
		memcpy(file.map + offset, file.buffer, len);
	else
		memcpy(file.buffer, file.map + offset, len = MAX(MIN(len, file.size - offset), 0));
	return len;
}

static long transfer(enum way way, bool writing, long offset, long len)
{
	int fd = way == DIRECT ? file.direct :
		 way == SYNCHRONOUS ? file.synchronous : file.buffered;

	switch (way) {
	case MAPPED:
		return through_map(writing, offset, len);
	case SPLICED:
		return through_pipe(writing, offset, len);
	case LIBAIO:
		return through_libaio(writing, offset, len);
	case URING:
		return through_uring(writing, offset, len);
	default:
		return writing ? pwrite(fd, file.buffer, len, offset) :
				 pread(fd, file.buffer, len, offset);
	}
}

static void read_or_write(int step, long offset, long len)
{
	enum way way = random() % WAYS;

	if (way >= DIRECT) {
		offset -= offset % BLOCK;
		len = roundup(len, BLOCK);
	}
	if (random() % 2) {
		for (long i = 0; i < len; i++)
			file.buffer[i] = (char)(step + i / 7);
		memcpy(file.model + offset, file.buffer, len);
		check(transfer(way, true, offset, len) == len);
		file.size = MAX(file.size, offset + len);
	} else {
		long expected = MAX(MIN(len, file.size - offset), 0);

		check(transfer(way, false, offset, len) == expected);
		check(!memcmp(file.buffer, file.model + offset, expected));
	}
}

static void take_step(int step)
{
	long offset = random() % (MAX_SIZE - MAX_LEN), len = 1 + random() % MAX_LEN;

	switch (random() % 30) {
	case 0:
		must(ftruncate(file.buffered, file.size = offset));
		memset(file.model + offset, 0, MAX_SIZE - offset);
		break;
	case 1:
		must(fallocate(file.buffered,
			       FALLOC_FL_KEEP_SIZE |
				       (step % 2 ? FALLOC_FL_PUNCH_HOLE : FALLOC_FL_ZERO_RANGE),
			       offset, len));
		memset(file.model + offset, 0, len);
		break;
	case 2:
		must((step % 2 ? fsync : step % 4 ? fdatasync : syncfs)(file.buffered));
		break;
	case 3:
		must(madvise(file.map, MAX_SIZE, MADV_DONTNEED));
		check(!posix_fadvise(file.buffered, 0, 0, POSIX_FADV_DONTNEED));
		break;
	default:
		read_or_write(step, offset, len);
	}
	check(lseek(file.direct, 0, SEEK_END) == file.size);
}

void test_coherence(void)
{
	long steps = strtol(getenv("STEPS") ?: "3000", NULL, 10);

	file.buffered = create("file");
	file.synchronous = must(open("file", O_RDWR | O_SYNC));
	file.direct = must(open("file", O_RDWR | O_DIRECT));
	file.map = mmap(NULL, MAX_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file.buffered, 0);
	file.buffer = aligned_buffer(MAX_SIZE);
	check(file.map != MAP_FAILED && !pipe(file.pipe) && !io_setup(1, &file.aio) &&
	      !io_uring_queue_init(1, &file.ring, 0));

	for (int step = 0; step < steps; step++)
		take_step(step);

	munmap(file.map, MAX_SIZE);
	forget_caches();
	check(pread(file.buffered, file.buffer, MAX_SIZE, 0) == file.size);
	check(!memcmp(file.buffer, file.model, file.size));
}
