// SPDX-License-Identifier: GPL-2.0-only
/* Registers and unregisters exports for the administrator. */
#include <linux/memcontrol.h>

#include "export.h"
#include "registry/view.h"
#include "service.h"

/* Lets one task at a time change which exports there are, or an export's access. */
DEFINE_MUTEX(export_settings_lock);

static bool is_component(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") && strcmp(name, "..");
}

int export_check_names(const struct flashnet_register *args)
{
	return is_component(args->config.name) && (!*args->file || is_component(args->file)) ?
	       0 : -EINVAL;
}

/* As a mask for export_probe(). */
int export_needed_rights(const struct export_access *access)
{
	return MAY_READ | (access->flags & FLASHNET_EXPORT_WRITE ? MAY_WRITE : 0);
}

/* An export's access has gone from @old to @access. Either may be NULL. */
void export_note_change(const struct export_access *old, const struct export_access *access)
{
	lockdep_assert_held(&export_settings_lock);
	if (access)
		export_count_audited(access, 1);
	if (old) {
		export_count_audited(old, -1);
		export_note_withdrawn_keys(old);
	}
}

static int add_share(struct export *export, const struct export_access *access)
{
	export->share = share_create(export->location.pool);
	if (!export->share)
		return -ENOMEM;
	share_set(export->share, &access->share);
	return 0;
}

/* Returns an export that is not in the registry yet, and its @state; or else an ERR_PTR. */
struct export *export_prepare(const struct flashnet_register *args, struct export_access *access,
			      int *state)
{
	struct export *export = export_create(args->config.name, access);

	if (!export)
		return ERR_PTR(-ENOMEM);
	export->memcg = get_mem_cgroup_from_mm(current->mm);
	/* If every client would get an error, report that error here instead. */
	*state = export_location_init(&export->location, args->dir_fd, args->file) ?:
		 add_share(export, access) ?:
		 export_probe(export, access, export_needed_rights(access));
	if (*state >= 0)
		return export;
	export_discard(export);
	return ERR_PTR(*state);
}

int export_register(const struct flashnet_register *args)
{
	struct export_access *access __free(export_access) = NULL;
	struct export *export;
	int state, err;

	err = export_check_names(args);
	if (err)
		return err;
	access = export_access_create(args, NULL, 0);
	export = IS_ERR(access) ? ERR_CAST(access) : export_prepare(args, access, &state);
	if (IS_ERR(export))
		return PTR_ERR(export);

	mutex_lock(&export_settings_lock);
	err = export_insert(export);
	if (!err)
		export_note_change(NULL, access);
	mutex_unlock(&export_settings_lock);
	if (err)
		export_discard(export);
	return err ?: state;
}

int export_unregister(const char *name)
{
	struct export *export;

	mutex_lock(&export_settings_lock);
	export = export_remove(name);
	if (export)
		export_note_change(export->access, NULL);
	mutex_unlock(&export_settings_lock);
	return export ? export_revoke(export) : -ENOENT;
}
