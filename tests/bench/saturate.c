// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bench-saturate PROTOCOL ADDRESS VOLUME OPERATION DEPTH REQUESTS SPAN FIRST
 *
 * Keeps DEPTH random 4 KiB requests in flight on one connection: all that have completed are
 * replaced at once. PROTOCOL is flashnet, with a file as VOLUME, or nvme, with a subsystem.
 * OPERATION is randread or randwrite. Requests fall within SPAN bytes, and are numbered from FIRST.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "initiator.h"

struct job {
	bool writes;
	unsigned int depth;
	uint64_t next, end, blocks;
};

static const struct initiator *find_initiator(const char *name)
{
	static const struct initiator *const all[] = { &flashnet_initiator, &nvme_initiator, NULL };

	for (const struct initiator *const *each = all; *each; each++)
		if (!strcmp((*each)->name, name))
			return *each;
	errx(2, "unknown protocol '%s'", name);
}

static void run(const struct initiator *initiator, struct job *job)
{
	static char buffers[INITIATOR_MAX_DEPTH][INITIATOR_BLOCK];
	struct block_request requests[INITIATOR_MAX_DEPTH];
	unsigned int free_tags[INITIATOR_MAX_DEPTH], free_count = job->depth;
	uint64_t unfinished = job->end - job->next;

	memset(buffers, 0x5a, sizeof(buffers));
	for (unsigned int tag = 0; tag < job->depth; tag++)
		free_tags[tag] = tag;
	while (unfinished) {
		unsigned int count;

		for (count = 0; count < free_count && job->next < job->end; count++)
			requests[count] = (struct block_request){
				.offset = window_place(job->next++, job->blocks) * INITIATOR_BLOCK,
				.buffer = buffers[free_tags[count]],
				.tag = free_tags[count],
				.writes = job->writes,
			};
		if (count)
			initiator->submit(requests, count);
		free_count = initiator->reap(free_tags);
		unfinished -= free_count;
	}
	if (job->writes)
		initiator->sync();
}

int main(int argc, char **argv)
{
	const struct initiator *initiator;
	struct job job;

	if (argc != 9)
		errx(2, "usage: bench-saturate %s",
		     "PROTOCOL ADDRESS VOLUME OPERATION DEPTH REQUESTS SPAN FIRST");
	initiator = find_initiator(argv[1]);
	job.writes = !strcmp(argv[4], "randwrite");
	job.depth = strtoul(argv[5], NULL, 0);
	job.next = strtoull(argv[8], NULL, 0);
	job.end = job.next + strtoull(argv[6], NULL, 0);
	job.blocks = strtoull(argv[7], NULL, 0) / INITIATOR_BLOCK;
	if (!job.writes && strcmp(argv[4], "randread"))
		errx(2, "unknown operation '%s'", argv[4]);
	if (!job.depth || job.depth > INITIATOR_MAX_DEPTH || !job.blocks)
		errx(2, "DEPTH must be 1 to %d, and SPAN at least a block", INITIATOR_MAX_DEPTH);

	window_init();
	initiator->open(argv[2], argv[3], job.depth);
	window_edge("start");
	run(initiator, &job);
	window_edge("stop");
	initiator->close();
	return 0;
}
