// SPDX-License-Identifier: GPL-2.0-only
/* The reason for the latest failure. */
#include <stdarg.h>

#include "ctl.h"

static char reason[2 * MESSAGE_SIZE];

int fail(int err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	return err;
}

/* If @err is a failure, says in front of its reason where it happened. */
int fail_within(int err, const char *format, ...)
{
	char place[MESSAGE_SIZE], *inner;
	va_list arguments;

	if (err >= 0)
		return err;
	va_start(arguments, format);
	vsnprintf(place, sizeof(place), format, arguments);
	va_end(arguments);
	inner = must(strdup(reason));
	fail(err, "%s: %s", place, inner);
	free(inner);
	return err;
}

/* For a system call that has just failed. */
int fail_errno(const char *subject)
{
	int number = errno;

	fail(0, "%s: %s", subject, strerror(number));
	return number > 0 ? -number : -EIO;
}

const char *failure(void)
{
	return reason;
}

int reported(int err)
{
	if (err < 0)
		report("%s", reason);
	return err;
}
