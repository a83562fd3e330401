/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A key file holds a shared secret as one line of text. Users sometimes type the secret where a
 * file's name or another argument belongs, so this also decides what a message may quote.
 */
#ifndef FLASHNET_KEY_FILE_H
#define FLASHNET_KEY_FILE_H

#include <stddef.h>

#include "uapi/flashnet_wire.h"

struct key_file {
	unsigned char secret[FLASHNET_MAX_SECRET];
	size_t len;
};

/*
 * Returns 0, or a negative errno with one line in @why that gives the cause and quotes nothing
 * from the file. Wipe @key with explicit_bzero() after use.
 */
int key_file_read(const char *path, struct key_file *key, char *why, size_t why_size);

/* What a message may show of @path, which may be the secret itself. Returns @path or @buf. */
const char *key_file_name(const char *path, char *buf, size_t size);

/*
 * For quoting bad input. Returns @text, or a placeholder if @text is long enough to hold a secret.
 */
const char *unless_secret(const char *text);

#endif /* FLASHNET_KEY_FILE_H */
