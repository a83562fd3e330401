/* SPDX-License-Identifier: GPL-2.0-only */
/* A small file system with one of every structure, for tests that go on to damage it. */
#ifndef FLASHNET_SIM_SAMPLE_H
#define FLASHNET_SIM_SAMPLE_H

#include "disk.h"
#include "overlay.h"
#include "private.h"

#define SAMPLE_BLOCKS		3000
#define SAMPLE_DIR_NAMES	40

/* As contigfs_range(), but a constant. */
#define RANGE(kind, ino)	((u64)CONTIGFS_KIND_##kind << 40 | (ino))

/* Inode numbers. */
enum {
	SAMPLE_DIR = 2,		/* /dir, which takes several blocks */
	SAMPLE_SUBDIR,		/* /dir/sub */
	SAMPLE_FILE,		/* /dir/sub/file: three blocks, and xattrs in a block */
	SAMPLE_SYMLINK,		/* /symlink, with its target in a block */
	SAMPLE_ORPHAN,		/* and one more after it */
	SAMPLE_FIFOS = 8,	/* the rest of /dir */
	SAMPLE_LAST = SAMPLE_FIFOS + SAMPLE_DIR_NAMES,	/* /last: one block */
};

/* A copy of the sample. What is written to @device goes away with it. */
struct sample {
	struct overlay overlay;
	struct flash_device device;
	struct contigfs_core fs;	/* between sample_mount() and sample_unmount() */
};

void sample_create(struct sample *sample);
void sample_destroy(struct sample *sample);
/* Leaves the orphans alone. */
int sample_mount(struct sample *sample);
void sample_unmount(struct sample *sample);
/* Changes a metadata block through the flash controller, so that its checksum stays right. */
void sample_edit(struct sample *sample, u64 range, u64 block, size_t offset, const void *bytes,
		 size_t len);
/* Reads or writes a block of the device itself. */
void sample_transfer(struct sample *sample, blk_opf_t operation, u64 block, struct page *page);

#endif /* FLASHNET_SIM_SAMPLE_H */
