// SPDX-License-Identifier: GPL-2.0-only
/* The exports, by name and by id. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/memcontrol.h>
#include <linux/mount.h>
#include <linux/stringhash.h>

#include "contigfs.h"
#include "internal.h"

/* Guards the tables and the counters. The tables share one reference to each export. */
static DEFINE_MUTEX(registry_lock);
static DEFINE_HASHTABLE(exports_by_name, 10);
static DEFINE_XARRAY_ALLOC1(exports_by_id);
static unsigned int nr_exports;
static u32 next_export_id;

static u32 hash_name(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

static struct export *find_locked(const char *name)
{
	struct export *export;

	lockdep_assert_held(&registry_lock);
	hash_for_each_possible(exports_by_name, export, by_name, hash_name(name))
		if (!strcmp(export->name, name))
			return export;
	return NULL;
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

static void export_free(struct kref *kref)
{
	struct export *export = container_of(kref, struct export, kref);

	export_access_destroy(&export->access);
	free_percpu(export->counters);
	kfree(export->name);
	kfree(export->user);
	kfree(export->key_file);
	kfree(export->file);
	kfree(export);
}

void export_put(struct export *export)
{
	kref_put(&export->kref, export_free);
}

/* Needs a reference, and takes another until export_leave(). False if it is revoked. */
bool export_enter(struct export *export)
{
	bool entered;

	spin_lock(&export->lock);
	entered = !export->revoked;
	if (entered) {
		export->nr_entered++;
		kref_get(&export->kref);
	}
	spin_unlock(&export->lock);
	return entered;
}

void export_leave(struct export *export)
{
	spin_lock(&export->lock);
	if (!--export->nr_entered && export->revoked)
		complete(&export->vacated);
	spin_unlock(&export->lock);
	export_put(export);
}

static bool is_component(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") && strcmp(name, "..");
}

static int check_arguments(const struct flashnet_register *args)
{
	const struct flashnet_export_config *config = &args->config;

	if (config->flags & ~(FLASHNET_EXPORT_WRITE | FLASHNET_EXPORT_PUBLIC) || args->reserved ||
	    memchr_inv(config->reserved, 0, sizeof(config->reserved)))
		return -EINVAL;
	if (!is_terminated(config->name) || !is_terminated(config->user) ||
	    !is_terminated(config->key_file) || !is_terminated(args->file))
		return -EINVAL;
	if (!is_component(config->name) || (*args->file && !is_component(args->file)))
		return -EINVAL;
	if (config->flags == FLASHNET_EXPORT_WRITE && !config->nr_allow && !args->secret_len)
		return -ENOKEY;
	return 0;
}

static struct export *export_alloc(const struct flashnet_register *args)
{
	struct export *export = kzalloc(sizeof(*export), GFP_KERNEL);

	if (!export)
		return NULL;
	kref_init(&export->kref);
	spin_lock_init(&export->lock);
	init_completion(&export->vacated);
	INIT_LIST_HEAD(&export->handles);
	export->flags = args->config.flags;
	export->name = kstrdup(args->config.name, GFP_KERNEL);
	export->user = kstrdup(args->config.user, GFP_KERNEL);
	export->key_file = kstrdup(args->config.key_file, GFP_KERNEL);
	export->file = *args->file ? kstrdup(args->file, GFP_KERNEL) : NULL;
	export->counters = alloc_percpu(struct export_counters);
	if (export->name && export->user && export->key_file && (export->file || !*args->file) &&
	    export->counters)
		return export;
	export_put(export);
	return NULL;
}

/* What would fail for every client had better fail for the administrator. */
static int check_root(const struct export *export)
{
	const struct control_path itself = { .parent = "", .name = "" };
	int mask = MAY_READ | (export_writable(export) ? MAY_WRITE : 0);
	struct path path;
	int err;

	if (!contigfs_owns_inode(d_inode(export->root.dentry)))
		return -EMEDIUMTYPE;
	if (!d_is_dir(export->root.dentry))
		return -ENOTDIR;
	if (export_writable(export) && __mnt_is_readonly(export->root.mnt))
		return -EROFS;

	err = export_lookup(export, &itself, &path);
	if (err)
		return err;
	if (export->file && !d_is_reg(path.dentry))
		err = -ENXIO;
	else
		err = path_permission(&path, export->file ? mask : MAY_EXEC);
	path_put(&path);
	return err;
}

static int attach_root(struct export *export, int fd)
{
	struct file *dir = fget_raw(fd);
	const struct cred *saved;
	int err;

	if (!dir)
		return -EBADF;
	export->root = dir->f_path;
	path_get(&export->root);
	fput(dir);
	export->memcg = get_mem_cgroup_from_mm(current->mm);

	saved = override_creds(export->access.cred);
	err = check_root(export);
	revert_creds(saved);
	return err;
}

static void detach_root(struct export *export)
{
	mem_cgroup_put(export->memcg);
	path_put(&export->root);
}

static int insert(struct export *export)
{
	int err;

	guard(mutex)(&registry_lock);
	if (find_locked(export->name))
		return -EEXIST;
	if (nr_exports == FLASHNET_MAX_EXPORTS)
		return -ENOSPC;
	err = xa_alloc_cyclic(&exports_by_id, &export->id, export, xa_limit_31b, &next_export_id,
			      GFP_KERNEL);
	if (err < 0)
		return err;
	hash_add(exports_by_name, &export->by_name, hash_name(export->name));
	nr_exports++;
	return 0;
}

/* The export holds a contigfs mount, and that holds the module. */
int export_register(const struct flashnet_register *args)
{
	struct export *export;
	int err;

	err = check_arguments(args);
	if (err)
		return err;
	export = export_alloc(args);
	if (!export)
		return -ENOMEM;

	err = export_access_init(&export->access, args) ?: attach_root(export, args->dir_fd) ?:
	      insert(export);
	if (err) {
		detach_root(export);
		export_put(export);
	}
	return err;
}

static struct export *take_out(const char *name)
{
	struct export *export;

	guard(mutex)(&registry_lock);
	export = find_locked(name);
	if (export) {
		hash_del(&export->by_name);
		xa_erase(&exports_by_id, export->id);
		nr_exports--;
	}
	return export;
}

int export_unregister(const char *name)
{
	struct export *export = take_out(name);

	if (!export)
		return -ENOENT;

	spin_lock(&export->lock);
	export->revoked = true;
	export_handles_revoke(export);
	if (!export->nr_entered)
		complete(&export->vacated);
	spin_unlock(&export->lock);
	wait_for_completion(&export->vacated);
	export_handles_release(export);

	/* Files that work items have put would keep the mount busy for a moment more. */
	flush_delayed_fput();
	detach_root(export);
	export_put(export);
	return 0;
}
