// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the reason for the latest failure, and keeps secrets out of it. */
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

/* If @err is a failure, puts the given context in front of the reason. Returns @err. */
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

/* Records errno as the reason, and returns it negated. @subject may be NULL. */
int fail_errno(const char *subject)
{
	int number = errno;

	fail(0, "%s%s%s", subject ?: "", subject ? ": " : "", strerror(number));
	return number > 0 ? -number : -EIO;
}

/*
 * Does the same for a path that the user gave. If not even its first component exists, the user may
 * have typed a secret there by mistake, so the message hides it.
 */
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
 * Returns what a message may show of an unknown user, export or field. unless_secret() would hide
 * every long name. So a name that consists of short lower-case words is shown, since a random
 * secret does not look like that.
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
