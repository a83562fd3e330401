/* SPDX-License-Identifier: GPL-2.0-only */
/* One connection to a service, as bench-saturate drives it. Any failure ends the program. */
#ifndef FLASHNET_BENCH_INITIATOR_H
#define FLASHNET_BENCH_INITIATOR_H

#include <stdbool.h>
#include <stdint.h>

#define INITIATOR_MAX_DEPTH	256
#define INITIATOR_BLOCK		4096

/* A read or write of one block. Its @tag, below the depth, is that of no other in flight. */
struct block_request {
	uint64_t offset;
	void *buffer;
	unsigned int tag;
	bool writes;
};

struct initiator {
	const char *name;
	void (*open)(const char *address, const char *volume, unsigned int depth);
	/* Sends the requests together. */
	void (*submit)(const struct block_request *requests, unsigned int count);
	/* Waits for one completion, and gives the tags of all that have arrived. */
	unsigned int (*reap)(unsigned int *tags);
	/* Makes the completed writes durable. */
	void (*sync)(void);
	void (*close)(void);
};

extern const struct initiator flashnet_initiator, nvme_initiator;

#endif /* FLASHNET_BENCH_INITIATOR_H */
