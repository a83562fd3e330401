// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>
#include <pthread.h>
#include <stdatomic.h>

#include "posix.h"

#define SCRIBBLED	(16 * BLOCK)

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
