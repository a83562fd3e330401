/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A key is what a client proves to know: an export's secret, or the key of a grant, which follows
 * from a secret. The node keeps a key only inside an HMAC, and knows it by values derived from it.
 */
#ifndef FLASHNET_EXPORT_SECRET_H
#define FLASHNET_EXPORT_SECRET_H

#include "../../wire/grant.h"
#include "uapi/flashnet_ioctl.h"

/* A key's id is a hash of it. It is how a connection remembers what it has proved. */
#define SECRET_ID_SIZE		FLASHNET_PROOF_SIZE

struct export_key {
	struct kref kref;
	struct crypto_shash *hmac;
	u8 id[SECRET_ID_SIZE];
};

struct export_secret {
	struct export_key *key;			/* holds a reference */
	u8 name[FLASHNET_KEY_NAME_SIZE];	/* unlike the id, it goes on the wire */
	char *key_file;
};

/* A secret starts out zeroed, and needs export_secret_destroy() even after a failure. */
int export_secret_init(struct export_secret *secret, const u8 *bytes, u32 len,
		       const char *key_file);
int export_secret_copy(struct export_secret *secret, const struct export_secret *from);
void export_secret_destroy(struct export_secret *secret);

/* Follows the steps that have these digests. Returns a reference, or an ERR_PTR. */
struct export_key *export_key_derive(const struct export_secret *secret, const u8 *digests,
				     unsigned int nr_steps);
void export_key_put(struct export_key *key);
int export_key_sign(const struct export_key *key, const void *data, size_t len, u8 *mac);

/* Fills in FLASHNET_PROOF_SIZE bytes for each step. */
int export_digest_steps(const struct grant *grant, u8 *digests);

#endif /* FLASHNET_EXPORT_SECRET_H */
