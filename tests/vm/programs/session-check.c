// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: session-check ADDRESS DIRECTORY CHECK
 *
 * Checks what libflashnet's sessions outlive, and the calls on names and attributes.
 */
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "library_check.h"
#include "names.h"
#include "uapi/flashnet_wire.h"

/* The test sees to it that nothing answers here, and that the node is at MOVED too. */
#define DEAD		"10.0.0.200"
#define MOVED		"10.0.0.9"
#define NAME_LENGTH	250
/* Far enough for the library to reuse the directories that it has opened, and to close some. */
#define DEPTH		180
#define SHALLOW_DEPTH	20
/* Sets of name operations that are in flight at once: far more than a node has credits. */
#define JOBS		40

#define expect_message(text)	expect(!!strstr(flashnet_last_error(), text), 1)

static const char *node;
static struct flashnet_session *session;
static struct flashnet_stat info;

static int connect_with(const char *address, struct flashnet_options options)
{
	options.size = sizeof(options);
	options.transport = getenv("FLASHNET_TRANSPORT");
	options.reconnect_ms = options.reconnect_ms ?: 240000;
	return flashnet_connect(address, &options, &session);
}

static struct flashnet_session *new_session(void)
{
	expect(connect_with(node, (struct flashnet_options){ .connections = 2 }), 0);
	return session;
}

/* Makes a file that holds "data". */
static struct flashnet_file *make_file(const char *path, unsigned int flags, unsigned int mode)
{
	struct flashnet_file *file;

	expect(flashnet_open(session, path, flags, mode, &file), 0);
	expect(flashnet_pwrite(file, "data", 4, 0), 4);
	return file;
}

static int read_data(struct flashnet_file *file)
{
	char text[8];
	ssize_t length = flashnet_pread(file, text, sizeof(text), 0);

	return length < 0 ? (int)length : length != 4 || memcmp(text, "data", 4) != 0;
}

static void start_read(struct flashnet_file *file)
{
	static char text[4];
	const struct flashnet_request read = { FLASHNET_READ, 0, file, 0, text, sizeof(text) };

	expect(flashnet_submit(session, &read, 1), 1);
}

/* Returns the result of that read, or 0 if it takes longer than @timeout_ms. */
static long finish_read(int timeout_ms)
{
	struct flashnet_completion done = {};

	flashnet_reap(session, &done, 1, 1, timeout_ms);
	return done.result;
}

static long mode_of(const char *path)
{
	return flashnet_stat(session, path, &info) ?: (long)info.mode;
}

/* Returns @top, @depth long names and @last, as a path that lasts for one more call. */
static const char *deep(const char *top, int depth, const char *last)
{
	static char paths[2][(DEPTH + 2) * (NAME_LENGTH + 1)];
	static unsigned int turn;
	char *path = paths[turn++ % 2], *end = stpcpy(path, top);

	for (int i = 0; i < depth; i++)
		end += sprintf(end, "/%0*d", NAME_LENGTH, i);
	stpcpy(end, last);
	return path;
}

static void make_deep(const char *top, int depth)
{
	for (int i = 0; i <= depth; i++)
		expect(flashnet_mkdir(session, deep(top, i, ""), 0755), 0);
}

static int replace(const char *path, unsigned int mode, unsigned int flags)
{
	return flashnet_publish(make_file(path, FLASHNET_O_TEMPORARY, mode), NULL, flags);
}

static void check_attributes(void)
{
	struct flashnet_attributes mode = { FLASHNET_SET_MODE, 0600, { 1, 2 } };
	struct flashnet_attributes time = { FLASHNET_SET_MTIME, 0777, { 1000000000, 5 } };
	struct flashnet_file *file, *reader;

	new_session();
	file = make_file("open/attributes", FRESH, 0644);
	expect(flashnet_fsetattr(file, &time), 0);
	expect(mode_of("open/attributes"), 0644);
	expect(flashnet_setattr(session, "open/attributes", &mode), 0);
	expect(mode_of("open/attributes"), 0600);
	expect(info.mtime_sec + info.mtime_nsec, 1000000005);
	expect(flashnet_setattr(session, "fixed", &mode), -EROFS);
	expect(flashnet_open(session, "open/attributes", 0, 0, &reader), 0);
	expect(flashnet_fsetattr(reader, &mode), -EBADF);
	mode.mode = 04755;
	expect(flashnet_fsetattr(file, &mode), -EINVAL);
	time.mtime.nsec = 1000000000;
	expect(flashnet_fsetattr(file, &time), -EINVAL);
	expect(flashnet_fsetattr(file, &(struct flashnet_attributes){ .set = 1U << 31 }), -EINVAL);

	expect(flashnet_reserve(file, 2), 0);
	expect(read_data(file), 0);
	expect(flashnet_reserve(file, SZ_1M), 0);
	expect(flashnet_reserve(file, BIT_ULL(36)), -ENOSPC);
	expect(flashnet_fstat(file, &info), 0);
	expect(info.size, SZ_1M);
	expect(info.allocated >= SZ_1M, 1);

	expect(replace("open/attributes", 0644, 0), 0);
	expect(mode_of("open/attributes"), 0600);
	expect(replace("open/attributes", 0644, FLASHNET_KEEP_MODE), 0);
	expect(mode_of("open/attributes"), 0644);
}

/* ADDRESS is a relay that hides the node's features. */
static void check_old_node(void)
{
	const struct flashnet_attributes mode = { FLASHNET_SET_MODE, 0644 };
	char padded[SZ_16K];

	new_session();
	make_file("open/old", FRESH, 0600);
	expect(flashnet_setattr(session, "open/old", &mode), -EOPNOTSUPP);
	expect_message("release of FlashNet cannot set modes");
	expect(mode_of(deep("open", SHALLOW_DEPTH, "")), -ENAMETOOLONG);
	expect_message("release of FlashNet cannot take paths");
	memset(padded, '/', SZ_4K);
	stpcpy(padded + SZ_4K, "open/./old");
	expect(mode_of(padded), 0600);

	expect(replace("open/old", 0644, 0), 0);
	expect(replace("open/old", 0644, FLASHNET_KEEP_MODE), -EOPNOTSUPP);
	expect_message("release of FlashNet cannot widen");
	expect(mode_of("open/old"), 0600);
	expect(replace("open/new", 0644, FLASHNET_KEEP_MODE), 0);
	expect(mode_of("open/new"), 0644);
}

static void use_every_call(const char *top, int depth)
{
	const struct flashnet_attributes mode = { FLASHNET_SET_MODE, 0640 };
	const struct flashnet_dirent *entry;
	struct flashnet_dir *dir;

	expect(replace(deep(top, depth, "/a"), 0644, 0), 0);
	expect(flashnet_setattr(session, deep(top, depth, "//./a/"), &mode), 0);
	expect(flashnet_rename(session, deep(top, depth, "/a"), "open/up", 0), 0);
	expect(flashnet_rename(session, "open/up", deep(top, depth - 1, "/b"), 0), 0);
	expect(flashnet_rename(session, deep(top, depth - 1, "/b"), deep(top, depth, "/c"), 0), 0);
	expect(flashnet_opendir(session, deep(top, depth, ""), &dir), 0);
	do {
		expect(flashnet_readdir(dir, &entry), 1);
	} while (strcmp(entry->name, "c") != 0);
	expect(entry->stat.mode, 0640);
	flashnet_closedir(dir);

	expect(read_data(make_file(deep(top, depth, "/c"), FLASHNET_O_WRITE, 0)), 0);
	expect(mode_of(deep(top, depth, "/c/d")), -ENOTDIR);
	expect(mode_of(deep(top, depth, "/../c")), -EXDEV);
	expect(flashnet_unlink(session, deep(top, depth, "/c")), 0);
	expect(mode_of(deep(top, depth, "/c")), -ENOENT);
	expect_message("/c: no such file");
}

/* An open directory follows a rename, and a path must not. */
static void rename_above(void)
{
	struct flashnet_session *first = session;

	expect(mode_of(deep("open/deep", DEPTH, "")), 0755);
	expect(flashnet_rename(session, "open/deep", "open/moved", 0), 0);
	expect(mode_of(deep("open/deep", DEPTH, "")), -ENOENT);

	expect(mode_of(deep("open/moved", SHALLOW_DEPTH, "")), 0755);
	expect(flashnet_rename(new_session(), "open/moved", "open/again", 0), 0);
	expect(flashnet_stat(first, deep("open/moved", SHALLOW_DEPTH, ""), &info), -ENOENT);

	expect(flashnet_stat(first, deep("open/again", DEPTH, ""), &info), 0);
	expect(flashnet_rename(session, "open/again", "open/deep", 0), 0);
	usleep(1100000);
	expect(flashnet_stat(first, deep("open/again", DEPTH, ""), &info), -ENOENT);
	flashnet_disconnect(first);
}

static void check_deep(void)
{
	char name[SZ_16K] = "open/";

	new_session();
	make_deep("open/deep", DEPTH);
	/* At the first of these depths, the names cross the limit of one request. */
	use_every_call("open/deep", FLASHNET_MAX_PATH / (NAME_LENGTH + 1));
	use_every_call("open/deep", SHALLOW_DEPTH);
	use_every_call("open/deep", DEPTH);
	rename_above();
	memset(name + 5, 'n', SZ_4K);
	expect(mode_of(name), -ENAMETOOLONG);

	for (int depth = DEPTH; depth >= 0; depth--)
		expect(flashnet_rmdir(session, deep("open/deep", depth, "")), 0);
}

/* The test ends the connections. Then no call is made for longer than a node waits unasked. */
static void check_pause(void)
{
	struct flashnet_file *temporary, *buried, *replaced, *removed, *named;
	struct flashnet_session *patient = new_session();

	make_deep("open/paused", SHALLOW_DEPTH);
	temporary = make_file("open/temporary", FLASHNET_O_TEMPORARY, 0644);
	buried = make_file(deep("open/paused", SHALLOW_DEPTH, "/f"), FLASHNET_O_TEMPORARY, 0644);
	replaced = make_file("open/replaced", FRESH, 0644);
	expect(replace("open/replaced", 0644, 0), 0);
	removed = make_file("open/removed", FRESH, 0644);
	expect(flashnet_unlink(session, "open/removed"), 0);
	expect(connect_with(node, (struct flashnet_options){ .reconnect_ms = 5000 }), 0);
	named = make_file("open/named", FRESH, 0644);

	let_the_test_act();
	/* This begins to reconnect, and the pause must not count as time spent on that. */
	start_read(named);
	sleep(11);
	expect(finish_read(-1), 4);
	flashnet_disconnect(session);

	session = patient;
	expect(read_data(temporary) ?: read_data(replaced) ?: read_data(removed), 0);
	expect(flashnet_publish(temporary, NULL, 0), 0);
	expect(flashnet_publish(buried, NULL, 0), 0);
	expect(mode_of(deep("open/paused", SHALLOW_DEPTH, "/f")), 0644);
}

/* What an operation should give, until it has. Then it is INT_MAX, which none gives. */
static int wanted[8 * JOBS];
static unsigned int posted;

static void post(struct name_op *op, int result)
{
	wanted[posted] = result;
	expect(name_op_post(op, &wanted[posted++]), 0);
}

static void reap_posted(void)
{
	struct flashnet_completion done;

	for (; posted; posted--) {
		expect(flashnet_reap(session, &done, 1, 1, -1), 1);
		expect(done.result, *(int *)done.context);
		*(int *)done.context = INT_MAX;
	}
	expect(flashnet_reap(session, &done, 1, 1, -1), 0);
}

/* Every fifth job has paths that are too long for one request. */
static const char *job_path(int job, const char *name)
{
	char last[32];

	snprintf(last, sizeof(last), "/job%d%s", job, name);
	return deep("open/jobs", job % 5 ? 0 : SHALLOW_DEPTH, last);
}

/* The test ends the connections while one thread has many name operations in flight. */
static void check_in_flight(void)
{
	const unsigned int exclusive = FLASHNET_O_WRITE | FLASHNET_O_CREATE | FLASHNET_O_EXCLUSIVE;
	struct flashnet_file *files[JOBS], *temporaries[JOBS];
	static struct flashnet_stat infos[JOBS];
	struct flashnet_extent extents[JOBS];

	new_session();
	make_deep("open/jobs", SHALLOW_DEPTH);
	for (int job = 1; job <= JOBS; job++) {
		post(start_mkdir(session, job_path(job, ""), 0750), 0);
		post(start_mkdir(session, job_path(job, ""), 0700), -EEXIST);
		post(start_open(session, job_path(job, "/a"), exclusive, 0644, &files[job - 1]), 0);
		post(start_open(session, job_path(job, "/b"), FLASHNET_O_TEMPORARY, 0600,
				&temporaries[job - 1]), 0);
		post(start_mkdir(session, job_path(job, "/c"), 0700), 0);
		post(start_rename(session, job_path(job, "/c"), job_path(job, "/d"), 0), 0);
		post(start_rmdir(session, job_path(job, "/d")), 0);
		post(start_unlink(session, job_path(job, "/d")), -ENOENT);
	}
	let_the_test_act();
	reap_posted();

	for (int i = 0; i < JOBS; i++) {
		expect(flashnet_pwrite(files[i], "data", 4, 0), 4);
		post(start_extents(files[i], 0, &extents[i], 1), 1);
		post(start_truncate(temporaries[i], i), 0);
		post(start_publish(temporaries[i], NULL, 0), 0);
		post(start_stat(session, job_path(i + 1, "/b"), &infos[i]), 0);
	}
	reap_posted();
	for (int i = 0; i < JOBS; i++) {
		expect(infos[i].size, i);
		post(start_close(files[i]), 0);
		post(start_close(temporaries[i]), 0);
	}
	reap_posted();
}

/* The export "locked" needs the secret in the file "key". The test ends the connection. */
static void check_secret(void)
{
	struct flashnet_file *file;

	expect(connect_with(node, (struct flashnet_options){ .key_file = "key" }), 0);
	file = make_file("locked/file", FLASHNET_O_TEMPORARY, 0644);
	let_the_test_act();
	expect(flashnet_publish(file, NULL, 0), 0);
	expect(read_data(file), 0);
}

/* The node keeps nothing of the connections that the test ends. */
static void check_forgotten(void)
{
	struct flashnet_file *temporary, *buried;

	new_session();
	make_deep("open/forgotten", SHALLOW_DEPTH);
	temporary = make_file("open/lost", FLASHNET_O_TEMPORARY, 0644);
	buried = make_file(deep("open/forgotten", SHALLOW_DEPTH, "/f"), FRESH, 0644);
	let_the_test_act();
	expect(flashnet_mkdir(session, "open/forgotten/once", 0755), 0);
	expect(read_data(buried), 0);
	expect(read_data(temporary), -ESTALE);
	expect_message("waits only 0 s");
}

/* The same, and the export is away until some time after the pause. */
static void check_late_export(void)
{
	expect(flashnet_stat(new_session(), "open", &info), 0);
	let_the_test_act();
	expect(flashnet_mkdir(session, "open/late", 0755), 0);
}

/* Ends sessions whose connections are lost, idle and busy. The test sees their files go. */
static void check_leaving(void)
{
	new_session();
	make_file("open/left", FLASHNET_O_TEMPORARY, 0644);
	let_the_test_act();
	flashnet_disconnect(session);

	new_session();
	make_file("open/left", FLASHNET_O_TEMPORARY, 0644);
	flashnet_disconnect(session);

	new_session();
	start_read(make_file("open/left", FLASHNET_O_TEMPORARY, 0644));
}

/* The test sees that the parent needs no new connection. */
static void check_fork(void)
{
	struct flashnet_file *file;
	int status;

	new_session();
	file = make_file("open/forked", FLASHNET_O_TEMPORARY, 0644);
	start_read(file);
	if (!fork()) {
		expect(read_data(file), -EBADF);
		expect_message("forked child");
		expect(mode_of("open"), -EBADF);
		expect(flashnet_close(file), 0);
		flashnet_disconnect(session);
		/* The RDMA device stays the parent's. */
		unsetenv("FLASHNET_TRANSPORT");
		expect(flashnet_stat(new_session(), "open", &info), 0);
		flashnet_disconnect(session);
		_exit(0);
	}
	wait(&status);
	expect(status, 0);
	expect(finish_read(-1), 4);
	expect(flashnet_publish(file, NULL, 0), 0);
}

static void name_node(const char *first, const char *second)
{
	FILE *hosts = fopen("hosts", "w");

	if (!hosts || fprintf(hosts, "%s store\n%s store\n", first, second) < 0 || fclose(hosts))
		err(2, "hosts");
}

/* The test ends the connections. An attempt at DEAD would outlast each limit here. */
static void check_moved(void)
{
	const struct flashnet_options options = {
		.flags = FLASHNET_RETRY_CONNECT, .connections = 2, .reconnect_ms = 9000,
	};
	struct flashnet_file *file;

	name_node(DEAD, node);
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("hosts", "/etc/hosts", NULL, MS_BIND, NULL) || setenv("RESOLV_MULTI", "on", 1))
		err(2, "cannot replace /etc/hosts");
	expect(connect_with("store", options), 0);
	file = make_file("open/moving", FLASHNET_O_TEMPORARY, 0644);

	name_node(DEAD, DEAD);
	let_the_test_act();
	start_read(file);
	expect(finish_read(500), 0);
	name_node(DEAD, MOVED);
	expect(finish_read(-1), 4);
}

/* Nothing listens at ADDRESS until some time after the pause. */
static void check_retry(void)
{
	struct flashnet_options options = { .reconnect_ms = 300 };

	expect(connect_with(node, (struct flashnet_options){}), -ECONNREFUSED);
	options.flags = FLASHNET_RETRY_CONNECT;
	expect(connect_with(node, options), -ECONNREFUSED);
	options.timeout_ms = 3600000;
	expect(connect_with(DEAD, options), -ETIMEDOUT);
	let_the_test_act();
	options.reconnect_ms = 240000;
	expect(connect_with(node, options), 0);
	expect(mode_of("open") < 0, 0);
}

int main(int argc, char **argv)
{
	static const struct check checks[] = {
		{ "attributes", check_attributes }, { "old-node", check_old_node },
		{ "deep", check_deep }, { "pause", check_pause }, { "forgotten", check_forgotten },
		{ "late-export", check_late_export }, { "leaving", check_leaving },
		{ "fork", check_fork }, { "moved", check_moved }, { "retry", check_retry },
		{ "secret", check_secret }, { "in-flight", check_in_flight },
	};
	const struct check *check = choose_check(argc, argv, checks, ARRAY_SIZE(checks));

	node = argv[1];
	check->run();
	flashnet_disconnect(session);
	return 0;
}
