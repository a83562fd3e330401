// SPDX-License-Identifier: GPL-2.0-only
/*
 * Places jobs of blocks in their regions: in order, and no block after one has failed.
 *
 * Jobs of whole blocks go to the region's write(), many at a time, and the region keeps their
 * order. Any other job waits until it is the oldest, and then goes to put(); so does one that
 * write() refuses or gives back. No later job starts meanwhile.
 */
#include "internal.h"
#include "trace.h"

static enum iwarp_job_state state_of(const struct iwarp_job *job)
{
	/* Pairs with hand_back(). */
	return atomic_read_acquire(&job->state);
}

/* For whoever has had the job on another thread. */
static void hand_back(struct iwarp_job *job, enum iwarp_job_state state)
{
	struct iwarp_stream *stream = job->stream;

	/* The job may be freed at once, but its stream lasts another grace period. */
	rcu_read_lock();
	atomic_xchg(&job->state, state);
	iwarp_host_wake(stream);
	rcu_read_unlock();
}

static unsigned int put_flags(const struct rkey *rkey)
{
	return rkey->attr.access & RKEY_WRITES_GROW ? REGION_PUT_GROW : 0;
}

/* Appends a job for @nr blocks, which the caller fills in. May give NULL. */
struct iwarp_job *iwarp_place_add_job(struct iwarp_stream *stream, unsigned int nr)
{
	struct iwarp_place *place = &stream->place;
	struct iwarp_job *job = nr == 1 ? place->spare : NULL;

	if (job)
		place->spare = NULL;
	else
		job = kvmalloc(sizeof(*job) + nr * (sizeof(*job->puts) + sizeof(*job->staged)),
			       GFP_KERNEL | __GFP_NOWARN);
	if (!job)
		return NULL;
	job->single = nr == 1;
	job->next = NULL;
	job->stream = stream;
	job->rkey = NULL;
	atomic_set(&job->state, IWARP_JOB_NEW);
	job->created_ns = stream->now_ns;
	job->nr = nr;
	job->puts = (struct region_put *)(job + 1);
	job->staged = (struct iwarp_staged *)(job->puts + nr);

	WRITE_ONCE(*(place->oldest ? &place->newest->next : &place->oldest), job);
	place->newest = job;
	place->nr_jobs++;
	place->nr_blocks += nr;
	return job;
}

static void let_go_of_rkey(struct iwarp_job *job)
{
	if (job->rkey)
		rkey_release(job->rkey);
	job->rkey = NULL;
}

/* Forgets the first @nr blocks of the oldest job, and frees the job if that leaves none. */
static void drop_blocks(struct iwarp_stream *stream, unsigned int nr)
{
	struct iwarp_place *place = &stream->place;
	struct iwarp_job *job = place->oldest;

	for (struct region_put *put = job->puts + nr; put-- > job->puts;)
		if (put->page)
			iwarp_buffers_put_staging(stream->buffers, put->page);
	place->nr_blocks -= nr;
	job->nr -= nr;
	job->puts += nr;
	job->staged += nr;
	if (job->nr)
		return;

	WRITE_ONCE(place->oldest, job->next);
	place->nr_jobs--;
	if (place->last_started == job)
		place->last_started = NULL;
	let_go_of_rkey(job);
	if (job->single && !place->spare)
		place->spare = job;
	else
		kvfree(job);
}

/*
 * The oldest block, which is @staged and has @len bytes, has failed with @fault's error and code.
 * No region has a job.
 */
void iwarp_place_fail(struct iwarp_stream *stream, const struct iwarp_staged *staged, u32 len,
		      struct iwarp_fault *fault, enum iwarp_status status)
{
	struct iwarp_segment segment = {
		.opcode = IWARP_RDMAP_WRITE,
		.last = staged->last,
		.payload_len = len,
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

	while (stream->place.oldest)
		drop_blocks(stream, stream->place.oldest->nr);
	stream->stage.nr_ready = 0;
	iwarp_stage_drop_unready(stream);
	iwarp_admit_drop_unplaced(stream);
	iwarp_stream_fail(stream, IWARP_BLAME_PLACE, fault, header);
}

static void region_failed(struct iwarp_stream *stream, struct rkey *rkey, int error)
{
	const struct iwarp_job *job = stream->place.oldest;
	struct iwarp_fault fault = {
		.error = error,
		.code = error == -ERANGE ? IWARP_TERM_TAGGED_BOUNDS : IWARP_TERM_RDMAP_STREAM,
	};

	if (job->staged->opcode == IWARP_OP_WRITE)
		rkey_count_error(rkey, true);
	iwarp_place_fail(stream, job->staged, job->puts->len, &fault, IWARP_LOCAL_STORAGE);
}

static void count_writes(struct iwarp_stream *stream, struct rkey *rkey, unsigned int nr)
{
	const struct iwarp_job *job = stream->place.oldest;
	u32 bytes = 0;

	if (iwarp_is_paced(rkey))
		iwarp_pace_placed(stream, rkey, nr);
	for (unsigned int i = 0; i < nr; i++) {
		const struct iwarp_staged *staged = &job->staged[i];

		bytes += job->puts[i].len;
		if (staged->last || i + 1 == nr) {
			rkey_count(rkey, true, bytes, staged->last,
				   stream->now_ns - staged->arrival_ns);
			bytes = 0;
		}
	}
}

/* The first @nr blocks of the oldest job have been placed in @rkey's region. */
static void retire(struct iwarp_stream *stream, struct rkey *rkey, unsigned int nr, bool synced)
{
	const struct iwarp_job *job = stream->place.oldest;
	const struct iwarp_staged *newest = &job->staged[nr - 1];

	trace_iwarp_placed(stream->conn, job->puts->pos, nr);
	if (newest->opcode == IWARP_OP_WRITE)
		count_writes(stream, rkey, nr);
	if (newest->stag & RKEY_SYNC_BIT && !synced) {
		iwarp_sync_want(stream, rkey);
		stream->sync.last_write = (struct iwarp_fault) {
			.opcode = IWARP_OP_WRITE,
			.sequence = newest->sequence,
			.stag = newest->stag,
			.addr = newest->addr,
		};
	}
	stream->place.placed += nr;
	drop_blocks(stream, nr);
}

/* Blocks under a sync rkey can be retired only if the next round has room for that. */
static bool can_retire(const struct iwarp_stream *stream, const struct iwarp_job *job,
		       const struct rkey *rkey)
{
	return !(job->staged->stag & RKEY_SYNC_BIT) || iwarp_sync_has_room(stream, rkey);
}

/* The job's rkey, if that still allows it; or else NULL, with @fault. */
static struct rkey *find_rkey(struct iwarp_stream *stream, const struct iwarp_job *job,
			      struct iwarp_fault *fault)
{
	const struct iwarp_staged *staged = job->staged;
	struct rkey *rkey;

	*fault = (struct iwarp_fault){ .error = -ENOKEY, .code = IWARP_TERM_TAGGED_STAG };
	rkey = iwarp_access(stream, staged->stag, staged->addr, job->puts->len,
			    iwarp_right_for(staged), fault);
	return rkey && rkey->serial == staged->rkey_serial ? rkey : NULL;
}

static void job_written(struct region_write *write)
{
	hand_back(container_of(write, struct iwarp_job, write), IWARP_JOB_WRITTEN);
}

/* The READ whose sync can be done along with the job, if there is one. */
static struct iwarp_read *following_sync(struct iwarp_stream *stream, const struct iwarp_job *job)
{
	if (job != stream->place.oldest)
		return NULL;
	return iwarp_admit_sync_after(stream, stream->place.placed + job->nr, job->staged->stag);
}

/* Returns false if the job is one for put(). */
static bool start_write(struct iwarp_stream *stream, struct iwarp_job *job, struct rkey *rkey)
{
	struct iwarp_job *previous = stream->place.last_started;
	struct region *region = rkey->attr.region;
	bool syncs = following_sync(stream, job);

	if (!region->ops->write || (job->nr < REGION_WRITE_MIN_BLOCKS && !previous && !syncs))
		return false;
	job->write.puts = job->puts;
	job->write.nr = job->nr;
	job->write.flags = put_flags(rkey) | (syncs ? REGION_PUT_SYNC : 0);
	job->write.done = job_written;
	atomic_set(&job->state, IWARP_JOB_WRITING);
	if (!region->ops->write(region, &job->write, previous ? &previous->write : NULL))
		return false;
	rkey_hold(rkey);
	job->rkey = rkey;
	return true;
}

static const struct region_store *store_of(const struct rkey *rkey)
{
	return rkey->attr.region->store;
}

static void start_writes(struct iwarp_stream *stream)
{
	struct iwarp_place *place = &stream->place;
	struct iwarp_job *job = place->last_started ? place->last_started->next : place->oldest;

	for (; job && state_of(job) == IWARP_JOB_NEW; job = job->next) {
		struct iwarp_fault ignored;
		struct rkey *rkey = job->whole ? find_rkey(stream, job, &ignored) : NULL;

		/* Behind a stalled pool, the job would hold up its own. */
		if (rkey && place->last_started &&
		    store_of(rkey) != store_of(place->last_started->rkey))
			return;
		if (!rkey || !start_write(stream, job, rkey)) {
			atomic_set(&job->state, IWARP_JOB_FOR_PUT);
			return;
		}
		place->last_started = job;
	}
}

/*
 * write() has given back the oldest job, and so gives back all the others that it has. The oldest
 * may have been placed in part, so it keeps its rkey: a revocation must not stop it half way.
 */
static bool take_back_writes(struct iwarp_place *place)
{
	struct iwarp_job *job, *end = place->last_started->next;

	for (job = place->oldest; job != end; job = job->next)
		if (state_of(job) == IWARP_JOB_WRITING)
			return false;
	for (job = place->oldest; job != end; job = job->next) {
		if (job != place->oldest)
			let_go_of_rkey(job);
		atomic_set(&job->state, IWARP_JOB_FOR_PUT);
	}
	place->last_started = NULL;
	return true;
}

static bool end_write(struct iwarp_stream *stream, struct iwarp_job *job)
{
	bool synced = job->write.synced;
	struct iwarp_read *read;

	if (!job->write.placed)
		return take_back_writes(&stream->place);
	if (!synced && !can_retire(stream, job, job->rkey))
		return false;
	read = synced ? following_sync(stream, job) : NULL;
	if (read) {
		read->synced = true;
		rkey_count_sync(job->rkey);
	}
	retire(stream, job->rkey, job->nr, synced);
	return true;
}

static bool try_put(struct iwarp_stream *stream, struct iwarp_job *job)
{
	struct iwarp_fault fault;
	struct rkey *rkey = job->rkey ?: find_rkey(stream, job, &fault);
	struct region *region;
	int placed;

	if (unlikely(!rkey)) {
		iwarp_place_fail(stream, job->staged, job->puts->len, &fault,
				 IWARP_LOCAL_PROTECTION);
		return false;
	}
	if (!can_retire(stream, job, rkey))
		return false;

	region = rkey->attr.region;
	placed = region->ops->put(region, job->puts, job->nr, put_flags(rkey) | REGION_PUT_NOWAIT);
	if (placed > 0) {
		retire(stream, rkey, placed, false);
	} else if (placed == -EAGAIN) {
		if (!job->rkey)
			rkey_hold(rkey);
		job->rkey = rkey;
		atomic_set(&job->state, IWARP_JOB_DEFERRED);
		iwarp_host_defer(stream, region->store);
	} else {
		region_failed(stream, rkey, placed ?: -EIO);
	}
	return placed > 0;
}

void iwarp_place_run(struct iwarp_stream *stream)
{
	struct iwarp_job *job = stream->place.oldest;

	job->put_count = region_put_all(job->rkey->attr.region, job->puts, job->nr,
					put_flags(job->rkey), &job->put_error);
	hand_back(job, IWARP_JOB_PUT);
}

static bool end_put(struct iwarp_stream *stream, struct iwarp_job *job)
{
	int err = job->put_error;

	if (!can_retire(stream, job, job->rkey))
		return false;
	if (job->put_count)
		retire(stream, job->rkey, job->put_count, false);
	/* After an error, the job still has a block. */
	if (err)
		region_failed(stream, job->rkey, err);
	return true;
}

/* Returns whether the oldest job has got any further. */
static bool step(struct iwarp_stream *stream, struct iwarp_job *job)
{
	switch (state_of(job)) {
	case IWARP_JOB_NEW:
		start_writes(stream);
		return true;
	case IWARP_JOB_FOR_PUT:
		return try_put(stream, job);
	case IWARP_JOB_WRITTEN:
		return end_write(stream, job);
	case IWARP_JOB_PUT:
		return end_put(stream, job);
	default:
		return false;
	}
}

/* Takes the jobs as far as they go without waiting. */
void iwarp_place_advance(struct iwarp_stream *stream)
{
	struct iwarp_place *place = &stream->place;

	while (place->oldest && step(stream, place->oldest))
		/* A READ that is admitted now waits for no sync that a later WRITE asks for. */
		if (stream->ring.admitted != stream->ring.received)
			iwarp_admit_reads(stream);
	if (place->last_started)
		start_writes(stream);
}
