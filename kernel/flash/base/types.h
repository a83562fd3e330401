/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An open pool in memory: struct flash_pool and all that it contains. The header of each part
 * explains how that part uses its structures.
 *
 * Locks nest in this order: state_lock or throttle_lock, gc.choice_lock, gc.recount_lock,
 * checkpoint.lock, commit_lock, txn_lock, and then the spinlocks meta.lock, map.lock and log.lock.
 */
#ifndef FLASHNET_FLASH_TYPES_H
#define FLASHNET_FLASH_TYPES_H

#include "drives.h"

#define FLASH_SCRATCH_PAGES	32
#define FLASH_GC_SEGMENTS	4	/* kept free for GC to move blocks into */

/* For the little memory that an open transaction cannot do without; flash_limits bounds it. */
#define FLASH_GFP_TXN		(GFP_NOFS | __GFP_NOFAIL)

/* The map */

/* A logical address. These are ordered by range, and then by block. */
struct flash_logical {
	u64 range;
	u64 block;
};

#define FLASH_LOGICAL_END	((struct flash_logical){ FLASH_RANGE_LIMIT, 0 })

static inline bool flash_logical_before(struct flash_logical a, struct flash_logical b)
{
	/* Comparing them as 128-bit numbers needs no branch. */
	return ((u128)a.range << 64 | a.block) < ((u128)b.range << 64 | b.block);
}

/* @block may be FLASH_RANGE_BLOCKS, which gives the start of the next range. */
static inline struct flash_logical flash_logical_at(u64 range, u64 block)
{
	return (struct flash_logical){ range + block / FLASH_RANGE_BLOCKS,
				       block % FLASH_RANGE_BLOCKS };
}

static inline struct flash_logical flash_logical_previous(struct flash_logical logical)
{
	return (struct flash_logical){ logical.range - !logical.block,
				       (logical.block - 1) % FLASH_RANGE_BLOCKS };
}

static inline struct flash_logical flash_branch_start(const struct flash_disk_branch *branch)
{
	return (struct flash_logical){ le64_to_cpu(branch->range), le64_to_cpu(branch->block) };
}

/* What the map holds for a block: state, physical address, heat and checksum. Zeros are a hole. */
struct flash_entry {
	u64 word;
	u32 crc;
};

static inline struct flash_entry flash_entry_make(enum flash_state state, u64 address, u32 heat,
						  u32 crc)
{
	return (struct flash_entry){ address | FIELD_PREP(FLASH_ENTRY_STATE, (u64)state) |
				     FIELD_PREP(FLASH_ENTRY_HEAT, (u64)heat), crc };
}

static inline enum flash_state flash_entry_state(struct flash_entry entry)
{
	return FIELD_GET(FLASH_ENTRY_STATE, entry.word);
}

/* What a lookup gives for a logical address in a gap. It is never stored. */
static inline struct flash_entry flash_entry_unknown(void)
{
	return flash_entry_make(FLASH_LOST, 0, FIELD_GET(FLASH_ENTRY_HEAT, U64_MAX), U32_MAX);
}

static inline bool flash_entry_is_unknown(struct flash_entry entry)
{
	return entry.word == flash_entry_unknown().word && entry.crc == flash_entry_unknown().crc;
}

/* 0 unless the state is FLASH_MAPPED. */
static inline u64 flash_entry_address(struct flash_entry entry)
{
	return FIELD_GET(FLASH_ENTRY_ADDRESS, entry.word);
}

static inline struct flash_entry flash_entry_load(const struct flash_disk_entry *disk)
{
	return (struct flash_entry){ le64_to_cpu(disk->word), le32_to_cpu(disk->crc) };
}

static inline void flash_entry_store(struct flash_disk_entry *disk, struct flash_entry entry)
{
	disk->word = cpu_to_le64(entry.word);
	disk->crc = cpu_to_le32(entry.crc);
}

/*
 * A cached node. Its ancestors are cached too, and those of a dirty node are dirty. Only a clean
 * node without cached children can be evicted, and it is freed after an RCU grace period. Between
 * dirty and clean a node is frozen: it has its address, and a checkpoint is writing it there.
 */
struct flash_node {
	struct flash_disk_node *disk;
	struct flash_node **children;	/* for each branch, if cached; NULL in a leaf */
	bool referenced;		/* a hint for eviction */
	seqcount_t storing;		/* odd while a dirty leaf's entries are being set */

	/* Guarded by map.lock. */
	bool dirty;
	bool frozen;
	bool superseded;		/* a spare whose page the same checkpoint replaces */
	u16 cached_children;
	struct flash_node *parent;
	u64 address;			/* unless it is dirty */
	struct list_head link;		/* in one of the map's lists */
	struct rcu_head rcu;
};

/* A node's place in the tree, as a search from the root has found it. */
struct flash_place {
	struct flash_node *node;	/* NULL if not cached; stable only if dirty */
	struct flash_node *parent;	/* valid while map.lock is held */
	u32 slot;			/* in @parent */
	u32 level;
	u64 address;			/* 0 if dirty */
	bool frozen;			/* @address may not have been written yet */
	u32 crc;
	struct flash_logical low, high;	/* it covers the blocks from @low up to @high */
};

#define FLASH_PIN_BITS	6	/* so that flash_fetch.pins has a bit for each count */

struct flash_map {
	/*
	 * Guards the tree's shape, the nodes' contents and the lists. Lookups take no lock: they
	 * retry if the sequence moved. Changing a node takes txn_lock as well. Setting entries in a
	 * dirty leaf takes txn_lock alone, so whoever reads them also checks the leaf's @storing.
	 */
	seqlock_t lock;
	struct flash_node *anchor;	/* not on flash; its one branch leads to the root */
	struct list_head clean;		/* coldest first */
	struct list_head dirty[FLASH_MAX_HEIGHT];
	struct list_head frozen;	/* yet to be sent to the drives */
	struct list_head writing;	/* frozen, and sent */
	unsigned long clean_count;
	u32 pins[1 << FLASH_PIN_BITS];	/* by a node's hash; while not 0, it is not evicted */
	bool has_unreadable;		/* some node could not be read */

	/* Guarded by txn_lock. */
	u64 nodes;
	u32 dirty_count;
	u32 touched;			/* nodes that a replay would dirty since the last freeze */
	u32 frozen_touched;		/* and before it, until that checkpoint is complete */
	u32 frozen_count;
	bool is_freezing;		/* some nodes are frozen, and the rest are yet to be */
	struct list_head spares;	/* nodes that can take the place of frozen ones */
	u32 spare_count;
	u32 replayed_cuts;		/* splits of partial leaves that the replay asked for */
	struct flash_place finger;	/* the dirty leaf that was changed last */
};

/* The log */

#define FLASH_HEAT_CLASSES	7

/* Lanes below FLASH_HEAT_CLASSES take data, from the most often rewritten to the least. */
enum flash_lane {
	FLASH_LANE_FRESH = FLASH_HEAT_CLASSES,	/* data that fills a hole */
	FLASH_LANE_META,				/* users' metadata blocks */
	FLASH_LANE_NODES,
	FLASH_LANES
};

/*
 * A segment of users' blocks goes FREE, USED, EMPTIED, FREE. One of nodes goes FREE, USED,
 * ABANDONED, RETAINED, FREE.
 */
enum flash_segment_state {
	FLASH_SEGMENT_FREE,
	FLASH_SEGMENT_USED,
	FLASH_SEGMENT_EMPTIED,		/* waits for a commit, and then for its discard */
	FLASH_SEGMENT_ABANDONED,	/* empty, but the newer checkpoint refers to it */
	FLASH_SEGMENT_RETAINED,		/* empty, but the older checkpoint refers to it */
	FLASH_SEGMENT_ABSENT,		/* it has no place on the drives, or is losing that */
};

struct flash_segment {
	struct list_head link;	/* guarded by log.lock, as are @wear, @state and the flags */
	u64 stamp;		/* pool->clock when it last gained a block; guarded by txn_lock */
	u64 release;		/* pool->releases when it was last released for reuse */
	u32 wear;		/* times that it has been opened */
	u16 live;		/* guarded by txn_lock */
	u16 frozen_live;	/* likewise; 1 + the count that a checkpoint is to save, or 0 */
	u16 found;		/* under gc.recount_lock: its blocks that a recount has met */
	u8 shelf;
	u8 failures;		/* times that GC could not empty it */
	atomic_t holds;		/* one for a head, one for GC, one for each block not yet mapped */
	u8 state;
	u8 member;
	bool nodes;		/* it holds map nodes, not users' blocks */
	bool doomed;		/* it is to become absent, so it is opened only as a last resort */
};

/* An open segment, to which a lane appends. */
struct flash_head {
	struct flash_segment *segment;	/* or NULL */
	u32 filled;
};

#define FLASH_SHELVES	64

/* The segments that lie on the same drives. Each shelf is filled, collected and discarded apart. */
struct flash_shelf {
	struct flash_pool *pool;
	unsigned long drives;		/* changes under txn_lock too */
	u32 segments;
	struct list_head free;
	u32 free_count;
	s64 credit;			/* the shelf with the most gives the next segment */
	struct list_head committed;	/* EMPTIED, and waiting for their discard */
	struct work_struct release_work;
};

struct flash_log {
	/* Guards the rest. Nests inside map.lock. */
	spinlock_t lock;
	struct flash_shelf shelves[FLASH_SHELVES];
	u32 shelf_count;
	struct flash_shelf doomed;	/* lists those of all shelves that are FREE and doomed */
	struct flash_head heads[FLASH_LANES][FLASH_MAX_DRIVES];
	u32 turn[FLASH_LANES];	/* counts the lane's blocks, to pick its head */
	struct list_head emptied;	/* EMPTIED, and waiting for a commit */
	struct list_head of_nodes;	/* USED, and holding nodes */
	struct list_head abandoned;
	struct list_head superseded;	/* ABANDONED before the running checkpoint froze */
	struct list_head retained;
	u32 free;
	u32 emptied_count;
	u32 coming;			/* all that are EMPTIED, and so will be free soon */
	u32 nodes_used;			/* in @of_nodes */
	u32 nodes_held;			/* in any of the four lists of nodes' segments */
	u32 max_wear;
	u64 total_wear;
	u64 live;			/* the sum over all segments; guarded by txn_lock */
	bool running;			/* false until recovery has sorted the segments */
};

#define FLASH_SUMMARY_HASH_BITS	9

/* Summary blocks that have changed since the last checkpoint. Guarded by txn_lock. */
struct flash_summaries {
	struct hlist_head buckets[1 << FLASH_SUMMARY_HASH_BITS];
	struct list_head changed;
	struct list_head frozen;	/* the running checkpoint's; only that walks the list */
	u32 count;			/* in @changed */
	u32 frozen_count;
	u32 writes;			/* times that frozen ones have moved to flash */
};

/* The pool */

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

/* What shows whether a drive is an old copy. Used only while the pool is being opened. */
struct flash_evidence {
	u64 journal_head;		/* from its roll call */
	u32 count;			/* of its blocks that the replay has mapped */
	struct flash_recent_block {
		struct flash_logical logical;
		struct flash_entry entry;
	} recent[FLASH_RECENT_BLOCKS];	/* the last of those, as a ring */
};

/* A block to find among its copies, with flash_seek(). Start from zeros. */
struct flash_sought {
	u64 address;
	struct page *page;
	struct page *spare;	/* optional: with it, the copies after a right one are read too */
	u32 type;		/* enum flash_block_type, or one of the next two */
	u64 expected;		/* a checksum that the map holds, or a journal block's position */
	unsigned long liable;	/* optional: flash_reliable_drives() when it was looked up */

	int error;		/* -EUCLEAN: @page has a wrong copy. -EIO: none can be read. */
	bool never_arrived;	/* of a journal block: some copy is blank, or an older block */
	unsigned long wrong;	/* drives */
	unsigned long unread;
	unsigned long tried;
	unsigned long trying;
};

#define FLASH_SEEK_USERS	0
#define FLASH_SEEK_ANYTHING	U32_MAX

struct flash_member {
	struct flash_layout layout;
	struct flash_segment *segments;
	unsigned long *stale_table[FLASH_SUPER_SLOTS];	/* each copy's blocks to write */
	unsigned long *frozen_table;	/* those that the running checkpoint has yet to fill in */
	u64 born;			/* the first generation that has its segment table */
};

/* Those that follow from the pool's size change with it, under txn_lock. */
struct flash_limits {
	u64 raw_blocks;		/* of the members, as far as they are on drives */
	u32 segments;
	u32 all_segments;	/* the absent ones too */
	u32 segment_shift;
	u32 segment_blocks;
	u32 width;		/* segments that can be written at once, each on its own drives */
	u32 lane_heads;		/* how many heads each lane has */
	u32 tick_shift;		/* from the clock to heat's ticks */
	u32 journal_members;	/* the first so many each hold a share of the ring */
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

struct flash_journal_block;

struct flash_journal {
	struct flash_journal_block *spare;	/* or NULL; it is taken and put with xchg() */

	/* The running commit; guarded by txn_lock. */
	struct list_head blocks;
	u32 count;

	/* Guarded by commit_lock. */
	u64 head;		/* the next position */
	u64 start;		/* the first position after the newer checkpoint */
	u64 older_start;	/* the same for the older one */
	u64 frozen_start;	/* the same for the running one, or else @start */
	bool unvouched;		/* no commit follows the last one that held records */
};

struct flash_checkpoints {
	struct mutex lock;	/* held to write one; guards pool->scratch and pool->sought */
	struct work_struct work;
	atomic_t waiters;	/* tasks that cannot go on until one gets further */
	struct work_struct nodes_work;	/* writes the nodes, for the lock's holder */
	int nodes_error;	/* after an error, no checkpoint follows */
	atomic_t share;		/* handed out by the running one; see enum flash_share */
	wait_queue_head_t advanced;	/* woken when that changes */
	bool is_pressed;	/* many nodes changed during the last one; under txn_lock */
	bool blocks_commit;	/* a commit waits for room in the journal; under commit_lock */
};

/* Guarded by commit_lock. */
struct flash_roll {
	u64 round;
	u64 token;
	u64 previous_token;
	unsigned long not_before;	/* in jiffies: when a commit may next call the roll */
	bool agreed;			/* every drive has this round */
	bool owed;			/* a commit has followed the last call */
	struct delayed_work work;
};

struct flash_meta_cache {
	spinlock_t lock;	/* guards the rest, and the cached blocks except their data */
	struct hlist_head *buckets;
	u32 bits;
	u64 last_range;		/* the greatest range that has ever had a block cached */
	struct list_head clean;	/* those that nobody holds, coldest first */
	struct list_head dirty;	/* changed under txn_lock too, as is its count */
	unsigned long clean_count;
	u32 dirty_count;
	u32 writes;		/* odd while the map leads to blocks that a commit is writing */
	wait_queue_head_t loaded;	/* also woken when @writes becomes even */
};

struct flash_move;

/* Empties one segment at a time. */
struct flash_collector {
	struct flash_pool *pool;
	struct work_struct work;
	struct flash_move *moves;
	struct flash_sought *sources;	/* one for each move */
	struct flash_disk_summary *summary;
	u32 write_failures;	/* in a row */
	bool has_victim;	/* guarded by gc.choice_lock */
};

struct flash_gc {
	struct flash_collector collectors[FLASH_MAX_DRIVES];
	u32 collector_count;

	struct mutex choice_lock;	/* held while choosing a victim; guards the next five */
	u32 cursor;		/* where the search for a victim goes on */
	u32 dead_ends;		/* searches in a row that found no victim */
	u32 since_wear;		/* victims since wear was last looked at */
	u32 victims;		/* that are being emptied */
	u64 busy_shelves;	/* where those are */

	struct mutex recount_lock;	/* guards each segment's @found */
	unsigned long retry_after;	/* in jiffies: until then, failed victims come last */
	atomic_t credit;	/* blocks that writers may take while space is short */
	atomic_t active;	/* collectors that are at work */
	bool stopped;
};

#define FLASH_ORDER_WISHES	1024

/* The stretches that are to be put in order, as a ring. */
struct flash_order {
	struct work_struct work;
	spinlock_t lock;	/* guards the rest; nests with no other */
	bool running;
	u32 first;
	u32 count;
	struct flash_logical wishes[FLASH_ORDER_WISHES];
};

enum flash_counter {
	FLASH_COUNT_USER_WRITTEN,
	FLASH_COUNT_GC_WRITTEN,
	FLASH_COUNT_ORDERED,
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

/* Each kind of work has its own workqueue, so that none waits for another's rescuer thread. */
enum flash_queue {
	FLASH_QUEUE_READ,
	FLASH_QUEUE_RELAY,
	FLASH_QUEUE_WRITE,
	FLASH_QUEUE_GC,
	FLASH_QUEUE_COMMIT,
	FLASH_QUEUE_CHECKPOINT,
	FLASH_QUEUE_NODES,
	FLASH_QUEUE_RELEASE,
	FLASH_QUEUE_WATCH,
	FLASH_QUEUE_RESHAPE,
	FLASH_QUEUE_ORDER,
	FLASH_QUEUES
};

struct flash_pool {
	struct flash_member members[FLASH_MAX_MEMBERS];
	u32 member_count;
	struct flash_drives drives;
	struct flash_limits limits;
	struct flash_open_options options;
	u8 uuid[FLASH_UUID_SIZE];
	char name[FLASH_NAME_SIZE];
	int error;
	u64 releases;			/* times that emptied segments, or legs, were released */
	u64 legs_released;		/* @releases after the last time that it was legs */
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
	unsigned long unflushed;	/* drives that the running commit must flush */
	bool readonly;
	bool frozen;
	bool has_losses;		/* FLASH_INCOMPAT_LOSSES, as of the next checkpoint */

	/*
	 * Serializes switching between read-only, writable and frozen, and requests to change the
	 * drives. Checks hold it too, to keep those out.
	 */
	struct mutex state_lock;

	/* Held by whoever commits. Guards the fields below it, once the pool has been opened. */
	struct mutex commit_lock;
	struct flash_disk_super *super;	/* as of the newer checkpoint */
	u64 generation;			/* of that one; changes under txn_lock */
	struct page *head_pages[FLASH_DRIVE_SLOTS];	/* for superblocks and the roll call */
	u64 durable;			/* the sequence of the last commit on flash */
	bool started;			/* it has been writable */
	bool fell_back;			/* a repair chose the older checkpoint */

	atomic64_t requested;		/* the greatest sequence that anyone waits for */
	wait_queue_head_t commit_wait;
	struct work_struct commit_work;
	struct delayed_work commit_timer;
	struct flash_checkpoints checkpoint;
	struct page *scratch[FLASH_SCRATCH_PAGES];
	struct flash_sought sought[FLASH_SCRATCH_PAGES];	/* for reading into those */

	atomic64_t taken;		/* capacity that is used, claimed or kept for nodes */
	atomic_t promised;		/* metadata blocks that writes in flight may cause */
	struct mutex throttle_lock;	/* lets one write at a time wait for segments */
	wait_queue_head_t space_wait;

	struct flash_map map ____cacheline_aligned_in_smp;
	struct flash_log log ____cacheline_aligned_in_smp;
	struct flash_summaries summaries;
	struct flash_journal journal;
	struct flash_meta_cache meta;
	struct flash_gc gc;
	atomic64_t counters[FLASH_COUNTERS];
	struct flash_roll roll;
	struct flash_roster roster;
	struct flash_reshaper reshaper;
	struct flash_evidence evidence[FLASH_DRIVE_SLOTS];
	struct flash_order order;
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

/* Whether an entry that was read from flash can be used. A hole is never stored, so it cannot. */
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

static inline bool flash_has_roster(const struct flash_pool *pool)
{
	return rcu_access_pointer(pool->drives.placement);
}

static inline bool flash_has_copies(const struct flash_pool *pool)
{
	return READ_ONCE(pool->drives.has_copies);
}

static inline unsigned long flash_current_drives(const struct flash_pool *pool)
{
	return READ_ONCE(pool->drives.current_ones);
}

static inline unsigned long flash_writable_drives(const struct flash_pool *pool)
{
	return READ_ONCE(pool->drives.writable);
}

static inline unsigned int flash_drive_slot(const struct flash_pool *pool,
					    const struct flash_drive *drive)
{
	return drive - pool->drives.slots;
}

/*
 * For whoever keeps the placement from changing: by holding state_lock with the reshaper stopped,
 * or any lock from gc.choice_lock to commit_lock, or by being the reshaper or the only user.
 */
static inline const struct flash_placement *flash_placement_of(const struct flash_pool *pool)
{
	return rcu_dereference_protected(pool->drives.placement, true);
}

#define flash_for_each_slice(slice, placement) \
	for ((slice) = (placement)->slices; (slice) < (placement)->slices + (placement)->count; \
	     (slice)++)

#endif /* FLASHNET_FLASH_TYPES_H */
