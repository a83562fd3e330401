// SPDX-License-Identifier: GPL-2.0-only
/* A block's CRC32C in four lanes, which hide the latency of the CPU's instruction. */
#include "platform.h"

#ifdef CONFIG_X86_64

#define LANES		4
#define LANE_SIZE	(CHECKSUM_BLOCK_SIZE / LANES)
#define STEP_WORDS	64

/* Entry [i][n] is what byte i of a CRC, being n, turns into over a lane of zeros. */
static u32 past_lane[sizeof(u32)][256] __ro_after_init;

void __init checksum_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(past_lane); i++)
		for (u32 n = 0; n < ARRAY_SIZE(past_lane[i]); n++)
			past_lane[i][n] = crc32c(n << BITS_PER_BYTE * i, page_address(ZERO_PAGE(0)),
						 LANE_SIZE);
}

static u32 skip_lane(u32 crc)
{
	return past_lane[0][crc & 0xff] ^ past_lane[1][crc >> 8 & 0xff] ^
	       past_lane[2][crc >> 16 & 0xff] ^ past_lane[3][crc >> 24];
}

u32 checksum_block(const void *block)
{
	u64 a = ~0U, b = 0, c = 0, d = 0;

	if (!checksum_in_hardware())
		return crc32c(~0U, block, CHECKSUM_BLOCK_SIZE);

	for (const u64 *at = block; at < (u64 *)(block + LANE_SIZE); at += STEP_WORDS) {
#pragma GCC unroll 64
		for (unsigned int i = 0; i < STEP_WORDS; i++) {
			a = checksum_word(a, at + i);
			b = checksum_word(b, (void *)(at + i) + LANE_SIZE);
			c = checksum_word(c, (void *)(at + i) + 2 * LANE_SIZE);
			d = checksum_word(d, (void *)(at + i) + 3 * LANE_SIZE);
		}
	}
	return skip_lane(skip_lane(skip_lane(a) ^ b) ^ c) ^ d;
}

#endif /* CONFIG_X86_64 */
