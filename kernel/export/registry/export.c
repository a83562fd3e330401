// SPDX-License-Identifier: GPL-2.0-only
/* Allocates and frees an export's structure, which outlasts the export's use of its pool. */
#include "registry.h"

static atomic_t nr_audited;

static void export_free(struct kref *kref)
{
	struct export *export = container_of(kref, struct export, kref);

	percpu_ref_exit(&export->entered);
	export_access_put(export->access);
	free_percpu(export->counters);
	kfree(export->name);
	kfree(export);
}

void export_put(struct export *export)
{
	kref_put(&export->kref, export_free);
}

/* The export takes a reference of its own to @access. */
struct export *export_alloc(const char *name, struct export_access *access)
{
	struct export *export = kzalloc(sizeof(*export), GFP_KERNEL);

	if (!export)
		return NULL;
	kref_init(&export->kref);
	spin_lock_init(&export->lock);
	spin_lock_init(&export->location.lock);
	INIT_LIST_HEAD(&export->handles);
	refcount_inc(&access->refs);
	export->access = access;
	export->name = kstrdup(name, GFP_KERNEL);
	export->counters = alloc_percpu(struct export_counters);
	if (export->name && export->counters)
		return export;
	export_put(export);
	return NULL;
}

/* Returns a reference to the access that is in force. An update waits for it to be put. */
struct export_access *export_get_access(struct export *export)
{
	struct export_access *access;

	spin_lock(&export->lock);
	access = export->access;
	refcount_inc(&access->refs);
	spin_unlock(&export->lock);
	return access;
}

bool export_has_access(struct export *export, const struct export_access *access)
{
	bool has;

	spin_lock(&export->lock);
	has = export->access == access;
	spin_unlock(&export->lock);
	return has;
}

/* The export takes a reference of its own to @access, and hands over the one to its old access. */
struct export_access *export_swap_access(struct export *export, struct export_access *access)
{
	refcount_inc(&access->refs);
	spin_lock(&export->lock);
	swap(export->access, access);
	spin_unlock(&export->lock);
	return access;
}

/* @change is 1 when @access comes into force, and -1 when it ceases to be. */
void export_count_audited(const struct export_access *access, int change)
{
	if (access->flags & FLASHNET_EXPORT_AUDIT)
		atomic_add(change, &nr_audited);
}

bool export_any_audited(void)
{
	return atomic_read(&nr_audited) > 0;
}
