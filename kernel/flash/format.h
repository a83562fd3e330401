/* SPDX-License-Identifier: GPL-2.0-only */
/* The flash controller's structures on flash. Documentation/format.md explains them. */
#ifndef FLASHNET_FLASH_FORMAT_H
#define FLASHNET_FLASH_FORMAT_H

#include "flash.h"

#define FLASH_MAGIC		0x744e6c46U	/* "FlNt" */
#define FLASH_VERSION		1
#define FLASH_CRC_OF_ZEROS	0x6706be76U	/* of a whole block */
#define FLASH_RO_COMPAT_GAPS	BIT_ULL(0)	/* see FLASH_LEAF_KEPT */
#define FLASH_RO_COMPAT_KNOWN	FLASH_RO_COMPAT_GAPS
#define FLASH_INCOMPAT_LOSSES	BIT_ULL(0)	/* see flash_mark_losses() */
#define FLASH_INCOMPAT_ROSTER	BIT_ULL(1)	/* see struct flash_disk_roster */
#define FLASH_INCOMPAT_KNOWN	(FLASH_INCOMPAT_LOSSES | FLASH_INCOMPAT_ROSTER)

/*
 * A physical address is a member and a block of it. Address 0 holds a superblock, so elsewhere it
 * can mean "none".
 */
#define FLASH_ADDRESS_BLOCK	GENMASK_ULL(35, 0)
#define FLASH_ADDRESS_MEMBER	GENMASK_ULL(41, 36)
#define FLASH_MAX_MEMBERS	64

enum flash_block_type {
	FLASH_TYPE_SUPER = 1,
	FLASH_TYPE_TABLE,
	FLASH_TYPE_JOURNAL,
	FLASH_TYPE_SUMMARY,
	FLASH_TYPE_NODE,
	FLASH_TYPE_ROLL,
	FLASH_TYPE_ROSTER,
	FLASH_TYPE_SLICES,
};

/* Starts each of the controller's own blocks. */
struct flash_disk_header {
	__le32 magic;
	__le32 crc;		/* of the rest of the block */
	u8 uuid[FLASH_UUID_SIZE];
	__le64 address;
	__le64 generation;	/* of the checkpoint that wrote it, or else the last one */
	__le32 type;
	__le32 reserved;
};

/* The map */

#define FLASH_ENTRY_ADDRESS	GENMASK_ULL(41, 0)
#define FLASH_ENTRY_STATE	GENMASK_ULL(43, 42)	/* enum flash_state */
#define FLASH_ENTRY_HEAT	GENMASK_ULL(63, 44)	/* a hint; any value is valid */

struct flash_disk_entry {
	__le64 word;
	__le32 crc;
} __packed;

#define FLASH_RUN_BLOCK		GENMASK_ULL(43, 0)
#define FLASH_RUN_SLOT		GENMASK_ULL(63, 44)

/*
 * A run of adjacent blocks of one range. @word has its first block and the slot of that block's
 * entry. Its entries reach up to the next run's slot.
 */
struct flash_disk_run {
	__le64 range;
	__le64 word;
};

/*
 * A pointer to a child, with the lowest logical address that the child covers. The first child of a
 * node covers everything below that as well.
 */
struct flash_disk_branch {
	__le64 range;
	__le64 block;
	__le64 address;
	__le32 crc;
	__le32 generation;
};

#define FLASH_NODE_BODY		4032
#define FLASH_NODE_BRANCHES	126
#define FLASH_LEAF_RUNS		252
#define FLASH_LEAF_ENTRIES	336
#define FLASH_MAX_HEIGHT	10

/* This leaf replaces a damaged one, so a block that it has no entry for is unknown, not a hole. */
#define FLASH_LEAF_PARTIAL	BIT(0)
/*
 * A partial leaf that fsck has kept, within one range. Its parent holds its checksum inverted. So
 * versions that know neither flag take it for damaged, and never read its gaps as zeros. They must
 * not write to such a pool, which FLASH_RO_COMPAT_GAPS sees to.
 */
#define FLASH_LEAF_KEPT		BIT(1)

struct flash_disk_node {
	struct flash_disk_header header;
	__le16 level;		/* 0 for a leaf */
	__le16 count;		/* of branches or entries */
	__le16 run_count;
	__le16 flags;
	__le16 reserved[4];
	/* In a leaf, runs grow from the front and entries, in reverse order, from the back. */
	union {
		struct flash_disk_branch branches[FLASH_NODE_BRANCHES];
		struct flash_disk_run runs[FLASH_LEAF_RUNS];
		struct flash_disk_entry entries[FLASH_LEAF_ENTRIES];
	};
};

/* The journal */

enum flash_record_type {
	FLASH_RECORD_SET = 1,	/* @entry is the block's new one */
	FLASH_RECORD_TRIM,	/* up to the block number in @entry.word */
	FLASH_RECORD_RESERVE,	/* likewise */
};

struct flash_disk_record {
	__le64 range;
	__le64 block;
	struct flash_disk_entry entry;
	__le32 type;
};

#define FLASH_JOURNAL_RECORDS	125
#define FLASH_STEP_BLOCKS	4096	/* the most that a RESERVE record spans */

struct flash_disk_journal {
	struct flash_disk_header header;
	__le64 position;	/* never repeats; modulo the ring's size, its place there */
	__le64 commit_start;	/* its commit's first position, and the one after its last */
	__le64 commit_end;
	__le64 clock;
	__le32 count;
	__le32 reserved[3];
	struct flash_disk_record records[FLASH_JOURNAL_RECORDS];
};

/* The segment table */

#define FLASH_SEGMENT_NODES	BIT(0)	/* else it holds users' blocks, or nothing */

struct flash_disk_segment {
	__le16 live;
	__le16 flags;
	__le32 wear;
	__le64 stamp;		/* the clock when it was last written */
};

#define FLASH_TABLE_SEGMENTS	253

struct flash_disk_table {
	struct flash_disk_header header;
	struct flash_disk_segment segments[FLASH_TABLE_SEGMENTS];
};

/* Summaries: the logical address that each block was written for. The map says if it still is. */

#define FLASH_SUMMARY_BLOCKS	256
#define FLASH_OWNER_BLOCK	GENMASK(11, 0)		/* bits 32 to 43 of the block number */
#define FLASH_OWNER_HEIGHT	GENMASK(15, 12)		/* a node's level plus 1, or 0 */

struct flash_disk_summary {
	struct flash_disk_header header;
	__le64 range[FLASH_SUMMARY_BLOCKS];
	__le32 block[FLASH_SUMMARY_BLOCKS];
	__le16 high[FLASH_SUMMARY_BLOCKS];
	u8 reserved[464];
};

/* Superblocks. In their address, and in that of the roll call, the member is the drive's slot. */

#define FLASH_SUPER_SLOTS	2
#define FLASH_SUPER_STRIDE	8	/* generation g goes to block g % 2 * 8 */
#define FLASH_HEAD_BLOCKS	16

#define FLASH_MIN_SEGMENT_SHIFT	3
#define FLASH_MAX_SEGMENT_SHIFT	13
#define FLASH_MIN_JOURNAL	64
#define FLASH_MAX_JOURNAL	16384
#define FLASH_MIN_DIRTY_NODES	32
#define FLASH_MAX_DIRTY_NODES	16384

#define FLASH_SUPER_CLEAN	BIT(0)	/* no commit follows this checkpoint */

struct flash_disk_member {
	__le64 blocks;
	__le64 reserved[7];
};

struct flash_disk_super {
	struct flash_disk_header header;
	__le32 version;
	__le32 flags;
	__le64 compat;		/* unknown bits are ignored */
	__le64 ro_compat;	/* unknown bits forbid writing */
	__le64 incompat;	/* unknown bits forbid opening */
	char label[FLASH_LABEL_SIZE];
	__le32 member_count;
	__le32 segment_shift;
	__le32 journal_share;	/* blocks of the ring on each member */
	__le32 dirty_nodes;
	__le64 capacity;

	__le64 journal_start;
	__le64 clock;		/* blocks that users have written */
	__le64 used;
	__le64 nodes;
	__le64 live;		/* the sum of the segment table's counts */
	struct flash_disk_branch root;
	__le32 height;
	u8 note[FLASH_NOTE_SIZE];
	u8 reserved[1740];
	struct flash_disk_member members[FLASH_MAX_DRIVES];	/* those with the journal */
};

/* The roll call, by which drives tell that one of them is an old copy */

#define FLASH_ROLL_BLOCK	12

struct flash_disk_roll {
	struct flash_disk_header header;
	__le64 round;		/* 0 if none; the previous round has reached all drives */
	__le64 token;		/* random, and the same on every drive */
	__le64 previous_token;
	__le64 journal_head;	/* this drive has the blocks of all earlier commits */
	u8 reserved[4016];
};

/*
 * The roster: which drives the pool has, and where on them each member lies. Every drive has two
 * copies of it, one for each parity of the epoch. A pool without one has member n on drive n.
 */

#define FLASH_ROSTER_VERSION	1
#define FLASH_ROSTER_BLOCKS	6	/* its head, and five of slices */
#define FLASH_BLOCK_SLICES	126
#define FLASH_MAX_SLICES	((FLASH_ROSTER_BLOCKS - 1) * FLASH_BLOCK_SLICES)
#define FLASH_MAX_LEGS		(FLASH_MAX_COPIES + 1)	/* one more, while a copy moves */

#define FLASH_DRIVE_LEAVING	BIT(0)

struct flash_disk_drive {
	__le64 id;		/* random */
	__le64 token;		/* once it is out: those of the roster at that time */
	__le64 previous_token;
	__le64 since;		/* unless it is current: it may lack the writes from here on */
	__le32 size;		/* in segments */
	u8 state;		/* enum flash_drive_state */
	u8 flags;
	u8 number;
	u8 heir_of;		/* the number that it takes once that drive has left, or 0 */
	char serial[FLASH_SERIAL_SIZE];
};

struct flash_disk_roster_member {
	__le64 blocks;
	__le64 born;		/* the first generation that has its segment table */
};

#define FLASH_ROSTER_PAUSED	BIT(0)

struct flash_disk_roster {
	struct flash_disk_header header;
	__le64 token;		/* random for each epoch */
	__le64 previous_token;
	__le64 epoch;
	__le64 old_voters;	/* in the first epoch of a change: the drives that were current */
	__le64 capacity;	/* in place of the superblock's */
	__le64 promised_blocks;	/* the slices never add up to less */
	__le64 cursor_range;	/* all blocks before this logical address have been copied */
	__le64 cursor_block;
	__le64 cursor_count;	/* how many those were */
	__le32 version;
	__le32 flags;
	__le32 copies;
	__le32 spare_percent;
	__le32 member_count;
	__le32 slice_count;
	u8 reserved[288];
	struct flash_disk_drive drives[FLASH_DRIVE_SLOTS];
	struct flash_disk_roster_member members[FLASH_MAX_MEMBERS];
};

#define FLASH_MAX_GROWN_SEGMENTS	SZ_16M	/* unless mkfs made more; each takes memory */

#define FLASH_LEG_DRIVE		GENMASK(5, 0)
#define FLASH_LEG_FILLING	BIT(6)	/* it takes writes, but may lack older blocks */
#define FLASH_LEG_PARTING	BIT(7)	/* it goes once the others are known to be complete */
#define FLASH_LEG_NONE		0xff

/* A stretch of a member, and its legs: the places that each hold a copy. Sizes are in segments. */
struct flash_disk_slice {
	__le64 address;
	__le32 size;
	u8 legs[FLASH_MAX_LEGS];
	__le32 offsets[FLASH_MAX_LEGS];
};

struct flash_disk_slices {
	struct flash_disk_header header;
	__le64 token;
	__le64 reserved;
	struct flash_disk_slice slices[FLASH_BLOCK_SLICES];
};

static_assert(sizeof(struct flash_disk_header) == 48);
static_assert(sizeof(struct flash_disk_roster) == FLASH_BLOCK_SIZE);
static_assert(sizeof(struct flash_disk_slices) == FLASH_BLOCK_SIZE);
static_assert(sizeof(struct flash_disk_roll) == FLASH_BLOCK_SIZE);
static_assert(sizeof(struct flash_disk_entry) * FLASH_LEAF_ENTRIES == FLASH_NODE_BODY);
static_assert(sizeof(struct flash_disk_run) * FLASH_LEAF_RUNS == FLASH_NODE_BODY);
static_assert(sizeof(struct flash_disk_node) == FLASH_BLOCK_SIZE);
static_assert(sizeof(struct flash_disk_journal) == FLASH_BLOCK_SIZE);
static_assert(sizeof(struct flash_disk_table) == FLASH_BLOCK_SIZE);
static_assert(sizeof(struct flash_disk_summary) == FLASH_BLOCK_SIZE);
static_assert(offsetof(struct flash_disk_super, reserved) <= SECTOR_SIZE);
static_assert(sizeof(struct flash_disk_super) == FLASH_BLOCK_SIZE);

#endif /* FLASHNET_FLASH_FORMAT_H */
