// SPDX-License-Identifier: GPL-2.0-only
/* The progress bar and the summary of a copy. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "client.h"

#define REDRAW_SECONDS	0.2
#define TEXT_COLUMNS	58	/* of a line, beside the bar */
#define WIDEST_BAR	40

/* Guarded by the lock of stderr. */
static struct {
	double started_at, drawn_at;
	uint64_t expected;	/* bytes, holes included; too few if a pipe is read */
	uint64_t done;
	uint64_t files, bytes;	/* that are complete */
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

/* Call this before any thread works on @tree. */
void progress_expect(const struct tree *tree)
{
	if (!progress.started_at) {
		progress.started_at = clock_seconds();
		progress.drawn_at = progress.started_at;
	}
	for (size_t i = 0; i < tree->count; i++)
		if (tree->items[i].stat.kind == FLASHNET_FILE)
			progress.expected += tree->items[i].stat.size;
}

/* A file that starts over takes its @bytes back. */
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

void progress_finish(void)
{
	struct json_object *summary;
	double elapsed;

	if (settings.progress && progress.files)
		draw(true);
	else
		progress_erase();
	if (!settings.json || !progress.started_at)
		return;

	elapsed = clock_seconds() - progress.started_at;
	summary = must(json_object_new_object());
	json_object_object_add(summary, "files", json_object_new_uint64(progress.files));
	json_object_object_add(summary, "bytes", json_object_new_uint64(progress.bytes));
	json_object_object_add(summary, "milliseconds",
			       json_object_new_int64((int64_t)(1000 * elapsed)));
	print_json(summary);
}
