// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: hold-lease FILE
 *
 * Takes a read lease, and leaves it with a child. Once told to, the child gives it up, but not at
 * once. If the file has kept its size until then, it first creates FILE.asked.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char marker[PATH_MAX];
	int file, ready[2];
	sigset_t signals;
	off_t size;

	if (argc != 2)
		errx(2, "usage: hold-lease FILE");
	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	if (pipe(ready) || sigprocmask(SIG_BLOCK, &signals, NULL))
		err(1, "cannot start");
	if (fork()) {
		close(ready[1]);
		return read(ready[0], marker, 1) != 1;
	}

	file = open(argv[1], O_RDONLY);
	size = lseek(file, 0, SEEK_END);
	if (size < 0 || fcntl(file, F_SETLEASE, F_RDLCK) || write(ready[1], "", 1) != 1)
		err(1, "%s", argv[1]);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	sigwaitinfo(&signals, NULL);
	usleep(300000);
	snprintf(marker, sizeof(marker), "%s.asked", argv[1]);
	return lseek(file, 0, SEEK_END) != size || creat(marker, 0644) < 0;
}
