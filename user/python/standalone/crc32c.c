// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * This folder supplies what the library takes from ISA-L and OpenSSL, so that a wheel needs neither.
 *
 * This file has CRC32C. The CPU's instruction takes three cycles but can start in every one, so a
 * long buffer is done in three lanes side by side. A CRC is linear: that of two lanes is the first
 * one's, carried across a lane of zeros, plus the second one's.
 */
#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

#include "isa-l/crc.h"

#define POLYNOMIAL	0x82f63b78
/* Three of these are just under a block of 4 KiB. */
#define LANE		1360

#if defined(__x86_64__)
#include <nmmintrin.h>
#define WITH_INSTRUCTION	__attribute__((target("sse4.2")))
#define has_instruction()	(__builtin_cpu_init(), __builtin_cpu_supports("sse4.2"))
#define add_word		_mm_crc32_u64
#elif defined(__aarch64__) && !defined(__clang__)
#include <arm_acle.h>
#define WITH_INSTRUCTION	__attribute__((target("+crc")))
#define has_instruction()	(getauxval(AT_HWCAP) & HWCAP_CRC32)
#define add_word		__crc32cd
#endif

static uint32_t byte_table[256];
static unsigned int (*best)(const unsigned char *, int, unsigned int) = standalone_crc32c_by_table;

unsigned int standalone_crc32c_by_table(const unsigned char *data, int length, unsigned int crc)
{
	for (int i = 0; i < length; i++)
		crc = byte_table[(crc ^ data[i]) & 0xff] ^ crc >> 8;
	return crc;
}

#ifdef WITH_INSTRUCTION

/* What each byte of a CRC becomes across a lane of zeros. */
static uint32_t lane_table[4][256];

static uint32_t across_lane(uint32_t crc)
{
	return lane_table[0][crc & 0xff] ^ lane_table[1][crc >> 8 & 0xff] ^
	       lane_table[2][crc >> 16 & 0xff] ^ lane_table[3][crc >> 24];
}

static uint64_t word_at(const unsigned char *data)
{
	uint64_t word;

	memcpy(&word, data, sizeof(word));
	return le64toh(word);
}

static WITH_INSTRUCTION unsigned int by_instruction(const unsigned char *data, int length,
						    unsigned int crc)
{
	for (; length >= 3 * LANE; data += 3 * LANE, length -= 3 * LANE) {
		uint64_t first = crc, second = 0, third = 0;

#pragma GCC unroll 10
		for (int at = 0; at < LANE; at += 8) {
			first = add_word(first, word_at(data + at));
			second = add_word(second, word_at(data + LANE + at));
			third = add_word(third, word_at(data + 2 * LANE + at));
		}
		crc = across_lane(across_lane(first) ^ second) ^ third;
	}
	for (; length >= 8; data += 8, length -= 8)
		crc = add_word(crc, word_at(data));
	return standalone_crc32c_by_table(data, length, crc);
}

static void use_instruction(void)
{
	static const unsigned char zeros[LANE];

	if (!has_instruction())
		return;
	for (unsigned int byte = 0; byte < 4; byte++)
		for (uint32_t value = 0; value < 256; value++)
			lane_table[byte][value] = by_instruction(zeros, LANE, value << 8 * byte);
	best = by_instruction;
}

#else

static void use_instruction(void)
{
}

#endif

static void __attribute__((constructor)) make_tables(void)
{
	for (uint32_t value = 0; value < 256; value++) {
		uint32_t crc = value;

		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
		byte_table[value] = crc;
	}
	use_instruction();
}

unsigned int standalone_crc32c(const unsigned char *data, int length, unsigned int crc)
{
	return best(data, length, crc);
}
