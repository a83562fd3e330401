// SPDX-License-Identifier: GPL-2.0-only
/* Parses sizes such as 4k and 1.5GiB. */
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "size.h"

/* Returns the bytes in the unit called @name, or 0 if there is no such unit. */
static uint64_t unit_bytes(const char *name)
{
	static const char prefixes[] = "KMGTPE";
	const char *prefix = *name ? strchr(prefixes, toupper((unsigned char)*name)) : NULL;
	uint64_t base, bytes = 1;

	if (!prefix)
		return !strcasecmp(name, "B");
	name++;
	if (!*name || !strcasecmp(name, "i") || !strcasecmp(name, "iB"))
		base = 1024;
	else if (!strcasecmp(name, "B"))
		base = 1000;
	else
		return 0;
	for (const char *step = prefixes; step <= prefix; step++)
		bytes *= base;
	return bytes;
}

/* Multiplies from the last digit to the first, which is exact where a double would round. */
static uint64_t fraction_of(uint64_t unit, const char *digits, size_t count)
{
	uint64_t bytes = 0;

	while (count--)
		bytes = ((digits[count] - '0') * unit + bytes) / 10;
	return bytes;
}

int scan_size(const char *text, uint64_t bare_unit, uint64_t *size)
{
	bool hexadecimal = !strncasecmp(text, "0x", 2);
	const char *fraction = NULL;
	uint64_t whole, unit;
	size_t digits = 0;
	char *rest;

	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	/* A number that overflows comes back as the largest, which is out of range too. */
	whole = strtoull(text, &rest, hexadecimal ? 16 : 10);
	if (*rest == '.' && !hexadecimal) {
		fraction = rest + 1;
		digits = strspn(fraction, "0123456789");
		rest += 1 + digits;
	}
	unit = *rest ? unit_bytes(rest + (*rest == ' ')) : bare_unit;
	if (!unit || (fraction && (!digits || unit == 1)))
		return -EINVAL;
	if (__builtin_mul_overflow(whole, unit, size) ||
	    __builtin_add_overflow(*size, fraction_of(unit, fraction, digits), size) ||
	    *size > INT64_MAX)
		return -ERANGE;
	return 0;
}
