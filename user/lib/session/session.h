/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The library's insides. A session has links, each of which outlives the connections that it
 * makes to the node. A caller's operation is cut into works, and each work is queued on one link.
 *
 * Links have no thread: whoever calls into the library drives them all, and nothing blocks but
 * session_wait(). The session's lock guards all that is declared here.
 */
#ifndef LIB_SESSION_H
#define LIB_SESSION_H

#include <flashnet.h>
#include <pthread.h>
#include <sys/queue.h>

#include "control.h"
#include "../error.h"
#include "key_file.h"
#include "resolver.h"
#include "../transport/transport.h"

#define NEVER	U64_MAX		/* times are in milliseconds, from session_now() */

/* What the library offers in its hello. */
#define LIBRARY_FEATURES	(FLASHNET_FEATURE_SETATTR | FLASHNET_FEATURE_DIRECTORIES | \
				 FLASHNET_FEATURE_LINGER | FLASHNET_FEATURE_NOTIFY | \
				 FLASHNET_FEATURE_GROW)

/* How a message starts that says what an older node lacks. */
#define NODE_LACKS	"the node's release of FlashNet cannot "

struct link;

enum work_type {
	WORK_READ,
	WORK_WRITE,
	WORK_SYNC,
	WORK_FENCE,	/* a READ of no bytes, whose answer proves the WRITEs before it */
	WORK_CALL,
};

/* A request on the control channel. */
struct call {
	struct control_request request;
	struct control_reply reply;
	char *tail;		/* CONTROL_BATCH_ROOM bytes that keep the reply's tail, or NULL */
	/*
	 * Runs on the reply, whatever its status. An error ends the connection if the link made
	 * the call for itself; the caller's own calls must not give one.
	 */
	int (*replied)(struct link *link, struct flashnet_file *file, struct call *call);
};

struct work {
	TAILQ_ENTRY(work) entry;
	struct operation *operation;	/* NULL if the link made this work for itself */
	struct flashnet_file *file;	/* NULL for a call that needs no handle */
	union {
		struct transfer transfer;
		struct call *call;
	};
	enum work_type type;
	u32 number;		/* among its connection's READs, from 1, or calls, from 0 */
	bool asking_size;	/* a STAT that was sent after this READ was queued will cut it */
	bool sized;		/* that STAT has been answered */
};

TAILQ_HEAD(work_list, work);

struct operation {
	STAILQ_ENTRY(operation) entry;
	void *context;
	s64 result;
	char *message;		/* for a negative result, unless memory ran out */
	u64 sequence;		/* the order of submission in the session */
	u64 offset;
	size_t unfinished;	/* works */
	bool asynchronous;
	bool tells_of_gap;	/* see size_fell_short() */
	struct iovec buffer;	/* the vector of a request that has none */
	struct work works[];
};

/* What one link knows of a file. */
struct file_key {
	u32 handle;		/* 0 unless the file is open on the link's present connection */
	u32 rkey;
	bool wanted;		/* reopen it on every new connection */
	bool needs_trail;	/* its path is long, and the node did not find it by its id */
};

struct flashnet_file {
	LIST_ENTRY(flashnet_file) entry;
	struct flashnet_session *session;
	char *path;
	struct control_id id;
	u64 size;		/* as last heard */
	u64 verifier;		/* as last heard */
	u64 first_verifier;
	/* Sequence numbers of operations. */
	u64 written;		/* the latest change that has finished */
	u64 lost;		/* the latest change that the node may have lost */
	u64 synced;		/* the latest sync, whether it succeeded or not */
	u64 gap_until;		/* the latest write that must not leave a gap; see size_fell_short() */
	unsigned int gap_status;
	size_t unfinished;	/* works of callers */
	bool writable;
	bool narrowed;		/* it was created with less than the mode that was asked for */
	struct file_key keys[];	/* by link */
};

enum link_state {
	LINK_DOWN,		/* connects at @deadline, if it has work */
	LINK_CONNECTING,
	LINK_GREETING,		/* authenticates, then settles what the last connection left */
	LINK_READY,
};

#define TRAIL_STOPS	8
/* From the functions that walk trails: ask again once an errand has been answered. */
#define TRAIL_WALKING	1

/* The open directories, or stops, along a path that is too long for one request. */
struct trail {
	char *path;			/* without empty components and "." */
	size_t length;
	u64 sequence;			/* of the operation that it was last walked for */
	u64 expires;			/* then the next operation walks it from the export again */
	bool renewing;			/* this walk began at the export */
	unsigned int status;		/* why it could not go on */
	unsigned int count;
	struct trail_stop {
		size_t end;		/* of the directory's name and slash in @path */
		u32 handle;
	} stops[TRAIL_STOPS];		/* the last ones, in order */
};

/* The search for a connection, in LINK_CONNECTING. */
struct dial {
	SLIST_HEAD(, attempt) attempts;
	unsigned int running;		/* attempts that have not failed */
	u64 next_at;			/* when another address may be tried */
	u64 look_up_at;
	int error;			/* for when all have failed; its text is the link's @why */
	bool refused;			/* by the node itself, so no other address will help */
};

struct link {
	struct endpoint endpoint;
	struct flashnet_session *session;
	unsigned int index;
	enum link_state state;
	struct dial dial;

	struct work_list pending;	/* callers' works, in order of submission */
	struct work_list errands;	/* the link's own calls; @pending waits for their replies */
	struct work_list sent;
	struct work_list in_doubt;	/* sent on connection @doubt_serial, and never answered */
	size_t load;			/* bytes of callers' works on all these lists */

	/* The present connection. */
	u32 serial;
	u32 features;			/* FLASHNET_FEATURE_* that are in force */
	u32 linger_ms;			/* as granted */
	u8 nonce[FLASHNET_NONCE_SIZE];
	unsigned int credits;
	unsigned int errands_unanswered;
	u32 calls_sent, calls_answered;
	u32 reads_sent, reads_answered;
	size_t unproven;		/* bytes of WRITEs on @sent */
	const struct work *unfenced;	/* the last WRITE sent, if no READ has followed it */
	bool secret_refused, export_missing, linger_renewed;
	struct work fences[TRANSPORT_MAX_READS];	/* by READ number */
	u8 sync_byte;
	struct iovec sync_buffer;
	struct trail trail, new_trail;	/* to a request's path, and to the new one of a RENAME */
	struct trail *walking;		/* the one whose next stop is being opened */

	u32 doubt_serial;		/* the last connection that was ready, or 0 */
	u32 stray_serial;		/* a later one that was lost while it greeted, or 0 */
	bool left_files;		/* those may still hold files on the node */
	bool gave_up;			/* and no connection has been ready since */
	char last_export[FLASHNET_MAX_NAME + 1];	/* where a call on a path last succeeded */
	u64 last_run;
	u64 deadline;
	u64 give_up_at;			/* NEVER unless no work has finished since a failure */
	unsigned int backoff_ms;
	int error;			/* why the last connection ended */
	char why[ERROR_SIZE];
};

struct registered_buffer {
	LIST_ENTRY(registered_buffer) entry;
	void *start;
	size_t length;
};

LIST_HEAD(file_list, flashnet_file);
LIST_HEAD(buffer_list, registered_buffer);
STAILQ_HEAD(operation_queue, operation);

struct flashnet_session {
	pthread_mutex_t lock;
	pthread_cond_t changed;		/* a work has finished, or nobody is polling */
	bool polling;			/* a thread is in epoll_wait(), without the lock */
	bool news;			/* a work has finished since the links last ran */

	int epoll_fd;
	int timer_fd;
	int wake_fd;			/* interrupts the polling thread */
	u64 timer_at;
	int poll_fd;			/* the caller's: @epoll_fd and @ready_fd; -1 until asked */
	int ready_fd;
	bool ready_signalled;

	char *name;			/* the address, as the caller gave it */
	struct resolver resolver;
	struct sockaddr_storage address;	/* where the node last answered */
	unsigned int forks;		/* see session_is_inherited() */
	bool retry_connect;		/* FLASHNET_RETRY_CONNECT */
	bool established;		/* flashnet_connect() has succeeded */
	const struct transport *transport;
	struct key_file key;		/* of length 0 if there is none */
	u32 timeout_ms;
	u32 reconnect_ms;
	u32 linger_ms;			/* that the node is asked to wait for a lost connection */
	u8 id[FLASHNET_SESSION_SIZE];
	u32 last_serial;

	struct file_list files;
	struct buffer_list buffers;
	struct operation_queue completions;
	size_t completion_count;
	size_t unfinished;		/* operations */
	size_t unfinished_asynchronous;
	u64 sequence;

	unsigned int link_count;
	struct link links[];
};

static inline struct file_key *file_key(struct flashnet_file *file, const struct link *link)
{
	return &file->keys[link->index];
}

static inline u64 work_end(const struct work *work)
{
	return work->transfer.offset + work->transfer.length;
}

/* Fails with the node's verdict. */
static inline int fail_status(unsigned int status)
{
	return fail(control_status_to_errno(status), "%s", control_status_text(status));
}

/* Whether another connection would only get the same answer. */
static inline bool is_final_error(int err)
{
	return err == -EKEYREJECTED || err == -EPROTONOSUPPORT;
}

static inline struct control_string path_string(const char *path)
{
	return (struct control_string){ path, strlen(path) };
}

/* events.c */
u64 session_now(void);
bool session_is_inherited(const struct flashnet_session *session);
int session_events_init(struct flashnet_session *session);
void session_events_destroy(struct flashnet_session *session);
void session_lock(struct flashnet_session *session);
int session_enter(struct flashnet_session *session);
void session_unlock(struct flashnet_session *session);
void session_run(struct flashnet_session *session);
void session_wait(struct flashnet_session *session, u64 deadline);

/* operation.c */
struct operation *operation_new(size_t works);
void operation_start(struct flashnet_session *session, struct operation *operation);
s64 operation_collect(struct flashnet_session *session, struct operation *operation);
s64 operation_wait(struct flashnet_session *session, struct operation *operation);
void work_queue(struct link *link, struct work *work);
void work_finish(struct link *link, struct work_list *list, struct work *work, int err);
void work_finish_status(struct link *link, struct work_list *list, struct work *work,
			unsigned int status);
int link_call(struct link *link, struct flashnet_file *file, struct call *call);
int session_call(struct flashnet_session *session, struct flashnet_file *file, struct call *call);

/* link.c */
void link_init(struct link *link, struct flashnet_session *session, unsigned int index);
void link_connect(struct link *link);
void link_progress(struct link *link);
u64 link_run(struct link *link, u64 now);
void link_abandon(struct link *link, int err);
void link_disown(struct link *link);
struct call *link_add_errand(struct link *link, struct flashnet_file *file, unsigned int op);

/* dial.c */
void dial_start(struct link *link, u64 now);
void dial_stop(struct link *link, void (*end)(struct endpoint *endpoint));
int dial_run(struct link *link, u64 now, u64 *again);
int dial_progress(struct link *link);

/* dispatch.c */
int link_dispatch(struct link *link);
int link_reopen(struct link *link, struct flashnet_file *file);

/* size.c */
#define SIZE_SEEN_TO	1
/*
 * For a READ or WRITE that ends past the size last heard. Returns 0 if it can be sent, an error, or
 * SIZE_SEEN_TO if it has been finished or must wait for an errand.
 */
int size_prepare(struct link *link, struct work *work);
void size_take_notice(struct link *link, const struct control_notice *notice);
/*
 * The file ends sooner than its writer thinks. Writes that would leave a gap fail with @status,
 * unless they are submitted after the caller has collected such a failure.
 */
void size_fell_short(struct flashnet_file *file, unsigned int status);
void size_failure_collected(struct flashnet_session *session, const struct operation *operation);

/* greeting.c */
int link_greet(struct link *link);
int link_ask_to_linger(struct link *link);
void link_renew_linger(struct link *link);

/* replay.c */
void link_replay(struct link *link, const struct control_outcome *outcome);

/* file.c */
void file_update(struct link *link, struct flashnet_file *file, const struct control_file *state);
void file_free(struct flashnet_file *file);

/* path.c */
struct control_string path_export(const char *path);
char *path_compact(const char *path);

/* trail.c */
int trail_walk(struct link *link, struct trail *trail, const struct work *work, const char *path);
u32 trail_shorten(const struct trail *trail, struct control_string *path);
int trails_walk(struct link *link, const struct work *work);
void trails_shorten(const struct link *link, struct control_request *request);
void trails_tidy(struct link *link, const struct work *work);
void trails_forget(struct link *link);

/* attributes.c */
void stat_from_attr(struct flashnet_stat *stat, const struct control_attr *attr);
int request_set_mtime(struct control_request *request, const struct flashnet_time *mtime);
int call_set_attributes(struct call *call, const struct flashnet_attributes *attributes);

#endif /* LIB_SESSION_H */
