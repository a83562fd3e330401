// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stages incoming payload in private pages, one for each block that it touches. A block is ready
 * once its CRC is good, and either it is full or its message has ended. Ready blocks are handed
 * over to place.c in jobs, which are cut so that long stretches of whole blocks stay together.
 */
#include "internal.h"

#define MAX_JOBS	64

struct more_slots {
	struct region_put puts[IWARP_MOST_SLOTS];
	struct iwarp_staged staged[IWARP_MOST_SLOTS];
};

void iwarp_stage_init(struct iwarp_stage *stage)
{
	stage->puts = stage->own_puts;
	stage->staged = stage->own_staged;
	stage->nr_slots = IWARP_OWN_SLOTS;
}

/* Moves the staged blocks from @first on to the start of the given slots. */
static void move_blocks(struct iwarp_stage *stage, unsigned int first, struct region_put *puts,
			struct iwarp_staged *staged)
{
	stage->nr_staged -= first;
	if (stage->nr_staged) {
		memmove(puts, stage->puts + first, stage->nr_staged * sizeof(*puts));
		memmove(staged, stage->staged + first, stage->nr_staged * sizeof(*staged));
	}
	stage->puts = puts;
	stage->staged = staged;
}

static bool add_slots(struct iwarp_stage *stage)
{
	struct more_slots *slots;

	if (stage->nr_slots == IWARP_MOST_SLOTS)
		return false;
	slots = kvmalloc(sizeof(*slots), GFP_KERNEL | __GFP_NOWARN);
	if (!slots)
		return false;
	move_blocks(stage, 0, slots->puts, slots->staged);
	stage->nr_slots = IWARP_MOST_SLOTS;
	return true;
}

/* Frees the added slots. The stream's own must do for what is staged, and what is to come. */
void iwarp_stage_shrink(struct iwarp_stage *stage)
{
	struct region_put *added = stage->puts;

	if (stage->nr_slots == IWARP_OWN_SLOTS)
		return;
	move_blocks(stage, 0, stage->own_puts, stage->own_staged);
	stage->nr_slots = IWARP_OWN_SLOTS;
	kvfree(added);
}

static bool has_slots(struct iwarp_stage *stage, u32 len)
{
	/* Each SGE can begin and end with part of a block. */
	return stage->nr_staged + len / REGION_BLOCK_SIZE + 2 * IWARP_MAX_SGE <= stage->nr_slots;
}

static bool has_pages(struct iwarp_stream *stream, u32 len)
{
	unsigned int pages = stream->place.nr_blocks + stream->stage.nr_staged +
			     iwarp_most_blocks(len);

	return pages <= stream->allowance.pages[PEER_IN] ||
	       iwarp_allowance_grow(stream, PEER_IN, pages);
}

static bool same_rkey(const struct iwarp_staged *a, const struct iwarp_staged *b)
{
	return a->rkey_serial == b->rkey_serial && a->stag == b->stag && a->opcode == b->opcode;
}

/*
 * How many of the oldest @most blocks make one job. It is @whole, or else ends where enough whole
 * blocks for a write() begin.
 */
static unsigned int measure_job(const struct iwarp_stage *stage, unsigned int most, bool *whole)
{
	unsigned int nr, stretch = 0;

	most = min_t(unsigned int, most, REGION_WRITE_MAX_BLOCKS);
	for (nr = 0; nr < most && same_rkey(stage->staged, &stage->staged[nr]); nr++) {
		if (stage->puts[nr].len != REGION_BLOCK_SIZE) {
			if (stretch >= REGION_WRITE_MIN_BLOCKS)
				break;
			stretch = 0;
		} else if (++stretch == REGION_WRITE_MIN_BLOCKS && stretch <= nr) {
			*whole = false;
			return nr + 1 - stretch;
		}
	}
	*whole = stretch == nr;
	return nr;
}

/* Makes a job of up to @most ready blocks. Returns how many it took. */
static unsigned int cut_job(struct iwarp_stream *stream, unsigned int most)
{
	struct iwarp_stage *stage = &stream->stage;
	struct iwarp_job *job;
	unsigned int nr;
	bool whole;

	if (stream->place.nr_jobs == MAX_JOBS)
		return 0;
	nr = measure_job(stage, most, &whole);
	job = iwarp_place_add_job(stream, nr);
	if (unlikely(!job)) {
		struct iwarp_fault fault = { .error = -ENOMEM, .code = IWARP_TERM_RDMAP_STREAM };

		/* Earlier jobs end first, and free memory. */
		if (!stream->place.oldest)
			iwarp_place_fail(stream, stage->staged, stage->puts->len, &fault,
					 IWARP_LOCAL_STORAGE);
		return 0;
	}
	job->whole = whole;
	memcpy(job->puts, stage->puts, nr * sizeof(*job->puts));
	memcpy(job->staged, stage->staged, nr * sizeof(*job->staged));
	stage->nr_ready -= nr;
	move_blocks(stage, nr, stage->puts, stage->staged);
	return nr;
}

/* Hands over the oldest @nr ready blocks, or as many as can go now, and moves the jobs on. */
void iwarp_stage_hand_over(struct iwarp_stream *stream, unsigned int nr)
{
	iwarp_place_advance(stream);
	while ((nr = min(nr, stream->stage.nr_ready))) {
		unsigned int taken = cut_job(stream, nr);

		if (!taken)
			return;
		nr -= taken;
		iwarp_place_advance(stream);
	}
}

/* Returns true once all ready blocks are placed; false if they must wait, or have failed. */
bool iwarp_stage_flush(struct iwarp_stream *stream)
{
	if (!iwarp_all_placed(stream))
		iwarp_stage_hand_over(stream, stream->stage.nr_ready);
	return iwarp_all_placed(stream);
}

static bool has_room(struct iwarp_stream *stream, u32 len)
{
	struct iwarp_stage *stage = &stream->stage;

	return has_pages(stream, len) &&
	       (has_slots(stage, len) || (add_slots(stage) && has_slots(stage, len)));
}

/* Returns false if a segment of @len bytes has to wait, or must not be received at all. */
bool iwarp_stage_make_room(struct iwarp_stream *stream, u32 len)
{
	struct iwarp_stage *stage = &stream->stage;

	while (unlikely(!has_room(stream, len))) {
		unsigned int staged = stage->nr_staged, in_jobs = stream->place.nr_blocks;

		iwarp_stage_hand_over(stream, REGION_WRITE_MAX_BLOCKS);
		if (!stream->receiving)
			return false;
		if (stage->nr_staged != staged || stream->place.nr_blocks != in_jobs)
			continue;
		/* The end of a job brings a turn, but nothing tells when the budget has room. */
		if (!stream->place.oldest)
			iwarp_allowance_retry_later(stream);
		return false;
	}
	stream->allowance.retries = 0;
	stream->allowance.stalls = 0;
	return true;
}

/* The block that is still filling, if @target carries on where it stops. */
static struct region_put *open_block(struct iwarp_stage *stage, const struct iwarp_staged *target)
{
	unsigned int last = stage->nr_staged - 1;

	if (stage->nr_staged == stage->nr_ready || !same_rkey(&stage->staged[last], target) ||
	    stage->staged[last].addr + stage->puts[last].len != target->addr)
		return NULL;
	return &stage->puts[last];
}

/* Returns where to store bytes for @target, and cuts @len to one block; or NULL with @fault. */
u8 *iwarp_stage_block(struct iwarp_stream *stream, const struct iwarp_staged *target, u32 *len,
		      struct iwarp_fault *fault)
{
	struct iwarp_stage *stage = &stream->stage;
	struct iwarp_staged staged = *target;
	struct region_put *put;
	struct rkey *rkey;
	u32 offset;
	u64 pos;

	rkey = iwarp_access(stream, staged.stag, staged.addr, *len, iwarp_right_for(&staged), fault);
	if (unlikely(!rkey))
		return NULL;
	staged.rkey_serial = rkey->serial;
	pos = rkey_pos(rkey, staged.addr);
	offset = pos % REGION_BLOCK_SIZE;
	*len = min(*len, REGION_BLOCK_SIZE - offset);

	put = offset ? open_block(stage, &staged) : NULL;
	if (!put) {
		put = &stage->puts[stage->nr_staged];
		put->page = iwarp_buffers_get_staging(stream->buffers);
		if (unlikely(!put->page)) {
			fault->error = -ENOMEM;
			fault->code = IWARP_TERM_RDMAP_STREAM;
			return NULL;
		}
		put->pos = pos;
		put->len = 0;
		put->summed = false;
		stage->staged[stage->nr_staged++] = staged;
	}
	put->len += *len;
	return (u8 *)page_address(put->page) + offset;
}

/*
 * The segment has passed its CRC: marks the staged blocks as ready, except a last one that
 * the next segment of the message may go on filling.
 */
void iwarp_stage_commit(struct iwarp_stream *stream, bool last)
{
	struct iwarp_stage *stage = &stream->stage;
	const struct region_put *put;
	unsigned int ready;

	if (stage->nr_staged == stage->nr_ready)
		return;
	put = &stage->puts[stage->nr_staged - 1];
	stage->staged[stage->nr_staged - 1].last = last;
	ready = stage->nr_staged - (!last && (put->pos + put->len) % REGION_BLOCK_SIZE);
	stage->committed += ready - stage->nr_ready;
	stage->nr_ready = ready;
}

void iwarp_stage_drop_unready(struct iwarp_stream *stream)
{
	struct iwarp_stage *stage = &stream->stage;

	while (stage->nr_staged > stage->nr_ready)
		iwarp_buffers_put_staging(stream->buffers, stage->puts[--stage->nr_staged].page);
}
