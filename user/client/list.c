// SPDX-License-Identifier: GPL-2.0-only
/* flashnet ls and stat. */
#include <inttypes.h>
#include <time.h>

#include "client.h"
#include "command.h"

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
	char time[TIME_SIZE], size[TEXT_SIZE];

	putchar(S_ISFIFO(stat->format) ? 'p' : S_ISSOCK(stat->format) ? 's' : kinds[stat->kind].letter);
	for (int bit = 8; bit >= 0; bit--)
		putchar(stat->mode & 1U << bit ? "xwr"[bit % 3] : '-');
	printf(" %s %*s %s ", stat->flags & FLASHNET_STAT_WRITABLE ? "rw" : "ro",
	       size_width, format_size(size, stat->size), format_time(time, stat, false));
}

/* One step of a listing: it prints the line of an entry, or the lines of all that is @below it. */
struct step {
	char *name;
	struct flashnet_stat stat;
	bool below;
};

/*
 * A directory that is being listed. Only the directories that lead to the current line are in
 * memory.
 */
struct level {
	struct level *up;
	struct item *directory;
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

static void print_entry(struct listing *listing, const char *name, const struct flashnet_stat *stat)
{
	if (settings.json) {
		struct json_object *object = to_json(name, stat);

		putchar(listing->printed ? ',' : '[');
		print_json_element(object);
		json_object_put(object);
	} else {
		if (settings.long_listing)
			print_details(stat, listing->size_width);
		print_name(stdout, name);
		putchar('\n');
	}
	listing->printed++;
}

static void print_step(struct listing *listing, const struct step *step)
{
	char *directory = item_source(listing->level->directory);
	char *path = path_join(directory, step->name);

	print_entry(listing, path + listing->skip, &step->stat);
	free(path);
	free(directory);
}

/* What is below an entry sorts as its name and a slash, so whole paths come out in order. */
static int compare_steps(const void *first, const void *second)
{
	const struct step *a = first, *b = second;
	const unsigned char *x = (void *)a->name, *y = (void *)b->name;

	for (; *x && *x == *y; x++)
		y++;
	return (*x ?: a->below * '/') - (*y ?: b->below * '/');
}

static void add_step(struct level *level, const char *name, const struct flashnet_stat *stat,
		     bool below)
{
	if (powerof2(level->count))
		level->steps = must(reallocarray(level->steps, 2 * level->count + 1,
						 sizeof(*level->steps)));
	level->steps[level->count++] = (struct step){ must(strdup(name)), *stat, below };
}

static void add_entry(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct listing *listing = context;
	char size[TEXT_SIZE];

	listing->size_width = MAX(listing->size_width, (int)strlen(format_size(size, stat->size)));
	add_step(listing->level, name, stat, false);
	if (settings.recursive && stat->kind == FLASHNET_DIRECTORY)
		add_step(listing->level, name, stat, true);
}

/* Takes over @directory. */
static void enter(struct worker *worker, struct listing *listing, struct item *directory)
{
	struct level *level = must(calloc(1, sizeof(*level)));
	char *path = item_source(directory);

	*level = (struct level){ listing->level, directory };
	listing->level = level;
	fflush(stdout);
	listing->result = worker_report(worker, node_list(worker, path, add_entry, listing)) ?:
			  listing->result;
	if (level->count)
		qsort(level->steps, level->count, sizeof(*level->steps), compare_steps);
	free(path);
}

static void leave(struct listing *listing)
{
	struct level *level = listing->level;

	listing->level = level->up;
	while (level->count)
		free(level->steps[--level->count].name);
	free(level->steps);
	item_free(level->directory);
	free(level);
}

static void print_directory(struct worker *worker, struct listing *listing, const char *path,
			    const struct flashnet_stat *stat)
{
	enter(worker, listing, item_new_operand(path, NULL, stat));
	while (listing->level) {
		struct level *level = listing->level;
		const struct step *step = level->next < level->count ? &level->steps[level->next++] :
								       NULL;

		if (!step || worker->lost || ferror(stdout))
			leave(listing);
		else if (step->below)
			enter(worker, listing, item_new(level->directory, step->name,
							facts_of(&step->stat)));
		else
			print_step(listing, step);
	}
}

/* The matches of a pattern are listed themselves, by their whole paths. */
static void list_one(struct worker *worker, struct listing *listing, const char *path, bool matched)
{
	size_t length = strlen(path);
	struct flashnet_stat stat;
	int err = worker_report(worker, node_stat(worker, path, &stat));

	listing->result = err ?: listing->result;
	if (err)
		return;
	if (matched || stat.kind != FLASHNET_DIRECTORY)
		print_entry(listing, path, &stat);
	if (stat.kind != FLASHNET_DIRECTORY || (matched && !settings.recursive))
		return;
	listing->skip = matched ? 0 : length + (length && path[length - 1] != '/');
	print_directory(worker, listing, path, &stat);
}

static int list(struct worker *worker, const char *path, void *unused)
{
	struct paths matches;
	struct listing listing = { .result = expand_operand(worker, path, false, &matches) };

	if (settings.recursive || matches.count > 1)
		listing.size_width = TREE_SIZE_WIDTH;
	for (size_t i = 0; i < matches.count && !worker->lost; i++)
		list_one(worker, &listing, matches.each[i], strcmp(matches.each[i], path));
	if (settings.json && (listing.printed || !listing.result))
		puts(listing.printed ? "\n]" : "[]");
	paths_clear(&matches);
	return listing.result;
}

int command_ls(int count, char **operands)
{
	if (settings.human && !settings.long_listing)
		usage_error("ls shows sizes only with --long, so --human-readable needs that");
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
