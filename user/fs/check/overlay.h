/* SPDX-License-Identifier: GPL-2.0-only */
/* A device that reads from another, and keeps what is written to it in memory. */
#ifndef CONTIGFS_OVERLAY_H
#define CONTIGFS_OVERLAY_H

#include "platform.h"

struct overlay {
	struct block_device bdev;
	struct block_device *base;
	void *written;		/* a tsearch() tree */
};

void overlay_init(struct overlay *overlay, struct block_device *base);
void overlay_destroy(struct overlay *overlay);

#endif /* CONTIGFS_OVERLAY_H */
