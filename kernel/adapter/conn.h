/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Serves exports through any RDMA adapter, by way of rdma_cm. An adapter answers a peer's READ
 * without calling software, so it could never reach flash. Here the roles are turned round. The
 * client SENDs "bundles" of items, each of which is a READ, a WRITE or a control request. The node
 * moves the bytes itself, by RDMA between its pages and the client's buffers, and SENDs "answers".
 *
 *	bundles -> receive -+-> fetch -> answer		READs and SYNCs, in "pieces" of 64 KiB
 *			    +-> stage -> place		WRITEs, in "jobs"; long ones are "pulled"
 *			    +-> the export layer	control requests
 *
 * Each word between the arrows is a file. A connection has two work items. Its "turn" (turn.c) runs
 * all of the above whenever something has happened, and never waits for storage or the client. Its
 * "life" (life.c) sets the adapter's queues up and takes them down, which does wait. The state says
 * which of the two owns the connection, so there is no lock. Everybody else sets a flag, and queues
 * one of them.
 */
#ifndef FLASHNET_ADAPTER_CONN_H
#define FLASHNET_ADAPTER_CONN_H

#include <linux/timer.h>
#include <rdma/rdma_cm.h>
#include <rdma/rw.h>

#include "../wire/bundle.h"
#include "adapter.h"
#include "region.h"
#include "rkey.h"
#include "share.h"

/* Two bundles without items can be on their way besides a full window. */
#define ADAPTER_RECEIVES	(FLASHNET_BUNDLE_WINDOW + 2)
#define ADAPTER_MARKS		32	/* a power of two */
#define ADAPTER_CHAIN		64

/* A READ or SYNC, from its arrival until an answer counts it. */
struct adapter_read {
	struct bundle_item item;
	u64 arrival_ns;
	u32 after_blocks;	/* it starts once so many blocks have been placed */
	bool synced;		/* a write() has done what this SYNC asks for */
};

/* Up to 64 KiB of a READ, from its get() until the adapter has sent it. Or else a SYNC. */
struct adapter_piece {
	struct list_head link;
	struct adapter_conn *conn;
	struct rkey *rkey;	/* held while its region has the piece; otherwise NULL */
	u32 sequence;		/* of its READ, from 1 */
	u32 offset;		/* in that READ */
	u32 len;
	int error;
	bool ready;		/* set by the region's completion */
	bool owes_notice;	/* the READ has met the end of the file, at @get.size */
	u8 nr_pages;
	u8 nr_sges;		/* that are mapped */
	struct ib_sge sges[REGION_GET_MAX_BLOCKS];
	union {
		struct region_get get;
		struct region_sync sync;
	};
};

enum adapter_job_state {
	ADAPTER_JOB_PULLING,
	ADAPTER_JOB_LOST,	/* the connection ended before its bytes had come */
	ADAPTER_JOB_NEW,
	ADAPTER_JOB_FOR_PUT,	/* write() is not for it, or has given it back */
	ADAPTER_JOB_WRITING,
	ADAPTER_JOB_WRITTEN,
	ADAPTER_JOB_DEFERRED,	/* put() has it, on a thread that may wait */
	ADAPTER_JOB_PUT,
};

/* Blocks under one rkey, on their way into its region: part of a long WRITE, or some short ones. */
struct adapter_job {
	struct list_head link;
	struct adapter_conn *conn;
	enum adapter_job_state state;	/* whoever has the job changes it, with release order */
	struct rkey *rkey;		/* held while a region has the job */
	u64 rkey_serial;
	u32 rkey_number;
	u32 sequence;			/* of the first WRITE that is not yet placed */
	u64 pos_to_offset;		/* turns a position into the offset that the client named */
	u64 arrival_ns;
	u64 created_ns;
	bool whole;			/* all its blocks are */
	unsigned int placed;		/* of @nr, which is at most @room */
	unsigned int nr;
	unsigned int room;
	unsigned int put_count;		/* the result of ADAPTER_JOB_PUT, with the next */
	int put_error;
	DECLARE_BITMAP(ends_write, REGION_WRITE_MAX_BLOCKS);
	struct scatterlist *sg;		/* NULL unless it is pulled */
	struct rdma_rw_ctx pull;
	u64 canary;			/* see post.c */
	struct region_write write;
	struct region_put puts[];
};

/* A buffer for one bundle. */
struct adapter_receive {
	struct ib_cqe cqe;
	struct llist_node arrival;
	struct list_head link;
	void *data;
	u64 dma;
	u32 len;
	u64 arrival_ns;
	struct bundle_items items;
};

/* Work requests that were posted together, and what they use. Only the last has a completion. */
struct adapter_mark {
	struct ib_cqe cqe;
	enum { ADAPTER_MARK_POSTED, ADAPTER_MARK_DONE, ADAPTER_MARK_FAILED } state;
	unsigned int nr_wrs;
	struct list_head pieces;
	struct adapter_job *job;	/* that it pulls, or NULL */
	void *answer;			/* or NULL */
	struct ib_sge answer_sge;
};

struct adapter_queue {
	struct rdma_cm_id *id;		/* NULL once the connection is detached */
	struct ib_pd *pd;
	struct ib_cq *cq;
	unsigned int max_sges;		/* in one work request */
	unsigned int max_pull_blocks;
	struct llist_head arrived;	/* receives, newest first; completions add to it */
	struct adapter_receive receives[ADAPTER_RECEIVES];

	/* Marks [retired, posted) are the adapter's. The next one collects @chain. */
	u32 retired;
	u32 posted;
	unsigned int nr_wrs;		/* of all marks */
	unsigned int nr_pulls;
	unsigned int answer_bytes;
	unsigned long progress;		/* jiffies: it last was empty, or completed a mark */
	bool awaited;			/* a mark that completes wakes the turn */
	struct adapter_mark marks[ADAPTER_MARKS];
	struct ib_rdma_wr chain[ADAPTER_CHAIN];
};

/* The item that is being taken. If that has to wait, the connection is "parked". */
struct adapter_rx {
	struct list_head bundles;	/* that have items left, oldest first */
	u32 nr_bundles;			/* that have arrived with items */
	u32 taken;			/* of those */
	u32 nr_writes;
	u32 last_sync;			/* the sequence of the newest SYNC */
	bool syncing;			/* which may not be done */
	bool parked;
	bool paid;			/* its share has let the WRITE in @item pass */
	u32 staged;			/* bytes of that WRITE */
	struct bundle_item item;
	struct share_ticket ticket;
};

struct adapter_place {
	struct list_head jobs;			/* oldest first */
	struct adapter_job *last_started;	/* or NULL: write() has none of them */
	unsigned int nr_jobs;
	u32 staged;				/* blocks, ever */
	u32 placed;				/* likewise */
	bool stopped;				/* a block has failed, so none may follow */
	struct work_struct deferred;		/* runs put() for the oldest job */
};

/* Of the READs and SYNCs, so many have reached each stage. None is ahead of the one above it. */
struct adapter_fetch {
	u32 received;
	u32 started;			/* all its pieces exist */
	u32 finished;			/* they have their bytes */
	u32 posted;			/* the adapter has them */
	u32 offset;			/* of the next piece to start, in its READ */
	s64 size;			/* the least that a piece of the finishing READ has met */
	bool paid;			/* its share has let the next READ pass */
	bool starved;			/* of pages, which only the client's adapter can free */
	bool stopped;			/* a piece has failed, so none may follow */
	bool discards;			/* all pieces before that one are finished */
	u64 unblocked_ns;		/* when it last was starved */
	struct share_ticket ticket;
	struct list_head fetching;	/* pieces, oldest first, as in the next */
	struct list_head fetched;
	struct list_head spares;
	struct adapter_read reads[FLASHNET_READ_WINDOW];
};

struct adapter_tx {
	u32 sent;			/* answers */
	u32 taken;			/* of those, by the client's last word */
	unsigned long progress;		/* jiffies: either of those last rose */
	bool pinged;			/* since the last answer */
	struct bundle_answer told;	/* in the last one */
};

/* One way's pages. Those that are held and the spare ones together stay within the allowance. */
struct adapter_pages {
	unsigned int allowance;
	unsigned int held;
	struct list_head spares;
};

enum adapter_state {
	ADAPTER_NEW,		/* the life awaits accept() or reject() */
	ADAPTER_RUNNING,	/* the turn owns it, until the life has seen ADAPTER_END */
	ADAPTER_DETACHED,	/* the adapter is out of it; the turn waits for storage */
	ADAPTER_CLOSED,
};

/* What the life is asked to do. A bit is never cleared. */
enum adapter_event { ADAPTER_ACCEPT, ADAPTER_REJECT, ADAPTER_END };

/* A later stage works on older items, so its failure replaces that of an earlier stage. */
enum adapter_blame {
	ADAPTER_BLAME_NONE,
	ADAPTER_BLAME_RECEIVE,
	ADAPTER_BLAME_PLACE,
	ADAPTER_BLAME_FETCH,
};

/* The private data of a welcome or a refusal. */
struct adapter_greeting {
	u8 len;
	u8 data[sizeof(struct flashnet_wire_welcome)];
};

static inline void adapter_greeting_set(struct adapter_greeting *greeting, const void *data,
					u16 len)
{
	greeting->len = min_t(size_t, len, sizeof(greeting->data));
	memcpy(greeting->data, data, greeting->len);
}

struct adapter_conn {
	struct transport_conn base;
	struct peer_conn peer;
	struct kref kref;		/* its user, @queue.id, and a queued life each have one */
	unsigned long events;		/* enum adapter_event */
	enum adapter_state state;	/* changes with release order */
	struct work_struct life;
	struct work_struct turn;
	struct timer_list timer;	/* only queues @turn */
	struct rcu_head rcu;		/* completions of storage wake it under the RCU read lock */

	/* Set before ADAPTER_ACCEPT or ADAPTER_REJECT. */
	u8 read_depth;			/* RDMA READs in flight, as the client has offered */
	struct transport_accept_attr user;
	struct adapter_greeting welcome;
	struct adapter_greeting refusal;

	/* Hints, for any thread. */
	int cpu;
	u64 active_ns;
	bool keeps_peer_waiting;

	u64 now_ns;			/* at the start of the turn, and again after its IO */
	unsigned long review_at;	/* jiffies */
	unsigned long end_at;		/* likewise, once there is blame */
	enum adapter_blame blame;
	struct transport_end end;
	bool paced;			/* a share has held an item back in this turn */
	struct rkey *recent_rkey;	/* held until adapter_access_end() */
	struct adapter_pages pages[PEER_WAYS];
	struct adapter_rx rx;
	struct adapter_place place;
	struct adapter_tx tx;
	struct adapter_fetch fetch;
	struct adapter_queue queue;
};

/* A READ of no bytes only shows that the WRITEs before it have been placed, and has no rkey. */
static inline bool adapter_is_fence(const struct bundle_item *item)
{
	return item->kind == FLASHNET_ITEM_READ && !item->length;
}

static inline struct adapter_read *adapter_read_at(struct adapter_conn *conn, u32 sequence)
{
	return &conn->fetch.reads[sequence % FLASHNET_READ_WINDOW];
}

/* The files, from the top down. Each calls only those after it. */

/* table.c has the transport's operations, and starts and stops it. */

/* listener.c */
struct transport_listener *adapter_listen(const struct transport_listen_attr *attr);
void adapter_unlisten(struct transport_listener *base);
int adapter_listeners_init(void);
void adapter_listeners_exit(void);

/* life.c */
extern const struct peer_conn_ops adapter_peer_ops;

struct adapter_conn *adapter_conn_create(struct rdma_cm_id *id, u8 read_depth,
					 const struct adapter_greeting *busy);

/* turn.c */
void adapter_turn_init(struct adapter_conn *conn);
void adapter_turn_retire(struct adapter_conn *conn, bool all);

/* receive.c */
void adapter_receive(struct adapter_conn *conn);

/* answer.c */
void adapter_answer(struct adapter_conn *conn);

/* stage.c */
int adapter_stage(struct adapter_conn *conn, const struct rkey *rkey, u64 arrival_ns);

/* place.c */
void adapter_place_init(struct adapter_conn *conn);
void adapter_place_free_job(struct adapter_conn *conn, struct adapter_job *job);
void adapter_place_advance(struct adapter_conn *conn);

/* fetch.c */
bool adapter_fetch_can_start(struct adapter_conn *conn);
void adapter_fetch_start(struct adapter_conn *conn);
void adapter_fetch_finish(struct adapter_conn *conn);
void adapter_fetch_release(struct adapter_conn *conn, struct list_head *pieces);
void adapter_fetch_free_spares(struct adapter_conn *conn);

/* queue.c */
int adapter_queue_create(struct adapter_conn *conn);
void adapter_queue_destroy(struct adapter_conn *conn);
void adapter_queue_receive(struct adapter_conn *conn, struct adapter_receive *receive);

/* post.c */
#define ADAPTER_SEND_SLOTS	256
#define ADAPTER_MAX_PULLS	16
#define ADAPTER_PULL_WRS	16U	/* the most that one pull takes */
#define ADAPTER_ANSWER_BYTES	SZ_64K	/* replies wait while the adapter has so many */

void adapter_post_init(struct adapter_queue *queue);
bool adapter_post_has_room(const struct adapter_queue *queue, unsigned int nr_wrs);
bool adapter_post_piece(struct adapter_conn *conn, struct adapter_piece *piece);
void adapter_post_answer(struct adapter_conn *conn, void *answer, u32 len);
void adapter_post_flush(struct adapter_conn *conn);
bool adapter_post_pull(struct adapter_conn *conn, struct adapter_job *job, u64 buffer, u32 key);
void adapter_post_probe(struct adapter_conn *conn);
void adapter_post_await(struct adapter_conn *conn, bool awaited);
struct adapter_mark *adapter_post_retire(struct adapter_conn *conn, bool all);

/* pages.c */
unsigned int adapter_pages_room(struct adapter_conn *conn, enum peer_way way, unsigned int wanted);
struct page *adapter_page_get(struct adapter_conn *conn, enum peer_way way);
void adapter_page_put(struct adapter_conn *conn, enum peer_way way, struct page *page);
bool adapter_pages_shrink(struct adapter_conn *conn, enum peer_way way);

/* access.c */
struct rkey *adapter_find_rkey(struct adapter_conn *conn, u32 number);
struct rkey *adapter_access(struct adapter_conn *conn, const struct bundle_item *item,
			    unsigned int right);
void adapter_access_end(struct adapter_conn *conn);
bool adapter_pay(struct adapter_conn *conn, const struct rkey *rkey, struct share_ticket *ticket,
		 u32 bytes);

/* signal.c */
extern struct workqueue_struct *adapter_life_queue;
extern struct workqueue_struct *adapter_turn_queue;

void adapter_conn_put(struct adapter_conn *conn);
void adapter_signal(struct adapter_conn *conn, enum adapter_event event);
void adapter_wake(struct adapter_conn *conn);
void adapter_wake_in(struct adapter_conn *conn, unsigned int ms);
void adapter_fail(struct adapter_conn *conn, enum adapter_blame blame,
		  const struct transport_end *end);
void adapter_fail_item(struct adapter_conn *conn, enum adapter_blame blame,
		       const struct bundle_item *item, u32 sequence, u32 done, int error);

#endif /* FLASHNET_ADAPTER_CONN_H */
