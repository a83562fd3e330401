// SPDX-License-Identifier: GPL-2.0-only
/* Recognizes the IP addresses that belong to no single interface: loopback and wildcard. */
#include <net/ipv6.h>

#include "objects.h"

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
