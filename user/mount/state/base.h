/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This folder has what the daemon knows and holds. Each header explains its part, and includes the
 * parts below it:
 *
 *	backlog.h	writes that are not yet durable
 *	job.h		the kernel's requests, while they wait
 *	attributes.h	what is cached of a file, and for how long
 *	shared.h	a file that programs have open
 *	extent.h	bytes that have been read ahead
 *	inode.h		the files that the kernel knows, and their names
 *	base.h		the two sessions, the clocks, and the buffers of requests
 *
 * The daemon has one thread, and so no locks. It never waits but in its loop (../serve.c).
 */
#ifndef MOUNT_BASE_H
#define MOUNT_BASE_H

#include <fuse3/fuse_lowlevel.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "../settings.h"
#include "requests.h"

#undef __printf
#include "output.h"

/* How often waiting work is looked at. */
#define TICK_MS		100
/* The most bytes in one request of the kernel's. */
#define MAX_TRANSFER	SZ_1M

struct daemon_state {
	struct flashnet_session *session;
	struct fuse_session *fuse;
	char *export;
	bool may_bypass_cache;	/* the kernel keeps its cache right, and can still map the file */
	bool has_range;		/* of a grant, so nothing but what is asked for may be read */
	int timer_fd;
	u64 now;		/* in milliseconds, as of this turn of the loop */
	u64 timer_at;		/* 0 if the timer is not set */
	u64 heard_at;		/* when an operation last finished */
	unsigned int failed_files;	/* whose writes have been given up */
	u64 events;		/* grows with each event whose order matters */
};

extern struct daemon_state state;

/* When the node was asked something. The answer is at least that recent. */
struct moment {
	u64 event;
	u64 ms;
};

static inline struct moment this_moment(void)
{
	return (struct moment){ ++state.events, state.now };
}

/* Whatever waits for an operation of the library. @done runs from the loop. */
struct task {
	void (*done)(struct task *task, s64 result);
};

/* base.c */
void read_clock(void);
/* Has the loop call all the *_tick() functions. Each asks again if it still has work. */
void tick_within(unsigned int ms);
/* These return 0, or an error after which the task does not run. */
int task_await(struct task *task, struct name_op *op);
int task_submit(struct task *task, struct flashnet_request request);
/* The positive errno by which programs learn of the library's @err. */
int errno_for_programs(int err);

/* closer.c: a CLOSE waits a moment for another request to travel with. */
void close_later(struct flashnet_file *handle);
void closer_send(void);
void closer_tick(void);

/*
 * inbox.c: the kernel's requests are read into slabs. The data of a write stays where it has
 * arrived, and keeps its slab until it is durable.
 */
#define INBOX_PRESSED	SZ_32M		/* all files are synced */
#define INBOX_FULL	SZ_64M		/* writers wait */
#define INBOX_LIMIT	SZ_128M		/* no further request is read */
/* The kernel insists on room for its longest request. */
#define INBOX_ROOM	(MAX_TRANSFER + SZ_4K)

struct slab;

void *inbox_room(void);
/* Keeps the request that was read last, whose bytes go up to @end. Returns a reference. */
struct slab *inbox_keep(const char *end);
struct slab *slab_get(struct slab *slab);
void slab_put(struct slab *slab);
size_t inbox_bytes(void);

#endif /* MOUNT_BASE_H */
