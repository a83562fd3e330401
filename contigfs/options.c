// SPDX-License-Identifier: GPL-2.0-only
/* Mount options. None is ignored: each either takes effect or is refused. */
#include <linux/blkdev.h>
#include <linux/fs_context.h>

#include "mount.h"

#define MAX_COMMIT_SECONDS	3600

enum { OPT_COMMIT, OPT_DEGRADED, OPT_DEVICE, OPT_SERIAL, OPT_DISCARD, OPT_ALWAYS_ON };

const struct fs_parameter_spec contigfs_parameters[] = {
	fsparam_u32("commit", OPT_COMMIT),
	fsparam_flag("degraded", OPT_DEGRADED),
	fsparam_string("device", OPT_DEVICE),
	fsparam_string("serial", OPT_SERIAL),
	fsparam_flag_no("discard", OPT_DISCARD),
	fsparam_flag("acl", OPT_ALWAYS_ON),
	fsparam_flag("user_xattr", OPT_ALWAYS_ON),
	{}
};

int contigfs_parse_param(struct fs_context *fc, struct fs_parameter *param)
{
	struct contigfs_mount_request *request = fc->fs_private;
	struct fs_parse_result result;
	int option = fs_parse(fc, contigfs_parameters, param, &result);

	switch (option) {
	case OPT_COMMIT:
		if (result.uint_32 > MAX_COMMIT_SECONDS)
			return invalfc(fc, "commit=%u is more than %u seconds", result.uint_32,
				       MAX_COMMIT_SECONDS);
		request->options.commit_seconds = result.uint_32;
		request->sets_commit = true;
		return 0;
	case OPT_DEGRADED:
		request->options.degraded = true;
		return 0;
	case OPT_SERIAL:
		if (fc->purpose == FS_CONTEXT_FOR_RECONFIGURE)
			return invalfc(fc, "a remount cannot change serial=");
		/* It belongs to the device= before it, or else to the source. */
		kfree(request->serials[request->nr_devices]);
		request->serials[request->nr_devices] = no_free_ptr(param->string);
		return 0;
	case OPT_DEVICE:
		if (request->nr_devices == FLASH_DRIVE_SLOTS)
			return invalfc(fc, "a pool has at most %u devices", FLASH_MAX_DRIVES);
		request->devices[request->nr_devices++] = no_free_ptr(param->string);
		return 0;
	case OPT_DISCARD:
		request->options.nodiscard = result.negated;
		request->sets_discard = true;
		return 0;
	case OPT_ALWAYS_ON:
		return 0;
	default:
		return option;
	}
}

static bool names_drive(struct contigfs_mount *mount, const char *path)
{
	dev_t dev;

	if (!lookup_bdev(path, &dev))
		return contigfs_find_drive(mount, dev);
	/* mount(8) repeats the paths that it was shown, and those may be gone by now. */
	guard(mutex)(&mount->drives_lock);
	for (unsigned int i = 0; i < CONTIGFS_DRIVES; i++)
		if (mount->drives[i].file && !strcmp(path, mount->drives[i].path))
			return true;
	return false;
}

/*
 * Names a flag that @fc would change and that the VFS would silently ignore, if there is one. A
 * remount ignores dirsync, and a second mount ignores all three.
 */
static const char *ignored_flag(const struct super_block *sb, const struct fs_context *fc)
{
	static const struct {
		unsigned int flag;
		const char *name;
	} flags[] = {
		{ SB_DIRSYNC, "dirsync" },
		{ SB_LAZYTIME, "lazytime" },
		{ SB_SYNCHRONOUS, "sync" },
	};
	unsigned int changed = (fc->sb_flags ^ sb->s_flags) & (fc->sb_flags | fc->sb_flags_mask);

	if (fc->purpose == FS_CONTEXT_FOR_RECONFIGURE)
		changed &= SB_DIRSYNC;
	for (unsigned int i = 0; i < ARRAY_SIZE(flags); i++)
		if (changed & flags[i].flag)
			return flags[i].name;
	return NULL;
}

int contigfs_check_unchanged(struct contigfs_mount *mount, struct fs_context *fc,
			     const char *action)
{
	const struct contigfs_mount_request *request = fc->fs_private;
	const char *option = ignored_flag(mount->fs.vfs, fc);

	if (request->sets_commit &&
	    request->options.commit_seconds != mount->options.commit_seconds)
		option = "commit=";
	if (request->sets_discard && request->options.nodiscard != mount->options.nodiscard)
		option = "discard";
	if (request->options.degraded && !mount->options.degraded)
		option = "degraded";
	if (option)
		return invalfc(fc, "%s cannot change %s", action, option);

	for (unsigned int i = 0; i < request->nr_devices; i++)
		if (!names_drive(mount, request->devices[i]))
			return invalfc(fc, "device=%s is not a member of the pool, and %s cannot add one",
				       request->devices[i], action);
	return 0;
}
