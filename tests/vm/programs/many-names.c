// SPDX-License-Identifier: GPL-2.0-only
/* Usage: many-names create|look-up DIRECTORY FIRST END */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 5 || chdir(argv[2]))
		err(2, "expected an action, a directory and two numbers");
	for (long i = strtol(argv[3], NULL, 10), end = strtol(argv[4], NULL, 10); i < end; i++) {
		char name[32];

		snprintf(name, sizeof(name), "file-%ld", i);
		if (strcmp(argv[1], "create") != 0 ? access(name, F_OK) : mknod(name, 0644, 0))
			err(1, "%s", name);
	}
	return 0;
}
