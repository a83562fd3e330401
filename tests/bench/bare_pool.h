/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The real controller on a disk of any size, at 2 GB/s of virtual time: users write only zeros, and
 * it keeps only the rest. That lies outside the heap, so what is there is the controller's.
 */
#ifndef FLASHNET_BENCH_BARE_POOL_H
#define FLASHNET_BENCH_BARE_POOL_H

#include "flash.h"

struct bare_pool {
	struct block_device bdev;
	struct flash_pool *pool;
	struct page *blocks;
	unsigned long *kept;	/* a bit for each block that is not zeros */
	u64 blocks_read;
	u64 busy_until;
	bool off;
	void (*on_write)(void);	/* optional */
};

/* These exit on failure. */
void bare_format(struct bare_pool *bare, u64 blocks, struct flash_format_options options);
void bare_open(struct bare_pool *bare, const struct flash_open_options *options);
/* Writes up to FLASH_WRITE_BLOCKS blocks of range 1; a repeated number counts once. */
void bare_write(struct bare_pool *bare, u64 *numbers, u32 count);
struct flash_stats bare_stats(struct bare_pool *bare);

#endif /* FLASHNET_BENCH_BARE_POOL_H */
