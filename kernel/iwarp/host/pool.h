/* SPDX-License-Identifier: GPL-2.0-only */
/* A worker's recycled buffers. Only that worker touches them, so there is no lock. */
#ifndef FLASHNET_IWARP_POOL_H
#define FLASHNET_IWARP_POOL_H

#include "../stream/host.h"

#define IWARP_POOL_PAGES	2048	/* a power of two */
#define IWARP_POOL_STAGING	256

/**
 * struct iwarp_pool - see host.h for its use
 * @oldest: counts the pages taken from @pages
 * @newest: counts the pages put there
 * @nr_staging: entries of @staging
 * @nr_chunks: the length of @chunks
 * @chunks: free ones
 * @staging: free pages to receive into
 * @pages: pages that were sent, in that order, since TCP mostly lets go in it
 */
struct iwarp_pool {
	unsigned int oldest;
	unsigned int newest;
	unsigned int nr_staging;
	unsigned int nr_chunks;
	struct iwarp_chunk *chunks;
	struct page *staging[IWARP_POOL_STAGING];
	struct page *pages[IWARP_POOL_PAGES];
};

int iwarp_pools_init(void);
void iwarp_pools_exit(void);

/* Gives all that is not in use back to the kernel. */
void iwarp_pool_drain(struct iwarp_pool *pool);

#endif /* FLASHNET_IWARP_POOL_H */
