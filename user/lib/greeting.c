// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What a new connection does before it carries callers' works: both sides prove the secret, the
 * files are opened again, and the node says how the last connection ended.
 */
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <sys/random.h>

#include "session.h"

static int refused_secret(void)
{
	return fail(-EKEYREJECTED, "%s", control_status_text(FLASHNET_ERR_BAD_SECRET));
}

static int recovered(struct link *link, struct flashnet_file *unused, struct call *call)
{
	bool remembered = call->reply.status == FLASHNET_OK;

	if (!remembered && call->reply.status != FLASHNET_ERR_NO_CONNECTION)
		return fail(control_status_to_errno(call->reply.status), "cannot recover: %s",
			    control_status_text(call->reply.status));
	/* A node that has just restarted may listen before it has all its exports back. */
	if (!remembered && (link->secret_refused || link->export_missing))
		return fail(-ESTALE, "the export has not come back");
	if (link->secret_refused)
		return refused_secret();

	link_replay(link, remembered ? &call->reply.outcome : NULL);
	link->state = LINK_READY;
	return 0;
}

static int recover(struct link *link)
{
	struct flashnet_file *file;
	struct call *call;
	int err;

	if (!link->doubt_serial) {
		link->state = LINK_READY;
		return 0;
	}

	/* Files without a name can be found only until RECOVER closes their old handles. */
	for (file = LIST_FIRST(&link->session->files); file; file = LIST_NEXT(file, entry)) {
		if (!file_key(file, link)->wanted || link->secret_refused)
			continue;
		err = link_reopen(link, file);
		if (err)
			return err;
	}

	call = link_add_errand(link, NULL, FLASHNET_OP_RECOVER);
	if (!call)
		return fail_no_memory();
	call->request.serial = link->doubt_serial;
	call->replied = recovered;
	return 0;
}

static int prove(const struct link *link, const char *label, const u8 *nonce, u8 *proof)
{
	const struct key_file *key = &link->session->key;
	u8 challenge[CONTROL_CHALLENGE_SIZE];

	control_challenge(challenge, label, link->nonce, nonce);
	if (!HMAC(EVP_sha256(), key->secret, (int)key->len, challenge, sizeof(challenge), proof,
		  NULL))
		return fail(-EIO, "OpenSSL cannot compute HMAC-SHA256");
	return 0;
}

static int authenticated(struct link *link, struct flashnet_file *unused, struct call *call)
{
	u8 expected[FLASHNET_PROOF_SIZE];
	int err;

	if (call->reply.status == FLASHNET_ERR_BAD_SECRET && link->doubt_serial) {
		link->secret_refused = true;
		return recover(link);
	}
	if (call->reply.status != FLASHNET_OK)
		return fail(control_status_to_errno(call->reply.status), "%s",
			    control_status_text(call->reply.status));

	err = prove(link, FLASHNET_LABEL_SERVER, call->request.nonce, expected);
	if (err)
		return err;
	if (CRYPTO_memcmp(expected, call->reply.proof, sizeof(expected)))
		return fail(-EKEYREJECTED, "the node failed to prove that it has the secret");
	return recover(link);
}

int link_greet(struct link *link)
{
	struct call *call;

	if (!link->session->key.len)
		return recover(link);

	call = link_add_errand(link, NULL, FLASHNET_OP_AUTH);
	if (!call)
		return fail_no_memory();
	call->replied = authenticated;
	if (getrandom(call->request.nonce, FLASHNET_NONCE_SIZE, 0) != FLASHNET_NONCE_SIZE)
		return fail_errno("getrandom");
	return prove(link, FLASHNET_LABEL_CLIENT, call->request.nonce, call->request.proof);
}
