// SPDX-License-Identifier: GPL-2.0-only
/* The online scrub. The caller holds the cursor, so it can show progress and stop at will. */
#include <linux/uaccess.h>

#include "uapi/contigfs_ioctl.h"
#include "vfs.h"

struct pool_check {
	struct super_block *sb;
	struct contigfs_scrub_pool result;
};

static void note_problem(void *context, const struct flash_problem *problem)
{
	struct pool_check *check = context;

	pr_err_ratelimited("%s: %s\n", check->sb->s_id, problem->text);
	if (!check->result.first[0])
		strscpy(check->result.first, problem->text);
}

int contigfs_ioctl_scrub_pool(struct super_block *sb, void __user *argument)
{
	struct pool_check check = { .sb = sb };
	struct flash_tally copies = {};
	int problems;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (copy_from_user(&check.result, argument, sizeof(check.result)))
		return -EFAULT;
	if (memchr_inv(check.result.reserved, 0, sizeof(check.result.reserved)))
		return -EINVAL;
	check.result.first[0] = '\0';

	/*
	 * Sync first, so that everything is on flash to be checked. A failed pool is checked as is.
	 */
	scoped_guard(rwsem_read, &sb->s_umount)
		sync_filesystem(sb);
	problems = flash_check_copies(contigfs_sb(sb)->pool, &copies) ?:
		   flash_check(contigfs_sb(sb)->pool, note_problem, &check);
	if (problems < 0)
		return problems;
	check.result.mended = copies.mended;
	check.result.unmended = copies.unmended;
	check.result.problems = problems;
	return copy_to_user(argument, &check.result, sizeof(check.result)) ? -EFAULT : 0;
}

static void describe_damage(const struct contigfs_scrub *scrub, struct contigfs_scrub_step *step)
{
	step->ino = FIELD_GET(CONTIGFS_RANGE_INO, scrub->range);
	step->block = scrub->block - scrub->damaged;
	step->count = scrub->damaged;

	switch (FIELD_GET(CONTIGFS_RANGE_KIND, scrub->range)) {
	case CONTIGFS_KIND_DATA:
		step->damage = CONTIGFS_DAMAGE_DATA;
		break;
	case CONTIGFS_KIND_DIR:
		step->damage = CONTIGFS_DAMAGE_DIRECTORY;
		break;
	case CONTIGFS_KIND_SYMLINK:
		step->damage = CONTIGFS_DAMAGE_SYMLINK;
		break;
	case CONTIGFS_KIND_XATTR:
		step->damage = CONTIGFS_DAMAGE_XATTRS;
		break;
	case CONTIGFS_KIND_INODES:
		step->damage = CONTIGFS_DAMAGE_INODES;
		step->ino = step->block * CONTIGFS_INODES_PER_BLOCK + 1;
		step->count *= CONTIGFS_INODES_PER_BLOCK;
		break;
	default:
		step->damage = CONTIGFS_DAMAGE_OTHER;
	}
}

int contigfs_ioctl_scrub_step(struct super_block *sb, void __user *argument)
{
	struct flash_pool *pool = contigfs_sb(sb)->pool;
	struct contigfs_scrub_step step;
	struct contigfs_scrub scrub;
	struct flash_stats stats;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (copy_from_user(&step, argument, sizeof(step)))
		return -EFAULT;
	if (memchr_inv(step.reserved, 0, sizeof(step.reserved)))
		return -EINVAL;

	scrub = (struct contigfs_scrub){
		.fs = &contigfs_sb(sb)->core,
		.range = step.cursor[0],
		.block = step.cursor[1],
	};
	err = contigfs_scrub_step(pool, &scrub);
	if (err)
		return err;

	flash_get_stats(pool, &stats);
	step = (struct contigfs_scrub_step){
		.cursor = { scrub.range, scrub.block },
		.checked = step.checked + scrub.checked,
		.mended = step.mended + scrub.copies.mended,
		.unmended = step.unmended + scrub.copies.unmended,
		.total = stats.used,
		.done = scrub.done,
	};
	if (scrub.damaged)
		describe_damage(&scrub, &step);
	return copy_to_user(argument, &step, sizeof(step)) ? -EFAULT : 0;
}
