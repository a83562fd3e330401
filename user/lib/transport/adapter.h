/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the transports "verbs" and "rdma" share: one queue pair on an RDMA adapter, made through
 * librdmacm, with its receives and its registered memory. Each describes itself by an adapter_kind,
 * and posts its own work requests.
 */
#ifndef LIB_ADAPTER_H
#define LIB_ADAPTER_H

#include <sys/queue.h>

#include "../error.h"
#include "rdma_core.h"
#include "transport.h"
#include "uapi/flashnet_wire.h"

/* A work request's id may have any bit but this. */
#define ADAPTER_RECEIVE_ID	BIT_ULL(63)

struct adapter_kind {
	size_t state_size;		/* of a structure that starts with a struct adapter */
	const char *no_device;		/* the error message, if no adapter leads to the node */
	const char *no_listener;	/* and the one for a refusal without a reason, or NULL */
	unsigned int send_depth;
	unsigned int receives;
	size_t receive_size;
	size_t outbox_size;
	unsigned int bounce_access;
	/* Optional: refuses the adapter that the kernel has picked, before a route is sought. */
	int (*check_device)(const struct rdma_cm_id *id);
	/* Fills in the read depths, or refuses the adapter. It has no queue pair yet. */
	int (*negotiate)(struct endpoint *endpoint, const struct ibv_device_attr *limits,
			 struct rdma_conn_param *parameters);
	int (*received)(struct endpoint *endpoint, const void *data, size_t length);
	int (*completed)(struct endpoint *endpoint, u64 id);
	/* Optional: frees what it has made with the adapter. The queue pair is destroyed next. */
	void (*closing)(struct endpoint *endpoint);
};

struct adapter_buffer {
	LIST_ENTRY(adapter_buffer) entry;
	struct ibv_mr *mr;
};

struct adapter {
	const struct adapter_kind *kind;
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_context *device;		/* see adapter_queue_create() */
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	bool established;
	unsigned int retries;			/* after refusals as stale */
	struct sockaddr_storage address;
	bool raises_sigpipe;
	u8 private_data[FLASHNET_MAX_PRIVATE];
	u8 private_length;

	/* A ring through which unregistered memory is copied, the outbox, and the receives. */
	u8 *memory;
	u8 *outbox;				/* for what the transport SENDs */
	struct ibv_mr *bounce_mr;
	struct ibv_mr *local_mr;		/* of the rest, which the node cannot reach */
	size_t bounce_size;
	u64 bounce_head, bounce_tail;		/* total bytes taken, and given back */
	LIST_HEAD(, adapter_buffer) buffers;
};

/* adapter.c */
int adapter_connect(struct endpoint *endpoint, const struct adapter_kind *kind,
		    const struct sockaddr *address, socklen_t size, const void *private_data,
		    size_t length);
void adapter_close(struct endpoint *endpoint);
void adapter_disown(struct endpoint *endpoint);
int adapter_progress(struct endpoint *endpoint);

/* adapter_queue.c */
int adapter_watch(struct endpoint *endpoint, int fd);
int adapter_queue_create(struct endpoint *endpoint);
int adapter_queue_start(struct adapter *adapter);
void adapter_queue_destroy(struct endpoint *endpoint);
int adapter_queue_poll(struct endpoint *endpoint);
int adapter_post(struct adapter *adapter, struct ibv_send_wr *first);

/* adapter_memory.c */
int adapter_fail_to(const char *action);
int adapter_memory_create(struct adapter *adapter);
void adapter_memory_destroy(struct adapter *adapter);
int adapter_register(struct adapter *adapter, const struct buffer *buffer, unsigned int access);
void adapter_unregister(struct endpoint *endpoint, void *start);
struct ibv_mr *adapter_find_registered(struct adapter *adapter, const struct transfer *transfer,
				       void **start);
u8 *adapter_take_bounce(struct adapter *adapter, size_t length);

/* Frees the ring up to @end, which was its head once. */
static inline void adapter_free_bounce(struct adapter *adapter, u64 end)
{
	adapter->bounce_tail = max(adapter->bounce_tail, end);
}

#endif /* LIB_ADAPTER_H */
