/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The namespace simulator. Several workers change a tree each, on one file system, and keep a
 * plain model of it for every operation since their last commit. After a power cut, each tree must
 * be exactly one of those models.
 */
#ifndef FLASHNET_SIM_NAMESPACE_H
#define FLASHNET_SIM_NAMESPACE_H

#include "core.h"
#include "disk.h"

#define MODEL_INODES	48
#define MODEL_ENTRIES	160
#define MODEL_XATTRS	3
#define MODEL_BLOCKS	8
#define MODEL_HISTORY	64

/* Bytes that follow from a seed. A seed of 0 means that there are none. */
struct pattern {
	u32 seed;
	u32 len;
};

struct model_inode {
	u64 ino;			/* 0 if this one is unused */
	u32 serial;			/* stored as its group */
	u32 uid;
	u16 mode;
	u64 size;
	struct pattern target;
	struct pattern xattrs[MODEL_XATTRS];
	struct pattern blocks[MODEL_BLOCKS];
};

struct model_entry {
	u32 name;			/* 0 if this one is unused */
	u8 dir;				/* an index into the inodes, as is the next */
	u8 inode;
};

/* Inode 0 is the top of the tree. An inode that no entry names is open and unlinked. */
struct model {
	struct model_inode inodes[MODEL_INODES];
	struct model_entry entries[MODEL_ENTRIES];
};

struct worker {
	struct contigfs_core *fs;
	struct model now;
	struct model history[MODEL_HISTORY];	/* the first is durable */
	unsigned int history_len;
	char buffer[SZ_32K];
};

/* namespace_model.c */

extern const char * const model_xattr_names[MODEL_XATTRS];

/* Far apart, so that a truncation takes several transactions. */
static inline u64 model_block(unsigned int index)
{
	return (u64)index * index * index * 40;
}

/* Fills @size bytes: the pattern, then zeros. */
void pattern_fill(struct pattern pattern, void *to, size_t size);
struct contigfs_name model_name(u32 name, char buffer[CONTIGFS_NAME_MAX]);
unsigned int model_names_of(const struct model *model, unsigned int inode);
u64 model_fingerprint(const struct model *model);
/* The same, of what the file system holds below @top. */
int tree_fingerprint(struct contigfs_core *fs, u64 top, u64 *fingerprint);

/* namespace_ops.c */

#define NONE	(-1)
#define ANY	0

struct pattern random_pattern(u32 max_len);
/* The index of an inode of this S_IF* type, or NONE. */
int pick_inode(const struct model *model, u16 type);
/* One random operation. After an error, the model shows what it would have done. */
int worker_step(struct worker *worker);

/* namespace_data.c */

int write_block(struct worker *worker, struct model *model, char *buffer);
int reserve_blocks(struct worker *worker, struct model *model, char *buffer);
int resize(struct worker *worker, struct model *model, char *buffer);

#endif /* FLASHNET_SIM_NAMESPACE_H */
