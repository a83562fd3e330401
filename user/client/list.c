// SPDX-License-Identifier: GPL-2.0-only
/* flashnet ls and stat. */
#include <inttypes.h>
#include <time.h>

#include "client.h"

#define TIME_SIZE	64

static const struct kind {
	char letter;
	const char *name;
} kinds[] = {
	[FLASHNET_FILE]		= { '-', "file" },
	[FLASHNET_DIRECTORY]	= { 'd', "directory" },
	[FLASHNET_SYMLINK]	= { 'l', "symlink" },
	[FLASHNET_SPECIAL]	= { '?', "special" },
};

static const char *format_time(char *text, const struct flashnet_stat *stat, bool exact)
{
	time_t seconds = stat->mtime_sec;
	struct tm local;

	if (!localtime_r(&seconds, &local))
		return "?";
	strftime(text, TIME_SIZE, exact ? "%F %T %z" : "%F %R", &local);
	return text;
}

static struct json_object *to_json(const char *name, const struct flashnet_stat *stat)
{
	struct json_object *object = must(json_object_new_object());
	char mode[sizeof("07777")], volume[sizeof("0123456789abcdef")];

	snprintf(mode, sizeof(mode), "%04o", stat->mode & 07777);
	snprintf(volume, sizeof(volume), "%016" PRIx64, stat->volume);
	json_object_object_add(object, "name", json_name(name));
	json_object_object_add(object, "type", json_object_new_string(kinds[stat->kind].name));
	json_object_object_add(object, "size", json_object_new_uint64(stat->size));
	json_object_object_add(object, "allocated", json_object_new_uint64(stat->allocated));
	json_object_object_add(object, "mode", json_object_new_string(mode));
	json_object_object_add(object, "writable",
			       json_object_new_boolean(!!(stat->flags & FLASHNET_STAT_WRITABLE)));
	json_object_object_add(object, "mtime", json_object_new_int64(stat->mtime_sec));
	json_object_object_add(object, "mtime_nsec", json_object_new_int64(stat->mtime_nsec));
	json_object_object_add(object, "change", json_object_new_uint64(stat->change));
	json_object_object_add(object, "volume", json_object_new_string(volume));
	json_object_object_add(object, "inode", json_object_new_uint64(stat->inode));
	json_object_object_add(object, "generation", json_object_new_uint64(stat->generation));
	return object;
}

static void print_details(const struct flashnet_stat *stat, int size_width)
{
	char time[TIME_SIZE];

	putchar(kinds[stat->kind].letter);
	for (int bit = 8; bit >= 0; bit--)
		putchar(stat->mode & 1U << bit ? "xwr"[bit % 3] : '-');
	printf(" %s %*" PRIu64 " %s ", stat->flags & FLASHNET_STAT_WRITABLE ? "rw" : "ro",
	       size_width, stat->size, format_time(time, stat, false));
}

/* Names are shown without their first @skip bytes. */
static void print_lines(const struct item *items, size_t count, size_t skip)
{
	int size_width = 0;

	for (size_t i = 0; i < count; i++)
		size_width = MAX(size_width, snprintf(NULL, 0, "%" PRIu64, items[i].stat.size));
	for (size_t i = 0; i < count; i++) {
		if (settings.long_listing)
			print_details(&items[i].stat, size_width);
		print_name(stdout, items[i].remote + skip);
		putchar('\n');
	}
}

static void print_items(const struct item *items, size_t count, size_t skip)
{
	struct json_object *array;

	if (!settings.json) {
		print_lines(items, count, skip);
		return;
	}
	array = must(json_object_new_array());
	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, to_json(items[i].remote + skip, &items[i].stat));
	print_json(array);
}

static int compare_items(const void *a, const void *b)
{
	return strcmp(((const struct item *)a)->remote, ((const struct item *)b)->remote);
}

static int list(struct worker *worker, const char *path, void *unused)
{
	size_t length = strlen(path);
	struct flashnet_stat stat;
	struct tree tree = {};
	int err = worker_report(worker, worker_stat(worker, path, &stat));

	if (err)
		return err;
	tree_add(&tree, must(strdup(path)), NULL, &stat);
	if (stat.kind == FLASHNET_DIRECTORY) {
		err = settings.recursive ? tree_expand(&tree, worker) :
		      worker_report(worker, tree_add_children(&tree, worker, 0));
		qsort(tree.items + 1, tree.count - 1, sizeof(*tree.items), compare_items);
		if (!err || tree.count > 1)
			print_items(tree.items + 1, tree.count - 1,
				    length + (length && path[length - 1] != '/'));
	} else {
		print_items(tree.items, 1, 0);
	}
	tree_free(&tree);
	return err;
}

int command_ls(int count, char **operands)
{
	return visit_remotes(count, operands, list, NULL);
}

static int describe(struct worker *worker, const char *path, void *unused)
{
	struct flashnet_stat stat;
	char time[TIME_SIZE];
	int err = worker_report(worker, worker_stat(worker, path, &stat));

	if (err)
		return err;
	if (settings.json) {
		print_json(to_json(path, &stat));
		return 0;
	}
	printf("name:       ");
	print_name(stdout, path);
	printf("\ntype:       %s\n", kinds[stat.kind].name);
	printf("size:       %" PRIu64 "\n", stat.size);
	printf("allocated:  %" PRIu64 "\n", stat.allocated);
	printf("mode:       %04o\n", stat.mode);
	printf("export:     %s\n", stat.flags & FLASHNET_STAT_WRITABLE ? "writable" : "read-only");
	printf("modified:   %s\n", format_time(time, &stat, true));
	printf("change:     %" PRIu64 "\n", stat.change);
	printf("id:         %016" PRIx64 ":%" PRIu64 ":%" PRIu64 "\n", stat.volume, stat.inode,
	       stat.generation);
	return 0;
}

int command_stat(int count, char **operands)
{
	return visit_remotes(count, operands, describe, NULL);
}
