/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Checking and repairing a pool: all of fsck.contigfs but its command line.
 *
 * repair/ first mends the flash controller's structures. Passes over the file system follow, in the
 * order that check.c gives: missing data, checksums, inodes, directories, links. Each repairs what
 * it finds, and notes what is lost in a ledger in the pool, so that an interrupted run forgets
 * nothing. At the end, the losses are listed by path in lost+found. A dry run does exactly the
 * same, on devices that keep their writes in memory.
 */
#ifndef CONTIGFS_CHECK_H
#define CONTIGFS_CHECK_H

#include "flash.h"

struct check_options {
	bool repair;		/* otherwise the repairs are made in memory, and dropped */
	bool skip_data;		/* do not verify the checksums of file data */
	bool accept_stale;	/* take an old copy of a drive, and lose what it lacks */
	bool degraded;		/* go on even if the missing drives may be newer */
	FILE *report;		/* gets a line for each problem and each loss; may be NULL */

	/* Optional; they get the same, field by field. @ino may be 0, and @path has no escapes. */
	void (*on_problem)(void *context, u64 ino, const char *text);
	void (*on_loss)(void *context, const char *path, const char *text);
	void *context;
};

struct check_result {
	u64 problems;
	u64 losses;
	u64 inodes;
	u64 used_blocks;
	u64 capacity;
	u32 drives_out;		/* missing or behind, and so not checked */
	char list[64];		/* the path of the list of losses, if there are any */
};

/* An error means that the check, and so any repair, did not reach its end. It can be run again. */
int check_pool(const struct flash_device *devices, unsigned int count,
	       const struct check_options *options, struct check_result *result,
	       struct flash_message *why);

#endif /* CONTIGFS_CHECK_H */
