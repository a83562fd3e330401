/* SPDX-License-Identifier: GPL-2.0-only */
/* A pool on model disks, for the controller's unit tests. What goes wrong here fails the test. */
#ifndef FLASHNET_SIM_RIG_H
#define FLASHNET_SIM_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "disk.h"
#include "pool.h"

#define RIG_RANGE	1

struct rig {
	struct sim_machine machine;
	struct flash_pool *pool;
	struct flash_open_options options;
	struct flash_message why;
	char reported[1024];		/* by repairs and checks */
};

extern struct rig rig;

/* For cmocka; the first prints the seed, which SEED in the environment can set. */
int rig_seed(void **state);
int rig_teardown(void **state);

#define rig_test(test)	cmocka_unit_test_teardown(test, rig_teardown)

/* Adds disks of as many @blocks as there are before a 0, formats them and opens the pool. */
void rig_make(const u64 *blocks, struct flash_format_options options);
/* Adds a line to rig.reported. */
void rig_note_problem(void *context, const struct flash_problem *problem);
int rig_open(unsigned int flags);
/* Mends the closed pool as fsck does, and leaves it closed. */
int rig_repair(void);
void rig_close(void);
void rig_crash(void);
/* Closes the pool, and requires that a check finds nothing. Leaves it open and writable. */
void rig_check(void);
struct flash_stats rig_stats(void);

/* Each block starts with @stamp. */
int rig_write(u64 range, u64 block, u32 count, u32 stamp);
/* The stamp, or -EIO. */
s64 rig_read(u64 range, u64 block);
void rig_trim(u64 range, u64 block, u64 end);
u64 rig_address(u64 range, u64 block);
/* Flips a bit of the block at @address. */
void rig_damage(u64 address);

#endif /* FLASHNET_SIM_RIG_H */
