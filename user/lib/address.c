// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>

#include "session.h"

static bool valid_port(const char *text)
{
	unsigned long port = strtoul(text, NULL, 10);

	return !text[strspn(text, "0123456789")] && port >= 1 && port <= U16_MAX;
}

/* Takes HOST, HOST:PORT, [IPV6], [IPV6]:PORT, or an IPv6 address without brackets or a port. */
int address_resolve(const char *address, struct addrinfo **list)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *start = address, *end, *rest;
	char host[NI_MAXHOST], port[NI_MAXSERV];
	int err;

	if (*address == '[') {
		end = strchr(++start, ']');
		if (!end || (end[1] && end[1] != ':'))
			return fail(-EINVAL, "bad address '%s': expected [IPV6]:PORT", address);
		rest = end + 1;
	} else {
		end = strchr(address, ':');
		if (!end || strchr(end + 1, ':'))
			end = strchr(address, '\0');
		rest = end;
	}
	if (end == start || (size_t)(end - start) >= sizeof(host))
		return fail(-EINVAL, "bad address '%s': expected HOST[:PORT]", address);
	if (*rest && !valid_port(rest + 1))
		return fail(-EINVAL, "bad port '%s': expected 1 to 65535", rest + 1);

	snprintf(host, sizeof(host), "%.*s", (int)(end - start), start);
	snprintf(port, sizeof(port), "%lu", *rest ? strtoul(rest + 1, NULL, 10) : FLASHNET_PORT);
	err = getaddrinfo(host, port, &hints, list);
	if (err)
		return fail(-EHOSTUNREACH, "cannot resolve '%s': %s", host,
			    err == EAI_SYSTEM ? strerror(errno) : gai_strerror(err));
	return 0;
}
