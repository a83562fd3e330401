// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The verbs transport's connection management. */
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "verbs.h"

#define RESOLVE_TIMEOUT_MS	5000

static int no_device(void)
{
	return fail(-ENODEV, "no iWARP device leads there (see 'rdma link', or use transport tcp)");
}

/* The kernel has picked the device, and a program cannot ask for another. */
static int check_device(const struct rdma_cm_id *id)
{
	struct ibv_port_attr port = {};
	bool roce;

	if (id->verbs->device->transport_type == IBV_TRANSPORT_IWARP)
		return 0;
	roce = !rdma_core.ibv_query_port(id->verbs, id->port_num, (void *)&port) &&
	       port.link_layer == IBV_LINK_LAYER_ETHERNET;
	return fail(-ENODEV,
		    "the %s device %s leads there, but nodes speak only iWARP (use transport tcp)",
		    roce ? "RoCE" : "InfiniBand", rdma_core.ibv_get_device_name(id->verbs->device));
}

static void verbs_close(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;

	if (connection->id) {
		if (connection->established)
			rdma_core.rdma_disconnect(connection->id);
		verbs_queue_destroy(endpoint);
		rdma_core.rdma_destroy_id(connection->id);
	}
	if (connection->events) {
		epoll_ctl(endpoint->epoll_fd, EPOLL_CTL_DEL, connection->events->fd, NULL);
		rdma_core.rdma_destroy_event_channel(connection->events);
	}
	free(connection);
	endpoint->state = NULL;
}

/* The RDMA libraries cannot free an object without destroying it for the parent too. */
static void verbs_disown(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;
	struct verbs_buffer *buffer, *next;

	for (buffer = LIST_FIRST(&connection->buffers); buffer; buffer = next) {
		next = LIST_NEXT(buffer, entry);
		free(buffer);
	}
	if (connection->channel)
		close(connection->channel->fd);
	if (connection->events)
		close(connection->events->fd);
	free(connection);
	endpoint->state = NULL;
}

static int verbs_connect(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size,
			 const void *private_data, size_t length)
{
	struct verbs_connection *connection = calloc(1, sizeof(*connection));

	if (!connection)
		return fail_no_memory();
	endpoint->state = connection;
	memcpy(connection->private_data, private_data, length);
	connection->private_length = length;

	connection->events = rdma_core.rdma_create_event_channel();
	if (!connection->events)
		return errno == ENODEV || errno == ENOENT ? no_device() :
							    fail_errno("rdma_create_event_channel");
	if (rdma_core.rdma_create_id(connection->events, &connection->id, NULL, RDMA_PS_TCP))
		return fail_errno("rdma_create_id");
	if (rdma_core.rdma_resolve_addr(connection->id, NULL, (struct sockaddr *)address,
					RESOLVE_TIMEOUT_MS))
		return errno == ENODEV ? no_device() : fail_with(errno);
	return verbs_watch(endpoint, connection->events->fd);
}

static int resolve_route(struct rdma_cm_id *id)
{
	if (rdma_core.rdma_resolve_route(id, RESOLVE_TIMEOUT_MS))
		return fail_errno("rdma_resolve_route");
	return 0;
}

static int request_connection(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;
	struct ibv_context *device = connection->id->verbs;
	struct rdma_conn_param parameters = {
		.private_data = connection->private_data,
		.private_data_len = connection->private_length,
		.responder_resources = 1,
	};
	struct ibv_device_attr limits;
	int err;

	err = rdma_core.ibv_query_device(device, &limits);
	if (err)
		return fail(-err, "ibv_query_device: %s", strerror(err));
	endpoint->max_reads = clamp(limits.max_qp_init_rd_atom, 1, TRANSPORT_MAX_READS);
	parameters.initiator_depth = endpoint->max_reads;

	err = verbs_queue_create(endpoint);
	if (err)
		return err;
	return rdma_core.rdma_connect(connection->id, &parameters) ? fail_with(errno) : 0;
}

static int handle_event(struct endpoint *endpoint, const struct rdma_cm_event *event)
{
	struct verbs_connection *connection = endpoint->state;
	const struct rdma_conn_param *answer = &event->param.conn;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return check_device(connection->id) ?: resolve_route(connection->id);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return request_connection(endpoint);
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_REJECTED:
		connection->established = event->event == RDMA_CM_EVENT_ESTABLISHED;
		endpoint->heard = true;
		return endpoint->events->answered(endpoint, connection->established,
						  answer->private_data, answer->private_data_len);
	case RDMA_CM_EVENT_DISCONNECTED:
		return fail(-ECONNRESET, "the node closed the connection");
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return fail(-ENODEV, "the RDMA device was removed");
	case RDMA_CM_EVENT_ADDR_CHANGE:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return 0;
	default:
		if (event->status == -ENODEV)
			return no_device();
		return fail_with(event->status < 0 ? -event->status : ECONNABORTED);
	}
}

static int verbs_progress(struct endpoint *endpoint)
{
	struct verbs_connection *connection = endpoint->state;
	struct rdma_cm_event *event;
	int err;

	/* Take completions first, so that answers which came before a disconnection count. */
	if (connection->cq) {
		err = verbs_queue_poll(endpoint);
		if (err)
			return min(err, 0);
	}
	if (rdma_core.rdma_get_cm_event(connection->events, &event))
		return errno == EAGAIN ? 0 : fail_errno("rdma_get_cm_event");
	err = handle_event(endpoint, event);
	rdma_core.rdma_ack_cm_event(event);
	return err;
}

const struct transport verbs_transport = {
	.name = "verbs",
	.prepare = rdma_core_load,
	.connect = verbs_connect,
	.close = verbs_close,
	.disown = verbs_disown,
	.read = verbs_read,
	.write = verbs_write,
	.send = verbs_send,
	.flush = verbs_flush,
	.progress = verbs_progress,
	.register_buffer = verbs_register_buffer,
	.unregister_buffer = verbs_unregister_buffer,
};
