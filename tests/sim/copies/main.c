// SPDX-License-Identifier: GPL-2.0-only
/* The runs of a life, the opens between them, and the command line. */
#include <getopt.h>
#include <stdarg.h>
#include <unistd.h>

#include "life.h"

#define RUNS_PER_LIFE	25
#define STALL_NS	(3600 * NSEC_PER_SEC)

struct totals totals;
static u64 life_seed;

void sim_fail(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "FAILED after %llu runs: ", totals.runs);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fprintf(stderr, "\nrepeat with --seed %llu --runs %u --verbose\n", life_seed,
		RUNS_PER_LIFE);
	_exit(1);
}

static void stalled(struct platform_timer *watchdog)
{
	platform_panic("no progress for an hour of virtual time, with seed %llu", life_seed);
}

static void given_back(void *context, void *owner)
{
	struct life *life = context;

	platform_assert(life->in_use & bit_of(life, owner));
	life->in_use &= ~bit_of(life, owner);
}

/* As mount.contigfs would find them: plugged in, and with a superblock of the pool. */
static u64 visible_disks(struct life *life)
{
	struct flash_identity identity;
	struct flash_message why;
	u64 disks = 0;

	for (u32 i = 0; i < life->machine.count; i++)
		if (!(life->unplugged & BIT_ULL(i)) &&
		    !flash_probe(&life->machine.devices[i], &identity, &why))
			disks |= BIT_ULL(i);
	return disks;
}

static int open_disks(struct life *life, u64 disks, unsigned int flags, struct flash_message *why)
{
	struct flash_open_options options = life->options;
	struct flash_device devices[FLASH_MAX_DRIVES];
	u32 count = 0;

	for (u32 i = 0; i < life->machine.count; i++) {
		u32 other = between(0, count);

		if (!(disks & BIT_ULL(i)))
			continue;
		devices[count] = life->machine.devices[i];
		swap(devices[count], devices[other]);
		count++;
	}
	options.flags |= flags;
	life->in_use = disks;
	life->pool = NULL;
	return flash_open(devices, count, &options, &life->pool, why);
}

/* The drives that are missing are never the newer ones, so it may be forced. */
static bool open_pool(struct life *life, u64 disks, unsigned int flags)
{
	struct flash_message why;
	int err = open_disks(life, disks, flags, &why);

	if (err == -ENOLINK) {
		err = open_disks(life, disks, flags | FLASH_OPEN_DEGRADED, &why);
		totals.forced_mounts++;
	}
	if (err && !life->machine.off)
		sim_fail("cannot open the pool: %s", why.text);
	return !err;
}

static void end_run(struct life *life)
{
	struct sim_machine *machine = &life->machine;

	sim_cut_power(machine);
	if (life->pool)
		flash_close(life->pool);
	machine->ios_until_cut = 0;
	machine->counted = 0;
	machine->fail_one_in = 0;
	machine->off = false;
	platform_chaos.fail_allocation_one_in = 0;
	for (struct sim_disk *disk = machine->disks; disk < machine->disks + machine->count;
	     disk++) {
		if (disk->dead && platform_one_in(2))
			life->unplugged |= bit_of(life, disk);
		else if (platform_one_in(4))
			life->unplugged &= ~bit_of(life, disk);
		heal_disk(disk);
	}
	life->failing = 0;
	life->injects_errors = false;
	life->runs++;
	totals.runs++;
	if (!platform_quiet)
		fprintf(stderr, "end of run %u; unplugged %llx, rotten %llx\n", life->runs,
			life->unplugged, life->rotten);
}

static void report_problem(void *context, const struct flash_problem *problem)
{
	const struct life *life = context;

	if (!life->rotten || !strstr(problem->text, "superblock"))
		sim_fail("the check found: %s", problem->text);
}

/* Any drives that open without force must show all that was acknowledged. */
static void open_subset(struct life *life)
{
	u64 disks = get_random_u64() | (platform_one_in(2) ? get_random_u64() : 0);
	struct flash_message why;

	disks &= BIT_ULL(life->machine.count) - 1;
	if (!disks || life->rotten)
		return;
	if (open_disks(life, disks, FLASH_OPEN_READONLY, &why)) {
		totals.subsets_refused++;
		return;
	}
	model_verify(&life->model, life->pool, false);
	flash_close(life->pool);
	totals.subsets_opened++;
}

static void check_offline(struct life *life)
{
	struct sim_disk *disk = &life->machine.disks[get_random_u32_below(life->machine.count)];
	u64 written = life->machine.blocks_written;

	open_pool(life, visible_disks(life), FLASH_OPEN_READONLY);
	if (flash_check(life->pool, report_problem, life) < 0)
		sim_fail("the check failed");
	if (platform_one_in(3) && life->in_use & bit_of(life, disk) &&
	    can_spare(life, bit_of(life, disk)))
		life->unplugged |= bit_of(life, disk);
	flash_close(life->pool);
	open_subset(life);
	if (life->machine.blocks_written != written)
		sim_fail("a read-only pool was written to");
}

static void interrupt_recovery(struct life *life)
{
	u64 disks = visible_disks(life);

	life->machine.counted = platform_one_in(2) ? REQ_FUA : REQ_OP_WRITE;
	life->machine.ios_until_cut = between(1, platform_one_in(2) ? 12 : 60);
	open_pool(life, disks, 0);
	end_run(life);
}

struct administrator {
	struct life *life;
	struct completion finished;
};

static void administrator_task(void *arg)
{
	struct administrator *administrator = arg;
	struct life *life = administrator->life;

	for (u32 acts = between(1, 10); acts && !life->machine.off; acts--) {
		fsleep(between(0, platform_one_in(4) ? 300000 : 10000));
		administer(life);
	}
	complete(&administrator->finished);
}

static void schedule_cut(struct life *life)
{
	struct sim_machine *machine = &life->machine;

	machine->ios_until_cut = between(1, platform_one_in(3) ? 300 : 4000);
	/* Rosters, superblocks and commits are few, and the moments around them matter most. */
	if (platform_one_in(3)) {
		machine->counted = REQ_FUA;
		machine->ios_until_cut = between(1, 300);
	}
	if (life->rotten || life->unplugged || !platform_one_in(8))
		return;
	life->injects_errors = true;
	if (platform_one_in(2))
		machine->fail_one_in = between(50, 1000);
	else
		platform_chaos.fail_allocation_one_in = between(1, 50);
}

static void interrupt_work(struct life *life)
{
	struct administrator administrator = { life };
	struct workload work = {
		.machine = &life->machine,
		.model = &life->model,
		.tasks = between(1, 4),
		.operations = between(1, life->runs ? 300 : 1200),
		.commit_one_in = platform_one_in(3) ? 200 : between(1, 12),
		.trim_one_in = platform_one_in(3) ? 10 : 100,
		.has_bad_drives = true,
	};
	struct flash_progress progress;
	struct flash_stats stats;

	open_pool(life, visible_disks(life), 0);
	work.pool = life->pool;
	life->had_rot = life->rotten;
	flash_get_stats(life->pool, &stats);
	totals.degraded_mounts += stats.degraded;
	model_verify(&life->model, life->pool, true);

	if (life->runs)
		schedule_cut(life);
	life->working = true;
	life->machine.watched = life->pool;
	platform_spawn(administrator_task, &administrator);
	workload_run(&work);
	wait_for_completion(&administrator.finished);
	if (platform_one_in(3))
		msleep(between(1, platform_one_in(4) ? 60000 : 500));
	life->machine.watched = NULL;
	life->working = false;

	flash_get_stats(life->pool, &stats);
	flash_get_progress(life->pool, &progress);
	if (stats.error && !life->machine.off && !life->injects_errors)
		sim_fail("the pool has failed: %s", strerror(-stats.error));
	/* The write that fails a pool leaves a wrong copy behind. */
	if (stats.checksum_errors && !life->had_rot && !(life->injects_errors && stats.error))
		sim_fail("a wrong copy was read, and none had rotted");
	totals.mended += stats.mended;
	totals.cuts_in_work += !!progress.task;
	if (platform_one_in(4) && !flash_close(xchg(&life->pool, NULL)))
		life->model.acknowledged = life->model.latest;
	end_run(life);
}

static bool write_alone(struct life *life, u64 disks)
{
	struct flash_message why;
	struct flash_txn txn;
	u64 block = 0, freed = 0;

	if (open_disks(life, disks, FLASH_OPEN_DEGRADED, &why))
		return false;
	if (!flash_txn_begin(life->pool, &txn, 0)) {
		flash_trim(&txn, life->model.slots->range, &block, between(1, 100), &freed);
		flash_txn_end(&txn);
	}
	flash_commit(life->pool, FLASH_COMMIT_ALL);
	if (platform_one_in(2))
		sim_cut_power(&life->machine);
	flash_close(life->pool);
	life->machine.off = false;
	return true;
}

/* Two halves that have each been written alone are never merged, at mount or later. */
static void split(struct life *life, u64 disks)
{
	u64 left = disks & get_random_u64(), right = disks & ~left;
	struct flash_message why;
	int err;

	if (!left || !right || !write_alone(life, left) || !write_alone(life, right))
		return;
	if (platform_one_in(2))
		write_alone(life, left);
	err = open_disks(life, disks, FLASH_OPEN_DEGRADED, &why);
	if (err != -ESTALE)
		sim_fail("two halves opened together with %d", err);

	platform_assert(!open_disks(life, left, FLASH_OPEN_DEGRADED, &why));
	for (u32 i = 0; i < life->machine.count; i++) {
		life->in_use |= right & BIT_ULL(i);
		if (right & BIT_ULL(i) &&
		    flash_rejoin(life->pool, &life->machine.devices[i], &why) != -ESTALE)
			sim_fail("%s rejoined the other half", life->machine.disks[i].name);
	}
	flash_close(life->pool);
	totals.splits++;
}

static void end_life(struct life *life)
{
	struct flash_stats stats;
	u64 disks = 0;

	open_pool(life, visible_disks(life), 0);
	model_verify(&life->model, life->pool, true);
	restore_health(life);
	model_verify(&life->model, life->pool, true);
	flash_get_stats(life->pool, &stats);
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++)
		if (disk_in_slot(life, slot))
			disks |= bit_of(life, disk_in_slot(life, slot));
	flash_close(life->pool);
	for (int attempt = 0; attempt < 4 && stats.identity.copies > 1 && !stats.degraded;
	     attempt++) {
		u64 before = life->machine.blocks_written;

		split(life, disks);
		if (life->machine.blocks_written != before)
			break;
	}
}

static void format_pool(struct life *life)
{
	struct flash_format_options options = {
		.copies = platform_one_in(4) ? 1 : platform_one_in(4) ? 3 : 2,
		.segment_blocks = 8 << between(0, 1),
		.journal_blocks = between(64, 128),
		.dirty_nodes = between(32, 64),
	};
	u32 disks = between(options.copies, options.copies + 2);
	struct flash_message why;
	struct flash_stats stats;

	life->drive_blocks = 2200 * options.copies / disks;
	while (life->machine.count < disks)
		new_disk(life, life->drive_blocks + between(0, platform_one_in(2) ? 0 : 600));
	get_random_bytes(options.uuid, sizeof(options.uuid));
	if (flash_format(life->machine.devices, disks, &options, &why))
		sim_fail("cannot format: %s", why.text);
	sim_cut_power(&life->machine);
	life->machine.off = false;
	open_pool(life, visible_disks(life), FLASH_OPEN_READONLY);
	flash_get_stats(life->pool, &stats);
	flash_close(life->pool);
	model_init(&life->model, max(stats.capacity * between(30, 160) / 100, 200ULL));
}

static void live(u64 runs_wanted)
{
	struct platform_timer watchdog = { .link = LIST_HEAD_INIT(watchdog.link),
					   .expire = stalled };
	struct life *life = platform_zalloc(sizeof(*life));

	/* So that a life runs the same after others as by itself. */
	platform_sleep(NSEC_PER_SEC - ktime_get_ns() % NSEC_PER_SEC);
	platform_seed(life_seed);
	platform_chaos.preempt_one_in = between(2, 60);
	life->options = (struct flash_open_options){
		.flags = platform_one_in(3) ? FLASH_OPEN_NODISCARD : 0,
		.commit_interval_ms = platform_one_in(3) ? between(1, 50) : 0,
		.cached_blocks = platform_one_in(3) ? between(4, 32) : 0,
		.context = life,
		.give_back = given_back,
	};
	format_pool(life);
	life->machine.cache_survives_one_in = between(2, 8);

	while (life->runs < RUNS_PER_LIFE && totals.runs < runs_wanted) {
		platform_timer_start(&watchdog, STALL_NS);
		if (life->runs && platform_one_in(5))
			interrupt_recovery(life);
		else
			interrupt_work(life);
		check_offline(life);
	}
	platform_timer_start(&watchdog, STALL_NS);
	end_life(life);

	list_del(&watchdog.link);
	rcu_barrier();
	model_destroy(&life->model);
	sim_destroy(&life->machine);
	free(life);
}

static void print_totals(void)
{
	printf("%llu runs, each ended by a power cut: %llu during work on the drives\n", totals.runs,
	       totals.cuts_in_work);
	printf("faults: %llu rots, %llu wiped drives, %llu deaths, %llu hangs, %llu failed writes\n",
	       totals.rots, totals.noises, totals.deaths, totals.hangs, totals.failed_writes);
	printf("%llu degraded mounts, %llu forced, %llu drives plugged in, %llu scrubs, %llu mended\n",
	       totals.degraded_mounts, totals.forced_mounts, totals.returns, totals.scrubs,
	       totals.mended);
	printf("requests: %llu add, %llu remove, %llu replace, %llu copies, %llu grow, %llu pause, %llu refused\n",
	       totals.adds, totals.removals, totals.replacements, totals.copy_changes,
	       totals.growths, totals.pauses, totals.refusals);
	printf("random sets of drives: %llu opened, %llu refused; %llu pools split in two\n",
	       totals.subsets_opened, totals.subsets_refused, totals.splits);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "runs", required_argument, NULL, 'r' },
		{ "verbose", no_argument, NULL, 'v' },
		{}
	};
	u64 runs = 2000;
	int option;

	life_seed = get_random_u32();
	platform_quiet = true;
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 's') {
			life_seed = strtoull(optarg, NULL, 0);
		} else if (option == 'r') {
			runs = strtoull(optarg, NULL, 0);
		} else if (option == 'v') {
			platform_quiet = false;
		} else {
			fprintf(stderr, "usage: %s [--seed N] [--runs N] [--verbose]\n", argv[0]);
			return 2;
		}
	}
	printf("seed %llu\n", life_seed);
	fflush(stdout);

	for (; totals.runs < runs; life_seed++)
		live(runs);
	flash_exit();
	print_totals();
	return 0;
}
