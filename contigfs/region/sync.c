// SPDX-License-Identifier: GPL-2.0-only
/*
 * Remote syncs are served in groups, one group at a time for each pool. A group shares one thread,
 * one write for each file, and one commit. A sync that would hold its group up is taken out, and
 * runs apart as a work item of its own.
 */
#include "file_region.h"

#define GROUP_ENOUGH		64U
#define PATIENCE_ROUNDS		4
#define MAX_PATIENCE_NS		(10 * NSEC_PER_MSEC)

/* A file with more unwritten blocks than this is synced apart, so as not to hold up the group. */
#define GROUP_FILE_BLOCKS	FLASH_WRITE_BLOCKS

static struct workqueue_struct *group_queue;

static struct address_space *mapping_of(const struct region_sync *sync)
{
	return to_file_region(sync->region)->inode->i_mapping;
}

/*
 * fsync reports a writeback error once for each open file. But a region's open file may be shared
 * by many connections and by the program that registered it, and any of them may have lost data. So
 * a region reports an error to every later sync, and leaves the open file's own record alone.
 */
static void finish(struct region_sync *sync, int commit_error)
{
	errseq_t since = to_file_region(sync->region)->errors_since;
	int err = errseq_check_and_advance(&mapping_of(sync)->wb_err, &since);

	/* Clear the mapping's flag, as fsync does, so that the next direct read does not fail. */
	if (err)
		filemap_check_errors(mapping_of(sync));
	sync->error = err ?: commit_error;
	sync->done(sync);
}

static void wait_for_writes(struct address_space *mapping)
{
	/* A folio keeps this mark until its block is mapped, and any error has been noted. */
	if (mapping_tagged(mapping, PAGECACHE_TAG_WRITEBACK))
		filemap_fdatawait_keep_errors(mapping);
}

static void sync_apart(struct work_struct *work)
{
	struct region_sync *sync = container_of(work, struct region_sync, work);
	struct address_space *mapping = mapping_of(sync);

	contigfs_write_for_sync(mapping, 0, LLONG_MAX, FLASH_WAIT | FLASH_COMMIT_NEXT, false);
	wait_for_writes(mapping);
	finish(sync, contigfs_commit(mapping->host->i_sb));
}

static bool would_take_long(struct address_space *mapping)
{
	static const xa_mark_t unwritten[] = { PAGECACHE_TAG_DIRTY, PAGECACHE_TAG_WRITEBACK };
	XA_STATE(xas, &mapping->i_pages, 0);
	unsigned int blocks = 0;
	void *entry;

	guard(rcu)();
	for (int i = 0; i < ARRAY_SIZE(unwritten); i++) {
		if (!mapping_tagged(mapping, unwritten[i]))
			continue;
		xas_set(&xas, 0);
		xas_for_each_marked(&xas, entry, ULONG_MAX, unwritten[i])
			if (!xas_retry(&xas, entry) && ++blocks > GROUP_FILE_BLOCKS)
				return true;
	}
	return false;
}

/*
 * A sync stays unless its file has much to write, or has writes that a cgroup may be holding back.
 * If it stays, the caller lowers grouped_syncs after waiting for the writes. @measured says that
 * the file is known to have little to write.
 */
static bool stays_in_group(struct address_space *mapping, bool measured)
{
	struct contigfs_inode *ci = contigfs_inode(mapping->host);

	atomic_inc(&ci->grouped_syncs);
	/* Pairs with bill_batch(). */
	smp_mb__after_atomic();
	if (!atomic_read(&ci->billed_batches) && (measured || !would_take_long(mapping)))
		return true;
	atomic_dec(&ci->grouped_syncs);
	return false;
}

static void set_long_syncs_apart(struct contigfs_syncer *syncer, struct list_head *group)
{
	struct address_space *last = NULL;
	struct region_sync *sync, *next;

	list_for_each_entry_safe(sync, next, group, link) {
		if (stays_in_group(mapping_of(sync), mapping_of(sync) == last)) {
			last = mapping_of(sync);
			continue;
		}
		list_del(&sync->link);
		INIT_WORK(&sync->work, sync_apart);
		queue_work(syncer->apart, &sync->work);
	}
}

static bool has_one_file(struct list_head *group)
{
	struct address_space *first = mapping_of(list_first_entry(group, struct region_sync, link));
	struct region_sync *sync;

	list_for_each_entry(sync, group, link)
		if (mapping_of(sync) != first)
			return false;
	return true;
}

static void start_writing(struct list_head *group)
{
	unsigned int flags = (has_one_file(group) ? FLASH_WAIT : 0) |
			     (list_is_singular(group) ? FLASH_COMMIT_NEXT : 0);
	struct address_space *written = NULL;
	struct region_sync *sync;

	list_for_each_entry(sync, group, link) {
		struct address_space *mapping = mapping_of(sync);

		/* Write a file once. What was dirtied since then belongs to the next group. */
		if (mapping != written)
			contigfs_write_for_sync(mapping, 0, LLONG_MAX, flags, false);
		written = mapping;
	}
}

static int make_durable(struct super_block *sb, struct list_head *group)
{
	struct region_sync *sync;

	start_writing(group);
	list_for_each_entry(sync, group, link) {
		wait_for_writes(mapping_of(sync));
		atomic_dec(&contigfs_inode(mapping_of(sync)->host)->grouped_syncs);
	}
	return contigfs_commit(sb);
}

/*
 * Waits a little for as many syncs as the last group had, and takes all that have arrived. Clients
 * that synced together tend to come back together, and a commit costs the same however many share
 * it. A lone client never waits, and one that the others have left waits once.
 */
static unsigned int gather(struct contigfs_syncer *syncer, struct list_head *group,
			   struct list_head *riders)
{
	u64 patience = min_t(u64, PATIENCE_ROUNDS * syncer->round_ns, MAX_PATIENCE_NS);
	struct llist_node *arrivals;
	struct region_sync *sync;
	unsigned int size = 0;

	wait_event_hrtimeout(syncer->gathered, atomic_read(&syncer->nr_waiting) >= syncer->expected,
			     ns_to_ktime(patience));
	WRITE_ONCE(syncer->ridden, NULL);
	arrivals = llist_del_all(&syncer->waiting);
	llist_for_each_entry(sync, arrivals, arrival) {
		list_add(&sync->link, sync->carries_write ? riders : group);
		size++;
	}
	atomic_sub(size, &syncer->nr_waiting);
	return size;
}

static void sync_group(struct work_struct *work)
{
	struct contigfs_syncer *syncer = container_of(work, struct contigfs_syncer, work);
	struct region_sync *sync, *next;
	LIST_HEAD(group);
	LIST_HEAD(riders);
	unsigned int size = gather(syncer, &group, &riders);
	u64 start = ktime_get_ns();
	int err;

	if (!list_empty(&riders))
		contigfs_riders_write(&riders, &group);
	set_long_syncs_apart(syncer, &group);
	if (list_empty(&group)) {
		WRITE_ONCE(syncer->expected, 0);
		return;
	}
	err = make_durable(syncer->sb, &group);
	syncer->round_ns = (3 * syncer->round_ns + ktime_get_ns() - start) / 4;
	WRITE_ONCE(syncer->expected, min(size + atomic_read(&syncer->nr_waiting), GROUP_ENOUGH));

	list_for_each_entry_safe(sync, next, &group, link)
		finish(sync, err);
}

static void join_group(struct region *region, struct region_sync *sync, bool carries_write)
{
	struct contigfs_syncer *syncer = to_file_region(region)->syncer;
	/* Either this sees the new @expected, or gather() sees this count. */
	bool completes = atomic_inc_return(&syncer->nr_waiting) == READ_ONCE(syncer->expected);

	sync->region = region;
	sync->carries_write = carries_write;
	/* The sync may end at once, and the mount after it. contigfs_syncer_stop() waits for RCU. */
	guard(rcu)();
	if (llist_add(&sync->arrival, &syncer->waiting))
		queue_work(group_queue, &syncer->work);
	else if (completes)
		wake_up(&syncer->gathered);
}

void contigfs_region_sync(struct region *region, struct region_sync *sync)
{
	join_group(region, sync, false);
}

/* Returns false if the next group has riders for another file already. */
bool contigfs_sync_with_rider(struct chain_link *rider)
{
	struct contigfs_syncer *syncer = rider->region->syncer;
	const void *ridden = READ_ONCE(syncer->ridden);

	if (ridden && ridden != rider->region->inode)
		return false;
	if (!ridden)
		WRITE_ONCE(syncer->ridden, rider->region->inode);
	join_group(&rider->region->region, &rider->sync, true);
	return true;
}

bool contigfs_syncs_come_singly(const struct contigfs_syncer *syncer)
{
	return READ_ONCE(syncer->expected) <= 1 && !atomic_read(&syncer->nr_waiting);
}

int contigfs_syncer_init(struct contigfs_syncer *syncer, struct super_block *sb)
{
	syncer->sb = sb;
	init_llist_head(&syncer->waiting);
	init_waitqueue_head(&syncer->gathered);
	INIT_WORK(&syncer->work, sync_group);
	syncer->apart = alloc_workqueue("contigfs-sync/%s", WQ_UNBOUND, WQ_MAX_ACTIVE, sb->s_id);
	return syncer->apart ? 0 : -ENOMEM;
}

/* If all syncs of a group ran apart, they can be done before the group's own work item is. */
void contigfs_syncer_stop(struct contigfs_syncer *syncer)
{
	if (!syncer->apart)
		return;
	synchronize_rcu();
	flush_work(&syncer->work);
	destroy_workqueue(syncer->apart);
}

int contigfs_region_sync_init(void)
{
	/* The thread that has just placed a write can go on with its sync. */
	group_queue = alloc_workqueue("contigfs-sync", WQ_PERCPU, 0);
	return group_queue ? 0 : -ENOMEM;
}

void contigfs_region_sync_exit(void)
{
	destroy_workqueue(group_queue);
}
