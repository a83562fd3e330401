/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host gives streams their sockets, threads and pages, and runs the MPA handshake that
 * comes before a stream.
 *
 * There is one worker thread for each CPU that is online and not isolated. A connection
 * belongs to one worker at a time, which alone touches its socket and its stream, and in
 * the end frees it. Everybody else (TCP, storage, timers, the connection's user) only sets
 * event bits on it, which queues it on its worker. The worker then gives it a turn, in
 * which it handles those events. So the data path needs no lock but the socket's.
 */
#ifndef FLASHNET_IWARP_HOST_H
#define FLASHNET_IWARP_HOST_H

#include <linux/timer.h>
#include <net/sock.h>

#include "buffers.h"
#include "tls_server.h"
#include "../stream/stream.h"

/* Kernel TLS does not tell when it has memory again, or has passed its last record on to TCP. */
#define IWARP_TLS_RETRY_MS	20

enum iwarp_event {
	IWARP_EVENT_QUEUED	= BIT(0),	/* it is on its worker's list */
	IWARP_EVENT_READABLE	= BIT(1),
	IWARP_EVENT_WRITABLE	= BIT(2),
	IWARP_EVENT_KICK	= BIT(3),
	IWARP_EVENT_SYNCED	= BIT(4),
	IWARP_EVENT_START	= BIT(5),	/* by connect or accept */
	IWARP_EVENT_REJECT	= BIT(6),
	IWARP_EVENT_CLOSE	= BIT(7),
	IWARP_EVENT_ABORT	= BIT(8),
	IWARP_EVENT_TIMER	= BIT(9),
	IWARP_EVENT_EVICT	= BIT(10),	/* by kernel/peer */
	IWARP_EVENT_RELEASED	= BIT(11),	/* the user's last reference is gone */
	IWARP_EVENT_MOVE	= BIT(12),	/* another worker may suit it better now */
};

/* What the socket is doing. The stream can outlast it, while storage finishes. */
enum iwarp_phase {
	IWARP_PHASE_UNCONNECTED,
	IWARP_PHASE_CONNECTING,
	IWARP_PHASE_AWAITING_REPLY,
	IWARP_PHASE_AWAITING_BYTE,	/* the first, which tells TLS from MPA */
	IWARP_PHASE_AWAITING_TLS,
	IWARP_PHASE_AWAITING_REQUEST,
	IWARP_PHASE_AWAITING_USER,
	IWARP_PHASE_STREAMING,
	IWARP_PHASE_LINGERING,		/* our FIN is queued */
	IWARP_PHASE_GONE,
};

/**
 * struct iwarp_worker - a thread that runs connections
 * @runnable: connections with events, newest first
 * @task: the thread
 * @cpu: the CPU that it is for
 * @nr_conns: how many belong to it; guarded by assign_lock
 * @started: the thread has begun to run
 * @idle_timer: has the thread drain @buffers once it is no longer used
 * @idle_check_due: set by that timer
 * @saturated: it ran nearly all the time between the last two checks
 * @busy: there was a turn since the last check; the thread's own, like the rest
 * @polls: poll_us is set, and only one connection has events
 * @napi_id: the receive queue to poll: the one that was read from last
 * @last_cpu: where it ran last, which is @cpu unless its affinity was changed
 * @checked_ns: the time of the last check
 * @runtime_ns: the thread's CPU time by then
 * @buffers: the pages and chunks that it keeps for reuse
 */
struct iwarp_worker {
	struct llist_head runnable;
	struct task_struct *task;
	int cpu;
	unsigned int nr_conns;
	struct completion started;
	struct timer_list idle_timer;
	bool idle_check_due;
	bool saturated;

	bool busy ____cacheline_aligned;
	bool polls;
	unsigned int napi_id;
	int last_cpu;
	u64 checked_ns;
	u64 runtime_ns;
	struct iwarp_buffers buffers;
};

struct iwarp_socket_callbacks {
	void (*data_ready)(struct sock *sk);
	void (*write_space)(struct sock *sk);
	void (*state_change)(struct sock *sk);
	void (*error_report)(struct sock *sk);
};

/**
 * struct iwarp_conn - a connection. Only its worker writes the fields from @phase on.
 * @events: &enum iwarp_event
 * @run_link: in the worker's list while IWARP_EVENT_QUEUED is set
 * @worker: changes only while the connection is off its list with IWARP_EVENT_QUEUED set
 * @assigned: in the list of all connections; guarded by assign_lock
 * @users: references; the last one signals IWARP_EVENT_RELEASED
 * @attr: filled in by the user, who then signals IWARP_EVENT_START or _REJECT
 * @private_data: what @attr points to
 * @created_ns: never changes
 * @peer: the part that all transports have
 * @phase: see &enum iwarp_phase
 * @readable: the socket may have data, or news of its state
 * @streaming: @stream has not finished
 * @has_deadline: @deadline is set
 * @owes_closed: the user waits for the closed() callback
 * @released: IWARP_EVENT_RELEASED was seen
 * @fell_back: the responder has refused MPA revision 2, and we are trying revision 1
 * @send_error: why sending failed, kept until all that arrived has been read
 * @socket: NULL in IWARP_PHASE_GONE
 * @stream: from the end of the handshake. Others may read it, for statistics.
 * @listener: a reference, until the request has been passed on
 * @tls: in IWARP_PHASE_AWAITING_TLS
 * @tls_bytes: how many the TLS keys have encrypted and decrypted
 * @deadline: in jiffies; for the handshake, and later for the ending
 * @request_sent: in jiffies; when our MPA request left
 * @timer: fires at @deadline, and when a responder has waited long enough for the first FPDU
 * @review_timer: see iwarp_host_review_in(); it outlasts @socket
 * @pause_timer: see iwarp_host_pause(); likewise
 * @place_job: runs iwarp_place_run()
 * @saved: the socket's own callbacks
 * @end: why it ended, if it never had a stream
 * @mpa: the peer's MPA frame, decoded
 * @frame_len: bytes of @frame so far
 * @frame: that frame as it came
 * @rcu: sockets and storage signal under the RCU read lock
 */
struct iwarp_conn {
	atomic_t events;
	struct llist_node run_link;
	struct iwarp_worker *worker;
	struct list_head assigned;
	refcount_t users;
	struct iwarp_conn_attr attr;
	u8 private_data[IWARP_MAX_PRIVATE_DATA];

	u64 created_ns;
	struct peer_conn peer;

	enum iwarp_phase phase;
	bool readable;
	bool streaming;
	bool has_deadline;
	bool owes_closed;
	bool released;
	bool fell_back;
	int send_error;
	struct socket *socket;
	struct iwarp_stream *stream;
	struct iwarp_listener *listener;
	struct tls_server *tls;
	u64 tls_bytes;
	unsigned long deadline;
	unsigned long request_sent;
	struct timer_list timer;
	struct timer_list review_timer;
	struct timer_list pause_timer;
	struct work_struct place_job;
	struct iwarp_socket_callbacks saved;
	struct iwarp_end end;
	struct iwarp_mpa mpa;
	u16 frame_len;
	u8 frame[IWARP_MPA_MAX_FRAME];
	struct rcu_head rcu;
};

/**
 * struct iwarp_listener - a listening socket
 * @refs: one for the user, and one for each connection that has yet to make its request
 * @attr: a copy of the user's, which points to the next two
 * @address: where it listens
 * @busy_data: see &struct iwarp_listen_attr
 * @socket: gone once the listener is closed
 * @data_ready: the socket's own callback
 * @accept_work: empties the socket's queue
 * @lock: guards @closed, and is held for reading during request()
 * @closed: request() is not called any more
 */
struct iwarp_listener {
	refcount_t refs;
	struct iwarp_listen_attr attr;
	struct sockaddr_storage address;
	u8 busy_data[IWARP_MAX_PRIVATE_DATA];
	struct socket *socket;
	void (*data_ready)(struct sock *sk);
	struct delayed_work accept_work;
	struct rw_semaphore lock;
	bool closed;
};

/* How long an ending connection has to send what it owes, and to exchange FINs. */
#define IWARP_ENDING_TIME	(5 * HZ)

/* The files, from the top down. Each calls only those after it. */

/* engine.c starts and stops the engine, and listener.c accepts sockets. */
extern struct workqueue_struct *iwarp_accept_queue;

/* create.c */
extern const struct peer_conn_ops iwarp_peer_ops;

void iwarp_conn_adopt(struct socket *socket, struct iwarp_listener *listener);

/* cpus.c */
extern struct workqueue_struct *iwarp_cpus_queue;
extern struct work_struct iwarp_cpus_review;

int iwarp_workers_init(void);
void iwarp_workers_exit(void);

/* Has cpus.c look for changes that the kernel does not announce. */
static inline void iwarp_cpus_review_soon(void)
{
	queue_work(iwarp_cpus_queue, &iwarp_cpus_review);
}

/* worker.c */
struct iwarp_worker *iwarp_worker_start(int cpu, const struct cpumask *usable);
void iwarp_worker_stop(struct iwarp_worker *worker);
void iwarp_worker_free(struct iwarp_worker *worker);

/* assign.c */
DECLARE_PER_CPU(struct iwarp_worker *, iwarp_workers);

void iwarp_worker_join(struct iwarp_conn *conn);
bool iwarp_worker_hand_on(struct iwarp_conn *conn);
void iwarp_worker_leave(struct iwarp_conn *conn);
void iwarp_assign_to(const struct cpumask *cpus);
void iwarp_assign_await_none(void);

/* turn.c */
void iwarp_turn_begin(struct iwarp_conn *conn, u64 now_ns);
bool iwarp_turn_end(struct iwarp_conn *conn, u64 now_ns);

/* handshake.c */
void iwarp_handshake_start(struct iwarp_conn *conn);
void iwarp_handshake_reject(struct iwarp_conn *conn, const void *private_data, u16 private_len);
void iwarp_handshake_advance(struct iwarp_conn *conn);

/* input.c */
int iwarp_socket_receive(struct iwarp_conn *conn);

/* ending.c */
void iwarp_conn_set_deadline(struct iwarp_conn *conn, unsigned long timeout);
void iwarp_conn_linger(struct iwarp_conn *conn);
void iwarp_conn_reset(struct iwarp_conn *conn, enum iwarp_end_cause cause, int error);
void iwarp_conn_free(struct iwarp_conn *conn);

/* offer.c */
bool iwarp_listener_offer(struct iwarp_listener *listener, struct iwarp_conn *conn);
void iwarp_listener_get(struct iwarp_listener *listener);
void iwarp_listener_put(struct iwarp_listener *listener);

/*
 * The files above call the stream. Those below do not, and supply what it needs
 * (stream/needs.h), such as output.c, and the calls of a connection's user (conn.c).
 */

/* socket.c */
int iwarp_socket_create(struct net *net, sa_family_t family, struct socket **socket);
int iwarp_socket_bind(struct socket *socket, const struct sockaddr_storage *address);
void iwarp_socket_set_tos(struct socket *socket, u8 tos);
void iwarp_socket_discard(struct socket *socket);
void iwarp_socket_attach(struct iwarp_conn *conn);
void iwarp_socket_release(struct iwarp_conn *conn);
int iwarp_socket_connect(struct iwarp_conn *conn);
int iwarp_socket_reconnect(struct iwarp_conn *conn);
void iwarp_socket_send_fin(struct iwarp_conn *conn);
bool iwarp_socket_wear_keys(struct iwarp_conn *conn, size_t bytes);
int iwarp_socket_error(struct iwarp_conn *conn);
u64 iwarp_socket_received(struct iwarp_conn *conn);

/* signal.c */
void iwarp_signal(struct iwarp_conn *conn, unsigned int events);
void iwarp_conn_enqueue(struct iwarp_conn *conn);

#endif /* FLASHNET_IWARP_HOST_H */
