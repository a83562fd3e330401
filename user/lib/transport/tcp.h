/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tcp transport: an iWARP initiator on an ordinary socket, with TLS if it has a key. */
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
#define TCP_MAX_LOANS	16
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

/* A batch that the kernel sends from where it is. */
struct tcp_loan {
	u64 start;				/* in the stream, of the callers' memory */
	u32 first_send, sends;
	u32 sends_out;				/* that the kernel may still read */
	u8 framing[SZ_4K];			/* what the batch had in the arena */
};

struct tcp_loans {
	bool allowed;
	unsigned int lent_runs;			/* of the present batch; 0 if it is copied */
	u32 sends, sends_out;			/* of all loans */
	u32 oldest, made;			/* the numbers of those in @ring */
	struct tcp_loan ring[TCP_MAX_LOANS];
};

/* What has arrived, but cannot be reported yet. */
struct tcp_held {
	u32 reads, messages;
	struct tcp_held_message *first, *last;
};

/* How the node cuts its answer to a long READ into FPDUs. */
struct tcp_layout {
	u16 payloads[256];			/* their lengths, as last seen; 0 if unknown */
	size_t next;				/* in the answer that is arriving */
	u64 repeats;				/* FPDUs in a row that were as last seen */
	unsigned int wrong_guesses;
};

struct tcp_input {
	size_t start, end;			/* of the bytes in @buffer that await parsing */
	/* If set, the FPDU at @start has only its header and trailer there, and its payload here. */
	u8 *payload;
	struct iwarp_segment segment;		/* its header, decoded */
	size_t payload_received;
	u32 crc;				/* of its header, and as much as has come */
	struct tcp_layout layout;
	u32 messages;				/* received whole so far */
	size_t message_length;			/* of the part in @message */
	u8 message[FLASHNET_MAX_REPLY];
	u8 buffer[TCP_INPUT_SIZE];
};

struct tcp_connection {
	int fd;
	struct tcp_tls *tls;				/* NULL for a plain connection */
	bool streaming;					/* the MPA reply has come */
	u32 reads_posted, reads_done;
	struct transfer reads[TRANSPORT_MAX_READS];	/* what is left of each, by number */
	u64 read_ends[TRANSPORT_MAX_READS];		/* output.bytes_queued after each */
	struct tcp_held held;
	struct tcp_input input;
	struct tcp_output output;
	struct tcp_loans loans;
};

static inline struct transfer *tcp_oldest_read(struct tcp_connection *connection)
{
	if (connection->reads_done == connection->reads_posted)
		return NULL;
	return &connection->reads[connection->reads_done % TRANSPORT_MAX_READS];
}

/* tcp_output.c */
void tcp_queue_request(struct tcp_output *output, const struct iwarp_mpa *request);
int tcp_read(struct endpoint *endpoint, const struct transfer *transfer);
int tcp_write(struct endpoint *endpoint, const struct transfer *transfer);
int tcp_send(struct endpoint *endpoint, const void *message, size_t length);
int tcp_flush(struct endpoint *endpoint);
void tcp_terminate(struct tcp_connection *connection, u16 code, const void *header);

/* tcp_loans.c */
void tcp_allow_loans(struct tcp_connection *connection);
/* Makes a loan of the batch, of which nothing has been sent, if that pays. */
void tcp_consider_loan(struct tcp_connection *connection);
/* sendmsg() for a batch that is a loan. */
ssize_t tcp_send_lent(struct tcp_connection *connection, const struct msghdr *batch);
/* Takes note of what the kernel has done with. */
void tcp_collect_loans(struct tcp_connection *connection);
/* Whether the kernel may still read callers' memory that comes before @position in the stream. */
bool tcp_is_lent_before(struct tcp_loans *loans, u64 position);
/* If any loan is out, resets the connection and waits until the kernel has let go. */
void tcp_recall_loans(struct tcp_connection *connection);

/* tcp_report.c */
/* Reports as much as the loans allow. */
int tcp_report_held(struct endpoint *endpoint);
int tcp_report_message(struct endpoint *endpoint, const void *data, size_t length);
void tcp_discard_held(struct tcp_held *held);

/* tcp_input.c */
/* Handles the whole FPDUs in the buffer, and sets @payload if the next can be received in place. */
int tcp_parse(struct endpoint *endpoint);
/* A further @length bytes of that payload are in place. */
void tcp_payload_arrived(struct tcp_input *input, size_t length);

/* tcp_tls.c */
int tcp_tls_start(struct tcp_connection *connection, const struct credential *credential);
void tcp_tls_free(struct tcp_tls *tls);
/* Returns how many bytes it has taken, or an error. It takes none during the handshake. */
ssize_t tcp_tls_send(struct tcp_connection *connection, const struct msghdr *batch);
/* Whether the socket was too full for all that has been encrypted. */
bool tcp_tls_is_blocked(const struct tcp_tls *tls);
/* Takes bytes from the socket. Returns 1 if there may be more, 0, or an error. */
int tcp_tls_fill(struct tcp_connection *connection);
/* Returns how many bytes it has decrypted, 0 if it needs more, or an error. */
int tcp_tls_read(struct tcp_tls *tls, void *buffer, size_t size);

/* tcp_receive.c */
int tcp_receive(struct endpoint *endpoint);

#endif /* LIB_TCP_H */
