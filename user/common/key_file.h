/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A key file holds a secret or a grant, as one line of text. Users sometimes type a secret where a
 * file's name or another argument belongs, so this also decides what a message may quote.
 */
#ifndef FLASHNET_KEY_FILE_H
#define FLASHNET_KEY_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "uapi/flashnet_wire.h"

/* A grant's line has this, and then its key, its secret's name and its steps, in hexadecimal. */
#define GRANT_PREFIX	"flashnet-grant-1:"
#define KEY_LINE_SIZE \
	(sizeof(GRANT_PREFIX) + 2 * (size_t)(FLASHNET_PROOF_SIZE + FLASHNET_MAX_GRANT))

struct key_file {
	char line[KEY_LINE_SIZE];	/* ends in a NUL */
	size_t len;
	bool is_grant;
};

/*
 * Returns 0, or a negative errno with one line in @why that gives the cause and quotes nothing
 * from the file. Wipe @key with explicit_bzero() after use.
 */
int key_file_read(const char *path, struct key_file *key, char *why, size_t why_size);
/* The same for the file @name in @directory, which messages call @path. */
int key_file_read_at(int directory, const char *name, const char *path, struct key_file *key,
		     char *why, size_t why_size);

/* What a message may show of @path, which may be the secret itself. Returns @path or @buf. */
const char *key_file_name(const char *path, char *buf, size_t size);

/*
 * For quoting bad input. Returns @text, or a placeholder if @text is long enough to hold a secret.
 */
const char *unless_secret(const char *text);

#endif /* FLASHNET_KEY_FILE_H */
