/* SPDX-License-Identifier: GPL-2.0-only */
/* What the benchmark's programs share. */
#ifndef FLASHNET_BENCH_H
#define FLASHNET_BENCH_H

#include <stdint.h>

#define SERVER_MAX_LENGTH	(4 << 20)

/* To the socket server, in host order. A read gets its bytes back; a write, once durable, one. */
struct server_request {
	uint64_t offset;
	uint32_t length;
	uint32_t writes;
};

/* Blocks the signal on which window_edge() waits. Call it before starting threads. */
void window_init(void);
/* Prints @word, and waits until the benchmark has read its counters and sent SIGUSR1. */
void window_edge(const char *word);
/* The @index'th of @slots places in a fixed random order, which visits each once. */
uint64_t window_place(uint64_t index, uint64_t slots);

#endif /* FLASHNET_BENCH_H */
