// SPDX-License-Identifier: GPL-2.0-only
/*
 * An export is a path, not the directory that was there at first. The path is looked up for each
 * request as the administrator who registered it would, except that no link is followed.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/namei.h>

#include "contigfs.h"
#include "registry.h"

static char *print_path(const struct path *path)
{
	char *buffer __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	char *text;

	if (!buffer)
		return ERR_PTR(-ENOMEM);
	text = d_path(path, buffer, PATH_MAX);
	if (IS_ERR(text))
		return text;
	return kstrdup(text, GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

static int spell_out(struct export_location *location, const struct path *dir)
{
	const struct path mount = { .mnt = dir->mnt, .dentry = dir->mnt->mnt_root };
	char *text = print_path(dir);

	if (IS_ERR(text))
		return PTR_ERR(text);
	location->directory = text;
	if (export_location_print(location, NULL, 0) > FLASHNET_MAX_PATH)
		return -ENAMETOOLONG;

	text = print_path(&mount);
	if (IS_ERR(text))
		return PTR_ERR(text);
	location->mount_len = min(strlen(text), strlen(location->directory));
	kfree(text);
	return 0;
}

static bool is_unmounted(const struct vfsmount *mount)
{
	return READ_ONCE(mount->mnt_flags) & MNT_UMOUNT;
}

static struct vfsmount *get_pin(struct export_location *location)
{
	struct vfsmount *pin;

	spin_lock(&location->lock);
	pin = mntget(location->pin);
	spin_unlock(&location->lock);
	return pin;
}

void export_location_unpin(struct export_location *location)
{
	struct vfsmount *pin = NULL;

	scoped_guard(spinlock, &location->lock)
		swap(pin, location->pin);
	mntput(pin);
}

/* After a lazy unmount, the export must not keep the pool's drives busy. */
static void unpin_if_unmounted(struct export_location *location, struct vfsmount *pin)
{
	const struct path mount = { .mnt = pin, .dentry = pin->mnt_root };

	/* path_is_under() waits out an unmount in progress, which may take the origin too. */
	if (is_unmounted(pin) && !path_is_under(&mount, &location->origin) &&
	    !is_unmounted(location->origin.mnt))
		export_location_unpin(location);
}

static int find_directory(struct export_location *location, bool world_readable, struct path *found)
{
	struct vfsmount *pin = get_pin(location);
	const char *names = location->directory;
	struct path from = location->origin;
	const struct cred *saved;
	int err;

	if (pin)
		unpin_if_unmounted(location, pin);
	/* A mount namespace falls apart when its last process ends. The pinned mount is left. */
	if (is_unmounted(from.mnt)) {
		if (!pin)
			return -ENOENT;
		if (world_readable && !location->mount_public) {
			mntput(pin);
			return -EACCES;
		}
		from = (struct path){ .mnt = pin, .dentry = pin->mnt_root };
		names += location->mount_len;
	}
	saved = override_creds(location->cred);
	err = export_walk(&from, names + strspn(names, "/"), LOOKUP_NO_SYMLINKS, world_readable,
			  found);
	revert_creds(saved);
	mntput(pin);
	return err;
}

static int check_leads_to(struct export_location *location, const struct path *dir)
{
	struct path found;
	int err = find_directory(location, false, &found);

	if (err)
		return err == -ENOENT || err == -ENOTDIR || err == -ELOOP ? -ESTALE : err;
	err = path_equal(&found, dir) ? 0 : -ESTALE;
	path_put(&found);
	return err;
}

/* Once the mount namespace has ended, the directories above the mount cannot be asked any more. */
static int note_way_to_mount(struct export_location *location)
{
	char *names __free(kfree) = kstrndup(location->directory, location->mount_len, GFP_KERNEL);
	struct path found;

	if (!names)
		return -ENOMEM;
	location->mount_public = !export_walk(&location->origin, names + strspn(names, "/"),
					      LOOKUP_NO_SYMLINKS, true, &found);
	if (location->mount_public)
		path_put(&found);
	return 0;
}

static int set_directory(struct export_location *location, const struct path *dir)
{
	if (!contigfs_owns_inode(d_inode(dir->dentry)))
		return -EMEDIUMTYPE;
	if (!d_is_dir(dir->dentry))
		return -ENOTDIR;
	location->pin = mntget(dir->mnt);
	return spell_out(location, dir) ?: check_leads_to(location, dir) ?:
	       note_way_to_mount(location);
}

static int set_file(struct export_location *location, const char *file)
{
	if (!file || !*file)
		return 0;
	location->file = kstrdup(file, GFP_KERNEL);
	return location->file ? 0 : -ENOMEM;
}

/* @location is zeroed but for its lock, and needs export_location_destroy() after a failure too. */
int export_location_init(struct export_location *location, int dir_fd, const char *file)
{
	struct file *dir = fget_raw(dir_fd);
	int err;

	if (!dir)
		return -EBADF;
	get_fs_root(current->fs, &location->origin);
	location->cred = get_current_cred();
	err = set_file(location, file) ?: set_directory(location, &dir->f_path);
	fput(dir);
	return err;
}

/* As export_location_init(). */
int export_location_copy(struct export_location *location, struct export_location *from)
{
	location->origin = from->origin;
	path_get(&location->origin);
	location->cred = get_cred(from->cred);
	location->pin = get_pin(from);
	location->mount_len = from->mount_len;
	location->mount_public = from->mount_public;
	location->directory = kstrdup(from->directory, GFP_KERNEL);
	return location->directory ? set_file(location, from->file) : -ENOMEM;
}

/* Leaves the pin to export_location_unpin(). */
void export_location_destroy(struct export_location *location)
{
	path_put(&location->origin);
	put_cred(location->cred);
	kfree(location->directory);
	kfree(location->file);
}

/* Works like snprintf(). */
int export_location_print(const struct export_location *location, char *buf, size_t size)
{
	bool needs_slash = location->file && strcmp(location->directory, "/");

	return snprintf(buf, size, "%s%s%s", location->directory, needs_slash ? "/" : "",
			location->file ?: "");
}

static int open_view(struct export_view *view, struct export *export, bool world_readable)
{
	struct path root;
	int err;

	*view = (struct export_view){ .export = export, .world_readable = world_readable };
	err = find_directory(&export->location, world_readable, &root);
	if (err)
		return err == -ENOTDIR ? -ENOENT : err;
	if (d_is_dir(root.dentry) && contigfs_owns_inode(d_inode(root.dentry))) {
		view->root = root;
		return 0;
	}
	err = d_is_symlink(root.dentry) ? -ELOOP : -ENOENT;
	path_put(&root);
	return err;
}

/* For those who have entered @export. After a failure, nothing can be found in @view. */
int export_view_open(struct export_view *view, struct export *export)
{
	return open_view(view, export, export_world_readable(export));
}

void export_view_close(struct export_view *view)
{
	path_put(&view->root);
}

static int check_view(const struct export_view *view, int mask)
{
	bool is_file = view->export->location.file;
	struct path path;
	int err;

	if ((mask & MAY_WRITE) && __mnt_is_readonly(view->root.mnt))
		return -EROFS;
	err = export_lookup(view, &export_route_to_itself, &path);
	if (err)
		return err;
	if (is_file && !d_is_reg(path.dentry))
		err = -ENXIO;
	else
		err = export_permission(view, &path, is_file ? mask : MAY_EXEC);
	path_put(&path);
	return err;
}

static int probe(struct export *export, bool world_readable, int mask)
{
	const struct cred *saved = override_creds(export->access.cred);
	struct export_view view;
	int err = open_view(&view, export, world_readable) ?: check_view(&view, mask);

	export_view_close(&view);
	revert_creds(saved);
	return err;
}

/*
 * Whether clients get anything: 0, FLASHNET_STATE_PRIVATE, or the error that they all would get.
 * @mask is what they want of an exported file.
 */
int export_probe(struct export *export, int mask)
{
	int err = probe(export, false, mask);

	if (err || !export_world_readable(export))
		return err;
	err = probe(export, true, mask);
	return err == -EACCES ? FLASHNET_STATE_PRIVATE : err;
}
