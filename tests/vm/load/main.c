// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: checked-load [-r HOST/PATH] [-l FILE [-m]] [-s KIB] [-c BYTES] [-f] [-v] LEDGER
 *
 * Checks that a file has all that the ledger holds to be durable. Then reads, writes, punches,
 * truncates and syncs it at random until SIGTERM, and checks every byte that it reads. It prints a
 * line for each sync and each failure. SEED chooses the requests, and FLASHNET_TRANSPORT the
 * transport.
 *
 *   -r, -l  the file's remote and local names; with both, each request takes either way
 *   -m      use a mapping too, whose stores a crash may tear
 *   -s, -c  for a new ledger: the size of the file, and of the smallest request
 *   -f      requests may fail, and writes may be lost if the next sync says so
 *   -v      only check; with -f, each block that cannot be read is one failure
 */
#include <signal.h>

#include "load.h"

#define HUNG_SECONDS	300
#define RETRY_US	50000

static uint64_t buffers[MAX_BATCH][MAX_REQUEST / sizeof(uint64_t)] __attribute__((aligned(BLOCK)));
static struct request batch[MAX_BATCH];
static size_t size = 1024 * BLOCK, cell_size = BLOCK;
static enum way first_way = BUFFERED, last_way = REMOTE;
static volatile sig_atomic_t stopped;
static bool faults;

static void stop(int signal)
{
	stopped = true;
}

static size_t below(size_t limit)
{
	return random() % limit;
}

static void prepare(unsigned int index, enum action action, size_t offset, size_t length)
{
	batch[index] = (struct request) {
		.action = action,
		.way = first_way + below(last_way - first_way + 1),
		.offset = offset,
		.length = length,
		.words = buffers[index],
	};
}

static void run_batch(unsigned int count, bool may_fail)
{
	bool failed = false, unsure = false, revoked = false;

	alarm(HUNG_SECONDS);
	for (struct request *request = batch; request < batch + count; request++) {
		ledger_issue(request);
		if (request->way == REMOTE)
			remote_submit(request);
		else
			local_run(request);
	}
	remote_wait();

	for (struct request *request = batch; request < batch + count; request++) {
		if (!request->error) {
			ledger_complete(request);
			continue;
		}
		if (!may_fail)
			errx(1, "action %d, way %d, %zu bytes at %zu: %s", request->action,
			     request->way, request->length, request->offset, strerror(request->error));
		printf("failed: %s\n", strerror(request->error));
		failed = true;
		unsure |= request->action == SYNC || request->action == DURABLE_WRITE;
		revoked |= request->error == ESTALE;
	}
	if (unsure || revoked)
		ledger_forget();
	if (revoked)
		remote_reopen();
	if (failed)
		usleep(RETRY_US);
}

static bool overlaps(unsigned int count, size_t offset, size_t length)
{
	for (unsigned int i = 0; i < count; i++)
		if (offset < batch[i].offset + batch[i].length && batch[i].offset < offset + length)
			return true;
	return false;
}

static size_t draw_length(void)
{
	size_t most = below(4) ? 2 * BLOCK : below(3) ? 16 * BLOCK : MAX_REQUEST;

	return (1 + below(most / cell_size)) * cell_size;
}

static size_t draw_offset(size_t length)
{
	return below((size - length) / cell_size + 1) * cell_size;
}

static void transfer_at_random(void)
{
	unsigned int count = 0;

	for (size_t tries = 1 + below(MAX_BATCH); tries; tries--) {
		size_t length = draw_length(), offset = draw_offset(length);
		enum action action = below(2) ? READ : below(16) ? WRITE : DURABLE_WRITE;

		if (!overlaps(count, offset, length))
			prepare(count++, action, offset, length);
	}
	run_batch(count, faults);
}

static void step(void)
{
	size_t choice = below(16), length = draw_length();

	if (choice > 5) {
		transfer_at_random();
		return;
	}
	if (choice == 5)
		prepare(0, PUNCH, draw_offset(length), length);
	else if (choice == 4)
		prepare(0, TRUNCATE, size - length, length);
	else
		prepare(0, SYNC, 0, size);
	run_batch(1, faults);
	if (batch->action == SYNC && !batch->error)
		puts("synced");
}

static void check_all(bool damaged)
{
	size_t length = damaged ? BLOCK : MAX_REQUEST / 4;

	for (size_t offset = 0; offset < size;) {
		unsigned int count = 0;

		for (; count < MAX_BATCH && offset < size; offset += length)
			prepare(count++, READ, offset, length);
		run_batch(count, damaged);
	}
}

int main(int argc, char **argv)
{
	const char *remote = NULL, *local = NULL, *seed = getenv("SEED") ?: "1";
	bool maps = false, only_checks = false;
	int option;

	while ((option = getopt(argc, argv, "r:l:ms:c:fv")) != -1) {
		if (option == '?')
			return 2;
		remote = option == 'r' ? optarg : remote;
		local = option == 'l' ? optarg : local;
		size = option == 's' ? strtoul(optarg, NULL, 10) * 1024 : size;
		cell_size = option == 'c' ? strtoul(optarg, NULL, 10) : cell_size;
		maps |= option == 'm';
		faults |= option == 'f';
		only_checks |= option == 'v';
	}
	if (optind != argc - 1 || (!remote && !local))
		errx(2, "expected -r or -l, and a ledger");

	setlinebuf(stdout);
	printf("seed %s\n", seed);
	srandom(strtoul(seed, NULL, 10));
	signal(SIGTERM, stop);
	ledger_open(argv[optind], &size, &cell_size, faults);
	if (remote) {
		remote_open(remote, size);
		first_way = REMOTE;
	}
	if (local) {
		local_open(local, size);
		last_way = maps ? MAPPED : DIRECT;
	}

	check_all(only_checks && faults);
	while (!only_checks && !stopped)
		step();
	return 0;
}
