// SPDX-License-Identifier: GPL-2.0-only
/* Usage: namespace-sim CUTS [SEED]. Each seed from SEED on is one pool, with up to 25 cuts. */
#include "check.h"
#include "namespace.h"

#define WORKERS		3
#define CUTS_PER_POOL	25

static struct sim_machine machine;
static struct worker workers[WORKERS];
static struct contigfs_core fs;
static struct completion stopped;
static u64 seed, operations, full_pools;

#define expect(test, format, ...) \
	((test) ? (void)0 : platform_panic("seed %llu: " format, seed, ##__VA_ARGS__))

static struct flash_pool *open_pool(void)
{
	struct flash_open_options options = {
		.commit_interval_ms = 1 + get_random_u32_below(30),
		.cached_blocks = platform_one_in(2) ? 2 + get_random_u32_below(40) : 0,
	};
	struct flash_message why;
	struct flash_pool *pool;

	if (!flash_open(machine.devices, machine.count, &options, &pool, &why))
		return pool;
	expect(machine.off, "cannot open the pool: %s", why.text);
	return NULL;
}

static bool mount_pool(void)
{
	struct flash_pool *pool = open_pool();
	const char *why = "orphans";
	int err;

	if (!pool)
		return false;
	err = contigfs_core_open(&fs, pool, &why);
	if (!err) {
		err = contigfs_orphans_recover(&fs) ?: flash_commit(pool, FLASH_COMMIT_ALL);
		if (!err && !machine.off)
			return true;
		contigfs_core_close(&fs);
	}
	expect(machine.off, "cannot mount: %s: %s", why, strerror(-err));
	flash_close(pool);
	return false;
}

static void unmount_pool(void)
{
	contigfs_core_close(&fs);
	flash_close(fs.pool);
}

static void settle(struct worker *worker)
{
	worker->history[0] = worker->now;
	worker->history_len = 1;
}

static void make_pool(void)
{
	struct flash_format_options format = { .segment_blocks = 8, .journal_blocks = 64 };
	unsigned int disks = 1 + get_random_u32_below(3);
	struct flash_message why;
	struct flash_pool *pool;

	machine = (struct sim_machine){ .cache_survives_one_in = 8 };
	while (machine.count < disks)
		sim_add_disk(&machine, (2400 + get_random_u32_below(6000)) / disks, 512);
	get_random_bytes(format.uuid, sizeof(format.uuid));
	expect(!flash_format(machine.devices, disks, &format, &why), "%s", why.text);
	pool = open_pool();
	expect(!contigfs_core_format(pool, &(struct contigfs_attr){}) && !flash_close(pool) &&
	       mount_pool(), "cannot make the file system");

	for (int i = 0; i < WORKERS; i++) {
		struct contigfs_new_inode new = { .attr.mode = S_IFDIR };
		struct contigfs_name name = { "abc" + i, 1 };

		expect(!contigfs_ns_create(&fs, CONTIGFS_ROOT_INO, &name, &new),
		       "cannot make a tree");
		workers[i].fs = &fs;
		workers[i].now =
			(struct model){ .inodes[0] = { .ino = new.attr.ino, .mode = S_IFDIR } };
		settle(&workers[i]);
	}
	expect(!flash_commit(fs.pool, FLASH_COMMIT_ALL), "cannot commit");
}

static void work(void *arg)
{
	struct worker *worker = arg;
	int err = 0;

	while (!err && !machine.off) {
		err = worker_step(worker);
		operations++;
		if (err == -ENOSPC) {
			worker->now = worker->history[worker->history_len - 1];
			full_pools++;
			err = 0;
			continue;
		}
		worker->history[worker->history_len++] = worker->now;
		if (!err && (worker->history_len == MODEL_HISTORY || platform_one_in(25))) {
			err = flash_commit(fs.pool, FLASH_COMMIT_ALL);
			if (!err)
				settle(worker);
		}
	}
	expect(machine.off || platform_chaos.fail_allocation_one_in, "%s", strerror(-err));
	sim_cut_power(&machine);
	complete(&stopped);
}

static void run_until_cut(void)
{
	machine.ios_until_cut = 1 + get_random_u32_below(400);
	platform_chaos.fail_allocation_one_in = platform_one_in(10) ? 500 : 0;
	machine.watched = fs.pool;
	for (int i = 0; i < WORKERS; i++)
		platform_spawn(work, &workers[i]);
	for (int i = 0; i < WORKERS; i++)
		wait_for_completion(&stopped);
	machine.watched = NULL;
	platform_chaos.fail_allocation_one_in = 0;
	unmount_pool();
	machine.off = false;
}

static void expect_clean_fsck(void)
{
	struct check_options options = { .report = stderr };
	struct check_result result;
	struct flash_message why;

	expect(!check_pool(machine.devices, machine.count, &options, &result, &why), "fsck: %s",
	       why.text);
	expect(!result.problems, "fsck found problems");
}

static void recover(void)
{
	do {
		machine.off = false;
		machine.ios_until_cut = platform_one_in(4) ? 1 + get_random_u32_below(200) : 0;
	} while (!mount_pool());
	machine.ios_until_cut = 0;
}

/* Takes the model back to the state that survived, and returns its number of inodes. */
static unsigned int verify(struct worker *worker)
{
	unsigned int state = worker->history_len, inodes = 1;
	u64 found = 0;

	expect(!tree_fingerprint(&fs, worker->now.inodes[0].ino, &found), "cannot read a tree");
	do {
		expect(state, "a tree is none of the %u that it may be", worker->history_len);
	} while (model_fingerprint(&worker->history[--state]) != found);

	worker->now = worker->history[state];
	for (int i = 1; i < MODEL_INODES; i++) {
		if (model_names_of(&worker->now, i))
			inodes++;
		else
			worker->now.inodes[i].ino = 0;
	}
	settle(worker);
	return inodes;
}

static void run_pool(unsigned int cuts)
{
	platform_seed(seed);
	platform_chaos.preempt_one_in = 5 + get_random_u32_below(50);
	make_pool();
	while (cuts--) {
		s64 inodes = 1;

		run_until_cut();
		expect_clean_fsck();
		recover();
		for (int i = 0; i < WORKERS; i++)
			inodes += verify(&workers[i]);
		expect(inodes == atomic64_read(&fs.inode_count), "inodes have leaked");
	}
	unmount_pool();
	expect_clean_fsck();
	sim_destroy(&machine);
}

int main(int argc, char **argv)
{
	u64 cuts = argc > 1 ? strtoull(argv[1], NULL, 0) : 0;

	if (!cuts) {
		fputs("Usage: namespace-sim CUTS [SEED]\n", stderr);
		return 2;
	}
	seed = argc > 2 ? strtoull(argv[2], NULL, 0) : get_random_u32();
	printf("first seed %llu\n", seed);
	platform_quiet = true;
	for (u64 done = 0; done < cuts; done += CUTS_PER_POOL, seed++)
		run_pool(min_t(u64, cuts - done, CUTS_PER_POOL));
	flash_exit();
	printf("%llu power cuts, %llu operations, %llu refused for lack of space\n", cuts,
	       operations, full_pools);
	return 0;
}
