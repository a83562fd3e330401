// SPDX-License-Identifier: GPL-2.0-only
/*
 * AUTH. The client proves that it knows a secret without naming an export, so the proof is tried
 * against each export that allows its address. The node then proves that it knows the secret too.
 */
#include <crypto/hash.h>
#include <crypto/utils.h>

#include "ops.h"

static int prove(const struct export_access *access, const struct export_call *call,
		 const char *label, u8 *proof)
{
	u8 challenge[CONTROL_CHALLENGE_SIZE];

	control_challenge(challenge, label, call->conn->nonce, call->request.nonce);
	return crypto_shash_tfm_digest(access->hmac, challenge, sizeof(challenge), proof);
}

static int try_secret(const struct export_access *access, struct export_call *call)
{
	struct export_conn *conn = call->conn;
	u8 proof[FLASHNET_PROOF_SIZE];
	int err;

	if (!access->hmac || !export_allows_address(access, &conn->remote))
		return -EKEYREJECTED;
	err = prove(access, call, FLASHNET_LABEL_CLIENT, proof);
	if (!err && crypto_memneq(proof, call->request.proof, sizeof(proof)))
		err = -EKEYREJECTED;
	memzero_explicit(proof, sizeof(proof));
	return err ?: conn_note_secret(conn, access->secret_id) ?:
	       prove(access, call, FLASHNET_LABEL_SERVER, call->reply.proof);
}

int export_op_auth(struct export_call *call)
{
	struct export_conn *conn = call->conn;
	struct export *export;
	unsigned long id = 0;

	if (conn->nr_failures == CONN_MAX_FAILURES)
		return -EKEYREJECTED;

	for_each_export(export, id) {
		int err = try_secret(&export->access, call);

		if (err != -EKEYREJECTED) {
			export_put(export);
			return err;
		}
	}
	conn->nr_failures++;
	this_cpu_inc(export_node_counters.auth_failures);
	conn_log(conn, "its key fits no export");
	return -EKEYREJECTED;
}
