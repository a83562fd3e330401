// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: direct-race FILE ROUNDS
 *
 * Writes the file's first block with O_DIRECT again and again, while someone else writes only its
 * first bytes. Fails if the block's end ever goes back to what it was.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define WORDS	512

static unsigned long written[WORDS] __attribute__((aligned(4096)));
static unsigned long seen[WORDS] __attribute__((aligned(4096)));

int main(int argc, char **argv)
{
	int fd = argc == 3 ? open(argv[1], O_RDWR | O_DIRECT) : -1;

	if (fd < 0)
		errx(2, "usage: direct-race FILE ROUNDS");
	for (unsigned long round = strtoul(argv[2], NULL, 10); round; round--) {
		written[WORDS - 1] = round;
		if (pwrite(fd, written, sizeof(written), 0) != sizeof(written) ||
		    pread(fd, seen, sizeof(seen), 0) != sizeof(seen))
			err(1, "%s", argv[1]);
		if (seen[WORDS - 1] != round)
			errx(1, "wrote %lu, and read %lu", round, seen[WORDS - 1]);
	}
	if (fsync(fd))
		err(1, "fsync");
	return 0;
}
