// SPDX-License-Identifier: GPL-2.0-only
/* The order of the passes. */
#include "checker.h"
#include "guard.h"
#include "overlay.h"

#define CACHED_BLOCKS	SZ_64K

/* The passes see each device through a guard, and in a dry run through an overlay as well. */
struct wrappers {
	struct flash_device list[FLASH_DRIVE_SLOTS];
	struct guard guards[FLASH_DRIVE_SLOTS];
	struct overlay overlays[FLASH_DRIVE_SLOTS];
	struct outage outage;
	unsigned int count;
};

static void wrappers_init(struct wrappers *wrappers, struct checker *checker,
			   const struct flash_device *devices, unsigned int count)
{
	wrappers->count = count;
	wrappers->outage = (struct outage){ .error = &checker->error };
	for (unsigned int i = 0; i < count; i++) {
		struct overlay *overlay = &wrappers->overlays[i];
		struct guard *guard = &wrappers->guards[i];

		guard_init(guard, &devices[i], &wrappers->outage);
		overlay_init(overlay, &guard->bdev);
		wrappers->list[i] = (struct flash_device){
			checker->options->repair ? &guard->bdev : &overlay->bdev, devices[i].name
		};
	}
}

static void wrappers_destroy(struct wrappers *wrappers)
{
	for (unsigned int i = 0; i < wrappers->count; i++)
		overlay_destroy(&wrappers->overlays[i]);
}

/* The controller's problems are held back until it is certain that the pool is not refused. */
typedef ARRAY_OF(char *) text_array;

static void note_flash_problem(void *context, const struct flash_problem *found)
{
	*array_append((text_array *)context) = kstrdup(found->text, GFP_KERNEL | __GFP_NOFAIL);
}

/* Whether the flash controller finds nothing wrong with its own structures. */
static bool controller_is_sound(const struct flash_device *devices, unsigned int count)
{
	struct flash_open_options options = { FLASH_OPEN_READONLY, .cached_blocks = CACHED_BLOCKS };
	struct flash_message why;
	struct flash_pool *pool;
	int problems;

	if (flash_open(devices, count, &options, &pool, &why))
		return false;
	problems = flash_check(pool, NULL, NULL);
	flash_close(pool);
	return !problems;
}

/* After these, the file system is consistent, but for inodes that have no name. */
static void check_structures(struct checker *checker)
{
	check_checksums(checker);
	check_records(checker);
	check_ranges(checker);
	drop_stray_gaps(checker);
	load_inodes(checker);
	check_allocation(checker);
	checker->result->inodes = checker->inodes.count;
	check_directories(checker);
	check_connections(checker);
	check_orphans(checker);
}

/* Whatever reads a bad copy mends it, so the drives' own counts have them all. */
static void report_drives(struct checker *checker)
{
	struct flash_drive_stats drive;

	for (unsigned int slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		if (flash_get_drive_stats(checker->pool, slot, &drive))
			continue;
		if (drive.mended)
			problem(checker, 0, "%s: %llu %s damaged; rewriting from another copy",
				drive.name, drive.mended,
				drive.mended == 1 ? "block is" : "blocks are");
		if (drive.state != FLASH_DRIVE_CURRENT)
			checker->result->drives_out++;
	}
}

/* Returns an error that @why explains. Others are left in @checker. */
static int check_file_system(struct checker *checker, struct flash_message *why)
{
	struct flash_stats stats;
	int err;

	if (checker->made_header)
		problem(checker, 0, "the file system's header is damaged; making a new one");
	load_ledger(checker);
	settle_doubts(checker);
	account_for_gaps(checker);
	if (checker->error)
		return 0;
	err = repair_finish(&checker->repair, why);
	if (err)
		return err;

	finish_gaps(checker);
	succeeded(checker, flash_check_copies(checker->pool, &(struct flash_tally){}));
	check_structures(checker);
	report_drives(checker);
	if (!checker->error)
		repair_unmark_losses(&checker->repair);
	sort_losses(checker);
	raise_changes(checker);
	/* The rest takes space. If there is none, the user must be able to mount and make some. */
	allow_writers(checker);
	if (!checker->error)
		succeeded(checker, flash_commit(checker->pool, FLASH_COMMIT_ALL));
	reconnect_inodes(checker);
	sort_losses(checker);
	report_losses(checker);
	if (checker->error == -ENOSPC && !checker->fs.repairing)
		checker->why = "the pool has no room for /" LOST_AND_FOUND
			       "; mount it, delete some files, and repair it again";

	flash_get_stats(checker->pool, &stats);
	checker->result->used_blocks = stats.used;
	checker->result->capacity = stats.capacity;
	return 0;
}

static int check_devices(struct checker *checker, const struct flash_device *devices,
			 unsigned int count, struct flash_message *why)
{
	text_array mended = {};
	struct flash_open_options options = {
		.flags = FLASH_OPEN_NODISCARD | FLASH_OPEN_OVERDRAW |
			 (checker->options->accept_stale ? FLASH_OPEN_ACCEPT_STALE : 0) |
			 (checker->options->degraded ? FLASH_OPEN_DEGRADED : 0),
		.cached_blocks = CACHED_BLOCKS,
		.context = &mended,
		.report = note_flash_problem,
	};
	int err = repair_open(&checker->repair, devices, count, &options, why);
	bool is_open;

	checker->pool = checker->repair.pool;
	is_open = !err && !checker->error && check_header(checker);
	array_for_each(text, &mended) {
		if (is_open)
			problem(checker, 0, "%s", *text);
		free(*text);
	}
	free(mended.items);
	if (is_open) {
		err = check_file_system(checker, why);
		contigfs_core_close(&checker->fs);
	}
	succeeded(checker, repair_close(&checker->repair));
	if (err)
		return err;

	if (!checker->error && mended.count && !controller_is_sound(devices, count)) {
		checker->why = "the flash controller's records cannot be repaired";
		checker->error = -EUCLEAN;
	}
	if (!checker->error)
		return 0;
	return flash_say(why, checker->error, "%s: %s", devices->name,
			 checker->why ?: strerror(-checker->error));
}

int check_pool(const struct flash_device *devices, unsigned int count,
	       const struct check_options *options, struct check_result *result,
	       struct flash_message *why)
{
	struct checker checker = { .options = options, .result = result };
	bool was_quiet = platform_quiet;
	struct wrappers wrappers;
	int err;

	*result = (struct check_result){};
	wrappers_init(&wrappers, &checker, devices, count);

	/* The shared code's log lines would only advise running fsck. */
	platform_quiet = true;
	err = check_devices(&checker, wrappers.list, count, why);
	platform_quiet = was_quiet;
	if (wrappers.outage.device)
		err = flash_say(why, -EIO,
				"%s: has stopped answering; check the pool again once it is back",
				wrappers.outage.device);

	wrappers_destroy(&wrappers);
	array_for_each(inode, &checker.inodes)
		free(inode->name);
	free(checker.inodes.items);
	array_for_each(loss, &checker.losses)
		free(loss->name);
	free(checker.losses.items);
	return err;
}
