// SPDX-License-Identifier: GPL-2.0-only
/* The handshakes that are under way. Each reads from memory and writes to memory, so none waits. */
#include <openssl/err.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "tlsd.h"
#include "uapi/flashnet_wire.h"

struct handshake {
	__u64 id;
	SSL *ssl;
	bool has_asked;		/* for a key, since the last record came */
	bool has_keys;
	struct tlsd_keys keys;
};

static SSL_CTX *context;
static void *handshakes;	/* a tree, by id */

static int compare_ids(const void *a, const void *b)
{
	const struct handshake *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

static struct handshake *find(__u64 id)
{
	struct handshake **found = tfind(&(struct handshake){ .id = id }, &handshakes, compare_ids);

	return found ? *found : NULL;
}

static void destroy(struct handshake *handshake)
{
	tdelete(handshake, &handshakes, compare_ids);
	SSL_free(handshake->ssl);
	explicit_bzero(handshake, sizeof(*handshake));
	free(handshake);
}

static struct handshake *create(__u64 id)
{
	struct handshake *handshake = calloc(1, sizeof(*handshake));

	if (!handshake)
		return NULL;
	handshake->id = id;
	handshake->ssl = SSL_new(context);
	if (handshake->ssl) {
		SSL_set_bio(handshake->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
		SSL_set_accept_state(handshake->ssl);
		if (SSL_get_rbio(handshake->ssl) && SSL_get_wbio(handshake->ssl) &&
		    SSL_set_app_data(handshake->ssl, handshake) &&
		    tsearch(handshake, &handshakes, compare_ids))
			return handshake;
	}
	destroy(handshake);
	return NULL;
}

/* Returns the length of what the identity spells, or 0 if it is not one of FlashNet's. */
static size_t decode_identity(const unsigned char *identity, size_t length, unsigned char *bytes)
{
	const size_t prefix = strlen(FLASHNET_TLS_PREFIX);
	char hex[2 * FLASHNET_MAX_IDENTITY + 1] = "";
	size_t decoded;

	if (length < prefix || length - prefix >= sizeof(hex) ||
	    memcmp(identity, FLASHNET_TLS_PREFIX, prefix) != 0)
		return 0;
	memcpy(hex, identity + prefix, length - prefix);
	if (!OPENSSL_hexstr2buf_ex(bytes, FLASHNET_MAX_IDENTITY, &decoded, hex, '\0'))
		return 0;
	return decoded;
}

/* A hello may offer many identities. The module is asked only about the first. */
static int find_key(SSL *ssl, const unsigned char *identity, size_t length, SSL_SESSION **session)
{
	struct handshake *handshake = SSL_get_app_data(ssl);
	struct tlsd_message message = { .handshake = handshake->id };

	*session = NULL;
	if (handshake->has_asked)
		return 1;
	handshake->has_asked = true;
	channel_send(&message, TLSD_WANT_KEY, decode_identity(identity, length, message.data));
	if (channel_receive(&message) == TLS_KEY_SIZE && message.kind == TLSD_KEY)
		*session = tls_profile_session(ssl, message.data);
	explicit_bzero(message.data, TLS_KEY_SIZE);
	return !!*session;
}

static void note_secret(const SSL *ssl, const char *line)
{
	struct handshake *handshake = SSL_get_app_data(ssl);

	handshake->has_keys = keys_take_logged(line, &handshake->keys);
}

/* OpenSSL allocates as much as a message announces, so a hello must come whole, in one record. */
static bool splits_message(const unsigned char *record, size_t length)
{
	const size_t headers = SSL3_RT_HEADER_LENGTH + SSL3_HM_HEADER_LENGTH;
	const unsigned char *size = record + SSL3_RT_HEADER_LENGTH + 1;

	return *record == SSL3_RT_HANDSHAKE &&
	       (length < headers || (size[0] << 16 | size[1] << 8 | size[2]) != length - headers);
}

static enum tlsd_kind advance(struct handshake *handshake, const void *record, size_t length)
{
	SSL *ssl = handshake->ssl;
	int result;

	handshake->has_asked = false;
	if (splits_message(record, length) ||
	    BIO_write(SSL_get_rbio(ssl), record, (int)length) != (int)length)
		return TLSD_FAILED;
	ERR_clear_error();
	result = SSL_do_handshake(ssl);
	if (BIO_pending(SSL_get_wbio(ssl)) > TLSD_MAX_DATA)
		return TLSD_FAILED;
	if (result != 1)
		return SSL_get_error(ssl, result) == SSL_ERROR_WANT_READ ? TLSD_GO_ON : TLSD_FAILED;
	/* OpenSSL calls a session reused if it rests on a pre-shared key. */
	return SSL_session_reused(ssl) && handshake->has_keys ? TLSD_DONE : TLSD_FAILED;
}

void handshake_take_record(struct tlsd_message *message, size_t length)
{
	struct handshake *handshake = find(message->handshake);
	enum tlsd_kind outcome;
	int answered;

	if (!handshake && message->kind == TLSD_RECORD)
		handshake = create(message->handshake);
	if (!handshake) {
		channel_send(message, TLSD_FAILED, 0);
		return;
	}
	outcome = advance(handshake, message->data, length);
	answered = BIO_read(SSL_get_wbio(handshake->ssl), message->data, sizeof(message->data));
	message->keys = outcome == TLSD_DONE ? (uintptr_t)&handshake->keys : 0;
	channel_send(message, outcome, answered > 0 ? answered : 0);
	if (outcome == TLSD_FAILED)
		destroy(handshake);
}

void handshake_forget(__u64 id)
{
	struct handshake *handshake = find(id);

	if (handshake)
		destroy(handshake);
}

bool handshakes_init(void)
{
	context = tls_profile_context(TLS_server_method());
	if (!context)
		return false;
	SSL_CTX_set_psk_find_session_callback(context, find_key);
	SSL_CTX_set_keylog_callback(context, note_secret);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	return true;
}
