/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An open pool. Locks nest in this order: state_lock or admission_lock, commit_lock,
 * txn_lock, then the spinlocks meta.lock, map.lock and log.lock.
 */
#ifndef FLASHNET_FLASH_POOL_H
#define FLASHNET_FLASH_POOL_H

#include "log/log.h"

#define FLASH_SCRATCH_PAGES	FLASH_MAX_MEMBERS
#define FLASH_GC_SEGMENTS	4	/* kept free for GC to move blocks into */

/* For the little memory that an open transaction cannot do without; flash_limits bounds it. */
#define FLASH_GFP_TXN		(GFP_NOFS | __GFP_NOFAIL)

/* Where things lie on a member, in blocks. The two tables follow the superblocks. */
struct flash_layout {
	u64 blocks;
	u32 table_blocks;	/* of one copy */
	u64 journal;
	u64 summaries;
	u64 first_segment;
	u32 segments;
};

#define FLASH_RECENT_BLOCKS	4

/* What shows whether a member is an old copy. Used only while the pool is being opened. */
struct flash_evidence {
	u64 journal_head;		/* from its roll call */
	u32 count;			/* of its blocks that the replay mapped; the last ones follow */
	struct flash_recent_block {
		struct flash_logical logical;
		struct flash_entry entry;
	} recent[FLASH_RECENT_BLOCKS];
};

struct flash_member {
	struct block_device *bdev;
	char *name;
	struct flash_layout layout;
	struct flash_segment *segments;
	unsigned long *stale_table[FLASH_SUPER_SLOTS];	/* a bit for each block of each copy */
	u64 generation;			/* of its newest superblock, when the pool was opened */
	bool nowait;			/* REQ_NOWAIT is safe */
	bool refuses_polling;
	struct list_head free;		/* guarded by log.lock, as is the count */
	u32 free_count;
	atomic64_t written;
	atomic64_t checksum_errors;
	atomic64_t io_errors;
};

/* Constant while the pool is open. */
struct flash_limits {
	u64 raw_blocks;
	u32 segments;
	u32 segment_shift;
	u32 segment_blocks;
	u32 lane_heads;		/* heads of each lane */
	u32 tick_shift;		/* from the clock to heat's ticks */
	u32 journal_share;
	u32 journal_blocks;
	u32 commit_blocks;	/* of journal, in one commit */
	u32 dirty_metas;	/* in one commit */
	u32 dirty_nodes;	/* between checkpoints */
	u32 dirty_summaries;	/* likewise */
	u32 gc_band;		/* segments from where GC starts to where writers stop */
	u64 capacity;
	u64 node_allowance;	/* nodes beyond this are charged to the capacity */
};

struct flash_journal {
	/* The running commit; guarded by txn_lock. */
	struct list_head blocks;
	u32 count;

	/* Guarded by commit_lock. */
	u64 head;		/* the next position */
	u64 start;		/* of the newer checkpoint */
	u64 older_start;
	bool unsealed;		/* no commit follows the last one that held records */
};

/* Guarded by commit_lock. */
struct flash_roll {
	u64 round;
	u64 token;
	u64 previous_token;
	unsigned long not_before;	/* in jiffies: the next call that a commit may ask for */
	bool agreed;			/* every member has this round */
	bool owed;			/* a commit has followed the last call */
	struct delayed_work work;
};

struct flash_meta_cache {
	spinlock_t lock;	/* guards the rest, and the cached blocks but for their data */
	struct hlist_head *buckets;
	u32 bits;
	u64 last_range;		/* no block of a greater one has ever been cached */
	struct list_head clean;	/* and not held; coldest first */
	struct list_head dirty;	/* changed under txn_lock too, as is its count */
	unsigned long clean_count;
	u32 dirty_count;
	wait_queue_head_t loaded;
};

struct flash_move;

/* The GC worker's own, but for @credit and @active, which writers read. */
struct flash_gc {
	struct work_struct work;
	struct flash_move *moves;
	struct flash_disk_summary *summary;
	u32 cursor;		/* where the search for a victim goes on */
	u32 write_failures;	/* in a row */
	u32 dead_ends;		/* likewise */
	u32 since_wear;		/* victims since wear was last looked at */
	unsigned long retry_after;
	atomic_t credit;	/* blocks that writers may take while space is short */
	bool active;
	bool stopped;
};

enum flash_counter {
	FLASH_COUNT_USER_WRITTEN,
	FLASH_COUNT_GC_WRITTEN,
	FLASH_COUNT_META_WRITTEN,
	FLASH_COUNT_MAP_WRITTEN,
	FLASH_COUNT_COMMITS,
	FLASH_COUNT_CHECKPOINTS,
	FLASH_COUNT_FLUSHES,
	FLASH_COUNT_COLLECTED,
	FLASH_COUNT_DISCARDED,
	FLASH_COUNT_REBUILT,
	FLASH_COUNTERS
};

/* One of each, so that none waits for another's rescuer. */
enum flash_queue {
	FLASH_QUEUE_READ,
	FLASH_QUEUE_WRITE,
	FLASH_QUEUE_GC,
	FLASH_QUEUE_COMMIT,
	FLASH_QUEUE_RELEASE,
	FLASH_QUEUES
};

struct flash_pool {
	struct flash_member members[FLASH_MAX_MEMBERS];
	u32 member_count;
	struct flash_limits limits;
	struct flash_open_options options;
	u8 uuid[FLASH_UUID_SIZE];
	int error;
	u64 releases;			/* times that emptied segments were given back */
	struct bio_set read_bios;
	struct bio_set write_bios;
	struct shrinker *shrinker;
	struct workqueue_struct *queues[FLASH_QUEUES];

	/* Held by the one open transaction. Guards the fields below it, and more as noted. */
	struct mutex txn_lock ____cacheline_aligned_in_smp;
	u64 running;			/* the sequence of the next commit */
	u64 latest;			/* of the last transaction that changed anything */
	u64 clock;			/* blocks that users have written, ever */
	u64 used;
	u64 node_charge;		/* the part of @taken that is for nodes */
	unsigned long unflushed;	/* members that got blocks which the running commit maps */
	bool readonly;
	bool frozen;
	bool has_losses;		/* FLASH_INCOMPAT_LOSSES, as of the next checkpoint */

	/* Held to change @readonly, and by checks, which must not see the checkpoints of that. */
	struct mutex state_lock;

	/* Held by whoever commits. Guards the fields below it, once the pool has been opened. */
	struct mutex commit_lock;
	struct flash_disk_super *super;	/* as of the newer checkpoint */
	u64 generation;			/* of that one; changes under txn_lock */
	struct page *scratch[FLASH_SCRATCH_PAGES];
	u64 durable;
	bool checkpoint_owed;		/* the worker is on its way, and nobody else may commit */
	bool started;			/* it has been writable */
	bool fell_back;			/* a repair chose the older checkpoint */

	atomic64_t requested;		/* the greatest sequence that anyone waits for */
	int checkpoint_wanted;		/* with the next commit, due or not */
	wait_queue_head_t commit_wait;
	struct work_struct commit_work;
	struct delayed_work commit_timer;
	struct work_struct release_work;

	atomic64_t taken;		/* of the capacity: used, claimed, or charged for nodes */
	atomic_t promised;		/* blocks of metadata that writes in flight may cause */
	struct mutex admission_lock;	/* lets one write at a time wait for segments */
	wait_queue_head_t space_wait;

	struct flash_map map ____cacheline_aligned_in_smp;
	struct flash_log log ____cacheline_aligned_in_smp;
	struct flash_summaries summaries;
	struct flash_journal journal;
	struct flash_meta_cache meta;
	struct flash_gc gc;
	atomic64_t counters[FLASH_COUNTERS];
	struct flash_roll roll;
	struct flash_evidence evidence[FLASH_MAX_MEMBERS];
};

static inline void flash_count(struct flash_pool *pool, enum flash_counter counter, u64 amount)
{
	atomic64_add(amount, &pool->counters[counter]);
}

static inline u64 flash_address(unsigned int member, u64 block)
{
	return FIELD_PREP(FLASH_ADDRESS_MEMBER, (u64)member) | block;
}

static inline u64 flash_address_block(u64 address)
{
	return FIELD_GET(FLASH_ADDRESS_BLOCK, address);
}

static inline sector_t flash_address_sector(u64 address)
{
	return flash_address_block(address) << (FLASH_BLOCK_SHIFT - SECTOR_SHIFT);
}

static inline struct flash_member *flash_member_at(struct flash_pool *pool, u64 address)
{
	return &pool->members[FIELD_GET(FLASH_ADDRESS_MEMBER, address)];
}

static inline bool flash_address_is_in_log(const struct flash_pool *pool, u64 address)
{
	u64 member = address >> __ffs64(FLASH_ADDRESS_MEMBER);
	const struct flash_layout *layout;

	if (member >= pool->member_count)
		return false;
	layout = &pool->members[member].layout;
	return flash_address_block(address) - layout->first_segment <
	       (u64)layout->segments << pool->limits.segment_shift;
}

/* Whether an entry from flash can be used. No hole is ever stored. */
static inline bool flash_entry_is_valid(const struct flash_pool *pool, struct flash_entry entry)
{
	if (flash_entry_state(entry) == FLASH_MAPPED)
		return flash_address_is_in_log(pool, flash_entry_address(entry));
	return flash_entry_state(entry) != FLASH_HOLE && !flash_entry_address(entry);
}

static inline struct flash_segment *flash_segment_at(struct flash_pool *pool, u64 address)
{
	struct flash_member *member = flash_member_at(pool, address);

	return &member->segments[(flash_address_block(address) - member->layout.first_segment) >>
				 pool->limits.segment_shift];
}

static inline u64 flash_segment_address(const struct flash_pool *pool,
					const struct flash_segment *segment)
{
	const struct flash_member *member = &pool->members[segment->member];
	u64 index = segment - member->segments;

	return flash_address(segment->member,
			     member->layout.first_segment + (index << pool->limits.segment_shift));
}

static inline unsigned long flash_all_members(const struct flash_pool *pool)
{
	return BIT(pool->member_count) - 1;
}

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

/* block.c */

u32 flash_page_crc(struct page *page);
u32 flash_block_crc(const void *block);
void flash_block_seal(struct flash_pool *pool, void *block, enum flash_block_type type, u64 address,
		      u64 generation);
bool flash_block_is_valid(const struct flash_pool *pool, const void *block,
			  enum flash_block_type type, u64 address);
void flash_note_damage(struct flash_pool *pool, u64 address, struct flash_logical logical, const char *what);
int flash_say(struct flash_message *why, int error, const char *format, ...) __printf(3, 4);

/* read.c */

int flash_read_shared(struct flash_pool *pool, struct flash_logical logical, struct flash_read_block *block);

/* geometry.c */

void flash_layout_init(struct flash_layout *layout, u64 blocks, u32 segment_shift, u32 journal_share);
void flash_limits_init(struct flash_pool *pool);
u64 flash_max_capacity(const struct flash_pool *pool);
u64 flash_checkpoint_blocks(const struct flash_limits *limits, u64 nodes);
u64 flash_node_budget(const struct flash_limits *limits, u64 nodes);

/* super.c */

u64 flash_super_address(unsigned int member, u64 generation);
int flash_super_read(const struct flash_device *device, unsigned int slot,
		     struct flash_disk_super *super);
bool flash_super_is_sane(const struct flash_disk_super *super);
int flash_heads_write(struct flash_pool *pool, unsigned long members, enum flash_block_type type,
		      u64 block, u64 generation);
int flash_supers_write(struct flash_pool *pool, unsigned long members);
int flash_supers_erase(struct flash_pool *pool, u64 first, u32 count);

/* members.c */

int flash_device_check(const struct flash_device *device, struct flash_message *why);
int flash_member_init(struct flash_member *member, const struct flash_device *device);
int flash_members_gather(struct flash_pool *pool, const struct flash_device *devices,
			 unsigned int count, u64 limit, struct flash_message *why);

/* roll.c and stale.c */

void flash_roll_init(struct flash_pool *pool);
int flash_roll_call(struct flash_pool *pool);
int flash_roll_after_commit(struct flash_pool *pool);
void flash_roll_quiesce(struct flash_pool *pool);
int flash_refuse_stale(struct flash_pool *pool, u32 member, struct flash_message *why);
int flash_roll_check(struct flash_pool *pool, struct flash_message *why);
void flash_roll_note_replayed(struct flash_pool *pool, struct flash_logical logical, struct flash_entry entry);
int flash_roll_check_replay(struct flash_pool *pool, struct flash_message *why);

/* open.c, pool.c and state.c */

struct flash_pool *flash_pool_alloc(const struct flash_open_options *options);
int flash_pool_equip(struct flash_pool *pool);
void flash_pool_free(struct flash_pool *pool);
struct flash_pool *flash_pool_assemble(const struct flash_device *devices, unsigned int count,
				       const struct flash_open_options *options, u64 limit,
				       struct flash_message *why);
void flash_pool_settle(struct flash_pool *pool);
int flash_pool_secure(struct flash_pool *pool);
int flash_pool_start(struct flash_pool *pool);

/* journal.c and replay.c */

u64 flash_journal_address(const struct flash_pool *pool, u64 position);
void flash_journal_add(struct flash_pool *pool, enum flash_record_type type, struct flash_logical logical,
		       struct flash_entry entry);
u32 flash_journal_take(struct flash_pool *pool, struct list_head *blocks);
int flash_journal_write(struct flash_pool *pool, struct list_head *blocks, u32 count);
void flash_journal_free(struct list_head *blocks);
int flash_replay(struct flash_pool *pool, struct flash_message *why);

/* change.c; all under txn_lock */

int flash_change_set(struct flash_pool *pool, struct flash_logical logical, struct flash_entry entry);
void flash_change_replace(struct flash_pool *pool, struct flash_logical logical, struct flash_entry old,
			  struct flash_entry entry);
void flash_change_write_off(struct flash_pool *pool, struct flash_segment *segment, u32 count);
int flash_change_trim(struct flash_pool *pool, u64 range, u64 *block, u64 end, u64 *count);
int flash_change_reserve(struct flash_pool *pool, u64 range, u64 *block, u64 end, u64 *count,
			 bool claim);

/* txn.c, commit.c and checkpoint.c */

int flash_txn_enter(struct flash_pool *pool, struct flash_txn *txn);
bool flash_txn_is_full(const struct flash_pool *pool);
void flash_commit_init(struct flash_pool *pool);
u64 flash_commit_request(struct flash_pool *pool);
void flash_commit_soon(struct flash_pool *pool);
void flash_commit_seal(struct flash_pool *pool);
void flash_commit_quiesce(struct flash_pool *pool);
int flash_commit_and_checkpoint(struct flash_pool *pool, u32 super_flags);
bool flash_checkpoint_is_due(const struct flash_pool *pool);
int flash_checkpoint(struct flash_pool *pool, u32 super_flags);

/* space.c */

u32 flash_space_floor(const struct flash_pool *pool, enum flash_rank rank);
int flash_space_wait(struct flash_pool *pool, unsigned int flags);
void flash_space_pace(struct flash_pool *pool, u32 blocks);
void flash_space_charge_nodes(struct flash_pool *pool);

/* meta.c and meta_write.c */

struct flash_cached_meta {
	struct flash_meta meta;
	struct flash_pool *pool;
	struct hlist_node hash;		/* unhashed once it is trimmed */
	struct list_head link;		/* in meta.clean or meta.dirty, or empty */
	u32 holds;
	bool loading;
	bool dirty;
	int error;			/* of loading */
	unsigned long recheck_after;	/* in jiffies, for a stand-in */
	u64 address;			/* the commit's own */
};

void flash_meta_forget(struct flash_pool *pool, struct flash_logical logical, u32 count);
void flash_meta_forget_gap(struct flash_pool *pool, struct flash_logical first, struct flash_logical end);
void flash_meta_clean_all(struct flash_pool *pool);
unsigned long flash_meta_shrink(struct flash_pool *pool, unsigned long count);
int flash_meta_write(struct flash_pool *pool);

/* gc.c, gc_move.c, gc_nodes.c and gc_recount.c */

void flash_gc_init(struct flash_pool *pool);
void flash_gc_kick(struct flash_pool *pool);
void flash_gc_stop(struct flash_pool *pool);
int flash_gc_alloc(struct flash_pool *pool);
void flash_gc_free(struct flash_pool *pool);
int flash_gc_evacuate(struct flash_pool *pool, struct flash_segment *victim);
void flash_gc_compact_nodes(struct flash_pool *pool);
int flash_gc_give_up(struct flash_pool *pool, struct flash_logical logical, bool insist);
int flash_gc_recount(struct flash_pool *pool, struct flash_segment *victim);

/* walk.c */

/* A visitor may be NULL. Anything but 0 from one ends the walk. */
struct flash_walk {
	struct flash_pool *pool;
	int (*node)(struct flash_walk *walk, const struct flash_place *place);
	int (*entry)(struct flash_walk *walk, struct flash_logical logical, struct flash_entry entry);
};

int flash_walk(struct flash_walk *walk);
void flash_summary_rebuild(struct flash_pool *pool, struct flash_segment *segment);

/* check.c */

struct flash_recount {
	u64 used;
	u64 nodes;
	u32 *live[FLASH_MAX_MEMBERS];	/* for each segment; bit 31 says that it holds nodes */
};

#define FLASH_RECOUNT_NODES	0x80000000U

void flash_report(flash_report_fn *report, void *context, struct flash_problem *problem,
		  const char *format, ...) __printf(4, 5);
int flash_recount_take(struct flash_pool *pool, struct flash_recount *recount);
void flash_recount_free(struct flash_recount *recount);
u64 flash_recount_differences(const struct flash_pool *pool, const struct flash_recount *recount);
int flash_check_supers(struct flash_pool *pool, flash_report_fn *report, void *context,
		       bool repaired);
int flash_check_nodes(struct flash_pool *pool, flash_report_fn *report, void *context);

#endif /* FLASHNET_FLASH_POOL_H */
