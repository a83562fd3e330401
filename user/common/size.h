/* SPDX-License-Identifier: GPL-2.0-only */
/* Sizes, as every tool takes them. format_bytes() prints them. */
#ifndef COMMON_SIZE_H
#define COMMON_SIZE_H

#include <stdint.h>

/* For the message about a size that cannot be read. */
#define SIZE_FORM	"a size such as 512, 4k or 1.5GiB"

/*
 * A size is a decimal or 0x number, then perhaps a space, then perhaps a unit in either case.
 * K, M, G, T, P and E, alone or with "i" or "iB", are powers of 1024. With "B" they are powers
 * of 1000, and "B" alone is bytes. A decimal number of any larger unit may have a fraction, and
 * the size is rounded down to whole bytes.
 *
 * A number without a unit counts @bare_unit bytes. Returns 0, -EINVAL, or -ERANGE for a size
 * above INT64_MAX.
 */
int scan_size(const char *text, uint64_t bare_unit, uint64_t *size);

#endif /* COMMON_SIZE_H */
