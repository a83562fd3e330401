/* SPDX-License-Identifier: GPL-2.0-only */
/* A session is one client's connection to the node's exports, from its hello until it is forgotten. */
#ifndef FLASHNET_EXPORT_SESSION_H
#define FLASHNET_EXPORT_SESSION_H

#include <linux/kref.h>
#include <linux/rbtree_types.h>
#include <linux/timer.h>
#include <linux/xarray.h>

#include "../../wire/control.h"
#include "iwarp.h"
#include "uapi/flashnet_ioctl.h"

struct export;
struct export_call;
struct file;

/* What the welcome offers of the connection itself. */
#define SESSION_FEATURES	(FLASHNET_FEATURE_NOTIFY | FLASHNET_FEATURE_LINGER | FLASHNET_FEATURE_GROW)

/* How long a session outlives its connection, unless it asks for another time. */
#define SESSION_LINGER_MS	10000

/* How many secrets one connection may prove, and how often it may fail to. */
#define SESSION_MAX_SECRETS	8
#define SESSION_MAX_FAILURES	8

#define SECRET_ID_SIZE		FLASHNET_PROOF_SIZE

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

/* Request n is in slot n % FLASHNET_MAX_CREDITS. No counter passes the one above it. */
struct channel {
	spinlock_t lock;			/* guards all but the pending slots */
	u32 admitted;				/* have a buffer */
	u32 received;
	u32 answered;
	u32 offered;				/* the engine has the reply */
	u32 retired;				/* the buffer is freed */
	bool broken;				/* a request was lost */
	bool starved;				/* the work item must find a buffer */
	bool throttled;				/* receiving waits for a slot to retire */
	void *spare;
	struct channel_slot slots[FLASHNET_MAX_CREDITS];
};

enum session_state {
	SESSION_NEW,		/* the hello awaits its answer */
	SESSION_OPEN,
	SESSION_ENDED,		/* nothing more takes effect; kept for REOPEN and RECOVER */
	SESSION_GONE,
};

struct session_hello {
	u16 len;
	u8 data[] __counted_by(len);
};

/* The exports that have let a session in by its address. */
struct session_admissions {
	u32 export_ids[16];
	unsigned int nr;
	bool overflowed;
};

struct sibling_rank {
	u64 client;				/* a hash of the token */
	u32 serial;
	u32 id;
};

struct linger_entry {
	struct linger_account *account;		/* NULL unless the session has places */
	struct list_head link;
	unsigned int places;
};

struct session {
	struct kref kref;
	u32 id;
	unsigned long started;			/* jiffies */
	struct flashnet_address local;
	struct flashnet_address remote;
	u8 token[FLASHNET_SESSION_SIZE];	/* the hello's session */
	u32 serial;
	u32 features;				/* in force */
	u8 nonce[FLASHNET_NONCE_SIZE];
	struct work_struct work;
	struct timer_list timer;		/* only queues @work */
	struct sibling_rank rank;
	struct rb_node sibling_node;		/* guarded by siblings_lock */
	struct linger_entry linger;		/* guarded by linger_lock */
	struct channel channel;
	struct xarray handles;			/* only @work changes it */

	/* Only @work changes these. */
	struct session_hello *hello;		/* in SESSION_NEW */
	unsigned long deadline;			/* to authenticate */
	unsigned long ended;			/* jiffies, from SESSION_ENDED on */
	u32 linger_ms;
	bool vetted;				/* the deadline to authenticate is past */
	bool may_have_unnamed;			/* files that no path leads to */
	u32 next_handle;
	unsigned int nr_handles;
	unsigned int nr_failures;
	unsigned int nr_secrets;
	u8 secret_ids[SESSION_MAX_SECRETS][SECRET_ID_SIZE];
	struct iwarp_conn *ended_conn;		/* kept to count against its address */
	struct control_outcome outcome;		/* final in SESSION_ENDED */

	spinlock_t lock;			/* guards the rest */
	enum session_state state;		/* only @work changes it */
	struct iwarp_conn *conn;		/* likewise; NULL from SESSION_ENDED on */
	struct session_admissions admissions;	/* likewise */
	bool aborted;
	bool closed;				/* the engine is done with the connection */
	bool recovered;				/* nobody will reopen its files */
	bool forgotten;				/* must not linger */
};

struct node_counters {
	u64 accepted;
	u64 refused;
	u64 auth_failures;
	u64 terminated;
};

/* listener.c */
void export_address_from_socket(struct flashnet_address *address,
				const struct sockaddr_storage *socket);
void export_address_to_socket(const struct flashnet_address *address,
			      struct sockaddr_storage *socket);
int export_listen(struct flashnet_address *address);
int export_unlisten(const struct flashnet_address *address);
int export_listener_report(struct flashnet_listener_info *info);
int export_listeners_init(void);
void export_listeners_exit(void);

/* session.c */
int session_request(void *context, struct iwarp_conn *conn, const struct iwarp_hello *greeting);
struct session *session_next(unsigned long *id);
void session_put(struct session *session);
void session_wake(struct session *session);
void session_raise_flag(struct session *session, bool *flag);
bool session_abort(struct session *session);
int session_wait_for_end(struct session *session);
bool session_stopping(struct session *session);
void session_notice(const struct session *session, const char *what);
bool session_has_business(const struct session *session);
void sessions_report(struct flashnet_node_info *info);
int sessions_init(void);
void sessions_exit(void);

DECLARE_PER_CPU(struct node_counters, export_node_counters);

/* Holds a reference during each turn: whoever breaks out must put it. */
#define for_each_session(session, id) \
	for (; ((session) = session_next(&(id))); session_put(session), (id)++)

/* greeting.c */
int session_encode_refusal(void *buf, size_t room, enum flashnet_status status);
bool session_greet(struct session *session);

/* disconnect.c */
int session_disconnect(struct flashnet_disconnect *args);

/* siblings.c */
bool session_has_token(const struct session *session);
void siblings_add(struct session *session);
void siblings_remove(struct session *session);
struct session *sibling_first(const struct session *session, u32 serial);
struct session *sibling_next(struct session *sibling);

/* By rising serial, from @serial on. Whoever breaks out must put @sibling. */
#define for_each_sibling(sibling, session, serial) \
	for ((sibling) = sibling_first(session, serial); (sibling); (sibling) = sibling_next(sibling))

/* recover.c */
void recover_note_export(struct session *session, const struct export *export);
int export_op_recover(struct export_call *call);

/* linger.c */
unsigned long linger_time(const struct session *session);
void linger_begin(struct session *session);
void linger_recount(struct session *session);
void linger_end(struct session *session);
int export_op_linger(struct export_call *call);

/* channel.c */
bool channel_next_send(void *context, struct iwarp_work *work);
void channel_send_done(void *context, const struct iwarp_work *work, enum iwarp_status status);
int channel_next_recv(void *context, struct iwarp_work *work);
void channel_recv_done(void *context, const struct iwarp_work *work, enum iwarp_status status);
u32 channel_short_read(void *context, const struct iwarp_short_read *read, void *payload);
u32 channel_pending(struct channel *channel, u32 *first);
void channel_answer(struct session *session);
bool channel_feed(struct session *session);
void channel_drain(struct channel *channel);
void channels_report(struct flashnet_node_info *info);

static inline struct channel_slot *channel_slot(struct channel *channel, u32 number)
{
	return &channel->slots[number % FLASHNET_MAX_CREDITS];
}

#endif /* FLASHNET_EXPORT_SESSION_H */
