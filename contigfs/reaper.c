// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reaper finishes the deletions and truncations that a crash interrupted, while the pool is in
 * use. It works in steps of one transaction, so a freeze, a remount or an unmount never waits for
 * it long.
 */
#include "mount.h"

/* The mount takes this many steps itself, so that a few small orphans are gone when it returns. */
#define PROMPT_STEPS	32

#define FROZEN_RETRY	HZ

/* Returns -ESTALE if the orphan has been deleted, and its number perhaps used again. */
static int check_orphan(struct contigfs_mount *mount)
{
	const struct contigfs_attr *orphan = &mount->reaper.orphan;
	struct contigfs_attr now;
	int err = contigfs_inode_load(&mount->fs.core, orphan->ino, &now);

	return err ?: now.generation == orphan->generation ? 0 : -ESTALE;
}

/* This and the next return 1 if the orphan needs more steps. */
static int delete_some(struct contigfs_mount *mount)
{
	struct contigfs_reaper *reaper = &mount->reaper;
	u64 ino = reaper->orphan.ino;

	/*
	 * An orphan that is in memory had a name at the mount, and its last user will delete it.
	 * One that is not can never be loaded again, so checking before the first step is enough.
	 */
	if (!reaper->block) {
		struct inode *inode = ilookup(mount->fs.vfs, ino);
		int err = inode ? -ESTALE : check_orphan(mount);

		iput(inode);
		if (err)
			return err;
	}
	return contigfs_free_step(&mount->fs.core, ino, true, &reaper->block) ?:
	       contigfs_inode_delete(&mount->fs.core, ino);
}

static int truncate_some(struct contigfs_mount *mount)
{
	struct contigfs_reaper *reaper = &mount->reaper;
	int result = check_orphan(mount);
	struct inode *inode;

	if (result)
		return result;
	inode = contigfs_iget(mount->fs.vfs, reaper->orphan.ino);
	if (IS_ERR(inode))
		return PTR_ERR(inode);

	/*
	 * If the bit is clear, a writer has finished the truncation itself. Stay off i_rwsem then,
	 * because that writer may hold it while it waits for the reaper to free space.
	 */
	if (test_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state)) {
		inode_lock(inode);
		result = contigfs_free_step(&mount->fs.core, inode->i_ino, false, &reaper->block) ?:
			 contigfs_settle_trim(inode);
		inode_unlock(inode);
	}
	iput(inode);
	return result;
}

/* Returns whether there is more to do. An orphan that cannot be finished is skipped. */
static bool step(struct contigfs_mount *mount)
{
	struct contigfs_reaper *reaper = &mount->reaper;
	int result = flash_error(mount->fs.pool);

	if (!result && !reaper->orphan.ino) {
		result = contigfs_orphan_next(&mount->fs.core, &reaper->orphan);
		reaper->block = 0;
		if (result && result != -ENOENT)
			pr_warn("%s: interrupted deletions are left for the next mount: %pe\n",
				mount->fs.vfs->s_id, ERR_PTR(result));
	}
	if (result)
		return false;

	result = reaper->orphan.nlink ? truncate_some(mount) : delete_some(mount);
	if (result < 0 && result != -ESTALE)
		pr_warn_ratelimited("%s: inode %llu is left for the next mount: %pe\n",
				    mount->fs.vfs->s_id, reaper->orphan.ino, ERR_PTR(result));
	if (result <= 0)
		reaper->orphan.ino = 0;
	contigfs_reaping_count_step(&mount->fs.reaping);
	return true;
}

static void run(struct contigfs_mount *mount, unsigned int steps)
{
	unsigned long delay = FROZEN_RETRY;
	bool more = true;

	if (sb_start_write_trylock(mount->fs.vfs)) {
		while (more && steps--)
			more = step(mount);
		sb_end_write(mount->fs.vfs);
		delay = 0;
	}
	contigfs_reaping_set_active(&mount->fs.reaping, more);
	if (more)
		queue_delayed_work(mount->store.shared.queue, &mount->reaper.work, delay);
}

static void reaper_work(struct work_struct *work)
{
	run(container_of(to_delayed_work(work), struct contigfs_mount, reaper.work), 1);
}

void contigfs_reaper_init(struct contigfs_mount *mount)
{
	INIT_DELAYED_WORK(&mount->reaper.work, reaper_work);
	init_waitqueue_head(&mount->fs.reaping.progress);
}

void contigfs_reaper_start(struct contigfs_mount *mount)
{
	lockdep_assert_held(&mount->fs.vfs->s_umount);
	run(mount, PROMPT_STEPS);
}

void contigfs_reaper_stop(struct contigfs_mount *mount)
{
	lockdep_assert_held(&mount->fs.vfs->s_umount);
	cancel_delayed_work_sync(&mount->reaper.work);
	contigfs_reaping_set_active(&mount->fs.reaping, false);
}
