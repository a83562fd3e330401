// SPDX-License-Identifier: GPL-2.0-only
/* The list of mounted pools, and the report on each that the administrator sees. */
#include "contigfs.h"
#include "mount.h"
#include "uapi/flashnet_ioctl.h"

/* Guards the list. A pool stays open while it is listed. */
static DECLARE_RWSEM(pools_lock);
static LIST_HEAD(pools);

void contigfs_report_add(struct contigfs_mount *mount)
{
	guard(rwsem_write)(&pools_lock);
	list_add_tail(&mount->node, &pools);
}

void contigfs_report_remove(struct contigfs_mount *mount)
{
	guard(rwsem_write)(&pools_lock);
	list_del_init(&mount->node);
}

static u64 bytes(u64 blocks)
{
	return blocks * FLASH_BLOCK_SIZE;
}

static u32 state_of(const struct flash_drive_stats *stats)
{
	return (stats->gone ? FLASHNET_MEMBER_GONE : 0) |
	       (stats->state == FLASH_DRIVE_OUT ? FLASHNET_MEMBER_OUT : 0) |
	       (stats->state == FLASH_DRIVE_CATCHING_UP ? FLASHNET_MEMBER_CATCHING_UP : 0) |
	       (stats->leaving ? FLASHNET_MEMBER_LEAVING : 0) |
	       (stats->slow ? FLASHNET_MEMBER_SLOW : 0);
}

static void report_drive(const struct flash_drive_stats *stats, struct flashnet_pool_info *info)
{
	struct flashnet_drive_info *drive = &info->drives[info->nr_members];
	struct flashnet_member_info *member = &info->members[info->nr_members++];

	strscpy(member->name, stats->name);
	member->size = bytes(stats->raw_blocks);
	member->written = bytes(stats->written);
	member->checksum_errors = stats->checksum_errors;
	member->io_errors = stats->io_errors;
	member->segments = stats->segments;
	member->free_segments = stats->free_segments;
	member->state = state_of(stats);
	strscpy(drive->serial, stats->serial);
	drive->number = stats->number;
	drive->mended = stats->mended;
	drive->read_latency_ns = stats->read_latency_ns;
}

/* In the order of their numbers. */
static void report_drives(struct flash_pool *pool, struct flashnet_pool_info *info)
{
	struct flash_drive_stats stats;

	for (u32 number = 1; number <= FLASH_DRIVE_SLOTS; number++)
		for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
			if (!flash_get_drive_stats(pool, slot, &stats) && stats.number == number &&
			    info->nr_members < FLASHNET_MAX_MEMBERS)
				report_drive(&stats, info);
}

static void report_task(struct contigfs_mount *mount, struct flashnet_pool_info *info)
{
	static const u32 tasks[] = {
		[FLASH_TASK_NONE] = FLASHNET_TASK_NONE,
		[FLASH_TASK_PLANNING] = FLASHNET_TASK_PLANNING,
		[FLASH_TASK_COPYING] = FLASHNET_TASK_COPYING,
		[FLASH_TASK_EMPTYING] = FLASHNET_TASK_EMPTYING,
	};
	struct flash_progress progress;

	flash_get_progress(mount->fs.pool, &progress);
	/* A removal is not done until others can open the drive. */
	if (!progress.task && contigfs_drives_are_closing(mount))
		progress.task = FLASH_TASK_PLANNING;
	info->task = tasks[progress.task];
	info->task_done = bytes(progress.done);
	info->task_size = bytes(progress.total);
	strscpy(info->obstacle, progress.obstacle.text);
	if (progress.paused)
		info->flags |= FLASHNET_POOL_PAUSED;
}

static void report_pool(struct contigfs_mount *mount, struct flashnet_pool_info *info)
{
	struct flash_stats stats;

	lockdep_assert_held(&pools_lock);
	/* First, so that a task that is seen to be done has its effects in the rest. */
	report_task(mount, info);
	flash_get_stats(mount->fs.pool, &stats);
	info->major = MAJOR(mount->fs.vfs->s_dev);
	info->minor = MINOR(mount->fs.vfs->s_dev);
	memcpy(info->uuid, stats.identity.uuid, sizeof(info->uuid));
	strscpy(info->label, stats.identity.label);
	/* An emergency remount does not tell the pool that it is read-only. */
	if (stats.readonly || sb_rdonly(mount->fs.vfs))
		info->flags |= FLASHNET_POOL_READ_ONLY;
	if (READ_ONCE(mount->fs.vfs->s_writers.frozen) != SB_UNFROZEN)
		info->flags |= FLASHNET_POOL_FROZEN;
	if (stats.degraded)
		info->flags |= FLASHNET_POOL_DEGRADED;
	if (stats.upgraded)
		info->flags |= FLASHNET_POOL_UPGRADED;
	info->copies = stats.identity.copies;
	info->fewest_copies = stats.fewest_copies;
	info->mended = stats.mended;
	info->error = -stats.error;
	info->raw_size = bytes(stats.raw_blocks);
	info->size = bytes(stats.capacity);
	info->used = bytes(stats.used);
	info->available = bytes(stats.available);
	info->inodes = atomic64_read(&mount->fs.core.inode_count);
	info->segment_size = bytes(stats.segment_blocks);
	info->segments = stats.segments;
	info->free_segments = stats.free_segments;
	info->collected_segments = stats.collected_segments;
	info->user_written = bytes(stats.user_written);
	info->gc_written = bytes(stats.gc_written);
	info->metadata_written = bytes(stats.meta_written + stats.map_written);
	info->commits = stats.commits;
	info->checkpoints = stats.checkpoints;
	info->checksum_errors = stats.checksum_errors;
	info->io_errors = stats.io_errors;
	info->pinned_memory = stats.pinned_bytes;
	report_drives(mount->fs.pool, info);
}

int contigfs_report_pool(struct flashnet_pool_info *info)
{
	struct contigfs_mount *mount;
	u64 position = 0;

	guard(rwsem_read)(&pools_lock);
	list_for_each_entry(mount, &pools, node) {
		if (position++ == info->id) {
			report_pool(mount, info);
			return 0;
		}
	}
	return -ENOENT;
}
