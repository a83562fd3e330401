/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the passes share. Each pass repairs what it finds at once, so the later ones rely on it.
 *
 * Changes become durable in the order in which they are made, and a run may end after any of them.
 * So a pass calls lost() before it destroys the evidence of a loss, writes what it saves before it
 * drops the original, and calls forbid_writers() before it leaves a state that a mount could make
 * worse.
 *
 * The first error that is not damage sticks in @error. From then on, the helpers read zeros, find
 * nothing and change nothing, so a pass need not test each call.
 */
#ifndef CONTIGFS_CHECKER_H
#define CONTIGFS_CHECKER_H

#include "check.h"
#include "private.h"
#include "repair.h"

#define LEDGER_RANGE	contigfs_range(CONTIGFS_KIND_LEDGER, 0)
#define LOST_AND_FOUND	"lost+found"

/* Once fsck has listed a lost block, its entry has this value in place of a checksum. */
#define NAMED_MARK	0x656d616eU

struct known_inode {
	u64 ino;
	u64 parent;		/* the first directory seen to name it, or 0 */
	u64 recorded_parent;
	char *name;		/* its name in @parent, if it is a directory */
	u32 names;
	u32 subdirs;
	u16 mode;
	bool adrift;		/* no name leads to it, so it goes into lost+found */
	enum { PATH_UNKNOWN, PATH_WALKING, PATH_SETTLED } path;
};

/* The ledger stores these numbers. */
enum loss_kind {
	LOSS_CHANGES = 1,	/* any inode may have lost its latest changes */
	LOSS_BLOCKS,		/* from @first up to @end; they read as errors */
	LOSS_SOME_BLOCKS,	/* those in there that have no entry; they do too */
	LOSS_RECORD,
	LOSS_XATTRS,
	LOSS_ENTRIES,		/* of a directory, whose names are not known */
	LOSS_FILE,		/* the file that the directory's entry @name led to */
	LOSS_ENTRY,		/* only the entry @name: its inode has another name */
	LOSS_NAME,
	LOSS_OTHER_NAMES,
	LOSS_KINDS
};

struct loss {
	u64 ino;
	enum loss_kind kind;
	u64 first, end;
	char *name;
};

struct checker {
	const struct check_options *options;
	struct check_result *result;
	struct repair repair;
	struct flash_pool *pool;
	struct contigfs_core fs;
	int error;
	const char *why;		/* @error in words, or NULL */
	bool made_header;

	ARRAY_OF(struct known_inode) inodes;	/* by rising number */
	ARRAY_OF(struct loss) losses;
	bool uncertain;			/* @losses include LOSS_CHANGES */
	u64 ledger_block;		/* the block that takes the next loss */
	u32 ledger_bytes;		/* used in that block */
};

static inline u64 ino_of(u64 range)
{
	return FIELD_GET(CONTIGFS_RANGE_INO, range);
}

static inline bool is_kind(u64 range, enum contigfs_kind kind)
{
	return range == contigfs_range(kind, ino_of(range));
}

/* problem.c */

/* Returns whether there has been no error, this one included. */
bool succeeded(struct checker *checker, int err);
/* Whether @err means damage. Any other error is kept in @checker->error. */
bool is_damage(struct checker *checker, int err);
/* @ino is 0 for what belongs to no inode. */
void problem(struct checker *checker, u64 ino, const char *format, ...) __printf(3, 4);

/* access.c */

/* Advances *@range to the first range at or after it that is not empty. */
bool next_range(struct checker *checker, u64 *range);
bool next_extent_before(struct checker *checker, u64 range, u64 block, u64 end,
			struct flash_extent *extent);
bool next_extent(struct checker *checker, u64 range, u64 block, struct flash_extent *extent);
/* Advances *@block to the first block at or after it that is no hole. */
bool next_block(struct checker *checker, u64 range, u64 *block);
/* Counts the blocks that have an entry, and so not the unknown ones. */
u64 count_blocks(struct checker *checker, u64 range);
/* The end of the last block that has been written, or may have been. */
u64 written_end(struct checker *checker, u64 range);
u64 drop_blocks(struct checker *checker, u64 range, u64 block, u64 end);
/* Makes holes of the unknown blocks only. */
void drop_gaps(struct checker *checker, u64 range, u64 block, u64 end);
/* Makes these blocks of a file read as errors until they are rewritten. */
void mark_lost(struct checker *checker, u64 ino, u64 block, u64 end);

/* Copies a metadata block. False if it is a hole or malformed. */
bool read_block(struct checker *checker, u64 range, u64 block, void *copy);
/* Changes a part of a metadata block, which it creates if need be. */
void write_bytes(struct checker *checker, u64 range, u64 block, size_t offset, const void *bytes,
		 size_t len);
/* Replaces a block, even a damaged one, by the first @len bytes of @copy, with a new header. */
void replace_block(struct checker *checker, u64 range, u64 block, const void *copy, size_t len);
/* False if its block is a hole or malformed; the record is then all zeros. */
bool read_record(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk);
void write_record(struct checker *checker, u64 ino, const struct contigfs_disk_inode *disk);
/* Raises the change counter, so that remote caches drop the inode's contents. */
void raise_change(struct contigfs_disk_inode *disk);
struct known_inode *find_inode(struct checker *checker, u64 ino);

/* ledger.c */

/* Takes over the losses that an interrupted run has found. */
void load_ledger(struct checker *checker);
/* @loss.name is copied. */
void lost(struct checker *checker, struct loss loss);
/* Notes the loss of these blocks of a file, and marks them as lost. */
void lose_blocks(struct checker *checker, u64 ino, u64 block, u64 end);
/* Sorts the losses by inode, and merges those that say the same. */
void sort_losses(struct checker *checker);
void raise_changes(struct checker *checker);

/* report.c and list.c */

/* Lists the sorted losses by path, and moves them from the ledger to lost+found. */
void report_losses(struct checker *checker);
void keep_list(struct checker *checker, const char *text, size_t len);

/* header.c */

/* Opens @checker->fs, unless it fails. -EOPNOTSUPP means unknown features. */
bool check_header(struct checker *checker);
/* Between the two, the file system can be mounted read-only at most. */
void forbid_writers(struct checker *checker);
void allow_writers(struct checker *checker);
/* Between these two, it cannot be mounted at all. The first also forbids writers. */
void forbid_readers(struct checker *checker);
void allow_readers(struct checker *checker);

/* gaps.c and doubts.c: before repair_finish() */

void settle_doubts(struct checker *checker);
void account_for_gaps(struct checker *checker);
/* This one comes right after repair_finish(). */
void finish_gaps(struct checker *checker);

/* blocks.c */

void check_checksums(struct checker *checker);
void check_ranges(struct checker *checker);
void drop_stray_gaps(struct checker *checker);
/* Checks the contents of each inode, and fills @checker->inodes. */
void load_inodes(struct checker *checker);

/* table.c */

/* Whether a mount has put this record in the place of a lost one, and knew nothing of the file. */
bool is_lost_record(const struct contigfs_disk_inode *disk);
void check_records(struct checker *checker);
void revive_inode(struct checker *checker, u64 ino, u16 mode, u64 size);
void set_links(struct contigfs_disk_inode *disk, u32 nlink);
void check_allocation(struct checker *checker);

/* entries.c */

struct entry {
	u64 cookie;
	u64 ino;
	u8 type;
	char *name;
};

typedef ARRAY_OF(struct entry) entry_array;

/* Appends a leaf's entries. Returns whether their names are distinct and match their cookies. */
bool collect_entries(struct checker *checker, const struct contigfs_disk_dir_node *leaf,
		     entry_array *entries);
void free_entries(entry_array *entries);
/* Returns false if the name is taken. */
bool add_entry(struct checker *checker, u64 dir, const char *name, u64 ino, u8 type);
/* Points the entry at @ino, or removes it if @ino is 0. */
void change_entry(struct checker *checker, u64 dir, const char *name, u64 ino, u8 type);
void remove_entry(struct checker *checker, u64 dir, const char *name);

/* dirs.c and dir_rebuild.c */

void check_directories(struct checker *checker);
void rebuild_directory(struct checker *checker, u64 ino);
void set_parent(struct known_inode *inode, u64 dir, const char *name);

/* links.c */

void check_connections(struct checker *checker);
void check_orphans(struct checker *checker);
/* Gives a name to each inode that check_connections() has found adrift. */
void reconnect_inodes(struct checker *checker);
/* Creates the directory if there is none. Returns NULL after an error. */
struct known_inode *open_lost_and_found(struct checker *checker);

#endif /* CONTIGFS_CHECKER_H */
