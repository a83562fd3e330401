// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Splits a node's address into host and port. */
#include <stdlib.h>

#include "key_file.h"
#include "resolver.h"

static bool valid_port(const char *text)
{
	unsigned long port = strtoul(text, NULL, 10);

	return !text[strspn(text, "0123456789")] && port >= 1 && port <= U16_MAX;
}

/* Takes HOST, HOST:PORT, [IPV6], [IPV6]:PORT, or an IPv6 address without brackets or a port. */
int address_parse(const char *address, unsigned int default_port, struct node_name *name)
{
	const char *start = address, *end, *rest;

	/* Text before an '@' may be a secret, which must not reach a name server. */
	if (strchr(address, '@'))
		return fail(-EINVAL, "bad address: expected HOST[:PORT], with no '@'");
	if (*address == '[') {
		end = strchr(++start, ']');
		if (!end || (end[1] && end[1] != ':'))
			return fail(-EINVAL, "bad address '%s': expected [IPV6]:PORT",
				    unless_secret(address));
		rest = end + 1;
	} else {
		end = strchr(address, ':');
		if (!end || strchr(end + 1, ':'))
			end = strchr(address, '\0');
		rest = end;
	}
	if (end == start || (size_t)(end - start) >= sizeof(name->host))
		return fail(-EINVAL, "bad address '%s': expected HOST[:PORT]",
			    unless_secret(address));
	if (*rest && !valid_port(rest + 1))
		return fail(-EINVAL, "bad port '%s': expected 1 to 65535", unless_secret(rest + 1));

	snprintf(name->host, sizeof(name->host), "%.*s", (int)(end - start), start);
	snprintf(name->port, sizeof(name->port), "%lu",
		 *rest ? strtoul(rest + 1, NULL, 10) : default_port);
	return 0;
}
