// SPDX-License-Identifier: GPL-2.0-only
/* Errors, which end a run, and problems, which it reports and repairs. */
#include <stdarg.h>

#include "checker.h"

bool succeeded(struct checker *checker, int err)
{
	if (!checker->error && err < 0)
		checker->error = err;
	return !checker->error;
}

bool is_damage(struct checker *checker, int err)
{
	if (err == -EUCLEAN || err == -EIO || err == -ENOENT)
		return succeeded(checker, flash_error(checker->pool));
	succeeded(checker, err);
	return false;
}

void problem(struct checker *checker, u64 ino, const char *format, ...)
{
	const struct check_options *options = checker->options;
	char text[2 * FLASH_MESSAGE_SIZE];
	va_list args;

	if (checker->error)
		return;
	checker->result->problems++;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (options->on_problem)
		options->on_problem(options->context, ino, text);
	if (!options->report)
		return;
	if (ino)
		fprintf(options->report, "inode %llu: ", ino);
	fprintf(options->report, "%s\n", text);
}
