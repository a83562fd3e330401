// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs the host's commands in a guest, any number at once, at the cost of one exec each.
 * scripts/lib/vm/channel.py is the other end, and describes the frames.
 *
 * It also runs a guest's commands on the host. Its port is then the socket on standard input, "-".
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/queue.h>
#include <sys/wait.h>
#include <unistd.h>

enum frame_type { FRAME_RUN, FRAME_SIGNAL, FRAME_STDOUT, FRAME_STDERR, FRAME_EXIT };

struct frame {
	uint32_t command;
	uint32_t type;
	uint32_t value;
	uint32_t length;
};

struct command {
	LIST_ENTRY(command) link;
	struct frame request;
	pid_t pid;		/* 0 until it has started */
	int early_signal;	/* came before that */
	char payload[];
};

static int port;
static pthread_mutex_t port_lock = PTHREAD_MUTEX_INITIALIZER;	/* keeps frames whole */
static pthread_mutex_t commands_lock = PTHREAD_MUTEX_INITIALIZER; /* the list, pid, early_signal */
static LIST_HEAD(, command) commands;

static void write_all(int fd, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write(fd, data + done, length - done);

		if (written < 0)
			err(1, "write");
		done += written;
	}
}

static _Noreturn void abandon_commands(void)
{
	pthread_mutex_lock(&commands_lock);
	for (struct command *command = LIST_FIRST(&commands); command;
	     command = LIST_NEXT(command, link))
		if (command->pid)
			kill(-command->pid, SIGKILL);
	errx(1, "the other end has gone");
}

static void receive(void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = read(port, data + done, length - done);

		if (got <= 0)
			abandon_commands();
		done += got;
	}
}

/* The frame's payload follows it in memory. */
static void send_frame(const struct frame *frame)
{
	pthread_mutex_lock(&port_lock);
	write_all(port, frame, sizeof(*frame) + frame->length);
	pthread_mutex_unlock(&port_lock);
}

static bool forward(const struct command *command, int fd, enum frame_type type)
{
	struct {
		struct frame frame;
		char data[32768 - sizeof(struct frame)];
	} output;
	ssize_t got = read(fd, output.data, sizeof(output.data));

	if (got <= 0)
		return false;
	output.frame = (struct frame){ command->request.command, type, 0, got };
	send_frame(&output.frame);
	return true;
}

/* Ends when the process has, and its pipes are empty: a daemon may keep them open for good. */
static void forward_output(const struct command *command, int out, int error)
{
	struct pollfd fds[] = {
		{ out, POLLIN }, { error, POLLIN }, { pidfd_open(command->pid, 0), POLLIN },
	};

	do {
		poll(fds, 3, -1);
		for (int i = 0; i < 2; i++)
			if (fds[i].revents && !forward(command, fds[i].fd, FRAME_STDOUT + i))
				fds[i].fd = -1;
	} while (!fds[2].revents || poll(fds, 2, 0) > 0);
	close(fds[2].fd);
}

static int spawn(struct command *command, int out, int error)
{
	size_t arguments_length = command->request.value, argc = 0;
	char **argv = calloc(arguments_length + 1, sizeof(*argv));
	int input = memfd_create("stdin", MFD_CLOEXEC), result;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid = 0;

	if (!argv || input < 0)
		err(1, "spawn");
	for (size_t at = 0; at < arguments_length; at += strlen(command->payload + at) + 1)
		argv[argc++] = command->payload + at;
	write_all(input, command->payload + arguments_length,
		  command->request.length - arguments_length);
	lseek(input, 0, SEEK_SET);

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, error, STDERR_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	result = posix_spawnp(&pid, command->payload, &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(input);
	free(argv);

	pthread_mutex_lock(&commands_lock);
	command->pid = pid;
	if (pid && command->early_signal)
		kill(-pid, command->early_signal);
	pthread_mutex_unlock(&commands_lock);
	return result;
}

static void *run_command(void *argument)
{
	struct command *command = argument;
	struct frame result = { command->request.command, FRAME_EXIT, 127 };
	int out[2], error[2], status;

	if (pipe2(out, O_CLOEXEC) || pipe2(error, O_CLOEXEC))
		err(1, "pipe");
	status = spawn(command, out[1], error[1]);
	if (status) {
		dprintf(error[1], "cannot run %s: %s\n", command->payload, strerror(status));
		forward(command, error[0], FRAME_STDERR);
	}
	close(out[1]);
	close(error[1]);
	if (command->pid)
		forward_output(command, out[0], error[0]);
	close(out[0]);
	close(error[0]);

	pthread_mutex_lock(&commands_lock);
	LIST_REMOVE(command, link);
	pthread_mutex_unlock(&commands_lock);
	if (command->pid && waitpid(command->pid, &status, 0) > 0)
		result.value = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	send_frame(&result);
	free(command);
	return NULL;
}

static void start_command(const struct frame *request)
{
	struct command *command = calloc(1, sizeof(*command) + request->length);
	pthread_t thread;

	if (!command)
		err(1, "calloc");
	command->request = *request;
	receive(command->payload, request->length);

	pthread_mutex_lock(&commands_lock);
	LIST_INSERT_HEAD(&commands, command, link);
	pthread_mutex_unlock(&commands_lock);
	errno = pthread_create(&thread, NULL, run_command, command);
	if (errno)
		err(1, "pthread_create");
	pthread_detach(thread);
}

static void signal_command(const struct frame *request)
{
	pthread_mutex_lock(&commands_lock);
	for (struct command *command = LIST_FIRST(&commands); command;
	     command = LIST_NEXT(command, link)) {
		if (command->request.command != request->command)
			continue;
		if (command->pid)
			kill(-command->pid, request->value);
		else
			command->early_signal = request->value;
	}
	pthread_mutex_unlock(&commands_lock);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: guest-agent PORT");
	port = strcmp(argv[1], "-") ? open(argv[1], O_RDWR | O_CLOEXEC) : STDIN_FILENO;
	if (port < 0)
		err(1, "%s", argv[1]);

	for (;;) {
		struct frame request;

		receive(&request, sizeof(request));
		if (request.type == FRAME_RUN)
			start_command(&request);
		else
			signal_command(&request);
	}
}
