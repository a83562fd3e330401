/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A function that fails returns a negative errno, and sets the calling thread's error message. */
#ifndef LIB_ERROR_H
#define LIB_ERROR_H

#include "platform.h"

#define ERROR_SIZE	1024

/* Sets what flashnet_last_error() says in this thread. An argument may be the old message. */
__printf(1, 2) void error_set(const char *format, ...);

#define fail(err, ...)	(error_set(__VA_ARGS__), (err))

/* Fails with errno, as "@what: its text". */
static inline int fail_errno(const char *what)
{
	int number = errno;

	error_set("%s: %s", what, strerror(number));
	return number > 0 ? -number : -EIO;
}

/* Fails with the text of a positive errno alone. */
static inline int fail_with(int number)
{
	return fail(number > 0 ? -number : -EIO, "%s", strerror(number));
}

static inline int fail_no_memory(void)
{
	return fail(-ENOMEM, "out of memory");
}

#endif /* LIB_ERROR_H */
