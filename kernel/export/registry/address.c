// SPDX-License-Identifier: GPL-2.0-only
/* Addresses and networks, in the form that the ioctls use: IPv4 ones are mapped into IPv6. */
#include <net/ipv6.h>

#include "registry.h"

#define MAPPED_PREFIX_LEN	96

static struct in6_addr to_in6(const u8 *ip)
{
	struct in6_addr addr;

	memcpy(&addr, ip, sizeof(addr));
	return addr;
}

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
	struct in6_addr ip = to_in6(address->ip);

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

bool export_network_valid(const struct flashnet_network *network)
{
	return network->prefix_len <= BITS_PER_TYPE(struct in6_addr);
}

/* A short IPv6 prefix, such as ::/0, does not hold the mapped IPv4 addresses. */
bool export_network_holds(const struct flashnet_network *network,
			  const struct flashnet_address *address)
{
	struct in6_addr prefix = to_in6(network->ip), peer = to_in6(address->ip);

	if (ipv6_addr_v4mapped(&peer) && network->prefix_len < MAPPED_PREFIX_LEN)
		return false;
	return ipv6_prefix_equal(&prefix, &peer, network->prefix_len);
}
