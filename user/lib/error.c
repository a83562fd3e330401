// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <flashnet.h>
#include <stdarg.h>

#include "error.h"

static __thread char last_error[ERROR_SIZE];

void error_set(const char *format, ...)
{
	static const char gap[] = "...";
	const size_t kept = ERROR_SIZE / 2 - sizeof(gap);
	char text[ERROR_SIZE * 10];
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	/* The cause comes last, so a long path must not push it out. */
	length = strlen(text);
	if (length < ERROR_SIZE)
		memcpy(last_error, text, length + 1);
	else
		snprintf(last_error, ERROR_SIZE, "%.*s%s%.*s", (int)kept, text, gap, (int)kept,
			 text + length - kept);
}

const char *flashnet_last_error(void)
{
	return last_error;
}
