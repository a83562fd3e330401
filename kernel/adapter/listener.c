// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listens on an address through rdma_cm. That ties a listener to the adapter which has the address,
 * and forgets it when the adapter goes. So each listener checks now and then that it is still in
 * the right place, and binds again.
 */
#include <net/ipv6.h>
#include <rdma/ib_addr.h>

#include "conn.h"

#define CHECK_TIME	HZ
#define MAX_BACKLOG	4096U

struct listener {
	struct transport_listener base;
	int (*hello)(struct transport_conn *conn, const void *hello, u16 len);
	struct adapter_greeting busy;
	struct delayed_work check;
	struct rdma_cm_id *id;		/* or NULL; @check owns it while it is enabled */
	bool lost;			/* rdma_cm has said that @id is of no use any more */
};

static atomic_t nr_adapters;

/* On iWARP, a pull needs a fast registration. The module's own RDMA device has none. */
static bool is_usable(struct ib_device *device)
{
	u32 port = rdma_start_port(device);

	if (rdma_cap_iw_cm(device, port))
		return device->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS;
	return rdma_cap_ib_cm(device, port);
}

static int count_adapter(struct ib_device *device)
{
	if (!is_usable(device))
		return -EOPNOTSUPP;
	atomic_inc(&nr_adapters);
	return 0;
}

static void uncount_adapter(struct ib_device *device, void *unused)
{
	atomic_dec(&nr_adapters);
}

static struct ib_client counter = {
	.name = "flashnet",
	.add = count_adapter,
	.remove = uncount_adapter,
};

/* An IPv4 address is mapped, as it is in the GID by which RoCE names a port. */
static struct in6_addr ip_of(struct sockaddr_storage *address)
{
	struct in6_addr ip = {};

	rdma_ip2gid((struct sockaddr *)address, (union ib_gid *)&ip);
	return ip;
}

static bool is_wildcard(const struct in6_addr *ip)
{
	return ipv6_addr_any(ip) || (ipv6_addr_v4mapped(ip) && !ip->s6_addr32[3]);
}

static bool is_loopback(const struct in6_addr *ip)
{
	return ipv6_addr_loopback(ip) || ipv6_addr_v4mapped_loopback(ip);
}

/*
 * Except on iWARP, a request's addresses are only what the client writes into it. Exports admit
 * clients by address, so compare that with the GID to which the connection's packets will go.
 * InfiniBand's GIDs have no IP address in them, and there the fabric has to be trusted.
 */
static bool is_from_its_address(struct rdma_cm_id *id, const struct in6_addr *remote)
{
	const struct sa_path_rec *path = id->route.path_rec;

	if (rdma_protocol_iwarp(id->device, id->port_num))
		return true;
	if (is_loopback(remote))
		return !memcmp(&path->dgid, &path->sgid, sizeof(path->dgid));
	return !rdma_protocol_roce(id->device, id->port_num) ||
	       !memcmp(&path->dgid, remote, sizeof(*remote));
}

static bool is_acceptable(struct listener *listener, struct rdma_cm_id *id)
{
	struct rdma_addr *addr = &id->route.addr;
	struct in6_addr own = ip_of(&listener->base.addr);
	struct in6_addr local = ip_of(&addr->src_addr), remote = ip_of(&addr->dst_addr);

	if (!is_usable(id->device) || addr->dst_addr.ss_family != listener->base.addr.ss_family)
		return false;
	/* rdma_cm takes a loopback address for a wildcard. */
	if (!is_wildcard(&own) && !ipv6_addr_equal(&own, &local))
		return false;
	return (!is_loopback(&local) || is_loopback(&remote)) && is_from_its_address(id, &remote);
}

/* After an error, rdma_cm turns the client away and destroys @id. */
static int take_request(struct listener *listener, struct rdma_cm_id *id,
			const struct rdma_conn_param *param)
{
	/* iWARP's drivers report these two the other way round, so both sides get the lesser. */
	u8 read_depth = min(param->initiator_depth, param->responder_resources);
	struct adapter_conn *conn;

	if (!is_acceptable(listener, id))
		return -ECONNREFUSED;
	conn = adapter_conn_create(id, read_depth, &listener->busy);
	if (!conn)
		return -ENOMEM;
	if (conn->peer.surplus ||
	    listener->hello(&conn->base, param->private_data, param->private_data_len)) {
		adapter_signal(conn, ADAPTER_REJECT);
		adapter_conn_put(conn);
	}
	return 0;
}

static int on_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return take_request(listener, id, &event->param.conn);
	/* The removal of an adapter waits until the check has destroyed the id. */
	WRITE_ONCE(listener->lost, true);
	mod_delayed_work(adapter_life_queue, &listener->check, 0);
	return 0;
}

static void unbind(struct listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
	WRITE_ONCE(listener->base.waiting, true);
}

/* A wildcard has no adapter of its own, and rdma_cm gives it each that comes. */
static bool is_in_place(struct rdma_cm_id *id)
{
	struct rdma_dev_addr now = { .net = &init_net };
	struct rdma_addr *addr = &id->route.addr;
	struct in6_addr ip = ip_of(&addr->src_addr);

	if (!id->device)
		return atomic_read(&nr_adapters);
	/* A link-local address names its interface, and cannot move. */
	if (ipv6_addr_type(&ip) & IPV6_ADDR_LINKLOCAL)
		return is_usable(id->device);
	return is_usable(id->device) &&
	       !rdma_translate_ip((struct sockaddr *)&addr->src_addr, &now) &&
	       now.bound_dev_if == addr->dev_addr.bound_dev_if;
}

static bool is_own_address(struct sockaddr_storage *address)
{
	struct rdma_dev_addr found = { .net = &init_net };
	struct in6_addr ip = ip_of(address);

	return is_wildcard(&ip) || !rdma_translate_ip((struct sockaddr *)address, &found);
}

static int bind(struct listener *listener)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, on_event, listener, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	WRITE_ONCE(listener->lost, false);
	listener->id = id;
	err = rdma_set_afonly(id, 1) ?: rdma_bind_addr(id, (struct sockaddr *)&listener->base.addr);
	/* rdma_cm also says this if the port would be shared with a wildcard or loopback. */
	if (err == -EADDRNOTAVAIL && is_own_address(&listener->base.addr))
		err = -EADDRINUSE;
	if (!err && !is_in_place(id))
		err = -ENODEV;
	if (!err) {
		/* This adds the port, if rdma_cm has picked it. */
		listener->base.addr = id->route.addr.src_addr;
		err = rdma_listen(id, min(peer_max_connections(), MAX_BACKLOG));
	}
	if (err)
		unbind(listener);
	else
		WRITE_ONCE(listener->base.waiting, false);
	return err;
}

static void check(struct work_struct *work)
{
	struct listener *listener = container_of(to_delayed_work(work), struct listener, check);

	if (listener->id && (READ_ONCE(listener->lost) || !is_in_place(listener->id))) {
		unbind(listener);
		pr_notice("%pISpc has lost its RDMA adapter, and waits for it\n",
			  &listener->base.addr);
	}
	if (!listener->id && !bind(listener))
		pr_info("%pISpc listens on its RDMA adapter\n", &listener->base.addr);
	queue_delayed_work(adapter_life_queue, &listener->check,
			   round_jiffies_relative(CHECK_TIME));
}

static bool has_port(const struct sockaddr_storage *address)
{
	return address->ss_family == AF_INET ? ((const struct sockaddr_in *)address)->sin_port :
					       ((const struct sockaddr_in6 *)address)->sin6_port;
}

static bool may_wait(const struct transport_listen_attr *attr, int err)
{
	return attr->wait && has_port(attr->addr) && (err == -ENODEV || err == -EADDRNOTAVAIL);
}

struct transport_listener *adapter_listen(const struct transport_listen_attr *attr)
{
	struct listener *listener;
	int err;

	/* An id of rdma_cm's would keep any other namespace alive for good. */
	if (!net_eq(attr->net, &init_net))
		return ERR_PTR(-EXDEV);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return ERR_PTR(-ENOMEM);
	listener->base.ops = &transport_adapter;
	listener->base.addr = *attr->addr;
	listener->base.waiting = true;
	listener->hello = attr->hello;
	adapter_greeting_set(&listener->busy, attr->busy, attr->busy_len);
	INIT_DELAYED_WORK(&listener->check, check);
	disable_delayed_work(&listener->check);

	err = bind(listener);
	if (err && !may_wait(attr, err)) {
		kfree(listener);
		return ERR_PTR(err);
	}
	enable_delayed_work(&listener->check);
	queue_delayed_work(adapter_life_queue, &listener->check, 0);
	return &listener->base;
}

void adapter_unlisten(struct transport_listener *base)
{
	struct listener *listener = container_of(base, struct listener, base);

	disable_delayed_work_sync(&listener->check);
	unbind(listener);
	kfree(listener);
}

int adapter_listeners_init(void)
{
	return ib_register_client(&counter);
}

void adapter_listeners_exit(void)
{
	ib_unregister_client(&counter);
}
