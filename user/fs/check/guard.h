/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A guard passes requests on to a device, and tells a bad block from a device that has stopped
 * answering. Only the first may become a loss. After the second, all guards that share @outage fail
 * every request, which ends a repair as harmlessly as a power cut.
 */
#ifndef CONTIGFS_GUARD_H
#define CONTIGFS_GUARD_H

#include "flash.h"

struct outage {
	const char *device;	/* NULL until there is one */
	int *error;		/* is then set to -EIO */
};

struct guard {
	struct block_device bdev;
	struct flash_device base;
	struct outage *outage;
	unsigned long readable;		/* the probes that could be read at the start */
};

void guard_init(struct guard *guard, const struct flash_device *base, struct outage *outage);

#endif /* CONTIGFS_GUARD_H */
