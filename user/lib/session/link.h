/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A link is a queue of works and the connection that carries them. It outlives the connection: if
 * that is lost, the link makes another, asks the node what became of the works that it had sent,
 * and sends again those that need it. A session has one link for each connection that its caller
 * asked for.
 *
 * A link also makes calls of its own, named errands: to greet the node, or to fetch what the next
 * work needs, such as a handle for its file.
 */
#ifndef LIB_LINK_H
#define LIB_LINK_H

#include "credential.h"
#include "operation.h"
#include "trail.h"

/* What the library offers in its hello. */
#define LIBRARY_FEATURES	(FLASHNET_FEATURE_SETATTR | FLASHNET_FEATURE_DIRECTORIES | \
				 FLASHNET_FEATURE_LINGER | FLASHNET_FEATURE_NOTIFY | \
				 FLASHNET_FEATURE_GROW | FLASHNET_FEATURE_POSIX | \
				 FLASHNET_FEATURE_COPYING | FLASHNET_FEATURE_GRANTS)

/* How a message starts that says what an older node lacks. */
#define NODE_LACKS	"the node's release of FlashNet cannot "

enum link_state {
	LINK_DOWN,		/* connects at @deadline, if it has work */
	LINK_CONNECTING,
	LINK_GREETING,		/* authenticates, then settles what the last connection left */
	LINK_READY,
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

	struct work_list pending;	/* callers' works that are not yet sent, in order */
	struct work_list errands;	/* not yet sent; they go ahead of @pending */
	struct work_list sent;
	struct work_list in_doubt;	/* sent on connection @doubt_serial, and never answered */
	size_t load;			/* bytes of callers' works on all these lists */

	/* The present connection. */
	u32 serial;			/* tells it from the session's other connections */
	u32 features;			/* FLASHNET_FEATURE_* that are in force */
	u32 linger_ms;			/* how long the node will keep its files if it is lost */
	u8 nonce[FLASHNET_NONCE_SIZE];
	unsigned int credits;		/* calls that may await their replies at once */
	unsigned int errands_unanswered; /* those that @pending waits for */
	u32 calls_sent, calls_answered;
	u32 reads_sent, reads_answered;
	size_t unproven;		/* bytes of WRITEs on @sent */
	const struct work *unfenced;	/* the last WRITE sent, if no READ has followed it */
	bool secret_refused, export_missing, linger_renewed;
	struct work fences[TRANSPORT_MAX_READS];	/* by READ number */
	u8 sync_byte;			/* what a WORK_SYNC reads into */
	struct iovec sync_buffer;
	struct trail trail, new_trail;	/* to a request's path, and to the new one of a RENAME */
	struct trail *walking;		/* the one whose next stop is being opened */

	/* Earlier connections, and the attempts to replace them. */
	u32 doubt_serial;		/* the last connection that was ready, or 0 */
	u32 stray_serial;		/* a later one that was lost while it greeted, or 0 */
	bool left_files;		/* the node may still hold handles of a lost one */
	bool gave_up;			/* on reconnecting, and has not been ready since */
	char last_export[FLASHNET_MAX_NAME + 1];	/* where a call on a path last succeeded */
	u64 last_run;			/* when link_run() last ran */
	u64 deadline;			/* for a sign of life, or in LINK_DOWN to connect again */
	u64 nudge_at;			/* NEVER unless works await their answers */
	u64 give_up_at;			/* set by a failure; NEVER again once a work finishes */
	unsigned int backoff_ms;
	int error;			/* why the last connection ended */
	char why[ERROR_SIZE];

	struct credential credential;	/* of the present connection, or of the attempts at one */
};

/* Whether another connection would only get the same answer. */
static inline bool is_final_error(int err)
{
	return err == -EKEYREJECTED || err == -EKEYEXPIRED || err == -EPROTONOSUPPORT;
}

void link_init(struct link *link, struct flashnet_session *session, unsigned int index);
/* Begins to connect a link that is down. */
void link_connect(struct link *link);
/* Handles what the link's descriptors have to report. */
void link_progress(struct link *link);
/* Sends what it can, and acts on deadlines. Returns when it must run again, at the latest. */
u64 link_run(struct link *link, u64 now);
/* Disconnects, and fails all works for the reason in @link->why. Later works connect anew. */
void link_abandon(struct link *link, int err);
/* Ends the works of operations whose result is -EINTR. The others go on a new connection. */
void link_drop_interrupted(struct link *link);
/* For a forked child: frees its copy of the link, and says nothing to the node or the kernel. */
void link_disown(struct link *link);

/* Asks the node to keep the connection's files for the session's @linger_ms, should it be lost. */
int link_ask_to_linger(struct link *link);

#endif /* LIB_LINK_H */
