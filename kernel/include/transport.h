/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A transport carries exports over one kind of network. It listens, and hands each client's hello
 * to the export layer, which accepts or rejects the connection. After that the transport passes
 * control messages both ways without reading them, and serves the client's READs and WRITEs by
 * itself, from rkeys (rkey.h). It also counts each connection against the node's limits (peer.h).
 *
 * The export layer calls a transport through &struct transport_ops, and is called back through
 * &struct transport_events. Neither knows more of the other. To add a transport, write its table
 * of operations, and name the table in kernel/transport/list.c.
 */
#ifndef FLASHNET_TRANSPORT_H
#define FLASHNET_TRANSPORT_H

#include "peer.h"
#include "uapi/flashnet_ioctl.h"

/* A transport has at least this many bytes for the notice of a short READ. */
#define TRANSPORT_NOTICE_ROOM	64

struct transport_ops;

/* A client's connection. A transport embeds this in a structure of its own. */
struct transport_conn {
	const struct transport_ops *ops;
	struct peer_conn *peer;
};

/* A transport embeds this too. @addr is the address that was bound, with its port. */
struct transport_listener {
	const struct transport_ops *ops;
	struct sockaddr_storage addr;
	bool waiting;		/* for its address or its adapter; may change at any time */
};

/* A control message to send, or the room for one to receive. @data may be vmalloc memory. */
struct transport_buffer {
	void *data;
	u32 len;
};

/**
 * struct transport_short_read - a client's READ that reaches past the end of its file
 * @sequence: which of the connection's READs it is, counting from 1
 * @rkey: the rkey that it names
 * @offset: where in the file it starts
 * @size: the size of the file
 */
struct transport_short_read {
	u32 sequence;
	u32 rkey;
	u64 offset;
	u64 size;
};

enum transport_request { TRANSPORT_NO_REQUEST, TRANSPORT_READ, TRANSPORT_WRITE };

/**
 * struct transport_end - why a connection ended
 * @error: 0, unless the transport ended it because something that the client sent has failed.
 *	Then this is a negative errno, which is -ENOKEY for an unknown or revoked rkey.
 * @failed: the kind of request that failed, if it was a READ or WRITE. All earlier ones of that
 *	kind were carried out. The fields below describe it.
 * @sequence: which of the connection's requests of that kind it was, counting from 1
 * @rkey: the rkey that it named, with its sync bit
 * @offset: where in the file it failed
 */
struct transport_end {
	int error;
	enum transport_request failed;
	u32 sequence;
	u32 rkey;
	u64 offset;
};

/**
 * struct transport_events - how a transport calls back about an accepted connection
 * @next_recv: a message is arriving: fill in @buffer and return 0. -EAGAIN stops all receiving
 *	until the next kick(). Any other error ends the connection.
 * @recv_done: comes once for each buffer taken, in order, with the length of the message, or with
 *	a negative errno if it was lost. The client's earlier WRITEs are placed by then, and those
 *	under a sync rkey are durable.
 * @next_send: fill in the next message to send and return true, or return false if there is
 *	none. After false, the transport need not ask again before the next kick().
 * @send_done: comes once for each message taken, in order, whether it was sent or not
 * @short_read: for rkeys with RKEY_READS_TELL_END: write a message of at most
 *	TRANSPORT_NOTICE_ROOM bytes to @notice, and return its length. The client receives it
 *	before the READ completes.
 * @delayed: an rkey's share is holding a READ or WRITE back. It may come very often.
 * @closed: the last call, which comes exactly once. The transport has given back every buffer,
 *	and uses no region for this connection any more.
 *
 * The calls for one connection come one at a time, in process context, and never from inside one
 * of the transport's operations. They may take spinlocks, but must not wait.
 */
struct transport_events {
	int (*next_recv)(void *context, struct transport_buffer *buffer);
	void (*recv_done)(void *context, int len);
	bool (*next_send)(void *context, struct transport_buffer *buffer);
	void (*send_done)(void *context);
	u32 (*short_read)(void *context, const struct transport_short_read *read, void *notice);
	void (*delayed)(void *context);
	void (*closed)(void *context, const struct transport_end *end);
};

/**
 * struct transport_listen_attr - where and how to listen; the transport copies it
 * @net: the namespace; the caller closes the listener before that is gone
 * @addr: IPv4 or IPv6; port 0 picks one. An IPv6 listener takes no IPv4 clients.
 * @wait: succeed even if the address or its adapter is not there yet, or give -EINVAL
 * @hello: called with each client's hello, which is valid during the call only. By returning 0
 *	the callee takes @conn, and owes accept() or reject(), and then release(). An error turns
 *	the client away as busy. Calls may run at the same time. They may allocate memory, but
 *	must not wait for storage.
 * @find_key: for clients that encrypt, if the transport can
 * @busy: what a client is told when it is turned away, by @hello or by the limits on connections
 * @busy_len: its size
 */
struct transport_listen_attr {
	struct net *net;
	const struct sockaddr_storage *addr;
	bool wait;
	int (*hello)(struct transport_conn *conn, const void *hello, u16 len);
	peer_find_key_t *find_key;
	const void *busy;
	u16 busy_len;
};

/**
 * struct transport_accept_attr - the node's side of a connection; the transport copies it
 * @events: the callbacks
 * @context: their first argument
 * @domain: says which rkeys work on this connection; see &struct rkey_attr
 * @welcome: the answer to the hello
 * @welcome_len: its size
 */
struct transport_accept_attr {
	const struct transport_events *events;
	void *context;
	const void *domain;
	const void *welcome;
	u16 welcome_len;
};

/**
 * struct transport_ops - a transport
 * @flags: the flags of &struct flashnet_listen that choose it. Its listeners report them too,
 *	so they must not include the bits of FLASHNET_LISTENER_FOREIGN and _WAITING.
 * @hello_flags: the flags of a hello by which a client shows that it means this transport
 * @listen: returns a listener, or an ERR_PTR
 * @unlisten: frees the listener, and returns once no call of its hello() runs. The connections
 *	that it has handed over live on.
 * @accept: answers the hello, without waiting for the client. After 0, events follow, perhaps
 *	before this returns, and end with closed(). After an error there are none.
 * @reject: answers the hello with a refusal. No events follow.
 * @release: frees the connection, which counts against the node's limits until then. It comes
 *	after reject(), after a failed accept(), or as soon as closed() has been entered.
 * @kick: there is a message to send, or a buffer to receive into
 * @abort: starts to end the connection, without waiting for the client
 * @report: fills in what only the transport knows: the CPU, the read depth, and its own flags
 *
 * The last three never sleep, and may be called from events and at any time before @release.
 */
struct transport_ops {
	u32 flags;
	u8 hello_flags;
	struct transport_listener *(*listen)(const struct transport_listen_attr *attr);
	void (*unlisten)(struct transport_listener *listener);
	int (*accept)(struct transport_conn *conn, const struct transport_accept_attr *attr);
	void (*reject)(struct transport_conn *conn, const void *refusal, u16 len);
	void (*release)(struct transport_conn *conn);
	void (*kick)(struct transport_conn *conn);
	void (*abort)(struct transport_conn *conn);
	void (*report)(struct transport_conn *conn, struct flashnet_connection_info *info);
};

/* Returns the transport that the flags of &struct flashnet_listen choose, or an ERR_PTR. */
const struct transport_ops *transport_find(u32 flags);

#endif /* FLASHNET_TRANSPORT_H */
