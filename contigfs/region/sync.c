// SPDX-License-Identifier: GPL-2.0-only
/*
 * Remote syncs are served in groups, one group at a time for each pool. A group shares one thread,
 * one write for each file, and one commit. A sync that would hold its group up is taken out, and
 * runs apart as a work item of its own.
 */
#include "file_region.h"

#define GROUP_ENOUGH		32U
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
static unsigned int gather(struct contigfs_syncer *syncer, struct list_head *group)
{
	u64 patience = min_t(u64, PATIENCE_ROUNDS * syncer->round_ns, MAX_PATIENCE_NS);
	unsigned int size;

	wait_event_hrtimeout(syncer->gathered, READ_ONCE(syncer->nr_waiting) >= syncer->expected,
			     ns_to_ktime(patience));
	spin_lock(&syncer->lock);
	list_splice_init(&syncer->waiting, group);
	size = syncer->nr_waiting;
	WRITE_ONCE(syncer->nr_waiting, 0);
	spin_unlock(&syncer->lock);
	return size;
}

static void sync_group(struct work_struct *work)
{
	struct contigfs_syncer *syncer = container_of(work, struct contigfs_syncer, work);
	struct region_sync *sync, *next;
	LIST_HEAD(group);
	unsigned int size = gather(syncer, &group);
	u64 start = ktime_get_ns();
	int err;

	set_long_syncs_apart(syncer, &group);
	if (list_empty(&group)) {
		scoped_guard(spinlock, &syncer->lock)
			syncer->expected = 0;
		return;
	}
	err = make_durable(syncer->sb, &group);
	syncer->round_ns = (3 * syncer->round_ns + ktime_get_ns() - start) / 4;
	scoped_guard(spinlock, &syncer->lock)
		syncer->expected = min(size + syncer->nr_waiting, GROUP_ENOUGH);

	list_for_each_entry_safe(sync, next, &group, link)
		finish(sync, err);
}

void contigfs_region_sync(struct region *region, struct region_sync *sync)
{
	struct contigfs_syncer *syncer = to_file_region(region)->syncer;

	sync->region = region;
	spin_lock(&syncer->lock);
	list_add_tail(&sync->link, &syncer->waiting);
	WRITE_ONCE(syncer->nr_waiting, syncer->nr_waiting + 1);
	if (syncer->nr_waiting == 1)
		queue_work(group_queue, &syncer->work);
	else if (syncer->nr_waiting == syncer->expected)
		wake_up(&syncer->gathered);
	spin_unlock(&syncer->lock);
}

int contigfs_syncer_init(struct contigfs_syncer *syncer, struct super_block *sb)
{
	syncer->sb = sb;
	spin_lock_init(&syncer->lock);
	INIT_LIST_HEAD(&syncer->waiting);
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
	flush_work(&syncer->work);
	destroy_workqueue(syncer->apart);
}

int contigfs_region_sync_init(void)
{
	group_queue = alloc_workqueue("contigfs-sync", WQ_UNBOUND, 0);
	return group_queue ? 0 : -ENOMEM;
}

void contigfs_region_sync_exit(void)
{
	destroy_workqueue(group_queue);
}
