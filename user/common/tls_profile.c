// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "tls_profile.h"

#define CIPHER	"TLS_AES_128_GCM_SHA256"

SSL_CTX *tls_profile_context(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context)
		return NULL;
	/* Whatever openssl.cnf says, a key that leaks later must not open recorded traffic. */
	SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX | SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
	SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	if (SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
	    SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) &&
	    SSL_CTX_set_ciphersuites(context, CIPHER) && SSL_CTX_set_num_tickets(context, 0))
		return context;
	SSL_CTX_free(context);
	return NULL;
}

SSL_SESSION *tls_profile_session(SSL *ssl, const unsigned char *key)
{
	static const unsigned char cipher_id[] = { 0x13, 0x01 };
	const SSL_CIPHER *cipher = SSL_CIPHER_find(ssl, cipher_id);
	SSL_SESSION *session = SSL_SESSION_new();

	if (session && cipher && SSL_SESSION_set1_master_key(session, key, TLS_KEY_SIZE) &&
	    SSL_SESSION_set_cipher(session, cipher) &&
	    SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
		return session;
	SSL_SESSION_free(session);
	return NULL;
}
