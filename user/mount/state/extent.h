/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An extent is a run of a file's bytes that the node has been asked for. One that reaches further
 * than the kernel has asked is kept in its file's list, until the kernel has had it all.
 */
#ifndef MOUNT_EXTENT_H
#define MOUNT_EXTENT_H

#include "base.h"

/* The most bytes that are read ahead, in all files together. */
#define READ_AHEAD_LIMIT	SZ_64M

TAILQ_HEAD(job_queue, job);
LIST_HEAD(extent_list, extent);

struct extent {
	struct task task;
	unsigned int refs;		/* of its list, its READ, and the jobs that need it */
	bool is_kept;			/* it is on the next two lists */

	LIST_ENTRY(extent) in_file;
	TAILQ_ENTRY(extent) by_age;
	u64 used_at;

	u64 offset;
	size_t length;
	size_t served;			/* bytes that the kernel has had */
	bool is_ready;
	s64 result;			/* once it is ready: its bytes, or an error */
	struct job_queue waiters;
	struct shared *shared;		/* while it is being read */
	unsigned int resends;		/* of the file's backlog, when it was asked for */
	char bytes[];
};

/* Returns a reference. */
struct extent *extent_new(u64 offset, size_t length);
void extent_put(struct extent *extent);
/* Drops old extents if need be. Returns whether @length more bytes may be read ahead. */
bool extents_make_room(size_t length);
void extent_keep(struct extent_list *list, struct extent *extent);
/* Takes it off its list, if it is on one. Jobs that hold it still get its bytes. */
void extent_drop(struct extent *extent);
void extents_drop(struct extent_list *list);
/* Returns the extent that holds the byte at @offset, or NULL. */
struct extent *extent_at(struct extent_list *list, u64 offset);
/* Where the first extent beyond @offset starts, or U64_MAX. */
u64 extent_after(struct extent_list *list, u64 offset);
void extents_tick(void);

static inline struct extent *extent_get(struct extent *extent)
{
	extent->refs++;
	return extent;
}

static inline u64 extent_end(const struct extent *extent)
{
	return extent->offset + extent->length;
}

#endif /* MOUNT_EXTENT_H */
