/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tcp transport: an iWARP initiator on an ordinary socket. */
#ifndef LIB_TCP_H
#define LIB_TCP_H

#include "../error.h"
#include "transport.h"
#include "uapi/flashnet_wire.h"
#include "framing.h"

/* The sink of every READ. It names no memory: a response must match the oldest READ. */
#define TCP_SINK_STAG	0x100

#define TCP_MAX_RUNS	1024	/* IOV_MAX */
#define TCP_ARENA_SIZE	(TRANSPORT_MAX_TRANSFER + SZ_64K)
#define TCP_INPUT_SIZE	SZ_256K

/* One batch of FPDUs. It starts afresh once the socket has taken all of it. */
struct tcp_output {
	struct iovec runs[TCP_MAX_RUNS];	/* in @arena, or in callers' memory */
	unsigned int run_count;
	unsigned int runs_sent;
	bool blocked;				/* the socket is full, and watched for room */
	u32 sends;				/* SENDs queued so far */
	u64 bytes_queued, bytes_sent;		/* since the connection began */
	size_t arena_used;
	u8 arena[TCP_ARENA_SIZE];
};

struct tcp_input {
	size_t start, end;			/* of the bytes in @buffer that await parsing */
	/* If set, the FPDU at @start has only its header and trailer there, and its payload here. */
	u8 *payload;
	size_t payload_length, payload_received;
	u32 messages;				/* received whole so far */
	size_t message_length;			/* of the part in @message */
	u8 message[FLASHNET_MAX_REPLY];
	u8 buffer[TCP_INPUT_SIZE];
};

struct tcp_connection {
	int fd;
	bool streaming;					/* the MPA reply has come */
	u32 reads_posted, reads_done;
	struct transfer reads[TRANSPORT_MAX_READS];	/* what is left of each, by number */
	u64 read_ends[TRANSPORT_MAX_READS];		/* output.bytes_queued after each */
	struct tcp_input input;
	struct tcp_output output;
};

/* tcp_output.c */
void tcp_queue_request(struct tcp_output *output, const struct iwarp_mpa *request);
int tcp_read(struct endpoint *endpoint, const struct transfer *transfer);
int tcp_write(struct endpoint *endpoint, const struct transfer *transfer);
int tcp_send(struct endpoint *endpoint, const void *message, size_t length);
int tcp_flush(struct endpoint *endpoint);
void tcp_terminate(struct tcp_connection *connection, u16 code, const void *header);

/* tcp_input.c */
int tcp_receive(struct endpoint *endpoint);

#endif /* LIB_TCP_H */
