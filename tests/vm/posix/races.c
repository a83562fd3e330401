// SPDX-License-Identifier: GPL-2.0-only
#include <libaio.h>
#include <linux/fs.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "posix.h"

#define SCRIBBLED	(16 * BLOCK)
#define IN_FLIGHT	32
#define ROUNDS		40

static atomic_bool finished;

static void *scribble(void *bytes)
{
	for (long i = 0; !finished; i += 509)
		((volatile char *)bytes)[i % SCRIBBLED]++;
	return NULL;
}

/* Whatever lands in the blocks, they must match their checksums. */
void test_unstable_buffers(void)
{
	int source = create("source");
	int target = must(open("target", O_RDWR | O_CREAT | O_DIRECT, 0644));
	int direct = must(open("source", O_RDONLY | O_DIRECT));
	char *map, *copy = aligned_buffer(SCRIBBLED);
	pthread_t thread;

	must(ftruncate(source, SCRIBBLED));
	map = mmap(NULL, SCRIBBLED, PROT_READ | PROT_WRITE, MAP_SHARED, source, 0);
	check(map != MAP_FAILED && !pthread_create(&thread, NULL, scribble, map));
	for (int i = 0; i < 20; i++) {
		check(pwrite(target, map, SCRIBBLED, 0) == SCRIBBLED);
		check(pread(target, copy, SCRIBBLED, 0) == SCRIBBLED);
		check(pread(direct, copy, SCRIBBLED, 0) == SCRIBBLED);
	}
	finished = true;
	pthread_join(thread, NULL);

	/* The buffer may be the very blocks that are read or written. */
	direct = must(open("source", O_RDWR | O_DIRECT));
	check(pwrite(direct, map, SCRIBBLED, 0) == SCRIBBLED &&
	      pread(direct, map, SCRIBBLED, 0) == SCRIBBLED);
	free(copy);
}

static void *toggle_sync_flag(void *fd)
{
	for (int flags = FS_SYNC_FL; !finished; flags ^= FS_SYNC_FL)
		must(ioctl(*(int *)fd, FS_IOC_SETFLAGS, &flags));
	return NULL;
}

/* Whether a write must be synced can change while it is in flight. */
void test_sync_flag(void)
{
	int fd = must(open("file", O_RDWR | O_CREAT | O_DIRECT, 0644));
	struct iocb requests[IN_FLIGHT], *list[IN_FLIGHT];
	struct io_event events[IN_FLIGHT];
	char *block = aligned_buffer(BLOCK);
	io_context_t aio = NULL;
	pthread_t thread;

	must(ftruncate(fd, IN_FLIGHT * BLOCK));
	for (int i = 0; i < IN_FLIGHT; i++) {
		list[i] = &requests[i];
		io_prep_pwrite(list[i], fd, block, BLOCK, i * BLOCK);
	}
	check(!io_setup(IN_FLIGHT, &aio) && !pthread_create(&thread, NULL, toggle_sync_flag, &fd));
	for (int round = 1; round <= ROUNDS; round++) {
		memset(block, round, BLOCK);
		check(io_submit(aio, IN_FLIGHT, list) == IN_FLIGHT);
		check(io_getevents(aio, IN_FLIGHT, IN_FLIGHT, events, NULL) == IN_FLIGHT);
		for (int i = 0; i < IN_FLIGHT; i++)
			check(events[i].res == BLOCK);
	}
	finished = true;
	pthread_join(thread, NULL);
	forget_caches();
	check(all_bytes(must(open("file", O_RDONLY)), 0, IN_FLIGHT * BLOCK, ROUNDS));
	free(block);
}

static void *take_errors(void *fd)
{
	while (!finished)
		sync_file_range(*(int *)fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE);
	return NULL;
}

struct stalled_write {
	int fd;
	int faults;
	char *second_page;
};

static void *sync_in_mid_write(void *argument)
{
	struct stalled_write *stalled = argument;
	struct uffd_msg fault;

	check(read(stalled->faults, &fault, sizeof(fault)) == sizeof(fault));
	refused(fdatasync(stalled->fd), EIO);
	must(mprotect(stalled->second_page, BLOCK, PROT_NONE));
	close(stalled->faults);
	return NULL;
}

/* All that this write stores has failed, and been reported to another, before it comes to wait. */
static void write_with_stall(int fd)
{
	char *buffer = mmap(NULL, 2 * BLOCK, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct stalled_write stalled = { fd, must(syscall(SYS_userfaultfd, 0)), buffer + BLOCK };
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register missing = {
		.range = { (uintptr_t)stalled.second_page, BLOCK },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	pthread_t thread;

	must(ioctl(stalled.faults, UFFDIO_API, &api));
	must(ioctl(stalled.faults, UFFDIO_REGISTER, &missing));
	check(!pthread_create(&thread, NULL, sync_in_mid_write, &stalled));
	refused(pwrite(fd, buffer + 1, BLOCK, 1), EIO);
	pthread_join(thread, NULL);
}

/* For a disk that fails all writes. Part of a block goes through the page cache. */
void test_failing_writes(void)
{
	int fd = must(open("file", O_RDWR | O_CREAT | O_DIRECT, 0644));
	pthread_t thread;

	write_with_stall(fd);
	check(!pthread_create(&thread, NULL, take_errors, &fd));
	for (int i = 0; i < 200; i++)
		refused(pwrite(fd, "x", 1, 0), EIO);
	finished = true;
	pthread_join(thread, NULL);
}

void test_private_mapping(void)
{
	int fd = create("file");
	char *map;

	fill(fd, 0, 2 * BLOCK, 'a');
	map = mmap(NULL, 2 * BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	check(map != MAP_FAILED);
	map[0] = 'p';
	fill(fd, 1, 2 * BLOCK - 1, 'b');
	forget_caches();
	check(map[0] == 'p' && map[1] == 'a' && map[BLOCK] == 'b' && all_bytes(fd, 0, 1, 'a'));
}

static void *write_late(void *unused)
{
	put_text("late", "late");
	finished = true;
	return NULL;
}

void test_freeze(void)
{
	int fd = create("file");
	pthread_t thread;

	finished = false;
	fill(fd, 0, MIB, 'a');
	must(ioctl(fd, FIFREEZE, 0));
	check(!pthread_create(&thread, NULL, write_late, NULL));
	usleep(300000);
	check(!finished && all_bytes(fd, 0, MIB, 'a'));
	must(ioctl(fd, FITHAW, 0));
	pthread_join(thread, NULL);
	check(holds_text("late", "late"));
}
