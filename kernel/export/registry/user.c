// SPDX-License-Identifier: GPL-2.0-only
/* The local user as whom an export's clients act. */
#include <linux/cred.h>
#include <linux/uaccess.h>

#include "registry.h"

static int copy_groups(struct group_info *groups, const u32 __user *gids)
{
	for (int i = 0; i < groups->ngroups; i++) {
		u32 gid;

		if (get_user(gid, gids + i))
			return -EFAULT;
		groups->gid[i] = make_kgid(current_user_ns(), gid);
		if (!gid_valid(groups->gid[i]))
			return -EINVAL;
	}
	groups_sort(groups);
	return 0;
}

static int init_groups(struct cred *cred, const struct flashnet_register *args)
{
	struct group_info *groups;
	int err;

	if (args->nr_groups > NGROUPS_MAX)
		return -EINVAL;
	groups = groups_alloc(args->nr_groups);
	if (!groups)
		return -ENOMEM;
	err = copy_groups(groups, u64_to_user_ptr(args->groups));
	if (!err)
		set_groups(cred, groups);
	put_group_info(groups);
	return err;
}

/*
 * A client that acts as root passes permission checks, but has no other capability. Since it lacks
 * CAP_FSETID, its writes clear a file's setuid bit.
 */
static kernel_cap_t capabilities_of(kuid_t uid, u32 flags)
{
	kernel_cap_t caps = CAP_EMPTY_SET;

	if (uid_eq(uid, GLOBAL_ROOT_UID) && !(flags & FLASHNET_EXPORT_UNPRIVILEGED)) {
		cap_raise(caps, CAP_DAC_OVERRIDE);
		cap_raise(caps, CAP_DAC_READ_SEARCH);
		cap_raise(caps, CAP_FOWNER);
	}
	return cap_intersect(caps, current_cap());
}

/* Returns a reference, or an ERR_PTR. */
const struct cred *export_make_user(const struct flashnet_register *args)
{
	kuid_t uid = make_kuid(current_user_ns(), args->config.uid);
	kgid_t gid = make_kgid(current_user_ns(), args->config.gid);
	struct cred *cred;
	int err;

	if (!uid_valid(uid) || !gid_valid(gid))
		return ERR_PTR(-EINVAL);
	if (!uid_eq(uid, current_fsuid()) && !capable(CAP_SETUID))
		return ERR_PTR(-EPERM);
	if ((!gid_eq(gid, current_fsgid()) || args->nr_groups) && !capable(CAP_SETGID))
		return ERR_PTR(-EPERM);
	cred = prepare_creds();
	if (!cred)
		return ERR_PTR(-ENOMEM);

	cred->uid = uid;
	cred->euid = uid;
	cred->suid = uid;
	cred->fsuid = uid;
	cred->gid = gid;
	cred->egid = gid;
	cred->sgid = gid;
	cred->fsgid = gid;
	cred->cap_effective = capabilities_of(uid, args->config.flags);
	cred->cap_permitted = cred->cap_effective;
	cap_clear(cred->cap_inheritable);
	cap_clear(cred->cap_ambient);
	err = init_groups(cred, args);
	if (!err)
		return cred;
	put_cred(cred);
	return ERR_PTR(err);
}

bool export_same_user(const struct cred *a, const struct cred *b)
{
	return !cred_fscmp(a, b) && cap_isidentical(a->cap_effective, b->cap_effective);
}
