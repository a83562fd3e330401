/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Many writers that overwrite a pool at random, on simulated NVMe drives, beside one task that
 * syncs. The pool is 80% full and has one copy. All times are virtual, and the CPU is nearly free,
 * so the figures show only what the controller's own waits cost.
 */
#ifndef FLASHNET_BENCH_WRITE_LOAD_H
#define FLASHNET_BENCH_WRITE_LOAD_H

#include "bare_pool.h"

struct write_load {
	u32 drives;
	u64 drive_blocks;
	bool large;		/* writes of 1 MiB, or else batches of 16 scattered blocks */
	struct flash_format_options format;
};

/* All of it is from the steady state, in which GC is running. */
struct write_figures {
	double bytes_per_second;
	double amplification;	/* blocks written to drives for each of the users' */
	double busy;		/* the share of the time in which a drive transfers */
	u64 longest_write_ns;
	u64 longest_fsync_ns;	/* a write of one block, and its commit */
	u64 checkpoints;
	u64 mean_checkpoint_ns;	/* from the freeze until the superblocks are written */
	/* The largest part of any one checkpoint for which one request was waiting, up to 1. */
	double write_overlap;
	double fsync_overlap;
};

struct write_figures write_load_run(const struct write_load *load);

#endif /* FLASHNET_BENCH_WRITE_LOAD_H */
