// SPDX-License-Identifier: GPL-2.0-only
/*
 * AUTH. The client proves that it knows a key without naming an export, so the proof is tried
 * against each export that allows its address. The node then proves that it knows the key too.
 */
#include <crypto/utils.h>

#include "../conn/audit.h"
#include "ops.h"

struct claim {
	struct export_call *call;
	struct grant grant;			/* has no steps if the key is a secret */
	u8 digests[FLASHNET_MAX_STEPS][FLASHNET_PROOF_SIZE];
	u8 secret_name[FLASHNET_KEY_NAME_SIZE];
	bool is_right;				/* the proof fits the secret of that name */
	bool needs_tls;				/* the key is right, but not on this connection */
};

static int prove(const struct export_key *key, const struct export_call *call, const char *label,
		 u8 *proof)
{
	u8 challenge[CONTROL_CHALLENGE_SIZE];

	control_challenge(challenge, label, call->conn->nonce, call->request.nonce);
	return export_key_sign(key, challenge, sizeof(challenge), proof);
}

static int check_proof(const struct export_key *key, const struct export_call *call)
{
	u8 proof[FLASHNET_PROOF_SIZE];
	int err = prove(key, call, FLASHNET_LABEL_CLIENT, proof);

	if (!err && crypto_memneq(proof, call->request.proof, sizeof(proof)))
		err = -ENOKEY;
	memzero_explicit(proof, sizeof(proof));
	return err;
}

static int accept_key(struct claim *claim, const struct export_access *access,
		      const struct export_secret *secret, const struct export_key *key)
{
	const struct grant *grant = &claim->grant;
	struct export_conn *conn = claim->call->conn;

	claim->is_right = true;
	memcpy(claim->secret_name, secret->name, sizeof(secret->name));
	/* Refuse before the client sends a name in the clear. Another export may yet take it. */
	if (!conn_is_encrypted_with(conn, key) && !(access->flags & FLASHNET_EXPORT_PLAINTEXT)) {
		claim->needs_tls = true;
		return -ENOKEY;
	}
	if (!grant->nr_steps)
		return conn_note_secret(conn, secret, key, NULL, NULL);
	if (export_has_expired(&grant->limits))
		return FLASHNET_ERR_EXPIRED;
	return conn_note_secret(conn, secret, key, &grant->limits,
				claim->digests[grant->nr_steps - 1]);
}

static int try_secret(const struct export_secret *secret, const struct export_access *access,
		      void *context)
{
	struct claim *claim = context;
	const struct grant *grant = &claim->grant;
	struct export_key *key;
	int err;

	if (grant->nr_steps && memcmp(grant->name, secret->name, sizeof(secret->name)))
		return -ENOKEY;
	key = export_key_derive(secret, claim->digests[0], grant->nr_steps);
	if (IS_ERR(key))
		return PTR_ERR(key);
	err = check_proof(key, claim->call) ?: accept_key(claim, access, secret, key) ?:
	      prove(key, claim->call, FLASHNET_LABEL_SERVER, claim->call->reply.proof);
	export_key_put(key);
	return err;
}

static int authenticate(struct export_call *call, struct claim *claim)
{
	const struct control_string *data = &call->request.data;
	int err = 0;

	if (call->request.flags & FLASHNET_AUTH_GRANT)
		err = grant_decode(data->data, data->len, &claim->grant) ?:
		      export_digest_steps(&claim->grant, claim->digests[0]);
	else if (data->len)
		err = -EPROTO;
	err = err ?: export_try_keys(&call->conn->remote, try_secret, claim);
	if (err != -ENOKEY)
		return err;
	return claim->needs_tls ? FLASHNET_ERR_NEEDS_TLS : FLASHNET_ERR_BAD_SECRET;
}

static const char *name_refusal(int result)
{
	switch (result) {
	case FLASHNET_ERR_BAD_SECRET:
		return "its key fits no export";
	case FLASHNET_ERR_NEEDS_TLS:
		return "its key is right, but it does not use TLS, and no export with that key is plaintext";
	case FLASHNET_ERR_EXPIRED:
		return "its grant has expired";
	default:
		return NULL;
	}
}

static void audit_refusal(const struct claim *claim, int status)
{
	struct audit_event event = {
		.op = FLASHNET_OP_AUTH,
		.status = status,
		.of_stranger = true,
	};

	if (claim->is_right)
		event.key_name = claim->secret_name;
	if (claim->is_right && claim->grant.nr_steps)
		event.grant_name = claim->digests[claim->grant.nr_steps - 1];
	audit_note(claim->call->conn, &event);
}

int export_op_auth(struct export_call *call)
{
	struct export_conn *conn = call->conn;
	struct claim claim = { .call = call };
	int result;

	if (conn->nr_failures == CONN_MAX_FAILURES)
		return -EKEYREJECTED;
	result = call->request.staged ? -EINVAL : authenticate(call, &claim);
	if (!name_refusal(result))
		return result;

	conn->nr_failures++;
	this_cpu_inc(export_node_counters.auth_failures);
	conn_log(conn, name_refusal(result));
	if (export_any_audited())
		audit_refusal(&claim, result);
	/* A client that has not heard of grants would take the newer statuses for an IO error. */
	return conn->features & FLASHNET_FEATURE_GRANTS ? result : FLASHNET_ERR_BAD_SECRET;
}
