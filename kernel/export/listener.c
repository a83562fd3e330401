// SPDX-License-Identifier: GPL-2.0-only
/* The addresses that the node listens on. A listener goes when its network namespace does. */
#include <linux/nsproxy.h>
#include <net/net_namespace.h>

#include "export.h"
#include "service.h"

struct listener {
	struct net *net;			/* holds no reference */
	struct flashnet_address address;
	struct transport_listener *bound;
};

/* Guards the table, and is held while a listener opens or closes. */
static DEFINE_MUTEX(listeners_lock);
static DEFINE_XARRAY_ALLOC(listeners);

static struct listener *find_listener(const struct transport_ops *transport,
				      const struct flashnet_address *address, unsigned long *id)
{
	struct listener *listener;

	lockdep_assert_held(&listeners_lock);
	xa_for_each(&listeners, *id, listener)
		if (listener->bound->ops == transport &&
		    net_eq(listener->net, current->nsproxy->net_ns) &&
		    !memcmp(&listener->address, address, sizeof(*address)))
			return listener;
	return NULL;
}

static int open_listener(struct listener *listener, const struct transport_ops *transport,
			 const struct flashnet_listen *args)
{
	u8 busy[sizeof(struct flashnet_wire_welcome)];
	struct sockaddr_storage socket;
	const struct transport_listen_attr attr = {
		.net = current->nsproxy->net_ns,
		.addr = &socket,
		.wait = args->flags & FLASHNET_LISTEN_WAIT,
		.hello = conn_take_hello,
		.find_key = export_find_tls_key,
		.busy = busy,
		.busy_len = conn_encode_refusal(busy, sizeof(busy), FLASHNET_ERR_CONNECTIONS),
	};

	export_address_to_socket(&args->address, &socket);
	listener->net = attr.net;
	listener->bound = transport->listen(&attr);
	if (IS_ERR(listener->bound))
		return PTR_ERR(listener->bound);
	export_address_from_socket(&listener->address, &listener->bound->addr);
	return 0;
}

int export_listen(struct flashnet_listen *args)
{
	const struct transport_ops *transport = transport_find(args->flags & ~FLASHNET_LISTEN_WAIT);
	struct listener *listener;
	unsigned long index;
	int err;
	u32 id;

	if (IS_ERR(transport))
		return PTR_ERR(transport);

	guard(mutex)(&listeners_lock);
	if (find_listener(transport, &args->address, &index))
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
	err = open_listener(listener, transport, args);
	if (err)
		goto erase;
	args->address = listener->address;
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
	listener->bound->ops->unlisten(listener->bound);
	kfree(listener);
}

int export_unlisten(const struct flashnet_listen *args)
{
	const struct transport_ops *transport = transport_find(args->flags);
	unsigned long id;

	if (IS_ERR(transport))
		return PTR_ERR(transport);

	guard(mutex)(&listeners_lock);
	if (!find_listener(transport, &args->address, &id))
		return -ENOENT;
	close_listener(id);
	return 0;
}

int export_report_listener(struct flashnet_listener_info *info)
{
	unsigned long id = info->id;
	struct listener *listener;

	guard(mutex)(&listeners_lock);
	listener = xa_find(&listeners, &id, ULONG_MAX, XA_PRESENT);
	if (!listener)
		return -ENOENT;
	info->id = id;
	info->address = listener->address;
	info->flags = listener->bound->ops->flags;
	if (!net_eq(listener->net, current->nsproxy->net_ns))
		info->flags |= FLASHNET_LISTENER_FOREIGN;
	if (READ_ONCE(listener->bound->waiting))
		info->flags |= FLASHNET_LISTENER_WAITING;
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
