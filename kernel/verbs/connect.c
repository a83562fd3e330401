// SPDX-License-Identifier: GPL-2.0-only
/*
 * Joins a queue pair to a connection, and tells the connection manager of it.
 *
 * Once connect or accept has succeeded, the manager waits for a first event,
 * and holds the queue pair until a last one. It takes no other sequence than:
 *
 *	connect:  CONNECT_REPLY with an error
 *	connect:  CONNECT_REPLY, CLOSE
 *	accept:   ESTABLISHED, CLOSE
 */
#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <net/ipv6.h>

#include "objects.h"

static bool verbs_crc = true;
module_param(verbs_crc, bool, 0644);
MODULE_PARM_DESC(verbs_crc, "Ask for MPA CRCs on new connections of RDMA devices (default: Y)");

/*
 * The core passes on any queue pair number that a program names, so check its owner here.
 * Take the reference here too: the core would ask for it only after the lookup, when the
 * queue pair could be gone.
 */
struct ib_qp *verbs_cm_get_qp(struct ib_device *ibdev, int number)
{
	struct verbs_qp *qp = verbs_qp_get(to_verbs_device(ibdev), number);

	if (!qp)
		return NULL;
	if (uid_eq(qp->owner, current_euid()) || same_thread_group(qp->ib.res.task, current))
		return &qp->ib;

	verbs_qp_put(qp);
	return NULL;
}

/* The core calls this after verbs_cm_get_qp(), which has taken the reference already. */
void verbs_cm_hold_qp(struct ib_qp *ibqp)
{
}

void verbs_cm_put_qp(struct ib_qp *ibqp)
{
	verbs_qp_put(to_verbs_qp(ibqp));
}

/* The core finds no interface for an IPv4 address in IPv6 form. */
static void copy_address(struct sockaddr_storage *to, const struct sockaddr_storage *from)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)from;

	if (from->ss_family == AF_INET6 && ipv6_addr_v4mapped(&v6->sin6_addr))
		*(struct sockaddr_in *)to = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = v6->sin6_port,
			.sin_addr.s_addr = v6->sin6_addr.s6_addr32[3],
		};
	else
		*to = *from;
}

void verbs_cm_describe(struct iw_cm_event *event, struct iwarp_conn *conn,
		       const struct iwarp_hello *hello)
{
	copy_address(&event->local_addr, &iwarp_conn_peer(conn)->local);
	copy_address(&event->remote_addr, &iwarp_conn_peer(conn)->remote);
	if (!hello)
		return;

	/* Programs get these as their own initiator depth and responder resources. */
	event->ird = min_t(u16, hello->ird, VERBS_MAX_READ_DEPTH);
	event->ord = min_t(u16, hello->ord, VERBS_MAX_READ_DEPTH);

	/* The core copies private data for these events only. */
	if (event->event != IW_CM_EVENT_ESTABLISHED && hello->private_len) {
		event->private_data = (void *)hello->private_data;
		event->private_data_len = min_t(u16, hello->private_len, U8_MAX);
	}
}

/* Returns false if the manager was told of a failure. */
static bool report_handshake(struct verbs_qp *qp, int status, const struct iwarp_hello *hello)
{
	struct iw_cm_event event = {
		.event = qp->initiator ? IW_CM_EVENT_CONNECT_REPLY : IW_CM_EVENT_ESTABLISHED,
		.status = qp->initiator ? status : 0,
	};

	lockdep_assert_held(&qp->lock);
	verbs_cm_describe(&event, qp->conn, hello);
	/* The program must see the port that it asked for, not the one that this is mapped to. */
	if (qp->initiator)
		copy_address(&event.remote_addr, &qp->cm_id->remote_addr);
	if (qp->cm_id->event_handler(qp->cm_id, &event)) {
		/* The event itself is preallocated: it is the private data that found no memory. */
		event.private_data_len = 0;
		event.status = event.status ?: -ENOMEM;
		qp->cm_id->event_handler(qp->cm_id, &event);
	}
	return !event.status;
}

static void conn_established(void *context, const struct iwarp_hello *hello)
{
	struct verbs_qp *qp = context;
	struct iwarp_conn_info info;

	spin_lock(&qp->lock);
	iwarp_conn_query(qp->conn, &info);
	qp->ird = min_t(u16, info.ird, VERBS_MAX_READ_DEPTH);
	qp->ord = min_t(u16, info.ord, VERBS_MAX_READ_DEPTH);

	qp->handshake_reported = true;
	qp->established = report_handshake(qp, 0, hello);
	if (!qp->established) {
		verbs_qp_fail(qp);
	} else if (qp->state != IB_QPS_ERR) {
		qp->state = IB_QPS_RTS;
		iwarp_conn_kick(qp->conn);
	}
	spin_unlock(&qp->lock);
}

static bool conn_allows(void *context, unsigned int right)
{
	struct verbs_qp *qp = context;

	return READ_ONCE(qp->access) &
	       (right == RKEY_REMOTE_READ ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE);
}

static enum ib_event_type failure_event(const struct iwarp_end *end)
{
	if (end->cause != IWARP_END_TERMINATE_SENT || end->opcode == IWARP_OP_NONE)
		return IB_EVENT_QP_FATAL;

	switch (end->error) {
	case -ENOKEY:
	case -EACCES:
	case -ERANGE:
	case -EOPNOTSUPP:
		return IB_EVENT_QP_ACCESS_ERR;
	case -ENOBUFS:
	case -EMSGSIZE:
	case -EPROTO:
		return IB_EVENT_QP_REQ_ERR;
	default:
		return IB_EVENT_QP_FATAL;
	}
}

static void conn_ending(void *context, const struct iwarp_end *end)
{
	struct verbs_qp *qp = context;

	spin_lock(&qp->lock);
	if (end->error && qp->established && !qp->destroying)
		verbs_qp_report(qp, failure_event(end));
	qp->state = IB_QPS_ERR;
	verbs_work_flush(qp);
	spin_unlock(&qp->lock);
}

static void qp_detach(struct verbs_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	qp->cm_id->rem_ref(qp->cm_id);
	qp->cm_id = NULL;
	iwarp_conn_put(qp->conn);
	WRITE_ONCE(qp->conn, NULL);
	qp->established = false;
	wake_up_all(&qp->disconnected);
}

static void conn_closed(void *context, const struct iwarp_end *end)
{
	struct iw_cm_event close = { .event = IW_CM_EVENT_CLOSE };
	struct verbs_qp *qp = context;

	spin_lock(&qp->lock);
	qp->state = IB_QPS_ERR;
	verbs_work_flush(qp);

	if (end->cause == IWARP_END_REJECTED)
		report_handshake(qp, -ECONNREFUSED, &end->hello);
	else if (!qp->handshake_reported)
		qp->established = report_handshake(qp, end->error ?: -ECONNABORTED, NULL);

	if (qp->established) {
		close.status = end->error ? -ECONNRESET : 0;
		qp->cm_id->event_handler(qp->cm_id, &close);
	}

	qp_detach(qp);
	spin_unlock(&qp->lock);
	verbs_qp_put(qp);
}

static const struct iwarp_conn_ops conn_ops = {
	.established = conn_established,
	.next_send = verbs_work_next_send,
	.send_done = verbs_work_send_done,
	.next_recv = verbs_work_next_recv,
	.recv_done = verbs_work_recv_done,
	.allows = conn_allows,
	.ending = conn_ending,
	.closed = conn_closed,
};

static int qp_attach(struct verbs_qp *qp, struct iw_cm_id *cm_id, struct iwarp_conn *conn,
		     bool initiator)
{
	lockdep_assert_held(&qp->lock);
	if (qp->conn)
		return -EISCONN;
	if (qp->state == IB_QPS_ERR)
		return -EINVAL;

	iwarp_conn_get(conn);
	cm_id->add_ref(cm_id);
	WRITE_ONCE(qp->conn, conn);
	qp->cm_id = cm_id;
	qp->initiator = initiator;
	qp->handshake_reported = false;
	qp->awaiting_recv = false;
	return 0;
}

/* On success the connection has a reference to the queue pair, which conn_closed() drops. */
static int handshake_start(struct iw_cm_id *cm_id, const struct iw_cm_conn_param *param,
			   struct iwarp_conn *conn, bool initiator)
{
	struct iwarp_conn_attr attr = {
		.ops = &conn_ops,
		.private_data = param->private_data,
		.private_len = param->private_data_len,
		.ord = param->ord,
		.crc = READ_ONCE(verbs_crc),
		.tos = cm_id->tos_set ? cm_id->tos : 0,
	};
	struct verbs_qp *qp;
	struct ib_qp *ibqp;
	int err;

	if (param->ird > VERBS_MAX_READ_DEPTH || param->ord > VERBS_MAX_READ_DEPTH)
		return -EINVAL;
	/* siw sends as many READs as the next power of two. */
	attr.ird = param->ird ? roundup_pow_of_two(param->ird) : 0;

	ibqp = verbs_cm_get_qp(cm_id->device, param->qpn);
	if (!ibqp)
		return -EINVAL;
	qp = to_verbs_qp(ibqp);
	attr.context = qp;
	attr.domain = ibqp->pd;

	spin_lock(&qp->lock);
	err = qp_attach(qp, cm_id, conn, initiator);
	spin_unlock(&qp->lock);
	if (!err) {
		err = initiator ? iwarp_connect(conn, &attr) : iwarp_accept(conn, &attr);
		if (!err)
			return 0;

		spin_lock(&qp->lock);
		qp_detach(qp);
		spin_unlock(&qp->lock);
	}
	verbs_qp_put(qp);
	return err;
}

static struct iwarp_conn *conn_create(struct iw_cm_id *cm_id)
{
	struct net *net = dev_net(to_verbs_device(cm_id->device)->netdev);
	/* An adapter may listen on another port than its program, which iwpmd then finds out. */
	const struct sockaddr_storage *remote = &cm_id->m_remote_addr;
	struct sockaddr_storage local = cm_id->local_addr;
	struct iwarp_conn *conn;

	/* For loopback the core picks any device, even one of another namespace. */
	if (verbs_address_is_loopback(&cm_id->remote_addr) ||
	    verbs_address_is_any(&cm_id->remote_addr))
		return iwarp_conn_create(current->nsproxy->net_ns, NULL, &cm_id->remote_addr);

	conn = iwarp_conn_create(net, &local, remote);
	if (conn != ERR_PTR(-EADDRINUSE))
		return conn;

	/*
	 * The core picked the port without asking TCP, so let TCP pick another. The port
	 * has the same offset in IPv4 and IPv6 addresses.
	 */
	((struct sockaddr_in *)&local)->sin_port = 0;
	return iwarp_conn_create(net, &local, remote);
}

int verbs_cm_connect(struct iw_cm_id *cm_id, struct iw_cm_conn_param *param)
{
	struct iwarp_conn *conn = conn_create(cm_id);
	int err;

	if (IS_ERR(conn))
		return PTR_ERR(conn);

	err = handshake_start(cm_id, param, conn, true);
	iwarp_conn_put(conn);
	return err;
}

int verbs_cm_accept(struct iw_cm_id *cm_id, struct iw_cm_conn_param *param)
{
	struct iwarp_conn *conn = verbs_request_take(cm_id);
	int err;

	if (!conn)
		return -ETIMEDOUT;

	/*
	 * The core does not reject a request whose accept has failed. After a mere reset, the
	 * peer would ask again in MPA revision 1, and the program would get a second request.
	 */
	err = handshake_start(cm_id, param, conn, false);
	if (err)
		iwarp_reject(conn, NULL, 0);
	iwarp_conn_put(conn);
	return err;
}

int verbs_cm_reject(struct iw_cm_id *cm_id, const void *private_data, u8 private_len)
{
	struct iwarp_conn *conn;
	int err;

	/* A rejection from a work item is the core refusing the request, not the program. */
	if (current_work() && verbs_request_retry(cm_id))
		return 0;

	conn = verbs_request_take(cm_id);
	if (!conn)
		return -ETIMEDOUT;

	err = iwarp_reject(conn, private_data, private_len);
	iwarp_conn_put(conn);
	return err;
}
