// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: contents-check ADDRESS DIRECTORY CHECK
 *
 * Checks that readers get only bytes that somebody wrote, while files grow and shrink. No writer
 * here writes a zero. A check pauses as those of library-check do. SEED picks the random numbers.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <flashnet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BLOCK		4096L
#define MIB		(1L << 20)
#define BATCH		32
#define FRESH		(FLASHNET_O_WRITE | FLASHNET_O_CREATE | FLASHNET_O_TRUNCATE)

#define expect(expression, wanted)	expect_at(__LINE__, #expression, expression, wanted)

static const char *address;
static char ink[3 * MIB], seen[3 * MIB];
static atomic_bool writer_done;
static atomic_long sends;
static unsigned int seed;

/* The tcp transport sends each batch with one call of this, so calls are round trips. */
ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	sends++;
	return syscall(SYS_sendmsg, fd, message, flags);
}

static void expect_at(int line, const char *text, long result, long wanted)
{
	if (result != wanted)
		errx(1, "line %d, seed %u: %s gave %ld, not %ld (%s)", line, seed, text, result,
		     wanted, flashnet_last_error());
}

static void let_the_test_act(void)
{
	close(creat("paused", 0644));
	while (!access("paused", F_OK))
		usleep(50000);
}

struct client {
	struct flashnet_session *session;
	struct flashnet_file *file;
};

static struct client open_client(const char *path, unsigned int flags, unsigned int connections)
{
	const struct flashnet_options options = {
		.size = sizeof(options),
		.transport = getenv("FLASHNET_TRANSPORT"),
		.connections = connections,
		.reconnect_ms = 240000,
	};
	struct client client;

	expect(flashnet_connect(address, &options, &client.session), 0);
	expect(flashnet_open(client.session, path, flags, 0644, &client.file), 0);
	return client;
}

static long size_of(struct flashnet_file *file)
{
	struct flashnet_stat stat;

	expect(flashnet_fstat(file, &stat), 0);
	return (long)stat.size;
}

static long read_ink(struct flashnet_file *file, long length, long offset)
{
	long got = flashnet_pread(file, seen, length, offset);

	expect(got < 0 ? got : memcmp(seen, ink, got), 0);
	return got;
}

static void expect_only_ink(struct flashnet_file *file)
{
	long size = size_of(file), at = 0;

	while (at < size)
		at += read_ink(file, sizeof(seen), at) ?: size + 1;
	expect(at, size);
}

/* Request n moves @length bytes at @offset + n * @length. */
static void run_batch(struct client client, int opcode, long offset, long length, long *results)
{
	struct flashnet_request requests[BATCH];
	struct flashnet_completion done[BATCH];

	for (int i = 0; i < BATCH; i++)
		requests[i] = (struct flashnet_request) {
			.opcode = opcode,
			.file = client.file,
			.offset = offset + i * length,
			.buffer = (opcode == FLASHNET_READ ? seen : ink) + i * length,
			.length = length,
			.context = &results[i],
		};
	expect(flashnet_submit(client.session, requests, BATCH), BATCH);
	expect(flashnet_reap(client.session, done, BATCH, BATCH, -1), BATCH);
	for (int i = 0; i < BATCH; i++)
		*(long *)done[i].context = done[i].result;
}

static void *append_records(void *file)
{
	unsigned int state = seed;
	long end = 0;

	for (int i = 1; i <= 200; i++) {
		long length = i % 100 ? 1 + rand_r(&state) % (3 * BLOCK) : (long)sizeof(ink);

		expect(flashnet_pwrite(file, ink, length, end), length);
		end += length;
	}
	writer_done = true;
	return NULL;
}

static void check_follow(void)
{
	struct client writer = open_client("open/log", FRESH, 4);
	struct client reader = open_client("open/log", 0, 1);
	pthread_t thread;

	expect(pthread_create(&thread, NULL, append_records, writer.file), 0);
	/* A hole would be just below the end, so that is where to look. */
	while (!writer_done) {
		long size = size_of(reader.file), length = size < 16 * BLOCK ? size : 16 * BLOCK;

		expect(read_ink(reader.file, length + BLOCK, size - length) >= length, 1);
	}
	pthread_join(thread, NULL);
	expect_only_ink(reader.file);
}

static void check_short(void)
{
	struct client writer = open_client("open/short", FRESH, 1), reader;
	long results[BATCH];

	expect(flashnet_pwrite(writer.file, ink, sizeof(ink), 0), sizeof(ink));
	reader = open_client("open/short", 0, 2);
	expect(flashnet_truncate(writer.file, 2 * MIB + 5), 0);
	expect(read_ink(reader.file, sizeof(seen), 0), 2 * MIB + 5);
	expect(flashnet_truncate(writer.file, MIB), 0);
	expect(read_ink(reader.file, BLOCK, MIB), 0);

	expect(flashnet_truncate(writer.file, BLOCK + 7), 0);
	run_batch(reader, FLASHNET_READ, 0, BLOCK, results);
	for (int i = 0; i < BATCH; i++)
		expect(results[i], i == 0 ? BLOCK : i == 1 ? 7 : 0);

	/* The writer does not know of this shrink either. */
	expect(flashnet_truncate(open_client("open/short", FLASHNET_O_WRITE, 1).file, 0), 0);
	expect(flashnet_pwrite(writer.file, ink, 10, 0), 10);
	expect(read_ink(reader.file, BLOCK, 0), 10);
}

static void check_round_trips(void)
{
	struct client writer = open_client("open/trips", FRESH, 1), reader;

	sends = 0;
	expect(flashnet_pwrite(writer.file, ink, 5000, 0), 5000);
	expect(sends, 1);
	reader = open_client("open/trips", 0, 1);
	sends = 0;
	expect(read_ink(reader.file, sizeof(seen), 0), 5000);
	expect(sends, 1);

	expect(flashnet_truncate(writer.file, 100), 0);
	sends = 0;
	expect(read_ink(reader.file, BLOCK, 0), 100);
	expect(read_ink(reader.file, BLOCK, 100), 0);
	expect(sends, 2);
}

static void *shrink_and_refill(void *file)
{
	unsigned int state = seed + 1;

	for (int i = 0; i < 100; i++) {
		long size = rand_r(&state) % (48 * BLOCK), gone = 48 * BLOCK - size;

		expect(flashnet_truncate(file, size), 0);
		expect(flashnet_pwrite(file, ink, gone, size), gone);
		/* Flash has the bytes too, so that the next shrink must free them under readers. */
		if (i % 2)
			expect(flashnet_sync(file), 0);
	}
	writer_done = true;
	return NULL;
}

static void check_shrink_race(void)
{
	struct client writer = open_client("open/race", FRESH, 1);
	struct client reader = open_client("open/race", 0, 1);
	unsigned int state = seed;
	pthread_t thread;

	expect(flashnet_pwrite(writer.file, ink, 48 * BLOCK, 0), 48 * BLOCK);
	expect(pthread_create(&thread, NULL, shrink_and_refill, writer.file), 0);
	while (!writer_done) {
		long offset = rand_r(&state) % (32 * BLOCK);

		read_ink(reader.file, 1 + rand_r(&state) % (32 * BLOCK), offset);
	}
	pthread_join(thread, NULL);
}

/* The test leaves the pool room for some of the batch, and a file whose removal makes more. */
static void check_full(void)
{
	struct client writer = open_client("open/full", FRESH, 2);
	long results[BATCH], length = 16 * BLOCK + 100, written = 0;
	struct flashnet_request refused = { FLASHNET_WRITE, .buffer = ink, .length = length };
	struct flashnet_stat before, after;

	let_the_test_act();
	run_batch(writer, FLASHNET_WRITE, 0, length, results);
	while (written < BATCH && results[written] == length)
		written++;
	expect(written > 0 && written < BATCH, 1);
	for (long i = written; i < BATCH; i++)
		expect(results[i], -ENOSPC);
	expect(size_of(writer.file) / length, written);
	expect_only_ink(writer.file);

	expect(flashnet_fstat(writer.file, &before), 0);
	expect(flashnet_pwrite(writer.file, ink, 1, 100 * MIB), -ENOSPC);
	expect(flashnet_pwrite(writer.file, ink, 1, 1L << 60), -EFBIG);
	expect(flashnet_fstat(writer.file, &after), 0);
	expect(memcmp(&before, &after, sizeof(before)), 0);

	/* This one has failed, though the caller has not heard so, when there is room for the next. */
	refused.file = writer.file;
	refused.offset = after.size;
	expect(flashnet_submit(writer.session, &refused, 1), 1);
	expect(flashnet_sync(writer.file), 0);
	expect(flashnet_unlink(writer.session, "open/spare"), 0);
	expect(flashnet_pwrite(writer.file, ink, 1, after.size + refused.length), -ENOSPC);
	expect_only_ink(writer.file);
	expect(flashnet_pwrite(writer.file, ink, 1, after.size + refused.length), 1);
}

/* The test cuts the node's power, which takes back the end of the file. */
static void check_reboot(void)
{
	struct client writer = open_client("open/appended", FRESH, 1);

	expect(flashnet_pwrite(writer.file, ink, 1000, 0), 1000);
	expect(flashnet_sync(writer.file), 0);
	expect(flashnet_pwrite(writer.file, ink, 1000, 1000), 1000);
	let_the_test_act();
	expect(flashnet_pwrite(writer.file, ink, 1000, 2000), -EIO);
	expect(size_of(writer.file), 1000);
	expect(flashnet_sync(writer.file), -EIO);
	expect(flashnet_pwrite(writer.file, ink, 2000, 1000), 2000);
	expect_only_ink(writer.file);
}

/* Runs on the node, in the exported directory. */
static void check_events(void)
{
	struct client writer = open_client("open/watched", FRESH, 1);
	int fd = inotify_init1(IN_NONBLOCK);
	struct inotify_event event;

	expect(inotify_add_watch(fd, "watched", IN_MODIFY) >= 0, 1);
	/* It grows, is overwritten through the cache, and then past it. */
	for (int i = 0; i < 3; i++) {
		long length = i == 1 ? 10 : MIB;

		expect(flashnet_pwrite(writer.file, ink, length, 0), length);
		expect(read(fd, &event, sizeof(event)), sizeof(event));
		expect(event.mask, IN_MODIFY);
		expect(flashnet_sync(writer.file), 0);
		expect(posix_fadvise(open("watched", O_RDONLY), 0, 0, POSIX_FADV_DONTNEED), 0);
		expect(read(fd, &event, sizeof(event)), -1);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} checks[] = {
		{ "follow", check_follow }, { "short", check_short },
		{ "round-trips", check_round_trips }, { "shrink-race", check_shrink_race },
		{ "full", check_full }, { "reboot", check_reboot }, { "events", check_events },
	};
	const char *given_seed = getenv("SEED");

	if (argc != 4 || chdir(argv[2]))
		errx(2, "usage: contents-check ADDRESS DIRECTORY CHECK");
	address = argv[1];
	seed = given_seed ? strtoul(given_seed, NULL, 10) : time(NULL);
	printf("seed %u\n", seed);
	memset(ink, 'i', sizeof(ink));
	for (size_t i = 0; i < sizeof(checks) / sizeof(checks[0]); i++) {
		if (!strcmp(checks[i].name, argv[3])) {
			checks[i].run();
			return 0;
		}
	}
	errx(2, "unknown check '%s'", argv[3]);
}
