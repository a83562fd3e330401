/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The time that deadlines are set in: milliseconds of the coarse monotonic clock. */
#ifndef LIB_CLOCK_H
#define LIB_CLOCK_H

#include <time.h>

#include "platform.h"

#define NEVER	U64_MAX

static inline u64 clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (u64)now.tv_sec * 1000 + (u64)now.tv_nsec / 1000000;
}

#endif /* LIB_CLOCK_H */
