// SPDX-License-Identifier: GPL-2.0-only
/* Allocates and frees an export's structure, which outlasts the export's use of its pool. */
#include "registry.h"

static void export_free(struct kref *kref)
{
	struct export *export = container_of(kref, struct export, kref);

	percpu_ref_exit(&export->entered);
	export_access_destroy(&export->access);
	free_percpu(export->counters);
	kfree(export->name);
	kfree(export->user);
	kfree(export->key_file);
	kfree(export);
}

void export_put(struct export *export)
{
	kref_put(&export->kref, export_free);
}

struct export *export_alloc(const char *name, u32 flags, const char *user, const char *key_file)
{
	struct export *export = kzalloc(sizeof(*export), GFP_KERNEL);

	if (!export)
		return NULL;
	kref_init(&export->kref);
	spin_lock_init(&export->lock);
	spin_lock_init(&export->location.lock);
	INIT_LIST_HEAD(&export->handles);
	export->flags = flags;
	export->name = kstrdup(name, GFP_KERNEL);
	export->user = kstrdup(user, GFP_KERNEL);
	export->key_file = kstrdup(key_file, GFP_KERNEL);
	export->counters = alloc_percpu(struct export_counters);
	if (export->name && export->user && export->key_file && export->counters)
		return export;
	export_put(export);
	return NULL;
}
