// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stages incoming payload in private pages, one for each block that it touches, and then
 * places it in its region. A block is placed once its CRC is good, and either it is full
 * or its message has ended. Blocks are placed in order, and none after one has failed.
 */
#include "internal.h"
#include "trace.h"

static unsigned int right_for(const struct iwarp_staged *staged)
{
	return staged->opcode == IWARP_OP_WRITE ? RKEY_REMOTE_WRITE : RKEY_LOCAL_WRITE;
}

static unsigned int put_flags(const struct rkey *rkey)
{
	return rkey->attr.access & RKEY_WRITES_GROW ? REGION_PUT_GROW : 0;
}

static bool same_rkey(const struct iwarp_staged *a, const struct iwarp_staged *b)
{
	return a->stag == b->stag && a->rkey_serial == b->rkey_serial && a->opcode == b->opcode;
}

static bool has_room(struct iwarp_stream *stream, u32 len)
{
	unsigned int staged = stream->place.nr_staged, pages = staged + iwarp_most_blocks(len);

	/* Each SGE can begin and end with part of a block. */
	return staged + len / REGION_BLOCK_SIZE + 2 * IWARP_MAX_SGE <= IWARP_MAX_STAGED &&
	       (pages <= stream->allowance.pages[PEER_IN] ||
		iwarp_allowance_grow(stream, PEER_IN, pages));
}

/* Returns false if a segment of @len bytes has to wait, or must not be received at all. */
bool iwarp_place_make_room(struct iwarp_stream *stream, u32 len)
{
	while (unlikely(!has_room(stream, len))) {
		if (!stream->place.nr_ready) {
			iwarp_allowance_retry_later(stream);
			return false;
		}
		if (!iwarp_place_flush(stream))
			return false;
	}
	stream->allowance.retries = 0;
	stream->allowance.stalls = 0;
	return true;
}

/* The block that is still filling, if @target carries on where it stops. */
static struct region_put *open_block(struct iwarp_place *place, const struct iwarp_staged *target)
{
	unsigned int last = place->nr_staged - 1;

	if (place->nr_staged == place->nr_ready || !same_rkey(&place->staged[last], target) ||
	    place->staged[last].addr + place->puts[last].len != target->addr)
		return NULL;
	return &place->puts[last];
}

/* Returns where to store bytes for @target, and cuts @len to one block; or NULL with @fault. */
u8 *iwarp_place_stage(struct iwarp_stream *stream, const struct iwarp_staged *target, u32 *len,
		      struct iwarp_fault *fault)
{
	struct iwarp_place *place = &stream->place;
	struct iwarp_staged staged = *target;
	struct region_put *put;
	struct rkey *rkey;
	u32 offset;
	u64 pos;

	rkey = iwarp_access(stream, staged.stag, staged.addr, *len, right_for(&staged), fault);
	if (unlikely(!rkey))
		return NULL;
	staged.rkey_serial = rkey->serial;
	pos = rkey_pos(rkey, staged.addr);
	offset = pos % REGION_BLOCK_SIZE;
	*len = min(*len, REGION_BLOCK_SIZE - offset);

	put = offset ? open_block(place, &staged) : NULL;
	if (!put) {
		put = &place->puts[place->nr_staged];
		put->page = iwarp_buffers_get_staging(stream->buffers);
		if (unlikely(!put->page)) {
			fault->error = -ENOMEM;
			fault->code = IWARP_TERM_RDMAP_STREAM;
			return NULL;
		}
		put->pos = pos;
		put->len = 0;
		put->summed = false;
		place->staged[place->nr_staged++] = staged;
	}
	put->len += *len;
	return (u8 *)page_address(put->page) + offset;
}

/*
 * The segment has passed its CRC: marks the staged blocks as ready, except a last one that
 * the next segment of the message may go on filling.
 */
void iwarp_place_commit(struct iwarp_stream *stream, bool last)
{
	struct iwarp_place *place = &stream->place;
	const struct region_put *put;

	if (place->nr_staged == place->nr_ready)
		return;
	put = &place->puts[place->nr_staged - 1];
	place->staged[place->nr_staged - 1].last = last;
	place->nr_ready = place->nr_staged - (!last && (put->pos + put->len) % REGION_BLOCK_SIZE);
}

void iwarp_place_drop_unready(struct iwarp_stream *stream)
{
	struct iwarp_place *place = &stream->place;

	while (place->nr_staged > place->nr_ready)
		iwarp_buffers_put_staging(stream->buffers, place->puts[--place->nr_staged].page);
}

/* The oldest block has failed with @fault's error and code. */
static void fail_oldest(struct iwarp_stream *stream, struct iwarp_fault *fault,
			enum iwarp_status status)
{
	struct iwarp_place *place = &stream->place;
	const struct iwarp_staged *staged = &place->staged[0];
	struct iwarp_segment segment = {
		.opcode = IWARP_RDMAP_WRITE,
		.last = staged->last,
		.payload_len = place->puts[0].len,
		.stag = staged->stag,
		.offset = staged->addr,
	};
	u8 header[IWARP_MAX_HEADER];

	if (staged->opcode == IWARP_OP_WRITE) {
		fault->opcode = IWARP_OP_WRITE;
		fault->sequence = staged->sequence;
		fault->stag = staged->stag;
		fault->addr = staged->addr;
	} else {
		fault->code = IWARP_TERM_LOCAL;
		if (staged->opcode == IWARP_OP_RECV)
			stream->rx.recv_status = status;
		else if (stream->queue.oldest_read)
			stream->queue.oldest_read->status = status;
	}
	iwarp_header_encode(header, &segment);
	place->nr_ready = 0;
	iwarp_place_drop_unready(stream);
	iwarp_stream_fail(stream, IWARP_BLAME_PLACE, fault, header);
}

static void region_failed(struct iwarp_stream *stream, struct rkey *rkey, int error)
{
	struct iwarp_fault fault = {
		.error = error,
		.code = error == -ERANGE ? IWARP_TERM_TAGGED_BOUNDS : IWARP_TERM_RDMAP_STREAM,
	};

	if (stream->place.staged[0].opcode == IWARP_OP_WRITE)
		rkey_count_error(rkey, true);
	fail_oldest(stream, &fault, IWARP_LOCAL_STORAGE);
}

/* The oldest @nr blocks have been placed in @rkey's region: counts and forgets them. */
static void retire(struct iwarp_stream *stream, struct rkey *rkey, unsigned int nr)
{
	struct iwarp_place *place = &stream->place;
	const struct iwarp_staged *newest = &place->staged[nr - 1];

	trace_iwarp_placed(stream->conn, place->puts[0].pos, nr);
	for (unsigned int i = 0; i < nr; i++) {
		const struct iwarp_staged *staged = &place->staged[i];

		if (staged->opcode == IWARP_OP_WRITE)
			rkey_count(rkey, true, place->puts[i].len, staged->last,
				   stream->now_ns - staged->arrival_ns);
		if (place->puts[i].page)
			iwarp_buffers_put_staging(stream->buffers, place->puts[i].page);
	}
	if (newest->stag & RKEY_SYNC_BIT) {
		iwarp_sync_want(stream, rkey);
		stream->sync.last_write = (struct iwarp_fault) {
			.opcode = IWARP_OP_WRITE,
			.sequence = newest->sequence,
			.stag = newest->stag,
			.addr = newest->addr,
		};
	}

	place->nr_ready -= nr;
	place->nr_staged -= nr;
	if (place->nr_staged) {
		memmove(place->puts, place->puts + nr, place->nr_staged * sizeof(*place->puts));
		memmove(place->staged, place->staged + nr,
			place->nr_staged * sizeof(*place->staged));
	}
}

/* Places the oldest blocks that share an rkey. Returns whether it placed any. */
static bool place_oldest(struct iwarp_stream *stream)
{
	struct iwarp_place *place = &stream->place;
	const struct iwarp_staged *staged = place->staged;
	struct iwarp_fault fault = { .error = -ENOKEY, .code = IWARP_TERM_TAGGED_STAG };
	struct rkey *rkey;
	struct region *region;
	unsigned int nr = 1;
	int placed;

	rkey = iwarp_access(stream, staged->stag, staged->addr, place->puts[0].len,
			    right_for(staged), &fault);
	if (unlikely(!rkey || rkey->serial != staged->rkey_serial)) {
		fail_oldest(stream, &fault, IWARP_LOCAL_PROTECTION);
		return false;
	}
	if ((staged->stag & RKEY_SYNC_BIT) && !iwarp_sync_has_room(stream, rkey))
		return false;
	while (nr < place->nr_ready && same_rkey(staged, &staged[nr]))
		nr++;

	region = rkey->attr.region;
	placed = region->ops->put(region, place->puts, nr, put_flags(rkey) | REGION_PUT_NOWAIT);
	if (placed > 0) {
		retire(stream, rkey, placed);
		return true;
	}
	if (placed == -EAGAIN) {
		rkey_hold(rkey);
		place->job_rkey = rkey;
		place->nr_deferred = nr;
		iwarp_host_defer(stream);
	} else {
		region_failed(stream, rkey, placed ?: -EIO);
	}
	return false;
}

/* Returns true once all ready blocks are placed; false if they must wait, or have failed. */
bool iwarp_place_flush(struct iwarp_stream *stream)
{
	while (stream->place.nr_ready)
		if (stream->place.nr_deferred || !place_oldest(stream))
			return false;
	return true;
}

void iwarp_place_run(struct iwarp_stream *stream)
{
	struct iwarp_place *place = &stream->place;
	struct region *region = place->job_rkey->attr.region;

	place->job_placed = 0;
	place->job_error = 0;
	while (place->job_placed < place->nr_deferred) {
		int placed = region->ops->put(region, place->puts + place->job_placed,
					      place->nr_deferred - place->job_placed,
					      put_flags(place->job_rkey));

		if (placed <= 0) {
			place->job_error = placed ?: -EIO;
			return;
		}
		place->job_placed += placed;
	}
}

void iwarp_place_done(struct iwarp_stream *stream)
{
	struct iwarp_place *place = &stream->place;

	place->nr_deferred = 0;
	if (place->job_placed)
		retire(stream, place->job_rkey, place->job_placed);
	if (place->job_error)
		region_failed(stream, place->job_rkey, place->job_error);
	rkey_release(place->job_rkey);
}
