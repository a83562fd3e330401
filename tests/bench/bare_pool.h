/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The real controller on drives of any size, in virtual time: users write only zeros, and a drive
 * keeps only the rest. That lies outside the heap, so what is there is the controller's.
 */
#ifndef FLASHNET_BENCH_BARE_POOL_H
#define FLASHNET_BENCH_BARE_POOL_H

#include "flash.h"

#define BARE_MAX_DRIVES	8

/* A drive transfers for one request at a time, in order. The latency that follows can overlap. */
struct bare_model {
	u64 block_ns;
	u64 read_ns;
	u64 write_ns;
	u64 flush_ns;		/* also that of a write with REQ_FUA */
	u64 discard_ns;		/* 0 if it takes none */
};

struct bare_drive {
	struct block_device bdev;
	struct bare_pool *bare;
	struct page *blocks;
	unsigned long *kept;	/* a bit for each block that is not zeros */
	u64 busy_until;
	u64 busy_ns;
};

struct bare_pool {
	struct bare_model model;
	struct bare_drive drives[BARE_MAX_DRIVES];
	struct flash_device devices[BARE_MAX_DRIVES];
	u32 drive_count;
	struct flash_pool *pool;
	u64 blocks_read;
	bool off;
	bool drops_nodes;	/* saves memory, if the whole map stays cached */
	void (*on_write)(void);	/* optional */
};

/* These exit on failure. */
void bare_format_drives(struct bare_pool *bare, const struct bare_model *model, u32 drives,
			u64 blocks_each, struct flash_format_options options);
/* One drive of 2 GB/s, whose requests all have a latency of 20 us. */
void bare_format(struct bare_pool *bare, u64 blocks, struct flash_format_options options);
void bare_open(struct bare_pool *bare, const struct flash_open_options *options);
/* Closes the pool, and frees its drives. */
void bare_destroy(struct bare_pool *bare);
/* Writes up to FLASH_WRITE_BLOCKS blocks of range 1; a repeated number counts once. */
void bare_write(struct bare_pool *bare, u64 *numbers, u32 count);
struct flash_stats bare_stats(struct bare_pool *bare);

#endif /* FLASHNET_BENCH_BARE_POOL_H */
