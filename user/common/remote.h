/* SPDX-License-Identifier: GPL-2.0-only */
/* A remote is how a user names a node, and a path on it. */
#ifndef COMMON_REMOTE_H
#define COMMON_REMOTE_H

#include <stdbool.h>
#include <stddef.h>

#define REMOTE_FORM	"HOST[:PORT]/EXPORT/PATH, HOST:/EXPORT/PATH or " \
			"flashnet://HOST[:PORT]/EXPORT/PATH"

#define REMOTE_HOST_SIZE	256
#define REMOTE_WHY_SIZE		256

struct remote {
	char address[REMOTE_HOST_SIZE + sizeof("[]:65535")];	/* for flashnet_connect() */
	char host[REMOTE_HOST_SIZE];
	unsigned int port;	/* 0 for the default of the transport */
	const char *path;	/* "", "EXPORT" or "EXPORT/PATH"; points into the text */
};

/*
 * Takes each spelling of REMOTE_FORM, in which the path is optional and never percent-encoded.
 * Returns 0, or -EINVAL with one line in @why that shows the form and quotes no secret.
 */
int remote_parse(const char *text, struct remote *remote, char why[REMOTE_WHY_SIZE]);

/* Compares the host names and ports as text, and resolves nothing. @transport may be NULL. */
bool remote_same_node(const struct remote *a, const struct remote *b, const char *transport);

#endif /* COMMON_REMOTE_H */
