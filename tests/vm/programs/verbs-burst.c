// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: verbs-burst LISTEN_ADDRESS ADDRESS...
 *
 * Listens with a small backlog, and connects to itself many times by each ADDRESS in turn. It looks
 * at no request until all are made, and answers none until it has seen them all.
 */
#include <err.h>
#include <poll.h>

#include <rdma/rdma_cma.h>

#define PORT		"6906"
#define BACKLOG		4
#define BURST		32
#define PATIENCE_MS	30000

static struct rdma_cm_id *await_event(struct rdma_event_channel *channel,
				      enum rdma_cm_event_type type)
{
	struct pollfd readable = { channel->fd, POLLIN };
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	if (poll(&readable, 1, PATIENCE_MS) != 1 || rdma_get_cm_event(channel, &event))
		errx(1, "no %s", rdma_event_str(type));
	if (event->event != type)
		errx(1, "%s instead of %s", rdma_event_str(event->event), rdma_event_str(type));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

/* Given as a source, the address also picks the device. */
static struct sockaddr *resolve(const char *address, const char *port)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE | RAI_NUMERICHOST | RAI_NOROUTE };
	struct rdma_addrinfo *found;

	if (rdma_getaddrinfo(address, port, &hints, &found))
		err(1, "%s", address);
	return found->ai_src_addr;
}

static int add_queue_pair(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr queues = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 } };

	return rdma_create_qp(id, NULL, &queues);
}

static void request(struct rdma_event_channel *channel, const char *address)
{
	struct rdma_cm_id *id;

	if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) ||
	    rdma_resolve_addr(id, resolve(address, "0"), resolve(address, PORT), PATIENCE_MS) ||
	    rdma_resolve_route(await_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED), PATIENCE_MS) ||
	    add_queue_pair(await_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED)) ||
	    rdma_connect(id, NULL))
		err(1, "cannot connect to %s", address);
}

int main(int argc, char **argv)
{
	struct rdma_event_channel *server = rdma_create_event_channel();
	struct rdma_event_channel *client = rdma_create_event_channel();
	struct rdma_cm_id *listener, *requests[BURST];

	if (argc < 3)
		errx(2, "usage: verbs-burst LISTEN_ADDRESS ADDRESS...");
	if (!server || !client || rdma_create_id(server, &listener, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(listener, resolve(argv[1], PORT)) || rdma_listen(listener, BACKLOG))
		err(1, "cannot listen");

	for (int i = 0; i < BURST; i++)
		request(client, argv[2 + i % (argc - 2)]);
	if (poll(&(struct pollfd){ client->fd, POLLIN }, 1, 200))
		errx(1, "a request was refused");
	for (int i = 0; i < BURST; i++)
		requests[i] = await_event(server, RDMA_CM_EVENT_CONNECT_REQUEST);
	for (int i = 0; i < BURST; i++) {
		if (add_queue_pair(requests[i]) || rdma_accept(requests[i], NULL))
			err(1, "cannot accept");
		await_event(client, RDMA_CM_EVENT_ESTABLISHED);
	}
	return 0;
}
