/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A credential is what a client has from its key file: a secret, or a grant and the grant's key.
 * This derives from it all that the client sends; flashnet_wire.h has the definitions.
 */
#ifndef FLASHNET_CREDENTIAL_H
#define FLASHNET_CREDENTIAL_H

#include "grant.h"
#include "key_file.h"

/* It may be copied. Wipe it with explicit_bzero() after use. */
struct credential {
	size_t key_len;				/* 0 if there is no credential */
	u8 key[FLASHNET_MAX_SECRET];
	size_t grant_len;			/* 0 for a secret */
	u8 grant[FLASHNET_MAX_GRANT];
};

/* As key_file_read_at(). */
int credential_read_at(int directory, const char *name, const char *path,
		       struct credential *credential, char *why, size_t why_size);

/* A secret has none. The path points into @credential. */
struct grant_limits credential_limits(const struct credential *credential);

/* The rest return 0, or -EIO if OpenSSL fails. A MAC has FLASHNET_PROOF_SIZE bytes. */
int credential_sign(const struct credential *credential, const void *data, size_t len, u8 *mac);

/* Gives what names the credential in TLS, as bytes. Returns their number, or an error. */
int credential_identity(const struct credential *credential, u8 identity[FLASHNET_MAX_IDENTITY]);

/* Makes it a grant that also has these @limits. -E2BIG if it has no room for another step. */
int credential_narrow(struct credential *credential, const struct grant_limits *limits);

/* Gives a grant's line for a key file. */
int credential_print(const struct credential *credential, char line[KEY_LINE_SIZE]);

#endif /* FLASHNET_CREDENTIAL_H */
