// SPDX-License-Identifier: GPL-2.0-only
/*
 * Guessing how long a block will live, so that blocks that die together share segments. A block's
 * heat is the tick of its last write, and the average number of ticks between its writes. Ticks
 * count the blocks that users write, not time. The heat is kept in the block's map entry, and takes
 * no memory of its own.
 */
#include "log.h"

#define HEAT_TICK	GENMASK(13, 0)
#define HEAT_INTERVAL	GENMASK(19, 14)
#define TICK_LIMIT	((u32)FIELD_MAX(HEAT_TICK) + 1)

/* An interval is coded as a float with two bits of mantissa. Codes above the longest are marks. */
#define INTERVAL_LONGEST	51
#define INTERVAL_UNKNOWN	62	/* written once */
#define INTERVAL_META		63

/* Each class takes the lifetimes below its bound, in ticks. */
static const u32 class_bounds[FLASH_HEAT_CLASSES - 1] = { 8, 32, 96, 256, 640, 1536 };

static u32 interval_encode(u32 ticks)
{
	u32 shift;

	if (ticks < 8)
		return ticks;
	shift = ilog2(ticks) - 2;
	return min_t(u32, 4 * shift + (ticks >> shift), INTERVAL_LONGEST);
}

static u32 interval_decode(u32 code)
{
	u32 shift;

	if (code < 8)
		return code;
	shift = min_t(u32, code, INTERVAL_LONGEST) / 4 - 1;
	return ((4 + code % 4) << shift) + (1U << shift) / 2;
}

static u32 now(const struct flash_pool *pool)
{
	return (READ_ONCE(pool->clock) >> pool->limits.tick_shift) % TICK_LIMIT;
}

static u32 heat_make(u32 tick, u32 code)
{
	return FIELD_PREP(HEAT_TICK, tick) | FIELD_PREP(HEAT_INTERVAL, code);
}

static u32 interval_code(struct flash_entry entry)
{
	return FIELD_GET(HEAT_INTERVAL, FIELD_GET(FLASH_ENTRY_HEAT, entry.word));
}

static u32 age(const struct flash_pool *pool, struct flash_entry entry)
{
	u32 tick = FIELD_GET(HEAT_TICK, FIELD_GET(FLASH_ENTRY_HEAT, entry.word));

	return (now(pool) - tick) % TICK_LIMIT;
}

/* What the average interval would become if the block were written now. */
static u32 next_interval(const struct flash_pool *pool, struct flash_entry entry)
{
	if (interval_code(entry) >= INTERVAL_UNKNOWN)
		return age(pool, entry);
	return (3 * interval_decode(interval_code(entry)) + age(pool, entry) + 1) / 4;
}

static unsigned int class_of(u32 lifetime)
{
	unsigned int class = 0;

	while (class < ARRAY_SIZE(class_bounds) && lifetime >= class_bounds[class])
		class++;
	return class;
}

u32 flash_heat_of_meta(void)
{
	return heat_make(0, INTERVAL_META);
}

u32 flash_heat_after_write(const struct flash_pool *pool, struct flash_entry old)
{
	if (flash_entry_state(old) != FLASH_MAPPED)
		return heat_make(now(pool), INTERVAL_UNKNOWN);
	return heat_make(now(pool), interval_encode(next_interval(pool, old)));
}

unsigned int flash_lane_for_write(const struct flash_pool *pool, struct flash_entry old)
{
	if (pool->options.flags & FLASH_OPEN_ONE_LANE || flash_entry_state(old) != FLASH_MAPPED)
		return FLASH_LANE_FRESH;
	return class_of(next_interval(pool, old));
}

/* May change the heat in @entry, so that its age cannot wrap around and look young. */
unsigned int flash_lane_for_move(const struct flash_pool *pool, struct flash_entry *entry)
{
	u32 code = interval_code(*entry), ticks = age(pool, *entry);

	if (pool->options.flags & FLASH_OPEN_ONE_LANE)
		return FLASH_LANE_FRESH;
	/* Metadata that is still live when GC comes to it seldom changes. */
	if (code == INTERVAL_META)
		return FLASH_HEAT_CLASSES - 2;
	if (ticks > TICK_LIMIT / 2)
		*entry = flash_entry_make(FLASH_MAPPED, flash_entry_address(*entry),
					  heat_make((now(pool) - TICK_LIMIT / 2) % TICK_LIMIT,
						    INTERVAL_LONGEST), entry->crc);
	if (code == INTERVAL_UNKNOWN)
		return class_of(2 * ticks);
	return class_of(interval_decode(code) + ticks / 4);
}
