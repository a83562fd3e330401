// SPDX-License-Identifier: GPL-2.0-only
/* Adds and removes one listener. */
#include <netinet/in.h>

#include "node.h"

#define ADAPTER_REMEDY \
	"see 'rdma link', or make a software one with 'rdma link add rxe0 type rxe netdev IF'"

static int make_request(struct json_object *listener, struct flashnet_listen *args)
{
	*args = (struct flashnet_listen){
		.flags = listener_is_rdma(listener) ? FLASHNET_LISTEN_RDMA : 0,
	};
	return listener_address(listener, &args->address);
}

static bool is_wildcard(const struct flashnet_address *address)
{
	static const uint8_t any_ipv4[sizeof(address->ip)] = { [10] = 0xff, [11] = 0xff };

	return !memcmp(address->ip, any_ipv4, sizeof(any_ipv4)) ||
	       !memcmp(address->ip, &in6addr_any, sizeof(in6addr_any));
}

static bool lacks_interface(const struct flashnet_address *address)
{
	struct in6_addr ip;

	memcpy(&ip, address->ip, sizeof(ip));
	return IN6_IS_ADDR_LINKLOCAL(&ip) && !address->scope;
}

/* Returns NULL for an error that means nothing special with RDMA. */
static const char *explain_rdma(int err, const struct flashnet_address *address)
{
	switch (err) {
	case -ENODEV:
		return is_wildcard(address) ? "this machine has no RDMA adapter; " ADAPTER_REMEDY :
					      "no RDMA adapter has that address; " ADAPTER_REMEDY;
	case -EADDRNOTAVAIL:
		return "this machine has no such address; see 'ip address'";
	case -EADDRINUSE:
		return "the port is in use; choose another, or see 'rdma resource show cm_id'";
	case -EXDEV:
		return "RDMA listeners need the first network namespace; run this on the host";
	case -EOPNOTSUPP:
		return "the module was built without an RDMA core; build it with RDMA_CORE=kernel";
	case -EINVAL:
		return lacks_interface(address) ?
		       "a link-local address needs its interface, as in fe80::1%eth0" : OLD_MODULE;
	default:
		return NULL;
	}
}

static int send_request(unsigned long command, struct flashnet_listen *args)
{
	int err = device_call(command, args);
	const char *reason = explain_rdma(err, &args->address);

	if (reason && (args->flags & FLASHNET_LISTEN_RDMA))
		return fail(err, "%s", reason);
	if (err == -EADDRNOTAVAIL)
		return fail(err, "this machine has no such address");
	if (err == -ENOSPC)
		return fail(err, "the limit is %u listeners", FLASHNET_MAX_LISTENERS);
	return err;
}

/*
 * Returns -EEXIST if the node has the listener already. After -EADDRNOTAVAIL or -ENODEV, a later
 * attempt may succeed. With @may_wait, the node makes those attempts itself for an RDMA listener.
 */
int listener_add(struct json_object *listener, bool may_wait)
{
	struct flashnet_listen args;
	int err = make_request(listener, &args);

	if (err)
		return err;
	if (may_wait && listener_is_rdma(listener))
		args.flags |= FLASHNET_LISTEN_WAIT;
	err = send_request(FLASHNET_IOC_LISTEN, &args);
	return fail_within(err, "cannot listen on %s", entry_name(listener));
}

int listener_remove(struct json_object *listener)
{
	struct flashnet_listen args;
	int err = make_request(listener, &args);

	if (err)
		return err;
	err = send_request(FLASHNET_IOC_UNLISTEN, &args);
	if (err == -ENOENT)
		return fail(err, "not listening on %s", entry_name(listener));
	return fail_within(err, "cannot stop listening on %s", entry_name(listener));
}

/* Says so if the node has @listener, but takes no clients on it yet. */
void listener_report_waiting(struct json_object *listener)
{
	struct json_object *listeners, *item;

	if (!listener_is_rdma(listener))
		return;
	listeners = sample_listeners();
	/* Its interface may have been missing when its file was read. */
	listener_normalize(listener);
	for_each_item(item, listeners)
		if (is_in_state(item, "waiting") && !strcmp(entry_name(item), entry_name(listener)))
			report("%s waits for its address or its adapter, and then starts by itself",
			       entry_name(listener));
	json_object_put(listeners);
}
