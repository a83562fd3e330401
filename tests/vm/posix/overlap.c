// SPDX-License-Identifier: GPL-2.0-only
/* A store through a mapping, into a block that a direct write is replacing. The disk must be slow. */
#include <libaio.h>
#include <pthread.h>

#include "posix.h"

#define STORE_AFTER_US	80000

struct overlap {
	int direct;
	bool queued;
	size_t length;
};

static void write_queued(int fd, void *data, size_t length)
{
	struct iocb request, *requests = &request;
	io_context_t context = NULL;
	struct io_event event;

	io_prep_pwrite(&request, fd, data, length, 0);
	check(!io_setup(1, &context) && io_submit(context, 1, &requests) == 1);
	check(io_getevents(context, 1, 1, &event, NULL) == 1 && event.res == length);
	io_destroy(context);
}

static void *write_directly(void *context)
{
	const struct overlap *overlap = context;
	void *data = memset(aligned_buffer(overlap->length), 'n', overlap->length);

	if (overlap->queued)
		write_queued(overlap->direct, data, overlap->length);
	else
		check(pwrite(overlap->direct, data, overlap->length, 0) == overlap->length);
	free(data);
	return NULL;
}

/* The file has @size old bytes, and the direct write brings @length new ones. */
static void overlap_once(size_t size, size_t length, bool queued, bool write_back)
{
	struct overlap overlap = { .queued = queued, .length = length };
	int fd = create("file");
	pthread_t thread;
	char *view;

	fill(fd, 0, size, 'o');
	must(fsync(fd));
	overlap.direct = must(open("file", O_RDWR | O_DIRECT));
	view = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	check(view != MAP_FAILED);

	check(!pthread_create(&thread, NULL, write_directly, &overlap));
	usleep(STORE_AFTER_US);
	view[0] = 'm';
	if (write_back)
		must(msync(view, BLOCK, MS_SYNC));
	pthread_join(thread, NULL);

	check(all_bytes(fd, 1, length - 1, 'n'));
	check(all_bytes(overlap.direct, 1, length - 1, 'n'));
	must(munmap(view, BLOCK));
	close(overlap.direct);
	close(fd);
	must(unlink("file"));
}

void test_direct_under_mapping(void)
{
	overlap_once(BLOCK, BLOCK, false, true);
	overlap_once(BLOCK, BLOCK, true, true);
	overlap_once(BLOCK, BLOCK, true, false);
	overlap_once(100, 2 * BLOCK, false, true);
}
