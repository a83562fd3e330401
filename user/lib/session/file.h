/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What a session knows of an open file. Handles and rkeys belong to a connection, so the file is
 * opened on each link that uses it, and again on each new connection.
 */
#ifndef LIB_FILE_H
#define LIB_FILE_H

#include "link.h"

/* What one link knows of a file. */
struct link_file {
	u32 handle;		/* 0 unless the file is open on the link's present connection */
	u32 rkey;
	bool wanted;		/* reopen it on every new connection */
	bool needs_trail;	/* its path is long, and the node did not find it by its id */
};

struct held_lock {
	struct control_lock lock;
	u16 flags;		/* FLASHNET_LOCKING_FLOCK, or 0 */
};

struct flashnet_file {
	LIST_ENTRY(flashnet_file) entry;
	struct flashnet_session *session;
	char *path;
	struct control_id start;	/* of @path, if given */
	struct control_id id;
	u64 size;		/* as last heard from the node */
	u64 verifier;		/* as last heard; it changes when the node may have lost writes */
	u64 first_verifier;	/* when the file was opened */
	/* Sequence numbers of operations. */
	u64 written;		/* the latest change that has finished */
	u64 lost;		/* the latest change that the node may have lost */
	u64 synced;		/* the latest sync, whether it succeeded or not */
	u64 gap_until;		/* writes up to this one fail if they start past the end */
	unsigned int gap_status; /* what those fail with; see file_fell_short() */
	size_t unfinished;	/* works of callers */
	bool writable;
	bool narrowed;		/* it was created with less than the mode that was asked for */
	bool is_changed_by_calls; /* which its transfers must not overtake */

	/* See locks.h. */
	bool uses_locks;
	bool fenced;
	struct lock_name {
		u32 serial;
		u32 handle;
	} lock_name;		/* by which the node knows their owner */
	struct held_lock *locks;
	unsigned int lock_count;
	unsigned int locks_owed; /* that have yet to be taken anew */
	u64 locked_change;	/* the change counter at the last LOCK */

	struct link_file on_link[];
};

static inline struct link_file *file_on(struct flashnet_file *file, const struct link *link)
{
	return &file->on_link[link->index];
}

/* Adds a file to the session that is not yet open on any link. Returns NULL without memory. */
struct flashnet_file *file_new(struct flashnet_session *session, const char *path, bool writable);
/* Takes the file out of its session, and frees it. */
void file_free(struct flashnet_file *file);
/* Takes over the allocation. */
void file_set_locks(struct flashnet_file *file, struct held_lock *locks, unsigned int count);
/* Takes in what the node has just said of a file on @link. */
void file_update(struct link *link, struct flashnet_file *file, const struct control_file *state);

/*
 * Notes that the file is shorter than its writer thinks, because a write failed or was lost. A
 * write beyond the end would then leave a gap of zeros, and so fails with @status. That goes on
 * until the caller has collected such a failure, which file_gap_reported() notes: a write that is
 * submitted after that is taken to mean what it says.
 */
void file_fell_short(struct flashnet_file *file, unsigned int status);
void file_gap_reported(struct flashnet_session *session, const struct flashnet_file *reported);

#endif /* LIB_FILE_H */
