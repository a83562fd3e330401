/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A plain model of a pool's contents: an array of slots, each standing for one block, and a log of
 * their changes. After a crash the pool must equal the model as of the end of one transaction, no
 * older than the last that was acknowledged.
 */
#ifndef FLASHNET_SIM_FLASH_MODEL_H
#define FLASHNET_SIM_FLASH_MODEL_H

#include "flash.h"

/* A slot's value is one of these, or else the stamp of a write. Stamps only rise. */
#define VALUE_HOLE	0
#define VALUE_RESERVED	1

#define MODEL_DATA_RANGES	3
#define MODEL_META_RANGE	MODEL_DATA_RANGES
#define MODEL_RANGES		(MODEL_DATA_RANGES + 1)
#define MODEL_RUN		8	/* slots in an aligned run are adjacent blocks */

struct slot {
	u64 range;
	u64 block;
	u32 value;
	u32 recovered;		/* the value when the log was last emptied */
	u32 changes;
	bool busy;		/* a task is changing it */
};

struct change {
	u64 sequence;
	u32 order;
	u32 slot;
	u32 value;
};

struct model {
	struct slot *slots;		/* ascending, by range and block */
	u32 first[MODEL_RANGES + 1];	/* of each range's slots */
	u32 stamp;
	struct change *log;
	u32 logged, log_size;
	u64 acknowledged;		/* a sequence */
	u64 latest;
};

void model_init(struct model *model, u32 slots);
void model_destroy(struct model *model);
void model_change(struct model *model, struct slot *slot, u32 value, u64 sequence);
void model_fill(const struct slot *slot, u32 value, void *data);
/* The stamp in @data, or VALUE_HOLE for zeros. Fails the run if it is neither, or another's. */
u32 model_parse(const struct slot *slot, const void *data);
/* Fails the run unless @pool is a permitted state. With @adopt, goes on from that state. */
void model_verify(struct model *model, struct flash_pool *pool, bool adopt);

/* Prints the message and how to repeat the run, and exits. */
void sim_fail(const char *format, ...) __printf(1, 2) __noreturn;

#endif /* FLASHNET_SIM_FLASH_MODEL_H */
