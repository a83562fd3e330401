/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Stands in for OpenSSL's header: see ../hmac.c. */
#ifndef STANDALONE_HMAC_H
#define STANDALONE_HMAC_H

#include <stddef.h>

/* Only HMAC-SHA256 is here. Any other use of these names fails to compile. */
#define EVP_sha256()	standalone_hmac_sha256
#define HMAC(digest, key, key_length, data, length, result, result_length) \
	digest(key, key_length, data, length, result)

/* Writes 32 bytes, and returns @result. */
unsigned char *standalone_hmac_sha256(const void *key, size_t key_length, const void *data,
				      size_t length, unsigned char *result);

#endif /* STANDALONE_HMAC_H */
