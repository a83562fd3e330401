// SPDX-License-Identifier: GPL-2.0-only
/* Finding the mounted pool that the user names, and following the work on its drives. */
#include <fcntl.h>
#include <unistd.h>

#include "ctl.h"

#define POLL_MICROSECONDS	100000
#define TERMINAL_SECONDS	0.2
#define LOG_SECONDS		10

static struct json_object *find_by_uuid(const char *uuid)
{
	struct json_object *pools = sample_pools(), *pool, *found = NULL;

	for_each_item(pool, pools)
		if (!found && !strcasecmp(get_text(pool, "uuid"), uuid))
			found = json_object_get(pool);
	json_object_put(pools);
	if (!found)
		fail(-ENOENT, "no mounted pool has the UUID %s", quotable_name(uuid));
	return found;
}

/* @name is UUID=..., or a directory of the pool. Returns a sample of it, or NULL. */
struct json_object *pool_find(const char *name)
{
	struct json_object *pool;
	struct stat status;

	if (!strncmp(name, "UUID=", 5))
		return find_by_uuid(name + 5);
	if (stat(name, &status)) {
		fail_path(name);
		return NULL;
	}
	pool = sample_pool_of(status.st_dev);
	if (!pool)
		fail(-ENOTTY, "%s is not on contigfs", name);
	return pool;
}

/* Returns a descriptor that takes the pool's ioctls. */
int pool_open(struct json_object *pool)
{
	const char *mount = get_text(pool, "mount");
	int fd;

	if (!mount)
		return fail(-ENOENT, "the pool %s is mounted where it cannot be seen from here",
			    get_text(pool, "uuid"));
	fd = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? fail_path(mount) : fd;
}

void print_task(FILE *out, struct json_object *pool)
{
	char done[TEXT_SIZE], size[TEXT_SIZE];

	fputs(get_text(pool, "task.name"), out);
	if (get_number(pool, "task.size"))
		fprintf(out, ", at %s of %s",
			format_bytes(done, (double)get_number(pool, "task.done")),
			format_bytes(size, (double)get_number(pool, "task.size")));
	if (get_flag(pool, "task.paused"))
		fputs("; paused", out);
	if (get_flag(pool, "task.blocked"))
		fprintf(out, "; WAITING: %s", get_text(pool, "task.obstacle"));
}

static void show_progress(struct json_object *pool, double *due)
{
	bool terminal = isatty(STDERR_FILENO);

	if (clock_seconds() < *due)
		return;
	*due = clock_seconds() + (terminal ? TERMINAL_SECONDS : LOG_SECONDS);
	fputs(terminal ? "\r\033[K" : "", stderr);
	print_task(stderr, pool);
	fputs(terminal ? "" : "\n", stderr);
}

/* Returns 1 while the work goes on, 0 once it is done, or an error if it has come to a halt. */
static int judge(struct json_object *pool)
{
	if (!pool)
		return fail(-ENOENT, "the pool was unmounted; the work goes on at the next mount");
	if (get_flag(pool, "failed"))
		return fail(-EIO, "the pool has failed: %s", get_text(pool, "error"));
	if (!get_flag(pool, "task.active"))
		return 0;
	if (get_flag(pool, "task.blocked"))
		return fail(-EAGAIN, "the work has to wait: %s", get_text(pool, "task.obstacle"));
	if (get_flag(pool, "task.paused"))
		return fail(-EAGAIN, "the work is paused; 'flashnet-ctl pool resume' continues it");
	if (get_flag(pool, "read_only") && !get_flag(pool, "frozen"))
		return fail(-EROFS, "the pool is read-only; the work goes on once it is writable");
	return 1;
}

/* It holds nothing open meanwhile, so the pool can be unmounted. */
int pool_await(struct json_object *pool)
{
	double due = clock_seconds() + 1;
	int result;

	do {
		struct json_object *now;

		usleep(POLL_MICROSECONDS);
		now = find_by_uuid(get_text(pool, "uuid"));
		result = judge(now);
		if (result > 0)
			show_progress(now, &due);
		json_object_put(now);
	} while (result > 0);
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
	return result;
}
