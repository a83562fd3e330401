/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Model disks, as hostile as the block layer's contract allows. Requests complete in any order, a
 * few of them very late. A flush covers only the writes that completed before it was submitted.
 * At a power cut, all other writes are lost, kept or torn, block by block.
 */
#ifndef FLASHNET_SIM_DISK_H
#define FLASHNET_SIM_DISK_H

#include "flash.h"
#include "media.h"

struct sim_machine;

struct sim_disk {
	struct block_device bdev;
	struct sim_machine *machine;
	struct sim_media media;
	sector_t last_failure;		/* an injected failure is not repeated on a retry */
	u64 unreadable;			/* a block whose reads fail until it is written */
	u32 ios_until_outage;		/* it then fails the next @outage_ios requests */
	u32 outage_ios;
	bool dead;			/* every request fails */
	u32 failing_writes;		/* the next so many fail */
	u64 hangs_until;		/* requests wait until this time, and then fail */
	u64 blocks_read;
	u64 blocks_written;
	char name[16];

	/* If @block_ns is set, it serves one request at a time and in order, at that pace. */
	u64 block_ns;
	u64 idle_at;
	u64 longest_queue;		/* in blocks */
	u64 background_blocks;		/* that came with REQ_BACKGROUND and a priority */
};

/* Disks that share a power supply. Start from all zeros. */
struct sim_machine {
	struct sim_disk disks[FLASH_MAX_DRIVES];
	struct flash_device devices[FLASH_MAX_DRIVES];	/* for flash_open() */
	unsigned int count;
	struct hlist_head in_flight;

	/* Set these at will. */
	u64 ios_until_cut;		/* 0: never */
	blk_opf_t counted;		/* that counts only the requests with these flags */
	u32 fail_one_in;		/* requests that fail; 0: none */
	struct flash_pool *watched;	/* aborts the run if a task does IO under its txn_lock */
	u32 cache_survives_one_in;	/* cuts that stop the host alone; 0: none */

	/*
	 * After a cut, every request fails and changes nothing. So the software above runs into
	 * errors, and can be closed as usual; clear this afterwards to restore the power.
	 */
	bool off;

	u64 ios;
	u64 blocks_written;
};

struct sim_disk *sim_add_disk(struct sim_machine *machine, u64 blocks, unsigned int sector_size);
/* Makes it an array that claims to take REQ_NOWAIT, and must never get it. */
void sim_make_stacked(struct sim_disk *disk);
void sim_cut_power(struct sim_machine *machine);
/* No request may be in flight. */
void sim_destroy(struct sim_machine *machine);

#endif /* FLASHNET_SIM_DISK_H */
