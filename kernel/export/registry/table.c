// SPDX-License-Identifier: GPL-2.0-only
/* The tables that find an export by its name or by its id. */
#include <linux/rbtree.h>

#include "registry.h"

/* Guards these four variables. The tables share one reference to each export. */
static DEFINE_MUTEX(registry_lock);
static struct rb_root exports_by_name = RB_ROOT;
static DEFINE_XARRAY_ALLOC1(exports_by_id);
static unsigned int nr_exports;
static u32 next_export_id;

static int compare_name(const void *name, const struct rb_node *node)
{
	return strcmp(name, rb_entry(node, struct export, by_name)->name);
}

static bool sorts_before(struct rb_node *a, const struct rb_node *b)
{
	return compare_name(rb_entry(a, struct export, by_name)->name, b) < 0;
}

static struct export *find_locked(const char *name)
{
	lockdep_assert_held(&registry_lock);
	return rb_entry_safe(rb_find(name, &exports_by_name, compare_name), struct export, by_name);
}

/* Returns a reference, or NULL. */
struct export *export_find(const char *name)
{
	struct export *export;

	guard(mutex)(&registry_lock);
	export = find_locked(name);
	if (export)
		kref_get(&export->kref);
	return export;
}

/* Returns a reference to the first export from *@id on, or NULL. */
struct export *export_next(unsigned long *id)
{
	struct export *export;

	cond_resched();
	guard(mutex)(&registry_lock);
	export = xa_find(&exports_by_id, id, U32_MAX, XA_PRESENT);
	if (export)
		kref_get(&export->kref);
	return export;
}

unsigned int export_count(void)
{
	guard(mutex)(&registry_lock);
	return nr_exports;
}

static int add_locked(struct export *export)
{
	int err;

	lockdep_assert_held(&registry_lock);
	err = xa_alloc_cyclic(&exports_by_id, &export->id, export, xa_limit_31b, &next_export_id,
			      GFP_KERNEL);
	if (err < 0)
		return err;
	rb_add(&export->by_name, &exports_by_name, sorts_before);
	nr_exports++;
	return 0;
}

static void remove_locked(struct export *export)
{
	lockdep_assert_held(&registry_lock);
	rb_erase(&export->by_name, &exports_by_name);
	xa_erase(&exports_by_id, export->id);
	nr_exports--;
}

/* If this succeeds, the tables take over the caller's reference. */
int export_insert(struct export *export)
{
	guard(mutex)(&registry_lock);
	if (find_locked(export->name))
		return -EEXIST;
	return nr_exports == FLASHNET_MAX_EXPORTS ? -ENOSPC : add_locked(export);
}

/* The tables take over the reference to @export, and hand over theirs to @old. */
int export_replace(struct export *old, struct export *export)
{
	int err;

	guard(mutex)(&registry_lock);
	if (find_locked(old->name) != old)
		return -EAGAIN;
	err = add_locked(export);
	if (!err)
		remove_locked(old);
	return err;
}

/* Returns the export, with the reference that the tables had, or NULL. */
struct export *export_remove(const char *name)
{
	struct export *export;

	guard(mutex)(&registry_lock);
	export = find_locked(name);
	if (export)
		remove_locked(export);
	return export;
}
