// SPDX-License-Identifier: GPL-2.0-only
/* Random numbers: from the system, or repeatable ones from a seed. */
#include <sys/random.h>

#include "platform.h"

static bool seeded;
static u64 state;

void platform_seed(u64 seed)
{
	seeded = true;
	state = seed;
}

u64 get_random_u64(void)
{
	u64 value;

	if (!seeded) {
		if (getentropy(&value, sizeof(value)))
			platform_panic("no random numbers: %s", strerror(errno));
		return value;
	}

	/* SplitMix64 */
	state += 0x9e3779b97f4a7c15ULL;
	value = (state ^ state >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

void get_random_bytes(void *to, size_t len)
{
	for (size_t at = 0; at < len; at += sizeof(u64)) {
		u64 value = get_random_u64();

		memcpy(to + at, &value, min(len - at, sizeof(value)));
	}
}

bool platform_one_in(u32 n)
{
	return n && !get_random_u32_below(n);
}
