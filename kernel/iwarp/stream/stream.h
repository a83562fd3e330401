/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A stream is the iWARP state of one established connection: bytes in, bytes out, and
 * regions in between. It knows nothing of sockets or threads. Its "host" supplies those
 * (needs.h), so a stream runs in user space too, under the fuzzer. This header has the
 * stream's state, and the calls that a host makes.
 *
 *	bytes -> receive -> deliver -+-> stage -> place -> sync	  WRITEs, SENDs, Read Responses
 *				     +-> admit ---------+	  READs
 *	next_send() ---------------------> request -----+-> fetch -> transmit -> bytes
 *
 * Each word between the arrows is a file. The host gives a stream a "turn"
 * whenever something has happened to it. A stream never waits. If it cannot take the next
 * incoming segment yet, it "parks": it takes no more bytes, so that TCP pushes back on the
 * peer, and it tries again in its next turn.
 *
 * A stream has no locks: one thread makes all calls, except where noted.
 */
#ifndef FLASHNET_IWARP_STREAM_H
#define FLASHNET_IWARP_STREAM_H

#include "iwarp.h"
#include "region.h"
#include "share.h"
#include "../../wire/framing.h"

struct iwarp_buffers;

/* What the handshake settled. */
struct iwarp_terms {
	bool initiator;
	bool crc;
	bool large_fpdus;
	u8 rtr;			/* the ready-to-receive message that we send first, or 0 */
	u16 ird;
	u16 ord;
	u16 terminate;		/* a Terminate code, if the peer's reply is unacceptable */
};

/*
 * Which stage has failed. Terminate must name the oldest request that failed, and a later
 * stage works on older requests. So a failure replaces one of an earlier stage. After
 * IWARP_BLAME_FINAL nothing replaces it.
 */
enum iwarp_blame {
	IWARP_BLAME_NONE,
	IWARP_BLAME_RECEIVE,
	IWARP_BLAME_PLACE,
	IWARP_BLAME_SYNC,
	IWARP_BLAME_FETCH,
	IWARP_BLAME_FINAL,
};

/* A reason to send Terminate. See &struct iwarp_end for the fields. */
struct iwarp_fault {
	int error;
	u16 code;
	u8 opcode;
	u32 sequence;
	u32 stag;
	u64 addr;
};

/* A READ of the peer's, from its arrival until its last FPDU is framed. */
struct iwarp_read {
	struct iwarp_read_request wire;
	u64 arrival_ns;
	u32 msn;
	u32 after_blocks;	/* it is admitted once so many blocks have been placed */
	u32 sync_round;		/* it is fetched only once this round is over */
	bool synced;		/* a write() has done the sync that it asks for */
};

/* A work request of ours, from next_send() until send_done(). */
struct iwarp_request {
	struct iwarp_request *next;
	struct iwarp_request *next_read;
	u32 msn;
	u32 received;		/* bytes of its Read Response */
	u8 status;		/* an &enum iwarp_status */
	bool done;
	bool internal;		/* the ready-to-receive message: not the user's */
	struct iwarp_work work;
};

/* Up to 64 KiB of an outgoing message, from its fetch until TCP has it. */
struct iwarp_chunk {
	struct iwarp_chunk *next;
	struct iwarp_stream *stream;
	struct iwarp_read *read;	/* the message is the response to this READ, */
	struct iwarp_request *request;	/* or else this request of ours */
	struct rkey *rkey;		/* of @get's region; this or a later chunk holds it */
	atomic_t state;			/* shared with the region's completion */
	int error;
	u32 offset;			/* in the message */
	u32 framed;			/* bytes that are in FPDUs so far */
	u16 code;			/* the Terminate code for @error */
	u8 nr_pages;			/* that it holds */
	u8 buffer;			/* the &enum iwarp_buffer that they come as */
	bool holds_rkey;
	bool last;
	bool owes_notice;		/* a short_read() notice must go before it */
	struct region_get get;
};

enum iwarp_rx_state {
	IWARP_RX_HEADER,
	IWARP_RX_BEGIN,		/* may park */
	IWARP_RX_PAYLOAD,
	IWARP_RX_TRAILER,
	IWARP_RX_DELIVER,	/* may park */
};

/* The FPDU that is arriving. A span is a part of its payload that goes to one place. */
struct iwarp_rx {
	enum iwarp_rx_state state;
	bool parked;
	bool awaits_kick;
	bool in_write;
	bool in_send;		/* @recv is taken */
	u8 header_size;
	u8 recv_status;
	u32 have;		/* bytes of the header, span or trailer */
	u32 payload_done;	/* bytes before the span */
	u32 span_len;
	u8 *span;		/* where the next payload bytes go; NULL drops them */
	u32 crc;
	struct iwarp_segment segment;
	u8 header[IWARP_MAX_HEADER];
	u8 trailer[IWARP_MAX_TRAILER];

	/* What is wrong with this segment. It is reported only if the CRC turns out good. */
	struct iwarp_fault fault;
	u8 fault_status;	/* for the receive or READ that it was meant for */

	u32 nr_reads;		/* the peer's messages of each kind so far */
	u32 nr_writes;
	u32 nr_sends;
	u64 write_arrival_ns;
	u32 recv_filled;
	struct iwarp_work recv;
	u8 terminate[IWARP_MAX_TERMINATE_PAYLOAD];
};

/* Where a staged block is to go, and which message it belongs to. */
struct iwarp_staged {
	u64 addr;
	u64 rkey_serial;
	u64 arrival_ns;
	u32 stag;
	u32 sequence;
	u8 opcode;		/* IWARP_OP_WRITE, IWARP_OP_READ (its response) or IWARP_OP_RECV */
	bool last;		/* of its message */
};

/* A stream has slots for the largest FPDU, and allocates more once its peer writes more. */
#define IWARP_OWN_SLOTS		(SZ_64K / REGION_BLOCK_SIZE + 2 * IWARP_MAX_SGE)
#define IWARP_MOST_SLOTS	(REGION_WRITE_MAX_BLOCKS + IWARP_OWN_SLOTS)

/*
 * Staged blocks: received payload that no job has taken yet, oldest first. [0, nr_ready)
 * have passed their CRC and will get no more bytes; the rest are still filling.
 */
struct iwarp_stage {
	unsigned int nr_ready;
	unsigned int nr_staged;
	unsigned int nr_slots;
	u32 committed;		/* blocks that have ever become ready */
	struct region_put *puts;
	struct iwarp_staged *staged;
	struct region_put own_puts[IWARP_OWN_SLOTS];
	struct iwarp_staged own_staged[IWARP_OWN_SLOTS];
};

enum iwarp_job_state {
	IWARP_JOB_NEW,
	IWARP_JOB_FOR_PUT,	/* write() is not for it, or has given it back */
	IWARP_JOB_WRITING,
	IWARP_JOB_WRITTEN,	/* write() is done with it */
	IWARP_JOB_DEFERRED,	/* put() has it, on a thread that may wait */
	IWARP_JOB_PUT,		/* that thread is done with it */
};

/* Ready blocks under one rkey, on their way into its region. */
struct iwarp_job {
	struct iwarp_job *next;
	struct iwarp_stream *stream;
	struct rkey *rkey;		/* held while a region has the job */
	atomic_t state;			/* shared with whoever has it */
	bool whole;			/* all its blocks are */
	bool single;			/* it was made for one block */
	unsigned int nr;		/* that are left, from @puts and @staged on */
	struct region_put *puts;
	struct iwarp_staged *staged;
	unsigned int put_count;		/* the result of IWARP_JOB_PUT, with the next */
	int put_error;
	u64 created_ns;
	struct region_write write;
};

/* The jobs, oldest first. Only the oldest ever goes to put(). */
struct iwarp_place {
	struct iwarp_job *oldest;
	struct iwarp_job *newest;
	struct iwarp_job *last_started;	/* or NULL: write() has none of them */
	struct iwarp_job *spare;	/* or NULL; it has room for one block */
	unsigned int nr_jobs;
	unsigned int nr_blocks;		/* in all jobs */
	u32 placed;			/* blocks, ever */
};

#define IWARP_SYNC_RKEYS		8

struct iwarp_rkey_set {
	unsigned int nr;
	struct rkey *rkeys[IWARP_SYNC_RKEYS];	/* held */
};

struct iwarp_rkey_sync {
	struct region_sync request;
	struct iwarp_stream *stream;
};

/* Syncs run in rounds, one at a time. All that are wanted during a round share the next. */
struct iwarp_sync {
	u32 started;
	u32 finished;			/* never reaches a round that failed */
	int error;
	struct iwarp_fault last_write;	/* blamed if no READ or SEND waits for the round */
	struct iwarp_rkey_set wanted;
	struct iwarp_rkey_set running;
	atomic_t pending;		/* of @requests, which the regions have */
	struct iwarp_rkey_sync requests[IWARP_SYNC_RKEYS];
};

/*
 * The peer's READs: [answered, fetched) have chunks, [fetched, admitted) wait for those or for
 * a sync, and [admitted, received) wait for earlier WRITEs.
 */
struct iwarp_ring {
	u32 answered;
	u32 fetched;
	u32 admitted;
	u32 received;
	u32 size;			/* 0 or a power of two */
	struct iwarp_read *reads;
};

/* Our own work requests, oldest first. */
struct iwarp_queue {
	struct iwarp_request *oldest;
	struct iwarp_request *newest;
	struct iwarp_request *waiting;		/* the first that has not started */
	struct iwarp_request *oldest_read;	/* framed, and not yet answered */
	struct iwarp_request *newest_read;
	struct iwarp_request *spare;
	unsigned int nr_taken;
	unsigned int nr_reading;		/* READs started, and not yet answered */
	u32 send_msn;				/* of the last SEND that was framed */
	u32 read_msn;
	bool kicked;				/* next_send() may have something */
};

/*
 * The chunks, oldest first. Those before @to_frame are in FPDUs, and wait for TCP. Those
 * before @to_finish have their data. The rest may still wait for their regions.
 */
struct iwarp_fetch {
	struct iwarp_chunk *oldest;
	struct iwarp_chunk *to_frame;
	struct iwarp_chunk *to_finish;
	struct iwarp_chunk *newest;
	struct iwarp_chunk *holder;	/* the newest that holds an rkey */
	struct iwarp_read *read;	/* the message being cut into chunks, */
	struct iwarp_request *request;	/* or else this */
	u32 offset;			/* in that message */
	s64 promised_end;		/* the peer takes this response for file data up to here */
	unsigned int held;		/* pages; an empty chunk counts as one */
	bool requests_turn;		/* a request of ours goes before the next response */
	bool starved;			/* wake the stream once chunks are released */
	bool stopped;			/* a chunk has failed, so none may follow */
	bool reported;			/* all chunks before that one are fetched */
};

#define IWARP_TX_VECS		192
#define IWARP_TX_SCRAPS		16

/* One batch of FPDUs. The next is framed once TCP has all of this one. */
struct iwarp_tx {
	bool allowed;			/* a responder waits for the first FPDU */
	bool blocked;			/* until the host has room again */
	u32 max_payload;
	u32 bytes;			/* unsent */
	unsigned int first_vec;
	unsigned int nr_vecs;
	struct page *scrap;		/* a page for headers, trailers and short payloads */
	unsigned int scrap_used;
	unsigned int nr_full_scraps;
	struct page *full_scraps[IWARP_TX_SCRAPS];
	struct bio_vec vecs[IWARP_TX_VECS];
};

/* What the last access check allowed, so that the next one like it is quick. */
struct iwarp_last_access {
	u32 stag;
	unsigned int rights;		/* 0: nothing is known */
	u64 start;
	u64 end;
};

/* The stream's part of the budget of pages; see allowance.c. */
struct iwarp_allowance {
	unsigned int pages[PEER_WAYS];	/* the most that it may stage, and hold in chunks */
	bool review_due;		/* the host sets it, from any context */
	u8 retries;			/* waits since the last segment was given room */
	u16 stalls;			/* reviews since then that found it waiting for the peer */
};

/* See pace.c. */
struct iwarp_pace {
	struct share_ticket tickets[PEER_WAYS];
	u32 paid_offset;		/* in the response that is being fetched */
	u64 unblocked_ns;		/* the host sets it when it clears tx.blocked */
};

struct iwarp_stream {
	struct iwarp_conn *conn;	/* for the host; the stream never looks inside */
	struct peer_conn *peer;		/* is charged for pages, and has the counters */
	struct iwarp_buffers *buffers;	/* the host's; see needs.h */
	const struct iwarp_conn_ops *ops;
	void *context;
	const void *domain;
	struct iwarp_terms terms;
	u64 now_ns;			/* the host sets it before each step */
	struct rkey *recent_rkey;	/* held until the end of the step */
	struct iwarp_last_access last_access;	/* under that rkey */

	bool polls;			/* the host sets it if it has CPU time to spare */
	bool receiving;
	bool taking;			/* requests from next_send() */
	bool ending;			/* @end is set */
	bool announced;			/* ending() was called */
	bool halted;			/* nothing more is sent */
	enum iwarp_blame blame;
	struct iwarp_end end;
	u8 terminate_size;		/* of an FPDU that is yet to be framed */
	u8 terminate[IWARP_MAX_TERMINATE_FPDU];

	struct iwarp_allowance allowance;
	struct iwarp_ring ring;
	struct iwarp_queue queue;
	struct iwarp_fetch fetch;
	struct iwarp_rx rx;
	struct iwarp_sync sync;
	struct iwarp_tx tx;
	struct iwarp_place place;
	struct iwarp_stage stage;
	struct iwarp_pace pace;
};

/* terms.c: the handshake's decisions */

void iwarp_terms_request(const struct iwarp_conn_attr *attr, bool offer_large_fpdus,
			 struct iwarp_mpa *request);
void iwarp_terms_request_plain(const struct iwarp_conn_attr *attr, struct iwarp_mpa *request);
void iwarp_terms_reply(const struct iwarp_conn_attr *attr, const struct iwarp_mpa *request,
		       struct iwarp_mpa *reply, struct iwarp_terms *terms);
void iwarp_terms_reject(const struct iwarp_mpa *request, struct iwarp_mpa *reply);
void iwarp_terms_conclude(const struct iwarp_conn_attr *attr, const struct iwarp_mpa *reply,
			  struct iwarp_terms *terms);
void iwarp_terms_hello(const struct iwarp_mpa *mpa, struct iwarp_hello *hello);

/*
 * For the host. Each turn it reports events, feeds iwarp_receive(), and then
 * takes both steps: iwarp_stream_start_io() and iwarp_stream_transmit().
 */

struct iwarp_stream *iwarp_stream_create(struct iwarp_conn *conn, struct peer_conn *peer,
					 struct iwarp_buffers *buffers,
					 const struct iwarp_conn_attr *attr,
					 const struct iwarp_terms *terms);
void iwarp_stream_free(struct iwarp_stream *stream);

/* Returns how many bytes it took: all, unless it parks. A call with no bytes resumes it. */
size_t iwarp_receive(struct iwarp_stream *stream, const void *data, size_t len);
void iwarp_receive_eof(struct iwarp_stream *stream);
void iwarp_stream_start_io(struct iwarp_stream *stream);
void iwarp_stream_transmit(struct iwarp_stream *stream);

void iwarp_stream_kick(struct iwarp_stream *stream);
void iwarp_stream_close(struct iwarp_stream *stream);
void iwarp_stream_abort(struct iwarp_stream *stream, enum iwarp_end_cause cause, int error);

/* Sends the initiator's first, empty WRITE again, for a responder that has overlooked it. */
void iwarp_request_repeat_rtr(struct iwarp_stream *stream);

/* For iwarp_host_defer(), on another thread. The stream may be gone once this returns. */
void iwarp_place_run(struct iwarp_stream *stream);

/* Follows iwarp_host_synced(). */
void iwarp_sync_done(struct iwarp_stream *stream);

/*
 * Whether the stream sends no more and uses no region. If so after a transmit step, all
 * its work requests have completed too.
 */
bool iwarp_stream_finished(const struct iwarp_stream *stream);

/* Whether the peer waits for storage, memory or the user. From any thread, and only a hint. */
bool iwarp_stream_keeps_peer_waiting(const struct iwarp_stream *stream);

#endif /* FLASHNET_IWARP_STREAM_H */
