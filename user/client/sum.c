// SPDX-License-Identifier: GPL-2.0-only
/* flashnet sum. */
#include "client.h"
#include "json_build.h"
#include "side/side.h"

/* @sums is the array for --json, or NULL. */
static void print_sum(struct json_object *sums, const char *name, uint32_t crc, uint64_t size)
{
	char digits[sizeof("01234567")];
	struct json_object *object;

	snprintf(digits, sizeof(digits), "%08x", crc);
	if (!sums) {
		printf("%s  ", digits);
		print_name(stdout, name);
		putchar('\n');
		return;
	}
	object = new_object();
	set_value(object, "name", json_name(name));
	set_text(object, "crc32c", digits);
	set_number(object, "size", size);
	append(sums, object);
}

static int sum_remote(struct worker *worker, const char *path, void *sums)
{
	struct flashnet_task task = { .type = FLASHNET_TASK_CHECKSUM };
	char *shown = path_join(worker->address, path), *real = NULL;
	int err = settings.dereference || means_directory(path) ?
		  node_examine_source(worker, path, &real, &task.stat) : 0;

	task.path = real ?: path;
	err = err ?: side_do(worker, &node_side, &task);
	if (!err)
		print_sum(sums, shown, (uint32_t)task.result, task.stat.size);
	free(real);
	free(shown);
	return worker_report(worker, err);
}

static int sum_local(const char *path, struct json_object *sums)
{
	bool is_input = !strcmp(path, "-");
	int fd = is_input ? STDIN_FILENO : open_path(path, O_RDONLY);
	struct worker worker = {};
	uint32_t crc = 0;
	int64_t size = fd < 0 ? worker_fail_local(&worker, secret_unless_generated(path)) :
				local_sum(&worker, fd, path, -1, INT64_MAX, &crc);

	if (fd >= 0 && !is_input)
		close(fd);
	if (size >= 0)
		print_sum(sums, path, crc, size);
	size = worker_report(&worker, (int)MIN(size, 0));
	worker_stop(&worker);
	return (int)size;
}

int command_sum(int count, char **operands)
{
	struct json_object *sums = settings.json ? new_array() : NULL;
	const struct visitor visitor = { sum_remote, NULL, sums, .expands = true };
	int result = 0;

	for (int i = 0, remotes; i < count; i += remotes ?: 1) {
		for (remotes = 0; i + remotes < count && names_a_remote(operands[i + remotes]);)
			remotes++;
		result = (remotes ? visit_remotes(remotes, operands + i, &visitor) :
				    sum_local(operands[i], sums)) ?: result;
	}
	if (sums)
		print_json(sums);
	return result;
}
