/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The format of contigfs on flash. All of it lies at logical addresses of the flash controller,
 * which checksums every block and makes updates atomic. Integers are little-endian. Reserved fields
 * are written as zero, and ignored when read. Documentation/contigfs.md explains the structures.
 */
#ifndef CONTIGFS_FORMAT_H
#define CONTIGFS_FORMAT_H

#include "platform.h"

#define CONTIGFS_MAGIC		0x46474e43	/* "CNGF"; also statfs's f_type */
#define CONTIGFS_VERSION	1

/* fsck is at work, or was interrupted where writing to the file system would do harm. */
#define CONTIGFS_RO_COMPAT_REPAIRING	BIT_ULL(0)
/* fsck has not yet marked all the blocks that it found lost, so some would read as zeros. */
#define CONTIGFS_INCOMPAT_UNMARKED	BIT_ULL(0)

/* Feature bits that a mount of this version accepts. */
#define CONTIGFS_RO_COMPAT_KNOWN	0ULL
#define CONTIGFS_INCOMPAT_KNOWN		0ULL

#define CONTIGFS_BLOCK_SHIFT	12
#define CONTIGFS_BLOCK_SIZE	(1U << CONTIGFS_BLOCK_SHIFT)
#define CONTIGFS_RANGE_BLOCKS	BIT_ULL(40)
#define CONTIGFS_MAX_FILE_SIZE	(CONTIGFS_RANGE_BLOCKS << CONTIGFS_BLOCK_SHIFT)

/* A range number is {tree, kind, inode}. The tree is 0 until there are snapshots. */
#define CONTIGFS_RANGE_TREE	GENMASK_ULL(63, 48)
#define CONTIGFS_RANGE_KIND	GENMASK_ULL(47, 40)
#define CONTIGFS_RANGE_INO	GENMASK_ULL(39, 0)

enum contigfs_kind {
	/* One of each, under inode number 0. */
	CONTIGFS_KIND_SUPER = 1,
	CONTIGFS_KIND_BITMAP = 2,
	CONTIGFS_KIND_INODES = 3,
	CONTIGFS_KIND_LEDGER = 4,	/* the losses that an unfinished fsck has found */
	/* One of each per inode. */
	CONTIGFS_KIND_DIR = 16,
	CONTIGFS_KIND_SYMLINK = 17,
	CONTIGFS_KIND_XATTR = 18,
	CONTIGFS_KIND_DATA = 32,
};

static inline u64 contigfs_range(enum contigfs_kind kind, u64 ino)
{
	return FIELD_PREP(CONTIGFS_RANGE_KIND, (u64)kind) | ino;
}

#define CONTIGFS_ROOT_INO	1
#define CONTIGFS_MAX_INO	CONTIGFS_RANGE_INO

/* Starts every block that is not file data. */
struct contigfs_block_header {
	__le32 magic;
	__le32 reserved;
	__le64 range;
	__le64 block;
	__le64 fs_id;		/* random, the same in all blocks of a file system */
};

#define CONTIGFS_BLOCK_PAYLOAD	(CONTIGFS_BLOCK_SIZE - sizeof(struct contigfs_block_header))

/* Block 0 of the SUPER range. */
struct contigfs_disk_super {
	struct contigfs_block_header header;
	__le32 version;
	__le32 next_generation;		/* only release 1.0 uses it */
	__le64 compat;		/* unknown bits are ignored */
	__le64 ro_compat;	/* unknown bits forbid writing */
	__le64 incompat;	/* unknown bits forbid mounting */
	__le64 hash_seed[2];	/* for SipHash-2-4 of names */
	__le64 inode_count;
	__le64 first_orphan;	/* 0 if there is none */
	__le64 reserved[20];
};

/*
 * The fields of the superblock that could not be guessed if it were lost. The flash controller
 * keeps this copy, as the note in its own superblocks.
 */
struct contigfs_disk_note {
	__le32 version;		/* 0 if there is no note */
	__le32 reserved;
	__le64 fs_id;
	__le64 compat;
	__le64 ro_compat;
	__le64 incompat;
	__le64 hash_seed[2];
	__le64 spare;
};

/* Bit n of the BITMAP range is set if block n of the inode table is full. Holes are zeros. */
struct contigfs_disk_bitmap {
	struct contigfs_block_header header;
	u8 bits[CONTIGFS_BLOCK_PAYLOAD];
};

#define CONTIGFS_BITS_PER_BLOCK	((u32)CONTIGFS_BLOCK_PAYLOAD * BITS_PER_BYTE)

struct contigfs_disk_time {
	__le64 seconds;		/* signed */
	__le32 nanoseconds;
} __packed;

static inline struct timespec64 contigfs_time_decode(const struct contigfs_disk_time *disk)
{
	return (struct timespec64){
		.tv_sec = (s64)le64_to_cpu(disk->seconds),
		.tv_nsec = le32_to_cpu(disk->nanoseconds),
	};
}

static inline void contigfs_time_encode(struct contigfs_disk_time *disk, struct timespec64 time)
{
	disk->seconds = cpu_to_le64(time.tv_sec);
	disk->nanoseconds = cpu_to_le32(time.tv_nsec);
}

/* The inode is on the orphan list: it has no links, or is being truncated. */
#define CONTIGFS_STATE_ORPHAN		BIT(0)
/* Data blocks past the end of the file have still to be freed. */
#define CONTIGFS_STATE_TRUNCATING	BIT(1)
/* Its record was lost, and with it the size or target that its contents need. */
#define CONTIGFS_STATE_LOST		BIT(2)

/* The mode of each slot in a block that replaces a lost one. Such a slot is never handed out. */
#define CONTIGFS_MODE_LOST		S_IFMT

/* What a record that replaces a lost one may have wrong, until fsck has looked at it. */
#define CONTIGFS_GUESSED_ATTRIBUTES	BIT(0)
#define CONTIGFS_GUESSED_LINKS		BIT(1)

#define CONTIGFS_INLINE_BYTES	96
#define CONTIGFS_LINK_MAX	0x7fffffffU
#define CONTIGFS_SYMLINK_MAX	4095

/* A free inode is all zeros. */
struct contigfs_disk_inode {
	__le16 mode;
	__le16 state;
	__le32 nlink;
	__le32 uid;
	__le32 gid;
	__le32 generation;
	__le32 rdev;		/* as Linux's new_encode_dev() gives it */
	__le64 size;
	__le64 blocks;		/* mapped or reserved in the DATA or DIR range */
	__le64 change;
	struct contigfs_disk_time atime;
	struct contigfs_disk_time mtime;
	struct contigfs_disk_time ctime;
	struct contigfs_disk_time btime;
	__le64 parent;		/* of a directory; the root is its own */
	__le64 next_dir_block;	/* the lowest block that the directory has never used */
	__le64 orphan_prev;
	__le64 orphan_next;
	__le32 xattr_bytes;
	__le32 flags;		/* Linux's FS_*_FL, as chattr sets them */
	__le64 guessed;
	__le32 has_gaps;	/* fsck has left it unknown blocks, which @blocks does not count */
	__le32 reserved[3];
	/* A symlink keeps its target here, and any other inode its xattrs, if they fit. */
	u8 inline_data[CONTIGFS_INLINE_BYTES];
};

#define CONTIGFS_INODES_PER_BLOCK	15

/* Inode n is slot (n - 1) % 15 of block (n - 1) / 15. A block with no inode in use is a hole. */
struct contigfs_disk_inode_block {
	struct contigfs_block_header header;
	u8 reserved[224];
	struct contigfs_disk_inode inodes[CONTIGFS_INODES_PER_BLOCK];
};

/*
 * A directory is a B+tree whose root is block 0. An empty directory has no blocks. Entries are
 * sorted by their cookie, which is also their readdir position. It is the name's hash, with two low
 * bits that tell equal hashes apart. Equal hashes always share a leaf.
 */
#define CONTIGFS_NAME_MAX		255
#define CONTIGFS_DIR_MAX_LEVEL		5
#define CONTIGFS_DIR_COLLISIONS		4ULL
#define CONTIGFS_DIR_FIRST_COOKIE		CONTIGFS_DIR_COLLISIONS
#define CONTIGFS_DIR_END_COOKIE		BIT_ULL(62)

/* The leaf replaces a lost node, so a name that it lacks may have been there. */
#define CONTIGFS_DIR_PARTIAL		BIT(0)

struct contigfs_disk_dir_node {
	struct contigfs_block_header header;
	__le16 level;		/* 0 in a leaf */
	__le16 bytes;		/* of items[] in use; 0 only in a partial leaf */
	__le32 flags;
	u8 items[CONTIGFS_BLOCK_PAYLOAD - 8];	/* packed, by rising cookie */
};

/*
 * An item above the leaves. It leads to the cookies from its own on. The first item of a node has
 * cookie 0.
 */
struct contigfs_disk_dir_child {
	__le64 cookie;
	__le64 block;
} __packed;

/* An item of a leaf. */
struct contigfs_disk_dirent {
	__le64 cookie;
	__le64 ino;
	u8 type;		/* mode >> 12, which is also Linux's DT_* */
	u8 name_len;
	char name[];
} __packed;

/* A symlink's target or an inode's xattrs fill blocks 0, 1, ... unless they are inline. */
struct contigfs_disk_blob {
	struct contigfs_block_header header;
	u8 bytes[CONTIGFS_BLOCK_PAYLOAD];
};

#define CONTIGFS_XATTR_VALUE_MAX	SZ_64K
#define CONTIGFS_XATTR_MAX_BLOCKS	20
#define CONTIGFS_XATTR_MAX_BYTES	(CONTIGFS_XATTR_MAX_BLOCKS * CONTIGFS_BLOCK_PAYLOAD)

/* Xattrs are packed one after another. */
struct contigfs_disk_xattr {
	__le32 value_len;
	u8 name_len;
	char name[];		/* with its prefix, such as "user."; the value follows */
} __packed;

static_assert(sizeof(struct contigfs_block_header) == 32);
static_assert(sizeof(struct contigfs_disk_super) == 256);
static_assert(sizeof(struct contigfs_disk_note) == 64);
static_assert(sizeof(struct contigfs_disk_bitmap) == CONTIGFS_BLOCK_SIZE);
static_assert(sizeof(struct contigfs_disk_inode) == 256);
static_assert(sizeof(struct contigfs_disk_inode_block) == CONTIGFS_BLOCK_SIZE);
static_assert(sizeof(struct contigfs_disk_dir_node) == CONTIGFS_BLOCK_SIZE);
static_assert(sizeof(struct contigfs_disk_dir_child) == 16);
static_assert(sizeof(struct contigfs_disk_dirent) == 18);
static_assert(sizeof(struct contigfs_disk_blob) == CONTIGFS_BLOCK_SIZE);
static_assert(sizeof(struct contigfs_disk_xattr) == 5);

#endif /* CONTIGFS_FORMAT_H */
