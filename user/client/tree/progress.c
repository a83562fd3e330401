// SPDX-License-Identifier: GPL-2.0-only
/* The progress bar of a copy, and the summary of any command that changes files. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "command.h"
#include "json_build.h"
#include "tree.h"

#define REDRAW_SECONDS	0.2
#define TEXT_COLUMNS	58	/* of a line, beside the bar */
#define WIDEST_BAR	40

/* Guarded by the lock of stderr. */
static struct {
	double started_at, drawn_at;
	uint64_t expected;	/* bytes, holes included; too few if a pipe is read */
	uint64_t done;
	uint64_t files, bytes;	/* that are complete */
	uint64_t directories;
	uint64_t deleted, unchanged;
	int columns;		/* of the line on the screen */
} progress;

/* As --human-readable asks. @text has TEXT_SIZE bytes. */
const char *format_size(char *text, uint64_t bytes)
{
	if (settings.human)
		return format_bytes(text, (double)bytes);
	snprintf(text, TEXT_SIZE, "%llu", (unsigned long long)bytes);
	return text;
}

static int draw_bar(double fraction)
{
	struct winsize terminal = {};
	int width;

	ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
	width = MIN((terminal.ws_col ?: 80) - TEXT_COLUMNS, WIDEST_BAR);
	if (width < 1)
		return 0;
	fputc('[', stderr);
	for (int i = 0; i < width; i++)
		fputc(i < (int)(fraction * width) ? '#' : '.', stderr);
	fputs("] ", stderr);
	return width + 3;
}

void progress_erase(void)
{
	if (progress.columns)
		fprintf(stderr, "\r%*s\r", progress.columns, "");
	progress.columns = 0;
}

static void draw(bool finished)
{
	double elapsed = MAX(clock_seconds() - progress.started_at, 1e-6);
	double done = (double)progress.done, expected = (double)progress.expected;
	bool bounded = progress.done && progress.done <= progress.expected;
	char amount[TEXT_SIZE], rate[TEXT_SIZE], time[TEXT_SIZE];

	progress_erase();
	if (bounded) {
		progress.columns += fprintf(stderr, "%3d%% ", (int)(100 * done / expected));
		progress.columns += draw_bar(done / expected);
	}
	progress.columns += fprintf(stderr, "%s  %s/s", format_bytes(amount, done),
				    format_bytes(rate, done / elapsed));
	if (finished)
		fprintf(stderr, "  in %s\n", format_duration(time, elapsed));
	else if (bounded)
		progress.columns += fprintf(stderr, "  %s left",
					    format_duration(time, (expected / done - 1) * elapsed));
	fflush(stderr);
	progress.drawn_at = clock_seconds();
}

/* Turns the bar on if stderr is a terminal, unless --progress or --quiet has decided. */
void progress_offer_bar(void)
{
	if (!option_given('P') && !option_given('q'))
		settings.progress = isatty(STDERR_FILENO);
}

void progress_start(void)
{
	progress.started_at = clock_seconds();
	progress.drawn_at = progress.started_at;
}

/* For the main thread, while it has no helper at work. So are the counts that take no lock. */
void progress_expect(uint64_t bytes)
{
	progress.expected += bytes;
}

/* @bytes is negative when the copy of a file starts over. */
void progress_advance(int64_t bytes)
{
	flockfile(stderr);
	progress.done += bytes;
	if (settings.progress && clock_seconds() - progress.drawn_at >= REDRAW_SECONDS)
		draw(false);
	funlockfile(stderr);
}

void progress_count_file(uint64_t size)
{
	flockfile(stderr);
	progress.files++;
	progress.bytes += size;
	funlockfile(stderr);
}

void progress_count(const struct facts *facts)
{
	if (S_ISDIR(facts->mode))
		progress.directories++;
	else
		progress_count_file(facts->size);
}

void progress_count_deleted(void)
{
	progress.deleted++;
}

void progress_count_unchanged(void)
{
	progress.unchanged++;
}

/* Prints a line of --verbose or --dry-run. */
void progress_announce(const char *change, const struct item *item)
{
	char *path;

	if (!settings.verbose)
		return;
	path = item_relative(item);
	progress_erase();
	printf("%s ", change);
	print_name(stdout, *path ? path : ".");
	putchar('\n');
	free(path);
}

/* Ends the bar, prints the summary for --json, and returns @result. */
int progress_finish(int result)
{
	struct json_object *summary;

	if (settings.progress && progress.files)
		draw(true);
	else
		progress_erase();
	if (!settings.json)
		return result;

	summary = new_object();
	set_number(summary, "files", progress.files);
	set_number(summary, "directories", progress.directories);
	set_number(summary, "bytes", progress.bytes);
	if (settings.exact) {
		set_number(summary, "deleted", progress.deleted);
		set_number(summary, "unchanged", progress.unchanged);
	}
	set_number(summary, "milliseconds",
		   (uint64_t)(1000 * (clock_seconds() - progress.started_at)));
	print_json(summary);
	return result;
}
