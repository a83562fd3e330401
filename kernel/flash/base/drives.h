/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A pool's drives in memory, and the placement, which says where on them each physical address is.
 *
 * A member is cut into slices. A slice has one leg for each copy: a stretch of a drive, as long as
 * the slice. Everything above drive/ works with members' addresses, and sees none of this.
 */
#ifndef FLASHNET_FLASH_DRIVES_H
#define FLASHNET_FLASH_DRIVES_H

#include "../format.h"

#define FLASH_NAME_SIZE	160

static_assert(FLASH_DRIVE_SLOTS <= BITS_PER_LONG);

struct flash_leg {
	u64 block;		/* on the drive */
	u8 drive;		/* its slot */
	bool filling;		/* see FLASH_LEG_FILLING */
	bool parting;
};

/* All offsets and sizes are multiples of the segment size. */
struct flash_slice {
	u64 address;
	u64 blocks;
	u8 count;
	u8 sound;		/* the legs that are not filling, which come first */
	struct flash_leg legs[FLASH_MAX_LEGS];
};

/* It never changes once the pool uses it. A segment that no slice covers is absent. */
struct flash_placement {
	u32 count;
	struct flash_slice slices[FLASH_MAX_SLICES];	/* by address */
	u32 member_count;
	u64 member_blocks[FLASH_MAX_MEMBERS];
};

/* NULL if no slice covers @address. */
static __always_inline const struct flash_slice *
flash_slice_at(const struct flash_placement *placement, u64 address)
{
	const struct flash_slice *slice = placement->slices;

	for (u32 count = placement->count; count > 1; count -= count / 2)
		if (slice[count / 2].address <= address)
			slice += count / 2;
	return address - slice->address < slice->blocks ? slice : NULL;
}

/* The drives that hold the first @count legs. */
static inline unsigned long flash_slice_drives(const struct flash_slice *slice, u32 count)
{
	unsigned long drives = 0;

	for (u32 i = 0; i < count; i++)
		drives |= BIT(slice->legs[i].drive);
	return drives;
}

/*
 * An open block device. Each bio holds a reference, and so does its drive until the pool lets go
 * of the device.
 */
struct flash_link {
	struct flash_device device;
	struct percpu_ref users;
	struct flash_drive *drive;
	struct flash_pool *pool;
	u64 medium;			/* when it was attached */
	bool nowait;			/* REQ_NOWAIT is safe */
	bool hangs;			/* some bios were abandoned, and have not ended yet */
	spinlock_t lock;		/* guards @watched; interrupts take it */
	struct list_head watched;	/* bios in flight that the pool can do without */
	atomic_t probes;		/* reads in flight that test whether it answers */
	struct work_struct probe_work;
	/* Each link has its own, since a drive that hangs keeps what it was given. */
	struct bio_set clones;
	/* These submit the bios that might wait. A cgroup's limits hold up only the first. */
	struct workqueue_struct *queue, *meta_queue;
	struct list_head entry;		/* in drives.links */
	struct work_struct close_work;
};

/* What the roster says of a drive. It changes under commit_lock. */
struct flash_drive_record {
	u64 id;
	u64 blocks;
	u64 token, previous_token;
	u64 since;
	enum flash_drive_state state;
	bool leaving;
	u8 number;
	u8 heir_of;
	char serial[FLASH_SERIAL_SIZE];
};

struct flash_drive {
	struct flash_link __rcu *link;	/* NULL while it is missing */
	unsigned long last_read;	/* in jiffies; background jobs' reads do not count */
	bool refuses_polling;
	u32 piece_blocks;		/* the most in a bio that yields to reads */

	/* One read at a time is timed, so that reads can avoid a slow drive. */
	u64 timing_since;		/* 0 if none is in flight */
	u64 timed_at;
	u64 latency_ns;

	spinlock_t yield_lock;		/* guards @yielding; interrupts take it */
	struct list_head yielding;	/* such bios, while they are in flight */
	wait_queue_head_t yield_wait;

	struct flash_drive_record record;
	char name[FLASH_NAME_SIZE];
	u64 generation;			/* of its newest superblock, when the pool was opened */
	unsigned long retry_after;	/* in jiffies: when it may rejoin after a failure */
	u32 retries;
	bool may_overwrite;		/* it may rejoin even if it has lost its superblocks */
	atomic64_t written;
	atomic64_t checksum_errors;
	atomic64_t io_errors;
	atomic64_t mended;
};

/* The masks have a bit for each slot. */
struct flash_drives {
	/* Guards changes to the next six. Interrupts take it, and readers need not. */
	spinlock_t lock;
	struct flash_placement __rcu *placement;	/* NULL in a pool without a roster */
	unsigned long current_ones;	/* have every block of their sound legs */
	unsigned long writable;		/* those, and the ones that are catching up */
	unsigned long voters;		/* current according to the roster on flash */
	unsigned long next_voters;	/* and according to the one that is being written */
	bool has_copies;		/* some slice has several legs */
	unsigned long slow;		/* a hint */

	struct flash_drive slots[FLASH_DRIVE_SLOTS];
	/* Covers each write from the choice of its legs until it is mapped. */
	struct srcu_struct writes;
	struct mutex links_lock;	/* guards @links, and changes to a drive's link */
	struct list_head links;
	wait_queue_head_t closed;
	struct delayed_work watchdog;
};

/* Guarded by commit_lock. */
struct flash_roster {
	struct page *pages[FLASH_ROSTER_BLOCKS];	/* the latest epoch */
	unsigned long holders;		/* drives that are known to have that epoch */
	unsigned long informed;		/* drives that have it, or the one before */
	unsigned long recorded;		/* drives that it lists as taking writes */
	u64 capacity;
	u64 promised_blocks;
	u32 copies;
	u32 spare_percent;
	bool paused;
	u64 cursor_range, cursor_block, cursor_count;
	struct work_struct work;
};

#define FLASH_RETRY_DELAY	(10 * HZ)

/* The background work that changes the placement; see copies/. */
struct flash_reshaper {
	struct delayed_work work;
	bool stopped;			/* changes under state_lock and commit_lock */
	unsigned int nofs;		/* of the task that has stopped it for a command */
	spinlock_t lock;		/* guards @progress */
	struct flash_progress progress;
};

#endif /* FLASHNET_FLASH_DRIVES_H */
