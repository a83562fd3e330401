// SPDX-License-Identifier: GPL-2.0-only
/* Usage: damage-sim RUNS [SEED]. Each seed from SEED on is one run, and picks the kind of block. */
#include <stdarg.h>
#include <unistd.h>

#include "check.h"
#include "damage.h"

#define SMALL_POOL	4200
#define TALL_POOL	24000
#define TALL_PLACES	9500		/* enough leaves for two levels of branches */
#define COMMIT_MS	20
#define MAX_CUTS	4

struct world world;

static char *foretold;
static struct { u64 worked, collected, cuts, repaired, lost; } totals;

void fail(const char *format, ...)
{
	va_list args;

	printf("%s\nFAILED with damage to %s (%#llx): ", foretold ?: "", world.kind->name, world.victim);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	printf("\nrepeat with: damage-sim 1 %llu\n", world.seed);
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

static struct flash_pool *open_pool(unsigned int flags, struct flash_message *why)
{
	struct flash_open_options options = {
		.flags = flags,
		.commit_interval_ms = COMMIT_MS,
		.cached_blocks = platform_one_in(4) ? 40 : 0,
	};
	struct flash_pool *pool;

	return flash_open(world.machine.devices, world.machine.count, &options, &pool, why) ? NULL : pool;
}

static bool try_mount(unsigned int flags, bool may_fail)
{
	struct flash_message why;
	struct flash_pool *pool = open_pool(flags, &why);
	const char *text = why.text;

	if (pool && !contigfs_core_open(&world.fs, pool, &text)) {
		if (!flags)
			expect_success(contigfs_orphans_recover(&world.fs));
		return true;
	}
	expect(may_fail, "cannot mount: %s", text);
	if (pool)
		flash_close(pool);
	return false;
}

static void mount_pool(unsigned int flags)
{
	try_mount(flags, false);
}

static void unmount_pool(void)
{
	contigfs_core_close(&world.fs);
	expect_success(flash_close(world.fs.pool));
}

/* At rest, so that the model holds, and a commit vouches for the last one. */
static void crash(void)
{
	expect_success(flash_commit(world.fs.pool, FLASH_COMMIT_ALL));
	msleep(5000);
	sim_cut_power(&world.machine);
	contigfs_core_close(&world.fs);
	flash_close(world.fs.pool);
	world.machine.off = false;
}

static void make_pool(u64 blocks)
{
	struct flash_format_options format = {
		.segment_blocks = 8 << get_random_u32_below(blocks == TALL_POOL ? 6 : 3),
		.journal_blocks = 128,
	};
	unsigned int disks = max(1 + get_random_u32_below(3), world.kind->needs_members ? 2U : 1U);
	struct contigfs_attr root = { .mode = S_IFDIR | 0755, .gid = 1 };
	struct flash_message why;
	struct flash_pool *pool;

	while (world.machine.count < disks)
		sim_add_disk(&world.machine, blocks / disks, SECTOR_SIZE);
	get_random_bytes(format.uuid, sizeof(format.uuid));
	expect(!flash_format(world.machine.devices, disks, &format, &why), "%s", why.text);
	pool = open_pool(0, &why);
	expect(pool, "%s", why.text);
	expect_success(contigfs_core_format(pool, &root));
	expect_success(flash_close(pool));
	world.files[world.file_count++] = (struct file){ CONTIGFS_ROOT_INO, root.gid, root.mode };
}

static void change_tree_often(u32 changes)
{
	while (changes--) {
		change_tree();
		if (platform_one_in(15))
			expect_success(flash_commit(world.fs.pool, FLASH_COMMIT_ALL));
	}
}

/* Large files fill leaves of their own, which stay behind in the log when they are emptied. */
static void add_large_file(void)
{
	static const u32 strides[] = { 1, 1, 3, 100000 };
	struct file *file = create_file(pick_file(S_IFDIR), S_IFREG);
	u32 stride = strides[get_random_u32_below(ARRAY_SIZE(strides))];

	grow_file(file, (stride == 1 ? 300 : 150) + get_random_u32_below(100), stride,
		  platform_one_in(5) ? STAMP_RESERVED : STAMP_FIRST);
}

static void grow_tree(bool tall)
{
	struct file *doomed;

	mount_pool(0);
	create_file(world.files, S_IFDIR);
	/* There is to be a block of every kind. */
	while (create_file(world.files, S_IFLNK)->blob_len <= CONTIGFS_INLINE_BYTES)
		;
	while (create_file(world.files, S_IFIFO)->blob_len <= CONTIGFS_INLINE_BYTES)
		;
	change_tree_often(60 + get_random_u32_below(120));
	add_large_file();
	doomed = &world.files[world.file_count];
	add_large_file();
	add_large_file();
	if (tall)
		grow_file(create_file(world.files, S_IFREG), TALL_PLACES, 2, STAMP_RESERVED);
	unmount_pool();

	mount_pool(0);
	if (platform_one_in(2))
		remove_link(doomed, doomed->links);
	change_tree_often(get_random_u32_below(60));
	/* After this, the older checkpoint has few nodes that the newer one has not. */
	if (!platform_one_in(4)) {
		unmount_pool();
		mount_pool(0);
	}
	if (!world.kind->needs_journal && platform_one_in(2)) {
		unmount_pool();
		return;
	}
	do {
		change_tree_often(1 + get_random_u32_below(30));
		expect_success(flash_commit(world.fs.pool, FLASH_COMMIT_ALL));
		msleep(5000);
	} while (world.fs.pool->journal.head == world.fs.pool->journal.start);
	crash();
}

static void scrub(void)
{
	struct contigfs_scrub scrub = {};

	expect(flash_check(world.fs.pool, NULL, NULL) >= 0, "cannot check the map");
	while (!scrub.done)
		expect_success(contigfs_scrub_step(world.fs.pool, &scrub));
}

static void delete_damaged_files(void)
{
	for_each_file(file) {
		for_each_link(link, file) {
			if (!file->ino || !file->depends || S_ISDIR(file->mode) || !link->dir ||
			    link->depends || !platform_one_in(3) || !can_follow(link))
				continue;
			remove_link(file, link);
			world.deleted_damaged = true;
		}
	}
}

/* Scattered overwrites leave no segment empty, so GC has to move blocks. */
static void churn(void)
{
	struct file *file = world.file_count < MAX_FILES ? create_file(world.files, S_IFREG) : NULL;
	struct flash_stats stats;

	flash_get_stats(world.fs.pool, &stats);
	if (!file || stats.raw_blocks > SMALL_POOL || stats.available < 400)
		return;
	grow_file(file, stats.available * 3 / 4, 1, STAMP_FIRST);
	for (int i = 0; i < 300; i++)
		fill_places(file, get_random_u32_below(file->places - 6), 6, STAMP_FIRST);
	flash_get_stats(world.fs.pool, &stats);
	totals.collected += !!stats.collected_segments;
	if (platform_one_in(2))
		remove_link(file, file->links);
}

static void work(void)
{
	if (!try_mount(0, world.kind->may_stop_mount))
		return;
	totals.worked++;
	scrub();
	/* What lies below a damaged branch waits for fsck. */
	if (!world.kind->is_branch) {
		delete_damaged_files();
		change_tree_often(get_random_u32_below(40));
		if (platform_one_in(3))
			churn();
	}
	if (platform_one_in(3))
		crash();
	else
		unmount_pool();
}

/* Returns what a run without -y prints, after a newline. */
static char *dry_run(u64 *problems)
{
	struct check_options options = {};
	struct check_result result;
	struct flash_message why;
	char *text;
	size_t len;
	int err;

	options.report = open_memstream(&text, &len);
	fputc('\n', options.report);
	err = check_pool(world.machine.devices, world.machine.count, &options, &result, &why);
	fclose(options.report);
	expect(!err, "fsck -n:%s%s", text, why.text);
	*problems = result.problems;
	return text;
}

/* A cut that the disks' caches survive is what a signal does. Or one disk goes away for a while. */
static int try_repair(bool interrupt, struct flash_message *why)
{
	struct sim_machine *machine = &world.machine;
	struct sim_disk *disk = &machine->disks[get_random_u32_below(machine->count)];
	struct check_result result;
	int err;

	machine->counted = REQ_OP_WRITE;
	machine->cache_survives_one_in = 2;
	if (interrupt && platform_one_in(4)) {
		disk->ios_until_outage = get_random_u32_below(400);
		disk->outage_ios = 1 + get_random_u32_below(platform_one_in(2) ? 10 : 500);
	} else if (interrupt) {
		machine->ios_until_cut = 1 + get_random_u32_below(30 * machine->count + 20);
	}
	err = check_pool(machine->devices, machine->count, &(struct check_options){ .repair = true },
			 &result, why);
	if (machine->off)
		err = -EIO;
	machine->off = false;
	machine->ios_until_cut = 0;
	disk->outage_ios = 0;
	return err;
}

static void repair(void)
{
	struct flash_message why;

	for (u32 cuts = get_random_u32_below(MAX_CUTS + 1); cuts; cuts--, totals.cuts++)
		if (!try_repair(true, &why))
			return;
	expect(!try_repair(false, &why), "fsck -y: %s", why.text);
}

static void run(u64 seed)
{
	const struct damage_kind *kind = &damage_kinds[seed % damage_kind_count];
	u64 problems;
	char *after;
	bool tall;

	platform_seed(seed);
	platform_chaos.preempt_one_in = platform_one_in(4) ? 200 : 0;
	tall = kind->needs_height || platform_one_in(12);
	world = (struct world){ seed, kind, .next_stamp = STAMP_FIRST };
	make_pool(tall ? TALL_POOL : SMALL_POOL);
	grow_tree(tall);

	mount_pool(FLASH_OPEN_READONLY);
	plan_damage();
	unmount_pool();
	inflict_damage();
	if (!platform_one_in(4))
		work();

	foretold = dry_run(&problems);
	totals.repaired += !!problems;
	repair();
	after = dry_run(&problems);
	expect(!problems, "problems are left:%s", after);
	mount_pool(0);
	totals.lost += verify_tree(foretold);
	unmount_pool();

	free(after);
	free(xchg(&foretold, NULL));
	for_each_file(file)
		free(file->stamps);
	free(world.spans.items);
	sim_destroy(&world.machine);
}

int main(int argc, char **argv)
{
	u64 runs = argc > 1 ? strtoull(argv[1], NULL, 0) : 0;
	u64 seed = argc > 2 ? strtoull(argv[2], NULL, 0) : get_random_u32();

	if (!runs) {
		fputs("Usage: damage-sim RUNS [SEED]\n", stderr);
		return 2;
	}
	printf("first seed %llu\n", seed);
	platform_quiet = true;
	for (u64 done = 0; done < runs; done++)
		run(seed + done);
	flash_exit();
	printf("%llu runs over %u kinds of block: %llu worked on the damaged pool, %llu with GC; ", runs,
	       damage_kind_count, totals.worked, totals.collected);
	printf("%llu needed repair, %llu interruptions, %llu files lost and named\n", totals.repaired,
	       totals.cuts, totals.lost);
	return 0;
}
