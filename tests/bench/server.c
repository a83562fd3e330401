// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bench-server PORT direct|sendfile FILE
 *
 * The server that one would write without FlashNet: a thread for each connection. It goes into the
 * background once it listens.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "bench.h"

static bool direct;
static int file;

static bool answer(int peer, const struct server_request *request, void *buffer)
{
	off_t offset = (off_t)request->offset;
	ssize_t length = request->length;

	if (request->writes)
		return recv(peer, buffer, length, MSG_WAITALL) == length &&
		       pwrite(file, buffer, length, offset) == length && !fdatasync(file) &&
		       write(peer, "", 1) == 1;
	if (!direct)
		return sendfile(peer, file, &offset, length) == length;
	return pread(file, buffer, length, offset) == length && write(peer, buffer, length) == length;
}

static void *serve(void *context)
{
	void *buffer = aligned_alloc(4096, SERVER_MAX_LENGTH);
	struct server_request request;
	int *peer = context;

	while (recv(*peer, &request, sizeof(request), MSG_WAITALL) == sizeof(request) &&
	       request.length <= SERVER_MAX_LENGTH && answer(*peer, &request, buffer))
		;
	close(*peer);
	free(peer);
	free(buffer);
	return NULL;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	if (argc != 4)
		errx(2, "usage: bench-server PORT direct|sendfile FILE");
	direct = !strcmp(argv[2], "direct");
	file = open(argv[3], O_RDWR | (direct ? O_DIRECT : 0));
	if (file < 0)
		err(1, "%s", argv[3]);

	address.sin_port = htons(strtoul(argv[1], NULL, 10));
	if (setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, SOMAXCONN) || daemon(0, 0))
		err(1, "cannot listen");

	for (;;) {
		int *peer = malloc(sizeof(*peer));
		pthread_t thread;

		*peer = accept(listener, NULL, NULL);
		if (*peer < 0 || pthread_create(&thread, NULL, serve, peer))
			err(1, "cannot take a connection");
		pthread_detach(thread);
	}
}
