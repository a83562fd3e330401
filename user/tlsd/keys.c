// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns a handshake's traffic secrets into the keys that kernel TLS takes (RFC 8446, section 7.3).
 * OpenSSL tells those secrets only as the lines of its key log.
 */
#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/sha.h>
#include <string.h>

#include "tlsd.h"

#define SEND_LINE	"SERVER_TRAFFIC_SECRET_0 "
#define RECEIVE_LINE	"CLIENT_TRAFFIC_SECRET_0 "

static bool expand(unsigned char *secret, char *label, unsigned char *result, size_t size)
{
	char digest[] = "SHA256", prefix[] = "tls13 ";
	int mode = EVP_KDF_HKDF_MODE_EXPAND_ONLY;
	const OSSL_PARAM parameters[] = {
		OSSL_PARAM_construct_int(OSSL_KDF_PARAM_MODE, &mode),
		OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, digest, 0),
		OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, secret, SHA256_DIGEST_LENGTH),
		OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_PREFIX, prefix, strlen(prefix)),
		OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_LABEL, label, strlen(label)),
		OSSL_PARAM_construct_end(),
	};
	EVP_KDF *kdf = EVP_KDF_fetch(NULL, OSSL_KDF_NAME_TLS1_3_KDF, NULL);
	EVP_KDF_CTX *context = EVP_KDF_CTX_new(kdf);
	bool done = context && EVP_KDF_derive(context, result, size, parameters) > 0;

	EVP_KDF_CTX_free(context);
	EVP_KDF_free(kdf);
	return done;
}

static void derive(const char *hex, struct tls12_crypto_info_aes_gcm_128 *keys)
{
	unsigned char secret[SHA256_DIGEST_LENGTH], nonce[sizeof(keys->salt) + sizeof(keys->iv)];
	char key_label[] = "key", nonce_label[] = "iv";
	size_t length;

	if (OPENSSL_hexstr2buf_ex(secret, sizeof(secret), &length, hex, '\0') &&
	    length == sizeof(secret) && expand(secret, key_label, keys->key, sizeof(keys->key)) &&
	    expand(secret, nonce_label, nonce, sizeof(nonce))) {
		memcpy(keys->salt, nonce, sizeof(keys->salt));
		memcpy(keys->iv, nonce + sizeof(keys->salt), sizeof(keys->iv));
		keys->info = (struct tls_crypto_info){ TLS_1_3_VERSION, TLS_CIPHER_AES_GCM_128 };
	}
	explicit_bzero(secret, sizeof(secret));
	explicit_bzero(nonce, sizeof(nonce));
}

/*
 * Fills in whichever of the two the line is for. Returns whether both are known by now. Their
 * sequence numbers stay 0, since the handshake sends no tickets.
 */
bool keys_take_logged(const char *line, struct tlsd_keys *keys)
{
	if (!strncmp(line, SEND_LINE, strlen(SEND_LINE)))
		derive(strrchr(line, ' ') + 1, &keys->send);
	else if (!strncmp(line, RECEIVE_LINE, strlen(RECEIVE_LINE)))
		derive(strrchr(line, ' ') + 1, &keys->receive);
	return keys->send.info.version && keys->receive.info.version;
}
