// SPDX-License-Identifier: GPL-2.0-only
/* The model's socket, which reads what the stream sends, and the stream's user. */
#include "model.h"

#define NOTICE_MARK	0x6e6f746963652121

struct notice {
	u64 mark;
	struct iwarp_short_read read;
};

static u8 fpdu[IWARP_MAX_HEADER + IWARP_MAX_PAYLOAD + IWARP_MAX_TRAILER];
static size_t fpdu_len;

void socket_reset(void)
{
	fpdu_len = 0;
	model.noticed_size = U64_MAX;
}

/* Past the end, the model's files hold other bytes than content(). A notice must tell of those. */
static void check_byte(const struct iwarp_read_request *read, u32 offset, u8 byte)
{
	const struct model_target *target = &model.targets[read->source_stag / 2 - 1];
	u64 pos = rkey_pos(&target->rkey, read->source_offset + offset);

	require(byte == content(target, pos) || pos >= model.noticed_size ||
		(tells_end(target) && read->source_stag & RKEY_SYNC_BIT));
}

/* READs are answered in order, from their own rkey, after earlier WRITEs and any sync. */
static void check_response(const struct iwarp_segment *segment, const u8 *payload)
{
	const struct iwarp_read_request *read = &model.asked[model.nr_answered];
	u32 len = segment->payload_len, done = model.answered_bytes;

	require(model.nr_answered < model.nr_asked);
	require(model.bytes_placed >= model.written_when_asked[model.nr_answered]);
	require(segment->stag == read->sink_stag && segment->offset == read->sink_offset + done);
	require(segment->last == (done + len == read->length));
	if (len) {
		for (u32 at = 0; at < len; at += 499)
			check_byte(read, done + at, payload[at]);
		check_byte(read, done + len - 1, payload[len - 1]);
		require(!(read->source_stag & RKEY_SYNC_BIT) ||
			model.nr_syncs > model.syncs_when_asked[model.nr_answered]);
	}
	model.answered_bytes = segment->last ? 0 : done + len;
	model.nr_answered += segment->last;
	if (segment->last)
		model.noticed_size = U64_MAX;
}

/* Notices and the user's SENDs share one row of numbers. A notice is for the very next response. */
static void check_send(const struct iwarp_segment *segment, const u8 *payload)
{
	struct notice notice = {};

	require(segment->msn == model.nr_sends + 1);
	model.nr_sends += segment->last;
	if (segment->payload_len == sizeof(notice))
		memcpy(&notice, payload, sizeof(notice));
	if (notice.mark != NOTICE_MARK || model.tainted)
		return;
	require(notice.read.msn == model.nr_answered + 1 && !model.answered_bytes);
	require(notice.read.addr == model.asked[model.nr_answered].source_offset);
	model.noticed_size = notice.read.size;
}

static void check_fpdu(void)
{
	const struct iwarp_terms *terms = &model.stream->terms;
	size_t header = iwarp_header_size(fpdu);
	struct iwarp_segment segment;
	size_t summed;

	require(header && !iwarp_header_decode(fpdu, &segment) && !model.terminated);
	summed = header + segment.payload_len;
	require(!terms->crc || iwarp_trailer_check(fpdu + summed, segment.payload_len,
						   crc32c(IWARP_CRC_SEED, fpdu, summed)));
	require(terms->large_fpdus || fpdu_len <= model.mss);
	model.terminated = segment.opcode == IWARP_RDMAP_TERMINATE;
	if (segment.opcode == IWARP_RDMAP_READ_RESPONSE && !model.tainted)
		check_response(&segment, fpdu + header);
	else if (segment.opcode >= IWARP_RDMAP_SEND && !model.terminated)
		check_send(&segment, fpdu + header);
}

static void take_bytes(const u8 *bytes, size_t len)
{
	while (len) {
		size_t size = fpdu_len < 2 ? 2 : ALIGN(2 + get_unaligned_be16(fpdu), 4) + 4;
		size_t piece = min(len, size - fpdu_len);

		require(size <= sizeof(fpdu));
		memcpy(fpdu + fpdu_len, bytes, piece);
		fpdu_len += piece;
		bytes += piece;
		len -= piece;
		if (fpdu_len == size && size > 2) {
			check_fpdu();
			fpdu_len = 0;
		}
	}
}

size_t iwarp_host_send(struct iwarp_stream *stream, const struct bio_vec *vecs,
		       unsigned int nr_vecs, size_t bytes, bool more)
{
	size_t offered = 0, sent = 0;

	for (const struct bio_vec *vec = vecs; vec < vecs + nr_vecs; vec++) {
		size_t len = min_t(size_t, vec->bv_len, model.socket_room);

		require(vec->bv_len && vec->bv_offset + vec->bv_len <= SPAN_SIZE);
		take_bytes((u8 *)vec->bv_page + vec->bv_offset, len);
		model.socket_room -= len;
		offered += vec->bv_len;
		sent += len;
	}
	require(offered == bytes);
	return sent;
}

u32 iwarp_host_mss(const struct iwarp_stream *stream)
{
	return model.mss;
}

void iwarp_host_wake(struct iwarp_stream *stream)
{
	model.woken = true;
}

void iwarp_host_defer(struct iwarp_stream *stream, const struct region_store *store)
{
	require(!model.deferred && store == &model.store);
	model.deferred = true;
}

void iwarp_host_synced(struct iwarp_stream *stream)
{
	require(!model.nr_syncing);
	iwarp_sync_done(stream);
}

static bool next_send(void *context, struct iwarp_work *work)
{
	if (model.nr_taken == model.nr_posted)
		return false;
	*work = model.posted[model.nr_taken];
	work->id = model.nr_taken++;
	return true;
}

static void send_done(void *context, const struct iwarp_work *work, enum iwarp_status status)
{
	require(work->id == model.nr_completed++ && work->id < model.nr_taken);
	require(!status || model.stream->ending);
}

static int next_recv(void *context, struct iwarp_work *work)
{
	require(!model.receive_taken);
	if (model.recv_error)
		return model.recv_error;
	*work = model.receive;
	work->opcode = IWARP_OP_RECV;
	model.receive_taken = true;
	return 0;
}

static void recv_done(void *context, const struct iwarp_work *work, enum iwarp_status status)
{
	require(model.receive_taken && (!status || model.stream->ending));
	model.receive_taken = false;
}

static u32 short_read(void *context, const struct iwarp_short_read *read, void *payload)
{
	const struct notice notice = { NOTICE_MARK, *read };

	memcpy(payload, &notice, sizeof(notice));
	return sizeof(notice);
}

const struct iwarp_conn_ops model_ops = {
	.next_send = next_send,
	.send_done = send_done,
	.next_recv = next_recv,
	.recv_done = recv_done,
	.short_read = short_read,
};
