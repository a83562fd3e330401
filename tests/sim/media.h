/* SPDX-License-Identifier: GPL-2.0-only */
/* What a model disk stores: 4 KiB blocks, sparsely, behind a volatile write cache. */
#ifndef FLASHNET_SIM_MEDIA_H
#define FLASHNET_SIM_MEDIA_H

#include "platform.h"

struct sim_block;

struct sim_media {
	struct sim_block **groups;
	u64 blocks;
	u64 writes;			/* numbers the cached writes */
	struct list_head cache;		/* oldest first */
};

void sim_media_init(struct sim_media *media, u64 blocks);
void sim_media_destroy(struct sim_media *media);
void sim_media_read(struct sim_media *media, u64 block, void *to);
/* With @from NULL, the block becomes zeros. */
void sim_media_write(struct sim_media *media, u64 block, const void *from, bool durable);
/* Makes durable what was written while media->writes was below @writes. */
void sim_media_flush(struct sim_media *media, u64 writes);
/* Empties the cache. A write survives with a chance of @percent, and some only in part. */
void sim_media_lose_cache(struct sim_media *media, u32 percent, unsigned int sector_size);

#endif /* FLASHNET_SIM_MEDIA_H */
