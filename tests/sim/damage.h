/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The damage simulator. A run grows a tree of files, damages one block, works on the pool, and
 * repairs it with an fsck that it interrupts. Then it holds the pool against a model of the tree.
 */
#ifndef FLASHNET_SIM_DAMAGE_H
#define FLASHNET_SIM_DAMAGE_H

#include "disk.h"
#include "private.h"
#include "repair.h"

#define MAX_FILES	512
#define MAX_LINKS	2
#define MAX_NAME	200
#define TAIL_BYTES	100		/* of a file's last block */
#define XATTR_NAME	"user.sim"

/* What a file has at one of its places. Greater numbers tell its writes apart. */
enum { STAMP_HOLE, STAMP_RESERVED, STAMP_FIRST };

/* Starts each block that is written. The rest is zeros. */
struct block_label {
	u32 serial;
	u32 place;
	u32 stamp;
	u32 end_mark;
};

struct link {
	struct file *dir;		/* NULL if this link is unused */
	char name[MAX_NAME + 1];
	bool depends;			/* on the damaged block */
};

struct file {
	u64 ino;			/* 0 once it is deleted */
	u32 serial;			/* stored as its group */
	u16 mode;
	u32 blob_len;			/* of its target, or else of its xattr */
	struct link links[MAX_LINKS];

	u32 stride;			/* place n is block n * stride */
	u32 places;
	u32 *stamps;

	bool record_depends;
	bool depends;			/* in its record or its contents */
};

struct damage_kind {
	const char *name;
	void (*choose)(const struct damage_kind *kind);
	enum contigfs_kind range_kind;
	bool may_stop_mount;
	bool costs_nothing;
	bool is_branch;
	bool needs_members;
	bool needs_journal;
	bool needs_height;
};

struct world {
	u64 seed;
	const struct damage_kind *kind;
	struct sim_machine machine;
	struct contigfs_core fs;
	struct file files[MAX_FILES];	/* the first is the root */
	u32 file_count;
	u32 next_stamp;

	u64 victim;			/* the address of the first damaged block */
	u64 victim_blocks;
	span_array spans;		/* the logical addresses that depend on them */
	bool rolls_back;		/* they are of the journal */
	bool deleted_damaged;		/* a file that depends on them has been deleted */
};

extern struct world world;

#define for_each_file(file) \
	for (struct file *file = world.files; file < world.files + world.file_count; file++)
#define for_each_link(link, file) \
	for (struct link *link = (file)->links; link < (file)->links + MAX_LINKS; link++)

void fail(const char *format, ...) __printf(1, 2) __noreturn;

#define expect(test, ...)	((test) ? (void)0 : fail(__VA_ARGS__))
#define expect_success(call) \
	({ int err_ = (call); expect(!err_, "%s: %s", #call, strerror(-err_)); })

static inline struct contigfs_name name_of(const struct link *link)
{
	return (struct contigfs_name){ link->name, strlen(link->name) };
}

static inline u64 data_range(const struct file *file)
{
	return contigfs_range(CONTIGFS_KIND_DATA, file->ino);
}

static inline u64 size_of(const struct file *file)
{
	return file->places ? (u64)(file->places - 1) * file->stride * PAGE_SIZE + TAIL_BYTES : 0;
}

/* damage_tree.c: each keeps the model in step. */

extern const char blob_filler[CONTIGFS_SYMLINK_MAX];

/* A random file of this S_IF* type, or of any with 0. NULL if it finds none. */
struct file *pick_file(u16 type);
/* Looks up a path to @file, as the VFS would before any use. */
bool can_follow(const struct link *link);
bool can_reach(const struct file *file);
struct file *create_file(struct file *dir, u16 type);
/* With @stamp STAMP_FIRST, these write. */
void grow_file(struct file *file, u32 places, u32 stride, u32 stamp);
void fill_places(struct file *file, u32 place, u32 count, u32 stamp);
void remove_link(struct file *file, struct link *link);
/* A random change to files that do not depend on the damage. */
void change_tree(void);

/* damage_kinds.c */

extern const struct damage_kind damage_kinds[];
extern const unsigned int damage_kind_count;

/* On a mounted pool: chooses the victim, and notes what depends on it. */
void plan_damage(void);
void inflict_damage(void);
bool block_depends(u64 range, u64 block, u64 end);

/* damage_verify.c */

/* On the repaired pool. @foretold is what fsck said that it would do. Returns the files lost. */
u32 verify_tree(const char *foretold);

#endif /* FLASHNET_SIM_DAMAGE_H */
