// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints the fewest nanoseconds in which a file was mapped and registered. In a guest that counts
 * instructions, each takes one nanosecond.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#define TRIES	20
#define RIGHTS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long measure(struct ibv_pd *pd, int fd, size_t size)
{
	long start = now(), taken;
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct ibv_mr *mr = ibv_reg_mr(pd, bytes, size, RIGHTS);

	taken = now() - start;
	if (!mr || ibv_dereg_mr(mr) || munmap(bytes, size))
		err(1, "cannot register");
	return taken;
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	int fd = argc == 2 ? open(argv[1], O_RDWR) : -1;
	long fewest = LONG_MAX;

	if (!pd || fd < 0)
		errx(2, "usage: verbs-register FILE, with an RDMA device");
	for (int i = 0; i < TRIES; i++) {
		long taken = measure(pd, fd, lseek(fd, 0, SEEK_END));

		fewest = MIN(fewest, taken);
	}
	printf("%ld\n", fewest);
	return 0;
}
