/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the passes share. Each pass repairs what it finds at once, so the later ones rely on it.
 *
 * The first error that is not damage sticks in @error. From then on, the helpers read zeros, find
 * nothing and change nothing, so a pass need not test each call.
 */
#ifndef CONTIGFS_CHECKER_H
#define CONTIGFS_CHECKER_H

#include "check.h"
#include "private.h"

struct known_inode {
	u64 ino;
	u64 parent;		/* the first directory seen to name it, or 0 */
	u32 names;
	u32 subdirs;
	u16 mode;
	bool adrift;		/* it goes into lost+found */
	enum { PATH_UNKNOWN, PATH_WALKING, PATH_SETTLED } path;
};

struct loss {
	u64 ino;
	char *name;		/* an entry of directory @ino, or NULL for the inode itself */
	char *text;
};

/* A run of the map that the flash controller gave up. */
struct gap {
	u64 first_range, first_block;
	u64 end_range, end_block;
};

#define ARRAY_OF(type)	struct { typeof(type) *items; size_t count; }
/* Evaluates to the new last item, for the caller to fill in. */
#define array_append(array) \
	(array_grow((void **)&(array)->items, (array)->count, sizeof(*(array)->items)), \
	 &(array)->items[(array)->count++])
#define array_for_each(item, array) \
	for (typeof((array)->items) item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)

struct checker {
	const struct check_options *options;
	struct check_result *result;
	struct flash_pool *pool;
	struct contigfs_core fs;
	int error;

	ARRAY_OF(struct known_inode) inodes;	/* by rising number */
	ARRAY_OF(struct loss) losses;
	ARRAY_OF(struct gap) gaps;
};

/* access.c */

void array_grow(void **items, size_t count, size_t size);
/* Returns whether there has been no error, this one included. */
bool succeeded(struct checker *checker, int err);
/* Whether @err means damage. Any other error sticks. */
bool is_damage(struct checker *checker, int err);

bool next_extent(struct checker *checker, u64 range, u64 block, struct flash_extent *extent);
/* Advances *@block to the first block at or after it that is no hole. */
bool next_block(struct checker *checker, u64 range, u64 *block);
u64 count_blocks(struct checker *checker, u64 range);
u64 drop_blocks(struct checker *checker, u64 range, u64 block, u64 end);
/* Copies a metadata block. False if it is a hole or malformed. */
bool read_block(struct checker *checker, u64 range, u64 block, void *copy);
/* Changes a part of a metadata block, which it creates if need be. */
void write_bytes(struct checker *checker, u64 range, u64 block, size_t offset, const void *bytes,
		 size_t len);
void read_record(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk);
void write_record(struct checker *checker, u64 ino, const struct contigfs_disk_inode *disk);
struct known_inode *find_inode(struct checker *checker, u64 ino);

/* report.c */

/* @ino is 0 for what belongs to no inode. */
void problem(struct checker *checker, u64 ino, const char *format, ...) __printf(3, 4);
void lost(struct checker *checker, u64 ino, const char *name, const char *format, ...)
	__printf(4, 5);
/* Lists the losses by path, and frees them. */
void report_losses(struct checker *checker);

/* blocks.c */

void check_checksums(struct checker *checker);
void check_ranges(struct checker *checker);
void check_contents(struct checker *checker, u64 ino, struct contigfs_disk_inode *disk);

/* table.c */

/* These two leave @checker->fs open, unless they fail. -EOPNOTSUPP means unknown features. */
int open_super(struct checker *checker, const char **why);
bool check_super(struct checker *checker, const char **why);
void check_records(struct checker *checker);
void revive_inode(struct checker *checker, u64 ino, u16 mode, u64 size);
void set_links(struct contigfs_disk_inode *disk, u32 nlink);
void load_inodes(struct checker *checker);
void check_allocation(struct checker *checker);

/* dirs.c */

struct entry {
	u64 key;
	u64 ino;
	u8 type;
	char *name;
};

typedef ARRAY_OF(struct entry) entry_array;

void check_directory(struct checker *checker, struct known_inode *dir);
/* False if the name is taken. */
bool add_entry(struct checker *checker, u64 dir, const char *name, u64 ino, u8 type);
void remove_entry(struct checker *checker, u64 dir, const char *name);
/* The first name that @dir has for @ino, or NULL. The caller frees it. */
char *name_in(struct checker *checker, u64 dir, u64 ino);

/* links.c */

void check_connections(struct checker *checker);
void check_orphans(struct checker *checker);

#endif /* CONTIGFS_CHECKER_H */
