// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The calling thread's error message. */
#include <flashnet.h>
#include <stdarg.h>
#include <stdlib.h>

#include "error.h"

static __thread char last_error[ERROR_SIZE];

/* The cause comes last, so a long path must not push it out. */
static void keep_both_ends(const char *text, size_t length)
{
	static const char gap[] = "...";
	const size_t kept = ERROR_SIZE / 2 - sizeof(gap);

	snprintf(last_error, ERROR_SIZE, "%.*s%s%.*s", (int)kept, text, gap, (int)kept,
		 text + length - kept);
}

void error_set(const char *format, ...)
{
	char text[ERROR_SIZE], *whole;
	va_list arguments, again;
	int length;

	va_start(arguments, format);
	va_copy(again, arguments);
	length = vsnprintf(text, sizeof(text), format, arguments);
	if (length >= ERROR_SIZE && vasprintf(&whole, format, again) == length) {
		keep_both_ends(whole, length);
		free(whole);
	} else {
		snprintf(last_error, ERROR_SIZE, "%s", text);
	}
	va_end(again);
	va_end(arguments);
}

const char *flashnet_last_error(void)
{
	return last_error;
}
