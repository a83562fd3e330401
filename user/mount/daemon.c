// SPDX-License-Identifier: GPL-2.0-only
/* Goes into the background. A session cannot be used across a fork, so the child connects. */
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "mount.h"

static int ready_fd = -1;

static bool names_descriptor(const char *path)
{
	return path && (!strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
			!strncmp(path, "/proc/", strlen("/proc/")));
}

static _Noreturn void await_child(pid_t child, int fd)
{
	int status;
	char byte;

	if (read(fd, &byte, 1) == 1)
		exit(EXIT_SUCCESS);
	exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) :
									 EXIT_FAILURE);
}

void daemon_start(void)
{
	int fds[2];
	pid_t child;

	if (settings.foreground)
		return;
	/* A pipe or a lock of the caller's must not stay open for as long as the mount lasts. */
	if (!names_descriptor(settings.options.key_file) && !names_descriptor(settings.directory))
		closefrom(STDERR_FILENO + 1);

	child = pipe2(fds, O_CLOEXEC) ? -1 : fork();
	if (child < 0) {
		report("cannot start the daemon: %s", strerror(errno));
		exit(EXIT_FAILURE);
	}
	close(fds[!!child]);
	if (child)
		await_child(child, fds[0]);
	ready_fd = fds[1];
}

static ssize_t write_to_log(void *unused, const char *line, size_t length)
{
	syslog(LOG_WARNING, "%.*s", (int)length, line);
	return (ssize_t)length;
}

void daemon_is_ready(void)
{
	FILE *log;
	int null;

	fflush(stdout);
	if (settings.foreground)
		return;
	log = must(fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_to_log }));
	setlinebuf(log);
	openlog("mount.flashnet", LOG_PID, LOG_DAEMON);
	stderr = log;
	setsid();
	null = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
	if (chdir("/") || write(ready_fd, "", 1) != 1)
		report("cannot detach: %s", strerror(errno));
	close(ready_fd);
}
