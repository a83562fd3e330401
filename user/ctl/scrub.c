// SPDX-License-Identifier: GPL-2.0-only
/*
 * flashnet-ctl scrub. The kernel reports damage by inode number, and a walk of the mount finds the
 * paths.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ctl.h"
#include "uapi/contigfs_ioctl.h"

#define BLOCK_BYTES		4096
#define TERMINAL_SECONDS	0.2
#define LOG_SECONDS		10

struct damage {
	uint64_t first_ino, end_ino;
	struct contigfs_scrub_step step;
	bool named;
};

struct findings {
	struct damage *list;
	size_t count, room;
	struct json_object *rows;
};

static void show_progress(const struct contigfs_scrub_step *step, double *due)
{
	char checked[TEXT_SIZE], total[TEXT_SIZE];
	bool terminal = isatty(STDERR_FILENO);

	if (step->done && terminal)
		fputs("\r\033[K", stderr);
	if (step->done || clock_seconds() < *due)
		return;
	*due = clock_seconds() + (terminal ? TERMINAL_SECONDS : LOG_SECONDS);
	fprintf(stderr, terminal ? "\r\033[KChecked %s of %s" : "Checked %s of %s\n",
		format_bytes(checked, (double)step->checked * BLOCK_BYTES),
		format_bytes(total, (double)MAX(step->total, step->checked) * BLOCK_BYTES));
}

/* Sleeps until --limit allows what has been checked since @start. */
static void keep_to_limit(const struct contigfs_scrub_step *step, double start)
{
	double early;

	if (!settings.limit || step->done)
		return;
	early = start + (double)step->checked * BLOCK_BYTES / (double)settings.limit -
		clock_seconds();
	if (early > 0)
		nanosleep(&(struct timespec){ (time_t)early,
					      (long)((early - (double)(time_t)early) * 1e9) },
			  NULL);
}

static bool spans_inodes(const struct damage *damage)
{
	return damage->step.damage == CONTIGFS_DAMAGE_INODES;
}

static bool continues(const struct damage *last, const struct contigfs_scrub_step *step)
{
	if (last->step.damage != step->damage)
		return false;
	if (spans_inodes(last))
		return last->end_ino == step->ino;
	return last->step.ino == step->ino && (step->damage != CONTIGFS_DAMAGE_DATA ||
					       last->step.block + last->step.count == step->block);
}

static void add_damage(struct findings *findings, const struct contigfs_scrub_step *step)
{
	struct damage *last;

	if (findings->count && continues(&findings->list[findings->count - 1], step)) {
		last = &findings->list[findings->count - 1];
		last->step.count += step->count;
	} else {
		if (findings->count == findings->room) {
			findings->room = 2 * findings->room + 16;
			findings->list = must(reallocarray(findings->list, findings->room,
							   sizeof(*last)));
		}
		last = &findings->list[findings->count++];
		*last = (struct damage){ .first_ino = step->ino, .step = *step };
	}
	last->end_ino = last->first_ino + (spans_inodes(last) ? last->step.count : 1);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Damage to single inodes sorts first. Damage to spans of inodes, which never overlap, follows. */
static int compare_damage(const void *left, const void *right)
{
	const struct damage *a = left, *b = right;

	return compare_numbers(spans_inodes(a), spans_inodes(b)) ?:
	       compare_numbers(a->first_ino, b->first_ino) ?:
	       compare_numbers(a->step.damage, b->step.damage) ?:
	       compare_numbers(a->step.block, b->step.block);
}

/*
 * Returns the index of the first damage that does not end before @ino, among either the @spans of
 * inodes or the single ones.
 */
static size_t search(const struct findings *findings, bool spans, uint64_t ino)
{
	size_t low = 0, high = findings->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct damage *damage = &findings->list[middle];

		if (spans_inodes(damage) == spans ? damage->end_ino <= ino : spans)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_row(struct findings *findings, struct damage *damage, uint64_t ino,
		    const char *path)
{
	static const char * const parts[] = {
		[CONTIGFS_DAMAGE_DATA] = "data",
		[CONTIGFS_DAMAGE_DIRECTORY] = "directory",
		[CONTIGFS_DAMAGE_SYMLINK] = "symlink",
		[CONTIGFS_DAMAGE_XATTRS] = "xattrs",
		[CONTIGFS_DAMAGE_INODES] = "inode",
	};
	const struct contigfs_scrub_step *step = &damage->step;
	struct json_object *row = new_object();

	set_value(row, "path", path ? json_name(path) : NULL);
	set_number(row, "inode", ino);
	set_text(row, "part", step->damage < ARRAY_SIZE(parts) ? parts[step->damage] : "metadata");
	if (step->damage == CONTIGFS_DAMAGE_DATA) {
		set_number(row, "offset", step->block * BLOCK_BYTES);
		set_number(row, "length", step->count * BLOCK_BYTES);
	}
	append(findings->rows, row);
	damage->named = true;
}

static void name_inode(struct findings *findings, uint64_t ino, const char *path)
{
	for (int spans = 0; spans <= 1; spans++) {
		for (size_t i = search(findings, spans, ino); i < findings->count; i++) {
			struct damage *damage = &findings->list[i];

			if (spans_inodes(damage) != spans || damage->first_ino > ino)
				break;
			add_row(findings, damage, ino, path);
		}
	}
}

/* A file whose inode is damaged cannot be looked at, but its directory still has its number. */
static void name_entries(struct findings *findings, const char *directory)
{
	DIR *out = opendir(directory);
	const struct dirent *entry;

	while (out && (entry = readdir(out))) {
		char *path;

		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		must(asprintf(&path, "%s/%s", directory, entry->d_name) < 0 ? NULL : path);
		name_inode(findings, entry->d_ino, path);
		free(path);
	}
	if (out)
		closedir(out);
}

static void find_paths(struct findings *findings, char *top, const struct stat *status)
{
	FTS *walk = must(fts_open((char *[]){ top, NULL },
				  FTS_PHYSICAL | FTS_XDEV | FTS_NOSTAT | FTS_NOCHDIR, NULL));
	const FTSENT *entry;

	qsort(findings->list, findings->count, sizeof(*findings->list), compare_damage);
	name_inode(findings, status->st_ino, top);
	while ((entry = fts_read(walk)))
		if (entry->fts_info == FTS_D && entry->fts_dev == status->st_dev)
			name_entries(findings, entry->fts_path);
	fts_close(walk);

	for (size_t i = 0; i < findings->count; i++)
		if (!findings->list[i].named)
			add_row(findings, &findings->list[i], findings->list[i].first_ino, NULL);
}

static void print_result(struct json_object *result)
{
	static const struct column columns[] = {
		{ "DAMAGED", "part", CELL_TEXT },
		{ "INODE", "inode", CELL_NUMBER },
		{ "OFFSET", "offset", CELL_NUMBER },
		{ "LENGTH", "length", CELL_NUMBER },
		{ "PATH", "path", CELL_TEXT },
		{}
	};
	bool damaged = length_of(get_value(result, "damage"));
	char text[TEXT_SIZE];

	if (damaged)
		table_print(columns, get_value(result, "damage"));
	if (get_number(result, "pool_problems"))
		printf("Problems in the pool's own records: %s. The first: %s\n",
		       get_text(result, "pool_problems"), get_text(result, "first_pool_problem"));
	if (get_number(result, "mended"))
		printf("Bad copies that were mended: %s\n", get_text(result, "mended"));
	if (get_number(result, "unmended"))
		printf("Bad copies that could not be rewritten: %s\n", get_text(result, "unmended"));
	printf("Checked %s: %s\n", format_bytes(text, (double)get_number(result, "checked_bytes")),
	       get_flag(result, "clean") ? "no damage" :
	       !damaged && !get_number(result, "pool_problems") && get_number(result, "unmended") ?
	       "nothing is lost; scrub again once the pool and its drives take writes" :
	       "damage found; restore these files, or unmount and run fsck.contigfs");
	json_object_put(result);
}

/* With @results, the JSON goes there instead of being printed. */
static int scrub(int fd, char *path, struct json_object *results)
{
	struct contigfs_scrub_pool pool = {};
	struct contigfs_scrub_step step = {};
	double due = clock_seconds() + 1, start;
	struct findings findings = {};
	struct json_object *result;
	struct stat status;
	bool clean;
	int err = 0;

	if (fstat(fd, &status) || ioctl(fd, CONTIGFS_IOC_SCRUB_POOL, &pool))
		return errno == ENOTTY ? fail(-ENOTTY, "%s is not on contigfs", path) :
					 fail_errno(path);
	start = clock_seconds();
	while (!step.done && !err) {
		if (ioctl(fd, CONTIGFS_IOC_SCRUB_STEP, &step))
			err = fail_within(fail_errno("the rest cannot be checked"), "%s", path);
		else if (step.damage)
			add_damage(&findings, &step);
		step.done |= !!err;
		show_progress(&step, &due);
		keep_to_limit(&step, start);
	}

	findings.rows = new_array();
	if (findings.count)
		find_paths(&findings, path, &status);
	free(findings.list);
	clean = !err && !findings.count && !pool.problems && !pool.unmended && !step.unmended;

	result = new_object();
	set_value(result, "mount", json_name(path));
	set_flag(result, "clean", clean);
	set_number(result, "checked_bytes", step.checked * BLOCK_BYTES);
	set_number(result, "mended", pool.mended + step.mended);
	set_number(result, "unmended", pool.unmended + step.unmended);
	set_number(result, "pool_problems", pool.problems);
	set_text(result, "first_pool_problem", pool.first);
	set_value(result, "damage", findings.rows);
	if (results)
		append(results, result);
	else if (settings.json)
		print_json(result);
	else
		print_result(result);
	return err ?: !clean;
}

static int scrub_path(char *path, struct json_object *results)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	size_t len = strlen(path);
	int result;

	if (fd < 0)
		return reported(fail_path(path));
	while (len > 1 && path[len - 1] == '/')
		path[--len] = '\0';
	result = scrub(fd, path, results);
	close(fd);
	return reported(result);
}

static int scrub_all(void)
{
	struct json_object *pools = sample_pools(), *results = settings.json ? new_array() : NULL;
	struct json_object *pool;
	bool failed = false;

	for_each_item(pool, pools) {
		char *path;

		if (!get_text(pool, "mount")) {
			reported(pool_open(pool));
			failed = true;
			continue;
		}
		path = must(strdup(get_text(pool, "mount")));
		if (!results) {
			print_name(stdout, path);
			puts(":");
		}
		failed |= scrub_path(path, results) != 0;
		free(path);
	}
	if (results)
		print_json(results);
	json_object_put(pools);
	return failed;
}

int command_scrub(int count, char **operands)
{
	if (count && settings.all)
		usage_error("give a MOUNT, or else --all");
	if (!count && !settings.all)
		usage_error("usage: flashnet-ctl scrub MOUNT|--all");
	return settings.all ? scrub_all() : scrub_path(operands[0], NULL);
}
