// SPDX-License-Identifier: GPL-2.0-only
/* Log lines, which go to standard error. */
#include <stdarg.h>

#include "platform.h"

bool platform_quiet;

void platform_log(const char *format, ...)
{
	va_list args;

	if (platform_quiet)
		return;
	fflush(stdout);
	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
}
