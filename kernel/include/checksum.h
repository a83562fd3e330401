/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * crc32c() for the two sizes that the data path sums. A call of the kernel's costs more than a
 * header's bytes do, and for a block it saves the FPU as well. Include it through platform.h.
 */
#ifndef FLASHNET_CHECKSUM_H
#define FLASHNET_CHECKSUM_H

#define CHECKSUM_BLOCK_SIZE	4096

#if defined(__KERNEL__) && defined(CONFIG_X86_64)

#include <asm/cpufeature.h>

void checksum_init(void);
u32 checksum_block(const void *block);

#define checksum_in_hardware()	cpu_feature_enabled(X86_FEATURE_XMM4_2)

static inline u64 checksum_word(u64 crc, const void *data)
{
	asm("crc32q %1, %0" : "+r"(crc) : "m"(*(const u64 *)data));
	return crc;
}

static __always_inline u32 checksum_short(u32 seed, const void *data, unsigned int len)
{
	u64 crc = seed;

	if (unlikely(!checksum_in_hardware()))
		return crc32c(seed, data, len);
#pragma GCC unroll 6
	for (; len >= sizeof(u64); len -= sizeof(u64), data += sizeof(u64))
		crc = checksum_word(crc, data);
	if (len >= sizeof(u32)) {
		asm("crc32l %1, %k0" : "+r"(crc) : "m"(*(const u32 *)data));
		len -= sizeof(u32);
		data += sizeof(u32);
	}
	for (; len; len--, data++)
		asm("crc32b %1, %k0" : "+r"(crc) : "m"(*(const u8 *)data));
	return crc;
}

#else

static inline void checksum_init(void)
{
}

/* The seed is ~0, and the result is not inverted. */
static inline u32 checksum_block(const void *block)
{
	return crc32c(~0U, block, CHECKSUM_BLOCK_SIZE);
}

static inline u32 checksum_short(u32 crc, const void *data, unsigned int len)
{
	return crc32c(crc, data, len);
}

#endif
#endif /* FLASHNET_CHECKSUM_H */
