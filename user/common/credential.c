// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <sys/random.h>

#include "credential.h"

static int hmac(const void *key, size_t key_len, const void *data, size_t len, u8 *mac)
{
	return HMAC(EVP_sha256(), key, (int)key_len, data, len, mac, NULL) ? 0 : -EIO;
}

int credential_sign(const struct credential *credential, const void *data, size_t len, u8 *mac)
{
	return hmac(credential->key, credential->key_len, data, len, mac);
}

static int digest_step(struct control_string step, u8 *digest)
{
	return hmac(step.data, FLASHNET_SALT_SIZE, step.data, step.len, digest);
}

static int decode_grant(const char *line, struct credential *credential)
{
	u8 bytes[FLASHNET_PROOF_SIZE + FLASHNET_MAX_GRANT];
	struct grant grant;
	int err = -EPROTO;
	size_t len;

	if (strncmp(line, GRANT_PREFIX, strlen(GRANT_PREFIX)) != 0)
		return -EOPNOTSUPP;
	if (OPENSSL_hexstr2buf_ex(bytes, sizeof(bytes), &len, line + strlen(GRANT_PREFIX), '\0') &&
	    len > FLASHNET_PROOF_SIZE) {
		credential->key_len = FLASHNET_PROOF_SIZE;
		credential->grant_len = len - FLASHNET_PROOF_SIZE;
		memcpy(credential->key, bytes, credential->key_len);
		memcpy(credential->grant, bytes + credential->key_len, credential->grant_len);
		err = grant_decode(credential->grant, credential->grant_len, &grant);
	}
	explicit_bzero(bytes, sizeof(bytes));
	return err;
}

int credential_read_at(int directory, const char *name, const char *path,
		       struct credential *credential, char *why, size_t why_size)
{
	struct key_file file;
	int err = key_file_read_at(directory, name, path, &file, why, why_size);

	memset(credential, 0, sizeof(*credential));
	if (err)
		return err;
	if (file.is_grant) {
		err = decode_grant(file.line, credential);
	} else {
		credential->key_len = file.len;
		memcpy(credential->key, file.line, file.len);
	}
	explicit_bzero(&file, sizeof(file));
	if (!err)
		return 0;
	explicit_bzero(credential, sizeof(*credential));
	snprintf(why, why_size, "key file %s: its grant %s", path,
		 err == -EOPNOTSUPP ? "is from a later release of FlashNet" : "is damaged or cut short");
	return -EINVAL;
}

struct grant_limits credential_limits(const struct credential *credential)
{
	struct grant grant;

	return grant_decode(credential->grant, credential->grant_len, &grant) ? GRANT_NO_LIMITS :
										grant.limits;
}

int credential_identity(const struct credential *credential, u8 identity[FLASHNET_MAX_IDENTITY])
{
	int len = FLASHNET_KEY_NAME_SIZE, err = 0;
	struct grant grant;

	if (grant_decode(credential->grant, credential->grant_len, &grant))
		return credential_sign(credential, FLASHNET_LABEL_NAME, strlen(FLASHNET_LABEL_NAME),
				       identity) ?: len;
	memcpy(identity, grant.name, len);
	for (unsigned int i = 0; i < grant.nr_steps && !err; i++, len += FLASHNET_PROOF_SIZE)
		err = digest_step(grant.steps[i], identity + len);
	return err ?: len;
}

int credential_narrow(struct credential *credential, const struct grant_limits *limits)
{
	u8 identity[FLASHNET_MAX_IDENTITY], salt[FLASHNET_SALT_SIZE];
	u8 digest[FLASHNET_PROOF_SIZE], key[FLASHNET_PROOF_SIZE];
	size_t used = credential->grant_len ?: FLASHNET_KEY_NAME_SIZE;
	int len = credential_identity(credential, identity), err;
	u8 *step = credential->grant + used;

	if (len < 0 || getrandom(salt, sizeof(salt), 0) != sizeof(salt))
		return -EIO;
	len = len == FLASHNET_MAX_IDENTITY ? -EMSGSIZE :
	      grant_encode_step(step, sizeof(credential->grant) - used, salt, limits);
	if (len < 0)
		return -E2BIG;
	err = digest_step((struct control_string){ (char *)step, len }, digest) ?:
	      credential_sign(credential, digest, sizeof(digest), key);
	if (err)
		return err;

	memcpy(credential->grant, identity, FLASHNET_KEY_NAME_SIZE);
	credential->grant_len = used + len;
	explicit_bzero(credential->key, sizeof(credential->key));
	memcpy(credential->key, key, sizeof(key));
	credential->key_len = sizeof(key);
	explicit_bzero(key, sizeof(key));
	return 0;
}

int credential_print(const struct credential *credential, char line[KEY_LINE_SIZE])
{
	char *key = stpcpy(line, GRANT_PREFIX), *grant = key + 2 * credential->key_len;
	const char *end = line + KEY_LINE_SIZE;

	return OPENSSL_buf2hexstr_ex(key, end - key, NULL, credential->key, credential->key_len,
				     '\0') &&
	       OPENSSL_buf2hexstr_ex(grant, end - grant, NULL, credential->grant,
				     credential->grant_len, '\0') ? 0 : -EIO;
}
