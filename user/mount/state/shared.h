/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An opening is one open() of a file. All openings of a file share its handles on the node, its
 * writes and its extents, so each sees at once what another has written.
 *
 * A small file that is opened for reading arrives whole with the reply, as a snapshot, and is not
 * left open on the node. It gets a handle only if it is still open a moment later, or before this
 * client removes its name. Most such files are closed by then, and have cost one request.
 */
#ifndef MOUNT_SHARED_H
#define MOUNT_SHARED_H

#include "extent.h"
#include "inode.h"

/* Changes are numbered in their order. backlog.h explains the rest. */
struct backlog {
	TAILQ_HEAD(piece_list, piece) pieces;
	struct piece *unsent;		/* the first such piece, or NULL */
	size_t unsent_bytes;
	size_t bytes_since_sync;	/* since the last one was started */
	u64 end;			/* of the furthest piece */

	u64 latest;
	u64 arrived;			/* all up to this one are in the file */
	u64 synced;			/* durable, or reported as failed */
	u64 syncing;			/* what the sync under way covers */
	u64 sync_wanted;
	u64 unrepeatable;		/* the latest change that cannot be sent again */
	u64 creation;			/* the change that made the file, or 0 */
	int creation_error;		/* that was reported before that change was durable */

	struct task sync;
	bool is_syncing;
	unsigned int in_flight;		/* pieces, and the sync */
	int trouble;			/* the first failure, until none is in flight any more */
	unsigned int attempts;		/* to send the pieces again, since a sync succeeded */
	unsigned int resends;		/* how often the file has gone back to an older state */
	struct job_queue waiters;

	LIST_ENTRY(shared) entry;
	bool is_listed;			/* among the files that have a backlog */
	u64 due_at;			/* for a sync that nobody has asked for */
};

/* One owner's locks on the file. The node takes each handle for an owner. */
struct locker {
	LIST_ENTRY(locker) entry;
	u64 owner;
	bool is_flock;
	const struct opening *opening;	/* through which it last locked */
	unsigned int calls;		/* under way */
	bool was_granted;		/* anything, as far as its owner knows */
	struct flashnet_file *handle;
};

struct shared {
	struct inode *inode;
	unsigned int refs;		/* of openings, jobs, READs and a backlog */
	struct flashnet_file *reader, *writer;	/* at least one */
	LIST_HEAD(, opening) openings;
	LIST_HEAD(, locker) lockers;
	struct backlog backlog;

	struct extent_list extents;
	struct streams *streams;	/* for ../ops/read.c */
	struct extent *snapshot;	/* until the node has the file open */
	u64 snapshot_version;

	TAILQ_ENTRY(shared) in_line;
	bool awaits_handle;		/* it is on the list of those that will ask for one */
	u64 opened_at;
	struct task holding;

	/* See attributes.h. */
	unsigned int cached_readers;	/* openings that read through the kernel's cache */
	bool pages_are_stale;
	bool has_own_change;		/* which may hide another client's */
	unsigned int mtime_skew;
};

struct opening {
	LIST_ENTRY(opening) entry;
	struct shared *shared;
	int flags;			/* of open() */
	bool bypasses_cache;		/* the kernel's, except where it is mapped */
	bool syncs_on_close;
	u64 cleared_version;		/* for which the kernel has dropped its cache, or 0 */
	int error;			/* of a write, until fsync() has reported it */
	bool write_was_refused;		/* for @error, so the next may go on */
	bool error_was_told;
};

/* Takes over @handle. With @snapshot, the node does not have the file open. */
struct opening *opening_new(struct inode *inode, int flags, struct flashnet_file *handle,
			    bool writable, const struct control_string *snapshot);
void opening_free(struct opening *opening);
void shared_put(struct shared *shared);
/* Has the node open a file that has only a snapshot, ahead of any request that follows. */
void shared_hold(struct shared *shared);
/* Tells the handles of the inode's new name, by which they are found after a reboot. */
void shared_follow_name(struct shared *shared);
void shared_tick(void);

static inline struct shared *shared_get(struct shared *shared)
{
	shared->refs++;
	return shared;
}

static inline struct flashnet_file *shared_handle(const struct shared *shared)
{
	return shared->writer ?: shared->reader;
}

/* The kernel drops its cache only after the reply to an open. A later request shows that it has. */
static inline void opening_note_use(const struct opening *opening)
{
	if (opening->cleared_version == opening->shared->inode->version)
		opening->shared->inode->pages_version = opening->cleared_version;
}

static inline struct opening *opening_of(const struct fuse_file_info *info)
{
	return (struct opening *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

#endif /* MOUNT_SHARED_H */
