/* SPDX-License-Identifier: GPL-2.0-only */
/* A world for one stream, in which storage, socket and user check all that the stream does. */
#ifndef FUZZ_IWARP_MODEL_H
#define FUZZ_IWARP_MODEL_H

#include "fuzz.h"
#include "needs.h"
#include "stream.h"

#define NR_RKEYS		12
#define RKEY_BASE	0x10000
#define RKEY_LENGTH	200000
#define MAX_GETS	1024
#define MAX_ASKED	1024
#define MAX_POSTED	64
#define MAX_WRITES	64
#define SPAN_SIZE	(REGION_GET_MAX_BLOCKS * PAGE_SIZE)

/* An rkey and its region. Every byte there is content(), and all that peers send is INK. */
struct model_target {
	struct rkey rkey;
	struct region region;
	unsigned int holds;
};

#define INK	0xa5

struct model {
	struct iwarp_stream *stream;
	struct peer_conn peer;
	bool woken;
	bool review_wanted;
	struct share share;		/* of every other rkey */
	bool holds_back;
	bool pause_wanted;
	bool deferred;
	unsigned int charged[PEER_WAYS];
	struct region_write *writing[MAX_WRITES];	/* oldest first */
	unsigned int nr_writing;
	u64 bytes_placed;		/* by put() and write() */
	unsigned int nr_syncing;
	struct region_sync *syncing[IWARP_SYNC_RKEYS];

	/* How the world behaves at present. */
	bool gets_wait;
	bool puts_wait;
	bool tight;
	bool refuses_writes;
	bool bounces_writes;
	struct region_store store;
	int get_error;
	int finish_error;
	int put_error;
	int sync_error;
	int recv_error;
	unsigned int allocations_left;	/* until one fails; 0 for never */
	size_t socket_room;
	s64 file_size;			/* under the rkeys that tell it */
	u64 noticed_size;		/* for the response that is next or under way */
	u32 mss;

	struct model_target targets[NR_RKEYS];
	struct region_get *pending[MAX_GETS];
	unsigned int nr_pending;
	unsigned int nr_open_gets;
	unsigned int nr_buffers;

	/* Raw bytes may be any message, after which the model cannot know what is right. */
	bool tainted;
	struct iwarp_read_request asked[MAX_ASKED];
	unsigned int syncs_when_asked[MAX_ASKED];
	u64 written_when_asked[MAX_ASKED];
	u64 bytes_written;		/* by the WRITEs that the peer has ended */
	unsigned int nr_asked;
	unsigned int nr_answered;
	u32 answered_bytes;
	u32 nr_sends;
	unsigned int nr_syncs;
	bool terminated;

	struct iwarp_work posted[MAX_POSTED];
	struct iwarp_work receive;
	unsigned int nr_posted;
	unsigned int nr_taken;
	unsigned int nr_completed;
	bool receive_taken;
};

extern struct model model;
extern const struct iwarp_conn_ops model_ops;

static inline u32 stag_of(unsigned int index)
{
	return 2 * (index + 1);
}

static inline u8 content(const struct model_target *target, u64 pos)
{
	return target->rkey.number + pos / 1021;
}

static inline bool tells_end(const struct model_target *target)
{
	return target->rkey.attr.access & RKEY_READS_TELL_END;
}

/* storage.c */
void storage_reset(void);
void storage_complete_sync(void);
void storage_complete_write(void);
void storage_complete_get(unsigned int index);

/* socket.c */
void socket_reset(void);

#endif /* FUZZ_IWARP_MODEL_H */
