// SPDX-License-Identifier: GPL-2.0-only
/* Registers, updates and unregisters exports for the administrator. */
#include <linux/memcontrol.h>

#include "export.h"
#include "registry/view.h"
#include "service.h"

static bool is_component(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") && strcmp(name, "..");
}

static int check_arguments(const struct flashnet_register *args)
{
	const struct flashnet_export_config *config = &args->config;

	if (config->flags & FLASHNET_EXPORT_WRITE && config->flags & FLASHNET_EXPORT_WORLD_READABLE)
		return -EINVAL;
	if (!is_component(config->name) || (*args->file && !is_component(args->file)))
		return -EINVAL;
	return 0;
}

/* An export that anybody may write to needs the flag FLASHNET_EXPORT_PUBLIC. */
static int check_writers(const struct export *export)
{
	bool restricted = export->access.nr_allow || export->access.hmac;

	if (!export_writable(export) || restricted || export->flags & FLASHNET_EXPORT_PUBLIC)
		return 0;
	return -ENOKEY;
}

int export_register(const struct flashnet_register *args)
{
	const struct flashnet_export_config *config = &args->config;
	struct export *export;
	int state, err;

	err = check_arguments(args);
	if (err)
		return err;
	export = export_create(config->name, config->flags, config->user, config->key_file);
	if (!export)
		return -ENOMEM;
	export->memcg = get_mem_cgroup_from_mm(current->mm);

	err = export_access_init(&export->access, args) ?: check_writers(export) ?:
	      export_location_init(&export->location, args->dir_fd, args->file);
	/* If every client would get an error, report that error here instead. */
	state = err ?: export_probe(export, MAY_READ | (export_writable(export) ? MAY_WRITE : 0));
	err = state < 0 ? state : export_insert(export);
	if (err)
		export_discard(export);
	return err ?: state;
}

int export_unregister(const char *name)
{
	struct export *export = export_remove(name);

	return export ? export_revoke(export) : -ENOENT;
}

/* The caller has entered @old. */
static struct export *with_new_secret(struct export *old, const struct flashnet_update *args)
{
	struct export *export = export_create(old->name, old->flags, old->user, args->key_file);
	int err;

	if (!export)
		return ERR_PTR(-ENOMEM);
	export->memcg = mem_cgroup_tryget(old->memcg) ? old->memcg : NULL;
	err = export_access_copy(&export->access, &old->access, args->secret, args->secret_len) ?:
	      check_writers(export) ?: export_location_copy(&export->location, &old->location);
	if (!err)
		return export;
	export_discard(export);
	return ERR_PTR(err);
}

/* An export's access never changes, so a new export replaces @old. -EAGAIN if @old has gone. */
static int update_secret(struct export *old, struct flashnet_update *args)
{
	struct export *export;
	int err = 0;

	if (!export_enter(old))
		return -EAGAIN;
	export = with_new_secret(old, args);
	export_leave(old);
	if (IS_ERR(export))
		return PTR_ERR(export);

	if (!export_same_secret(&export->access, &old->access) ||
	    strcmp(export->key_file, old->key_file))
		args->changed = FLASHNET_UPDATE_SECRET;
	if (args->changed && !(args->flags & FLASHNET_UPDATE_DRY_RUN)) {
		err = export_replace(old, export);
		if (!err)
			return export_revoke(old);
	}
	export_discard(export);
	return err;
}

int export_update(struct flashnet_update *args)
{
	int err;

	do {
		struct export *export = export_find(args->name);

		if (!export)
			return -ENOENT;
		args->changed = 0;
		err = args->settings ? update_secret(export, args) : 0;
		export_put(export);
	} while (err == -EAGAIN);
	return err;
}
