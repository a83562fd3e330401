// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts the power under the real flash controller, over and over. Each life formats a small pool
 * of a random shape, and depends on nothing but its own seed.
 */
#include <getopt.h>
#include <stdarg.h>
#include <unistd.h>

#include "flash_workload.h"

#define CUTS_PER_LIFE	50
#define STALL_NS	(3600 * NSEC_PER_SEC)

struct life {
	struct sim_machine machine;
	struct model model;
	struct flash_open_options options;
	struct platform_timer watchdog;
	u32 cuts;
};

static struct {
	u64 cuts, in_recovery, in_close, on_several_disks, failed_pools;
	u64 commits, checkpoints, collected_segments, ordered;
} totals;

static u64 life_seed;

void sim_fail(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "FAILED after %llu cuts: ", totals.cuts);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fprintf(stderr, "\nrepeat with --seed %llu --cuts %u --verbose\n", life_seed, CUTS_PER_LIFE);
	_exit(1);
}

static void stalled(struct platform_timer *watchdog)
{
	platform_panic("no progress for an hour of virtual time, with seed %llu", life_seed);
}

static u32 between(u32 low, u32 high)
{
	return low + get_random_u32_below(high - low + 1);
}

static void calm(struct life *life)
{
	life->machine.ios_until_cut = 0;
	life->machine.counted = 0;
	life->machine.fail_one_in = 0;
	platform_chaos.fail_allocation_one_in = 0;
}

static void inject_failures_perhaps(struct life *life)
{
	if (platform_one_in(6))
		life->machine.fail_one_in = between(50, 1000);
	if (platform_one_in(6))
		platform_chaos.fail_allocation_one_in = between(1, 50);
}

static void count_cut(struct life *life)
{
	sim_cut_power(&life->machine);
	calm(life);
	life->machine.off = false;
	life->cuts++;
	totals.cuts++;
	totals.on_several_disks += life->machine.count > 1;
}

/* NULL only if the pool may refuse, because failures are being injected. */
static struct flash_pool *open_pool(struct life *life, unsigned int flags)
{
	struct sim_machine *machine = &life->machine;
	struct flash_open_options options = life->options;
	u32 other = get_random_u32_below(machine->count);
	struct flash_message why;
	struct flash_pool *pool;

	swap(machine->devices[0], machine->devices[other]);
	options.flags |= flags;
	if (!flash_open(machine->devices, machine->count, &options, &pool, &why))
		return pool;
	if (!machine->off && !machine->fail_one_in && !platform_chaos.fail_allocation_one_in)
		sim_fail("cannot open the pool: %s", why.text);
	return NULL;
}

static void report_problem(void *context, const struct flash_problem *problem)
{
	sim_fail("the check found: %s", problem->text);
}

static void check_offline(struct life *life)
{
	u64 written = life->machine.blocks_written;
	struct flash_pool *pool = open_pool(life, FLASH_OPEN_READONLY);
	int problems = flash_check(pool, report_problem, NULL);

	if (problems)
		sim_fail("the check gave %d", problems);
	if (platform_one_in(8))
		model_verify(&life->model, pool, false);
	flash_close(pool);
	if (life->machine.blocks_written != written)
		sim_fail("a read-only pool was written to");
}

static void interrupt_recovery(struct life *life)
{
	static const struct {
		blk_opf_t counted;
		u32 most;
	} moments[] = { { 0, 100 }, { REQ_OP_WRITE, 20 }, { REQ_PREFLUSH, 2 }, { REQ_FUA, 2 } };
	u32 moment = get_random_u32_below(ARRAY_SIZE(moments));
	struct flash_pool *pool;

	life->machine.counted = moments[moment].counted;
	life->machine.ios_until_cut = between(1, moments[moment].most);
	inject_failures_perhaps(life);
	pool = open_pool(life, 0);
	totals.in_recovery += !pool && life->machine.off;
	sim_cut_power(&life->machine);
	if (pool)
		flash_close(pool);
	count_cut(life);
}

static void interrupt_work(struct life *life)
{
	struct sim_machine *machine = &life->machine;
	struct workload work = {
		.machine = machine,
		.pool = open_pool(life, 0),
		.model = &life->model,
		.tasks = between(1, 6),
		.operations = between(1, life->cuts ? 400 : 1500),
		.commit_one_in = platform_one_in(3) ? 200 : between(1, 12),
		.trim_one_in = platform_one_in(4) ? 10 : 100,
	};
	struct flash_stats stats;
	bool was_on;

	model_verify(&life->model, work.pool, true);
	if (life->cuts) {
		machine->ios_until_cut = between(1, platform_one_in(4) ? 30 : 700);
		/* Commit records and superblocks are few, and the moments around them matter most. */
		if (platform_one_in(4)) {
			machine->counted = REQ_FUA;
			machine->ios_until_cut = between(1, 40);
		}
		inject_failures_perhaps(life);
	}
	machine->watched = work.pool;
	workload_run(&work);
	machine->watched = NULL;

	flash_get_stats(work.pool, &stats);
	totals.commits += stats.commits;
	totals.checkpoints += stats.checkpoints;
	totals.collected_segments += stats.collected_segments;
	totals.ordered += stats.ordered;
	totals.failed_pools += stats.error && !machine->off;

	if (platform_one_in(2))
		sim_cut_power(machine);
	was_on = !machine->off;
	if (was_on)
		machine->ios_until_cut = between(1, machine->counted ? 3 : 60);
	if (!flash_close(work.pool))
		life->model.acknowledged = life->model.latest;
	totals.in_close += was_on && machine->off;
	count_cut(life);
}

static void format_pool(struct life *life)
{
	struct sim_machine *machine = &life->machine;
	struct flash_format_options options = {
		.segment_blocks = 8 << between(0, 1),
		.journal_blocks = between(64, 128),
		.dirty_nodes = between(32, 64),
	};
	u32 disks = platform_one_in(2) ? 1 : between(2, 4);
	struct flash_message why;
	struct flash_stats stats;
	struct flash_pool *pool;

	for (u32 i = 0; i < disks; i++) {
		u32 blocks = between(2000, 2600) / disks + between(0, 200);

		sim_add_disk(machine, blocks, platform_one_in(3) ? PAGE_SIZE : SECTOR_SIZE);
		if (platform_one_in(3))
			sim_make_stacked(&machine->disks[i]);
	}
	get_random_bytes(options.uuid, sizeof(options.uuid));
	if (flash_format(machine->devices, disks, &options, &why))
		sim_fail("cannot format: %s", why.text);

	/* The pool must outlast a cut straight after mkfs. */
	sim_cut_power(machine);
	machine->off = false;
	pool = open_pool(life, FLASH_OPEN_READONLY);
	flash_get_stats(pool, &stats);
	flash_close(pool);
	/* Often there are more slots than blocks, so that the pool runs full. */
	model_init(&life->model, max(stats.capacity * between(70, 160) / 100, 200ULL));
}

static void live(u64 cuts_wanted)
{
	struct life *life = platform_zalloc(sizeof(*life));

	platform_seed(life_seed);
	platform_chaos.preempt_one_in = between(2, 60);
	life->options.cached_blocks = platform_one_in(3) ? between(4, 32) : 0;
	life->options.commit_interval_ms = platform_one_in(3) ? between(1, 50) : 0;
	life->options.flags = platform_one_in(3) ? FLASH_OPEN_NODISCARD : 0;
	life->watchdog.expire = stalled;
	INIT_LIST_HEAD(&life->watchdog.link);
	format_pool(life);
	life->machine.cache_survives_one_in = between(2, 8);

	while (life->cuts < CUTS_PER_LIFE && totals.cuts < cuts_wanted) {
		platform_timer_start(&life->watchdog, STALL_NS);
		/* After a crash of the host alone, recovery reads what the next cut can still take. */
		if (life->cuts && (platform_one_in(4) || !list_empty(&life->machine.disks->media.cache)))
			interrupt_recovery(life);
		else
			interrupt_work(life);
		check_offline(life);
	}

	list_del(&life->watchdog.link);
	rcu_barrier();
	model_destroy(&life->model);
	sim_destroy(&life->machine);
	free(life);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "cuts", required_argument, NULL, 'c' },
		{ "verbose", no_argument, NULL, 'v' },
		{}
	};
	u64 cuts = 2000;
	int option;

	life_seed = get_random_u32();
	platform_quiet = true;
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 's') {
			life_seed = strtoull(optarg, NULL, 0);
		} else if (option == 'c') {
			cuts = strtoull(optarg, NULL, 0);
		} else if (option == 'v') {
			platform_quiet = false;
		} else {
			fprintf(stderr, "usage: %s [--seed N] [--cuts N] [--verbose]\n", argv[0]);
			return 2;
		}
	}
	printf("seed %llu\n", life_seed);
	fflush(stdout);

	for (; totals.cuts < cuts; life_seed++)
		live(cuts);
	flash_exit();

	printf("%llu cuts: %llu in recovery, %llu in the closing checkpoint, %llu on several disks\n",
	       totals.cuts, totals.in_recovery, totals.in_close, totals.on_several_disks);
	printf("%llu commits, %llu checkpoints, %llu segments collected, %llu pools failed by faults\n",
	       totals.commits, totals.checkpoints, totals.collected_segments, totals.failed_pools);
	printf("%llu blocks put in order\n", totals.ordered);
	return 0;
}
