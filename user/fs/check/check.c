// SPDX-License-Identifier: GPL-2.0-only
/* The order of the passes. */
#include "checker.h"
#include "overlay.h"

struct pool_devices {
	const struct flash_device *list;
	unsigned int count;
	struct flash_message *why;
};

/* They read as the devices do, and keep what is written in memory. */
struct stand_ins {
	struct flash_device list[FLASH_MAX_MEMBERS];
	struct overlay overlays[FLASH_MAX_MEMBERS];
	unsigned int count;
};

static void stand_ins_init(struct stand_ins *stand_ins, const struct flash_device *devices,
			   unsigned int count)
{
	stand_ins->count = count;
	for (unsigned int i = 0; i < count; i++) {
		struct overlay *overlay = &stand_ins->overlays[i];

		overlay_init(overlay, devices[i].bdev);
		stand_ins->list[i] = (struct flash_device){ &overlay->bdev, devices[i].name };
	}
}

static void stand_ins_destroy(struct stand_ins *stand_ins)
{
	for (unsigned int i = 0; i < stand_ins->count; i++)
		overlay_destroy(&stand_ins->overlays[i]);
}

static int give_reason(const struct pool_devices *devices, int err, const char *why)
{
	snprintf(devices->why->text, sizeof(devices->why->text), "%s: %s", devices->list[0].name,
		 why ?: strerror(-err));
	return err;
}

static void note_flash_problem(void *context, const struct flash_problem *found)
{
	struct checker *checker = context;

	problem(checker, 0, "%s", found->text);
	if (found->lost)
		*array_append(&checker->gaps) = (struct gap){
			found->first_range, found->first_block, found->end_range, found->end_block
		};
}

static int open_pool(struct checker *checker, const struct pool_devices *devices,
		     unsigned int flags)
{
	struct flash_open_options options = {
		.flags = flags | FLASH_OPEN_NODISCARD | FLASH_OPEN_OVERDRAW,
		.cached_blocks = SZ_64K,
		.context = checker,
		.report = note_flash_problem,
	};

	return flash_open(devices->list, devices->count, &options, &checker->pool, devices->why);
}

static void ignore_problem(void *context, const struct flash_problem *found)
{
}

/* Whether the flash controller finds nothing wrong with its own structures. */
static bool controller_is_sound(struct checker *checker, const struct pool_devices *devices)
{
	int problems;

	if (open_pool(checker, devices, FLASH_OPEN_READONLY))
		return false;
	problems = flash_check(checker->pool, ignore_problem, NULL);
	flash_close(checker->pool);
	return !problems;
}

/*
 * Opening a pool for writing changes it, and a repair may be needed before the header can be read.
 * So this looks through stand-ins. Any other failure is left for the check itself to report.
 */
static int refuse_unknown_features(const struct pool_devices *devices, bool sound)
{
	struct checker scout = { .options = &(struct check_options){},
				 .result = &(struct check_result){} };
	struct stand_ins stand_ins;
	struct flash_message ignored;
	const char *why;
	int err = 0;

	stand_ins_init(&stand_ins, devices->list, devices->count);
	if (!open_pool(&scout, &(struct pool_devices){ stand_ins.list, devices->count, &ignored },
		       sound ? FLASH_OPEN_READONLY : FLASH_OPEN_REPAIR)) {
		err = open_super(&scout, &why);
		if (!err)
			contigfs_core_close(&scout.fs);
		flash_close(scout.pool);
	}
	stand_ins_destroy(&stand_ins);
	free(scout.gaps.items);
	return err == -EOPNOTSUPP ? give_reason(devices, err, why) : 0;
}

static void check_file_system(struct checker *checker, const char **why)
{
	struct flash_stats stats;

	check_checksums(checker);
	if (!check_super(checker, why)) {
		report_losses(checker);
		return;
	}
	check_records(checker);
	check_ranges(checker);
	load_inodes(checker);
	check_allocation(checker);
	array_for_each(inode, &checker->inodes)
		if (S_ISDIR(inode->mode))
			check_directory(checker, inode);
	check_connections(checker);
	check_orphans(checker);
	report_losses(checker);
	contigfs_core_close(&checker->fs);

	flash_get_stats(checker->pool, &stats);
	checker->result->inodes = checker->inodes.count;
	checker->result->used_blocks = stats.used;
	checker->result->capacity = stats.capacity;
}

static int check_devices(struct checker *checker, const struct pool_devices *devices)
{
	bool sound = controller_is_sound(checker, devices);
	const char *why = NULL;
	int err;

	err = refuse_unknown_features(devices, sound) ?:
	      open_pool(checker, devices, sound ? 0 : FLASH_OPEN_REPAIR);
	if (err)
		return err;
	if (!sound && !checker->result->problems)
		problem(checker, 0, "the flash controller's records are not sound; rewriting them");
	check_file_system(checker, &why);
	succeeded(checker, flash_close(checker->pool));

	if (!checker->error && !sound && !controller_is_sound(checker, devices)) {
		why = "the flash controller's records cannot be repaired";
		checker->error = -EUCLEAN;
	}
	return checker->error ? give_reason(devices, checker->error, why) : 0;
}

int check_pool(const struct flash_device *devices, unsigned int count,
	       const struct check_options *options, struct check_result *result,
	       struct flash_message *why)
{
	struct checker checker = { .options = options, .result = result };
	bool was_quiet = platform_quiet;
	struct stand_ins stand_ins;
	int err;

	*result = (struct check_result){};
	stand_ins_init(&stand_ins, devices, count);

	/* The shared code's log lines would only advise running fsck. */
	platform_quiet = true;
	err = check_devices(&checker, &(struct pool_devices){
		.list = options->repair ? devices : stand_ins.list, .count = count, .why = why });
	platform_quiet = was_quiet;

	stand_ins_destroy(&stand_ins);
	free(checker.inodes.items);
	free(checker.gaps.items);
	return err;
}
