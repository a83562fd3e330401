/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The iWARP engine: MPA, DDP and RDMAP over kernel TCP, as initiator and as responder.
 * Documentation/iwarp.md defines the protocol's terms.
 *
 * The engine answers a peer's READs and places its WRITEs by itself: the rkey in each
 * request leads to a region. The engine's "user" is the layer above, which is the verbs
 * device or the exports' transport. The user makes and accepts connections. When it has
 * something to send it kicks the connection, and the engine then calls back to take the
 * work requests.
 *
 * Functions may sleep, and must not be called from callbacks, unless they say otherwise.
 * Callbacks run on the connection's worker thread, one at a time, and never from inside a
 * call. The worker serves other connections too: a callback may take spinlocks, but must
 * not wait for storage, the network or user memory.
 */
#ifndef FLASHNET_IWARP_H
#define FLASHNET_IWARP_H

#include "peer.h"
#include "platform.h"
#include "rkey.h"

#define IWARP_MAX_PRIVATE_DATA	508	/* siw takes no more than 252 */
#define IWARP_MAX_READ_DEPTH	256	/* IRD and ORD; siw takes no more than 128 */
#define IWARP_MAX_SGE		6
#define IWARP_MAX_INLINE	96

struct iwarp_conn;
struct iwarp_listener;

int iwarp_init(void);
void iwarp_exit(void);

/* Work requests */

enum iwarp_opcode {
	IWARP_OP_NONE,
	IWARP_OP_SEND,
	IWARP_OP_SEND_INVALIDATE,
	IWARP_OP_WRITE,
	IWARP_OP_READ,
	IWARP_OP_RECV,
};

#define IWARP_WORK_FENCE	BIT(0)	/* start only once earlier READs are complete */
#define IWARP_WORK_SOLICITED	BIT(1)	/* set by the engine on a receive */
#define IWARP_WORK_INLINE	BIT(2)	/* the payload is in @data; not for READ or RECV */
#define IWARP_WORK_BUFFER	BIT(3)	/* the payload is at @buffer; not for READ */

struct iwarp_sge {
	u64 addr;
	u32 length;
	u32 stag;
};

/**
 * struct iwarp_work - a work request. The engine owns the storage and zeroes it
 *	up to the union; the user fills it in, and sees it again at completion.
 * @id: for the user; the engine does not look at it
 * @user: likewise
 * @opcode: an &enum iwarp_opcode; preset for a receive
 * @flags: IWARP_WORK_*
 * @nr_sge: entries of @sge, which may be 0. The engine checks this, the opcode,
 *	and every SGE's rkey, bounds and rights.
 * @length: the size of @data or @buffer; the engine adds up SGEs itself. On
 *	successful completion, the bytes that were moved.
 * @remote_stag: for WRITE, READ and SEND_INVALIDATE
 * @remote_addr: for WRITE and READ
 * @sge: the payload, unless a flag says otherwise
 * @data: an inline payload
 * @buffer: kernel memory of any kind, which the engine copies from or to, and
 *	which must last until completion
 */
struct iwarp_work {
	u64 id;
	u32 user;
	u8 opcode;
	u8 flags;
	u8 nr_sge;
	u32 length;
	u32 remote_stag;
	u64 remote_addr;
	union {
		struct iwarp_sge sge[IWARP_MAX_SGE];
		u8 data[IWARP_MAX_INLINE];
		void *buffer;
	};
};

/* Any status but the first means that the connection is ending. */
enum iwarp_status {
	IWARP_SUCCESS,
	IWARP_FLUSHED,			/* the connection ended for another reason */
	IWARP_LOCAL_LENGTH,		/* too long to send, or too short to receive into */
	IWARP_LOCAL_PROTECTION,		/* an SGE's rkey, bounds or rights */
	IWARP_LOCAL_OPERATION,		/* a bad opcode or flag; a READ while ORD is 0 */
	IWARP_LOCAL_STORAGE,		/* an SGE's region failed */
	IWARP_BAD_RESPONSE,		/* a Read Response did not match its READ */
	IWARP_REMOTE_ACCESS,		/* Terminate: rkey, bounds or rights */
	IWARP_REMOTE_INVALID,		/* Terminate: no buffer, or a protocol error */
	IWARP_REMOTE_OPERATION,		/* Terminate: the peer failed */
};

/* Connections */

/**
 * struct iwarp_hello - what the peer said in its MPA request or reply
 * @private_data: valid during the callback only
 * @private_len: its size, without the four bytes that MPA revision 2 takes
 * @ird: the peer's; IWARP_MAX_READ_DEPTH if it named none, or a larger one. For
 *	established(), an MPA revision without depths gives our own ORD.
 * @ord: likewise, with our own IRD
 */
struct iwarp_hello {
	const void *private_data;
	u16 private_len;
	u16 ird;
	u16 ord;
};

enum iwarp_end_cause {
	IWARP_END_CLOSED,		/* by iwarp_conn_close() */
	IWARP_END_PEER_CLOSED,		/* in good order, between messages */
	IWARP_END_LOST,			/* TCP or the handshake failed */
	IWARP_END_REJECTED,		/* by the responder, with @hello */
	IWARP_END_TERMINATE_SENT,
	IWARP_END_TERMINATE_RECEIVED,
};

/**
 * struct iwarp_end - why a connection ended
 * @cause: see &enum iwarp_end_cause
 * @error: 0 for the first two causes, else a negative errno. For a Terminate:
 *	-ENOKEY (unknown, revoked or foreign STag), -EACCES (rights), -ERANGE
 *	(bounds, wrap, past the end), -EOPNOTSUPP (no sync on this region),
 *	-ENOBUFS (no receive, or too many READs), -EMSGSIZE, -EBADMSG (CRC),
 *	-EPROTO, -EREMOTEIO (the peer failed), or the region's own error.
 * @terminate: layer << 12 | error type << 8 | error code, as on the wire
 * @opcode: the peer's request that we sent Terminate for: IWARP_OP_READ,
 *	IWARP_OP_WRITE or IWARP_OP_SEND; else IWARP_OP_NONE
 * @sequence: which of the peer's requests of that kind it was, counting from 1
 *	and including empty ones. Every earlier READ was answered in full, unless
 *	the peer stopped reading; if a WRITE failed, every earlier one was placed.
 *	A failed sync is blamed on the first READ or SEND that waited for it, and
 *	if there is none, to the last WRITE.
 * @stag: the STag that the request named, with its sync bit
 * @addr: the address at which it failed
 * @hello: what the responder said, for IWARP_END_REJECTED
 */
struct iwarp_end {
	enum iwarp_end_cause cause;
	int error;
	u16 terminate;
	enum iwarp_opcode opcode;
	u32 sequence;
	u32 stag;
	u64 addr;
	struct iwarp_hello hello;
};

/**
 * struct iwarp_short_read - a READ of the peer's that reaches past the end of its file
 * @msn: which of the peer's READs it is, counting from 1
 * @stag: the STag that it names
 * @addr: the address at which it starts
 * @size: the size of the file
 */
struct iwarp_short_read {
	u32 msn;
	u32 stag;
	u64 addr;
	u64 size;
};

/**
 * struct iwarp_conn_ops - a connection's callbacks; @context is the user's
 * @established: the handshake is over; before any other callback but @closed.
 *	@hello is the peer's. Optional.
 * @next_send: fill in the next SEND, WRITE or READ and return true, or return
 *	false if there is none. After false, the engine asks again only after
 *	iwarp_conn_kick(); until then, whenever it has room.
 * @send_done: once for each request taken, in the order taken. A SEND or WRITE
 *	is complete once TCP has it.
 * @next_recv: a SEND is arriving: fill in a buffer and return 0. -EAGAIN stops
 *	all receiving until iwarp_conn_kick(); any other error sends Terminate.
 * @recv_done: once for each buffer taken. All earlier WRITEs are placed by
 *	then, and those under a sync rkey are durable.
 * @allows: whether the peer may use @right, RKEY_REMOTE_READ or _WRITE, under
 *	rkeys that have it. Not asked for empty requests. Optional.
 * @short_read: a READ under an rkey with RKEY_READS_TELL_END (but not under its sync
 *	rkey) reaches past the end of the file. Write a notice of up to
 *	IWARP_MAX_INLINE bytes to @payload, and return its size. It goes in a SEND
 *	just ahead of the response. If the file shrinks after the response has
 *	begun, the READ fails with -EAGAIN instead.
 * @delayed: an rkey's share is holding a request back. It may come very often. Optional.
 * @ending: the connection has failed or is closing, so no more requests will be
 *	taken. Those already taken complete after this. Optional.
 * @closed: the last callback, exactly once. Every request has completed, no
 *	region is in use and the socket is gone. It follows @ending within a few
 *	seconds whatever the peer does, unless storage is stuck. @end is final
 *	only here: a request before the one first blamed may yet have failed.
 */
struct iwarp_conn_ops {
	void (*established)(void *context, const struct iwarp_hello *hello);
	bool (*next_send)(void *context, struct iwarp_work *work);
	void (*send_done)(void *context, const struct iwarp_work *work, enum iwarp_status status);
	int (*next_recv)(void *context, struct iwarp_work *work);
	void (*recv_done)(void *context, const struct iwarp_work *work, enum iwarp_status status);
	bool (*allows)(void *context, unsigned int right);
	u32 (*short_read)(void *context, const struct iwarp_short_read *read, void *payload);
	void (*delayed)(void *context);
	void (*ending)(void *context, const struct iwarp_end *end);
	void (*closed)(void *context, const struct iwarp_end *end);
};

/**
 * struct iwarp_conn_attr - our side of a connection; the engine copies it
 * @ops: the callbacks
 * @context: their first argument
 * @domain: which rkeys work here; see &struct rkey_attr
 * @private_data: for the MPA request or reply
 * @private_len: its size
 * @ird: READs that the peer may have outstanding; may be 0. Accepting allows
 *	no more than the peer asks for.
 * @ord: READs that we may, if the peer allows as many; may be 0
 * @crc: ask for MPA CRCs. They are used if either side asks.
 * @tos: the IP type of service, or 0
 */
struct iwarp_conn_attr {
	const struct iwarp_conn_ops *ops;
	void *context;
	const void *domain;
	const void *private_data;
	u16 private_len;
	u16 ird;
	u16 ord;
	bool crc;
	u8 tos;
};

/* What the handshake agreed, or zeros before that; and the CPU of the connection's worker. */
struct iwarp_conn_info {
	bool crc;
	u16 ird;
	u16 ord;
	int cpu;
};

/*
 * Makes a socket for connecting to @remote, bound to @local unless that is
 * NULL. Nothing is sent, and no callback comes, before iwarp_connect().
 * Returns a reference or an ERR_PTR. No socket of the engine keeps @net alive:
 * connections in a dying namespace are aborted.
 */
struct iwarp_conn *iwarp_conn_create(struct net *net, const struct sockaddr_storage *local,
				     const struct sockaddr_storage *remote);

/*
 * Start the handshake, or answer a request. Neither waits for the peer. After 0,
 * callbacks follow, perhaps before the return, and end with closed(). After an
 * error there are none, and the caller just drops its reference.
 */
int iwarp_connect(struct iwarp_conn *conn, const struct iwarp_conn_attr *attr);
int iwarp_accept(struct iwarp_conn *conn, const struct iwarp_conn_attr *attr);

/* Refuses a request. No callback follows; the caller still drops its reference. */
int iwarp_reject(struct iwarp_conn *conn, const void *private_data, u16 private_len);

/*
 * The rest of these never sleep, and are safe from callbacks and at any stage
 * for as long as the caller has a reference.
 */

/* There is something to send, or a buffer to receive into. */
void iwarp_conn_kick(struct iwarp_conn *conn);

/*
 * Ends the connection. A graceful close stops receiving, but still sends what
 * next_send() offers, answers the READs that it has, and waits for the peer's
 * FIN, all for a few seconds at most. @abort resets the connection at once.
 */
void iwarp_conn_close(struct iwarp_conn *conn, bool abort);

/* Whether a request is still worth answering: its peer has neither left nor timed out. */
bool iwarp_conn_awaits_answer(const struct iwarp_conn *conn);

/* Dropping the last reference to a connection that has not ended aborts it. */
void iwarp_conn_get(struct iwarp_conn *conn);
void iwarp_conn_put(struct iwarp_conn *conn);

/* The connection's addresses, stake and counters. They last as long as the reference. */
struct peer_conn *iwarp_conn_peer(struct iwarp_conn *conn);
void iwarp_conn_query(const struct iwarp_conn *conn, struct iwarp_conn_info *info);

/* Listeners */

/**
 * struct iwarp_listen_attr - where and how to listen; the engine copies it
 * @net: the namespace; the caller closes the listener before that is gone
 * @addr: IPv4 or IPv6; port 0 picks one
 * @ifindex: the only interface to accept from, or 0
 * @v6only: an IPv6 wildcard takes no IPv4 connections. Otherwise these have
 *	IPv4-mapped addresses.
 * @tos: the IP type of service, or 0
 * @request: a callback: a peer has sent a valid MPA request. Return 0 to take a
 *	reference to @conn, and answer later with iwarp_accept() or iwarp_reject();
 *	the handshake timeout runs meanwhile. An error rejects the peer as busy.
 *	Calls for different connections may run at the same time.
 * @context: its first argument
 * @find_key: if set, a peer may begin with a TLS handshake, and all else is then
 *	encrypted. Its connection gets a peer_conn.key_id.
 * @busy_data: private data for rejecting peers as busy, which is also how
 *	those past the limits on connections are rejected
 * @busy_len: its size
 */
struct iwarp_listen_attr {
	struct net *net;
	const struct sockaddr_storage *addr;
	int ifindex;
	bool v6only;
	u8 tos;
	int (*request)(void *context, struct iwarp_conn *conn, const struct iwarp_hello *hello);
	void *context;
	peer_find_key_t *find_key;
	const void *busy_data;
	u16 busy_len;
};

struct iwarp_listener *iwarp_listen(const struct iwarp_listen_attr *attr);
const struct sockaddr_storage *iwarp_listener_addr(const struct iwarp_listener *listener);

/* No request() runs once this returns. Connections already handed over live on. */
void iwarp_listener_close(struct iwarp_listener *listener);

#endif /* FLASHNET_IWARP_H */
