// SPDX-License-Identifier: GPL-2.0-only
/* The exports, by name and by id. */
#include <linux/memcontrol.h>
#include <linux/rbtree.h>

#include "registry.h"

#define KNOWN_FLAGS	(FLASHNET_EXPORT_WRITE | FLASHNET_EXPORT_PUBLIC | \
			 FLASHNET_EXPORT_UNPRIVILEGED | FLASHNET_EXPORT_WORLD_READABLE)

/* Guards the tables and the counters. The tables share one reference to each export. */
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

static int insert(struct export *export)
{
	guard(mutex)(&registry_lock);
	if (find_locked(export->name))
		return -EEXIST;
	return nr_exports == FLASHNET_MAX_EXPORTS ? -ENOSPC : add_locked(export);
}

static bool is_component(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") && strcmp(name, "..");
}

static int check_arguments(const struct flashnet_register *args)
{
	const struct flashnet_export_config *config = &args->config;

	if (config->flags & ~KNOWN_FLAGS || args->reserved ||
	    memchr_inv(config->reserved, 0, sizeof(config->reserved)))
		return -EINVAL;
	if (config->flags & FLASHNET_EXPORT_WRITE && config->flags & FLASHNET_EXPORT_WORLD_READABLE)
		return -EINVAL;
	if (!is_terminated(config->name) || !is_terminated(config->user) ||
	    !is_terminated(config->key_file) || !is_terminated(args->file))
		return -EINVAL;
	if (!is_component(config->name) || (*args->file && !is_component(args->file)))
		return -EINVAL;
	return 0;
}

/* Taking writes from anyone has to be asked for. */
static int check_writers(const struct export *export)
{
	bool restricted = export->access.nr_allow || export->access.hmac;

	if (!export_writable(export) || restricted || export->flags & FLASHNET_EXPORT_PUBLIC)
		return 0;
	return -ENOKEY;
}

/* Returns an error, 0 or FLASHNET_STATE_PRIVATE. */
int export_register(const struct flashnet_register *args)
{
	const struct flashnet_export_config *config = &args->config;
	struct export *export;
	int state, err;

	err = check_arguments(args);
	if (err)
		return err;
	export = export_alloc(config->name, config->flags, config->user, config->key_file);
	if (!export)
		return -ENOMEM;
	export->memcg = get_mem_cgroup_from_mm(current->mm);

	err = export_access_init(&export->access, args) ?: check_writers(export) ?:
	      export_location_init(&export->location, args->dir_fd, args->file);
	/* What would fail for every client had better fail for the administrator. */
	state = err ?: export_probe(export, MAY_READ | (export_writable(export) ? MAY_WRITE : 0));
	err = state < 0 ? state : insert(export);
	if (err)
		export_discard(export);
	return err ?: state;
}

int export_unregister(const char *name)
{
	struct export *export;

	scoped_guard(mutex, &registry_lock) {
		export = find_locked(name);
		if (export)
			remove_locked(export);
	}
	return export ? export_revoke(export) : -ENOENT;
}

/* The caller has entered @old. */
static struct export *with_new_secret(struct export *old, const struct flashnet_update *args)
{
	struct export *export = export_alloc(old->name, old->flags, old->user, args->key_file);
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

static int replace(struct export *old, struct export *export)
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

/* An export's access never changes, so another takes its place. -EAGAIN if @old has gone. */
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
		err = replace(old, export);
		if (!err)
			return export_revoke(old);
	}
	export_discard(export);
	return err;
}

int export_update(struct flashnet_update *args)
{
	int err;

	if (args->flags & ~FLASHNET_UPDATE_DRY_RUN || args->settings & ~FLASHNET_UPDATE_SECRET ||
	    !is_terminated(args->name) || !is_terminated(args->key_file))
		return -EINVAL;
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
