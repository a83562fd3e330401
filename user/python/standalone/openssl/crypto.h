/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Stands in for OpenSSL's header. */
#ifndef STANDALONE_CRYPTO_H
#define STANDALONE_CRYPTO_H

#include <stddef.h>

/* Returns 0 if the bytes are equal, in a time that does not tell where they differ. */
static inline int CRYPTO_memcmp(const void *first, const void *second, size_t length)
{
	const volatile unsigned char *a = first, *b = second;
	unsigned char difference = 0;

	for (size_t i = 0; i < length; i++)
		difference |= a[i] ^ b[i];
	return difference;
}

#endif /* STANDALONE_CRYPTO_H */
