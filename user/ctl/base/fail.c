// SPDX-License-Identifier: GPL-2.0-only
/* The reason for the latest failure. */
#include <stdarg.h>
#include <unistd.h>

#include "base.h"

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

/* For a system call that has just failed. @subject may be NULL. */
int fail_errno(const char *subject)
{
	int number = errno;

	fail(0, "%s%s%s", subject ?: "", subject ? ": " : "", strerror(number));
	return number > 0 ? -number : -EIO;
}

/* The same for a path that the user gave. One that starts nowhere may be a stray secret. */
int fail_path(const char *path)
{
	size_t slashes = strspn(path, "/");
	char *first = must(strndup(path, slashes + strcspn(path + slashes, "/")));
	int number = errno;
	bool exists = !access(first, F_OK);

	free(first);
	errno = number;
	return fail_errno(exists ? path : unless_secret(path));
}

/*
 * For quoting the name of a user, an export or a key that does not exist. Long names are common,
 * so one is shown if it is made of short words in lower case, which a random secret is not.
 */
const char *quotable_name(const char *name)
{
	const char *word = name;

	if (!strpbrk(name, "ghijklmnopqrstuvwxyz"))
		return unless_secret(name);
	while (*word) {
		size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789");
		size_t gap = strspn(word + length, "-_.: ");

		if (length >= FLASHNET_MIN_SECRET || (!gap && word[length]))
			return unless_secret(name);
		word += length + gap;
	}
	return name;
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
