// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes and ends a connection through an RDMA adapter. */
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "adapter.h"
#include "control.h"

#define RESOLVE_TIMEOUT_MS	5000
/* The most that InfiniBand allows. For a missing receive, it means without limit. */
#define MAX_RETRIES		7
/* InfiniBand's reason for refusing a queue pair whose number the node has in another connection. */
#define REJECTED_AS_STALE	10
#define SIW_VENDOR		0x626d74

/* @number is the errno of finding an adapter, a route or a listener. */
static int cannot_reach(const struct adapter *adapter, int number)
{
	switch (number) {
	case ENODEV:
	case ENOENT:
		return fail(-ENODEV, "%s", adapter->kind->no_device);
	case ECONNREFUSED:
		return fail(-number, "%s", adapter->kind->no_listener ?: strerror(number));
	case ENETUNREACH:
		return fail(-number, "no route leads there (see 'ip route')");
	case EHOSTUNREACH:
	case ETIMEDOUT:
		return fail(-number, "no machine answers there (check the address, and see 'ip route')");
	default:
		return fail_with(number);
	}
}

void adapter_close(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->state;

	if (adapter->id) {
		if (adapter->established)
			rdma_core.rdma_disconnect(adapter->id);
		if (adapter->kind->closing)
			adapter->kind->closing(endpoint);
		adapter_queue_destroy(endpoint);
		rdma_core.rdma_destroy_id(adapter->id);
	}
	if (adapter->events) {
		epoll_ctl(endpoint->epoll_fd, EPOLL_CTL_DEL, adapter->events->fd, NULL);
		rdma_core.rdma_destroy_event_channel(adapter->events);
	}
	free(adapter);
	endpoint->state = NULL;
	endpoint->probing = false;
}

/* The RDMA libraries cannot free an object without destroying it for the parent too. */
void adapter_disown(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->state;
	struct adapter_buffer *buffer, *next;

	for (buffer = LIST_FIRST(&adapter->buffers); buffer; buffer = next) {
		next = LIST_NEXT(buffer, entry);
		free(buffer);
	}
	if (adapter->device) {
		close(adapter->device->cmd_fd);
		close(adapter->device->async_fd);
	}
	if (adapter->channel)
		close(adapter->channel->fd);
	if (adapter->events)
		close(adapter->events->fd);
	free(adapter);
	endpoint->state = NULL;
}

int adapter_connect(struct endpoint *endpoint, const struct adapter_kind *kind,
		    const struct sockaddr *address, socklen_t size, const void *private_data,
		    size_t length)
{
	struct adapter *adapter = calloc(1, kind->state_size);

	if (!adapter)
		return fail_no_memory();
	endpoint->state = adapter;
	adapter->kind = kind;
	memcpy(&adapter->address, address, size);
	memcpy(adapter->private_data, private_data, length);
	adapter->private_length = length;

	adapter->events = rdma_core.rdma_create_event_channel();
	if (!adapter->events)
		return errno == ENODEV || errno == ENOENT ? cannot_reach(adapter, errno) :
							    fail_errno("rdma_create_event_channel");
	if (rdma_core.rdma_create_id(adapter->events, &adapter->id, NULL, RDMA_PS_TCP))
		return fail_errno("rdma_create_id");
	if (rdma_core.rdma_resolve_addr(adapter->id, NULL, (struct sockaddr *)address,
					RESOLVE_TIMEOUT_MS))
		return cannot_reach(adapter, errno);
	return adapter_watch(endpoint, adapter->events->fd);
}

static int resolve_route(struct adapter *adapter)
{
	int err = adapter->kind->check_device ? adapter->kind->check_device(adapter->id) : 0;

	if (!err && rdma_core.rdma_resolve_route(adapter->id, RESOLVE_TIMEOUT_MS))
		return cannot_reach(adapter, errno);
	return err;
}

static int request_connection(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->state;
	struct rdma_conn_param parameters = {
		.private_data = adapter->private_data,
		.private_data_len = adapter->private_length,
		.retry_count = MAX_RETRIES,
		.rnr_retry_count = MAX_RETRIES,
	};
	struct ibv_device_attr limits;
	int err;

	err = rdma_core.ibv_query_device(adapter->id->verbs, &limits);
	if (err)
		return fail(-err, "ibv_query_device: %s", strerror(err));
	adapter->raises_sigpipe = limits.vendor_id == SIW_VENDOR;
	err = adapter->kind->negotiate(endpoint, &limits, &parameters) ?:
	      adapter_queue_create(endpoint);
	if (err)
		return err;
	parameters.qp_num = adapter->qp->qp_num;
	return rdma_core.rdma_connect(adapter->id, &parameters) ? cannot_reach(adapter, errno) : 0;
}

static int take_answer(struct endpoint *endpoint, bool accepted,
		       const struct rdma_conn_param *answer)
{
	struct adapter *adapter = endpoint->state;
	struct control_welcome welcome;

	adapter->established = accepted;
	endpoint->heard = true;
	if (!accepted &&
	    control_decode_welcome(answer->private_data, answer->private_data_len, &welcome))
		return cannot_reach(adapter, ECONNREFUSED);
	return endpoint->events->answered(endpoint, accepted, answer->private_data,
					  answer->private_data_len);
}

static int handle_event(struct endpoint *endpoint, const struct rdma_cm_event *event)
{
	struct adapter *adapter = endpoint->state;
	int number = event->status < 0 ? -event->status : ECONNABORTED;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return resolve_route(adapter);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return request_connection(endpoint);
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		return adapter_queue_start(adapter) ?:
		       take_answer(endpoint, true, &event->param.conn);
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_REJECTED:
		return take_answer(endpoint, event->event == RDMA_CM_EVENT_ESTABLISHED,
				   &event->param.conn);
	case RDMA_CM_EVENT_DISCONNECTED:
		return fail(-ECONNRESET, "the node closed the connection");
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return fail(-ENODEV, "the RDMA device was removed");
	case RDMA_CM_EVENT_ADDR_CHANGE:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return 0;
	case RDMA_CM_EVENT_UNREACHABLE:
		return fail_silence(endpoint->transport);
	default:
		return cannot_reach(adapter, number);
	}
}

/*
 * After this machine has rebooted, the node may still have a connection with the same queue pair
 * number. It refuses the new one, and ends the old one.
 */
static int connect_again(struct endpoint *endpoint)
{
	const struct adapter old = *(struct adapter *)endpoint->state;
	int err;

	adapter_close(endpoint);
	err = adapter_connect(endpoint, old.kind, (const struct sockaddr *)&old.address,
			      sizeof(old.address), old.private_data, old.private_length);
	if (!err)
		((struct adapter *)endpoint->state)->retries = old.retries + 1;
	return err;
}

int adapter_progress(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->state;
	struct rdma_cm_event *event;
	bool is_stale;
	int err;

	/* Take completions first, so that answers which came before a disconnection count. */
	if (adapter->cq) {
		err = adapter_queue_poll(endpoint);
		if (err)
			return min(err, 0);
	}
	if (rdma_core.rdma_get_cm_event(adapter->events, &event))
		return errno == EAGAIN ? 0 : fail_errno("rdma_get_cm_event");
	is_stale = event->event == RDMA_CM_EVENT_REJECTED && event->status == REJECTED_AS_STALE &&
		   adapter->retries < MAX_RETRIES;
	err = is_stale ? 0 : handle_event(endpoint, event);
	rdma_core.rdma_ack_cm_event(event);
	return is_stale ? connect_again(endpoint) : err;
}
