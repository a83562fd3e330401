// SPDX-License-Identifier: GPL-2.0-only
/* Usage: many-names create|look-up DIRECTORY FIRST END */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A prime, so that lookups reach each name once, far from the order of their inodes. */
#define STRIDE	104729

int main(int argc, char **argv)
{
	long first, count;
	int creates;

	if (argc != 5 || chdir(argv[2]))
		err(2, "expected an action, a directory and two numbers");
	first = strtol(argv[3], NULL, 10);
	count = strtol(argv[4], NULL, 10) - first;
	creates = !strcmp(argv[1], "create");
	for (long i = 0; i < count; i++) {
		char name[32];

		snprintf(name, sizeof(name), "file-%ld", first + (creates ? i : i * STRIDE % count));
		if (creates ? mknod(name, 0644, 0) : access(name, F_OK))
			err(1, "%s", name);
	}
	return 0;
}
