// SPDX-License-Identifier: GPL-2.0-only
/* Who may use an export: by address, by secret, and under which local identity. */
#include <crypto/utils.h>
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/wait_bit.h>

#include "registry.h"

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

static int add_user_secret(struct export_access *access, const struct flashnet_key __user *from)
{
	struct flashnet_key *key = kmalloc(sizeof(*key), GFP_KERNEL);
	int err;

	if (!key)
		return -ENOMEM;
	if (copy_from_user(key, from, sizeof(*key)))
		err = -EFAULT;
	else if (key->reserved || !memchr(key->key_file, 0, sizeof(key->key_file)))
		err = -EINVAL;
	else
		err = export_secret_init(&access->secrets[access->nr_secrets++], key->secret,
					 key->secret_len, key->key_file);
	kfree_sensitive(key);
	return err;
}

static int init_secrets(struct export_access *access, const struct flashnet_register *args)
{
	const struct flashnet_key __user *more = u64_to_user_ptr(args->more_keys);
	u32 nr_more = args->config.nr_more_keys;
	int err;

	if (!args->secret_len)
		return nr_more ? -EINVAL : 0;
	if (nr_more >= FLASHNET_MAX_KEYS)
		return -EINVAL;
	err = export_secret_init(&access->secrets[access->nr_secrets++], args->secret,
				 args->secret_len, args->config.key_file);
	for (u32 i = 0; i < nr_more && !err; i++)
		err = add_user_secret(access, more + i);
	return err;
}

static int keep_secrets(struct export_access *access, const struct export_access *old)
{
	int err = 0;

	for (unsigned int i = 0; i < old->nr_secrets && !err; i++)
		err = export_secret_copy(&access->secrets[access->nr_secrets++], &old->secrets[i]);
	return err;
}

/* Takes over the reference to @cred, which may be an ERR_PTR. */
static int init_user(struct export_access *access, const struct cred *cred, const char *user)
{
	if (IS_ERR(cred))
		return PTR_ERR(cred);
	access->cred = cred;
	access->user = kstrdup(user, GFP_KERNEL);
	return access->user ? 0 : -ENOMEM;
}

static int check_access(const struct export_access *access)
{
	const struct share_settings *share = &access->share;
	u32 flags = access->flags;

	if (flags & FLASHNET_EXPORT_WRITE && flags & FLASHNET_EXPORT_WORLD_READABLE)
		return -EINVAL;
	if (flags & FLASHNET_EXPORT_PLAINTEXT && !access->nr_secrets)
		return -EINVAL;
	if ((share->bytes_per_second && share->bytes_per_second < FLASHNET_MIN_BYTE_LIMIT) ||
	    share->weight > FLASHNET_MAX_WEIGHT)
		return -EINVAL;
	/* An export that anybody may write to must say that this is meant. */
	if (flags & FLASHNET_EXPORT_WRITE && !(flags & FLASHNET_EXPORT_PUBLIC) &&
	    !access->nr_allow && !access->nr_secrets)
		return -ENOKEY;
	return 0;
}

/* Returns a reference, or an ERR_PTR. The FLASHNET_UPDATE_KEEP_* flags in @keep take from @old. */
struct export_access *export_access_create(const struct flashnet_register *args,
					   const struct export_access *old, u32 keep)
{
	struct export_access *access __free(export_access) = kzalloc(sizeof(*access), GFP_KERNEL);
	const struct flashnet_export_config *config = &args->config;
	int err;

	if (!access)
		return ERR_PTR(-ENOMEM);
	refcount_set(&access->refs, 1);
	access->flags = config->flags;
	access->share = (struct share_settings){
		.bytes_per_second = config->bytes_per_second,
		.requests_per_second = config->requests_per_second,
		.weight = config->weight,
	};
	if (keep & FLASHNET_UPDATE_KEEP_USER) {
		access->flags &= ~FLASHNET_EXPORT_UNPRIVILEGED;
		access->flags |= old->flags & FLASHNET_EXPORT_UNPRIVILEGED;
		err = init_user(access, get_cred(old->cred), old->user);
	} else {
		err = init_user(access, export_make_user(args), config->user);
	}
	if (!err && keep & FLASHNET_UPDATE_KEEP_KEYS)
		err = keep_secrets(access, old);
	else if (!err)
		err = init_secrets(access, args);
	err = err ?: init_networks(access, config->allow, config->nr_allow) ?: check_access(access);
	return err ? ERR_PTR(err) : no_free_ptr(access);
}

/* @access may be NULL or an ERR_PTR. */
void export_access_put(struct export_access *access)
{
	if (IS_ERR_OR_NULL(access))
		return;
	if (!refcount_dec_and_test(&access->refs)) {
		/* The decrement must precede the wake, which needs only the address. */
		smp_mb__after_atomic();
		wake_up_var(access);
		return;
	}
	for (unsigned int i = 0; i < access->nr_secrets; i++)
		export_secret_destroy(&access->secrets[i]);
	put_cred(access->cred);
	kfree(access->user);
	kfree(access->allow);
	kfree(access);
}

/* Waits until the caller's reference is the last, or until a fatal signal. */
int export_access_await_unused(struct export_access *access)
{
	/* Storage may stand still for long. Waiting in steps keeps the hung task detector quiet. */
	while (!wait_var_event_timeout(access, refcount_read(&access->refs) == 1, HZ / 4))
		if (fatal_signal_pending(current))
			return -EINTR;
	return 0;
}

bool export_has_secret(const struct export_access *access, const u8 *id)
{
	for (unsigned int i = 0; i < access->nr_secrets; i++)
		if (!crypto_memneq(access->secrets[i].key->id, id, SECRET_ID_SIZE))
			return true;
	return false;
}

static bool same_secrets(const struct export_access *a, const struct export_access *b)
{
	if (a->nr_secrets != b->nr_secrets)
		return false;
	for (unsigned int i = 0; i < a->nr_secrets; i++)
		if (crypto_memneq(a->secrets[i].key->id, b->secrets[i].key->id, SECRET_ID_SIZE) ||
		    strcmp(a->secrets[i].key_file, b->secrets[i].key_file))
			return false;
	return true;
}

static bool lists_networks_of(const struct export_access *a, const struct export_access *b)
{
	for (unsigned int i = 0; i < b->nr_allow; i++) {
		unsigned int at = 0;

		while (at < a->nr_allow && memcmp(&a->allow[at], &b->allow[i], sizeof(*a->allow)))
			at++;
		if (at == a->nr_allow)
			return false;
	}
	return true;
}

bool export_same_access(const struct export_access *a, const struct export_access *b)
{
	return a->flags == b->flags && lists_networks_of(a, b) && lists_networks_of(b, a) &&
	       same_secrets(a, b) && export_same_user(a->cred, b->cred) &&
	       !strcmp(a->user, b->user) &&
	       a->share.bytes_per_second == b->share.bytes_per_second &&
	       a->share.requests_per_second == b->share.requests_per_second &&
	       a->share.weight == b->share.weight;
}

bool export_allows_address(const struct export_access *access,
			   const struct flashnet_address *address)
{
	for (unsigned int i = 0; i < access->nr_allow; i++)
		if (export_network_holds(&access->allow[i], address))
			return true;
	return !access->nr_allow;
}
