// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>

#include "pool.h"
#include "write_load.h"

#define FULL_PERCENT		80
#define SMALL_BATCH		16
#define SMALL_WRITERS		8	/* for each drive, as is the next */
#define LARGE_WRITERS		2
#define FSYNC_PAUSE_US		5000
#define WATCH_US		20

static const struct bare_model nvme = {
	.block_ns = 2 * NSEC_PER_USEC,
	.read_ns = 80 * NSEC_PER_USEC,
	.write_ns = 20 * NSEC_PER_USEC,
	.flush_ns = 200 * NSEC_PER_USEC,
	.discard_ns = 200 * NSEC_PER_USEC,
};

/* What one kind of request has waited. */
struct waits {
	u64 longest;
	u64 in_checkpoint;	/* the longest within the running checkpoint */
	double overlap;
};

struct client {
	struct run *run;
	struct waits *waits;
	u64 since;		/* 0 unless it is waiting */
};

struct run {
	const struct write_load *load;
	struct bare_pool bare;
	u64 blocks;		/* of the file */
	u32 stride;		/* between them */
	struct client clients[BARE_MAX_DRIVES * SMALL_WRITERS + 1];
	u32 client_count;
	bool stopping;
	struct completion stopped;

	struct waits writes, fsyncs;
	u64 checkpoint_since;	/* 0 unless one is running */
	u64 checkpoints;
	u64 checkpoint_ns;
};

static void note_wait(struct client *client)
{
	u64 now = ktime_get_ns(), checkpoint_since = client->run->checkpoint_since;
	struct waits *waits = client->waits;

	waits->longest = max(waits->longest, now - client->since);
	if (checkpoint_since)
		waits->in_checkpoint = max(waits->in_checkpoint,
					   now - max(client->since, checkpoint_since));
}

static void write_adjacent(struct run *run, u64 first, u32 count)
{
	u64 numbers[FLASH_WRITE_BLOCKS];

	for (u32 i = 0; i < count; i++)
		numbers[i] = (first + i) * run->stride;
	bare_write(&run->bare, numbers, count);
}

static void write_scattered(struct run *run, u32 count)
{
	u64 numbers[SMALL_BATCH];

	for (u32 i = 0; i < count; i++)
		numbers[i] = get_random_u64() % run->blocks * run->stride;
	bare_write(&run->bare, numbers, count);
}

static void keep_writing(void *arg)
{
	struct client *client = arg;
	struct run *run = client->run;

	while (!run->stopping) {
		client->since = ktime_get_ns();
		if (run->load->large)
			write_adjacent(run, get_random_u32_below(run->blocks / FLASH_WRITE_BLOCKS) *
					    (u64)FLASH_WRITE_BLOCKS, FLASH_WRITE_BLOCKS);
		else
			write_scattered(run, SMALL_BATCH);
		note_wait(client);
	}
	complete(&run->stopped);
}

static void keep_syncing(void *arg)
{
	struct client *client = arg;
	struct run *run = client->run;

	while (!run->stopping) {
		client->since = ktime_get_ns();
		write_scattered(run, 1);
		if (flash_commit(run->bare.pool, FLASH_COMMIT_ALL))
			errx(1, "a commit failed");
		note_wait(client);
		client->since = 0;
		fsleep(1 + get_random_u32_below(2 * FSYNC_PAUSE_US));
	}
	complete(&run->stopped);
}

static void start_client(struct run *run, void (*task)(void *arg), struct waits *waits)
{
	struct client *client = &run->clients[run->client_count++];

	*client = (struct client){ .run = run, .waits = waits };
	platform_spawn(task, client);
}

static void note_overlap(struct waits *waits, u64 duration)
{
	waits->overlap = max(waits->overlap, (double)waits->in_checkpoint / (double)duration);
	waits->in_checkpoint = 0;
}

static void end_checkpoint(struct run *run)
{
	u64 duration = ktime_get_ns() - run->checkpoint_since;

	for (u32 i = 0; i < run->client_count; i++)
		if (run->clients[i].since)
			note_wait(&run->clients[i]);
	note_overlap(&run->writes, duration);
	note_overlap(&run->fsyncs, duration);
	run->checkpoints++;
	run->checkpoint_ns += duration;
	run->checkpoint_since = 0;
}

/* Times the checkpoints, until users have written @blocks more. */
static void watch(struct run *run, u64 blocks)
{
	struct flash_pool *pool = run->bare.pool;

	for (u64 end = pool->clock + blocks; pool->clock < end;) {
		u64 generation = pool->generation;

		fsleep(WATCH_US);
		if (run->checkpoint_since && pool->generation != generation)
			end_checkpoint(run);
		if (!run->checkpoint_since && pool->map.frozen_count)
			run->checkpoint_since = ktime_get_ns();
	}
}

static u64 busy_ns(const struct bare_pool *bare)
{
	u64 sum = 0;

	for (u32 i = 0; i < bare->drive_count; i++)
		sum += bare->drives[i].busy_ns;
	return sum;
}

static struct write_figures measure(struct run *run, u64 blocks)
{
	u64 start = ktime_get_ns(), busy = busy_ns(&run->bare);
	struct flash_stats before = bare_stats(&run->bare), after;
	double user, elapsed;

	run->writes = (struct waits){};
	run->fsyncs = (struct waits){};
	run->checkpoints = 0;
	run->checkpoint_ns = 0;
	watch(run, blocks);
	after = bare_stats(&run->bare);
	if (!before.collected_segments || !run->checkpoints)
		errx(1, "the pool has not reached a steady state");
	if (after.checksum_errors)
		errx(1, "the pool has read a block that its drive did not keep");

	user = (double)(after.user_written - before.user_written);
	elapsed = (double)(ktime_get_ns() - start);
	return (struct write_figures){
		.bytes_per_second = user * PAGE_SIZE * NSEC_PER_SEC / elapsed,
		.amplification = 1 + (double)(after.gc_written - before.gc_written +
					      after.map_written - before.map_written) / user,
		.busy = (double)(busy_ns(&run->bare) - busy) / elapsed / run->load->drives,
		.longest_write_ns = run->writes.longest,
		.longest_fsync_ns = run->fsyncs.longest,
		.checkpoints = run->checkpoints,
		.mean_checkpoint_ns = run->checkpoint_ns / run->checkpoints,
		.write_overlap = run->writes.overlap,
		.fsync_overlap = run->fsyncs.overlap,
	};
}

struct write_figures write_load_run(const struct write_load *load)
{
	u32 writers = load->drives * (load->large ? LARGE_WRITERS : SMALL_WRITERS);
	struct run *run = platform_zalloc(sizeof(*run));
	struct write_figures figures;

	run->load = load;
	/* A sparse file has over twice the leaves, so small drives do for long checkpoints. */
	run->stride = load->large ? 1 : 2;
	init_completion(&run->stopped);
	bare_format_drives(&run->bare, &nvme, load->drives, load->drive_blocks, load->format);
	bare_open(&run->bare, &(struct flash_open_options){});
	run->bare.drops_nodes = true;
	run->blocks = round_down(bare_stats(&run->bare).capacity * FULL_PERCENT / 100,
				 FLASH_WRITE_BLOCKS);
	for (u64 first = 0; first < run->blocks; first += FLASH_WRITE_BLOCKS)
		write_adjacent(run, first, FLASH_WRITE_BLOCKS);

	for (u32 i = 0; i < writers; i++)
		start_client(run, keep_writing, &run->writes);
	start_client(run, keep_syncing, &run->fsyncs);
	watch(run, run->blocks);
	figures = measure(run, run->blocks / 4);

	run->stopping = true;
	for (u32 i = 0; i < run->client_count; i++)
		wait_for_completion(&run->stopped);
	bare_destroy(&run->bare);
	free(run);
	return figures;
}
