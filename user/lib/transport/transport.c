// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The list of transports, and what they share. */
#include <sys/epoll.h>

#include "../error.h"
#include "transport.h"

/* The first is the default. */
static const struct transport *const transports[] = {
	&tcp_transport, &rdma_transport, &verbs_transport,
};

const struct transport *transport_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++)
		if (!name || !strcmp(name, transports[i]->name))
			return transports[i];
	return NULL;
}

int fail_silence(const struct transport *transport)
{
	return fail(-ETIMEDOUT, "the node does not answer%s", transport->silence_hint ?: "");
}

int epoll_watch(int epoll_fd, int operation, int fd, uint32_t events, void *owner)
{
	struct epoll_event event = { .events = events, .data.ptr = owner };

	return epoll_ctl(epoll_fd, operation, fd, &event) ? fail_errno("epoll_ctl") : 0;
}

int endpoint_watch(struct endpoint *endpoint, int operation, int fd, uint32_t events)
{
	return epoll_watch(endpoint->epoll_fd, operation, fd, events, endpoint->owner);
}
