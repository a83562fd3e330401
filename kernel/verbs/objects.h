/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The verbs device lets programs use the iWARP engine through libibverbs. It speaks the
 * user ABI of siw, so the stock siw provider (the library's driver for it) works
 * unchanged. A program posts work requests to rings that it shares with the kernel. The
 * engine takes them from there by callbacks, and completions go back through another ring.
 * A memory region is an rkey for a contigfs file or for pinned pages.
 *
 * "The core" is the kernel's RDMA core, with its connection manager. It allocates and
 * frees most of the objects below, and keeps each alive while another depends on it.
 *
 * Lock order: verbs_qp.lock, then verbs_srq.lock or verbs_cq.lock. All three are taken in
 * process context only.
 */
#ifndef FLASHNET_VERBS_OBJECTS_H
#define FLASHNET_VERBS_OBJECTS_H

#include <rdma/ib_verbs.h>
#include <rdma/iw_cm.h>
#include <rdma/siw-abi.h>

#include "iwarp.h"
#include "ring.h"

#define VERBS_PORT		1
#define VERBS_MAX_WR		(1 << 15)
#define VERBS_MAX_CQE		(1 << 20)
#define VERBS_MAX_READ_DEPTH	128
#define VERBS_MAX_QP		(1 << 16)

/* Objects that a device has a limited number of. Queue pairs run out of numbers instead. */
enum verbs_resource {
	VERBS_PD,
	VERBS_MR,
	VERBS_CQ,
	VERBS_SRQ,
	VERBS_NR_RESOURCES,
};

/**
 * struct verbs_device - an RDMA device
 * @ib: the core's part
 * @netdev: held until the removal has finished
 * @netdev_tracker: that reference
 * @gid: the port's only GID
 * @in_use: how many there are of each &enum verbs_resource
 * @qps: queue pairs by number
 * @requests_lock: guards the next two, the requests, and the listeners' queues
 * @requests: connection requests that wait for an answer, by ticket
 * @next_ticket: where to look for a free one
 * @request_expiry: drops the requests that nobody answers
 * @link: in the list of devices; guarded by the RTNL
 * @reported_active: the port's state as last announced; guarded by the RTNL
 * @removing: @removal_work has been queued
 * @registration_over: ib_register_device() has returned
 * @removal_work: unregisters and releases the device
 */
struct verbs_device {
	struct ib_device ib;
	struct net_device *netdev;
	netdevice_tracker netdev_tracker;
	union ib_gid gid;
	atomic_t in_use[VERBS_NR_RESOURCES];
	struct xarray qps;

	struct mutex requests_lock;	/* see above */
	struct xarray requests;
	u32 next_ticket;
	struct delayed_work request_expiry;

	struct list_head link;
	bool reported_active;
	atomic_t removing;
	struct completion registration_over;
	struct work_struct removal_work;
};

/**
 * struct verbs_listener - a listener. The device's requests_lock guards all after @offer_work.
 * @cm_id: the core's part
 * @iwarp: the engine's listener
 * @backlog: how many requests the core will take for certain
 * @offer_work: passes requests on to the core
 * @waiting: requests that the core has yet to get, oldest first
 * @offered: those that it has, until they are answered
 * @nr_offered: counts those, over all listeners that share the program's backlog
 * @own_offers: what @nr_offered points to, if no other listener shares it
 * @last_offer: when the core last got a request, in jiffies
 */
struct verbs_listener {
	struct iw_cm_id *cm_id;
	struct iwarp_listener *iwarp;
	int backlog;
	struct delayed_work offer_work;
	struct list_head waiting;
	struct list_head offered;
	atomic_t *nr_offered;
	atomic_t own_offers;
	unsigned long last_offer;
};

struct verbs_context {
	struct ib_ucontext ib;
	atomic_t abandoned;	/* its program has exited, and all its connections are ending */
};

/* Its address is the engine's domain for its rkeys and connections. */
struct verbs_pd {
	struct ib_pd ib;
};

struct verbs_cq {
	struct ib_cq ib;
	spinlock_t lock;	/* guards the rest */
	struct verbs_ring ring;
	bool overrun;
};

struct verbs_srq {
	struct ib_srq ib;
	spinlock_t lock;	/* guards the rest */
	struct verbs_ring ring;
	u32 limit;
};

/**
 * struct verbs_qp - a queue pair
 * @ib: the core's part
 * @context: the open device that it was made through
 * @owner: the user who made it
 * @signal_all: every send request gets a completion
 * @refs: one for the program, one for @conn, and the connection manager's
 * @released: @refs has reached 0
 * @recv_retry: has the engine look again for a receive request
 * @disconnected: woken when @conn becomes NULL
 * @lock: guards the rest
 * @state: IB_QPS_SQD while an orderly close sends what is left
 * @access: the IB_ACCESS_* rights of the peer; the engine reads it without the lock
 * @destroying: it gets no more completions or events
 * @sq: the send queue
 * @rq: the receive queue, unless that is shared
 * @sends_taken: requests that the engine has taken and not completed
 * @recvs_taken: likewise
 * @recv_deadline: in jiffies; when a SEND stops waiting for a receive request
 * @awaiting_recv: @recv_deadline is set
 * @last_wqe_reported: the program knows that no more is taken from the shared queue
 * @conn: from connect or accept until the engine has closed it
 * @cm_id: gets the events of @conn
 * @initiator: @conn came from connect
 * @handshake_reported: @cm_id has had its first event
 * @established: @cm_id has been told that @conn is up
 * @ird: READs that the peer may have outstanding
 * @ord: READs that we may
 */
struct verbs_qp {
	struct ib_qp ib;
	struct verbs_context *context;
	kuid_t owner;
	bool signal_all;
	refcount_t refs;
	struct completion released;
	struct delayed_work recv_retry;
	wait_queue_head_t disconnected;

	spinlock_t lock;	/* see above */
	enum ib_qp_state state;
	int access;
	bool destroying;
	struct verbs_ring sq;
	struct verbs_ring rq;
	u32 sends_taken;
	u32 recvs_taken;
	unsigned long recv_deadline;
	bool awaiting_recv;
	bool last_wqe_reported;

	struct iwarp_conn *conn;
	struct iw_cm_id *cm_id;
	bool initiator;
	bool handshake_reported;
	bool established;
	u8 ird;
	u8 ord;
};

#define to_verbs_device(ibdev)	container_of(ibdev, struct verbs_device, ib)
#define to_verbs_cq(ibcq)	container_of(ibcq, struct verbs_cq, ib)
#define to_verbs_srq(ibsrq)	container_of(ibsrq, struct verbs_srq, ib)
#define to_verbs_qp(ibqp)	container_of(ibqp, struct verbs_qp, ib)

/* The files, from the top down. Each calls only those after it. */

/* device.c */
extern struct workqueue_struct *verbs_workqueue;

/* rival.c */
int verbs_rivals_init(void);
void verbs_rivals_exit(void);
int verbs_rivals_check(struct net_device *netdev);
void verbs_rivals_review(void);

/* ops.c */
extern const struct ib_device_ops verbs_device_ops;
bool verbs_port_is_active(const struct verbs_device *dev);

/* listen.c */
int verbs_listen_start(struct iw_cm_id *cm_id, int backlog);
int verbs_listen_stop(struct iw_cm_id *cm_id);

/* connect.c */
struct ib_qp *verbs_cm_get_qp(struct ib_device *ibdev, int number);
void verbs_cm_hold_qp(struct ib_qp *ibqp);
void verbs_cm_put_qp(struct ib_qp *ibqp);
void verbs_cm_describe(struct iw_cm_event *event, struct iwarp_conn *conn,
		       const struct iwarp_hello *hello);
int verbs_cm_connect(struct iw_cm_id *cm_id, struct iw_cm_conn_param *param);
int verbs_cm_accept(struct iw_cm_id *cm_id, struct iw_cm_conn_param *param);
int verbs_cm_reject(struct iw_cm_id *cm_id, const void *private_data, u8 private_len);

/* request.c */
void verbs_requests_init(struct verbs_device *dev);
void verbs_requests_destroy(struct verbs_device *dev);
void verbs_requests_open(struct verbs_listener *listener);
void verbs_requests_close(struct verbs_listener *listener);
int verbs_request_add(struct verbs_listener *listener, struct iwarp_conn *conn,
		      const struct iw_cm_event *event);
struct iwarp_conn *verbs_request_take(struct iw_cm_id *cm_id);
bool verbs_request_retry(struct iw_cm_id *cm_id);

/* qp.c */
int verbs_qp_create(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int verbs_qp_destroy(struct ib_qp *ibqp, struct ib_udata *udata);
int verbs_qp_modify(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int verbs_qp_query(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init);
struct verbs_qp *verbs_qp_get(struct verbs_device *dev, u32 number);
void verbs_qp_put(struct verbs_qp *qp);
void verbs_qps_abandon(struct verbs_device *dev, const struct verbs_context *context);

/* work.c */
int verbs_work_doorbell(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr);
bool verbs_work_next_send(void *context, struct iwarp_work *work);
void verbs_work_send_done(void *context, const struct iwarp_work *work, enum iwarp_status status);
int verbs_work_next_recv(void *context, struct iwarp_work *work);
void verbs_work_recv_done(void *context, const struct iwarp_work *work, enum iwarp_status status);
void verbs_work_retry_recv(struct work_struct *retry);
void verbs_work_flush(struct verbs_qp *qp);
void verbs_work_discard(struct verbs_qp *qp);
void verbs_qp_report(struct verbs_qp *qp, enum ib_event_type type);
void verbs_qp_fail(struct verbs_qp *qp);

/* cq.c */
int verbs_cq_create(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		    struct uverbs_attr_bundle *attrs);
int verbs_cq_destroy(struct ib_cq *ibcq, struct ib_udata *udata);
bool verbs_cq_add(struct verbs_cq *cq, const struct siw_cqe *completion, bool solicited);

/* srq.c */
int verbs_srq_create(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int verbs_srq_destroy(struct ib_srq *ibsrq, struct ib_udata *udata);
int verbs_srq_modify(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata);
int verbs_srq_query(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
bool verbs_srq_take(struct verbs_srq *srq, struct siw_rqe *copy);

/* mr.c */
struct ib_mr *verbs_mr_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				COMPAT_REG_MR_PARAMETERS(struct ib_udata *udata));
int verbs_mr_deregister(struct ib_mr *ibmr, struct ib_udata *udata);

/* pinned.c */
struct region *verbs_pinned_create(struct ib_device *ibdev, u64 start, u64 length, int access);

/* resource.c */
extern const int verbs_resource_limits[VERBS_NR_RESOURCES];
int verbs_resource_get(struct ib_device *ibdev, enum verbs_resource resource);
void verbs_resource_put(struct ib_device *ibdev, enum verbs_resource resource);
int verbs_respond(struct ib_udata *udata, void *response, size_t size);

/* address.c */
bool verbs_address_is_loopback(const struct sockaddr_storage *address);
bool verbs_address_is_any(const struct sockaddr_storage *address);

#endif /* FLASHNET_VERBS_OBJECTS_H */
