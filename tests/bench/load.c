// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bench-load TARGET OPERATION CLIENTS LENGTH REQUESTS SPAN FIRST
 *
 * Clients at depth 1, each on a thread and a connection of its own. TARGET is flashnet:HOST/NAME,
 * socket:HOST:PORT, file:PATH or direct:PATH. OPERATION is [rand]read, [rand]write, or randsync for
 * writes that are each made durable. Requests fall within SPAN bytes, and are numbered from FIRST.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <flashnet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

#define STACK_SIZE	(256 << 10)

struct client {
	pthread_t thread;
	struct flashnet_session *session;
	struct flashnet_file *file;
	int fd;
	void *buffer;
};

static struct {
	bool socket, writes, durable, random;
	uint64_t length, next, end, slots;
	pthread_barrier_t start;
} job;

static void open_flashnet(struct client *client, char *host)
{
	char *name = strchr(host, '/');

	*name++ = '\0';
	if (flashnet_connect(host, NULL, &client->session) ||
	    flashnet_open(client->session, name, job.writes ? FLASHNET_O_WRITE : 0, 0, &client->file))
		errx(1, "%s", flashnet_last_error());
}

static void open_socket(struct client *client, char *host)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	char *port = strchr(host, ':');
	int on = 1;

	*port++ = '\0';
	address.sin_port = htons(strtoul(port, NULL, 10));
	inet_pton(AF_INET, host, &address.sin_addr);
	client->fd = socket(AF_INET, SOCK_STREAM, 0);
	if (connect(client->fd, (struct sockaddr *)&address, sizeof(address)) ||
	    setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(1, "%s", host);
	job.socket = true;
}

static void open_client(struct client *client, const char *target)
{
	char *place = strdup(strchr(target, ':') + 1);

	client->buffer = memset(aligned_alloc(4096, job.length), 0x5a, job.length);
	if (!strncmp(target, "flashnet:", 9)) {
		open_flashnet(client, place);
	} else if (!strncmp(target, "socket:", 7)) {
		open_socket(client, place);
	} else {
		client->fd = open(place, O_RDWR | O_CREAT | (*target == 'd' ? O_DIRECT : 0), 0644);
		if (client->fd < 0)
			err(1, "%s", place);
	}
	free(place);
}

static bool ask_flashnet(struct client *client, uint64_t offset)
{
	struct flashnet_request request = {
		.opcode = job.writes ? FLASHNET_WRITE : FLASHNET_READ,
		.flags = job.durable ? FLASHNET_DURABLE : 0,
		.file = client->file,
		.offset = offset,
		.buffer = client->buffer,
		.length = job.length,
	};
	struct flashnet_completion completion;

	return flashnet_submit(client->session, &request, 1) == 1 &&
	       flashnet_reap(client->session, &completion, 1, 1, -1) == 1 &&
	       completion.result == job.length;
}

static bool ask_socket(struct client *client, uint64_t offset)
{
	struct server_request request = { offset, job.length, job.writes };
	struct iovec parts[] = { { &request, sizeof(request) },
				 { client->buffer, job.writes ? job.length : 0 } };
	size_t answer = job.writes ? 1 : job.length;

	return writev(client->fd, parts, 2) == parts[0].iov_len + parts[1].iov_len &&
	       recv(client->fd, client->buffer, answer, MSG_WAITALL) == answer;
}

static bool ask_file(struct client *client, off_t offset)
{
	if (!job.writes)
		return pread(client->fd, client->buffer, job.length, offset) == job.length;
	return pwrite(client->fd, client->buffer, job.length, offset) == job.length &&
	       !(job.durable && fsync(client->fd));
}

static void *run_client(void *context)
{
	struct client *client = context;
	uint64_t index;

	pthread_barrier_wait(&job.start);
	while ((index = __atomic_fetch_add(&job.next, 1, __ATOMIC_RELAXED)) < job.end) {
		uint64_t slot = job.random ? window_place(index, job.slots) : index % job.slots;
		uint64_t offset = slot * job.length;

		if (!(client->file ? ask_flashnet(client, offset) :
		      job.socket ? ask_socket(client, offset) : ask_file(client, (off_t)offset)))
			errx(1, "a request failed %s", flashnet_last_error());
	}
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t count;
	struct client *clients;
	pthread_attr_t attr;

	if (argc != 8)
		errx(2, "usage: bench-load TARGET OPERATION CLIENTS LENGTH REQUESTS SPAN FIRST");
	job.random = !strncmp(argv[2], "rand", 4);
	job.writes = !strstr(argv[2], "read");
	job.durable = strstr(argv[2], "sync");
	count = strtoull(argv[3], NULL, 0);
	job.length = strtoull(argv[4], NULL, 0);
	job.next = strtoull(argv[7], NULL, 0);
	job.end = job.next + strtoull(argv[5], NULL, 0);
	job.slots = strtoull(argv[6], NULL, 0) / job.length;

	window_init();
	clients = calloc(count, sizeof(*clients));
	pthread_barrier_init(&job.start, NULL, count + 1);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	for (struct client *client = clients; client < clients + count; client++) {
		open_client(client, argv[1]);
		if (pthread_create(&client->thread, &attr, run_client, client))
			errx(1, "cannot start a thread");
	}

	window_edge("start");
	pthread_barrier_wait(&job.start);
	for (struct client *client = clients; client < clients + count; client++)
		pthread_join(client->thread, NULL);
	if (job.writes && !job.socket &&
	    (clients->file ? flashnet_sync(clients->file) : fsync(clients->fd)))
		errx(1, "the final sync failed");
	window_edge("stop");
	exit(0);
}
