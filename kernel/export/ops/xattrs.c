// SPDX-License-Identifier: GPL-2.0-only
/* GETXATTR and SETXATTR. Clients get only user.* and ACLs, whoever the export's user is. */
#include <linux/mount.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <linux/xattr.h>

#include "ops.h"

static_assert(XATTR_SIZE_MAX <= FLASHNET_MAX_DATA && XATTR_LIST_MAX <= FLASHNET_MAX_DATA);

static bool is_for_clients(const char *name)
{
	return str_has_prefix(name, XATTR_USER_PREFIX) || is_posix_acl_xattr(name);
}

static int take_name(const struct export_call *call, char name[XATTR_NAME_MAX + 1])
{
	const struct control_string *text = &call->request.text;

	if (text->len > XATTR_NAME_MAX)
		return -ENAMETOOLONG;
	memcpy(name, text->data, text->len);
	name[text->len] = '\0';
	return 0;
}

/* Returns the length of what is left. */
static size_t drop_hidden_names(char *names, size_t size)
{
	size_t kept = 0, len;

	for (size_t at = 0; at < size; at += len) {
		len = strnlen(names + at, size - at) + 1;
		if (len <= size - at && is_for_clients(names + at)) {
			memmove(names + kept, names + at, len);
			kept += len;
		}
	}
	return kept;
}

static int get_acl(struct export_call *call, const struct path *path, const char *name)
{
	struct posix_acl *acl = vfs_get_acl(mnt_idmap(path->mnt), path->dentry, name);
	size_t size;
	void *value;

	if (IS_ERR(acl))
		return acl == ERR_PTR(-EOPNOTSUPP) ? -ENODATA : PTR_ERR(acl);
	value = posix_acl_to_xattr(&init_user_ns, acl, &size, GFP_KERNEL);
	posix_acl_release(acl);
	if (!value)
		return -ENOMEM;
	export_reply_with_piece(call, value, size);
	kfree(value);
	return 0;
}

static ssize_t read_value(const struct path *path, const char *name, char *value)
{
	ssize_t size;

	if (*name)
		return vfs_getxattr(mnt_idmap(path->mnt), path->dentry, name, value, XATTR_SIZE_MAX);
	size = vfs_listxattr(path->dentry, value, XATTR_LIST_MAX);
	return size < 0 ? size : drop_hidden_names(value, size);
}

static int get_xattr(struct export_call *call, const struct path *path)
{
	char name[XATTR_NAME_MAX + 1];
	ssize_t size;
	char *value;
	int err;

	err = take_name(call, name);
	if (err)
		return err;
	if (is_posix_acl_xattr(name))
		return get_acl(call, path, name);
	if (*name && !is_for_clients(name))
		return -ENODATA;
	if (*name && export_world_readable(&call->rights) &&
	    export_everybody_may(d_inode(path->dentry), MAY_READ))
		return -EACCES;

	value = kvmalloc(FLASHNET_MAX_DATA, GFP_KERNEL);
	if (!value)
		return -ENOMEM;
	size = read_value(path, name, value);
	if (size >= 0)
		export_reply_with_piece(call, value, size);
	kvfree(value);
	return min_t(ssize_t, size, 0);
}

int export_op_getxattr(struct export_call *call)
{
	return export_act_on_file(call, get_xattr);
}

static int set_acl(const struct export_call *call, const struct path *path, const char *name)
{
	const struct control_string *value = &call->request.data;
	struct mnt_idmap *idmap = mnt_idmap(path->mnt);
	struct posix_acl *acl = NULL;
	int err;

	/* That could open a device or a privileged program to more users. */
	if (export_gives_privilege(path->dentry))
		return -EPERM;
	if (call->request.flags & FLASHNET_SETXATTR_REMOVE)
		return vfs_remove_acl(idmap, path->dentry, name);
	if (value->len)
		acl = posix_acl_from_xattr(&init_user_ns, value->data, value->len);
	if (IS_ERR(acl))
		return PTR_ERR(acl);
	err = vfs_set_acl(idmap, path->dentry, name, acl);
	posix_acl_release(acl);
	return err;
}

static int store(const struct export_call *call, const struct path *path, const char *name)
{
	const struct control_request *request = &call->request;
	struct mnt_idmap *idmap = mnt_idmap(path->mnt);

	if (is_posix_acl_xattr(name))
		return set_acl(call, path, name);
	if (request->flags & FLASHNET_SETXATTR_REMOVE)
		return vfs_removexattr(idmap, path->dentry, name);
	return vfs_setxattr(idmap, path->dentry, name, request->data.data, request->data.len,
			    (request->flags & FLASHNET_SETXATTR_CREATE ? XATTR_CREATE : 0) |
			    (request->flags & FLASHNET_SETXATTR_REPLACE ? XATTR_REPLACE : 0));
}

static int set_xattr(struct export_call *call, const struct path *path)
{
	char name[XATTR_NAME_MAX + 1];
	int err;

	err = take_name(call, name);
	if (err)
		return err;
	if (!is_for_clients(name))
		return -EPERM;
	err = export_prepare_sync(call, path) ?: mnt_want_write(path->mnt);
	if (err)
		return err;
	err = store(call, path, name);
	mnt_drop_write(path->mnt);
	return err ?: export_getattr(&call->rights, path, &call->reply.file.attr);
}

int export_op_setxattr(struct export_call *call)
{
	return export_act_on_file(call, set_xattr);
}
