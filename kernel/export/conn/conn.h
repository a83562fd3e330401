/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The export layer's side of one connection. It begins with the client's hello. It ends when the
 * transport closes, but then lingers for a while, so that a client that comes back can reopen its
 * files and ask what became of its requests. All of one client's connections are its session: their
 * hellos have the same random token, and each has a serial number. They are each other's siblings.
 *
 * Each connection has one work item (../work.c), which carries out its requests and tears it down.
 * Nothing else changes the connection's state or its handles, so most fields need no lock.
 * Everybody else, the transport included, sets a flag or fills a buffer, and wakes the work item.
 */
#ifndef FLASHNET_EXPORT_CONN_H
#define FLASHNET_EXPORT_CONN_H

#include <linux/timer.h>
#include <linux/xarray.h>

#include "../../wire/control.h"
#include "../registry/registry.h"
#include "transport.h"

/* The features that change how a connection behaves. ops/call.h has those that add operations. */
#define CONN_FEATURES \
	(FLASHNET_FEATURE_NOTIFY | FLASHNET_FEATURE_LINGER | FLASHNET_FEATURE_GROW)

/* How long a connection lingers after its end, unless it asks for another time. */
#define CONN_LINGER_MS	10000

/* How long after its end it keeps its locks, at most. */
#define CONN_LOCK_LINGER	(10 * HZ)

/* How many secrets one connection may prove, and how often it may fail to. */
#define CONN_MAX_SECRETS	8
#define CONN_MAX_FAILURES	8

/* One request, and then its reply. */
struct channel_slot {
	void *buffer;				/* FLASHNET_MAX_REPLY bytes */
	u32 len;
	u16 op;					/* once it is carried out */

	/* For a reply that has to wait for an fsync, which may yet turn it into an error. */
	u32 tag;
	u16 status;
	u32 opened;				/* the handle that the request opened, or 0 */
	struct file *unsynced;			/* the file to fsync; NULL if there is no wait */
	struct export *export;			/* stays entered until the fsync is over */
};

/*
 * The control channel is a ring, with request n in slot n % FLASHNET_MAX_CREDITS. Each counter says
 * how many requests have reached a stage, so none is ever ahead of the one above it. The slots
 * that are received but not answered are pending, and belong to the connection's work item.
 */
struct channel {
	spinlock_t lock;			/* guards all but the pending slots */
	u32 posted;				/* the transport has a buffer for the request */
	u32 received;				/* the request is in the buffer */
	u32 answered;				/* the reply is in the buffer */
	u32 offered;				/* the transport has the reply */
	u32 freed;				/* the buffer is freed */
	bool broken;				/* a request was lost */
	bool starved;				/* the work item must allocate a spare */
	bool busy;				/* requests have come lately, so spares are kept */
	bool throttled;				/* receiving waits until a buffer is freed */
	bool owes_notice;			/* FLASHNET_NOTICE_DELAYED is to be sent */
	bool notice_out;			/* sent after @notice_after replies */
	u32 notice_after;
	unsigned long noticed;			/* jiffies */
	u8 notice[sizeof(struct flashnet_wire_header)];
	struct spare *spares;			/* buffers for the next requests */
	unsigned long busy_until;		/* jiffies; for the work item alone */
	struct channel_slot slots[FLASHNET_MAX_CREDITS];
};

enum conn_state {
	CONN_NEW,		/* the hello awaits its answer */
	CONN_OPEN,		/* the hello is answered */
	CONN_ENDED,		/* nothing more takes effect; it lingers for REOPEN and RECOVER */
	CONN_GONE,		/* only references keep it */
};

struct conn_hello {
	u16 len;
	u8 data[] __counted_by(len);
};

/* A secret that a connection has proved to know, or to have a grant from. */
struct secret_proof {
	u8 id[SECRET_ID_SIZE];
	u8 name[FLASHNET_KEY_NAME_SIZE];
	bool encrypted;				/* with the very key that was proved */
};

/* A connection's grant, which is then its only proof. */
struct conn_grant {
	struct grant_limits limits;
	u8 key_id[SECRET_ID_SIZE];
	u8 name[FLASHNET_KEY_NAME_SIZE];	/* for the audit */
	char path[];				/* what @limits points to, and a NUL */
};

/* The exports that a connection has used, of those that admit only some clients. */
struct used_exports {
	u32 ids[16];
	unsigned int nr;
	bool overflowed;
};

/* Sorts connections so that siblings lie together, by rising serial. */
struct sibling_rank {
	u64 client;				/* a hash of the token */
	u32 serial;
	u32 id;
};

struct linger_entry {
	struct linger_account *account;		/* NULL unless the connection takes places */
	struct list_head link;
	unsigned int places;
};

struct export_conn {
	struct kref kref;
	u32 id;
	unsigned long started;			/* jiffies */
	struct flashnet_address remote;
	u8 token[FLASHNET_SESSION_SIZE];	/* names its session; zeros for none */
	u32 serial;
	u32 features;				/* those that both sides have */
	u8 nonce[FLASHNET_NONCE_SIZE];
	struct work_struct work;
	struct timer_list timer;		/* only queues @work */
	struct delayed_work expiry;		/* aborts the connection at the end of @grant */
	bool encrypted;
	u8 tls_key_id[SECRET_ID_SIZE];
	struct sibling_rank rank;
	struct rb_node sibling_node;		/* guarded by siblings_lock */
	struct linger_entry linger;		/* guarded by linger_lock */
	struct channel channel;
	struct xarray handles;			/* only @work changes it */

	/* Only @work changes these, except that closed() fills in the failure in @outcome. */
	struct conn_hello *hello;		/* valid in CONN_NEW */
	unsigned long deadline;			/* by then some export must be open to it */
	unsigned long ended;			/* jiffies; valid from CONN_ENDED on */
	u32 linger_ms;
	bool vetted;				/* @deadline has been checked */
	bool may_have_unnamed;			/* may hold files that no path leads to */
	u32 next_handle;
	unsigned int nr_handles;
	unsigned int nr_locks;
	char *staged;				/* FLASHNET_MAX_DATA bytes, or NULL */
	u32 staged_len;
	unsigned int nr_failures;
	unsigned int nr_secrets;		/* others may read the proofs that this counts, */
	struct secret_proof secrets[CONN_MAX_SECRETS];
	struct conn_grant *grant;		/* and then this, which may be NULL */
	struct share_ticket tickets[2];		/* for the next request's export, and source */
	bool has_paid[2];
	struct transport_conn *ended_transport;	/* kept, to count against the limits */
	struct control_outcome outcome;		/* for RECOVER; final in CONN_ENDED */

	/* Only @work changes the first three, so it reads them without the lock. */
	spinlock_t lock;			/* guards the rest */
	enum conn_state state;
	struct transport_conn *transport;	/* NULL from CONN_ENDED on */
	struct used_exports used;
	bool cut_off;				/* by an update, which waits for its end */
	bool shut_out;				/* an export has ceased to admit it */
	bool aborted;				/* @transport has been told to abort */
	bool closed;				/* @transport has sent its last event */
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

/* conn.c */
int conn_start(struct transport_conn *transport, const void *hello, u16 len, work_func_t work);
bool conn_mark_ended(struct export_conn *conn);
void conn_wake_waiters(void);
void conn_mark_gone(struct export_conn *conn);
void conn_remove(struct export_conn *conn);
struct export_conn *conn_next(unsigned long *id);
void conn_put(struct export_conn *conn);
void conn_wake(struct export_conn *conn);
void conn_raise_flag(struct export_conn *conn, bool *flag);
bool conn_abort(struct export_conn *conn);
bool conn_stopping(struct export_conn *conn);
int conn_wait_for_end(struct export_conn *conn);
bool conn_has_token(const struct export_conn *conn);
void conn_log(const struct export_conn *conn, const char *what);
void conns_report(struct flashnet_node_info *info);
void conn_cut_off(struct export_conn *conn, bool is_admitted);
bool conn_end_if_expired(struct export_conn *conn);
void conn_watch_expiry(struct export_conn *conn);
unsigned int conn_auth_timeout(void);
int conns_init(void);
void conns_exit(void);

/* Holds a reference during each turn: whoever breaks out must put it. */
#define for_each_conn(conn, id) \
	for (; ((conn) = conn_next(&(id))); conn_put(conn), (id)++)

/* channel.c: five of these are the transport's events, and the rest are for the work item. */
int channel_next_recv(void *context, struct transport_buffer *buffer);
void channel_recv_done(void *context, int len);
bool channel_next_send(void *context, struct transport_buffer *buffer);
void channel_send_done(void *context);
void channel_delayed(void *context);
u32 channel_pending(struct channel *channel, u32 *first);
void channel_answer(struct export_conn *conn);
void channel_flush(struct export_conn *conn);
bool channel_feed(struct export_conn *conn);
void channel_tend_spares(struct export_conn *conn, bool has_requests);
void channel_drain(struct channel *channel);
void channels_report(struct flashnet_node_info *info);

static inline struct channel_slot *channel_slot(struct channel *channel, u32 number)
{
	return &channel->slots[number % FLASHNET_MAX_CREDITS];
}

/* limits.c */
unsigned int conn_handle_limit(void);
unsigned long conn_node_limit(void);
bool conn_within_limits(unsigned int held, const atomic_long_t *held_by_all);

/* staging.c, for the work item */
int conn_stage(struct export_conn *conn, const struct control_request *request);
int conn_join_staged(struct export_conn *conn, struct control_request *request);
void conn_drop_staged(struct export_conn *conn);

/* proofs.c */
bool conn_is_encrypted_with(const struct export_conn *conn, const struct export_key *key);
int conn_note_secret(struct export_conn *conn, const struct export_secret *secret,
		     const struct export_key *key, const struct grant_limits *grant,
		     const u8 *grant_name);
unsigned int conn_count_secrets(const struct export_conn *conn);
void conn_note_export(struct export_conn *conn, const struct export *export,
		      const struct export_access *access);
int conn_admit(const struct export_conn *conn, const struct export *export,
	       struct export_rights *rights);
bool conn_may_use(const struct export_conn *conn, struct export *export);
bool conn_may_use_any(const struct export_conn *conn);
bool conn_has_used(struct export_conn *conn, const struct export *export);
int conn_check_proofs(const struct export_conn *conn, struct export_conn *other);
unsigned int conn_count_proofs(struct export_conn *conn);

/* review.c, for anybody who has entered the export */
void conn_review(struct export_conn *conn, struct export *export, struct export_access *old);

/* siblings.c */
void siblings_add(struct export_conn *conn);
void siblings_remove(struct export_conn *conn);
struct export_conn *sibling_first(const struct export_conn *conn, u32 serial);
struct export_conn *sibling_next(struct export_conn *sibling);

/* By rising serial, from @serial on. Whoever breaks out must put @sibling. */
#define for_each_sibling(sibling, conn, serial) \
	for ((sibling) = sibling_first(conn, serial); (sibling); \
	     (sibling) = sibling_next(sibling))

/* linger.c */
u32 linger_set_time(struct export_conn *conn, u32 wanted_ms);
unsigned long linger_time(const struct export_conn *conn);
void linger_begin(struct export_conn *conn);
void linger_update(struct export_conn *conn);
void linger_end(struct export_conn *conn);

#endif /* FLASHNET_EXPORT_CONN_H */
