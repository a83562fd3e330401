// SPDX-License-Identifier: GPL-2.0-only
/* Parses the text of a remote. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "key_file.h"
#include "remote.h"

#define SCHEME		"flashnet://"
/* The most that DNS allows between dots. A secret from genkey is longer. */
#define MAX_LABEL	63

static int refuse(char *why, const char *what, const char *culprit)
{
	if (culprit)
		snprintf(why, REMOTE_WHY_SIZE, "%s '%.40s': expected " REMOTE_FORM, what,
			 unless_secret(culprit));
	else
		snprintf(why, REMOTE_WHY_SIZE, "%s: expected " REMOTE_FORM, what);
	return -EINVAL;
}

/* It may end in "%INTERFACE". */
static bool is_ipv6(const char *host)
{
	char numbers[REMOTE_HOST_SIZE];
	struct in6_addr address;

	snprintf(numbers, sizeof(numbers), "%.*s", (int)strcspn(host, "%"), host);
	return inet_pton(AF_INET6, numbers, &address) == 1;
}

static bool is_host_name(const char *host)
{
	size_t label = 0;

	for (const char *at = host; *at; at++) {
		if (*at == '.' && label)
			label = 0;
		else if (++label > MAX_LABEL || !(isalnum((unsigned char)*at) || strchr("-_", *at)))
			return false;
	}
	return *host;
}

/* Fills in the host, and returns what follows it in the address; NULL if there is no host. */
static char *take_host(struct remote *remote)
{
	char *start = remote->address, *end;
	bool bracketed = *start == '[';

	if (bracketed)
		end = strchr(++start, ']');
	else
		end = strchrnul(start, is_ipv6(start) ? '\0' : ':');
	if (!end || end - start >= REMOTE_HOST_SIZE)
		return NULL;
	memcpy(remote->host, start, end - start);
	end += bracketed;
	if (*end && *end != ':')
		return NULL;
	return is_ipv6(remote->host) || is_host_name(remote->host) ? end : NULL;
}

static bool take_port(struct remote *remote, const char *text)
{
	unsigned long port = strtoul(text, NULL, 10);

	remote->port = port;
	return !text[strspn(text, "0123456789")] && port >= 1 && port <= UINT16_MAX;
}

int remote_parse(const char *text, struct remote *remote, char why[REMOTE_WHY_SIZE])
{
	bool url = !strncasecmp(text, SCHEME, strlen(SCHEME));
	const char *start = url ? text + strlen(SCHEME) : text;
	const char *end = strchrnul(start, '/');
	char *colon;

	*remote = (struct remote){ .path = end + strspn(end, "/") };
	if (memchr(start, '@', end - start))
		return refuse(why, "a remote has no user name or password", NULL);
	if (end == start || *start == '.')
		return refuse(why, "no node is named in", text);
	if (end - start >= sizeof(remote->address))
		return refuse(why, "the node's name is too long", NULL);
	memcpy(remote->address, start, end - start);

	if (!strncmp(end - 1, "://", 3) && !is_ipv6(remote->address))
		return refuse(why, "unknown scheme", remote->address);
	colon = take_host(remote);
	if (!colon)
		return refuse(why, "bad host", remote->address);
	if (!*colon)
		return 0;
	if (!colon[1] && *end && !url) {
		*colon = '\0';
		return 0;
	}
	return take_port(remote, colon + 1) ? 0 : refuse(why, "bad port", colon + 1);
}

bool remote_same_node(const struct remote *a, const struct remote *b, const char *transport)
{
	unsigned int port = transport && !strcmp(transport, "rdma") ? FLASHNET_RDMA_PORT :
								      FLASHNET_PORT;

	return (a->port ?: port) == (b->port ?: port) && !strcasecmp(a->host, b->host);
}
