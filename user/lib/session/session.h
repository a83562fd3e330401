/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A session is a caller's view of one node: its open files, and the operations that it has started.
 * This folder carries those operations out, across lost connections and reboots of the node. An
 * operation (operation.h) is cut into works, each work is queued on a link (link.h), and the link
 * sends it through a transport.
 *
 * A session has no thread. Whichever thread calls into the library drives all its links, and only
 * session_wait() blocks. The session's lock guards everything that this folder declares, and its
 * functions need that lock held, apart from those that take it or set it up.
 */
#ifndef LIB_SESSION_H
#define LIB_SESSION_H

#include <pthread.h>

#include "clock.h"
#include "keyring.h"
#include "link.h"
#include "resolver.h"

#define SESSION_WATCHES	4

struct registered_buffer {
	LIST_ENTRY(registered_buffer) entry;
	struct buffer memory;		/* a dma-buf's descriptor is the session's own */
};

LIST_HEAD(file_list, flashnet_file);
LIST_HEAD(buffer_list, registered_buffer);

struct flashnet_session {
	pthread_mutex_t lock;
	pthread_cond_t changed;		/* broadcast each time that the polling thread wakes */
	bool polling;			/* a thread is in epoll_wait(), without the lock */
	bool news;			/* a work has finished since the links last ran */
	u64 wakeups;			/* how often running the links has found news */

	int epoll_fd;
	int timer_fd;
	int wake_fd;			/* interrupts the polling thread */
	u64 timer_at;
	int poll_fd;			/* the caller's: @epoll_fd and @ready_fd; -1 until asked */
	int ready_fd;			/* readable while there are completions */
	bool ready_signalled;
	bool readable[SESSION_WATCHES];	/* for the descriptors of loop_watch() */

	char *name;			/* the address, as the caller gave it */
	struct resolver resolver;
	struct sockaddr_storage address;	/* where the node last answered */
	unsigned int forks;		/* see session_is_inherited() */
	bool retry_connect;		/* FLASHNET_RETRY_CONNECT */
	bool established;		/* flashnet_connect() has succeeded */
	bool attended;			/* see ../loop.h */
	unsigned int corks;		/* threads that will queue more, and then run it */
	bool (*is_interrupted)(void);	/* see ../binding.h; NULL in other sessions */
	const struct transport *transport;
	struct keyring keyring;
	bool encrypts;
	u32 timeout_ms;
	u32 reconnect_ms;
	u32 linger_ms;			/* that the node is asked to wait for a lost connection */
	u8 id[FLASHNET_SESSION_SIZE];
	u32 last_serial;

	struct file_list files;
	unsigned int locked_files;	/* those that hold locks */
	struct buffer_list buffers;
	unsigned int dmabufs;		/* among those */
	struct operation_queue resumable;	/* whose next step is due */
	struct operation_queue completions;	/* for flashnet_reap() */
	size_t completion_count;
	size_t unfinished;		/* operations */
	size_t unfinished_asynchronous;
	u64 sequence;			/* the last number that an operation got */

	unsigned int link_count;
	struct link links[];
};

/* Call session_events_destroy() even if this fails. */
int session_events_init(struct flashnet_session *session);
void session_events_destroy(struct flashnet_session *session);
/* Whether this process is a forked child of the one that made the session. */
bool session_is_inherited(const struct flashnet_session *session);

/* Takes the lock, or fails in a forked child, which would garble its parent's connections. */
int session_enter(struct flashnet_session *session);
void session_lock(struct flashnet_session *session);
void session_unlock(struct flashnet_session *session);

/*
 * Runs the steps that are due, sends what can be sent, acts on deadlines, and wakes the threads
 * whose works have finished. Whoever queues or finishes a work calls this before it unlocks.
 */
void session_run(struct flashnet_session *session);
/* session_run(), unless the session is attended or corked: it then runs once, for all works. */
static inline void session_kick(struct flashnet_session *session)
{
	if (!session->attended && !session->corks)
		session_run(session);
}

/* Drops the lock until something may have changed, or until @deadline. With 0 it does not wait. */
void session_wait(struct flashnet_session *session, u64 deadline);
/* As session_wait() with no deadline, but returns false if the caller wants to stop waiting. */
bool session_wait_unless_interrupted(struct flashnet_session *session);
/* Waits for the operations, or cancels them if interrupted. Skips entries that are an ERR_PTR(). */
void session_await_all(struct flashnet_session *session, struct operation *const *operations,
		       size_t count);
/* After session_run(): waits for an operation that is not asynchronous, and collects it. */
s64 session_await(struct flashnet_session *session, struct operation *operation);
/* Returns the descriptor of flashnet_poll_fd(), which the first call creates. */
int session_poll_fd(struct flashnet_session *session);

#endif /* LIB_SESSION_H */
