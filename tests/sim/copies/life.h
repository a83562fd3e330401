/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The life of one pool with copies. Each run mounts it, works on it while drives fail and the
 * administrator changes them, and ends in a power cut. A fault is injected only while every block
 * keeps a good copy elsewhere, so no request may fail, and nothing acknowledged may be lost.
 */
#ifndef FLASHNET_SIM_COPIES_LIFE_H
#define FLASHNET_SIM_COPIES_LIFE_H

#include "flash_workload.h"
#include "pool.h"

/* The masks have a bit for each disk of the machine. */
struct life {
	struct sim_machine machine;
	struct model model;
	struct flash_open_options options;
	struct flash_pool *pool;
	u32 drive_blocks;		/* about the size of each disk */
	u64 unplugged;			/* not given to the pool, until plugged in again */
	u64 in_use;			/* given to the open pool, and not given back */
	u64 rotten;			/* may hold wrong blocks, until a scrub */
	u64 failing;			/* have a fault in this run */
	bool had_rot;			/* in this run */
	bool injects_errors;		/* into any request, so no drive can be relied on */
	bool working;			/* the workload has not ended */
	u32 runs;
};

extern struct totals {
	u64 runs, degraded_mounts, forced_mounts, subsets_opened, subsets_refused, splits;
	u64 rots, noises, deaths, hangs, failed_writes, returns, scrubs, mended;
	u64 adds, removals, replacements, copy_changes, growths, pauses, refusals, cuts_in_work;
} totals;

static inline u32 between(u32 low, u32 high)
{
	return low + get_random_u32_below(high - low + 1);
}

static inline u64 bit_of(const struct life *life, const struct sim_disk *disk)
{
	return BIT_ULL(disk - life->machine.disks);
}

/* faults.c */
struct sim_disk *disk_in_slot(struct life *life, u32 slot);
bool can_spare(struct life *life, u64 disks);
void inject_fault(struct life *life);
void heal_disk(struct sim_disk *disk);
void scrub(struct life *life);

/* admin.c */
struct sim_disk *new_disk(struct life *life, u32 blocks);
void administer(struct life *life);
void restore_health(struct life *life);

#endif /* FLASHNET_SIM_COPIES_LIFE_H */
