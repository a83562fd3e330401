// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Where x86 has no wide carry-less multiplication, ISA-L sums three lanes in a jump table, with a
 * landing pad for every three words. A block has one length, and so needs neither.
 */
#include "payload_crc.h"

#ifdef __x86_64__

#include <immintrin.h>

/* A block is three lanes and two words. */
#define LANE_WORDS	170
/* x^(8n - 33) modulo the polynomial, bit-reversed, for the n bytes that follow a lane. */
#define PAST_FIRST_LANE		0x8a074012
#define PAST_SECOND_LANE	0x93e106a4

#define with_crc_instructions	__attribute__((target("sse4.2,pclmul")))

typedef u64 __attribute__((aligned(1))) unaligned_word;

static bool sums_blocks;

static void __attribute__((constructor)) examine_cpu(void)
{
	__builtin_cpu_init();
	sums_blocks = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul") &&
		      !__builtin_cpu_supports("vpclmulqdq");
}

static inline with_crc_instructions u64 multiply(u64 crc, u32 factor)
{
	return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((s64)crc),
						      _mm_cvtsi64_si128(factor), 0));
}

/* Each step waits three cycles for the one before, so three lanes take no longer than one. */
static with_crc_instructions u32 sum_blocks(u32 crc, const unaligned_word *words, size_t count)
{
	for (; count; count--, words += SZ_4K / sizeof(*words)) {
		u64 first = crc, second = 0, third = 0;

#pragma GCC unroll 170
		for (size_t i = 0; i < LANE_WORDS; i++) {
			first = _mm_crc32_u64(first, words[i]);
			second = _mm_crc32_u64(second, words[LANE_WORDS + i]);
			third = _mm_crc32_u64(third, words[2 * LANE_WORDS + i]);
		}
		third = _mm_crc32_u64(third, words[3 * LANE_WORDS]);
		crc = _mm_crc32_u64(third, words[3 * LANE_WORDS + 1] ^
					   multiply(first, PAST_FIRST_LANE) ^
					   multiply(second, PAST_SECOND_LANE));
	}
	return crc;
}

u32 payload_crc(u32 crc, const void *data, size_t length)
{
	size_t rest = length % SZ_4K;

	if (!sums_blocks || length < SZ_4K)
		return crc32c(crc, data, length);
	crc = sum_blocks(crc, data, length / SZ_4K);
	return rest ? crc32c(crc, data + length - rest, rest) : crc;
}

#else

u32 payload_crc(u32 crc, const void *data, size_t length)
{
	return crc32c(crc, data, length);
}

#endif
