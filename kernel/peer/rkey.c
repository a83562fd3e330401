// SPDX-License-Identifier: GPL-2.0-only
/* The table of STags, and the counters behind each. Lookups take no lock. */
#include <linux/rhashtable.h>

#include "rkey.h"

struct key_entry {
	struct rkey key;
	struct rhash_head link;
	refcount_t holds;	/* one for the table, and one for each use of the region */
	struct completion idle;
	struct rcu_head rcu;
};

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct key_entry, link),
	.key_offset = offsetof(struct key_entry, key.stag),
	.key_len = sizeof(u32),
	.automatic_shrinking = true,
};

static struct rhashtable table;
static atomic64_t last_serial;

static struct key_entry *to_entry(struct rkey *key)
{
	return container_of(key, struct key_entry, key);
}

int rkeys_init(void)
{
	return rhashtable_init(&table, &table_params);
}

void rkeys_exit(void)
{
	rhashtable_destroy(&table);
}

struct rkey *rkey_create(const struct rkey_attr *attr)
{
	struct key_entry *entry = kzalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT);
	int err;

	if (!entry)
		return ERR_PTR(-ENOMEM);
	entry->key.attr = *attr;
	entry->key.serial = atomic64_inc_return(&last_serial);
	refcount_set(&entry->holds, 1);
	init_completion(&entry->idle);

	do {
		entry->key.stag = get_random_u32_above(RKEY_SYNC_BIT) & ~RKEY_SYNC_BIT;
		err = rhashtable_lookup_insert_fast(&table, &entry->link, table_params);
	} while (err == -EEXIST);
	if (err) {
		kfree(entry);
		return ERR_PTR(-ENOMEM);
	}
	return &entry->key;
}

u32 rkey_number(const struct rkey *key)
{
	return key->stag;
}

void rkey_revoke(struct rkey *key)
{
	WRITE_ONCE(key->revoked, true);
}

void rkey_destroy(struct rkey *key)
{
	struct key_entry *entry = to_entry(key);

	rkey_revoke(key);
	rhashtable_remove_fast(&table, &entry->link, table_params);
	rkey_release(key);
	/* Storage may be frozen for as long as its administrator likes: this is no hung task. */
	wait_for_completion_state(&entry->idle, TASK_IDLE);
	kfree_rcu(entry, rcu);
}

struct rkey *rkey_find(u32 stag)
{
	struct key_entry *entry;

	guard(rcu)();
	entry = rhashtable_lookup(&table, &stag, table_params);
	return entry && refcount_inc_not_zero(&entry->holds) ? &entry->key : NULL;
}

void rkey_hold(struct rkey *key)
{
	refcount_inc(&to_entry(key)->holds);
}

void rkey_release(struct rkey *key)
{
	if (refcount_dec_and_test(&to_entry(key)->holds))
		complete(&to_entry(key)->idle);
}

static struct rkey_traffic __percpu *traffic_of(const struct rkey *key, bool write)
{
	return write ? &key->attr.stats->write : &key->attr.stats->read;
}

void rkey_count(struct rkey *key, bool write, u32 bytes, bool last, u64 latency_ns)
{
	struct rkey_traffic __percpu *traffic;

	if (!key->attr.stats)
		return;
	traffic = traffic_of(key, write);
	this_cpu_add(traffic->bytes, bytes);
	if (!last)
		return;
	this_cpu_inc(traffic->requests);
	this_cpu_add(traffic->latency_ns, latency_ns);
	this_cpu_inc(traffic->latency[min(fls64(latency_ns / SZ_1K), RKEY_LATENCY_BUCKETS - 1)]);
}

void rkey_count_error(struct rkey *key, bool write)
{
	if (key->attr.stats)
		this_cpu_inc(traffic_of(key, write)->errors);
}

void rkey_count_sync(struct rkey *key)
{
	if (key->attr.stats)
		this_cpu_inc(key->attr.stats->syncs);
}
