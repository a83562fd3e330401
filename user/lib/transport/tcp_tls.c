// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * TLS for the tcp transport. OpenSSL works on a pair of buffers, and this moves their bytes to and
 * from the socket. So one system call takes many records, and a lost connection raises no SIGPIPE.
 */
#include <openssl/err.h>
#include <pthread.h>
#include <stdlib.h>

#include "credential.h"
#include "tcp.h"
#include "tls_profile.h"

#define BUFFER_SIZE	SZ_256K
#define RECORD_SIZE	SSL3_RT_MAX_PLAIN_LENGTH
/* A record with its header and tag, and more to spare. */
#define RECORD_ROOM	(RECORD_SIZE + SZ_1K)

struct tcp_tls {
	SSL *ssl;
	BIO *network;			/* the socket's end of the pair */
	bool established;		/* the node has proved the key */
	u8 key[TLS_KEY_SIZE];
	char identity[sizeof(FLASHNET_TLS_PREFIX) + 2 * (size_t)FLASHNET_MAX_IDENTITY];
	u8 record[RECORD_SIZE];		/* for gathering short runs */
};

static pthread_once_t context_once = PTHREAD_ONCE_INIT;
static SSL_CTX *context;

static int use_key(SSL *ssl, const EVP_MD *unused, const unsigned char **identity, size_t *length,
		   SSL_SESSION **session)
{
	const struct tcp_tls *tls = SSL_get_app_data(ssl);

	*identity = (const unsigned char *)tls->identity;
	*length = strlen(tls->identity);
	*session = tls_profile_session(ssl, tls->key);
	return !!*session;
}

static void make_context(void)
{
	context = tls_profile_context(TLS_client_method());
	if (!context)
		return;
	SSL_CTX_set_psk_use_session_callback(context, use_key);
	/* No authority is trusted, so a peer that offers a certificate instead fails. */
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
}

static bool derive_key(struct tcp_tls *tls, const struct credential *credential)
{
	char *hex = stpcpy(tls->identity, FLASHNET_TLS_PREFIX);
	u8 identity[FLASHNET_MAX_IDENTITY];
	int length = credential_identity(credential, identity);

	return length > 0 &&
	       OPENSSL_buf2hexstr_ex(hex, sizeof(tls->identity) - strlen(FLASHNET_TLS_PREFIX), NULL,
				     identity, length, '\0') &&
	       !credential_sign(credential, FLASHNET_LABEL_TLS, strlen(FLASHNET_LABEL_TLS),
				tls->key);
}

static int explain(const struct tcp_tls *tls, unsigned long error)
{
	const char *reason = ERR_reason_error_string(error) ?: "unknown error";

	if (tls->established)
		return fail(-ECONNRESET, "the encrypted connection has failed: %s", reason);
	switch (ERR_GET_REASON(error)) {
	case SSL_R_TLSV1_ALERT_UNKNOWN_PSK_IDENTITY:
		return fail(-ENOKEY, "%s", control_status_text(FLASHNET_ERR_BAD_SECRET));
	case SSL_R_TLSV1_ALERT_ACCESS_DENIED:
		return fail(-EKEYREJECTED, "%s", control_status_text(FLASHNET_ERR_BAD_SECRET));
	case SSL_R_TLSV1_ALERT_INTERNAL_ERROR:
		return fail(-ECONNREFUSED,
			    "the node cannot encrypt: it lacks flashnet-tlsd, or kernel TLS; see 'flashnet-ctl status' there");
	default:
		return fail(-EPROTO, "the TLS handshake has failed: %s", reason);
	}
}

/* For a call of OpenSSL's that has not succeeded. Returns 0 if it only needs more bytes. */
static int check(const struct tcp_tls *tls, int result)
{
	int kind = SSL_get_error(tls->ssl, result), err = 0;

	if (kind == SSL_ERROR_ZERO_RETURN)
		err = fail(-ECONNRESET, "the node closed the connection");
	else if (kind != SSL_ERROR_WANT_READ)
		err = explain(tls, ERR_peek_last_error());
	ERR_clear_error();
	return err;
}

static int shake_hands(struct tcp_tls *tls)
{
	int result;

	ERR_clear_error();
	result = SSL_do_handshake(tls->ssl);
	if (result != 1)
		return check(tls, result);
	/* OpenSSL calls a session reused if it rests on a pre-shared key. */
	if (!SSL_session_reused(tls->ssl))
		return fail(-EKEYREJECTED, "the node failed to prove that it has the secret");
	tls->established = true;
	return 0;
}

int tcp_tls_start(struct tcp_connection *connection, const struct credential *credential)
{
	struct tcp_tls *tls = calloc(1, sizeof(*tls));
	BIO *inner;

	if (!tls)
		return fail_no_memory();
	connection->tls = tls;
	pthread_once(&context_once, make_context);
	tls->ssl = context ? SSL_new(context) : NULL;
	if (!tls->ssl || !derive_key(tls, credential) || !SSL_set_app_data(tls->ssl, tls) ||
	    !BIO_new_bio_pair(&inner, BUFFER_SIZE, &tls->network, BUFFER_SIZE))
		return fail(-EIO, "OpenSSL cannot set up TLS 1.3 with AES-GCM");
	SSL_set_bio(tls->ssl, inner, inner);
	SSL_set_connect_state(tls->ssl);
	return shake_hands(tls);
}

/* Sends nothing, so a forked child may call it too. */
void tcp_tls_free(struct tcp_tls *tls)
{
	if (!tls)
		return;
	SSL_free(tls->ssl);
	BIO_free(tls->network);
	explicit_bzero(tls->key, sizeof(tls->key));
	free(tls);
}

bool tcp_tls_is_blocked(const struct tcp_tls *tls)
{
	return BIO_ctrl_pending(tls->network);
}

static int fail_on_socket(const struct tcp_tls *tls, int error)
{
	if (tls->established || (error && error != ECONNRESET && error != EPIPE))
		return error ? fail_with(error) : fail(-ECONNRESET, "the node closed the connection");
	return fail(-ECONNRESET,
		    "the node hung up on the TLS handshake; if its release of FlashNet cannot encrypt, see --plaintext");
}

static int drain(struct tcp_connection *connection)
{
	struct tcp_tls *tls = connection->tls;

	while (tcp_tls_is_blocked(tls)) {
		char *bytes;
		int length = BIO_nread0(tls->network, &bytes);
		ssize_t sent = send(connection->fd, bytes, length, MSG_NOSIGNAL);

		if (sent < 0)
			return errno == EAGAIN ? 0 : fail_on_socket(tls, errno);
		BIO_nread(tls->network, &bytes, (int)sent);
		if (sent < length)
			break;
	}
	return 0;
}

/* Encrypts the next @length bytes as one record, for which there is room. */
static int encrypt_record(struct tcp_tls *tls, struct cursor *plain, size_t length)
{
	struct cursor after = *plain;
	struct iovec run = cursor_next(&after, length);
	int result;

	if (run.iov_len == length) {
		*plain = after;
	} else {
		cursor_gather(plain, tls->record, length);
		run.iov_base = tls->record;
	}
	result = SSL_write(tls->ssl, run.iov_base, (int)length);
	return result > 0 ? 0 : check(tls, result) ?: fail(-EIO, "OpenSSL cannot encrypt");
}

ssize_t tcp_tls_send(struct tcp_connection *connection, const struct msghdr *batch)
{
	struct tcp_tls *tls = connection->tls;
	struct cursor plain = { .iov = batch->msg_iov };
	size_t total = 0, taken = 0;
	int err;

	for (size_t i = 0; tls->established && i < batch->msg_iovlen; i++)
		total += batch->msg_iov[i].iov_len;
	do {
		while (taken < total &&
		       BIO_ctrl_get_write_guarantee(SSL_get_wbio(tls->ssl)) >= RECORD_ROOM) {
			size_t length = min_t(size_t, total - taken, RECORD_SIZE);

			err = encrypt_record(tls, &plain, length);
			if (err)
				return err;
			taken += length;
		}
		err = drain(connection);
	} while (!err && taken < total && !tcp_tls_is_blocked(tls));
	return err ?: (ssize_t)taken;
}

int tcp_tls_fill(struct tcp_connection *connection)
{
	struct tcp_tls *tls = connection->tls;
	char *room;
	int size = BIO_nwrite0(tls->network, &room);
	ssize_t length = recv(connection->fd, room, size, 0);

	if (length < 0 && errno == EAGAIN)
		return 0;
	if (length <= 0)
		return fail_on_socket(tls, length ? errno : 0);
	BIO_nwrite(tls->network, &room, (int)length);
	return length == size;
}

int tcp_tls_read(struct tcp_tls *tls, void *buffer, size_t size)
{
	int result = tls->established ? 0 : shake_hands(tls);

	if (result || !tls->established ||
	    (!SSL_has_pending(tls->ssl) && !BIO_ctrl_pending(SSL_get_rbio(tls->ssl))))
		return result;
	ERR_clear_error();
	result = SSL_read(tls->ssl, buffer, (int)size);
	return result > 0 ? result : check(tls, result);
}
