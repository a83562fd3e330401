/* SPDX-License-Identifier: GPL-2.0-only */
/* Tasks that use a pool at random, and keep the model in step. */
#ifndef FLASHNET_SIM_FLASH_WORKLOAD_H
#define FLASHNET_SIM_FLASH_WORKLOAD_H

#include "disk.h"
#include "flash_model.h"

struct workload {
	struct sim_machine *machine;
	struct flash_pool *pool;
	struct model *model;
	u32 tasks;
	u32 operations;		/* left to do */
	u32 commit_one_in;
	u32 trim_one_in;
	bool has_bad_drives;	/* so a check may find their superblocks damaged */
	struct completion finished;
};

/* Returns once the operations are done, the power is off or the pool has failed. */
void workload_run(struct workload *workload);

#endif /* FLASHNET_SIM_FLASH_WORKLOAD_H */
