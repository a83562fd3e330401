/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * This folder lets the kernel's sources run in user space: in mkfs, fsck, the simulators and the
 * fuzzers. It supplies the part of the kernel's API that they use, under the kernel's names. Each
 * header builds on the one before: base, containers, sched, sync, memory, block. Sources include
 * only platform.h, which picks these or the real kernel's.
 *
 * This header has the plain types and arithmetic, which need no runtime.
 */
#ifndef FLASHNET_PLATFORM_BASE_H
#define FLASHNET_PLATFORM_BASE_H

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <isa-l/crc.h>
#include <limits.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef unsigned __int128 u128;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define U8_MAX	((u8)~0U)
#define U16_MAX	((u16)~0U)
#define U32_MAX	((u32)~0U)
#define U64_MAX	((u64)~0ULL)
#define S64_MAX	((s64)(U64_MAX >> 1))

#define SZ_1K	(1 << 10)
#define SZ_4K	(4 << 10)
#define SZ_16K	(16 << 10)
#define SZ_32K	(32 << 10)
#define SZ_64K	(64 << 10)
#define SZ_128K	(128 << 10)
#define SZ_256K	(256 << 10)
#define SZ_512K	(512 << 10)
#define SZ_1M	(1 << 20)
#define SZ_4M	(4 << 20)
#define SZ_8M	(8 << 20)
#define SZ_16M	(16 << 20)
#define SZ_32M	(32 << 20)
#define SZ_64M	(64 << 20)
#define SZ_128M	(128 << 20)
#define SZ_256M	(256 << 20)
#define SZ_1G	(1 << 30)

#define __percpu
#define __rcu
#define __acquire(lock)	((void)0)
#define __release(lock)	((void)0)
#define __acquires(lock)
#define __releases(lock)
#define ____cacheline_aligned_in_smp
#define __packed		__attribute__((__packed__))
#define __aligned(n)		__attribute__((__aligned__(n)))
#define __printf(fmt, args)	__attribute__((__format__(printf, fmt, args)))
#define __noreturn		__attribute__((__noreturn__))
#define fallthrough		__attribute__((__fallthrough__))
#define noinline		__attribute__((__noinline__))

#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)

#undef static_assert
#define static_assert(test, ...)	_Static_assert(test, #test)

#define strscpy(to, from, size)	((void)snprintf(to, size, "%.*s", (int)(size) - 1, from))
#define strstarts(text, start)	(!strncmp(text, start, strlen(start)))
#define ARRAY_SIZE(array)		(sizeof(array) / sizeof((array)[0]))
#define sizeof_field(type, member)	sizeof(((type *)0)->member)
#define offsetofend(type, member)	(offsetof(type, member) + sizeof_field(type, member))
#define memset_after(object, value, member)					\
	memset((u8 *)(object) + offsetofend(typeof(*(object)), member), value,	\
	       sizeof(*(object)) - offsetofend(typeof(*(object)), member))
#ifndef container_of
#define container_of(ptr, type, member)	((type *)((char *)(ptr) - offsetof(type, member)))
#endif

#define BITS_PER_BYTE		8
#define BITS_PER_LONG		(__SIZEOF_LONG__ * BITS_PER_BYTE)
#define BIT(n)			(1UL << (n))
#define BIT_ULL(n)		(1ULL << (n))
#define GENMASK(high, low)	((~0UL << (low)) & (~0UL >> (BITS_PER_LONG - 1 - (high))))
#define GENMASK_ULL(high, low)	((~0ULL << (low)) & (~0ULL >> (63 - (high))))
#define FIELD_GET(mask, word)	((typeof(mask))(((word) & (mask)) >> __builtin_ctzll(mask)))
#define FIELD_PREP(mask, value)	(((typeof(mask))(value) << __builtin_ctzll(mask)) & (mask))
#define FIELD_MAX(mask)		((mask) >> __builtin_ctzll(mask))

#define DIV_ROUND_UP(n, d)	(((n) + (d) - 1) / (d))
#define DIV_ROUND_UP_ULL(n, d)	DIV_ROUND_UP((u64)(n), d)
#define ALIGN_DOWN(x, a)	((x) & ~((typeof(x))(a) - 1))
#define ALIGN(x, a)		ALIGN_DOWN((x) + (typeof(x))(a) - 1, a)
#define round_down(x, a)	ALIGN_DOWN(x, a)
#define round_up(x, a)		ALIGN(x, a)

#define PLATFORM_PASTE_(a, b)	a##b
#define PLATFORM_PASTE(a, b)	PLATFORM_PASTE_(a, b)
#define PLATFORM_UNIQUE(prefix)	PLATFORM_PASTE(prefix, __COUNTER__)

/* Unique names keep nested calls from shadowing each other. */
#define PLATFORM_PICK_(lesser, a, b, x, y) \
	({ __auto_type x = (a); __auto_type y = (b); (x < y) == (lesser) ? x : y; })
#define PLATFORM_PICK(lesser, a, b) \
	PLATFORM_PICK_(lesser, a, b, PLATFORM_UNIQUE(left_), PLATFORM_UNIQUE(right_))

#define min(a, b)			PLATFORM_PICK(true, a, b)
#define max(a, b)			PLATFORM_PICK(false, a, b)
#define min3(a, b, c)			min(min(a, b), c)
#define min_t(type, a, b)		((type)min((type)(a), (type)(b)))
#define max_t(type, a, b)		((type)max((type)(a), (type)(b)))
#define clamp(x, low, high)		min(max(x, low), high)
#define clamp_t(type, x, low, high)	min_t(type, max_t(type, x, low), high)
#define swap(a, b) \
	do { typeof(a) swapped_ = (a); (a) = (b); (b) = swapped_; } while (0)

#define check_add_overflow(a, b, sum)		__builtin_add_overflow(a, b, sum)
#define check_mul_overflow(a, b, product)	__builtin_mul_overflow(a, b, product)
#define check_sub_overflow(a, b, result)	__builtin_sub_overflow(a, b, result)
#define struct_size(ptr, member, n)	(sizeof(*(ptr)) + (size_t)(n) * sizeof((ptr)->member[0]))

#define lower_32_bits(n)	((u32)(n))
#define upper_32_bits(n)	((u32)((u64)(n) >> 32))
#define __ffs(x)		((unsigned long)__builtin_ctzl(x))
#define hweight_long(x)		((unsigned int)__builtin_popcountl(x))
#define __ffs64(x)		((unsigned int)__builtin_ctzll(x))
#define ilog2(x)		(63 - __builtin_clzll(x))
#define rounddown_pow_of_two(x)	(1UL << ilog2(x))
#define roundup_pow_of_two(x)	(1UL << fls64((x) - 1))
#define div_u64(n, d)		((u64)(n) / (u32)(d))
#define div64_u64(n, d)		((u64)(n) / (u64)(d))

static inline int fls64(u64 x)
{
	return x ? ilog2(x) + 1 : 0;
}

static inline u64 rol64(u64 word, unsigned int shift)
{
	return word << (shift & 63) | word >> (-shift & 63);
}

static inline bool is_power_of_2(u64 x)
{
	return x && !(x & (x - 1));
}

static inline u64 div_u64_rem(u64 dividend, u32 divisor, u32 *remainder)
{
	*remainder = dividend % divisor;
	return dividend / divisor;
}

#if __BYTE_ORDER == __LITTLE_ENDIAN
#define PLATFORM_ORDER_le(bits, x)	((u##bits)(x))
#define PLATFORM_ORDER_be(bits, x)	__builtin_bswap##bits(x)
#else
#define PLATFORM_ORDER_le(bits, x)	__builtin_bswap##bits(x)
#define PLATFORM_ORDER_be(bits, x)	((u##bits)(x))
#endif

#define cpu_to_le16(x)	PLATFORM_ORDER_le(16, x)
#define cpu_to_le32(x)	PLATFORM_ORDER_le(32, x)
#define cpu_to_le64(x)	PLATFORM_ORDER_le(64, x)
#define le16_to_cpu(x)	cpu_to_le16(x)
#define le32_to_cpu(x)	cpu_to_le32(x)
#define le64_to_cpu(x)	cpu_to_le64(x)
#define cpu_to_be32(x)	PLATFORM_ORDER_be(32, x)
#define cpu_to_be64(x)	PLATFORM_ORDER_be(64, x)
#define be32_to_cpu(x)	cpu_to_be32(x)
#define be64_to_cpu(x)	cpu_to_be64(x)

#define PLATFORM_ORDER_HELPERS(order, bits)						\
static inline u##bits get_unaligned_##order##bits(const void *from)			\
{											\
	u##bits value;									\
											\
	memcpy(&value, from, sizeof(value));						\
	return PLATFORM_ORDER_##order(bits, value);					\
}											\
static inline void put_unaligned_##order##bits(u##bits value, void *to)			\
{											\
	value = PLATFORM_ORDER_##order(bits, value);					\
	memcpy(to, &value, sizeof(value));						\
}											\
static inline void order##bits##_add_cpu(__##order##bits * field, u##bits amount)	\
{											\
	put_unaligned_##order##bits(get_unaligned_##order##bits(field) + amount, field);\
}

PLATFORM_ORDER_HELPERS(le, 16)
PLATFORM_ORDER_HELPERS(le, 32)
PLATFORM_ORDER_HELPERS(le, 64)
PLATFORM_ORDER_HELPERS(be, 16)
PLATFORM_ORDER_HELPERS(be, 32)
PLATFORM_ORDER_HELPERS(be, 64)

#define MAX_ERRNO	4095

static inline void *ERR_PTR(long error)
{
	return (void *)error; /* NOLINT(performance-no-int-to-ptr) */
}

static inline long PTR_ERR(const void *ptr)
{
	return (long)ptr;
}

static inline bool IS_ERR(const void *ptr)
{
	return (unsigned long)ptr >= (unsigned long)-MAX_ERRNO;
}

#define PTR_ERR_OR_ZERO(ptr)	(IS_ERR(ptr) ? (int)PTR_ERR(ptr) : 0)

static inline void *memchr_inv(const void *start, int byte, size_t len)
{
	for (const u8 *at = start; len; len--, at++)
		if (*at != (u8)byte)
			return (void *)at;
	return NULL;
}

/* As in the kernel, the CRC is inverted neither before nor after. */
static inline u32 crc32c(u32 crc, const void *data, unsigned int len)
{
	return crc32_iscsi((unsigned char *)data, (int)len, crc);
}

#endif /* FLASHNET_PLATFORM_BASE_H */
