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
	int columns;		/* of the line on the screen */
} progress;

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

/* Call this before any thread works on @tree. */
void progress_expect(const struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		if (tree->items[i]->stat.kind == FLASHNET_FILE && !tree->items[i]->failed)
			progress.expected += tree->items[i]->stat.size;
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

/* Only the main thread works on directories. */
void progress_count(const struct flashnet_stat *stat)
{
	if (stat->kind == FLASHNET_DIRECTORY)
		progress.directories++;
	else
		progress_count_file(stat->size);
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
	set_number(summary, "milliseconds",
		   (uint64_t)(1000 * (clock_seconds() - progress.started_at)));
	print_json(summary);
	return result;
}
