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

static void report_members(struct flash_pool *pool, struct flashnet_pool_info *info)
{
	struct flash_member_stats stats;

	while (info->nr_members < FLASHNET_MAX_MEMBERS &&
	       !flash_get_member_stats(pool, info->nr_members, &stats)) {
		struct flashnet_member_info *member = &info->members[info->nr_members++];

		strscpy(member->name, stats.name);
		member->size = bytes(stats.raw_blocks);
		member->written = bytes(stats.written);
		member->checksum_errors = stats.checksum_errors;
		member->io_errors = stats.io_errors;
		member->segments = stats.segments;
		member->free_segments = stats.free_segments;
		if (stats.gone)
			member->state |= FLASHNET_MEMBER_GONE;
	}
}

static void report_pool(struct contigfs_mount *mount, struct flashnet_pool_info *info)
{
	struct flash_stats stats;

	lockdep_assert_held(&pools_lock);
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
	report_members(mount->fs.pool, info);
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
