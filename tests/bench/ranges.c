// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bench-ranges HOST PATH SIZE BATCH BATCHES
 *
 * Reads random blocks of a file in batches, each into a buffer of its own. ranges.py does the same
 * in Python.
 */
#include <err.h>
#include <flashnet.h>
#include <stdlib.h>

#include "bench.h"

#define BLOCK	4096

int main(int argc, char **argv)
{
	struct flashnet_completion *completions;
	struct flashnet_request *requests;
	struct flashnet_session *session;
	struct flashnet_file *file;
	uint64_t blocks, index = 0;
	int batch, batches;
	char *buffer;

	if (argc != 6)
		errx(2, "usage: bench-ranges HOST PATH SIZE BATCH BATCHES");
	blocks = strtoull(argv[3], NULL, 0) / BLOCK;
	batch = (int)strtol(argv[4], NULL, 0);
	batches = (int)strtol(argv[5], NULL, 0);
	requests = calloc(batch, sizeof(*requests));
	completions = calloc(batch, sizeof(*completions));
	buffer = calloc(batch, BLOCK);
	window_init();
	if (!requests || !completions || !buffer)
		errx(1, "out of memory");
	if (flashnet_connect(argv[1], NULL, &session) || flashnet_open(session, argv[2], 0, 0, &file))
		errx(1, "%s", flashnet_last_error());

	/* The first batch is not counted. It brings the memory in. */
	for (int round = 0; round <= batches; round++) {
		if (round == 1)
			window_edge("start");
		for (int i = 0; i < batch; i++)
			requests[i] = (struct flashnet_request){
				.opcode = FLASHNET_READ,
				.file = file,
				.offset = window_place(index++, blocks) * BLOCK,
				.buffer = buffer + i * BLOCK,
				.length = BLOCK,
			};
		if (flashnet_submit(session, requests, batch) != batch ||
		    flashnet_reap(session, completions, batch, batch, -1) != batch)
			errx(1, "%s", flashnet_last_error());
		for (int i = 0; i < batch; i++)
			if (completions[i].result != BLOCK)
				errx(1, "a read failed %s", flashnet_last_error());
	}
	window_edge("stop");
	flashnet_disconnect(session);
	exit(0);
}
