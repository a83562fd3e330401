// SPDX-License-Identifier: GPL-2.0-only
/* Listeners: which addresses a device answers on. */
#include <rdma/rdma_cm.h>

#include "objects.h"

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
	struct verbs_listener *listener = context;
	struct iw_cm_id *cm_id = listener->cm_id;
	struct verbs_device *dev = to_verbs_device(cm_id->device);

	verbs_cm_describe(&event, conn, hello);
	if (verbs_address_is_any(&cm_id->local_addr) && !device_has_address(dev, &event.local_addr))
		return -EADDRNOTAVAIL;
	return verbs_request_add(listener, conn, &event);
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
	};
	struct verbs_listener *listener;
	int err;

	/* An error would fail the listener on all devices. */
	if (!listener_belongs_on(cm_id, netdev))
		return 0;

	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return -ENOMEM;
	listener->cm_id = cm_id;
	listener->backlog = backlog;
	verbs_requests_open(listener);

	attr.context = listener;
	listener->iwarp = iwarp_listen(&attr);
	err = PTR_ERR_OR_ZERO(listener->iwarp);
	if (err)
		kfree(listener);
	else
		cm_id->provider_data = listener;
	return err;
}

int verbs_listen_stop(struct iw_cm_id *cm_id)
{
	struct verbs_listener *listener = cm_id->provider_data;

	if (listener) {
		iwarp_listener_close(listener->iwarp);
		verbs_requests_close(listener);
		kfree(listener);
	}
	return 0;
}
