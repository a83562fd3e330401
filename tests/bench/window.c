// SPDX-License-Identifier: GPL-2.0-only
/* Marks the part of a run that is counted, so that starting and stopping are left out. */
#include <signal.h>
#include <stdio.h>

#include "bench.h"

static sigset_t go;

void window_init(void)
{
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
}

void window_edge(const char *word)
{
	int signal;

	puts(word);
	fflush(stdout);
	sigwait(&go, &signal);
}

uint64_t window_place(uint64_t index, uint64_t slots)
{
	uint64_t mask = 1;

	while (mask < slots)
		mask = mask << 1 | 1;
	/* Each step permutes the numbers up to the mask, so repeating it leads back below @slots. */
	index %= slots;
	do {
		index = (index * 0x9e3779b97f4a7c15 + 1) & mask;
		index ^= index >> 7;
		index = index * 0xbf58476d1ce4e5b9 & mask;
	} while (index >= slots);
	return index;
}
