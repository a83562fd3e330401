// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the key for a TLS handshake. The handshake alone admits a client to nothing: a grant's
 * identity does not even tell its limits. AUTH follows, inside the encrypted connection.
 */
#include "conn/audit.h"
#include "service.h"

struct search {
	const u8 *identity;
	unsigned int nr_steps;
	struct peer_key *found;
};

static int derive_key(const struct export_secret *secret, const struct export_access *access,
		      void *context)
{
	const struct search *search = context;
	struct export_key *key;
	int err;

	if (memcmp(search->identity, secret->name, sizeof(secret->name)))
		return -ENOKEY;
	key = export_key_derive(secret, search->identity + sizeof(secret->name), search->nr_steps);
	if (IS_ERR(key))
		return PTR_ERR(key);
	memcpy(search->found->id, key->id, sizeof(key->id));
	err = export_key_sign(key, FLASHNET_LABEL_TLS, strlen(FLASHNET_LABEL_TLS),
			      search->found->secret);
	export_key_put(key);
	return err;
}

/* A peer_find_key_t. */
int export_find_tls_key(const struct sockaddr_storage *remote, const u8 *identity, size_t len,
			struct peer_key *found)
{
	struct search search = { identity, len / FLASHNET_PROOF_SIZE, found };
	struct flashnet_address address;
	int err;

	if (len > FLASHNET_MAX_IDENTITY || len % FLASHNET_PROOF_SIZE != FLASHNET_KEY_NAME_SIZE)
		return -ENOKEY;
	export_address_from_socket(&address, remote);
	err = export_try_keys(&address, derive_key, &search);
	if (err != -ENOKEY)
		return err;
	this_cpu_inc(export_node_counters.auth_failures);
	pr_notice_ratelimited("client %pISpc: its key fits no export\n", remote);
	if (export_any_audited())
		audit_note_bad_key(&address, identity);
	return export_key_was_withdrawn(identity) ? -EKEYREVOKED : -ENOKEY;
}
