// SPDX-License-Identifier: GPL-2.0-only
/* The HMACs over secrets and grants. flashnet_wire.h defines them. */
#include <crypto/hash.h>

#include "secret.h"

#define LABEL_ID	"flashnet1 secret"

static void free_key(struct kref *kref)
{
	struct export_key *key = container_of(kref, struct export_key, kref);

	crypto_free_shash(key->hmac);
	kfree_sensitive(key);
}

void export_key_put(struct export_key *key)
{
	if (!IS_ERR_OR_NULL(key))
		kref_put(&key->kref, free_key);
}

int export_key_sign(const struct export_key *key, const void *data, size_t len, u8 *mac)
{
	return crypto_shash_tfm_digest(key->hmac, data, len, mac);
}

static struct export_key *make_key(const void *bytes, size_t len)
{
	struct export_key *key = kzalloc(sizeof(*key), GFP_KERNEL);
	int err;

	if (!key)
		return ERR_PTR(-ENOMEM);
	kref_init(&key->kref);
	key->hmac = crypto_alloc_shash("hmac(sha256)", 0, 0);
	err = PTR_ERR_OR_ZERO(key->hmac) ?: crypto_shash_setkey(key->hmac, bytes, len) ?:
	      export_key_sign(key, LABEL_ID, strlen(LABEL_ID), key->id);
	if (!err)
		return key;
	export_key_put(key);
	return ERR_PTR(err == -ENOENT ? -ENOPKG : err);
}

int export_secret_init(struct export_secret *secret, const u8 *bytes, u32 len,
		       const char *key_file)
{
	u8 mac[FLASHNET_PROOF_SIZE];
	int err;

	if (len < FLASHNET_MIN_SECRET || len > FLASHNET_MAX_SECRET)
		return -EINVAL;
	secret->key = make_key(bytes, len);
	err = PTR_ERR_OR_ZERO(secret->key) ?:
	      export_key_sign(secret->key, FLASHNET_LABEL_NAME, strlen(FLASHNET_LABEL_NAME), mac);
	if (err)
		return err;
	memcpy(secret->name, mac, sizeof(secret->name));
	secret->key_file = kstrdup(key_file, GFP_KERNEL);
	return secret->key_file ? 0 : -ENOMEM;
}

int export_secret_copy(struct export_secret *secret, const struct export_secret *from)
{
	*secret = *from;
	kref_get(&secret->key->kref);
	secret->key_file = kstrdup(from->key_file, GFP_KERNEL);
	return secret->key_file ? 0 : -ENOMEM;
}

void export_secret_destroy(struct export_secret *secret)
{
	export_key_put(secret->key);
	kfree(secret->key_file);
}

struct export_key *export_key_derive(const struct export_secret *secret, const u8 *digests,
				     unsigned int nr_steps)
{
	struct export_key *key = secret->key;
	u8 next[FLASHNET_PROOF_SIZE];

	kref_get(&key->kref);
	for (unsigned int i = 0; i < nr_steps && !IS_ERR(key); i++) {
		int err = export_key_sign(key, digests + i * sizeof(next), sizeof(next), next);

		export_key_put(key);
		key = err ? ERR_PTR(err) : make_key(next, sizeof(next));
	}
	memzero_explicit(next, sizeof(next));
	return key;
}

int export_digest_steps(const struct grant *grant, u8 *digests)
{
	int err = 0;

	for (unsigned int i = 0; i < grant->nr_steps && !err; i++) {
		const struct control_string *step = &grant->steps[i];
		struct export_key *salt = make_key(step->data, FLASHNET_SALT_SIZE);

		err = PTR_ERR_OR_ZERO(salt) ?:
		      export_key_sign(salt, step->data, step->len,
				      digests + i * FLASHNET_PROOF_SIZE);
		export_key_put(salt);
	}
	return err;
}
