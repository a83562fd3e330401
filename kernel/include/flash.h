/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The flash controller: a sparse, checksummed, transactional space of 4 KiB blocks on a pool of
 * drives. Its user, such as contigfs, names a block by its logical address, {range, block}. A range
 * is a numbered sequence of blocks, such as a file's data, and the user picks the numbers. A block
 * that was never written is a hole. The controller writes every new version of a block to a new
 * place, and keeps a map of where each block is. Changes are grouped in transactions, and a commit
 * makes those durable. Garbage collection (GC) wins back the space of old versions. A pool can keep
 * two or three copies of every block, each on another drive.
 *
 * Functions return 0 or a negative errno, and may sleep, unless they say otherwise. -EUCLEAN and
 * -EIO mean damage or a failed drive, -EROFS a pool that is read-only or has failed.
 *
 * Lock order for users: freeze, space claim, folio, transaction. Commit and GC take no lock of the
 * user's, but both wait for open transactions.
 */
#ifndef FLASHNET_FLASH_H
#define FLASHNET_FLASH_H

#include "platform.h"

#define FLASH_BLOCK_SHIFT	12
#define FLASH_BLOCK_SIZE	4096U
#define FLASH_MAX_DRIVES	32
#define FLASH_MAX_COPIES	3
#define FLASH_SERIAL_SIZE	40			/* with the final NUL */
#define FLASH_UUID_SIZE		16
#define FLASH_LABEL_SIZE	64			/* with the final NUL */
#define FLASH_MESSAGE_SIZE	256
#define FLASH_NOTE_SIZE		64
#define FLASH_RANGE_BLOCKS	BIT_ULL(44)		/* block numbers are below this */
#define FLASH_RANGE_LIMIT	0xffffffffffff0000ULL	/* range numbers are below this */

/* Do not sleep. Each function that takes this flag says what it does instead. */
#define FLASH_NOWAIT		BIT(0)

/* With FLASH_NOWAIT, for a read of one block: poll the drive, if it has poll queues. */
#define FLASH_POLL		BIT(1)

/* For a write: wait, and call done(), if any, in this task. That spares two wake-ups. */
#define FLASH_WAIT		BIT(2)

/* For a write: a hint that the caller will commit as soon as it is done. */
#define FLASH_COMMIT_NEXT	BIT(3)

/* For a read or write that nobody needs soon. It yields to other reads, and may sleep for that. */
#define FLASH_BACKGROUND	BIT(4)

/* For a write: only send the blocks to the drives. See flash_write_finish(). */
#define FLASH_UNMAPPED		BIT(5)

struct cgroup_subsys_state;
struct flash_link;
struct flash_pool;

void flash_exit(void);

/* Pools */

/* Why format, probe or open failed: one line, with no newline, that names the drive. */
struct flash_message {
	char text[FLASH_MESSAGE_SIZE];
};

/*
 * A drive that the caller has opened. The caller closes it after flash_close(), or when the pool
 * gives it back before that. The texts are copied.
 */
struct flash_device {
	struct block_device *bdev;
	const char *name;
	const char *serial;	/* or NULL */
	void *owner;		/* for the caller */
};

/* -EINVAL if no pool can use such a drive, as a zoned one. It does no IO. */
int flash_device_check(const struct flash_device *device, struct flash_message *why);

/* A number that is zero gets its default. The smallest pool is about 8 MiB. */
struct flash_format_options {
	u8 uuid[FLASH_UUID_SIZE];	/* random, and new for every format */
	const char *label;		/* or NULL */
	u32 copies;			/* 1 by default, and at most one for each drive */
	u32 spare_percent;		/* of the raw space, withheld from statfs */
	u32 segment_blocks;		/* a power of two, 8 to 8192 */
	u32 journal_blocks;		/* at least 64 */
	u32 dirty_nodes;		/* map nodes changed between checkpoints, at least 32 */
};

int flash_format(const struct flash_device *devices, unsigned int count,
		 const struct flash_format_options *options, struct flash_message *why);

struct flash_identity {
	u8 uuid[FLASH_UUID_SIZE];
	char label[FLASH_LABEL_SIZE];
	u32 number;		/* of this drive, from 1 */
	u32 drive_count;
	u32 copies;

	/* The rest tells which drives to look for, as this one last knew it. */
	u32 slot;		/* a drive keeps it for life; a later drive may get it again */
	u64 drive_id;		/* 0 in a pool whose drives have never changed */
	u64 epoch;		/* greater on a drive that knows better */
	u64 slots;		/* a bit for each drive of the pool */
	u64 working_slots;	/* those that were not known to have dropped out */
};

/* -EINVAL: no pool here. -EUCLEAN: a signature, but no intact superblock. */
int flash_probe(const struct flash_device *device, struct flash_identity *identity,
		struct flash_message *why);

/* What a drive's superblocks say about it. The numbers are 0 if neither is intact. */
struct flash_footprint {
	u64 blocks;		/* that the pool uses */
	u64 generation;
	u64 md_trailer;		/* the block of an md superblock at the drive's end, or 0 */
	bool first_erased;	/* the first superblock lacks even its magic number */
};

/* -EMEDIUMTYPE: the superblocks are those of an md array, or were left by a disk's earlier use. */
int flash_refuse_foreign(const struct flash_device *device, struct flash_footprint *footprint,
			 struct flash_message *why);

/* Something wrong that flash_check() or fsck found. */
struct flash_problem {
	const char *text;		/* one line, with no newline */
	bool repaired;
	bool lost;			/* mappings from @first up to @end may be gone */
	u64 first_range, first_block;
	u64 end_range, end_block;
};

typedef void flash_report_fn(void *context, const struct flash_problem *problem);

#define FLASH_OPEN_READONLY	BIT(0)	/* replay the journal in memory; write nothing */
#define FLASH_OPEN_NODISCARD	BIT(1)
#define FLASH_OPEN_ONE_LANE	BIT(2)	/* one data lane and greedy GC, to compare with */
#define FLASH_OPEN_REPAIR	BIT(3)	/* marks a pool of fsck's; not for flash_open() */
#define FLASH_OPEN_OVERDRAW	BIT(4)	/* claims may go a little past the capacity: for fsck */
#define FLASH_OPEN_ACCEPT_STALE	BIT(5)	/* accept an old copy of a drive: for fsck */
#define FLASH_OPEN_DEGRADED	BIT(6)	/* go on even if the missing drives may be newer */

struct flash_open_options {
	unsigned int flags;
	u32 commit_interval_ms;		/* 0: five seconds */
	u32 cached_blocks;		/* for each cache of clean blocks; 0: memory decides */

	/* The callbacks are optional. */
	void *context;
	flash_report_fn *report;
	/* Name a range for a log line, as in "inode 12". Must not sleep. */
	void (*name_range)(void *context, u64 range, char *name, size_t size);
	/* The pool is done with a drive, which may be closed. Called from any task. */
	void (*give_back)(void *context, void *owner);
};

/*
 * @devices are the pool's drives, in any order. Some may be missing if the rest hold a copy of
 * everything; -ENODEV if they do not. -ENOLINK: they do, but the pool may have been written without
 * them. -ESTALE: one of @devices is an old copy, or was written apart from the others.
 */
int flash_open(const struct flash_device *devices, unsigned int count,
	       const struct flash_open_options *options, struct flash_pool **pool,
	       struct flash_message *why);

/*
 * Commit, checkpoint and free the pool, which is gone even if that fails. The caller has ended its
 * transactions, put its metadata blocks, and seen the done() of all its reads and writes.
 */
int flash_close(struct flash_pool *pool);

/* -EROFS if the pool's features or drives forbid writing. */
int flash_writable_check(struct flash_pool *pool, struct flash_message *why);

/* No transaction or write may be under way. Going read-only commits and checkpoints. */
int flash_set_readonly(struct flash_pool *pool, bool readonly);

/*
 * Stop for good: nothing that is not yet durable will be committed, and changes get -EROFS. Reads
 * go on. The controller does this itself when it cannot write or update its metadata.
 */
void flash_fail(struct flash_pool *pool, int error, const char *reason);

/* The error that stopped the pool, or 0. Never sleeps. */
int flash_error(const struct flash_pool *pool);

/* Hold back GC and timed commits, so that a frozen file system writes nothing. Commits first. */
int flash_freeze(struct flash_pool *pool);
void flash_thaw(struct flash_pool *pool);

/*
 * The note is FLASH_NOTE_SIZE bytes that every superblock repeats. It is for what the user cannot
 * afford to lose when one block is damaged. It starts as zeros, and a change to it is durable from
 * the next checkpoint on.
 */
void flash_get_note(struct flash_pool *pool, void *note);
void flash_set_note(struct flash_pool *pool, const void *note);

/*
 * Changing the drives
 *
 * A request changes what the pool should look like, durably, and returns. The pool then works
 * toward that in the background, also after a crash. Requests add up. The first one makes the pool
 * unreadable for release 1.0.
 */
struct flash_reshape {
	/* Drives to add. The pool gives them back, also if it refuses them. */
	const struct flash_device *devices;
	unsigned int count;
	bool overwrite;		/* take a drive even if it belongs to a pool */
	/* In the next three, 0 means no change. */
	u32 copies;
	u32 leaving;		/* the number of a drive to remove; @devices takes it over */
	u32 staying;		/* the number of a drive to keep, and to try again if it failed */
	bool grow;		/* use all of each drive's present size */
	bool dry_run;		/* only check the request */
};

/* If @devices is one drive that had dropped out of this pool, it is brought up to date instead. */
int flash_reshape(struct flash_pool *pool, const struct flash_reshape *request,
		  struct flash_message *why);
/* As flash_reshape() with one device, but it takes only a drive that had dropped out. */
int flash_rejoin(struct flash_pool *pool, const struct flash_device *device,
		 struct flash_message *why);
/* Holds back the background work, or lets it go on. That too outlasts a crash. */
int flash_reshape_pause(struct flash_pool *pool, bool paused, struct flash_message *why);

/* Lets go of drives that have left the machine. -ENODEV if one had the only copy of something. */
int flash_drop_gone_drives(struct flash_pool *pool);

enum flash_task {
	FLASH_TASK_NONE,
	FLASH_TASK_PLANNING,
	FLASH_TASK_COPYING,		/* to a drive that lacks blocks */
	FLASH_TASK_EMPTYING,		/* space that the pool is about to lose */
};

struct flash_progress {
	enum flash_task task;
	bool paused;
	u64 done, total;		/* blocks, of this task */
	struct flash_message obstacle;	/* why it cannot go on for now, or empty */
};

void flash_get_progress(struct flash_pool *pool, struct flash_progress *progress);

/* Sizes are in blocks. Counters of events start from zero at flash_open(). */
struct flash_stats {
	struct flash_identity identity;	/* up to @copies, but for @number */
	u32 fewest_copies;		/* that any block has on drives that work */
	bool degraded;			/* a drive has dropped out, or is not up to date yet */
	bool upgraded;			/* release 1.0 cannot read it */
	u64 raw_blocks;			/* of all drives */
	u64 capacity;			/* statfs: f_blocks */
	u64 available;			/* statfs: f_bfree; claims are taken off */
	u64 used;			/* mapped, reserved or lost */
	u64 map_nodes;
	u32 segment_blocks;
	u32 segments;
	u32 free_segments;
	u32 max_wear;			/* times the most used segment was written */
	u64 total_wear;
	u64 user_written;
	u64 gc_written;
	u64 ordered;			/* the part of that for flash_order_soon() */
	u64 meta_written;		/* the user's metadata blocks */
	u64 map_written;		/* nodes, journal, segment table, superblocks */
	u64 commits;
	u64 checkpoints;
	u64 flushes;
	u64 collected_segments;
	u64 discarded_segments;
	u64 rebuilt_summaries;		/* each took a walk over the whole map */
	u64 checksum_errors;
	u64 io_errors;
	u64 mended;			/* copies that were rewritten from a good one */
	u64 pinned_bytes;		/* memory that no shrinker can take */
	int error;			/* as flash_error() */
	bool readonly;			/* it takes no writes: on request, or after @error */
};

/* These numbers are also stored on flash. */
enum flash_drive_state {
	FLASH_DRIVE_UNUSED,		/* no drive has this slot */
	FLASH_DRIVE_CURRENT,
	FLASH_DRIVE_CATCHING_UP,	/* it takes writes, and is getting those that it missed */
	FLASH_DRIVE_OUT,		/* it has failed, or is missing */
};

#define FLASH_DRIVE_SLOTS	(FLASH_MAX_DRIVES + 1)	/* one more, for a replacement */

struct flash_drive_stats {
	const char *name;		/* both are valid until flash_close() */
	const char *serial;
	const void *owner;		/* as in its struct flash_device, or NULL */
	u32 number;
	enum flash_drive_state state;
	u64 raw_blocks;
	u32 segments;
	u32 free_segments;
	u64 written;
	u64 checksum_errors;
	u64 io_errors;
	u64 mended;
	u64 read_latency_ns;		/* of late; 0 if unknown */
	bool gone;			/* it is not in the machine */
	bool leaving;			/* it is being removed or replaced */
	bool slow;			/* reads avoid it */
};

void flash_get_stats(struct flash_pool *pool, struct flash_stats *stats);
/* -ENOENT if @slot has no drive. */
int flash_get_drive_stats(struct flash_pool *pool, unsigned int slot,
			  struct flash_drive_stats *stats);
/* That of the first drive that it was opened with. */
const char *flash_pool_name(const struct flash_pool *pool);

/* Copies that a check has found bad, where another copy was good. */
struct flash_tally {
	u64 mended;
	u64 unmended;			/* as on a read-only pool */
};

/* Checks and mends every copy of the controller's own blocks, and adds to @tally. */
int flash_check_copies(struct flash_pool *pool, struct flash_tally *tally);

/*
 * Check superblocks, the segment table and every map node on flash, but not the user's blocks.
 * On a read-only pool, also recount everything. Returns the number of problems, or an errno.
 */
int flash_check(struct flash_pool *pool, flash_report_fn *report, void *context);

/*
 * Space
 *
 * Writes never fail for lack of space. Instead, whoever is going to fill a hole claims a block
 * first. Claims live in memory. Only flash_claim_block() can sleep.
 */

/* 0 or -ENOSPC. */
int flash_claim(struct flash_pool *pool, u64 blocks);
void flash_unclaim(struct flash_pool *pool, u64 blocks);

/*
 * Claim one block if {@range, @block} is a hole or unknown (see "The map" below). Returns how many
 * it claimed, 0 or 1, or -ENOSPC. With FLASH_NOWAIT, if that part of the map is not cached, it
 * claims a block without looking while the pool has plenty of room, and otherwise returns -EAGAIN.
 */
int flash_claim_block(struct flash_pool *pool, u64 range, u64 block, unsigned int flags);

/*
 * Transactions
 *
 * All that is done between begin and end survives a power cut together or not at all. One is open
 * at a time, so keep them short. There is no rollback, and readers are not isolated from
 * them: take your own locks, and do what can fail (claims, flash_meta_get())
 * before the first change. A caller that cannot finish what it began calls flash_fail().
 *
 * Transactions do not nest, and end in the task that began them. Inside one, memory allocation is
 * NOFS, and the task must not wait for flash_commit(), for a write, or for a lock whose holder may
 * be in flash_txn_begin(). One transaction should dirty at most FLASH_TXN_BLOCKS metadata blocks
 * and make a few calls of flash_trim() or flash_reserve().
 *
 * Every writer would wait for a transaction that reads from a drive. So get metadata blocks before
 * it begins, and name those that it creates or trims in flash_txn_begin_for().
 */
#define FLASH_TXN_BLOCKS	32

/* Private. The leaves of the map that a transaction keeps in memory, and one that it lacks. */
struct flash_fetch {
	u64 pins;
	u64 range, block;
	bool is_missing;
	bool trims;
};

struct flash_txn {
	struct flash_pool *pool;
	u64 sequence;		/* for flash_commit(); stays valid after the end */
	u32 claimed;		/* what is left for flash_meta_create() */
	unsigned int nofs;	/* private, as is the rest */
	struct flash_fetch fetch;
};

/* Adjacent metadata blocks that a transaction is going to create or trim. */
struct flash_need {
	u64 range;
	u64 block;
	u32 count;
	bool trims;
};

/*
 * Claims @new_blocks for flash_meta_create(); the end returns what was not used. -ENOSPC is only
 * possible if @new_blocks is not 0. May wait for a commit or GC.
 */
int flash_txn_begin(struct flash_pool *pool, struct flash_txn *txn, u32 new_blocks);
/* The same, but it first reads the parts of the map that cover @needs, and keeps them at hand. */
int flash_txn_begin_for(struct flash_pool *pool, struct flash_txn *txn, u32 new_blocks,
			const struct flash_need *needs, unsigned int count);
void flash_txn_end(struct flash_txn *txn);

/* A sequence that covers every transaction that has ended, and so every write that is done. */
#define FLASH_COMMIT_ALL	U64_MAX

/* Make transactions up to @sequence durable. Callers share commits. -EIO if the pool failed. */
int flash_commit(struct flash_pool *pool, u64 sequence);

/* The sequence that covers every transaction that has ended. Never sleeps. */
u64 flash_latest_sequence(const struct flash_pool *pool);

/* Whether flash_commit() would have nothing to do. Never sleeps. */
bool flash_is_durable(struct flash_pool *pool, u64 sequence);

/*
 * Metadata blocks
 *
 * The user's metadata blocks are kept in a cache. They are changed in place, inside transactions
 * only, and written by the commit. The user serializes access to @data. Do not use
 * flash_write_submit() on their ranges. flash_trim() drops them; one that is still held stays
 * readable but is never written again.
 *
 * If a block is lost, the user can make up a stand-in for it; see flash_meta_get_or().
 */
struct flash_meta {
	void *data;		/* FLASH_BLOCK_SIZE bytes, page aligned */
	u64 range;
	u64 block;
	bool checked;		/* for the user: false whenever @data is fresh from flash */
	bool made_up;		/* a stand-in, not yet dirtied; changes only in a transaction */
	bool withdrawn;		/* a stand-in whose real block is back; changes likewise */
};

/* In or out of a transaction. -ENOENT for a hole. */
int flash_meta_get(struct flash_pool *pool, u64 range, u64 block, struct flash_meta **meta);

/* Fills the zeroed @meta->data. Must not sleep. */
typedef void flash_stand_in_fn(void *context, struct flash_meta *meta);

/*
 * As flash_meta_get(), but if flash_is_lost(), @stand_in makes up the block. That is cached like
 * any other, and replaces the lost one on flash only if it is dirtied.
 */
int flash_meta_get_or(struct flash_pool *pool, u64 range, u64 block, flash_stand_in_fn *stand_in,
		      void *context, struct flash_meta **meta);

#define FLASH_RECHECK_NOW	BIT(0)	/* even if the last check was a moment ago */
#define FLASH_RECHECK_IN_TXN	BIT(1)	/* the caller is in a transaction */

/*
 * Checks whether the block behind a held stand-in is still lost. Call it before changing the
 * stand-in. If the block is back, the stand-in is withdrawn from the cache, and must not be
 * changed. Returns whether it has been withdrawn.
 */
bool flash_meta_recheck(struct flash_meta *meta, unsigned int flags);

/*
 * Call these around a change to @data that need not reach flash, and do not sleep in between. They
 * work outside a transaction, and on a read-only pool. The change lasts while the block is held.
 */
void flash_meta_amend_begin(struct flash_pool *pool);
void flash_meta_amend_end(struct flash_pool *pool);

/*
 * Put a zeroed, dirty block in place of a hole or an unknown block, and get it. Any other block
 * gives -EEXIST. Takes one of the transaction's claimed blocks, or else claims one now, and only
 * then can give -ENOSPC. Any other error has failed the pool.
 */
int flash_meta_create(struct flash_txn *txn, u64 range, u64 block, struct flash_meta **meta);

/* Call before or after changing @data, in the same transaction. Neither sleeps. */
void flash_meta_dirty(struct flash_txn *txn, struct flash_meta *meta);
void flash_meta_put(struct flash_meta *meta);

/*
 * The map
 *
 * Where a part of the map is damaged, or was given up as beyond repair, nobody can tell blocks from
 * holes. Such blocks are unknown, and a stretch of them is a gap. They read as -EIO until they are
 * written or trimmed. A gap can span any number of ranges.
 */

enum flash_state {
	FLASH_HOLE,
	FLASH_MAPPED,
	FLASH_RESERVED,		/* takes space, reads as zeros */
	FLASH_LOST,		/* takes space, reads as -EIO */
	FLASH_UNKNOWN,		/* only in an extent; a read calls it FLASH_LOST */
};

struct flash_extent {
	u64 block;
	u64 count;
	enum flash_state state;
};

/*
 * The first run of blocks in [@block, @end) that share a state other than FLASH_HOLE, or -ENOENT.
 * A long run may come in several pieces.
 */
int flash_next_extent(struct flash_pool *pool, u64 range, u64 block, u64 end,
		      struct flash_extent *extent);

#define FLASH_SUMS_BLOCKS	32

/* Adjacent blocks that hold data, with their checksums as in struct flash_read_block. */
struct flash_sums {
	u64 block;
	u32 count;		/* may be 0; if not, @block is before the end that was asked for */
	u32 crcs[FLASH_SUMS_BLOCKS];
};

/*
 * Looks a bounded way into [@block, @end), and reads no data. All blocks from @block up to
 * @sums->block read as zeros. Returns -EIO if the first other one is lost or unknown.
 */
int flash_next_sums(struct flash_pool *pool, u64 range, u64 block, u64 end, struct flash_sums *sums);

/* Advance *@range to the first range at or after it that has a known block, or return -ENOENT. */
int flash_next_range(struct flash_pool *pool, u64 *range);
/* The same, but it also stops where there may be a gap. It gives no other error. */
int flash_next_range_or_gap(struct flash_pool *pool, u64 *range);

/* If {*@range, *@block} is unknown, advance it to where the next may be known. */
void flash_skip_gap(struct flash_pool *pool, u64 *range, u64 *block);

/* Among the blocks from @first up to @end, those that the map does not list are unknown. */
struct flash_gap {
	u64 first_range, first_block;
	u64 end_range, end_block;
};

/* The first such span from {@range, @block} on, or -ENOENT. It may read the whole map. */
int flash_next_gap(struct flash_pool *pool, u64 range, u64 block, struct flash_gap *gap);

/*
 * Call before a transaction that stores a mark of loss, which earlier versions would misread. It
 * durably sets a feature bit that makes them refuse the pool, until fsck clears it. The controller
 * does this itself for gaps.
 */
int flash_mark_losses(struct flash_pool *pool);

/* Whether a block is unreadable for good, and not because its whole drive is in trouble. */
bool flash_is_lost(struct flash_pool *pool, u64 range, u64 block);

/*
 * These work on [*@block, @end) in bounded steps, and advance *@block. The work is done when
 * *@block == @end; until then, call again in a new transaction. They add the number of blocks that
 * they freed or took to *@count, also on error. The caller keeps writes away from what it trims.
 * A step also ends where the map is not cached, perhaps at once; flash_txn_end() reads that part.
 *
 * flash_trim() makes holes; after an error, those before *@block are made. flash_reserve() turns
 * holes into FLASH_RESERVED and unknown blocks into FLASH_LOST, and claims the space itself; any
 * error but -ENOSPC has failed the pool.
 */
int flash_trim(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count);
int flash_reserve(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count);

/*
 * These step in the same way, and never lack space. flash_reserve_claimed() uses up one of the
 * caller's claims for each hole. flash_zero() makes FLASH_RESERVED of a span that has no holes.
 */
int flash_reserve_claimed(struct flash_txn *txn, u64 range, u64 *block, u64 end, u64 *count);
int flash_zero(struct flash_txn *txn, u64 range, u64 *block, u64 end);

/* Reads */

struct flash_read_block {
	struct page *page;	/* in: receives the whole block */
	u32 crc;		/* after verification: crc32c(~0, data, 4096), not inverted */
	s16 error;		/* after verification: 0 or -EIO */
	u8 state;		/* after done(): enum flash_state */
	u64 address;		/* private */
};

/* Private. It lets a read of one block go without allocating a bio. */
struct flash_own_bio {
	struct flash_link *link;
	bool timed;
	struct bio_vec vec;
	struct bio bio;
};

struct flash_read {
	/* Set by the caller. Nothing else needs initializing. */
	u64 range;
	u64 block;
	u32 count;				/* at least 1 */
	struct flash_read_block *blocks;	/* @count of them */
	/* Called once: from any context, interrupts and flash_read_submit() itself included. */
	void (*done)(struct flash_read *read);

	/* Private. */
	struct flash_pool *pool;
	u64 releases;
	atomic_t pending;
	u8 attempt;
	bool failed;
	struct work_struct work;
	struct flash_own_bio own;
};

/*
 * Errors are reported by verification. With FLASH_NOWAIT, whatever would sleep is handed to a
 * workqueue. Honours the caller's plug. A read of one block allocates nothing and takes no lock.
 */
void flash_read_submit(struct flash_pool *pool, struct flash_read *read, unsigned int flags);

/*
 * After done(), once, and before the data is used: check every block, zero holes, and fill in
 * @crc and @error. Returns -EIO if any block failed; its page is zeroed. Never sleeps, but is not
 * for interrupt context.
 *
 * -EAGAIN means that a block is wrong, and that a second read may do better. Nothing may be used
 * yet: call flash_read_again(), and verify again after the next done(). That happens at most once.
 */
int flash_read_verify(struct flash_read *read);
/* Never sleeps. */
void flash_read_again(struct flash_read *read);

/* Submit, wait and verify. */
int flash_read_sync(struct flash_pool *pool, u64 range, u64 block,
		    struct flash_read_block *blocks, u32 count);
/* The same with FLASH_BACKGROUND. */
int flash_read_background(struct flash_pool *pool, u64 range, u64 block,
			  struct flash_read_block *blocks, u32 count);
/* As the last, but it reads every copy, mends the bad ones and adds them to @tally. */
int flash_scrub(struct flash_pool *pool, u64 range, u64 block, struct flash_read_block *blocks,
		u32 count, struct flash_tally *tally);

/*
 * Order
 *
 * Small overwrites scatter a range over the drives, so that a long read takes many requests. The
 * pool can move an aligned stretch back to adjacent addresses. Neither of these functions sleeps.
 */
#define FLASH_STRETCH_BLOCKS	256

/* Whether a read that has been verified was long, and found its blocks in many places. */
bool flash_read_was_scattered(const struct flash_read *read);
/* Wishes for the stretch around @block to be put in order. The pool is free to ignore that. */
void flash_order_soon(struct flash_pool *pool, u64 range, u64 block);

/* Writes */

#define FLASH_WRITE_BLOCKS	256

struct flash_write_block {
	u64 block;		/* in */
	struct page *page;	/* in: the whole block; must not change until done() */
	u32 crc;		/* in, if the write is @summed: as in struct flash_read_block */
	u32 lane;		/* private, as is the rest */
	u64 address;
};

struct flash_write {
	/* Set by the caller. Nothing else needs initializing. */
	u64 range;
	u32 count;				/* 1 to FLASH_WRITE_BLOCKS */
	u32 claimed;				/* claims to give back, whatever the outcome */
	bool summed;				/* the blocks come with their checksums */
	struct cgroup_subsys_state *cgroup;	/* that pays for the IO; NULL is the caller's */
	struct flash_write_block *blocks;	/* cheapest in ascending order; the later wins */
	/*
	 * Optional. Called inside the transaction that mapped blocks[@first .. @first + @count),
	 * of which @added were holes. A large write takes several transactions, in array order.
	 */
	void (*mapped)(struct flash_write *write, struct flash_txn *txn, u32 first, u32 count,
		       u32 added);
	/*
	 * Called once, in process context and outside any transaction; reads now see the data. It
	 * must not wait for another write. After an error, each block is either old or new.
	 * Optional with FLASH_WAIT.
	 */
	void (*done)(struct flash_write *write, int error);
	/* Needed with FLASH_BACKGROUND: whether somebody has come to wait for it. Must not sleep. */
	bool (*is_awaited)(struct flash_write *write);
	/* Needed with FLASH_UNMAPPED, unless the caller waits. Called once, from any context. */
	void (*written)(struct flash_write *write);

	u64 sequence;				/* from done() on: for flash_commit() */
	int error;				/* likewise: as done() got it */

	/* Private. */
	struct flash_pool *pool;
	unsigned int flags;
	atomic_t pending;
	bool forced;
	int srcu_index;
	struct completion *waiter;
	struct work_struct work;
};

/*
 * May wait for GC and for the map, so never call it inside a transaction. Honours the caller's
 * plug. Of two writes to one block that are in flight together, either may win.
 *
 * FLASH_NOWAIT needs FLASH_UNMAPPED. The write then fails with -EAGAIN if it would have to wait,
 * and also if a drive fails it.
 */
void flash_write_submit(struct flash_pool *pool, struct flash_write *write, unsigned int flags);

/* Whether FLASH_NOWAIT stands a chance. Never sleeps. */
bool flash_may_write_at_once(const struct flash_pool *pool);

/*
 * Ends a write that has FLASH_UNMAPPED, after written(): maps its blocks, or with an @error gives
 * them up, and calls done(), if any. So writes can be in flight together and still take effect in
 * order. GC cannot free an unmapped block. So the caller must get here without waiting for free
 * segments, or for anybody who may.
 */
void flash_write_finish(struct flash_write *write, int error);

#endif /* FLASHNET_FLASH_H */
