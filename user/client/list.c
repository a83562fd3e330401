// SPDX-License-Identifier: GPL-2.0-only
/* flashnet ls and stat. */
#include <inttypes.h>
#include <time.h>

#include "client.h"

#define TIME_SIZE	64
#define TREE_SIZE_WIDTH	12	/* a tree is printed before its largest file is known */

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

/* One step of a listing: it prints the line of @item, or the lines of all that is @below it. */
struct step {
	struct item *item;
	bool below;
};

/*
 * A directory that is being listed. Only the directories that lead to the current line are in
 * memory.
 */
struct level {
	struct level *up;
	struct tree entries;
	struct step *steps;
	size_t count, next;
};

struct listing {
	struct level *level;
	size_t skip;		/* bytes at the start of each path that are not shown */
	size_t printed;
	int size_width;
	int result;
};

static void print_item(struct listing *listing, const struct item *item)
{
	char *path = item_remote_path(item);

	if (settings.json) {
		struct json_object *object = to_json(path + listing->skip, &item->stat);

		putchar(listing->printed ? ',' : '[');
		print_json_element(object);
		json_object_put(object);
	} else {
		if (settings.long_listing)
			print_details(&item->stat, listing->size_width);
		print_name(stdout, path + listing->skip);
		putchar('\n');
	}
	listing->printed++;
	free(path);
}

/* What is below an entry sorts as its name and a slash, so whole paths come out in order. */
static int compare_steps(const void *first, const void *second)
{
	const struct step *a = first, *b = second;
	const unsigned char *x = (void *)a->item->name, *y = (void *)b->item->name;

	for (; *x && *x == *y; x++)
		y++;
	return (*x ?: a->below * '/') - (*y ?: b->below * '/');
}

static void enter(struct worker *worker, struct listing *listing, struct item *directory)
{
	struct level *level = must(calloc(1, sizeof(*level)));
	struct tree *entries = &level->entries;

	fflush(stdout);
	listing->result = worker_report(worker, tree_list_remote(worker, entries, directory)) ?:
			  listing->result;
	level->steps = must(calloc(2 * entries->count + 1, sizeof(*level->steps)));
	for (size_t i = 0; i < entries->count; i++) {
		struct item *item = entries->items[i];
		int width = snprintf(NULL, 0, "%" PRIu64, item->stat.size);

		listing->size_width = MAX(listing->size_width, width);
		level->steps[level->count++] = (struct step){ item, false };
		if (settings.recursive && is_directory(item))
			level->steps[level->count++] = (struct step){ item, true };
	}
	qsort(level->steps, level->count, sizeof(*level->steps), compare_steps);
	level->up = listing->level;
	listing->level = level;
}

static void leave(struct listing *listing)
{
	struct level *level = listing->level;

	listing->level = level->up;
	tree_clear(&level->entries);
	free(level->steps);
	free(level);
}

static void print_directory(struct worker *worker, struct listing *listing, struct item *top)
{
	size_t length = strlen(top->name);

	listing->skip = length + (length && top->name[length - 1] != '/');
	listing->size_width = settings.recursive ? TREE_SIZE_WIDTH : 0;
	enter(worker, listing, top);
	while (listing->level) {
		struct level *level = listing->level;
		const struct step *step = &level->steps[level->next];

		if (level->next++ == level->count || worker->lost || ferror(stdout))
			leave(listing);
		else if (step->below)
			enter(worker, listing, step->item);
		else
			print_item(listing, step->item);
	}
}

static int list(struct worker *worker, const char *path, void *unused)
{
	struct listing listing = {};
	struct flashnet_stat stat;
	struct tree tree = {};
	struct item *top;
	int err = worker_report(worker, node_stat(worker, path, &stat));

	if (err)
		return err;
	top = tree_add(&tree, NULL, path, &stat);
	if (is_directory(top))
		print_directory(worker, &listing, top);
	else
		print_item(&listing, top);
	if (settings.json && (listing.printed || !listing.result))
		puts(listing.printed ? "\n]" : "[]");
	tree_clear(&tree);
	return listing.result;
}

int command_ls(int count, char **operands)
{
	return visit_remotes(count, operands, &(struct visitor){ list });
}

static int describe(struct worker *worker, const char *path, void *unused)
{
	struct flashnet_stat stat;
	char time[TIME_SIZE];
	int err = worker_report(worker, node_stat(worker, path, &stat));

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
	return visit_remotes(count, operands, &(struct visitor){ describe });
}
