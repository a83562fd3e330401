/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * iWARP on the wire: MPA (RFC 5044, RFC 6581), DDP (RFC 5041) and RDMAP
 * (RFC 5040). These functions keep no state, and take buffers of any alignment.
 *
 * After the MPA request and reply, each direction is a run of FPDUs:
 *
 *	header (16, 20 or 48 bytes) | payload | 0 to 3 zeros | CRC32C
 *
 * Here the header is the MPA length, the DDP header and, for a Read Request,
 * the RDMAP header too. Markers are not supported.
 */
#ifndef FLASHNET_IWARP_WIRE_H
#define FLASHNET_IWARP_WIRE_H

#include "platform.h"

/* The MPA request and reply */

#define IWARP_MPA_HEADER_SIZE	20
#define IWARP_MPA_MAX_PRIVATE	512	/* the enhanced frame's four bytes included */
#define IWARP_MPA_MAX_FRAME	(IWARP_MPA_HEADER_SIZE + IWARP_MPA_MAX_PRIVATE)
#define IWARP_MPA_ANY_DEPTH	0x3fff	/* as IRD or ORD: not negotiated */

/* Empty messages by which the initiator can say that it is ready to receive. */
#define IWARP_RTR_SEND		0x1
#define IWARP_RTR_WRITE		0x2
#define IWARP_RTR_READ		0x4

/**
 * struct iwarp_mpa - an MPA request or reply
 * @reply: which of the two
 * @revision: 1 or 2
 * @markers: the sender wants markers
 * @crc: the sender wants CRCs
 * @reject: the reply refuses the connection
 * @large_fpdus: the sender takes FPDUs larger than a TCP segment. This is a
 *	reserved bit, which Linux's siw has given that meaning.
 * @enhanced: @peer_to_peer, @rtr, @ird and @ord are present; needs revision 2
 * @peer_to_peer: the initiator's first message will be one of @rtr
 * @rtr: IWARP_RTR_*
 * @ird: READs that the sender can be answering at once
 * @ord: READs that it wants to have outstanding
 * @private_len: the size of @private_data
 * @private_data: the upper layer's; decoding points it into the frame
 */
struct iwarp_mpa {
	bool reply;
	u8 revision;
	bool markers;
	bool crc;
	bool reject;
	bool large_fpdus;
	bool enhanced;
	bool peer_to_peer;
	u8 rtr;
	u16 ird;
	u16 ord;
	u16 private_len;
	const void *private_data;
};

/* Returns the frame's size, at most IWARP_MPA_MAX_FRAME, or -EMSGSIZE. */
int iwarp_mpa_encode(void *frame, const struct iwarp_mpa *mpa);

/*
 * Decodes the @len bytes received so far. Returns how many more to receive
 * before calling again, 0 once @mpa is filled in, or -EPROTO.
 */
int iwarp_mpa_decode(const void *frame, size_t len, bool reply, struct iwarp_mpa *mpa);

/* Terminate codes: layer << 12 | error type << 8 | error code. None is 0. */

#define IWARP_TERM_TYPE_MASK		0xff00
#define IWARP_TERM_TYPE_MPA		0x2000

enum iwarp_term {
	IWARP_TERM_LOCAL		= 0x00ff,

	IWARP_TERM_RDMAP_STAG		= 0x0100,
	IWARP_TERM_RDMAP_BOUNDS		= 0x0101,
	IWARP_TERM_RDMAP_ACCESS		= 0x0102,
	IWARP_TERM_RDMAP_FOREIGN_STAG	= 0x0103,
	IWARP_TERM_RDMAP_WRAP		= 0x0104,
	IWARP_TERM_RDMAP_INVALIDATE	= 0x0109,

	IWARP_TERM_RDMAP_VERSION	= 0x0205,
	IWARP_TERM_RDMAP_OPCODE		= 0x0206,
	IWARP_TERM_RDMAP_STREAM		= 0x0207,
	IWARP_TERM_RDMAP_UNSPECIFIED	= 0x02ff,

	IWARP_TERM_TAGGED_STAG		= 0x1100,
	IWARP_TERM_TAGGED_BOUNDS	= 0x1101,
	IWARP_TERM_TAGGED_FOREIGN_STAG	= 0x1102,
	IWARP_TERM_TAGGED_WRAP		= 0x1103,
	IWARP_TERM_TAGGED_VERSION	= 0x1104,

	IWARP_TERM_UNTAGGED_QUEUE	= 0x1201,
	IWARP_TERM_UNTAGGED_NO_BUFFER	= 0x1202,
	IWARP_TERM_UNTAGGED_MSN		= 0x1203,
	IWARP_TERM_UNTAGGED_OFFSET	= 0x1204,
	IWARP_TERM_UNTAGGED_TOO_LONG	= 0x1205,
	IWARP_TERM_UNTAGGED_VERSION	= 0x1206,

	IWARP_TERM_MPA_CRC		= 0x2002,
	IWARP_TERM_MPA_LENGTH		= 0x2003,
	IWARP_TERM_MPA_IRD		= 0x2006,
	IWARP_TERM_MPA_RTR		= 0x2007,
};

/* FPDUs */

enum iwarp_rdmap_opcode {
	IWARP_RDMAP_WRITE,
	IWARP_RDMAP_READ_REQUEST,
	IWARP_RDMAP_READ_RESPONSE,
	IWARP_RDMAP_SEND,
	IWARP_RDMAP_SEND_INVALIDATE,
	IWARP_RDMAP_SEND_SOLICITED,
	IWARP_RDMAP_SEND_SOLICITED_INVALIDATE,
	IWARP_RDMAP_TERMINATE,
};

#define IWARP_HEADER_PREFIX	4	/* enough for iwarp_header_size() */
#define IWARP_TAGGED_HEADER	16
#define IWARP_UNTAGGED_HEADER	20
#define IWARP_READ_HEADER	48
#define IWARP_MAX_HEADER	IWARP_READ_HEADER
#define IWARP_CRC_SIZE		4
#define IWARP_MAX_TRAILER	(3 + IWARP_CRC_SIZE)

/* The most whole blocks that MPA lets one FPDU carry. Peers may send up to 65,521 bytes. */
#define IWARP_MAX_PAYLOAD	61440

struct iwarp_read_request {
	u64 sink_offset;
	u64 source_offset;
	u32 sink_stag;
	u32 source_stag;
	u32 length;
};

/**
 * struct iwarp_segment - an FPDU's header
 * @opcode: an &enum iwarp_rdmap_opcode, which implies the buffer model and queue
 * @last: the message ends here
 * @payload_len: the bytes between header and trailer; 0 for a Read Request
 * @stag: the sink's if tagged; else the one to invalidate, or 0
 * @msn: untagged only. SENDs, Read Requests and Terminate each count from 1.
 * @offset: the tagged offset, or the offset in an untagged message
 * @read: for a Read Request
 */
struct iwarp_segment {
	u8 opcode;
	bool last;
	u16 payload_len;
	u32 stag;
	u32 msn;
	u64 offset;
	struct iwarp_read_request read;
};

static inline bool iwarp_opcode_is_tagged(u8 opcode)
{
	return opcode == IWARP_RDMAP_WRITE || opcode == IWARP_RDMAP_READ_RESPONSE;
}

/* Returns the size of the header written. */
size_t iwarp_header_encode(void *header, const struct iwarp_segment *segment);

/* A header's size, from its prefix; 0 if the FPDU is too short to hold one. */
size_t iwarp_header_size(const void *prefix);

/*
 * Decodes a header for which iwarp_header_size() is not 0. Returns 0, or the Terminate
 * code for what is wrong with it; @segment->payload_len is right either way.
 */
u16 iwarp_header_decode(const void *header, struct iwarp_segment *segment);

/* Every header is a multiple of four bytes, so the payload decides the padding. */
static inline size_t iwarp_trailer_size(size_t payload_len)
{
	return (-payload_len & 3) + IWARP_CRC_SIZE;
}

/*
 * In these two, @crc is crc32c(IWARP_CRC_SEED, ...) over header and payload.
 * Without CRCs the field is still there: zero when sent, and ignored.
 */
#define IWARP_CRC_SEED		0xffffffffU
size_t iwarp_trailer_encode(void *trailer, size_t payload_len, bool use_crc, u32 crc);
bool iwarp_trailer_check(const void *trailer, size_t payload_len, u32 crc);

/* Shortcuts for the two FPDUs that make up a READ. Both agree with the functions above. */

/*
 * Decodes @fpdu, which has IWARP_READ_FPDU bytes, if it is a faultless Read Request with number
 * @msn. Otherwise it returns false, and @read is undefined.
 */
#define IWARP_READ_FPDU		(IWARP_READ_HEADER + IWARP_CRC_SIZE)
bool iwarp_read_fpdu_decode(const void *fpdu, bool use_crc, u32 msn,
			    struct iwarp_read_request *read);

/* Writes the IWARP_TAGGED_HEADER bytes of a Read Response, and returns the CRC so far. */
u32 iwarp_response_encode(void *header, u32 stag, u64 offset, u16 payload_len, bool last);

/* Frames a whole FPDU in one buffer, and returns its size. */
size_t iwarp_fpdu_encode(void *fpdu, const struct iwarp_segment *segment, const void *payload,
			 bool use_crc);

/*
 * Equals crc32c(crc, block, IWARP_CRC_BLOCK) without reading the block, given
 * @block_crc = crc32c(IWARP_CRC_SEED, block, IWARP_CRC_BLOCK).
 */
#define IWARP_CRC_BLOCK		4096
u32 iwarp_crc_append_block(u32 crc, u32 block_crc);

/* Terminate */

#define IWARP_MAX_TERMINATE_PAYLOAD	(4 + IWARP_MAX_HEADER)
#define IWARP_MAX_TERMINATE_FPDU \
	(IWARP_UNTAGGED_HEADER + IWARP_MAX_TERMINATE_PAYLOAD + IWARP_CRC_SIZE)

/**
 * struct iwarp_terminate - a received Terminate
 * @code: an &enum iwarp_term, or any other value that the peer chose
 * @has_segment: it quotes a well-formed header, that of the offending segment
 * @segment: that header. Its Read Request is zero unless that was quoted too.
 */
struct iwarp_terminate {
	u16 code;
	bool has_segment;
	struct iwarp_segment segment;
};

/*
 * Frames a whole Terminate FPDU, and returns its size. It quotes as much of the
 * offending @header, which may be NULL, as RFC 5040 asks for @code.
 */
size_t iwarp_terminate_encode(void *fpdu, u16 code, const void *header, bool use_crc);

/* Decodes a Terminate's payload. Returns 0 or -EPROTO. */
int iwarp_terminate_decode(const void *payload, size_t len, struct iwarp_terminate *terminate);

/* The nearest negative errno for a code, and a few words on it. */
int iwarp_term_errno(u16 code);
const char *iwarp_term_name(u16 code);

#endif /* FLASHNET_IWARP_WIRE_H */
