// SPDX-License-Identifier: GPL-2.0-only
/* Who may use an export: by address, by secret, and under which local identity. */
#include <crypto/hash.h>
#include <crypto/utils.h>
#include <linux/cred.h>
#include <linux/uaccess.h>

#include "registry.h"

#define SECRET_ID_LABEL		"flashnet1 secret"

static int init_networks(struct export_access *access, const struct flashnet_network *allow,
			 unsigned int count)
{
	if (count > FLASHNET_MAX_ALLOW)
		return -EINVAL;
	for (unsigned int i = 0; i < count; i++)
		if (!export_network_valid(&allow[i]))
			return -EINVAL;

	access->nr_allow = count;
	access->allow = kmemdup_array(allow, count, sizeof(*allow), GFP_KERNEL);
	return access->allow ? 0 : -ENOMEM;
}

static int init_secret(struct export_access *access, const u8 *secret, u32 len)
{
	struct crypto_shash *hmac;

	if (!len)
		return 0;
	if (len < FLASHNET_MIN_SECRET || len > FLASHNET_MAX_SECRET)
		return -EINVAL;

	hmac = crypto_alloc_shash("hmac(sha256)", 0, 0);
	if (IS_ERR(hmac))
		return PTR_ERR(hmac) == -ENOENT ? -ENOPKG : PTR_ERR(hmac);
	access->hmac = hmac;
	return crypto_shash_setkey(hmac, secret, len) ?:
	       crypto_shash_tfm_digest(hmac, SECRET_ID_LABEL, strlen(SECRET_ID_LABEL),
				       access->secret_id);
}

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

static int init_identity(struct export_access *access, const struct flashnet_register *args)
{
	kuid_t uid = make_kuid(current_user_ns(), args->config.uid);
	kgid_t gid = make_kgid(current_user_ns(), args->config.gid);
	struct cred *cred;

	if (!uid_valid(uid) || !gid_valid(gid))
		return -EINVAL;
	if (!uid_eq(uid, current_fsuid()) && !capable(CAP_SETUID))
		return -EPERM;
	if ((!gid_eq(gid, current_fsgid()) || args->nr_groups) && !capable(CAP_SETGID))
		return -EPERM;
	cred = prepare_creds();
	if (!cred)
		return -ENOMEM;
	access->cred = cred;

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
	return init_groups(cred, args);
}

/* @access starts out zeroed, and needs export_access_destroy() even after a failure. */
int export_access_init(struct export_access *access, const struct flashnet_register *args)
{
	return init_networks(access, args->config.allow, args->config.nr_allow) ?:
	       init_secret(access, args->secret, args->secret_len) ?:
	       init_identity(access, args);
}

/* As export_access_init(), with the networks and the identity of @from. */
int export_access_copy(struct export_access *access, const struct export_access *from,
		       const u8 *secret, u32 secret_len)
{
	access->cred = get_cred(from->cred);
	return init_networks(access, from->allow, from->nr_allow) ?:
	       init_secret(access, secret, secret_len);
}

bool export_same_secret(const struct export_access *a, const struct export_access *b)
{
	return !crypto_memneq(a->secret_id, b->secret_id, SECRET_ID_SIZE);
}

void export_access_destroy(struct export_access *access)
{
	put_cred(access->cred);
	crypto_free_shash(access->hmac);
	memzero_explicit(access->secret_id, sizeof(access->secret_id));
	kfree(access->allow);
}

bool export_allows_address(const struct export_access *access,
			   const struct flashnet_address *address)
{
	for (unsigned int i = 0; i < access->nr_allow; i++)
		if (export_network_holds(&access->allow[i], address))
			return true;
	return !access->nr_allow;
}
