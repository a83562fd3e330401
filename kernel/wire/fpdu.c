// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* FPDU headers and trailers, and the Terminate message. */
#include "framing.h"

/* Where each field lies, counted from the FPDU's first byte. */
enum {
	LENGTH_AT		= 0,
	DDP_CONTROL_AT		= 2,
	RDMAP_CONTROL_AT	= 3,
	STAG_AT			= 4,
	TAGGED_OFFSET_AT	= 8,
	QUEUE_AT		= 8,
	MSN_AT			= 12,
	MESSAGE_OFFSET_AT	= 16,
	SINK_STAG_AT		= 20,
	SINK_OFFSET_AT		= 24,
	READ_LENGTH_AT		= 32,
	SOURCE_STAG_AT		= 36,
	SOURCE_OFFSET_AT	= 40,
};

#define LENGTH_SIZE		2	/* the MPA length does not count itself */

#define DDP_TAGGED		0x80
#define DDP_LAST		0x40
#define DDP_VERSION_MASK	0x03
#define DDP_VERSION		0x01
#define RDMAP_VERSION_MASK	0xc0
#define RDMAP_VERSION		0x40
#define RDMAP_OPCODE_MASK	0x0f

enum { QUEUE_SEND, QUEUE_READ, QUEUE_TERMINATE };

#define TERM_CONTROL_SIZE	4
#define TERM_HAS_LENGTH		0x8000
#define TERM_HAS_DDP		0x4000
#define TERM_HAS_RDMAP		0x2000
#define TERM_LAYER_MASK		0xf000
#define TERM_LAYER_RDMAP	0x0000

static u32 opcode_queue(u8 opcode)
{
	if (opcode == IWARP_RDMAP_READ_REQUEST)
		return QUEUE_READ;
	return opcode == IWARP_RDMAP_TERMINATE ? QUEUE_TERMINATE : QUEUE_SEND;
}

static size_t encode_untagged(u8 *out, const struct iwarp_segment *segment)
{
	put_unaligned_be32(opcode_queue(segment->opcode), out + QUEUE_AT);
	put_unaligned_be32(segment->msn, out + MSN_AT);
	put_unaligned_be32(segment->offset, out + MESSAGE_OFFSET_AT);
	if (segment->opcode != IWARP_RDMAP_READ_REQUEST)
		return IWARP_UNTAGGED_HEADER;

	put_unaligned_be32(segment->read.sink_stag, out + SINK_STAG_AT);
	put_unaligned_be64(segment->read.sink_offset, out + SINK_OFFSET_AT);
	put_unaligned_be32(segment->read.length, out + READ_LENGTH_AT);
	put_unaligned_be32(segment->read.source_stag, out + SOURCE_STAG_AT);
	put_unaligned_be64(segment->read.source_offset, out + SOURCE_OFFSET_AT);
	return IWARP_READ_HEADER;
}

size_t iwarp_header_encode(void *header, const struct iwarp_segment *segment)
{
	u8 control = DDP_VERSION | (segment->last ? DDP_LAST : 0);
	size_t size = IWARP_TAGGED_HEADER;
	u8 *out = header;

	if (iwarp_opcode_is_tagged(segment->opcode)) {
		control |= DDP_TAGGED;
		put_unaligned_be64(segment->offset, out + TAGGED_OFFSET_AT);
	} else {
		size = encode_untagged(out, segment);
	}
	put_unaligned_be16(size - LENGTH_SIZE + segment->payload_len, out + LENGTH_AT);
	out[DDP_CONTROL_AT] = control;
	out[RDMAP_CONTROL_AT] = RDMAP_VERSION | segment->opcode;
	put_unaligned_be32(segment->stag, out + STAG_AT);
	return size;
}

static size_t ddp_header_size(const u8 *in)
{
	return in[DDP_CONTROL_AT] & DDP_TAGGED ? IWARP_TAGGED_HEADER : IWARP_UNTAGGED_HEADER;
}

size_t iwarp_header_size(const void *prefix)
{
	const u8 *in = prefix;
	size_t room = LENGTH_SIZE + get_unaligned_be16(in + LENGTH_AT);
	size_t size = ddp_header_size(in);

	if (size == IWARP_UNTAGGED_HEADER && room >= IWARP_READ_HEADER &&
	    (in[RDMAP_CONTROL_AT] & RDMAP_OPCODE_MASK) == IWARP_RDMAP_READ_REQUEST)
		return IWARP_READ_HEADER;
	return room >= size ? size : 0;
}

static __always_inline void decode_read_fields(const u8 *in, struct iwarp_read_request *read)
{
	read->sink_stag = get_unaligned_be32(in + SINK_STAG_AT);
	read->sink_offset = get_unaligned_be64(in + SINK_OFFSET_AT);
	read->length = get_unaligned_be32(in + READ_LENGTH_AT);
	read->source_stag = get_unaligned_be32(in + SOURCE_STAG_AT);
	read->source_offset = get_unaligned_be64(in + SOURCE_OFFSET_AT);
}

static u16 decode_read_request(const u8 *in, size_t size, struct iwarp_segment *segment)
{
	if (segment->offset)
		return IWARP_TERM_UNTAGGED_OFFSET;
	if (segment->payload_len && size == IWARP_READ_HEADER)
		return IWARP_TERM_UNTAGGED_TOO_LONG;
	if (size != IWARP_READ_HEADER || !segment->last)
		return IWARP_TERM_RDMAP_UNSPECIFIED;
	decode_read_fields(in, &segment->read);
	return 0;
}

u16 iwarp_header_decode(const void *header, struct iwarp_segment *segment)
{
	const u8 *in = header;
	bool tagged = in[DDP_CONTROL_AT] & DDP_TAGGED;
	size_t size = iwarp_header_size(header);
	u32 queue = QUEUE_SEND;

	segment->opcode = in[RDMAP_CONTROL_AT] & RDMAP_OPCODE_MASK;
	segment->last = in[DDP_CONTROL_AT] & DDP_LAST;
	segment->payload_len = LENGTH_SIZE + get_unaligned_be16(in + LENGTH_AT) - size;
	segment->stag = get_unaligned_be32(in + STAG_AT);
	if (tagged) {
		segment->msn = 0;
		segment->offset = get_unaligned_be64(in + TAGGED_OFFSET_AT);
	} else {
		queue = get_unaligned_be32(in + QUEUE_AT);
		segment->msn = get_unaligned_be32(in + MSN_AT);
		segment->offset = get_unaligned_be32(in + MESSAGE_OFFSET_AT);
	}

	if ((in[DDP_CONTROL_AT] & DDP_VERSION_MASK) != DDP_VERSION)
		return tagged ? IWARP_TERM_TAGGED_VERSION : IWARP_TERM_UNTAGGED_VERSION;
	if (queue > QUEUE_TERMINATE)
		return IWARP_TERM_UNTAGGED_QUEUE;
	if ((in[RDMAP_CONTROL_AT] & RDMAP_VERSION_MASK) != RDMAP_VERSION)
		return IWARP_TERM_RDMAP_VERSION;
	if (segment->opcode > IWARP_RDMAP_TERMINATE ||
	    tagged != iwarp_opcode_is_tagged(segment->opcode) ||
	    queue != opcode_queue(segment->opcode))
		return IWARP_TERM_RDMAP_OPCODE;
	return queue == QUEUE_READ ? decode_read_request(in, size, segment) : 0;
}

size_t iwarp_trailer_encode(void *trailer, size_t payload_len, bool use_crc, u32 crc)
{
	size_t pad = iwarp_trailer_size(payload_len) - IWARP_CRC_SIZE;
	u8 *out = trailer;

	if (pad) {
		put_unaligned_le32(0, out);
		if (use_crc)
			crc = checksum_short(crc, out, pad);
	}
	put_unaligned_le32(use_crc ? ~crc : 0, out + pad);
	return pad + IWARP_CRC_SIZE;
}

bool iwarp_trailer_check(const void *trailer, size_t payload_len, u32 crc)
{
	size_t pad = iwarp_trailer_size(payload_len) - IWARP_CRC_SIZE;
	const u8 *in = trailer;

	if (pad)
		crc = checksum_short(crc, in, pad);
	return get_unaligned_le32(in + pad) == ~crc;
}

/* An FPDU's first four bytes. */
static u32 prefix_of(size_t size, u8 ddp_flags, u8 opcode)
{
	return (size - LENGTH_SIZE) << 16 | (ddp_flags | DDP_VERSION) << 8 | RDMAP_VERSION | opcode;
}

bool iwarp_read_fpdu_decode(const void *fpdu, bool use_crc, u32 msn,
			    struct iwarp_read_request *read)
{
	const u8 *in = fpdu;

	/* On loopback the sender can still change these bytes, so each field is taken once. */
	if (get_unaligned_be64(in) !=
	    (u64)prefix_of(IWARP_READ_HEADER, DDP_LAST, IWARP_RDMAP_READ_REQUEST) << 32 ||
	    get_unaligned_be64(in + QUEUE_AT) != ((u64)QUEUE_READ << 32 | msn) ||
	    get_unaligned_be32(in + MESSAGE_OFFSET_AT))
		return false;
	decode_read_fields(in, read);
	return !use_crc || get_unaligned_le32(in + IWARP_READ_HEADER) ==
			   ~checksum_short(IWARP_CRC_SEED, in, IWARP_READ_HEADER);
}

u32 iwarp_response_encode(void *header, u32 stag, u64 offset, u16 payload_len, bool last)
{
	u8 *out = header;

	put_unaligned_be32(prefix_of(IWARP_TAGGED_HEADER + payload_len,
				     DDP_TAGGED | (last ? DDP_LAST : 0), IWARP_RDMAP_READ_RESPONSE),
			   out);
	put_unaligned_be32(stag, out + STAG_AT);
	put_unaligned_be64(offset, out + TAGGED_OFFSET_AT);
	return checksum_short(IWARP_CRC_SEED, out, IWARP_TAGGED_HEADER);
}

size_t iwarp_fpdu_encode(void *fpdu, const struct iwarp_segment *segment, const void *payload,
			 bool use_crc)
{
	size_t size = iwarp_header_encode(fpdu, segment);
	u8 *out = fpdu;

	if (segment->payload_len)
		memcpy(out + size, payload, segment->payload_len);
	size += segment->payload_len;
	return size + iwarp_trailer_encode(out + size, segment->payload_len, use_crc,
					   use_crc ? crc32c(IWARP_CRC_SEED, out, size) : 0);
}

size_t iwarp_terminate_encode(void *fpdu, u16 code, const void *header, bool use_crc)
{
	struct iwarp_segment segment = { .opcode = IWARP_RDMAP_TERMINATE, .last = true, .msn = 1 };
	u8 payload[IWARP_MAX_TERMINATE_PAYLOAD];
	size_t quoted = 0;
	u16 flags = 0;

	if (header && code != IWARP_TERM_LOCAL &&
	    (code & IWARP_TERM_TYPE_MASK) != IWARP_TERM_TYPE_MPA) {
		flags = TERM_HAS_LENGTH | TERM_HAS_DDP;
		quoted = ddp_header_size(header);
		if ((code & TERM_LAYER_MASK) == TERM_LAYER_RDMAP &&
		    iwarp_header_size(header) == IWARP_READ_HEADER) {
			flags |= TERM_HAS_RDMAP;
			quoted = IWARP_READ_HEADER;
		}
		memcpy(payload + TERM_CONTROL_SIZE, header, quoted);
	}
	put_unaligned_be32((u32)code << 16 | flags, payload);
	segment.payload_len = TERM_CONTROL_SIZE + quoted;
	return iwarp_fpdu_encode(fpdu, &segment, payload, use_crc);
}

int iwarp_terminate_decode(const void *payload, size_t len, struct iwarp_terminate *terminate)
{
	u8 header[IWARP_MAX_HEADER] = { 0 };
	const u8 *in = payload;
	u32 control;

	if (len < TERM_CONTROL_SIZE)
		return -EPROTO;
	control = get_unaligned_be32(in);
	*terminate = (struct iwarp_terminate) { .code = control >> 16 };

	in += TERM_CONTROL_SIZE;
	len -= TERM_CONTROL_SIZE;
	if (!(control & TERM_HAS_DDP) || len < IWARP_TAGGED_HEADER || len < ddp_header_size(in))
		return 0;

	if ((control & TERM_HAS_RDMAP) && len >= IWARP_READ_HEADER)
		memcpy(header, in, IWARP_READ_HEADER);
	else
		memcpy(header, in, ddp_header_size(in));
	terminate->has_segment = iwarp_header_size(header) &&
				 !iwarp_header_decode(header, &terminate->segment);
	return 0;
}

static const struct term_meaning {
	u16 code;
	int error;
	const char *name;
} term_meanings[] = {
	{ IWARP_TERM_RDMAP_STAG,	  ENOKEY,	"invalid STag" },
	{ IWARP_TERM_RDMAP_BOUNDS,	  ERANGE,	"out of bounds" },
	{ IWARP_TERM_RDMAP_ACCESS,	  EACCES,	"no such access right" },
	{ IWARP_TERM_RDMAP_FOREIGN_STAG,  ENOKEY,	"STag of another stream" },
	{ IWARP_TERM_RDMAP_WRAP,	  ERANGE,	"offset wraps around" },
	{ IWARP_TERM_RDMAP_INVALIDATE,	  EACCES,	"STag cannot be invalidated" },
	{ IWARP_TERM_RDMAP_VERSION,	  EPROTO,	"invalid RDMAP version" },
	{ IWARP_TERM_RDMAP_OPCODE,	  EPROTO,	"unexpected opcode" },
	{ IWARP_TERM_RDMAP_UNSPECIFIED,	  EPROTO,	"malformed message" },
	{ IWARP_TERM_TAGGED_STAG,	  ENOKEY,	"invalid STag" },
	{ IWARP_TERM_TAGGED_BOUNDS,	  ERANGE,	"out of bounds" },
	{ IWARP_TERM_TAGGED_FOREIGN_STAG, ENOKEY,	"STag of another stream" },
	{ IWARP_TERM_TAGGED_WRAP,	  ERANGE,	"offset wraps around" },
	{ IWARP_TERM_TAGGED_VERSION,	  EPROTO,	"invalid DDP version" },
	{ IWARP_TERM_UNTAGGED_QUEUE,	  EPROTO,	"invalid queue number" },
	{ IWARP_TERM_UNTAGGED_NO_BUFFER,  ENOBUFS,	"no buffer for the message" },
	{ IWARP_TERM_UNTAGGED_MSN,	  EPROTO,	"message out of sequence" },
	{ IWARP_TERM_UNTAGGED_OFFSET,	  EPROTO,	"invalid message offset" },
	{ IWARP_TERM_UNTAGGED_TOO_LONG,	  EMSGSIZE,	"message too long for its buffer" },
	{ IWARP_TERM_UNTAGGED_VERSION,	  EPROTO,	"invalid DDP version" },
	{ IWARP_TERM_MPA_CRC,		  EBADMSG,	"bad CRC" },
	{ IWARP_TERM_MPA_LENGTH,	  EPROTO,	"invalid FPDU length" },
	{ IWARP_TERM_MPA_IRD,		  ENOBUFS,	"insufficient IRD" },
	{ IWARP_TERM_MPA_RTR,		  EPROTO,	"no matching ready-to-receive option" },
	{ 0,				  EREMOTEIO,	"operation failed" },
};

static const struct term_meaning *term_meaning(u16 code)
{
	const struct term_meaning *meaning = term_meanings;

	while (meaning->code && meaning->code != code)
		meaning++;
	return meaning;
}

int iwarp_term_errno(u16 code)
{
	return -term_meaning(code)->error;
}

const char *iwarp_term_name(u16 code)
{
	return term_meaning(code)->name;
}
