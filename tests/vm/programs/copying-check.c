// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: copying-check ADDRESS DIRECTORY CHECK
 *
 * Checks libflashnet's batches, checksums and copies on the node. $SEED picks the random ranges.
 */
#include <isa-l/crc.h>
#include <pthread.h>
#include <sys/stat.h>

#include "library_check.h"

#define MODEL_SIZE	(3 << 20)
#define MANY		600
#define THREADS		3

static const char *node;
static struct flashnet_session *session;
static unsigned char model[MODEL_SIZE], taken[MODEL_SIZE];

static uint32_t crc_of(const unsigned char *bytes, size_t length)
{
	return ~crc32_iscsi((unsigned char *)bytes, (int)length, ~0U);
}

static size_t below(size_t limit)
{
	return random() % limit;
}

static void scramble(unsigned char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		bytes[i] = random();
}

static struct flashnet_file *create(const char *path)
{
	struct flashnet_file *file;

	expect(flashnet_open(session, path, FRESH, 0644, &file), 0);
	return file;
}

static struct flashnet_task store_of(const char *path, size_t offset, size_t length)
{
	return (struct flashnet_task){
		FLASHNET_TASK_STORE, 0, path, NULL, model + offset, length,
		{ FLASHNET_SET_MODE | FLASHNET_SET_MTIME, 0640, { 1234, 5 } },
	};
}

static struct flashnet_task load_of(const char *path)
{
	return (struct flashnet_task){ FLASHNET_TASK_LOAD, 0, path, NULL, taken, sizeof(taken) };
}

static void expect_contents(const char *path, size_t offset, size_t length)
{
	struct flashnet_task load = load_of(path);

	expect(flashnet_batch(session, &load, 1), 0);
	expect(load.result, length);
	expect(memcmp(taken, model + offset, length), 0);
}

static void check_tasks(void)
{
	char target[8];
	struct flashnet_task made[] = {
		{ FLASHNET_TASK_MKDIR, 0, "open/d", .attributes.mode = 0750 },
		{ FLASHNET_TASK_MKDIR, 0, "open/d" },
		store_of("open/d/empty", 0, 0),
		store_of("open/d/short", 1, 100),
		store_of("open/d/long", 2, MODEL_SIZE - 2),
		store_of("open/missing/file", 0, 1),
		store_of("fixed/file", 0, 1),
		{ FLASHNET_TASK_SYMLINK, 0, "open/d/new", "short" },
		{ FLASHNET_TASK_SETATTR, 0, "open/d/new", .attributes = { FLASHNET_SET_MTIME, 0, { 7 } } },
		{ FLASHNET_TASK_RENAME, FLASHNET_NO_REPLACE, "open/d/link", "open/d/new" },
		{ FLASHNET_TASK_MKNOD, 0, "open/d/pipe", .attributes.mode = S_IFIFO | 0600 },
		{ 99, 0, "open/d" },
		{ FLASHNET_TASK_UNLINK, 1, "open/d/pipe" },
		{ FLASHNET_TASK_LINK, 0, "open/d/twin" },
		{ FLASHNET_TASK_SYMLINK, 0, "open/d/far", memset(taken, 'a', 5000) },
	};
	const int wanted[] = { 0, -EEXIST, 0, 0, 0, -ENOENT, -EROFS, 0, 0, 0, 0, -EINVAL, -EINVAL,
			       -EFAULT, -ENAMETOOLONG };
	struct flashnet_task used[] = {
		{ FLASHNET_TASK_STAT, 0, "open/d/link" },
		{ FLASHNET_TASK_READLINK, 0, "open/d/link", NULL, target, 6 },
		{ FLASHNET_TASK_READLINK, 0, "open/d/link", NULL, target, 5 },
		{ FLASHNET_TASK_CHECKSUM, 0, "open/d/long" },
		{ FLASHNET_TASK_LOAD, 0, "open/d/short", NULL, taken, 99 },
		{ FLASHNET_TASK_COPY, 0, "open/d/copy", "open/d/long" },
		{ FLASHNET_TASK_COPY, FLASHNET_NO_REPLACE, "open/d/short", "open/d/long" },
		{ FLASHNET_TASK_LINK, 0, "open/d/twin", "open/d/short" },
		{ FLASHNET_TASK_UNLINK, 0, "open/d/pipe" },
		{ FLASHNET_TASK_RMDIR, 0, "open/d" },
	};
	const long results[] = { 0, 5, -ERANGE, crc_of(model + 2, MODEL_SIZE - 2), -ERANGE, 0, -EEXIST,
				 0, 0, -ENOTEMPTY };

	expect(flashnet_batch(session, NULL, 0), 0);
	expect(flashnet_batch(session, made, ARRAY_SIZE(made)), -EEXIST);
	expect(!!strstr(flashnet_last_error(), "open/d: the name already exists"), 1);
	for (size_t i = 0; i < ARRAY_SIZE(made); i++)
		expect(made[i].result, wanted[i]);
	expect(flashnet_batch(session, used, ARRAY_SIZE(used)), -ERANGE);
	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		expect(used[i].result, results[i]);

	expect(used[0].stat.mtime_sec, 7);
	expect(strcmp(target, "short"), 0);
	expect(used[4].stat.size, 100);
	expect(used[5].stat.mode == 0640 && used[5].stat.mtime_nsec == 5, 1);
	expect_contents("open/d/empty", 0, 0);
	expect_contents("open/d/twin", 1, 100);
	expect_contents("open/d/copy", 2, MODEL_SIZE - 2);
}

static struct flashnet_task *many_stores(const char *prefix, size_t count, size_t length)
{
	struct flashnet_task *tasks = calloc(count, sizeof(*tasks));

	for (size_t i = 0; i < count; i++) {
		char *path;

		expect(asprintf(&path, "open/%s-%zu", prefix, i) > 0, 1);
		tasks[i] = store_of(path, i, length);
	}
	return tasks;
}

static void *store_many(void *tasks)
{
	expect(flashnet_batch(session, tasks, MANY / THREADS), 0);
	return NULL;
}

/* The test cuts the connection meanwhile. */
static void check_threads(void)
{
	struct flashnet_task *tasks = many_stores("thread", MANY, 5000);
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		expect(pthread_create(&threads[i], NULL, store_many, tasks + i * (MANY / THREADS)), 0);
	let_the_test_act();
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (size_t i = 0; i < MANY; i += 7)
		expect_contents(tasks[i].path, i, 5000);
}

static void *store_through_reboot(void *tasks)
{
	expect(flashnet_batch(session, tasks, MANY) < 0, 1);
	return NULL;
}

/* Files that the node had taken before the power cut must not be reported as stored. */
static void check_reboot(void)
{
	struct flashnet_task *tasks = many_stores("reboot", MANY, 20000);
	pthread_t thread;

	expect(pthread_create(&thread, NULL, store_through_reboot, tasks), 0);
	let_the_test_act();
	pthread_join(thread, NULL);
	expect(tasks[0].result, -ECONNRESET);
	for (size_t i = 0; i < MANY; i++) {
		struct flashnet_stat stat;

		if (!tasks[i].result || !flashnet_stat(session, tasks[i].path, &stat))
			expect_contents(tasks[i].path, i, 20000);
	}
}

/* Makes one random change to @file and to @taken, which has *@size bytes and then zeros. */
static void change_at_random(struct flashnet_file *file, size_t *size)
{
	size_t offset = below(MODEL_SIZE), length;

	if (!below(3))
		offset -= offset % 4096;
	length = 1 + below(min_t(size_t, MODEL_SIZE - offset, below(2) ? 5000 : 300000));
	switch (below(6)) {
	case 0:
		expect(flashnet_truncate(file, offset), 0);
		memset(taken + offset, 0, MODEL_SIZE - offset);
		*size = offset;
		break;
	case 1:
		expect(flashnet_punch(file, offset, length), 0);
		memset(taken + offset, 0, length);
		break;
	case 2:
		expect(flashnet_allocate(file, offset, length, FLASHNET_KEEP_SIZE), 0);
		break;
	default:
		scramble(taken + offset, length);
		expect(flashnet_pwrite(file, taken + offset, length, offset), length);
		*size = max(*size, offset + length);
	}
}

static void check_sums(void)
{
	struct flashnet_file *file = create("open/summed");
	uint32_t crc = 0;
	size_t size = 0;

	for (int round = 0; round < 60; round++) {
		size_t offset, length;

		change_at_random(file, &size);
		offset = below(size + 1);
		length = below(size - offset + 1);
		crc = 0;
		expect(flashnet_checksum(file, offset, length, &crc), length);
		expect(crc, crc_of(taken + offset, length));
		expect(flashnet_checksum(file, offset + length, UINT64_MAX, &crc),
		       size - offset - length);
		expect(crc, crc_of(taken + offset, size - offset));
	}
	expect(flashnet_checksum(file, UINT64_MAX, 1, &crc), 0);

	/* A CRC32C repeats itself after 2^31 - 1 zeros. */
	expect(flashnet_truncate(file, size + 512ULL * INT32_MAX), 0);
	crc = 0;
	expect(flashnet_checksum(file, 0, UINT64_MAX, &crc), size + 512ULL * INT32_MAX);
	expect(crc, crc_of(taken, size));
	expect(flashnet_close(file), 0);
}

/* The test has exported "other" from a second pool, and revokes it meanwhile. */
static void check_copies(void)
{
	struct flashnet_file *from = create("other/source"), *to = create("open/copied");

	expect(flashnet_pwrite(from, model, MODEL_SIZE, 0), MODEL_SIZE);
	expect(flashnet_copy_range(from, 5, to, 0, 70000), 70000);
	expect(flashnet_copy_range(from, 70005, to, 70000, UINT64_MAX), MODEL_SIZE - 70005);
	expect(flashnet_copy_range(from, MODEL_SIZE, to, 0, 1), 0);
	expect(flashnet_copy_range(to, 0, to, 1, 2), -EINVAL);
	expect(flashnet_copy_range(from, 0, to, UINT64_MAX, 1), -EFBIG);
	expect(flashnet_sync(to), 0);
	expect_contents("open/copied", 5, MODEL_SIZE - 5);
	expect(flashnet_truncate(to, 16 << 20), 0);
	expect(flashnet_copy_range(to, 0, to, 8 << 20, 16 << 20), -EINVAL);
	let_the_test_act();
	expect(flashnet_copy_range(from, 0, to, 0, 1), -ESTALE);
}

static void check_moves(void)
{
	struct flashnet_task old = store_of("open/final", 0, 1);
	struct flashnet_file *file, *successor;
	struct flashnet_stat stat;

	old.attributes.mode = 0600;
	expect(flashnet_batch(session, &old, 1), 0);
	expect(flashnet_mkdir(session, "open/work", 0700), 0);
	file = create("open/work/file");
	expect(flashnet_pwrite(file, model, 9000, 0), 9000);
	expect(flashnet_publish_as(file, "open/final", NULL, FLASHNET_NO_REPLACE), -EEXIST);
	expect(flashnet_mkdir(session, "open/taken", 0700), 0);
	expect(flashnet_publish_as(file, "open/taken", NULL, 0), -EISDIR);
	expect(flashnet_publish_as(file, "fixed/final", NULL, 0), -EXDEV);
	expect(flashnet_link(session, "open/work/file", "open/work/twin"), 0);
	expect(flashnet_publish_as(file, "open/final", NULL, 0), -EINVAL);
	expect(flashnet_unlink(session, "open/work/twin"), 0);
	for (int twice = 0; twice < 2; twice++)
		expect(flashnet_publish_as(file, "open/final", &(struct flashnet_time){ 77 }, 0), 0);
	expect(flashnet_stat(session, "open/final", &stat), 0);
	expect(stat.mode == 0600 && stat.mtime_sec == 77, 1);
	expect_contents("open/final", 0, 9000);

	/* Another file has taken its name, and must not be published in its place. */
	file = create("open/work/file");
	expect(flashnet_unlink(session, "open/work/file"), 0);
	successor = create("open/work/file");
	expect(flashnet_publish_as(file, "open/final", NULL, 0), -ESTALE);
	expect_contents("open/final", 0, 9000);
	expect(flashnet_close(successor), 0);
}

/* The node is of release 1.0. */
static void check_old(void)
{
	struct flashnet_task tasks[] = {
		{ FLASHNET_TASK_MKDIR, 0, "open/old", .attributes.mode = 0755 },
		store_of("open/old/file", 3, 5000),
		{ FLASHNET_TASK_CHECKSUM, 0, "open/old/file" },
	};

	expect(flashnet_batch(session, tasks, 2), 0);
	expect_contents("open/old/file", 3, 5000);
	expect(flashnet_batch(session, tasks + 2, 1), -EOPNOTSUPP);
	expect(!!strstr(flashnet_last_error(), "release of FlashNet cannot sum"), 1);
}

int main(int argc, char **argv)
{
	static const struct check checks[] = {
		{ "tasks", check_tasks }, { "threads", check_threads }, { "reboot", check_reboot },
		{ "sums", check_sums }, { "copies", check_copies }, { "moves", check_moves },
		{ "old", check_old },
	};
	const struct check *check = choose_check(argc, argv, checks, ARRAY_SIZE(checks));
	const struct flashnet_options options = {
		.size = sizeof(options),
		.transport = getenv("FLASHNET_TRANSPORT"),
		.reconnect_ms = 240000,
	};
	unsigned int seed = strtoul(getenv("SEED") ?: "1", NULL, 10);

	printf("seed %u\n", seed);
	srandom(seed);
	scramble(model, sizeof(model));
	node = argv[1];
	expect(flashnet_connect(node, &options, &session), 0);
	check->run();
	flashnet_disconnect(session);
	return 0;
}
