// SPDX-License-Identifier: GPL-2.0-only
/* A client presents its key without naming an export, so the keys of all exports are searched. */
#include "registry.h"

#define NR_WITHDRAWN	256

/* The names of the secrets that exports have last lost. withdrawn_lock guards both. */
static DEFINE_MUTEX(withdrawn_lock);
static u8 withdrawn[NR_WITHDRAWN][FLASHNET_KEY_NAME_SIZE];
static u64 nr_withdrawn;

/*
 * Calls @use for each secret of each export that allows @remote, until it returns something other
 * than -ENOKEY. Returns that, or -ENOKEY.
 */
int export_try_keys(const struct flashnet_address *remote, export_key_use *use, void *context)
{
	struct export *export;
	unsigned long id = 0;

	for_each_export(export, id) {
		struct export_access *access __free(export_access) = export_get_access(export);

		if (!export_allows_address(access, remote))
			continue;
		for (unsigned int i = 0; i < access->nr_secrets; i++) {
			int result = use(&access->secrets[i], access, context);

			if (result != -ENOKEY) {
				export_put(export);
				return result;
			}
		}
	}
	return -ENOKEY;
}

/*
 * A client whose key is unknown goes on trying, since the node may have rebooted and not yet have
 * its exports back. This lets it fail at once if the key has been taken away instead.
 */
void export_note_withdrawn_keys(const struct export_access *access)
{
	guard(mutex)(&withdrawn_lock);
	for (unsigned int i = 0; i < access->nr_secrets; i++)
		memcpy(withdrawn[nr_withdrawn++ % NR_WITHDRAWN], access->secrets[i].name,
		       FLASHNET_KEY_NAME_SIZE);
}

bool export_key_was_withdrawn(const u8 *name)
{
	guard(mutex)(&withdrawn_lock);
	for (unsigned int i = 0; i < min_t(u64, nr_withdrawn, NR_WITHDRAWN); i++)
		if (!memcmp(withdrawn[i], name, FLASHNET_KEY_NAME_SIZE))
			return true;
	return false;
}
