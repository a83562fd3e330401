// SPDX-License-Identifier: GPL-2.0-only
/* The list of mounted pools, for status reports. */
#include "vfs.h"

/* Guards the list. A pool stays open while it is listed. */
static DECLARE_RWSEM(pools_lock);
static LIST_HEAD(pools);

struct pool_report {
	struct flash_stats stats;
	struct flash_member_stats members[FLASH_MAX_MEMBERS];
};

void contigfs_pools_add(struct contigfs_sb *fs)
{
	guard(rwsem_write)(&pools_lock);
	list_add_tail(&fs->node, &pools);
}

void contigfs_pools_remove(struct contigfs_sb *fs)
{
	guard(rwsem_write)(&pools_lock);
	list_del_init(&fs->node);
}

static int report_pool(struct contigfs_sb *fs, struct pool_report *report,
		       contigfs_pool_actor *actor, void *context)
{
	struct contigfs_pool_info info = {
		.dev = fs->vfs->s_dev,
		.inodes = atomic64_read(&fs->core.inode_count),
		.frozen = READ_ONCE(fs->vfs->s_writers.frozen) != SB_UNFROZEN,
		.stats = &report->stats,
		.members = report->members,
	};

	lockdep_assert_held(&pools_lock);
	flash_get_stats(fs->pool, &report->stats);
	/* An emergency remount does not tell the pool. */
	report->stats.readonly |= sb_rdonly(fs->vfs);
	while (info.nr_members < FLASH_MAX_MEMBERS &&
	       !flash_get_member_stats(fs->pool, info.nr_members,
				       &report->members[info.nr_members]))
		info.nr_members++;
	return actor(context, &info);
}

int contigfs_visit_pools(contigfs_pool_actor *actor, void *context)
{
	struct pool_report *report = kmalloc(sizeof(*report), GFP_KERNEL);
	struct contigfs_sb *fs;
	int err = 0;

	if (!report)
		return -ENOMEM;

	down_read(&pools_lock);
	list_for_each_entry(fs, &pools, node) {
		err = report_pool(fs, report, actor, context);
		if (err)
			break;
	}
	up_read(&pools_lock);
	kfree(report);
	return err;
}
