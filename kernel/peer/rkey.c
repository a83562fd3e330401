// SPDX-License-Identifier: GPL-2.0-only
/* The table of rkeys, and the counters of their traffic. Lookups take no lock. */
#include <linux/rhashtable.h>

#include "internal.h"
#include "rkey.h"

struct rkey_entry {
	struct rkey rkey;
	struct rhash_head link;
	refcount_t holds;	/* one for the table, and one for each use of the region */
	struct completion idle;
	struct rcu_head rcu;
};

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct rkey_entry, link),
	.key_offset = offsetof(struct rkey_entry, rkey.number),
	.key_len = sizeof(u32),
	.automatic_shrinking = true,
};

static struct rhashtable table;
static atomic64_t last_serial;

static struct rkey_entry *to_entry(struct rkey *rkey)
{
	return container_of(rkey, struct rkey_entry, rkey);
}

int rkey_table_init(void)
{
	return rhashtable_init(&table, &table_params);
}

void rkey_table_exit(void)
{
	rhashtable_destroy(&table);
}

struct rkey *rkey_create(const struct rkey_attr *attr)
{
	struct rkey_entry *entry = kzalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT);
	int err;

	if (!entry)
		return ERR_PTR(-ENOMEM);
	entry->rkey.attr = *attr;
	entry->rkey.serial = atomic64_inc_return(&last_serial);
	refcount_set(&entry->holds, 1);
	init_completion(&entry->idle);

	do {
		entry->rkey.number = get_random_u32_above(RKEY_SYNC_BIT) & ~RKEY_SYNC_BIT;
		err = rhashtable_lookup_insert_fast(&table, &entry->link, table_params);
	} while (err == -EEXIST);
	if (err) {
		kfree(entry);
		return ERR_PTR(-ENOMEM);
	}
	return &entry->rkey;
}

u32 rkey_number(const struct rkey *rkey)
{
	return rkey->number;
}

void rkey_revoke(struct rkey *rkey)
{
	WRITE_ONCE(rkey->revoked, true);
}

void rkey_destroy(struct rkey *rkey)
{
	struct rkey_entry *entry = to_entry(rkey);

	rkey_revoke(rkey);
	rhashtable_remove_fast(&table, &entry->link, table_params);
	rkey_release(rkey);
	/* A frozen pool can make this wait for hours, so keep it from counting as a hung task. */
	wait_for_completion_state(&entry->idle, TASK_IDLE);
	kfree_rcu(entry, rcu);
}

struct rkey *rkey_find(u32 number)
{
	struct rkey_entry *entry;

	guard(rcu)();
	entry = rhashtable_lookup(&table, &number, table_params);
	return entry && refcount_inc_not_zero(&entry->holds) ? &entry->rkey : NULL;
}

void rkey_hold(struct rkey *rkey)
{
	refcount_inc(&to_entry(rkey)->holds);
}

void rkey_release(struct rkey *rkey)
{
	if (refcount_dec_and_test(&to_entry(rkey)->holds))
		complete(&to_entry(rkey)->idle);
}

static struct rkey_traffic __percpu *traffic_of(const struct rkey *rkey, bool write)
{
	return write ? &rkey->attr.stats->write : &rkey->attr.stats->read;
}

void rkey_count(struct rkey *rkey, bool write, u32 bytes, bool last, u64 latency_ns)
{
	struct rkey_traffic __percpu *traffic;

	if (!rkey->attr.stats)
		return;
	traffic = traffic_of(rkey, write);
	this_cpu_add(traffic->bytes, bytes);
	if (!last)
		return;
	this_cpu_inc(traffic->requests);
	this_cpu_add(traffic->latency_ns, latency_ns);
	this_cpu_inc(traffic->latency[min(fls64(latency_ns / SZ_1K), RKEY_LATENCY_BUCKETS - 1)]);
}

void rkey_count_error(struct rkey *rkey, bool write)
{
	if (rkey->attr.stats)
		this_cpu_inc(traffic_of(rkey, write)->errors);
}

void rkey_count_sync(struct rkey *rkey)
{
	if (rkey->attr.stats)
		this_cpu_inc(rkey->attr.stats->syncs);
}
