// SPDX-License-Identifier: GPL-2.0-only
/* Addresses and networks as text. Host names are not taken: at boot they may not resolve. */
#include <arpa/inet.h>
#include <net/if.h>

#include "config.h"

#define IP_BITS		128
#define MAPPED_BITS	96

static const uint8_t mapped_prefix[MAPPED_BITS / 8] = { [10] = 0xff, [11] = 0xff };

static bool is_mapped(const uint8_t *ip)
{
	return !memcmp(ip, mapped_prefix, sizeof(mapped_prefix));
}

/*
 * Returns what a message may show of @text. If it looks nothing like an address, it may be a secret
 * that was typed in the wrong place.
 */
static const char *quotable(const char *text)
{
	size_t length = strspn(text, "0123456789abcdefABCDEF.:/[] ");
	bool plausible = strpbrk(text, ".:") && (!text[length] || text[length] == '%');

	return plausible ? text : unless_secret(text);
}

static bool parse_ip(const char *text, uint8_t *ip)
{
	memcpy(ip, mapped_prefix, sizeof(mapped_prefix));
	return inet_pton(AF_INET, text, ip + sizeof(mapped_prefix)) == 1 ||
	       inet_pton(AF_INET6, text, ip) == 1;
}

static const char *format_ip(char *text, const uint8_t *ip)
{
	if (is_mapped(ip))
		return inet_ntop(AF_INET, ip + sizeof(mapped_prefix), text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, ip, text, INET6_ADDRSTRLEN);
}

/* Returns -1 unless @text is a decimal number of at most @most. */
static long parse_number(const char *text, long most)
{
	long number = strtol(text, NULL, 10);

	return *text && !text[strspn(text, "0123456789")] && number <= most ? number : -1;
}

/*
 * Splits the port off *@host, and removes any brackets. Returns the port, or NULL if there is none.
 */
static const char *split_port(char **host)
{
	char *end = strchr(*host, **host == '[' ? ']' : ':');

	if (end && **host == '[' && (!end[1] || end[1] == ':')) {
		++*host;
		*end = '\0';
		return end[1] ? end + 2 : NULL;
	}
	if (!end || **host == '[' || strchr(end + 1, ':'))
		return NULL;
	*end = '\0';
	return end + 1;
}

/* Takes IPV4[:PORT], IPV6[%INTERFACE] or [IPV6[%INTERFACE]][:PORT]. ENODEV: no such interface. */
int address_parse(const char *text, uint16_t default_port, struct flashnet_address *address)
{
	char copy[ADDRESS_SIZE], *host = copy, *interface;
	bool fits = snprintf(copy, sizeof(copy), "%s", text) < sizeof(copy);
	const char *port_text = split_port(&host);
	long port = port_text ? parse_number(port_text, UINT16_MAX) : default_port;

	memset(address, 0, sizeof(*address));
	interface = strchr(host, '%');
	if (interface)
		*interface++ = '\0';
	if (!fits || !parse_ip(host, address->ip) || (interface && is_mapped(address->ip)))
		return fail(-EINVAL, "bad address '%s': expected one like 10.0.0.1 or [fd00::1]:%u",
			    quotable(text), default_port);
	if (port < 1)
		return fail(-EINVAL, "bad port '%s': expected 1 to 65535",
			    unless_secret(port_text));
	address->port = port;
	address->scope = interface ? if_nametoindex(interface) : 0;
	if (interface && !address->scope)
		return fail(-ENODEV, "bad address '%s': there is no such interface", text);
	return 0;
}

/* @text has ADDRESS_SIZE bytes. */
const char *address_format(char *text, const struct flashnet_address *address)
{
	char ip[INET6_ADDRSTRLEN], interface[IF_NAMESIZE + 1] = "";

	format_ip(ip, address->ip);
	if (address->scope && if_indextoname(address->scope, interface + 1))
		interface[0] = '%';
	snprintf(text, ADDRESS_SIZE, is_mapped(address->ip) ? "%s%s:%u" : "[%s%s]:%u", ip,
		 interface, address->port);
	return text;
}

/* Takes ADDRESS[/LENGTH], and clears the bits past the length. */
int network_parse(const char *text, struct flashnet_network *network)
{
	char copy[ADDRESS_SIZE], *slash;
	bool fits = snprintf(copy, sizeof(copy), "%s", text) < sizeof(copy);
	long most = strchr(text, ':') ? IP_BITS : IP_BITS - MAPPED_BITS, length = most;

	slash = strchr(copy, '/');
	if (slash) {
		*slash = '\0';
		length = parse_number(slash + 1, most);
	}
	if (!fits || length < 0 || !parse_ip(copy, network->ip))
		return fail(-EINVAL, "bad network '%s': expected one like 10.0.0.0/24 or fd00::/64",
			    quotable(text));
	network->prefix_len = IP_BITS - most + length;
	for (unsigned int bit = network->prefix_len; bit < IP_BITS; bit++)
		network->ip[bit / 8] &= ~(0x80 >> bit % 8);
	return 0;
}

const char *network_format(char *text, const struct flashnet_network *network)
{
	char ip[INET6_ADDRSTRLEN];

	snprintf(text, ADDRESS_SIZE, "%s/%u", format_ip(ip, network->ip),
		 network->prefix_len - (is_mapped(network->ip) ? MAPPED_BITS : 0));
	return text;
}
