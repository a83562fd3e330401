/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A transport carries one connection to a node: RDMA READs and WRITEs for file data, and messages
 * for the control channel. It is a table of functions that work on an endpoint, which is our end of
 * the connection. "tcp" speaks iWARP on an ordinary socket, and "verbs" on an iWARP device. "rdma"
 * has the node move the bytes, through any RDMA adapter.
 *
 * A transport knows nothing of sessions, files or what the messages mean. It has no thread and no
 * lock: it adds its descriptors to its owner's epoll set, and the owner calls progress() when one
 * is ready. No function blocks, except that close() waits for the device to let go of posted
 * memory. An error other than -EAGAIN sets the thread's error message. After one other than
 * -EFAULT, the endpoint can only be closed.
 */
#ifndef LIB_TRANSPORT_H
#define LIB_TRANSPORT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "cursor.h"

#define TRANSPORT_MAX_READS	128
#define TRANSPORT_MAX_MESSAGES	8	/* that await their replies */
#define TRANSPORT_MAX_TRANSFER	(1U << 20)

/* Memory that the caller has registered. A dma-buf's @start is only a name, and never followed. */
struct buffer {
	void *start;
	size_t length;
	int dmabuf;		/* a descriptor, or -1 */
	uint64_t dmabuf_offset;
};

/* One RDMA READ or WRITE. */
struct transfer {
	struct cursor memory;
	const struct buffer *dmabuf;	/* or NULL; if so, @memory is part of one iovec in it */
	uint64_t offset;
	uint32_t length;
	uint32_t rkey;
	bool is_scratch;	/* of a READ: nobody looks at its memory unless it succeeds */
};

struct credential;
struct endpoint;

/* How a transport reports to its owner, from progress(). Returning an error ends the connection. */
struct endpoint_events {
	/* The node's answer to connect(), with its private data. */
	int (*answered)(struct endpoint *endpoint, bool accepted, const void *data, size_t length);
	/* READs finish in the order in which they were posted. */
	void (*read_done)(struct endpoint *endpoint);
	int (*message)(struct endpoint *endpoint, const void *data, size_t length);
};

/* The owner may move an endpoint between calls, so a transport must keep no pointer to it. */
struct endpoint {
	const struct transport *transport;
	const struct endpoint_events *events;
	void *owner;		/* what epoll reports for the transport's descriptors */
	const struct credential *credential;	/* if connect() is to encrypt */
	void *state;		/* the transport's own; NULL while closed */
	int epoll_fd;		/* the transport adds its descriptors, with endpoint_watch() */
	unsigned int max_reads;	/* outstanding; the transport sets it before answered() */
	bool heard;		/* set by the transport whenever the node shows signs of life */
	bool probing;		/* send() gives -EAGAIN until the node has shown that it is there */
};

struct transport {
	const char *name;
	/* A connection then fails with -ENOKEY if the node does not know the key. */
	bool can_encrypt;
	bool takes_dmabufs;
	uint16_t default_port;
	uint8_t hello_flags;
	/* Optional: what to tell the user if no attempt to connect is answered. */
	const char *silence_hint;
	/* Optional. Runs before a session first connects, and fails if no attempt could succeed. */
	int (*prepare)(void);
	int (*connect)(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size,
		       const void *private_data, size_t length);
	/* Once this returns, no posted memory is touched again. */
	void (*close)(struct endpoint *endpoint);
	/* For a forked child: frees its copy, and leaves the connection to the parent. */
	void (*disown)(struct endpoint *endpoint);

	/*
	 * These only queue, and return -EAGAIN when there is no room until more progress is made.
	 * A READ of no bytes always has room behind a WRITE. A message is copied, whereas a WRITE's
	 * memory stays in use until a later READ finishes. -EFAULT fails only that transfer, whose
	 * memory cannot be reached.
	 */
	int (*read)(struct endpoint *endpoint, const struct transfer *transfer);
	int (*write)(struct endpoint *endpoint, const struct transfer *transfer);
	int (*send)(struct endpoint *endpoint, const void *message, size_t length);
	/* Hands all that is queued to the network at once. */
	int (*flush)(struct endpoint *endpoint);
	/* Handles what the descriptors have to report. */
	int (*progress)(struct endpoint *endpoint);
	/* Optional. For a silent node: sends what ends the connection if the node is gone. */
	int (*nudge)(struct endpoint *endpoint);

	/* Optional. A failure to register leaves the connection usable. */
	int (*register_buffer)(struct endpoint *endpoint, const struct buffer *buffer);
	void (*unregister_buffer)(struct endpoint *endpoint, void *start);
};

extern const struct transport tcp_transport;
extern const struct transport rdma_transport;
extern const struct transport verbs_transport;

/* For messages. */
#define TRANSPORT_NAMES	"tcp, rdma or verbs"

/* Returns the transport of that name, the default one for NULL, or NULL if there is none. */
const struct transport *transport_find(const char *name);

/* Fails with -ETIMEDOUT, for a node that has not answered an attempt to connect. */
int fail_silence(const struct transport *transport);

/* epoll_ctl() with an error message. epoll reports @owner for the descriptor. */
int epoll_watch(int epoll_fd, int operation, int fd, uint32_t events, void *owner);
int endpoint_watch(struct endpoint *endpoint, int operation, int fd, uint32_t events);

#endif /* LIB_TRANSPORT_H */
