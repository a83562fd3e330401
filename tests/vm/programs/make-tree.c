// SPDX-License-Identifier: GPL-2.0-only
/* Usage: make-tree DIRECTORY FILES. Makes files of many sizes, with links and xattrs among them. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FILES_PER_DIRECTORY	100

static int make_file(long number, const char *name, const char *previous)
{
	static long bytes[20000];
	char alias[64];
	int fd;

	if (number % 50 == 49)
		return link(previous, name);
	for (int i = 0; i < 8; i++)
		bytes[random() % 2000] = random();
	fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600 | (number & 077));
	if (fd < 0 || write(fd, bytes, random() % (number % 40 ? 6000 : sizeof(bytes))) < 0 ||
	    (number % 20 == 1 && fsetxattr(fd, "user.number", bytes, number % 300, 0)))
		return -1;
	snprintf(alias, sizeof(alias), "%s.alias", name);
	return close(fd) || (number % 50 == 2 && symlink(previous, alias));
}

int main(int argc, char **argv)
{
	char names[2][48];

	if (argc != 3 || mkdir(argv[1], 0755) || chdir(argv[1]))
		err(1, "expected a new directory and a number");
	for (long i = 0; i < strtol(argv[2], NULL, 10); i++) {
		char *name = names[i % 2];

		snprintf(name, sizeof(names[0]), "%ld", i / FILES_PER_DIRECTORY);
		if (i % FILES_PER_DIRECTORY == 0 && mkdir(name, 0755))
			err(1, "%s", name);
		snprintf(name, sizeof(names[0]), "%ld/%ld", i / FILES_PER_DIRECTORY, i);
		if (make_file(i, name, names[(i + 1) % 2]))
			err(1, "%s", name);
	}
	return 0;
}
