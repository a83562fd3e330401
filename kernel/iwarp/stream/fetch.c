// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts outgoing messages into chunks, and fills each with a get() from its region. Chunks
 * become ready in any order. They are finished (verified, or failed) in order. Finishing
 * never waits for the socket, so a peer that stops reading keeps no rkey held.
 */
#include "internal.h"
#include "trace.h"

#define CHUNK_SIZE	(REGION_GET_MAX_BLOCKS * REGION_BLOCK_SIZE)
#define TURN_PAGES	128

static_assert(BIT(IWARP_SPAN) == REGION_GET_MAX_BLOCKS);

enum { CHUNK_READY, CHUNK_PENDING, CHUNK_WATCHED };

static void chunk_done(struct region_get *get)
{
	struct iwarp_chunk *chunk = container_of(get, struct iwarp_chunk, get);
	struct iwarp_stream *stream = chunk->stream;

	if (atomic_cmpxchg(&chunk->state, CHUNK_PENDING, CHUNK_READY) == CHUNK_PENDING)
		return;
	/* A ready chunk may be freed at once, but its stream lasts another grace period. */
	rcu_read_lock();
	if (atomic_xchg(&chunk->state, CHUNK_READY) == CHUNK_WATCHED)
		iwarp_host_wake(stream);
	rcu_read_unlock();
}

static unsigned int blocks_spanned(u64 pos, u32 len)
{
	return len ? region_blocks_spanned(pos, len) : 0;
}

static void fail_chunk(struct iwarp_stream *stream, struct iwarp_chunk *chunk, int error, u16 code)
{
	chunk->error = error;
	chunk->code = code;
	stream->fetch.stopped = true;
}

/* Appends a chunk for @len bytes at @pos, which the caller ties to its message. May give NULL. */
static __always_inline struct iwarp_chunk *append_chunk(struct iwarp_stream *stream, u64 pos,
							u32 len)
{
	struct iwarp_chunk *chunk = iwarp_buffers_get_chunk(stream->buffers);
	struct iwarp_fetch *fetch = &stream->fetch;

	if (unlikely(!chunk)) {
		iwarp_stream_abort(stream, IWARP_END_LOST, -ENOMEM);
		fetch->stopped = true;
		return NULL;
	}
	chunk->next = NULL;
	chunk->stream = stream;
	chunk->rkey = NULL;
	atomic_set(&chunk->state, CHUNK_READY);
	chunk->error = 0;
	chunk->owes_notice = false;
	chunk->framed = 0;
	chunk->get.pos = pos;
	chunk->get.len = len;
	chunk->get.flags = REGION_GET_NO_CRC;

	if (likely(fetch->to_finish)) {
		fetch->newest->next = chunk;
	} else {
		*(fetch->oldest ? &fetch->newest->next : &fetch->oldest) = chunk;
		fetch->to_frame = fetch->to_frame ?: chunk;
		fetch->to_finish = chunk;
	}
	fetch->newest = chunk;
	return chunk;
}

static noinline void take_pages(struct iwarp_stream *stream, struct iwarp_chunk *chunk,
				unsigned int nr)
{
	struct page *span = nr == BIT(IWARP_SPAN) ? iwarp_buffers_get_span(stream->buffers) : NULL;

	stream->fetch.held += nr ?: 1;
	chunk->nr_pages = nr;
	chunk->buffer = span ? IWARP_SPAN : IWARP_PAGE;
	for (unsigned int i = 0; i < nr; i++) {
		chunk->get.pages[i] = span ? span + i : iwarp_buffers_get_page(stream->buffers);
		if (unlikely(!chunk->get.pages[i]))
			fail_chunk(stream, chunk, -ENOMEM, IWARP_TERM_RDMAP_STREAM);
	}
}

/* Returns false if the chunk has failed. */
static __always_inline bool take_pair(struct iwarp_stream *stream, struct iwarp_chunk *chunk)
{
	struct page *pair = iwarp_buffers_get_pair(stream->buffers);

	if (unlikely(!pair)) {
		take_pages(stream, chunk, 1);
		return !chunk->error;
	}
	stream->fetch.held += BIT(IWARP_PAIR);
	chunk->nr_pages = BIT(IWARP_PAIR);
	chunk->buffer = IWARP_PAIR;
	chunk->get.pages[0] = pair + 1;
	return true;
}

/* Returns how much of @len the allowance has room for; has_room() made sure of one page. */
static u32 fit_to_allowance(struct iwarp_stream *stream, u64 pos, u32 len)
{
	unsigned int held = stream->fetch.held;

	if (iwarp_allowance_grow(stream, PEER_OUT, held + blocks_spanned(pos, len)))
		return len;
	return (stream->allowance.pages[PEER_OUT] - held) * REGION_BLOCK_SIZE -
	       pos % REGION_BLOCK_SIZE;
}

/* Cuts up to @len bytes at @pos off the message. Returns NULL if the stream has failed. */
static struct iwarp_chunk *add_chunk(struct iwarp_stream *stream, u64 pos, u32 len, u32 total)
{
	struct iwarp_fetch *fetch = &stream->fetch;
	struct iwarp_chunk *chunk;

	if (len > CHUNK_SIZE - pos % REGION_BLOCK_SIZE)
		len = CHUNK_SIZE - pos % CHUNK_SIZE;
	if (unlikely(fetch->held + blocks_spanned(pos, len) > stream->allowance.pages[PEER_OUT]))
		len = fit_to_allowance(stream, pos, len);
	chunk = append_chunk(stream, pos, len);
	if (unlikely(!chunk))
		return NULL;
	take_pages(stream, chunk, blocks_spanned(pos, len));

	chunk->read = fetch->read;
	chunk->request = fetch->request;
	chunk->offset = fetch->offset;
	fetch->offset += len;
	chunk->last = fetch->offset == total;
	if (chunk->last) {
		fetch->read = NULL;
		fetch->request = NULL;
		fetch->offset = 0;
	}
	return chunk->error ? NULL : chunk;
}

/* Queues a failure as an empty chunk, so that it is reported after all that came before it. */
static void add_failure(struct iwarp_stream *stream, int error, u16 code)
{
	struct iwarp_chunk *chunk = add_chunk(stream, 0, 0, 0);

	if (chunk)
		fail_chunk(stream, chunk, error, code);
}

static void region_failed(struct iwarp_stream *stream, struct iwarp_chunk *chunk,
			  struct rkey *rkey, int error)
{
	if (chunk->read)
		rkey_count_error(rkey, false);
	fail_chunk(stream, chunk, error,
		   error == -ERANGE ? IWARP_TERM_RDMAP_BOUNDS : IWARP_TERM_RDMAP_STREAM);
}

static bool wants_crcs(const struct iwarp_stream *stream)
{
	return stream->terms.crc && stream->tx.max_payload >= REGION_BLOCK_SIZE;
}

static __always_inline void begin_get(struct iwarp_stream *stream, struct iwarp_chunk *chunk,
				      struct rkey *rkey, u32 flags)
{
	int err;

	chunk->get.flags = flags;
	chunk->get.done = chunk_done;
	atomic_set(&chunk->state, CHUNK_PENDING);
	err = rkey->attr.region->ops->get(rkey->attr.region, &chunk->get);
	trace_iwarp_fetch(stream->conn, chunk->get.pos, chunk->get.len, err);
	if (unlikely(err != -EINPROGRESS)) {
		atomic_set(&chunk->state, CHUNK_READY);
		if (err) {
			region_failed(stream, chunk, rkey, err);
			return;
		}
	}

	/* Gets end in order, so of adjacent chunks with one rkey only the last holds it. */
	if (likely(stream->fetch.holder && stream->fetch.holder->rkey == rkey))
		stream->fetch.holder->holds_rkey = false;
	else
		rkey_hold(rkey);
	stream->fetch.holder = chunk;
	chunk->holds_rkey = true;
	chunk->rkey = rkey;
}

/* Returns false if the rkey's share holds the READ back. */
static bool fetch_from_rkey(struct iwarp_stream *stream, const struct iwarp_sge *source,
			    unsigned int right, u32 total)
{
	u32 flags = wants_crcs(stream) ? 0 : REGION_GET_NO_CRC;
	struct iwarp_chunk *chunk;
	struct iwarp_fault fault;
	struct rkey *rkey;

	rkey = iwarp_access(stream, source->stag, source->addr, source->length, right, &fault);
	if (unlikely(!rkey)) {
		add_failure(stream, fault.error, fault.code);
		return true;
	}
	if (iwarp_is_paced(rkey) && right == RKEY_REMOTE_READ &&
	    !iwarp_pace_read(stream, rkey, source->length))
		return false;
	chunk = add_chunk(stream, rkey_pos(rkey, source->addr), source->length, total);
	if (unlikely(!chunk))
		return true;
	if (unlikely(stream->polls) && stream->fetch.oldest == chunk &&
	    stream->ring.fetched == stream->ring.received)
		flags |= REGION_GET_POLL;
	begin_get(stream, chunk, rkey, flags);
	return true;
}

static bool fetch_response(struct iwarp_stream *stream)
{
	const struct iwarp_read *read = stream->fetch.read;
	struct iwarp_sge source = {
		.addr = read->wire.source_offset + stream->fetch.offset,
		.length = read->wire.length - stream->fetch.offset,
		.stag = read->wire.source_stag,
	};

	if (unlikely(!iwarp_sync_reached(&stream->sync, read->sync_round)))
		add_failure(stream, stream->sync.error, IWARP_TERM_RDMAP_STREAM);
	else if (!source.length)
		add_chunk(stream, 0, 0, 0);
	else
		return fetch_from_rkey(stream, &source, RKEY_REMOTE_READ, read->wire.length);
	return true;
}

static void fetch_from_memory(struct iwarp_stream *stream, const u8 *payload, u32 total)
{
	u32 offset = stream->fetch.offset;
	struct iwarp_chunk *chunk = add_chunk(stream, 0, total - offset, total);

	for (u32 done = 0; chunk && done < chunk->get.len; done += REGION_BLOCK_SIZE)
		memcpy(page_address(chunk->get.pages[done / REGION_BLOCK_SIZE]),
		       payload + offset + done, min(chunk->get.len - done, REGION_BLOCK_SIZE));
}

static void fetch_request(struct iwarp_stream *stream)
{
	const struct iwarp_work *work = &stream->fetch.request->work;

	if (work->opcode == IWARP_OP_READ || !work->length) {
		add_chunk(stream, 0, 0, 0);
	} else if (work->flags & IWARP_WORK_INLINE) {
		fetch_from_memory(stream, work->data, work->length);
	} else if (work->flags & IWARP_WORK_BUFFER) {
		fetch_from_memory(stream, work->buffer, work->length);
	} else {
		struct iwarp_sge source = iwarp_work_locate(work, stream->fetch.offset);

		fetch_from_rkey(stream, &source, RKEY_LOCAL_READ, work->length);
	}
}

static struct iwarp_read *next_read(struct iwarp_stream *stream)
{
	struct iwarp_ring *ring = &stream->ring;
	struct iwarp_read *read;

	if (ring->fetched == ring->admitted)
		return NULL;
	read = iwarp_ring_at(ring, ring->fetched);
	if (!iwarp_sync_reached(&stream->sync, read->sync_round) && !stream->sync.error)
		return NULL;
	ring->fetched++;
	return read;
}

static bool may_have_requests(const struct iwarp_stream *stream)
{
	return stream->queue.kicked || stream->queue.waiting || stream->ending;
}

/* Responses and our own requests take turns, a whole message at a time. */
static bool choose_message(struct iwarp_stream *stream)
{
	struct iwarp_fetch *fetch = &stream->fetch;
	bool ask = may_have_requests(stream);

	if (!ask || !fetch->requests_turn)
		fetch->read = next_read(stream);
	if (ask && !fetch->read) {
		fetch->request = iwarp_request_next(stream);
		if (!fetch->request)
			fetch->read = next_read(stream);
	}
	fetch->requests_turn = fetch->read;
	return fetch->read || fetch->request;
}

/* A READ that is held back must not hold up our own requests, unless its response has begun. */
static bool overtake_read(struct iwarp_stream *stream)
{
	struct iwarp_fetch *fetch = &stream->fetch;

	if (fetch->offset)
		return false;
	stream->ring.fetched--;
	fetch->read = NULL;
	fetch->request = may_have_requests(stream) ? iwarp_request_next(stream) : NULL;
	return fetch->request;
}

/* Every stream may hold a few pages, so none can stall another by using up the budget. */
static __always_inline bool has_room(struct iwarp_stream *stream, unsigned int pages)
{
	unsigned int held = stream->fetch.held;

	if (stream->tx.blocked)
		return !held;
	return held + pages <= stream->allowance.pages[PEER_OUT] ||
	       iwarp_allowance_grow(stream, PEER_OUT, held + pages);
}

/*
 * The fast path: aligned READs of one block each, with nothing else to send. They need no
 * cutting into chunks, and no alternating with our own requests. It stops at the first
 * READ that differs or might fail, and leaves that to the general path.
 */
static noinline void fetch_blocks(struct iwarp_stream *stream)
{
	struct iwarp_fetch *fetch = &stream->fetch;
	struct iwarp_ring *ring = &stream->ring;
	u32 most = min_t(u32, ring->admitted - ring->fetched, TURN_PAGES);
	u32 end = ring->fetched + most;
	struct iwarp_fault ignored;

	if (stream->tx.blocked || !has_room(stream, most << IWARP_PAIR))
		return;
	do {
		struct iwarp_read *read = iwarp_ring_at(ring, ring->fetched);
		u64 addr = read->wire.source_offset;
		struct iwarp_chunk *chunk;
		struct rkey *rkey;

		if (read->wire.length != REGION_BLOCK_SIZE)
			return;
		rkey = iwarp_access(stream, read->wire.source_stag, addr, REGION_BLOCK_SIZE,
				    RKEY_REMOTE_READ, &ignored);
		if (!rkey || rkey_pos(rkey, addr) % REGION_BLOCK_SIZE ||
		    !iwarp_sync_reached(&stream->sync, read->sync_round))
			return;
		if (iwarp_is_paced(rkey) && !iwarp_pace_read(stream, rkey, REGION_BLOCK_SIZE))
			return;
		chunk = append_chunk(stream, rkey_pos(rkey, addr), REGION_BLOCK_SIZE);
		if (unlikely(!chunk))
			return;
		ring->fetched++;
		chunk->read = read;
		chunk->request = NULL;
		chunk->offset = 0;
		chunk->last = true;
		if (likely(take_pair(stream, chunk)))
			begin_get(stream, chunk, rkey, 0);
	} while (ring->fetched != end && likely(!fetch->stopped));
}

static bool next_is_one_block(const struct iwarp_ring *ring)
{
	return iwarp_ring_at(ring, ring->fetched)->wire.length == REGION_BLOCK_SIZE;
}

void iwarp_fetch_start(struct iwarp_stream *stream)
{
	struct iwarp_fetch *fetch = &stream->fetch;
	unsigned int limit = fetch->held + TURN_PAGES;

	/* Before a Terminate, drop the rest of our own message, unless responses must follow it. */
	if (unlikely(stream->terminate_size) && fetch->request &&
	    stream->ring.fetched == stream->ring.received)
		fetch->request = NULL;

	if (!fetch->stopped && !fetch->read && !fetch->request && !may_have_requests(stream)) {
		if (stream->ring.fetched != stream->ring.admitted && wants_crcs(stream) &&
		    !stream->polls && next_is_one_block(&stream->ring))
			fetch_blocks(stream);
		if (stream->ring.fetched == stream->ring.admitted)
			return;
	}

	while (!fetch->stopped && (fetch->read || fetch->request || choose_message(stream))) {
		if (!has_room(stream, 1)) {
			fetch->starved = true;
			return;
		}
		if (fetch->held >= limit) {
			iwarp_host_wake(stream);
			return;
		}
		if (!fetch->read)
			fetch_request(stream);
		else if (unlikely(!fetch_response(stream)) && !overtake_read(stream))
			return;
	}
}

/* Terminate quotes only the part of the READ that was not answered. */
static void report_read(struct iwarp_stream *stream, const struct iwarp_chunk *chunk)
{
	struct iwarp_segment segment = {
		.opcode = IWARP_RDMAP_READ_REQUEST,
		.last = true,
		.msn = chunk->read->msn,
		.read = chunk->read->wire,
	};
	struct iwarp_fault fault = {
		.error = chunk->error,
		.code = chunk->code,
		.opcode = IWARP_OP_READ,
		.sequence = segment.msn,
		.stag = segment.read.source_stag,
		.addr = segment.read.source_offset + chunk->offset,
	};
	u8 header[IWARP_MAX_HEADER];

	segment.read.sink_offset += chunk->offset;
	segment.read.source_offset += chunk->offset;
	segment.read.length -= chunk->offset;
	iwarp_header_encode(header, &segment);
	iwarp_stream_fail(stream, IWARP_BLAME_FETCH, &fault, header);
}

static void report(struct iwarp_stream *stream, const struct iwarp_chunk *chunk)
{
	struct iwarp_fault fault = { .error = chunk->error, .code = IWARP_TERM_LOCAL };

	stream->fetch.reported = true;
	if (chunk->read) {
		report_read(stream, chunk);
		return;
	}
	chunk->request->status = chunk->code == IWARP_TERM_LOCAL ? IWARP_LOCAL_PROTECTION :
								   IWARP_LOCAL_STORAGE;
	iwarp_stream_fail(stream, IWARP_BLAME_FETCH, &fault, NULL);
}

/*
 * The notice of a short READ goes before its response, so the first chunk decides where
 * the peer is told that the file ends. Returns false if a later chunk finds that the file
 * has shrunk below that, or if the region cannot tell its size.
 */
static noinline bool agrees_on_end(struct iwarp_fetch *fetch, struct iwarp_chunk *chunk, s64 end)
{
	const struct region_get *get = &chunk->get;

	if (chunk->read->wire.source_stag & RKEY_SYNC_BIT)
		return true;
	if (chunk->offset)
		return get->size >= min_t(s64, fetch->promised_end, get->pos + get->len);
	fetch->promised_end = min(get->size, end);
	chunk->owes_notice = get->size < end;
	return get->size >= 0;
}

static __always_inline void end_response_get(struct iwarp_stream *stream, struct iwarp_chunk *chunk)
{
	s64 end = chunk->get.pos + (chunk->read->wire.length - chunk->offset);

	if (iwarp_is_paced(chunk->rkey))
		iwarp_pace_fetched(stream, chunk);
	if ((chunk->rkey->attr.access & RKEY_READS_TELL_END) &&
	    unlikely(!chunk->last || chunk->get.size < end) &&
	    !agrees_on_end(&stream->fetch, chunk, end))
		fail_chunk(stream, chunk, -EAGAIN, IWARP_TERM_RDMAP_STREAM);
	else
		rkey_count(chunk->rkey, false, chunk->get.len, chunk->last,
			   stream->now_ns - chunk->read->arrival_ns);
}

/* Returns false if the region has to fetch the data again. */
static bool end_get(struct iwarp_stream *stream, struct iwarp_chunk *chunk, bool wanted)
{
	struct rkey *rkey = chunk->rkey;
	struct region *region = rkey->attr.region;
	int err;

	if (likely(wanted)) {
		err = region->ops->get_finish(region, &chunk->get);
		trace_iwarp_fetched(stream->conn, chunk->get.pos, chunk->get.len, err);
		if (unlikely(err == -EAGAIN)) {
			atomic_set(&chunk->state, CHUNK_PENDING);
			region->ops->get_again(region, &chunk->get);
			return false;
		}
		if (unlikely(err))
			region_failed(stream, chunk, rkey, err);
		else if (chunk->read)
			end_response_get(stream, chunk);
	} else {
		region->ops->get_abort(region, &chunk->get);
	}
	if (!chunk->holds_rkey)
		return true;
	if (stream->fetch.holder == chunk)
		stream->fetch.holder = NULL;
	rkey_release(rkey);
	return true;
}

/* If @chunk is not ready, has its completion wake the stream. Other chunks complete silently. */
static bool ready_or_watch(struct iwarp_chunk *chunk)
{
	return atomic_read_acquire(&chunk->state) == CHUNK_READY ||
	       atomic_xchg(&chunk->state, CHUNK_WATCHED) == CHUNK_READY;
}

void iwarp_fetch_finish(struct iwarp_stream *stream)
{
	struct iwarp_fetch *fetch = &stream->fetch;

	while (fetch->to_finish && ready_or_watch(fetch->to_finish)) {
		struct iwarp_chunk *chunk = fetch->to_finish;
		bool wanted = !fetch->reported && !stream->halted;

		if (chunk->rkey && unlikely(!end_get(stream, chunk, wanted)))
			continue;
		if (unlikely(chunk->error) && wanted)
			report(stream, chunk);
		fetch->to_finish = chunk->next;
	}
}

static void put_pages_back(struct iwarp_stream *stream, const struct iwarp_chunk *chunk)
{
	if (chunk->buffer == IWARP_PAIR) {
		iwarp_buffers_put_pair(stream->buffers, chunk->get.pages[0] - 1);
	} else if (chunk->buffer == IWARP_SPAN) {
		iwarp_buffers_put_span(stream->buffers, chunk->get.pages[0]);
	} else {
		for (unsigned int i = 0; i < chunk->nr_pages; i++)
			if (likely(chunk->get.pages[i]))
				iwarp_buffers_put_page(stream->buffers, chunk->get.pages[i]);
	}
}

/* Frees the framed chunks, which TCP has; or, unless @sent, all of them. */
void iwarp_fetch_release(struct iwarp_stream *stream, bool sent)
{
	struct iwarp_fetch *fetch = &stream->fetch;

	if (!sent)
		fetch->to_frame = NULL;
	while (fetch->oldest != fetch->to_frame) {
		struct iwarp_chunk *chunk = fetch->oldest;

		if (chunk->request && chunk->last && sent)
			chunk->request->done = true;
		put_pages_back(stream, chunk);
		fetch->oldest = chunk->next;
		fetch->held -= chunk->nr_pages ?: 1;
		iwarp_buffers_put_chunk(stream->buffers, chunk);
	}
	if (fetch->starved && sent) {
		fetch->starved = false;
		iwarp_host_wake(stream);
	}
}
