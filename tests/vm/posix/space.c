// SPDX-License-Identifier: GPL-2.0-only
#include <setjmp.h>
#include <signal.h>
#include <sys/statvfs.h>

#include "posix.h"

#define PUNCH	(FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)

static long blocks_of(const char *name)
{
	return stat_of(name).st_blocks * 512 / BLOCK;
}

void test_sparse(void)
{
	int fd = create("file");

	must(ftruncate(fd, 1024 * TIB));
	check(blocks_of("file") == 0);
	fill(fd, 17 * TIB - 1, 2, 'x');
	check(lseek(fd, 0, SEEK_DATA) == 17 * TIB - BLOCK);
	forget_caches();

	check(stat_of("file").st_size == 1024 * TIB && blocks_of("file") == 2);
	check(all_bytes(fd, 17 * TIB - 1, 2, 'x') && all_bytes(fd, 1000 * TIB, MIB, 0));
	check(lseek(fd, 0, SEEK_HOLE) == 0 && lseek(fd, 17 * TIB, SEEK_HOLE) == 17 * TIB + BLOCK);
	refused(lseek(fd, 18 * TIB, SEEK_DATA), ENXIO);
	refused(ftruncate(fd, 4097 * TIB), EFBIG);
	check(!ftruncate(fd, 17 * TIB) && !ftruncate(fd, 18 * TIB) &&
	      all_bytes(fd, 17 * TIB, 1, 0));
}

void test_fallocate(void)
{
	int fd = create("file");

	must(fallocate(fd, 0, 0, 10 * BLOCK));
	must(fallocate(fd, FALLOC_FL_KEEP_SIZE, 10 * BLOCK, 10 * BLOCK));
	check(stat_of("file").st_size == 10 * BLOCK && blocks_of("file") == 20);
	check(all_bytes(fd, 0, 10 * BLOCK, 0));

	fill(fd, 0, 10 * BLOCK, 'x');
	must(fallocate(fd, PUNCH, BLOCK - 1, 2 * BLOCK + 2));
	must(fallocate(fd, FALLOC_FL_ZERO_RANGE, 5 * BLOCK + 1, 2 * BLOCK));
	forget_caches();

	check(blocks_of("file") == 18 && lseek(fd, 0, SEEK_HOLE) == BLOCK);
	check(all_bytes(fd, 0, BLOCK - 1, 'x') && all_bytes(fd, BLOCK - 1, 2 * BLOCK + 2, 0));
	check(all_bytes(fd, 3 * BLOCK + 1, 2 * BLOCK, 'x') &&
	      all_bytes(fd, 5 * BLOCK + 1, 2 * BLOCK, 0));
	check(all_bytes(fd, 7 * BLOCK + 1, 3 * BLOCK - 1, 'x'));
	check(!ftruncate(fd, BLOCK) && blocks_of("file") == 1);
}

static sigjmp_buf after_fault;

static void leave_fault(int signal)
{
	siglongjmp(after_fault, 1);
}

static bool store_faults(int fd)
{
	char *map = mmap(NULL, BLOCK, PROT_WRITE, MAP_SHARED, fd, 0);
	bool faulted = true;

	check(map != MAP_FAILED);
	signal(SIGBUS, leave_fault);
	if (!sigsetjmp(after_fault, 1)) {
		*(volatile char *)map = 1;
		faulted = false;
	}
	munmap(map, BLOCK);
	return faulted;
}

static long available(void)
{
	struct statvfs status;

	must(statvfs(".", &status));
	return (long)status.f_bavail;
}

void test_full(void)
{
	int fd = create("file"), reserved = create("reserved"), hole = create("hole");
	int direct = must(open("hole", O_RDWR | O_DIRECT));
	char *bytes = memset(aligned_buffer(MIB), 'a', MIB);
	long offered, size;

	check(!fallocate(reserved, 0, 0, MIB) && !ftruncate(hole, BLOCK));
	offered = available();
	while (write(fd, bytes, MIB) > 0)
		;
	check(errno == ENOSPC);
	must(fsync(fd));
	size = stat_of("file").st_size;
	check(size == offered * BLOCK && available() == 0);

	refused(pwrite(direct, bytes, BLOCK, 0), ENOSPC);
	refused(fallocate(hole, 0, 0, BLOCK), ENOSPC);
	check(store_faults(hole) && !store_faults(reserved));

	fill(reserved, 0, MIB, 'r');
	for (long at = 0; at + MIB <= size; at += MIB)
		fill(fd, at, MIB, 'b');
	check(!fsync(fd) && !fsync(reserved));
	forget_caches();
	check(all_bytes(fd, size / 2, MIB, 'b') && all_bytes(reserved, 0, MIB, 'r'));

	check(!unlink("file") && !close(fd) && available() >= offered);
	fill(hole, 0, MIB, 'h');
	must(fsync(hole));
	free(bytes);
}
