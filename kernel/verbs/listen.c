// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listeners, and the connection requests that wait for a program's answer.
 *
 * The connection manager silently drops a request whose listener is closing,
 * while one that it has delivered outlives the listener. So it gets a ticket
 * instead of a reference, and requests that nobody claims expire.
 */
#include <net/ipv6.h>
#include <rdma/rdma_cm.h>

#include "objects.h"

/* Longer than the engine waits for an answer. */
#define REQUEST_LIFETIME	(60 * HZ)

struct waiting_request {
	struct iwarp_conn *conn;
	unsigned long expiry;	/* in jiffies */
};

bool verbs_address_is_loopback(const struct sockaddr_storage *address)
{
	if (address->ss_family == AF_INET)
		return ipv4_is_loopback(((const struct sockaddr_in *)address)->sin_addr.s_addr);
	return ipv6_addr_loopback(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

bool verbs_address_is_any(const struct sockaddr_storage *address)
{
	if (address->ss_family == AF_INET)
		return ipv4_is_zeronet(((const struct sockaddr_in *)address)->sin_addr.s_addr);
	return ipv6_addr_any(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static void requests_drop(struct verbs_device *dev, bool all)
{
	struct waiting_request *request;
	unsigned long ticket;

	xa_lock(&dev->requests);
	xa_for_each(&dev->requests, ticket, request) {
		if (!all && time_before(jiffies, request->expiry))
			continue;
		__xa_erase(&dev->requests, ticket);
		iwarp_conn_put(request->conn);
		kfree(request);
	}
	xa_unlock(&dev->requests);
}

static void requests_expire(struct work_struct *work)
{
	struct verbs_device *dev = container_of(work, struct verbs_device, request_expiry.work);

	requests_drop(dev, false);
	if (!xa_empty(&dev->requests))
		queue_delayed_work(verbs_workqueue, &dev->request_expiry, REQUEST_LIFETIME);
}

void verbs_requests_init(struct verbs_device *dev)
{
	xa_init_flags(&dev->requests, XA_FLAGS_ALLOC1);
	INIT_DELAYED_WORK(&dev->request_expiry, requests_expire);
}

/* The device is unregistered, so it has no listeners left. */
void verbs_requests_destroy(struct verbs_device *dev)
{
	cancel_delayed_work_sync(&dev->request_expiry);
	requests_drop(dev, true);
	xa_destroy(&dev->requests);
}

static struct iwarp_conn *ticket_redeem(struct verbs_device *dev, unsigned long ticket)
{
	struct waiting_request *request = xa_erase(&dev->requests, ticket);
	struct iwarp_conn *conn = request ? request->conn : NULL;

	kfree(request);
	return conn;
}

/* Returns the reference to a request's connection, or NULL if the request has expired. */
struct iwarp_conn *verbs_request_claim(struct iw_cm_id *cm_id)
{
	return ticket_redeem(to_verbs_device(cm_id->device), (unsigned long)cm_id->provider_data);
}

static int ticket_issue(struct verbs_device *dev, struct iwarp_conn *conn, u32 *ticket)
{
	struct waiting_request *request = kmalloc(sizeof(*request), GFP_NOWAIT | __GFP_NOWARN);

	if (!request)
		return -ENOMEM;

	request->conn = conn;
	request->expiry = jiffies + REQUEST_LIFETIME;
	if (xa_alloc_cyclic(&dev->requests, ticket, request, xa_limit_31b, &dev->next_ticket,
			    GFP_NOWAIT | __GFP_NOWARN) < 0) {
		kfree(request);
		return -ENOMEM;
	}

	queue_delayed_work(verbs_workqueue, &dev->request_expiry, REQUEST_LIFETIME);
	return 0;
}

/*
 * A wildcard listener also gets connections to other interfaces' addresses. The
 * core would give those to another device, and yet go on calling this one.
 */
static bool device_has_address(struct verbs_device *dev, const struct sockaddr_storage *address)
{
	struct rdma_dev_addr found = { .net = dev_net(dev->netdev) };

	return !rdma_translate_ip((const struct sockaddr *)address, &found) &&
	       found.bound_dev_if == dev->netdev->ifindex;
}

static int request_arrived(void *context, struct iwarp_conn *conn, const struct iwarp_hello *hello)
{
	struct iw_cm_event event = { .event = IW_CM_EVENT_CONNECT_REQUEST };
	struct iw_cm_id *cm_id = context;
	struct verbs_device *dev = to_verbs_device(cm_id->device);
	u32 ticket;
	int err;

	verbs_cm_describe(&event, conn, hello);
	if (verbs_address_is_any(&cm_id->local_addr) && !device_has_address(dev, &event.local_addr))
		return -EADDRNOTAVAIL;

	err = ticket_issue(dev, conn, &ticket);
	if (err)
		return err;

	/* This fails when the backlog is full. */
	event.provider_data = (void *)(unsigned long)ticket;
	err = cm_id->event_handler(cm_id, &event);
	if (err)
		ticket_redeem(dev, ticket);
	return err;
}

/*
 * The core offers a wildcard or loopback listener to every device, in every
 * namespace. Only the listener's context, an rdma_cm_id, says where it belongs.
 */
static bool listener_belongs_on(const struct iw_cm_id *cm_id, const struct net_device *netdev)
{
	const struct rdma_cm_id *owner = cm_id->context;

	if (!net_eq(owner->route.addr.dev_addr.net, dev_net(netdev)))
		return false;
	return netdev->flags & IFF_LOOPBACK || !verbs_address_is_loopback(&cm_id->local_addr);
}

int verbs_listen_start(struct iw_cm_id *cm_id, int backlog)
{
	struct net_device *netdev = to_verbs_device(cm_id->device)->netdev;
	struct iwarp_listen_attr attr = {
		.net = dev_net(netdev),
		.addr = &cm_id->local_addr,
		.ifindex = verbs_address_is_any(&cm_id->local_addr) ? netdev->ifindex : 0,
		.v6only = cm_id->afonly,
		.tos = cm_id->tos_set ? cm_id->tos : 0,
		.request = request_arrived,
		.context = cm_id,
	};
	struct iwarp_listener *listener;

	/* An error would fail the listener on all devices. */
	if (!listener_belongs_on(cm_id, netdev))
		return 0;

	listener = iwarp_listen(&attr);
	if (IS_ERR(listener))
		return PTR_ERR(listener);

	cm_id->provider_data = listener;
	return 0;
}

int verbs_listen_stop(struct iw_cm_id *cm_id)
{
	if (cm_id->provider_data)
		iwarp_listener_close(cm_id->provider_data);
	return 0;
}
