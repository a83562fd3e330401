/* SPDX-License-Identifier: GPL-2.0-only */
/* A worker's recycled buffers. Only that worker touches them, so there is no lock. */
#ifndef FLASHNET_IWARP_BUFFERS_H
#define FLASHNET_IWARP_BUFFERS_H

#include "../stream/needs.h"

#define IWARP_KEPT_PAGES	2048	/* a power of two */
#define IWARP_KEPT_STAGING	256

/**
 * struct iwarp_buffers - what a worker keeps; stream/needs.h has the calls
 * @oldest: counts the pages taken from @pages
 * @newest: counts the pages put there
 * @nr_staging: entries of @staging
 * @nr_chunks: the length of @chunks
 * @chunks: free ones
 * @staging: free pages to receive into
 * @pages: a ring of sent pages, oldest first, which is how TCP mostly releases them
 */
struct iwarp_buffers {
	unsigned int oldest;
	unsigned int newest;
	unsigned int nr_staging;
	unsigned int nr_chunks;
	struct iwarp_chunk *chunks;
	struct page *staging[IWARP_KEPT_STAGING];
	struct page *pages[IWARP_KEPT_PAGES];
};

int iwarp_buffers_init(void);
void iwarp_buffers_exit(void);

/* Gives all that is not in use back to the kernel. */
void iwarp_buffers_drain(struct iwarp_buffers *buffers);

#endif /* FLASHNET_IWARP_BUFFERS_H */
