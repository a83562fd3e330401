/* SPDX-License-Identifier: GPL-2.0-only */
/* IO to the members' drives. */
#ifndef FLASHNET_FLASH_DRIVE_H
#define FLASHNET_FLASH_DRIVE_H

#include "../base/base.h"

/* io.c */

/* Gathers blocks into bios. Whoever has added a block must submit before waiting for anything. */
struct flash_bios {
	struct flash_pool *pool;
	blk_opf_t opf;
	struct cgroup_subsys_state *cgroup;	/* optional */
	bio_end_io_t *end_io;
	void *private;
	atomic_t *pending;	/* gets one for each bio */
	struct bio *bio;
	u64 next;		/* the address that would continue @bio */
};

bool flash_bios_add(struct flash_bios *bios, u64 address, struct page *page, u32 more);
void flash_bios_submit(struct flash_bios *bios);
void flash_note_io_error(struct flash_pool *pool, const struct bio *bio);

/* A batch of reads or writes to wait for. After flash_io_wait() it can take the next batch. */
struct flash_io {
	struct flash_bios bios;
	atomic_t pending;
	int error;
	struct completion done;
};

void flash_io_init(struct flash_io *io, struct flash_pool *pool, blk_opf_t opf);
void flash_io_add(struct flash_io *io, u64 address, void *data);
int flash_io_wait(struct flash_io *io);
int flash_flush(struct flash_pool *pool, unsigned long members);
int flash_device_read(struct block_device *bdev, u64 block, struct page *page);
int flash_block_read(struct flash_pool *pool, u64 address, struct page *page);

#endif /* FLASHNET_FLASH_DRIVE_H */
