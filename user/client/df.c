// SPDX-License-Identifier: GPL-2.0-only
/* flashnet df. */
#include "client.h"
#include "json_build.h"

#define ROW	"%14s %14s %14s %4s  "

struct table {
	struct json_object *array;	/* for --json */
	bool has_heading;
};

static void add_object(struct table *table, const char *name, const struct flashnet_statfs *space)
{
	struct json_object *object = new_object();

	set_value(object, "name", json_name(name));
	set_number(object, "bytes", space->bytes);
	set_number(object, "used_bytes", space->bytes - space->free_bytes);
	set_number(object, "free_bytes", space->free_bytes);
	set_number(object, "files", space->files);
	set_number(object, "free_files", space->free_files);
	append(table->array, object);
}

static void print_row(struct table *table, const char *name, const struct flashnet_statfs *space)
{
	char size[TEXT_SIZE], used[TEXT_SIZE], available[TEXT_SIZE], share[TEXT_SIZE];
	double free_share = (double)space->free_bytes / (double)MAX(space->bytes, 1);

	if (!table->has_heading)
		printf(ROW "NAME\n", "SIZE", "USED", "AVAILABLE", "USE");
	table->has_heading = true;
	snprintf(share, sizeof(share), "%d%%", 100 - (int)(100 * free_share));
	printf(ROW, format_size(size, space->bytes),
	       format_size(used, space->bytes - space->free_bytes),
	       format_size(available, space->free_bytes), share);
	print_name(stdout, name);
	putchar('\n');
}

static int show_space(struct worker *worker, const char *path, struct table *table)
{
	struct flashnet_statfs space;
	int err = worker_check(worker, flashnet_statfs(worker->session, path, &space));
	char *name;

	if (err)
		return worker_report(worker, err);
	space.free_bytes = MIN(space.free_bytes, space.bytes);
	name = path_join(worker->address, path);
	(table->array ? add_object : print_row)(table, name, &space);
	free(name);
	return 0;
}

static void add_export(void *exports, const char *name, const struct flashnet_stat *stat)
{
	paths_add(exports, must(strdup(name)));
}

/* A node stands for all its exports. */
static int df_one(struct worker *worker, const char *path, void *table)
{
	struct paths exports = {};
	int result;

	if (*path)
		return show_space(worker, path, table);
	result = worker_report(worker, node_list(worker, path, add_export, &exports));
	for (size_t i = 0; i < exports.count && !worker->lost; i++)
		result = show_space(worker, exports.each[i], table) ?: result;
	paths_clear(&exports);
	return result;
}

int command_df(int count, char **operands)
{
	struct table table = { settings.json ? new_array() : NULL };
	int result = visit_remotes(count, operands, &(struct visitor){ df_one, NULL, &table });

	if (table.array)
		print_json(table.array);
	return result;
}
