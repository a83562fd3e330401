// SPDX-License-Identifier: GPL-2.0-only
/* Who may use an export: by address, by secret, and under which local identity. */
#include <crypto/hash.h>
#include <crypto/utils.h>
#include <linux/cred.h>
#include <linux/uaccess.h>
#include <net/ipv6.h>

#include "registry.h"

#define MAPPED_PREFIX_LEN	96
#define SECRET_ID_LABEL		"flashnet1 secret"

static struct in6_addr to_in6(const u8 *ip)
{
	struct in6_addr addr;

	memcpy(&addr, ip, sizeof(addr));
	return addr;
}

bool export_network_valid(const struct flashnet_network *network)
{
	return network->prefix_len <= BITS_PER_TYPE(struct in6_addr);
}

bool export_network_holds(const struct flashnet_network *network,
			  const struct flashnet_address *address)
{
	struct in6_addr prefix = to_in6(network->ip), peer = to_in6(address->ip);

	if (ipv6_addr_v4mapped(&peer) && network->prefix_len < MAPPED_PREFIX_LEN)
		return false;
	return ipv6_prefix_equal(&prefix, &peer, network->prefix_len);
}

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

/* Root passes permission checks, and that is all. Without CAP_FSETID, its writes strip setuid. */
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

static bool admits_address(const struct export_access *access, const struct session *session)
{
	for (unsigned int i = 0; i < access->nr_allow; i++)
		if (export_network_holds(&access->allow[i], &session->remote))
			return true;
	return !access->nr_allow;
}

static bool knows_secret(const struct export_access *access, const struct session *session)
{
	for (unsigned int i = 0; i < session->nr_secrets; i++)
		if (!crypto_memneq(session->secret_ids[i], access->secret_id, SECRET_ID_SIZE))
			return true;
	return false;
}

/* For the session's work item. */
bool export_admits(const struct export *export, const struct session *session)
{
	const struct export_access *access = &export->access;

	return admits_address(access, session) && (!access->hmac || knows_secret(access, session));
}

static int prove(const struct export_access *access, const struct export_call *call,
		 const char *label, u8 *proof)
{
	u8 challenge[CONTROL_CHALLENGE_SIZE];

	control_challenge(challenge, label, call->session->nonce, call->request.nonce);
	return crypto_shash_tfm_digest(access->hmac, challenge, sizeof(challenge), proof);
}

static int try_secret(const struct export_access *access, struct export_call *call)
{
	struct session *session = call->session;
	u8 proof[FLASHNET_PROOF_SIZE];
	int err;

	if (!access->hmac || !admits_address(access, session))
		return -EKEYREJECTED;
	err = prove(access, call, FLASHNET_LABEL_CLIENT, proof);
	if (!err && crypto_memneq(proof, call->request.proof, sizeof(proof)))
		err = -EKEYREJECTED;
	memzero_explicit(proof, sizeof(proof));
	if (err)
		return err;

	if (!knows_secret(access, session)) {
		if (session->nr_secrets == SESSION_MAX_SECRETS)
			return -EPERM;
		memcpy(session->secret_ids[session->nr_secrets], access->secret_id, SECRET_ID_SIZE);
		/* Pairs with the load in another session's RECOVER. */
		smp_store_release(&session->nr_secrets, session->nr_secrets + 1);
	}
	return prove(access, call, FLASHNET_LABEL_SERVER, call->reply.proof);
}

int export_op_auth(struct export_call *call)
{
	struct session *session = call->session;
	struct export *export;
	unsigned long id = 0;

	if (session->nr_failures == SESSION_MAX_FAILURES)
		return -EKEYREJECTED;

	for_each_export(export, id) {
		int err = try_secret(&export->access, call);

		if (err != -EKEYREJECTED) {
			export_put(export);
			return err;
		}
	}
	session->nr_failures++;
	this_cpu_inc(export_node_counters.auth_failures);
	session_notice(session, "its key fits no export");
	return -EKEYREJECTED;
}
