// SPDX-License-Identifier: GPL-2.0-only
/* What drives see of the controller: whose errors they are, relayed reads, and background IO. */
#include "rig.h"

#define BLOCK_NS	(10 * NSEC_PER_USEC)	/* a drive of 400 MB/s */
#define WINDOW_BLOCKS	64			/* of one background job, beside reads */
#define SLACK_BLOCKS	16			/* the read itself, and the journal of a commit */
#define READ_RANGE	(RIG_RANGE + 1)
#define BURST_WRITES	16

static struct page zeros;

/* Reads one block after another, and keeps the longest time that one took, in blocks. */
static struct {
	bool wanted;
	u64 longest;
	struct completion stopped;
} reader;

struct burst {
	struct flash_write write;
	struct flash_write_block blocks[FLASH_WRITE_BLOCKS];
	struct completion done;
};

static void keep_reading(void *unused)
{
	while (reader.wanted) {
		u64 start = ktime_get_ns();

		platform_assert(rig_read(READ_RANGE, 0) == 1);
		reader.longest = max(reader.longest, (ktime_get_ns() - start) / BLOCK_NS);
	}
	complete(&reader.stopped);
}

static void start_reader(void)
{
	reader = (typeof(reader)){ .wanted = true };
	platform_spawn(keep_reading, NULL);
	msleep(1);
}

static u64 stop_reader(void)
{
	reader.wanted = false;
	wait_for_completion(&reader.stopped);
	print_message("the slowest read took %llu us\n", reader.longest * BLOCK_NS / NSEC_PER_USEC);
	return reader.longest;
}

static void make_queueing_pool(struct flash_format_options options)
{
	rig_make((u64[]){ 65536, 0 }, options);
	assert_int_equal(rig_write(READ_RANGE, 0, 1, 1), 0);
	rig.machine.disks->block_ns = BLOCK_NS;
}

static bool never(struct flash_write *write)
{
	return false;
}

static bool always(struct flash_write *write)
{
	return true;
}

static void burst_done(struct flash_write *write, int error)
{
	complete(&container_of(write, struct burst, write)->done);
}

/* Submits 16 MiB without waiting, as the flusher does. Returns the time it took, in blocks. */
static u64 write_burst(unsigned int flags, bool (*is_awaited)(struct flash_write *write))
{
	static struct burst bursts[BURST_WRITES];
	u64 start = ktime_get_ns(), block = 0;

	for (struct burst *burst = bursts; burst < bursts + BURST_WRITES; burst++) {
		*burst = (struct burst){
			.write = { RIG_RANGE, FLASH_WRITE_BLOCKS, .blocks = burst->blocks,
				   .done = burst_done, .is_awaited = is_awaited },
		};
		for (u32 i = 0; i < FLASH_WRITE_BLOCKS; i++)
			burst->blocks[i] = (struct flash_write_block){ block++, &zeros };
		flash_write_submit(rig.pool, &burst->write, flags);
	}
	for (u32 i = 0; i < BURST_WRITES; i++) {
		wait_for_completion(&bursts[i].done);
		assert_int_equal(bursts[i].write.error, 0);
	}
	return (ktime_get_ns() - start) / BLOCK_NS;
}

static void writeback_yields_to_reads_and_does_not_starve(void **state)
{
	u64 time;

	make_queueing_pool((struct flash_format_options){});
	start_reader();
	time = write_burst(FLASH_BACKGROUND, never);
	assert_in_range(stop_reader(), 1, WINDOW_BLOCKS + SLACK_BLOCKS);
	assert_in_range(time, 1, BURST_WRITES * FLASH_WRITE_BLOCKS * 11 / 10);
	assert_int_equal(rig.machine.disks->background_blocks, BURST_WRITES * FLASH_WRITE_BLOCKS);
}

static void writes_that_are_awaited_do_not_yield(void **state)
{
	make_queueing_pool((struct flash_format_options){});
	for (int background = 0; background < 2; background++) {
		start_reader();
		write_burst(background ? FLASH_BACKGROUND : 0, always);
		assert_true(stop_reader() > BURST_WRITES * FLASH_WRITE_BLOCKS / 2);
	}
	assert_int_equal(rig.machine.disks->background_blocks, 0);
}

static void writeback_runs_freely_once_reads_have_stopped(void **state)
{
	make_queueing_pool((struct flash_format_options){});
	assert_int_equal(rig_read(READ_RANGE, 0), 1);
	msleep(200);
	write_burst(FLASH_BACKGROUND, never);
	assert_true(rig.machine.disks->longest_queue > BURST_WRITES * FLASH_WRITE_BLOCKS / 2);
}

static void a_scrub_yields_to_reads_but_not_to_itself(void **state)
{
	static struct flash_read_block blocks[FLASH_WRITE_BLOCKS];
	static struct page pages[FLASH_WRITE_BLOCKS];

	make_queueing_pool((struct flash_format_options){});
	assert_int_equal(rig_write(RIG_RANGE, 0, FLASH_WRITE_BLOCKS, 1), 0);
	for (u32 i = 0; i < FLASH_WRITE_BLOCKS; i++)
		blocks[i].page = &pages[i];
	rig.machine.disks->longest_queue = 0;
	assert_int_equal(flash_read_background(rig.pool, RIG_RANGE, 0, blocks, ARRAY_SIZE(blocks)), 0);
	assert_int_equal(rig.machine.disks->longest_queue, FLASH_WRITE_BLOCKS);

	start_reader();
	assert_int_equal(flash_read_background(rig.pool, RIG_RANGE, 0, blocks, ARRAY_SIZE(blocks)), 0);
	assert_in_range(stop_reader(), 1, WINDOW_BLOCKS + SLACK_BLOCKS);
}

/* Dirties some 500 leaves, and starts a checkpoint of them beside a reader. */
static u64 start_large_checkpoint(void)
{
	u64 before;

	make_queueing_pool((struct flash_format_options){ .dirty_nodes = 2048,
							  .journal_blocks = 2048 });
	for (u64 range = 0; range < 600; range++)
		for (u64 block = 0; block < 2; block++)
			assert_int_equal(rig_write(READ_RANGE + 1 + range, block * 1000, 32, 1), 0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	before = rig_stats().checkpoints;
	start_reader();
	rig.pool->map.touched = rig.pool->limits.dirty_nodes / 4 * 3;
	flash_checkpoint_request(rig.pool);
	return before;
}

static void a_checkpoint_yields_to_reads(void **state)
{
	u64 before = start_large_checkpoint();

	while (rig_stats().checkpoints == before)
		msleep(1);
	assert_in_range(stop_reader(), WINDOW_BLOCKS / 2, WINDOW_BLOCKS + SLACK_BLOCKS);
}

static void writes_and_commits_go_on_during_a_checkpoint(void **state)
{
	u64 before = start_large_checkpoint();

	while (list_empty(&rig.pool->drives.slots->yielding))
		fsleep(10);
	/* This leaf is among the frozen ones. */
	assert_int_equal(rig_write(READ_RANGE + 600, 0, 1, 2), 0);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	assert_int_equal(rig_stats().checkpoints, before);
	while (rig_stats().checkpoints == before)
		msleep(1);
	stop_reader();

	rig_crash();
	assert_int_equal(rig_open(0), 0);
	assert_int_equal(rig_read(READ_RANGE + 600, 0), 2);
	rig_check();
}

static void a_checkpoint_stops_yielding_for_a_writer_at_its_limit(void **state)
{
	u64 before = start_large_checkpoint();

	while (list_empty(&rig.pool->drives.slots->yielding))
		fsleep(10);
	rig.pool->map.touched = rig.pool->limits.dirty_nodes / 4;
	rig_trim(RIG_RANGE, 0, 1);
	assert_int_equal(rig_stats().checkpoints, before + 1);
	assert_true(stop_reader() > WINDOW_BLOCKS + SLACK_BLOCKS);
}

/* Moves a full segment as GC does, beside a reader. */
static u64 collect_beside_reads(bool space_is_short)
{
	struct flash_segment *victim;
	u32 band;

	make_queueing_pool((struct flash_format_options){ .segment_blocks = 256 });
	write_burst(0, NULL);
	victim = flash_segment_at(rig.pool, rig_address(RIG_RANGE, 1000));
	band = xchg(&rig.pool->limits.gc_band, space_is_short ? 2 * rig.pool->log.free : 4);
	start_reader();
	assert_int_equal(flash_gc_evacuate(rig.pool->gc.collectors, victim), 0);
	rig.pool->limits.gc_band = band;
	return stop_reader();
}

static void gc_yields_to_reads(void **state)
{
	assert_in_range(collect_beside_reads(false), 1, WINDOW_BLOCKS + SLACK_BLOCKS);
	assert_true(rig.machine.disks->background_blocks >= rig_stats().gc_written);
}

static void gc_does_not_yield_while_writers_are_slowed(void **state)
{
	assert_true(collect_beside_reads(true) > WINDOW_BLOCKS + SLACK_BLOCKS);
	assert_int_equal(rig.machine.disks->background_blocks, 0);
}

/* Returns the time that discarding 16 MiB took, in blocks. */
static u64 discard_burst(void)
{
	u64 start;

	rig_trim(RIG_RANGE, 0, FLASH_RANGE_BLOCKS);
	assert_int_equal(flash_commit(rig.pool, FLASH_COMMIT_ALL), 0);
	start = ktime_get_ns();
	flash_segments_await_release(rig.pool);
	return (ktime_get_ns() - start) / BLOCK_NS;
}

static void discards_leave_half_of_the_time_to_reads(void **state)
{
	u64 alone;

	make_queueing_pool((struct flash_format_options){});
	write_burst(0, NULL);
	alone = discard_burst();
	write_burst(0, NULL);
	start_reader();
	assert_in_range(discard_burst(), alone * 18 / 10, alone * 23 / 10);
	stop_reader();
}

static u64 errors_of(unsigned int member)
{
	struct flash_drive_stats stats;

	flash_get_drive_stats(rig.pool, member, &stats);
	return stats.io_errors;
}

static void assert_second_member_blamed(u64 errors)
{
	assert_int_equal(errors_of(0), 0);
	assert_int_equal(errors_of(1), errors);
}

static void each_kind_of_request_counts_against_its_member(void **state)
{
	struct flash_io io;
	struct page page;
	u64 address;

	rig_make((u64[]){ 8000, 8000, 0 }, (struct flash_format_options){});
	address = flash_address(1, 7000);
	rig.machine.disks[1].outage_ios = U32_MAX;

	flash_io_init(&io, rig.pool, REQ_OP_WRITE);
	flash_io_add(&io, flash_address(0, 7000), &zeros);
	flash_io_add(&io, address, &zeros);
	assert_int_equal(flash_io_wait(&io), -EIO);
	assert_second_member_blamed(1);
	assert_int_equal(flash_block_read(rig.pool, address, &page), -EIO);
	assert_second_member_blamed(2);
	assert_int_equal(flash_flush(rig.pool, flash_writable_drives(rig.pool)), -EIO);
	assert_second_member_blamed(3);
	assert_false(flash_discard(rig.pool, address, 1));
	assert_second_member_blamed(4);
	assert_int_equal(flash_check_supers(rig.pool, NULL, NULL, false), FLASH_SUPER_SLOTS);
	assert_second_member_blamed(4 + FLASH_SUPER_SLOTS);

	rig.machine.disks[1].outage_ios = 0;
}

struct unwaiting_read {
	struct flash_read read;
	struct flash_read_block blocks[2];
	struct page pages[2];
	struct completion done;
};

static void read_done(struct flash_read *read)
{
	complete(&container_of(read, struct unwaiting_read, read)->done);
}

static void (*working_submit)(struct bio *bio);

/* The time that passes shows whether the reader was made to wait. */
static void submit_slowly(struct bio *bio)
{
	msleep(1000);
	working_submit(bio);
}

static void a_stacked_drive_gets_first_attempts_and_holds_up_no_reader(void **state)
{
	static struct unwaiting_read reads[8];
	struct blk_plug plug;
	u64 start;

	rig_make((u64[]){ 8000, 0 }, (struct flash_format_options){});
	rig_close();
	sim_make_stacked(rig.machine.disks);
	assert_int_equal(rig_open(0), 0);
	assert_int_equal(rig_write(RIG_RANGE, 0, 16, 1), 0);
	working_submit = xchg(&rig.machine.disks->bdev.submit, submit_slowly);

	start = ktime_get_ns();
	blk_start_plug(&plug);
	for (u32 i = 0; i < ARRAY_SIZE(reads); i++) {
		struct unwaiting_read *one = &reads[i];

		*one = (struct unwaiting_read){
			.read = { RIG_RANGE, i, 1 + i % 2, one->blocks, read_done },
			.blocks = { { &one->pages[0] }, { &one->pages[1] } },
		};
		flash_read_submit(rig.pool, &one->read, FLASH_NOWAIT | (i < 4 ? FLASH_POLL : 0));
	}
	blk_finish_plug(&plug);
	assert_int_equal(ktime_get_ns(), start);

	for (u32 i = 0; i < ARRAY_SIZE(reads); i++) {
		wait_for_completion(&reads[i].done);
		assert_int_equal(flash_read_verify(&reads[i].read), 0);
		assert_int_equal(reads[i].read.attempt, 0);
	}
	rig.machine.disks->bdev.submit = working_submit;
}

static void a_full_queue_is_no_error(void **state)
{
	static struct unwaiting_read one;
	u32 refused = 0;

	rig_make((u64[]){ 8000, 0 }, (struct flash_format_options){});
	assert_int_equal(rig_write(RIG_RANGE, 0, 2, 1), 0);
	for (u32 i = 0; refused < 20; i++) {
		one = (struct unwaiting_read){
			.read = { RIG_RANGE, 0, 1 + i % 2, one.blocks, read_done },
			.blocks = { { &one.pages[0] }, { &one.pages[1] } },
		};
		flash_read_submit(rig.pool, &one.read, FLASH_NOWAIT);
		wait_for_completion(&one.done);
		assert_int_equal(flash_read_verify(&one.read), 0);
		refused += one.read.attempt;
	}
	assert_int_equal(errors_of(0), 0);
}

static void gc_works_on_several_drives_at_once(void **state)
{
	u32 blocks, most = 0;

	rig_make((u64[]){ 9000, 9000, 9000, 0 }, (struct flash_format_options){ .segment_blocks = 16 });
	blocks = rig_stats().available * 9 / 10;
	for (u32 disk = 0; disk < rig.machine.count; disk++)
		rig.machine.disks[disk].block_ns = 10 * NSEC_PER_USEC;
	for (u32 turn = 0; turn < blocks / 2; turn++) {
		assert_int_equal(rig_write(RIG_RANGE, get_random_u32_below(blocks - 8), 8, 1), 0);
		most = max_t(u32, most, hweight_long(rig.pool->gc.busy_shelves));
	}
	assert_int_equal(most, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(each_kind_of_request_counts_against_its_member),
		rig_test(a_full_queue_is_no_error),
		rig_test(a_stacked_drive_gets_first_attempts_and_holds_up_no_reader),
		rig_test(writeback_yields_to_reads_and_does_not_starve),
		rig_test(writes_that_are_awaited_do_not_yield),
		rig_test(writeback_runs_freely_once_reads_have_stopped),
		rig_test(a_scrub_yields_to_reads_but_not_to_itself),
		rig_test(a_checkpoint_yields_to_reads),
		rig_test(writes_and_commits_go_on_during_a_checkpoint),
		rig_test(a_checkpoint_stops_yielding_for_a_writer_at_its_limit),
		rig_test(gc_yields_to_reads),
		rig_test(gc_works_on_several_drives_at_once),
		rig_test(gc_does_not_yield_while_writers_are_slowed),
		rig_test(discards_leave_half_of_the_time_to_reads),
	};

	return cmocka_run_group_tests(tests, rig_seed, NULL);
}
