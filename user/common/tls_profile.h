/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The one kind of TLS that FlashNet speaks: version 1.3, on a pre-shared key, with AES-GCM. */
#ifndef FLASHNET_TLS_PROFILE_H
#define FLASHNET_TLS_PROFILE_H

#include <openssl/ssl.h>

#define TLS_KEY_SIZE	32

/* Both return NULL on failure. The second wraps a pre-shared key of TLS_KEY_SIZE bytes. */
SSL_CTX *tls_profile_context(const SSL_METHOD *method);
SSL_SESSION *tls_profile_session(SSL *ssl, const unsigned char *key);

#endif /* FLASHNET_TLS_PROFILE_H */
