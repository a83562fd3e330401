// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: durable-writer write|write-with-faults DIRECTORY ROUNDS
 *        durable-writer verify DIRECTORY <LIST
 *
 * "write" makes files, syncs them and reads them back, until the pool is read-only. It prints the
 * number of each file that was acknowledged as durable, and fails only if it reads wrong data.
 * "write-with-faults" first asks the kernel to inject its faults into this process.
 * "verify" checks that the files in such a list are whole.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK		4096L
#define MAX_BLOCKS	16

static long expected[MAX_BLOCKS * BLOCK / sizeof(long)] __attribute__((aligned(BLOCK)));
static char found[sizeof(expected)] __attribute__((aligned(BLOCK)));

static long make_contents(long number)
{
	long len = (1 + number % MAX_BLOCKS) * BLOCK;

	for (size_t i = 0; i < len / sizeof(long); i++)
		expected[i] = number << 32 | (long)i;
	return len;
}

static int open_numbered(long number, int flags)
{
	char name[24];

	snprintf(name, sizeof(name), "%ld", number);
	return open(name, flags, 0644);
}

/* Returns how much could be read. */
static long read_back(long number, int flags)
{
	long len = make_contents(number);
	int fd = open_numbered(number, O_RDONLY | flags);

	if (fd < 0)
		return -1;
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	len = read(fd, found, len);
	if (len > 0 && memcmp(found, expected, len) != 0)
		errx(1, "file %ld holds wrong data", number);
	close(fd);
	return len;
}

static void write_files(long rounds)
{
	for (long number = 0; number < rounds; number++) {
		int fd = open_numbered(number,
				       O_WRONLY | O_CREAT | O_EXCL | (number % 3 ? 0 : O_DIRECT));
		long len = make_contents(number);
		bool durable = fd >= 0 && write(fd, expected, len) == len && !fsync(fd);

		if (!durable && errno == EROFS)
			return;
		if (fd >= 0)
			close(fd);
		if (!durable)
			continue;
		dprintf(STDOUT_FILENO, "%ld\n", number);
		read_back(number, number % 2 ? 0 : O_DIRECT);
	}
}

/*
 * The faults must spare the file system that holds this program, so that is paged in before, and
 * closed after. A close that fails in 9p leaves a handle behind that fails later opens.
 */
static void write_files_with_faults(long rounds)
{
	int fault_switch = open("/proc/self/make-it-fail", O_WRONLY);

	if (mlockall(MCL_CURRENT) || write(fault_switch, "1", 1) != 1)
		err(1, "cannot inject faults");
	write_files(rounds);
	if (write(fault_switch, "0", 1) != 1)
		err(1, "cannot end the faults");
}

int main(int argc, char **argv)
{
	char line[24];

	if (argc < 3 || chdir(argv[2]))
		err(2, "expected write or verify, and a directory");
	if (argc == 4) {
		long rounds = strtol(argv[3], NULL, 10);

		if (!strcmp(argv[1], "write-with-faults"))
			write_files_with_faults(rounds);
		else
			write_files(rounds);
		return 0;
	}
	while (fgets(line, sizeof(line), stdin)) {
		long number = strtol(line, NULL, 10);

		if (read_back(number, 0) != make_contents(number))
			err(1, "file %ld is not whole", number);
	}
	return 0;
}
