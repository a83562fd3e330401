// SPDX-License-Identifier: GPL-2.0-only
/* The addresses that the node listens on. A listener goes when its network namespace does. */
#include <linux/nsproxy.h>
#include <net/ipv6.h>
#include <net/net_namespace.h>

#include "registry/registry.h"

struct listener {
	struct net *net;
	struct flashnet_address address;
	struct iwarp_listener *iwarp;
};

/* Guards the table, and is held while a listener opens or closes. */
static DEFINE_MUTEX(listeners_lock);
static DEFINE_XARRAY_ALLOC(listeners);

void export_address_from_socket(struct flashnet_address *address,
				const struct sockaddr_storage *socket)
{
	const struct sockaddr_in6 *in6 = (const struct sockaddr_in6 *)socket;
	const struct sockaddr_in *in = (const struct sockaddr_in *)socket;
	struct in6_addr ip;

	memset(address, 0, sizeof(*address));
	if (socket->ss_family == AF_INET) {
		ipv6_addr_set_v4mapped(in->sin_addr.s_addr, &ip);
		address->port = ntohs(in->sin_port);
	} else {
		ip = in6->sin6_addr;
		address->port = ntohs(in6->sin6_port);
		address->scope = in6->sin6_scope_id;
	}
	memcpy(address->ip, &ip, sizeof(ip));
}

void export_address_to_socket(const struct flashnet_address *address,
			      struct sockaddr_storage *socket)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)socket;
	struct sockaddr_in *in = (struct sockaddr_in *)socket;
	struct in6_addr ip;

	memcpy(&ip, address->ip, sizeof(ip));
	memset(socket, 0, sizeof(*socket));
	if (ipv6_addr_v4mapped(&ip)) {
		in->sin_family = AF_INET;
		in->sin_addr.s_addr = ip.s6_addr32[3];
		in->sin_port = htons(address->port);
	} else {
		in6->sin6_family = AF_INET6;
		in6->sin6_addr = ip;
		in6->sin6_port = htons(address->port);
		in6->sin6_scope_id = address->scope;
	}
}

static struct listener *find_listener(const struct flashnet_address *address, unsigned long *id)
{
	struct listener *listener;

	lockdep_assert_held(&listeners_lock);
	xa_for_each(&listeners, *id, listener)
		if (net_eq(listener->net, current->nsproxy->net_ns) &&
		    !memcmp(&listener->address, address, sizeof(*address)))
			return listener;
	return NULL;
}

static int open_listener(struct listener *listener, const struct flashnet_address *address)
{
	u8 busy[sizeof(struct flashnet_wire_welcome)];
	struct sockaddr_storage socket;
	const struct iwarp_listen_attr attr = {
		.net = current->nsproxy->net_ns,
		.addr = &socket,
		.v6only = true,
		.request = session_request,
		.busy_data = busy,
		.busy_len = session_encode_refusal(busy, sizeof(busy), FLASHNET_ERR_CONNECTIONS),
	};

	export_address_to_socket(address, &socket);
	listener->net = attr.net;
	listener->iwarp = iwarp_listen(&attr);
	if (IS_ERR(listener->iwarp))
		return PTR_ERR(listener->iwarp);
	export_address_from_socket(&listener->address, iwarp_listener_addr(listener->iwarp));
	return 0;
}

int export_listen(struct flashnet_address *address)
{
	struct listener *listener;
	unsigned long index;
	int err;
	u32 id;

	guard(mutex)(&listeners_lock);
	if (find_listener(address, &index))
		return -EEXIST;
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return -ENOMEM;
	err = xa_alloc(&listeners, &id, listener, XA_LIMIT(0, FLASHNET_MAX_LISTENERS - 1),
		       GFP_KERNEL);
	if (err) {
		err = err == -EBUSY ? -ENOSPC : err;
		goto free;
	}
	err = open_listener(listener, address);
	if (err)
		goto erase;
	*address = listener->address;
	return 0;

erase:
	xa_erase(&listeners, id);
free:
	kfree(listener);
	return err;
}

static void close_listener(unsigned long id)
{
	struct listener *listener = xa_erase(&listeners, id);

	lockdep_assert_held(&listeners_lock);
	iwarp_listener_close(listener->iwarp);
	kfree(listener);
}

int export_unlisten(const struct flashnet_address *address)
{
	unsigned long id;

	guard(mutex)(&listeners_lock);
	if (!find_listener(address, &id))
		return -ENOENT;
	close_listener(id);
	return 0;
}

int export_listener_report(struct flashnet_listener_info *info)
{
	unsigned long id = info->id;
	struct listener *listener;

	guard(mutex)(&listeners_lock);
	listener = xa_find(&listeners, &id, ULONG_MAX, XA_PRESENT);
	if (!listener)
		return -ENOENT;
	info->id = id;
	info->address = listener->address;
	if (!net_eq(listener->net, current->nsproxy->net_ns))
		info->flags |= FLASHNET_LISTENER_FOREIGN;
	return 0;
}

static void close_namespace(struct net *net)
{
	struct listener *listener;
	unsigned long id;

	guard(mutex)(&listeners_lock);
	xa_for_each(&listeners, id, listener)
		if (net_eq(listener->net, net))
			close_listener(id);
}

static struct pernet_operations listener_net_ops = {
	.pre_exit = close_namespace,
};

int export_listeners_init(void)
{
	return register_pernet_subsys(&listener_net_ops);
}

/* This runs close_namespace() for every namespace. */
void export_listeners_exit(void)
{
	unregister_pernet_subsys(&listener_net_ops);
}
