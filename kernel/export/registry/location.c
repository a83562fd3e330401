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

/* Stores the path of @dir as text, and notes how much of it is the mount point. */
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

	/*
	 * If the origin is unmounted as well, the mount namespace has ended, and the pin must stay.
	 * path_is_under() waits for an unmount in progress, so the origin's flag is final after it.
	 */
	if (is_unmounted(pin) && !path_is_under(&mount, &location->origin) &&
	    !is_unmounted(location->origin.mnt))
		export_location_unpin(location);
}

/* Finds the exported directory, or the one that holds the exported file. */
int export_location_find(struct export_location *location, bool world_readable, struct path *found)
{
	struct vfsmount *pin = get_pin(location);
	const char *names = location->directory;
	struct path from = location->origin;
	const struct cred *saved;
	int err;

	if (pin)
		unpin_if_unmounted(location, pin);
	/* If the mount namespace has ended, only the pinned mount is left, so start there. */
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
	int err = export_location_find(location, false, &found);

	if (err)
		return err == -ENOENT || err == -ENOTDIR || err == -ELOOP ? -ESTALE : err;
	err = path_equal(&found, dir) ? 0 : -ESTALE;
	path_put(&found);
	return err;
}

/* The directories above the mount cannot be checked once the mount namespace has ended. */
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
	location->pool = dir->dentry->d_sb->s_dev;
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
