// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: library-check ADDRESS DIRECTORY CHECK
 *
 * Checks the reads and writes of libflashnet against a node.
 */
#include <poll.h>
#include <pthread.h>

#include "library_check.h"

#define BLOCK		4096
#define BATCH		16
#define THREADS		4

static struct flashnet_session *session;
static char blocks[BATCH][BLOCK];

static struct flashnet_file *open_file(const char *path, unsigned int flags)
{
	struct flashnet_file *file;

	expect(flashnet_open(session, path, flags, 0644, &file), 0);
	return file;
}

static int is_filled(const char *data, size_t length, char byte)
{
	return data[0] == byte && !memcmp(data, data + 1, length - 1);
}

/* Runs a batch through the pollable descriptor, and gives each request's result. */
static void run_batch(struct flashnet_request *requests, int64_t *results)
{
	struct pollfd ready = { .fd = flashnet_poll_fd(session), .events = POLLIN };
	struct flashnet_completion done;

	for (int i = 0; i < BATCH; i++)
		requests[i].context = &results[i];
	expect(flashnet_submit(session, requests, BATCH), BATCH);
	for (int left = BATCH; left;) {
		expect(poll(&ready, 1, 120000), 1);
		for (; flashnet_reap(session, &done, 0, 1, 0) == 1; left--)
			*(int64_t *)done.context = done.result;
	}
}

/* Request n moves blocks[n] to or from block n of the file. */
static void fill_batch(struct flashnet_request *requests, struct flashnet_file *file, int opcode)
{
	for (int i = 0; i < BATCH; i++) {
		memset(blocks[i], opcode == FLASHNET_WRITE ? 'a' + i : 0, BLOCK);
		requests[i] = (struct flashnet_request) {
			opcode, 0, file, (uint64_t)i * BLOCK, blocks[i], BLOCK
		};
	}
}

static void check_blocking(void)
{
	struct flashnet_file *file = open_file("open/blocking", FRESH), *other;
	const struct iovec pieces[] = { { "ab", 2 }, { NULL, 0 }, { "cde", 3 } };
	struct flashnet_extent extent;
	char text[8] = "";

	expect(flashnet_pwritev(file, pieces, 3, 2 * BLOCK - 1), 5);
	expect(flashnet_sync(file), 0);
	expect(flashnet_preadv(file, &(struct iovec) { text, 8 }, 1, 2 * BLOCK - 2), 6);
	expect(memcmp(text, "\0abcde", 6), 0);
	expect(flashnet_pread(file, text, 8, 2 * BLOCK + 4), 0);
	expect(flashnet_extents(file, 0, &extent, 1), 1);
	expect(extent.offset, BLOCK);
	expect(flashnet_punch(file, 2 * BLOCK, 2), 0);
	expect(flashnet_truncate(file, 2 * BLOCK + 3), 0);
	expect(flashnet_pread(file, text, 8, 2 * BLOCK - 1), 4);
	expect(memcmp(text, "a\0\0d", 4), 0);
	expect(flashnet_pread(file, text, 1, INT64_MAX), -EINVAL);
	expect(flashnet_open(session, "open/blocking", FRESH | FLASHNET_O_EXCLUSIVE, 0, &other),
	       -EEXIST);
	expect(flashnet_pwrite(open_file("open/blocking", 0), text, 1, 0), -EBADF);
	expect(flashnet_close(file), 0);
}

static void check_queue(void)
{
	struct flashnet_file *file = open_file("open/queue", FRESH);
	struct flashnet_request requests[BATCH];
	int64_t results[BATCH];

	expect(flashnet_register_buffer(session, blocks, sizeof(blocks)), 0);
	fill_batch(requests, file, FLASHNET_WRITE);
	requests[BATCH - 1].flags = FLASHNET_DURABLE;
	run_batch(requests, results);
	fill_batch(requests, file, FLASHNET_READ);
	run_batch(requests, results);
	for (int i = 0; i < BATCH; i++) {
		expect(results[i], BLOCK);
		expect(is_filled(blocks[i], BLOCK, 'a' + i), 1);
	}
	expect(flashnet_unregister_buffer(session, blocks), 0);
}

static struct flashnet_file *shared_file;

static void *use_own_block(void *block)
{
	long index = (char (*)[BLOCK])block - blocks;

	for (int round = 1; round <= 50; round++) {
		memset(block, round + index, BLOCK);
		expect(flashnet_pwrite(shared_file, block, BLOCK, index * BLOCK), BLOCK);
		memset(block, 0, BLOCK);
		expect(flashnet_pread(shared_file, block, BLOCK, index * BLOCK), BLOCK);
		expect(is_filled(block, BLOCK, round + index), 1);
	}
	return NULL;
}

static void check_threads(void)
{
	pthread_t threads[THREADS];

	shared_file = open_file("open/threads", FRESH);
	for (int i = 0; i < THREADS; i++)
		expect(pthread_create(&threads[i], NULL, use_own_block, blocks[i]), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Runs a batch whose fifth request fails with @err, and whose others do not. */
static void expect_one_failure(struct flashnet_request *requests, int err)
{
	int64_t results[BATCH];

	run_batch(requests, results);
	for (int i = 0; i < BATCH; i++) {
		expect(results[i], i == 4 ? err : BLOCK);
		expect(i == 4 || is_filled(blocks[i], BLOCK, 'a' + i), 1);
	}
}

static struct flashnet_file *write_letters(const char *path)
{
	struct flashnet_file *file = open_file(path, FRESH);

	for (int i = 0; i < BATCH; i++)
		expect(flashnet_pwrite(file, memset(blocks[i], 'a' + i, BLOCK), BLOCK, i * BLOCK),
		       BLOCK);
	expect(flashnet_sync(file), 0);
	return file;
}

/* The test damages the block of e's on the disk. */
static void check_damage(void)
{
	struct flashnet_file *file = write_letters("open/damaged");
	struct flashnet_request requests[BATCH];

	let_the_test_act();
	fill_batch(requests, file, FLASHNET_READ);
	expect_one_failure(requests, -EIO);
}

/* The test fills the pool. Blocks that the file has can still be overwritten. */
static void check_full(void)
{
	struct flashnet_file *file = write_letters("open/full");
	struct flashnet_request requests[BATCH];

	expect(flashnet_truncate(file, 2 * sizeof(blocks)), 0);
	let_the_test_act();
	fill_batch(requests, file, FLASHNET_WRITE);
	requests[4].offset += sizeof(blocks);
	expect_one_failure(requests, -ENOSPC);
}

/* The test unregisters the export "revoked". */
static void check_revoked(void)
{
	struct flashnet_file *file = write_letters("open/kept");
	struct flashnet_file *revoked = open_file("revoked/file", FRESH);
	struct flashnet_request requests[BATCH];

	expect(flashnet_truncate(revoked, sizeof(blocks)), 0);
	let_the_test_act();
	fill_batch(requests, file, FLASHNET_WRITE);
	requests[4].file = revoked;
	expect_one_failure(requests, -ESTALE);
	expect(flashnet_pread(revoked, blocks, 1, 0), -ESTALE);
}

/* The test ends the connection. Nothing was lost, and even a file without a name is found again. */
static void check_disconnect(void)
{
	struct flashnet_file *file = open_file("open/unnamed", FLASHNET_O_TEMPORARY);

	expect(flashnet_pwrite(file, "before ", 7, 0), 7);
	let_the_test_act();
	expect(flashnet_pwrite(file, "after", 5, 7), 5);
	expect(flashnet_sync(file), 0);
	expect(flashnet_publish(file, NULL, 0), 0);
}

/* The test cuts the node's power. */
static void check_reboot(void)
{
	struct flashnet_file *synced = write_letters("open/synced");
	struct flashnet_file *unsynced = write_letters("open/unsynced");

	expect(flashnet_pwrite(unsynced, "x", 1, 0), 1);
	let_the_test_act();
	expect(flashnet_sync(synced), 0);
	expect(flashnet_sync(unsynced), -EIO);
	expect(flashnet_pwrite(unsynced, "x", 1, 0), 1);
	expect(flashnet_sync(unsynced), 0);
}

int main(int argc, char **argv)
{
	static const struct check checks[] = {
		{ "blocking", check_blocking }, { "queue", check_queue },
		{ "threads", check_threads }, { "damage", check_damage }, { "full", check_full },
		{ "revoked", check_revoked }, { "disconnect", check_disconnect },
		{ "reboot", check_reboot },
	};
	const struct flashnet_options options = {
		.size = sizeof(options),
		.transport = getenv("FLASHNET_TRANSPORT"),
		.connections = 2,
		.reconnect_ms = 240000,
	};
	const struct check *check = choose_check(argc, argv, checks, ARRAY_SIZE(checks));

	expect(flashnet_connect(argv[1], &options, &session), 0);
	check->run();
	flashnet_disconnect(session);
	return 0;
}
