/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The rdma transport SENDs bundles of items, and the node moves their bytes by RDMA to and from our
 * memory. So that memory has to be open to the node. A "loan" opens it for one transfer, in one
 * direction, and is ended before the caller hears that the transfer is done.
 */
#ifndef LIB_RDMA_H
#define LIB_RDMA_H

#include "adapter.h"
#include "bundle.h"

#define RDMA_MAX_LOANS		256
#define RDMA_MAX_SENDS		64	/* that are not known to have completed */
#define RDMA_CHAIN		64
/* A loan takes two work requests at most. */
#define RDMA_SEND_DEPTH		(2 * RDMA_MAX_LOANS + RDMA_MAX_SENDS)

/* The upper half of a work request's id. The lower half is a running count. */
enum rdma_completion { RDMA_SENT = 1, RDMA_WINDOWS_CLOSED };

/* A registration with remote access, which lasts only as long as some loan uses it. */
struct rdma_opening {
	struct ibv_mr *mr;
	const struct iovec *request;	/* in a dma-buf, whose transfers share it; or NULL */
	unsigned int loans;		/* 0 if this one is free */
};

/* Every READ and SYNC has one, and every WRITE that is not in its bundle. */
struct rdma_loan {
	bool is_read;
	bool is_closed;			/* its window is */
	u32 window_key;
	struct ibv_mw *window;
	struct rdma_opening *opening;
	u8 *bounced;
	u64 bounce_end;			/* its end frees the bounce ring up to here */
	struct cursor memory;		/* where a READ's bytes go from @bounced */
	u32 length;
};

struct rdma_connection {
	struct adapter adapter;
	u64 heard_ms;			/* when the node was last known to be there */

	size_t filled;			/* bytes of the bundle that is being filled, or 0 */
	u32 bundles_sent, bundles_taken;
	u64 sent_ms[FLASHNET_BUNDLE_WINDOW];
	u32 probe_bundle;		/* the one with the PING, while the endpoint is probing */
	u32 answers, answers_told;
	u32 reads_sent, reads_done;
	u32 sends, sends_completed;	/* with nudges, and bundles that have no items */

	/* Of the loans, so many have reached each stage. None is ahead of the one before it. */
	u32 lent, returned, ended;
	struct rdma_loan loans[RDMA_MAX_LOANS];
	struct rdma_opening openings[RDMA_MAX_LOANS];
	unsigned int openings_used;	/* none from here on ever was */
	bool has_windows;
	unsigned int spare_windows;
	struct ibv_mw *windows[RDMA_MAX_LOANS];

	unsigned int chained;		/* work requests that are not yet posted */
	struct ibv_send_wr chain[RDMA_CHAIN];
	struct ibv_sge sges[RDMA_CHAIN];
};

/* rdma_loans.c */
int rdma_lend(struct rdma_connection *connection, const struct transfer *transfer,
	      struct bundle_item *item);
int rdma_return_loans(struct endpoint *endpoint, u32 reads_done);
void rdma_windows_closed(struct endpoint *endpoint, u32 end);
void rdma_cancel_loans(struct endpoint *endpoint);
int rdma_register_buffer(struct endpoint *endpoint, const struct buffer *buffer);

/* rdma_chain.c */
int rdma_chain(struct rdma_connection *connection, const struct ibv_send_wr *wr);
void rdma_chain_signal(struct rdma_connection *connection, enum rdma_completion kind, u32 count);
int rdma_chain_post(struct rdma_connection *connection);

#endif /* LIB_RDMA_H */
