/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A session is the node's side of one client's connection. It begins with the client's hello, and
 * lingers for a while after the connection has ended, so that a client that comes back can reopen
 * its files and ask what became of its requests. A client puts the same random token into all its
 * hellos, with a serial number for each. Sessions that have the same token are siblings.
 *
 * Each session has one work item (../work.c), which carries out its requests and tears it down.
 * Nothing else changes the session's state or its handles, so most fields need no lock. Everybody
 * else, the transport included, only sets a flag or fills a buffer, and wakes the work item.
 */
#ifndef FLASHNET_EXPORT_SESSION_H
#define FLASHNET_EXPORT_SESSION_H

#include <linux/timer.h>
#include <linux/xarray.h>

#include "../../wire/control.h"
#include "../registry/registry.h"
#include "transport.h"

/* The features that change how a session behaves. ops/call.h has those that add operations. */
#define SESSION_FEATURES \
	(FLASHNET_FEATURE_NOTIFY | FLASHNET_FEATURE_LINGER | FLASHNET_FEATURE_GROW)

/* How long a session outlives its connection, unless it asks for another time. */
#define SESSION_LINGER_MS	10000

/* How many secrets one connection may prove, and how often it may fail to. */
#define SESSION_MAX_SECRETS	8
#define SESSION_MAX_FAILURES	8

/* One request, and then its reply. */
struct channel_slot {
	void *buffer;				/* FLASHNET_MAX_REPLY bytes */
	u32 len;

	/* For a reply that has to wait for an fsync, which may yet turn it into an error. */
	u32 tag;
	u16 op;
	u16 status;
	u32 opened;				/* the handle that the request opened, or 0 */
	struct file *unsynced;			/* the file to fsync; NULL if there is no wait */
	struct export *export;			/* stays entered until the fsync is over */
};

/*
 * The control channel is a ring, with request n in slot n % FLASHNET_MAX_CREDITS. Each counter says
 * how many requests have reached a stage, so none is ever ahead of the one above it. The slots
 * that are received but not answered are pending, and belong to the session's work item.
 */
struct channel {
	spinlock_t lock;			/* guards all but the pending slots */
	u32 posted;				/* the transport has a buffer for the request */
	u32 received;				/* the request is in the buffer */
	u32 answered;				/* the reply is in the buffer */
	u32 offered;				/* the transport has the reply */
	u32 freed;				/* the buffer is freed */
	bool broken;				/* a request was lost */
	bool starved;				/* the work item must allocate @spare */
	bool throttled;				/* receiving waits until a buffer is freed */
	void *spare;				/* the next request's buffer, or NULL */
	struct channel_slot slots[FLASHNET_MAX_CREDITS];
};

enum session_state {
	SESSION_NEW,		/* the hello awaits its answer */
	SESSION_OPEN,		/* the hello is answered */
	SESSION_ENDED,		/* nothing more takes effect; it lingers for REOPEN and RECOVER */
	SESSION_GONE,		/* only references keep it */
};

struct session_hello {
	u16 len;
	u8 data[] __counted_by(len);
};

/* The exports that a session has used, of those that allow only some addresses. */
struct address_proofs {
	u32 export_ids[16];
	unsigned int nr;
	bool overflowed;
};

/* Sorts sessions so that siblings lie together, by rising serial. */
struct sibling_rank {
	u64 client;				/* a hash of the token */
	u32 serial;
	u32 id;
};

struct linger_entry {
	struct linger_account *account;		/* NULL unless the session takes places */
	struct list_head link;
	unsigned int places;
};

struct session {
	struct kref kref;
	u32 id;
	unsigned long started;			/* jiffies */
	struct flashnet_address remote;
	u8 token[FLASHNET_SESSION_SIZE];	/* the hello calls it "session" */
	u32 serial;
	u32 features;				/* those that both sides have */
	u8 nonce[FLASHNET_NONCE_SIZE];
	struct work_struct work;
	struct timer_list timer;		/* only queues @work */
	struct sibling_rank rank;
	struct rb_node sibling_node;		/* guarded by siblings_lock */
	struct linger_entry linger;		/* guarded by linger_lock */
	struct channel channel;
	struct xarray handles;			/* only @work changes it */

	/* Only @work changes these, except that closed() fills in the failure in @outcome. */
	struct session_hello *hello;		/* valid in SESSION_NEW */
	unsigned long deadline;			/* by then some export must be open to it */
	unsigned long ended;			/* jiffies; valid from SESSION_ENDED on */
	u32 linger_ms;
	bool vetted;				/* @deadline has been checked */
	bool may_have_unnamed;			/* may hold files that no path leads to */
	u32 next_handle;
	unsigned int nr_handles;
	unsigned int nr_failures;
	unsigned int nr_secrets;
	u8 secret_ids[SESSION_MAX_SECRETS][SECRET_ID_SIZE];
	struct transport_conn *ended_conn;	/* kept, so that it counts against the limits */
	struct control_outcome outcome;		/* for RECOVER; final in SESSION_ENDED */

	/* Only @work changes the first three, so it reads them without the lock. */
	spinlock_t lock;			/* guards the rest */
	enum session_state state;
	struct transport_conn *conn;		/* NULL from SESSION_ENDED on */
	struct address_proofs address_proofs;
	bool aborted;				/* the transport has been told to abort @conn */
	bool closed;				/* the transport is done with @conn */
	bool recovered;				/* after RECOVER, nobody will reopen its files */
	bool forgotten;				/* must not linger */
};

struct node_counters {
	u64 accepted;
	u64 refused;
	u64 auth_failures;
	u64 terminated;
};

DECLARE_PER_CPU(struct node_counters, export_node_counters);

/* session.c */
int session_start(struct transport_conn *conn, const void *hello, u16 len, work_func_t work);
bool session_mark_ended(struct session *session);
void session_wake_waiters(void);
void session_mark_gone(struct session *session);
void session_remove(struct session *session);
struct session *session_next(unsigned long *id);
void session_put(struct session *session);
void session_wake(struct session *session);
void session_raise_flag(struct session *session, bool *flag);
bool session_abort(struct session *session);
bool session_stopping(struct session *session);
int session_wait_for_end(struct session *session);
bool session_has_token(const struct session *session);
void session_log(const struct session *session, const char *what);
void sessions_report(struct flashnet_node_info *info);
unsigned int session_auth_timeout(void);
int sessions_init(void);
void sessions_exit(void);

/* Holds a reference during each turn: whoever breaks out must put it. */
#define for_each_session(session, id) \
	for (; ((session) = session_next(&(id))); session_put(session), (id)++)

/* channel.c: four of these are the transport's events, and the rest are for the work item. */
int channel_next_recv(void *context, struct transport_buffer *buffer);
void channel_recv_done(void *context, int len);
bool channel_next_send(void *context, struct transport_buffer *buffer);
void channel_send_done(void *context);
u32 channel_pending(struct channel *channel, u32 *first);
void channel_answer(struct session *session);
bool channel_feed(struct session *session);
void channel_drain(struct channel *channel);
void channels_report(struct flashnet_node_info *info);

static inline struct channel_slot *channel_slot(struct channel *channel, u32 number)
{
	return &channel->slots[number % FLASHNET_MAX_CREDITS];
}

/* proofs.c */
int session_note_secret(struct session *session, const u8 *secret_id);
void session_note_export(struct session *session, const struct export *export);
bool session_may_use(const struct session *session, const struct export *export);
bool session_may_use_any(const struct session *session);
int session_check_proofs(const struct session *session, struct session *other);
unsigned int session_count_proofs(struct session *session);

/* siblings.c */
void siblings_add(struct session *session);
void siblings_remove(struct session *session);
struct session *sibling_first(const struct session *session, u32 serial);
struct session *sibling_next(struct session *sibling);

/* By rising serial, from @serial on. Whoever breaks out must put @sibling. */
#define for_each_sibling(sibling, session, serial) \
	for ((sibling) = sibling_first(session, serial); (sibling); \
	     (sibling) = sibling_next(sibling))

/* linger.c */
u32 linger_set_time(struct session *session, u32 wanted_ms);
unsigned long linger_time(const struct session *session);
void linger_begin(struct session *session);
void linger_update(struct session *session);
void linger_end(struct session *session);

#endif /* FLASHNET_EXPORT_SESSION_H */
