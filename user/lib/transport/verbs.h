/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The verbs transport: one queue pair on any iWARP device, through librdmacm. */
#ifndef LIB_VERBS_H
#define LIB_VERBS_H

#include <sys/queue.h>

#include "../error.h"
#include "rdma_core.h"
#include "transport.h"
#include "uapi/flashnet_wire.h"

#define VERBS_QUEUE_DEPTH	256
/*
 * Half of the receives are for replies, and half for notices. More notices than that, between two
 * polls, end the connection. That heals itself: reopening a file tells the library its size.
 */
#define VERBS_RECEIVES		(2 * TRANSPORT_MAX_MESSAGES)
#define VERBS_RECEIVES_SIZE	((size_t)VERBS_RECEIVES * FLASHNET_MAX_REPLY)

/* A work request, from when it is queued until it, or a later one, completes. */
struct verbs_request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	struct cursor memory;	/* where a READ's bytes go from @bounced */
	u8 *bounced;		/* NULL if the device uses the caller's memory itself */
	u64 bounce_end;		/* its completion frees the bounce ring up to here */
};

struct verbs_buffer {
	LIST_ENTRY(verbs_buffer) entry;
	struct ibv_mr *mr;
};

struct verbs_connection {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	bool established;
	u8 private_data[FLASHNET_MAX_PRIVATE];
	u8 private_length;

	/* The receive buffers, then a ring through which unregistered memory is copied. */
	u8 *memory;
	struct ibv_mr *receives_mr, *bounce_mr;
	size_t bounce_size;
	u64 bounce_head, bounce_tail;		/* total bytes taken, and given back */
	LIST_HEAD(, verbs_buffer) buffers;

	u64 queued, posted, completed;		/* running counts of requests */
	struct verbs_request requests[VERBS_QUEUE_DEPTH];
};

/* verbs_queue.c */
int verbs_watch(struct endpoint *endpoint, int fd);
int verbs_queue_create(struct endpoint *endpoint);
void verbs_queue_destroy(struct endpoint *endpoint);
int verbs_queue_poll(struct endpoint *endpoint);
int verbs_read(struct endpoint *endpoint, const struct transfer *transfer);
int verbs_write(struct endpoint *endpoint, const struct transfer *transfer);
int verbs_send(struct endpoint *endpoint, const void *message, size_t length);
int verbs_flush(struct endpoint *endpoint);
int verbs_register_buffer(struct endpoint *endpoint, void *start, size_t length);
void verbs_unregister_buffer(struct endpoint *endpoint, void *start);

#endif /* LIB_VERBS_H */
