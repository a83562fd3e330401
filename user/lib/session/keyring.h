/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A session's key file. It is read again before each reconnection, so that a running program
 * follows a key that is rotated, or a grant that is renewed.
 */
#ifndef LIB_KEYRING_H
#define LIB_KEYRING_H

#include "credential.h"

/* All zeros if the session has no key. */
struct keyring {
	struct credential latest;
	u64 range_end;		/* of @latest's grant; 0 if that sets none */
	char *name;		/* of the file in @directory; NULL if it cannot be read again */
	int directory;
};

int keyring_open(struct keyring *keyring, const char *path);
/* Keeps the last key if the file is missing or bad, as it may be while it is being replaced. */
void keyring_refresh(struct keyring *keyring);
/* Refreshes it, and tells whether it now has another key than @credential. */
bool keyring_has_replaced(struct keyring *keyring, const struct credential *credential);
void keyring_close(struct keyring *keyring);

#endif /* LIB_KEYRING_H */
