// SPDX-License-Identifier: GPL-2.0-only
/*
 * One handshake. Its owner's thread reads a whole record from the socket, and a work item then
 * takes that to the daemon. The owner sends the answer, and in the end gives the socket its keys.
 * Nothing waits for a client meanwhile, so one that stalls holds only memory, until its connection
 * times out.
 */
#include <linux/kthread.h>
#include <linux/net.h>
#include <linux/sched/mm.h>
#include <linux/unaligned.h>
#include <net/tcp.h>
#include <net/tls_prot.h>

#include "daemon.h"

#define RECORD_HEADER	5
/* Two hellos, Finished, one for compatibility, and some to spare. */
#define MAX_RECORDS	8

enum stage { RECEIVING, WITH_DAEMON, ANSWERED };

struct tls_server {
	struct kref kref;			/* the owner's, and one for each queued work item */
	u64 id;
	struct sockaddr_storage remote;
	peer_find_key_t *find_key;
	struct work_struct consult_work;
	struct work_struct forget_work;

	/* The work item has these during WITH_DAEMON, and the owner otherwise. */
	struct tlsd_message *message;		/* NULL between records */
	u8 header[RECORD_HEADER];
	size_t len;				/* of the record so far, and then of the answer */
	unsigned int nr_records;
	int key_error;
	bool has_key;
	bool is_over;				/* the daemon has forgotten it */
	u8 key_id[PEER_KEY_SIZE];
	struct mm_struct *daemon_memory;	/* from TLSD_DONE on */

	spinlock_t lock;			/* guards the rest */
	enum stage stage;
	struct peer_conn *peer;			/* NULL once the owner has gone */
	void (*wake)(struct peer_conn *peer);
};

/* It is ordered, since the daemon does one thing at a time. */
static struct workqueue_struct *tls_queue;
static atomic64_t last_id, nr_handshakes, nr_failures;

static void server_free(struct kref *kref)
{
	struct tls_server *server = container_of(kref, struct tls_server, kref);

	kvfree_sensitive(server->message, sizeof(*server->message));
	if (server->daemon_memory)
		mmdrop(server->daemon_memory);
	kfree(server);
}

static void fail_with_alert(struct tls_server *server, u8 description)
{
	const u8 alert[] = {
		TLS_RECORD_TYPE_ALERT, TLS_1_2_VERSION_MAJOR, TLS_1_2_VERSION_MINOR, 0, 2,
		TLS_ALERT_LEVEL_FATAL, description,
	};

	server->message->kind = TLSD_FAILED;
	memcpy(server->message->data, alert, sizeof(alert));
	server->len = sizeof(alert);
}

/* Answers TLSD_WANT_KEY. Returns as tlsd_call() does. */
static int tell_key(struct tls_server *server, size_t identity_len)
{
	struct tlsd_message *message = server->message;
	struct peer_key key = {};

	server->key_error = server->find_key(&server->remote, message->data, identity_len, &key);
	server->has_key = !server->key_error;
	memcpy(server->key_id, key.id, sizeof(key.id));
	memcpy(message->data, key.secret, sizeof(key.secret));
	memzero_explicit(&key, sizeof(key));
	message->kind = TLSD_KEY;
	return tlsd_call(message, server->has_key ? PEER_KEY_SIZE : 0, &server->daemon_memory);
}

static void consult_daemon(struct tls_server *server)
{
	struct tlsd_message *message = server->message;
	int len;

	message->handshake = server->id;
	message->kind = server->nr_records++ ? TLSD_NEXT_RECORD : TLSD_RECORD;
	len = tlsd_call(message, server->len, &server->daemon_memory);
	/* The daemon asks once for each hello, so a client cannot keep us searching. */
	if (len >= 0 && message->kind == TLSD_WANT_KEY)
		len = tell_key(server, len);

	server->len = max(len, 0);
	if (len < 0)
		fail_with_alert(server, TLS_ALERT_DESC_INTERNAL_ERROR);
	else if (server->key_error == -EKEYREVOKED)
		fail_with_alert(server, TLS_ALERT_DESC_ACCESS_DENIED);
	else if (server->key_error)
		fail_with_alert(server, TLS_ALERT_DESC_UNKNOWN_PSK_IDENTITY);
	else
		server->is_over = message->kind == TLSD_FAILED;
}

static void run_consult(struct work_struct *work)
{
	struct tls_server *server = container_of(work, struct tls_server, consult_work);

	if (READ_ONCE(server->peer))
		consult_daemon(server);
	spin_lock(&server->lock);
	server->stage = ANSWERED;
	if (server->peer)
		server->wake(server->peer);
	spin_unlock(&server->lock);
	kref_put(&server->kref, server_free);
}

/* The queue is ordered, so run_consult() is done. */
static void run_forget(struct work_struct *work)
{
	struct tls_server *server = container_of(work, struct tls_server, forget_work);

	if (server->nr_records && !server->is_over)
		tlsd_forget(server->id);
	kref_put(&server->kref, server_free);
}

bool tls_server_recognizes(u8 byte)
{
	return byte == TLS_RECORD_TYPE_HANDSHAKE;
}

struct tls_server *tls_server_create(struct peer_conn *peer, peer_find_key_t *find_key,
				     void (*wake)(struct peer_conn *peer))
{
	struct tls_server *server = kzalloc(sizeof(*server), GFP_KERNEL);

	if (!server)
		return NULL;
	kref_init(&server->kref);
	spin_lock_init(&server->lock);
	INIT_WORK(&server->consult_work, run_consult);
	INIT_WORK(&server->forget_work, run_forget);
	server->id = atomic64_inc_return(&last_id);
	server->remote = peer->remote;
	server->find_key = find_key;
	server->peer = peer;
	server->wake = wake;
	return server;
}

void tls_server_destroy(struct tls_server *server)
{
	if (!server)
		return;
	atomic64_inc(server->peer->encrypted ? &nr_handshakes : &nr_failures);
	scoped_guard(spinlock, &server->lock)
		WRITE_ONCE(server->peer, NULL);
	/* The work item takes over the owner's reference. */
	queue_work(tls_queue, &server->forget_work);
}

/* Fills @buffer to @size bytes. Returns 0, -EAGAIN or an error. */
static int receive_up_to(struct tls_server *server, struct socket *socket, u8 *buffer, size_t size)
{
	while (server->len < size) {
		struct kvec vec = { buffer + server->len, size - server->len };
		struct msghdr msg = {};
		int len = kernel_recvmsg(socket, &msg, &vec, 1, vec.iov_len, MSG_DONTWAIT);

		if (len <= 0)
			return len ?: -ECONNRESET;
		server->len += len;
	}
	return 0;
}

/* Reads nothing beyond the record, since what follows the last one is for the kernel to decrypt. */
static int receive_record(struct tls_server *server, struct socket *socket)
{
	int err = receive_up_to(server, socket, server->header, RECORD_HEADER);
	size_t size = RECORD_HEADER + get_unaligned_be16(server->header + RECORD_HEADER - 2);

	if (err)
		return err;
	if (size > TLSD_MAX_DATA || server->nr_records == MAX_RECORDS)
		return -EMSGSIZE;
	if (!server->message) {
		server->message = kvzalloc(sizeof(*server->message), GFP_KERNEL);
		if (!server->message)
			return -ENOMEM;
		memcpy(server->message->data, server->header, RECORD_HEADER);
	}
	return receive_up_to(server, socket, server->message->data, size);
}

/* A new socket has room for the answer, unless TCP is out of memory. */
static int send_answer(struct tls_server *server, struct socket *socket)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct kvec vec = { server->message->data, server->len };

	return !vec.iov_len || kernel_sendmsg(socket, &msg, &vec, 1, vec.iov_len) == vec.iov_len ?
	       0 : -ENOBUFS;
}

/*
 * Kernel TLS is written for keys in user memory. Given a kernel pointer, it trips a warning of
 * FORTIFY_SOURCE in some builds. So it gets them straight from the daemon's memory.
 */
static int install_keys(struct tls_server *server, struct socket *socket)
{
	struct tlsd_keys __user *keys = u64_to_user_ptr(server->message->keys);
	struct mm_struct *memory = server->daemon_memory;
	int err;

	if (!mmget_not_zero(memory))
		return -ESRCH;
	kthread_use_mm(memory);
	err = socket->ops->setsockopt(socket, SOL_TLS, TLS_TX, USER_SOCKPTR(&keys->send),
				      sizeof(keys->send)) ?:
	      socket->ops->setsockopt(socket, SOL_TLS, TLS_RX, USER_SOCKPTR(&keys->receive),
				      sizeof(keys->receive));
	kthread_unuse_mm(memory);
	mmput(memory);
	return err;
}

static int begin_encrypting(struct tls_server *server, struct socket *socket)
{
	char protocol[] = "tls";
	int err;

	if (!server->has_key)
		return -EPROTO;
	err = socket->ops->setsockopt(socket, SOL_TCP, TCP_ULP, KERNEL_SOCKPTR(protocol),
				      sizeof(protocol)) ?: install_keys(server, socket);
	if (err) {
		if (err != -ENOTCONN)
			pr_err_ratelimited("cannot encrypt: the kernel's TLS fails (%pe)\n",
					   ERR_PTR(err));
		return err == -EAGAIN ? -EIO : err;
	}
	memcpy(server->peer->key_id, server->key_id, PEER_KEY_SIZE);
	server->peer->encrypted = true;
	return 0;
}

/* Returns -EAGAIN if another record must come. */
static int take_answer(struct tls_server *server, struct socket *socket)
{
	int err = send_answer(server, socket);

	if (err)
		return err;
	if (server->message->kind == TLSD_DONE)
		return begin_encrypting(server, socket);
	if (server->message->kind != TLSD_GO_ON)
		return -EKEYREJECTED;
	kvfree_sensitive(server->message, sizeof(*server->message));
	server->message = NULL;
	server->len = 0;
	return -EAGAIN;
}

static void set_stage(struct tls_server *server, enum stage stage)
{
	spin_lock(&server->lock);
	server->stage = stage;
	spin_unlock(&server->lock);
}

int tls_server_advance(struct tls_server *server, struct socket *socket)
{
	enum stage stage;
	int err;

	spin_lock(&server->lock);
	stage = server->stage;
	spin_unlock(&server->lock);
	if (stage == WITH_DAEMON)
		return -EAGAIN;
	if (stage == ANSWERED) {
		err = take_answer(server, socket);
		if (err != -EAGAIN)
			return err;
		set_stage(server, RECEIVING);
	}
	err = receive_record(server, socket);
	if (err)
		return err;
	set_stage(server, WITH_DAEMON);
	kref_get(&server->kref);
	queue_work(tls_queue, &server->consult_work);
	return -EAGAIN;
}

void tls_server_report(struct flashnet_node_info *info)
{
	info->tls_handshakes = atomic64_read(&nr_handshakes);
	info->tls_failures = atomic64_read(&nr_failures);
	info->tlsd_error = -tlsd_error();
}

int tls_server_init(void)
{
	tls_queue = alloc_ordered_workqueue("flashnet-tls", 0);
	return tls_queue ? 0 : -ENOMEM;
}

/* Every handshake has been destroyed. */
void tls_server_exit(void)
{
	destroy_workqueue(tls_queue);
	tlsd_stop();
}
