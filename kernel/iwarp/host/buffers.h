/* SPDX-License-Identifier: GPL-2.0-only */
/* A worker's recycled buffers. Only that worker touches them, so there is no lock. */
#ifndef FLASHNET_IWARP_BUFFERS_H
#define FLASHNET_IWARP_BUFFERS_H

#include "../stream/needs.h"

#define IWARP_KEPT_PAGES	2048	/* a power of two */
#define IWARP_KEPT_STAGING	1024

/* Buffers of one size that were sent, oldest first, which is how TCP mostly releases them. */
struct iwarp_sent_ring {
	unsigned int oldest;	/* counts those that were taken */
	unsigned int newest;	/* counts those that were put */
	struct page *pages[IWARP_KEPT_PAGES];
};

/**
 * struct iwarp_buffers - what a worker keeps; stream/needs.h has the calls
 * @nr_staging: entries of @staging
 * @nr_chunks: the length of @chunks
 * @chunks: free ones
 * @pages: single pages to send from
 * @pairs: the same for pairs; it uses only the start of its array
 * @spans: likewise
 * @staging: free pages to receive into, as a stack
 */
struct iwarp_buffers {
	unsigned int nr_staging;
	unsigned int nr_chunks;
	struct iwarp_chunk *chunks;
	struct iwarp_sent_ring pages;
	struct iwarp_sent_ring pairs;
	struct iwarp_sent_ring spans;
	struct page *staging[IWARP_KEPT_STAGING];
};

int iwarp_buffers_init(void);
void iwarp_buffers_exit(void);

/* Gives all that is not in use back to the kernel. */
void iwarp_buffers_drain(struct iwarp_buffers *buffers);

#endif /* FLASHNET_IWARP_BUFFERS_H */
