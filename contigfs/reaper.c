// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finishing the deletions and truncations that a crash interrupted, while the pool is in use.
 * Each step is one transaction, so a freeze, a remount or an unmount waits for no more than that.
 */
#include "vfs/vfs.h"

/* These steps are taken at once, so that the usual few small orphans are gone when a mount returns. */
#define PROMPT_STEPS	32

#define FROZEN_RETRY	HZ

/* The reaper may be waiting for a lock that the waiter holds, or for a thaw. */
#define STALL_TIMEOUT	(10 * HZ)

/* Whether the number still belongs to the orphan. */
static int check_orphan(struct contigfs_sb *fs)
{
	const struct contigfs_attr *orphan = &fs->reaper.orphan;
	struct contigfs_attr now;
	int err = contigfs_inode_load(&fs->core, orphan->ino, &now);

	return err ?: now.generation == orphan->generation ? 0 : -ESTALE;
}

/* This and the next return 1 if the orphan needs more steps. */
static int delete_some(struct contigfs_sb *fs)
{
	struct contigfs_reaper *reaper = &fs->reaper;
	u64 ino = reaper->orphan.ino;

	/* If it had a name at the mount, its last user deletes it. Once out of memory, it stays out. */
	if (!reaper->block) {
		struct inode *inode = ilookup(fs->vfs, ino);
		int err = inode ? -ESTALE : check_orphan(fs);

		iput(inode);
		if (err)
			return err;
	}
	return contigfs_free_step(&fs->core, ino, true, &reaper->block) ?:
	       contigfs_inode_delete(&fs->core, ino);
}

static int truncate_some(struct contigfs_sb *fs)
{
	struct contigfs_reaper *reaper = &fs->reaper;
	int result = check_orphan(fs);
	struct inode *inode;

	if (result)
		return result;
	inode = contigfs_iget(fs->vfs, reaper->orphan.ino);
	if (IS_ERR(inode))
		return PTR_ERR(inode);

	/* A writer finishes the truncation itself, and may then wait for space with the lock held. */
	if (test_bit(CONTIGFS_TRIM_OWED, &contigfs_inode(inode)->state)) {
		inode_lock(inode);
		result = contigfs_free_step(&fs->core, inode->i_ino, false, &reaper->block) ?:
			 contigfs_settle_trim(inode);
		inode_unlock(inode);
	}
	iput(inode);
	return result;
}

/* Returns whether there is more to do. An orphan that cannot be finished stops no other. */
static bool step(struct contigfs_sb *fs)
{
	struct contigfs_reaper *reaper = &fs->reaper;
	int result = flash_error(fs->pool);

	if (!result && !reaper->orphan.ino) {
		result = contigfs_orphan_next(&fs->core, &reaper->orphan);
		reaper->block = 0;
		if (result && result != -ENOENT)
			pr_warn("%s: interrupted deletions are left for the next mount: %pe\n",
				fs->vfs->s_id, ERR_PTR(result));
	}
	if (result)
		return false;

	result = reaper->orphan.nlink ? truncate_some(fs) : delete_some(fs);
	if (result < 0 && result != -ESTALE)
		pr_warn_ratelimited("%s: inode %llu is left for the next mount: %pe\n", fs->vfs->s_id,
				    reaper->orphan.ino, ERR_PTR(result));
	if (result <= 0)
		reaper->orphan.ino = 0;
	WRITE_ONCE(reaper->steps, reaper->steps + 1);
	return true;
}

static void set_active(struct contigfs_reaper *reaper, bool active)
{
	/* Pairs with has_news(): the last step is counted by then. */
	smp_store_release(&reaper->active, active);
	wake_up_all(&reaper->progress);
}

static void run(struct contigfs_sb *fs, unsigned int steps)
{
	unsigned long delay = FROZEN_RETRY;
	bool more = true;

	if (sb_start_write_trylock(fs->vfs)) {
		while (more && steps--)
			more = step(fs);
		sb_end_write(fs->vfs);
		delay = 0;
	}
	set_active(&fs->reaper, more);
	if (more)
		queue_delayed_work(fs->store.queue, &fs->reaper.work, delay);
}

static void reaper_work(struct work_struct *work)
{
	run(container_of(to_delayed_work(work), struct contigfs_sb, reaper.work), 1);
}

void contigfs_reaper_init(struct contigfs_reaper *reaper)
{
	INIT_DELAYED_WORK(&reaper->work, reaper_work);
	init_waitqueue_head(&reaper->progress);
}

void contigfs_reaper_start(struct contigfs_sb *fs)
{
	lockdep_assert_held(&fs->vfs->s_umount);
	run(fs, PROMPT_STEPS);
}

void contigfs_reaper_stop(struct contigfs_sb *fs)
{
	lockdep_assert_held(&fs->vfs->s_umount);
	cancel_delayed_work_sync(&fs->reaper.work);
	set_active(&fs->reaper, false);
}

static bool has_news(struct contigfs_reaper *reaper, unsigned long steps)
{
	/* Pairs with set_active(). */
	return !smp_load_acquire(&reaper->active) || READ_ONCE(reaper->steps) != steps;
}

bool contigfs_reaper_wait(struct super_block *sb, unsigned long *steps)
{
	struct contigfs_reaper *reaper = &contigfs_sb(sb)->reaper;
	unsigned long before = *steps;

	wait_event_killable_timeout(reaper->progress, has_news(reaper, before), STALL_TIMEOUT);
	*steps = READ_ONCE(reaper->steps);
	return *steps != before && !fatal_signal_pending(current);
}
