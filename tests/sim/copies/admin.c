// SPDX-License-Identifier: GPL-2.0-only
/* What an administrator does to a pool: at random, and then so as to make it healthy again. */
#include "life.h"

#define GROWTH	2	/* a disk can grow to this many times its first size */

/* NULL once the machine is full. */
struct sim_disk *new_disk(struct life *life, u32 blocks)
{
	struct sim_disk *disk;

	if (life->machine.count == FLASH_MAX_DRIVES)
		return NULL;
	disk = sim_add_disk(&life->machine, (u64)blocks * GROWTH,
			    platform_one_in(3) ? PAGE_SIZE : SECTOR_SIZE);
	disk->bdev.bytes /= GROWTH;
	if (platform_one_in(4))
		sim_make_stacked(disk);
	return disk;
}

static struct flash_device device_of(struct life *life, struct sim_disk *disk)
{
	life->in_use |= bit_of(life, disk);
	life->unplugged &= ~bit_of(life, disk);
	return (struct flash_device){ &disk->bdev, disk->name, .owner = disk };
}

static int submit_request(struct life *life, struct flash_reshape request, u32 new_disks,
			  u32 blocks)
{
	struct flash_device devices[2];
	struct flash_message why = {};
	int err;

	/* The last few are kept for restore_health(). */
	for (; new_disks && life->machine.count < FLASH_MAX_DRIVES - (life->working ? 8 : 0);
	     new_disks--)
		devices[request.count++] = device_of(life, new_disk(life, blocks));
	request.devices = devices;
	err = flash_reshape(life->pool, &request, &why);
	if (err && !why.text[0])
		sim_fail("a request was refused with %d, and no reason", err);
	if (!platform_quiet)
		fprintf(stderr, "request: %u new, copies %u, leaving %u, staying %u: %s\n",
			request.count, request.copies, request.leaving, request.staying,
			err ? why.text : "taken");
	totals.refusals += !!err;
	return err;
}

static void plug_in(struct life *life, struct sim_disk *disk)
{
	struct flash_device device = device_of(life, disk);
	struct flash_message why;
	int err = flash_rejoin(life->pool, &device, &why);

	if (!platform_quiet)
		fprintf(stderr, "plugging in %s: %s\n", disk->name, err ? why.text : "taken");
	if (err == -ESTALE)
		sim_fail("%s", why.text);
	totals.returns += !err;
}

static void change_drives(struct life *life)
{
	u32 blocks = between(life->drive_blocks / 2, life->drive_blocks * 2), number;
	struct flash_stats stats;

	flash_get_stats(life->pool, &stats);
	number = between(1, stats.identity.drive_count + 1);
	switch (get_random_u32_below(stats.identity.drive_count < 6 ? 5 : 3)) {
	case 0:
		totals.removals +=
			!submit_request(life, (struct flash_reshape){ .leaving = number }, 0, 0);
		break;
	case 1:
	case 2:
		totals.replacements += !submit_request(life,
						       (struct flash_reshape){ .leaving = number },
						       1, blocks);
		break;
	case 3:
		totals.adds += !submit_request(life, (struct flash_reshape){}, between(1, 2),
					       blocks);
		break;
	default:
		totals.copy_changes += !submit_request(life, (struct flash_reshape){
			.copies = platform_one_in(6) ? 1 : between(2, 3) }, between(0, 1), blocks);
	}
}

void administer(struct life *life)
{
	struct sim_disk *disk = &life->machine.disks[get_random_u32_below(life->machine.count)];
	u32 choice = get_random_u32_below(28);
	struct flash_progress progress;
	struct flash_message why;

	flash_get_progress(life->pool, &progress);
	if (life->unplugged & ~life->in_use & bit_of(life, disk)) {
		plug_in(life, disk);
	} else if (progress.paused ? choice < 10 : !choice) {
		totals.pauses += !flash_reshape_pause(life->pool, !progress.paused, &why);
	} else if (choice < 6) {
		change_drives(life);
	} else if (choice == 6) {
		disk->bdev.bytes = max_t(u64, disk->bdev.bytes,
					 between(1, disk->media.blocks) * PAGE_SIZE);
		totals.growths += !submit_request(life, (struct flash_reshape){ .grow = true }, 0,
						  0);
	} else if (choice == 7) {
		submit_request(life, (struct flash_reshape){ .staying = between(1, 4) }, 0, 0);
	} else if (choice == 8 && disk->dead) {
		heal_disk(disk);
	} else if (choice < 11) {
		scrub(life);
	} else {
		inject_fault(life);
	}
}

static void await_reshaper(struct life *life, struct flash_progress *progress)
{
	for (;;) {
		flash_get_progress(life->pool, progress);
		if (!progress->task || progress->obstacle.text[0] || flash_error(life->pool))
			return;
		msleep(50);
	}
}

/* The number of a drive that has dropped out and is not being replaced, or 0. */
static u32 lost_drive(struct life *life)
{
	struct flash_drive_stats drive;

	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (!flash_get_drive_stats(life->pool, slot, &drive) && !drive.leaving &&
		    drive.state == FLASH_DRIVE_OUT)
			return drive.number;
	return 0;
}

/* Replaces the drives that are out, and requires that the pool then reaches its goal. */
void restore_health(struct life *life)
{
	struct flash_progress progress;
	struct flash_message why;
	struct flash_stats stats;
	u32 number;

	flash_reshape_pause(life->pool, false, &why);
	await_reshaper(life, &progress);
	for (number = lost_drive(life); number && life->machine.count < FLASH_MAX_DRIVES;
	     number = lost_drive(life)) {
		struct flash_reshape request = { .leaving = number };

		if (submit_request(life, request, 1, life->drive_blocks * 12))
			sim_fail("drive %u cannot be replaced", number);
		await_reshaper(life, &progress);
	}
	flash_get_stats(life->pool, &stats);
	if (!number && (progress.task || stats.degraded || stats.error ||
			stats.fewest_copies != stats.identity.copies))
		sim_fail("the pool stays at %u of %u copies: %s", stats.fewest_copies,
			 stats.identity.copies, progress.obstacle.text);
	scrub(life);
}
