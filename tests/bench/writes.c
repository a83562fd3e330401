// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bench-writes small|large DRIVES MIB SEGMENT DIRTY_NODES [SEED]
 *
 * Runs the load of write_load.h on drives of MIB each, and prints its figures as JSON. SEGMENT is
 * in blocks. For it and the limit on dirty nodes, 0 gives mkfs's default.
 */
#include <err.h>

#include "write_load.h"

int main(int argc, char **argv)
{
	struct write_figures figures;

	if (argc < 6)
		errx(2, "usage: bench-writes small|large DRIVES MIB SEGMENT DIRTY_NODES [SEED]");
	platform_seed(argc > 6 ? strtoull(argv[6], NULL, 0) : 1);
	figures = write_load_run(&(struct write_load){
		.large = !strcmp(argv[1], "large"),
		.drives = strtoul(argv[2], NULL, 0),
		.drive_blocks = strtoull(argv[3], NULL, 0) * (SZ_1M / PAGE_SIZE),
		.format.segment_blocks = strtoul(argv[4], NULL, 0),
		.format.dirty_nodes = strtoul(argv[5], NULL, 0),
	});
	printf("{\"rate\": %.0f, \"amplification\": %.3f, \"busy\": %.3f, ",
	       figures.bytes_per_second, figures.amplification, figures.busy);
	printf("\"write_ns\": %llu, \"fsync_ns\": %llu, ", figures.longest_write_ns,
	       figures.longest_fsync_ns);
	printf("\"checkpoints\": %llu, \"checkpoint_ns\": %llu, ", figures.checkpoints,
	       figures.mean_checkpoint_ns);
	printf("\"write_overlap\": %.3f, \"fsync_overlap\": %.3f}\n", figures.write_overlap,
	       figures.fsync_overlap);
	return 0;
}
