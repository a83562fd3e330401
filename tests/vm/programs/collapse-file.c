// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: collapse-file FILE
 *
 * Has the kernel cache each whole 2 MiB of the file in a huge folio, as khugepaged does for a
 * running program. It needs CONFIG_READ_ONLY_THP_FOR_FS.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/mman.h>

#define HUGE_SIZE	(2UL << 20)
#define ATTEMPTS	100

int main(int argc, char **argv)
{
	size_t size;
	char *text;
	int file;

	if (argc != 2)
		errx(2, "usage: collapse-file FILE");
	file = open(argv[1], O_RDONLY);
	if (file < 0)
		err(1, "%s", argv[1]);
	size = lseek(file, 0, SEEK_END) / HUGE_SIZE * HUGE_SIZE;

	text = mmap(NULL, size + HUGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (text == MAP_FAILED)
		err(1, "cannot find room");
	text += -(uintptr_t)text % HUGE_SIZE;
	if (mmap(text, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, file,
		 0) == MAP_FAILED)
		err(1, "cannot map %s", argv[1]);

	/* It gives up if a folio is dirty, or in use for a moment. */
	for (int attempt = 1; madvise(text, size, MADV_COLLAPSE); attempt++) {
		if ((errno != EAGAIN && errno != EINVAL) || attempt == ATTEMPTS)
			err(1, "cannot collapse %s", argv[1]);
		usleep(50000);
	}
	return 0;
}
