// SPDX-License-Identifier: GPL-2.0-only
/*
 * Places jobs in their regions: in order, and no block after one has failed. Several jobs of whole
 * blocks may be with write() at once. Any other job, and one that write() gives back, goes to put()
 * once it is the oldest.
 */
#include "conn.h"

static enum adapter_job_state state_of(const struct adapter_job *job)
{
	/* Pairs with hand_back(). */
	return smp_load_acquire(&job->state);
}

/* From another thread. The job may be freed at once, but its connection lasts a grace period. */
static void hand_back(struct adapter_job *job, enum adapter_job_state state)
{
	struct adapter_conn *conn = job->conn;

	guard(rcu)();
	/* Pairs with state_of(). */
	smp_store_release(&job->state, state);
	adapter_wake(conn);
}

static struct adapter_job *oldest_job(struct adapter_place *place)
{
	return list_first_entry_or_null(&place->jobs, struct adapter_job, link);
}

static unsigned int put_flags(const struct rkey *rkey)
{
	return rkey->attr.access & RKEY_WRITES_GROW ? REGION_PUT_GROW : 0;
}

/* Holds the job's rkey, unless that has been revoked since the job was staged. */
static bool hold_rkey(struct adapter_conn *conn, struct adapter_job *job)
{
	struct rkey *rkey = job->rkey ? NULL : adapter_find_rkey(conn, job->rkey_number);

	if (rkey && rkey->serial == job->rkey_serial) {
		rkey_hold(rkey);
		job->rkey = rkey;
	}
	return job->rkey;
}

static void release_rkey(struct adapter_job *job)
{
	if (job->rkey)
		rkey_release(job->rkey);
	job->rkey = NULL;
}

/* Neither a region nor the adapter has the job. */
void adapter_place_free_job(struct adapter_conn *conn, struct adapter_job *job)
{
	while (job->nr)
		adapter_page_put(conn, PEER_IN, job->puts[--job->nr].page);
	if (conn->place.last_started == job)
		conn->place.last_started = NULL;
	conn->place.nr_jobs--;
	list_del(&job->link);
	release_rkey(job);
	kvfree(job);
}

/* The next block of the oldest job has failed. */
static void fail(struct adapter_conn *conn, struct adapter_job *job, int error)
{
	const struct transport_end end = {
		.error = error,
		.failed = TRANSPORT_WRITE,
		.sequence = job->sequence,
		.rkey = job->rkey_number,
		.offset = job->puts[job->placed].pos + job->pos_to_offset,
	};

	if (job->rkey)
		rkey_count_error(job->rkey, true);
	conn->place.stopped = true;
	adapter_fail(conn, ADAPTER_BLAME_PLACE, &end);
	adapter_place_free_job(conn, job);
}

/* The next @nr blocks of the oldest job have been placed. Frees the job if that was all. */
static void retire(struct adapter_conn *conn, struct adapter_job *job, unsigned int nr)
{
	struct share *share = job->rkey->attr.share;
	unsigned int end = job->placed + nr;
	u32 bytes = 0;

	if (unlikely(share_is_paced(share)))
		share_note_stay(share, nr * REGION_BLOCK_SIZE, conn->now_ns - job->created_ns);
	while (job->placed < end) {
		bool last = test_bit(job->placed, job->ends_write);

		bytes += job->puts[job->placed++].len;
		if (!last && job->placed < end)
			continue;
		rkey_count(job->rkey, true, bytes, last, conn->now_ns - job->arrival_ns);
		job->sequence += last;
		bytes = 0;
	}
	conn->place.placed += nr;
	if (job->placed == job->nr)
		adapter_place_free_job(conn, job);
}

/* The SYNC that can be done along with the job, if there is one. */
static struct adapter_read *following_sync(struct adapter_conn *conn, const struct adapter_job *job)
{
	struct adapter_read *read = adapter_read_at(conn, conn->fetch.started + 1);

	if (job != oldest_job(&conn->place) || conn->fetch.started == conn->fetch.received)
		return NULL;
	return read->item.kind == FLASHNET_ITEM_SYNC && read->item.rkey == job->rkey_number &&
	       read->after_blocks == conn->place.placed + job->nr ? read : NULL;
}

static void job_written(struct region_write *write)
{
	hand_back(container_of(write, struct adapter_job, write), ADAPTER_JOB_WRITTEN);
}

/* Returns false if the job is one for put(). */
static bool start_write(struct adapter_conn *conn, struct adapter_job *job)
{
	struct adapter_job *previous = conn->place.last_started;
	struct region *region = job->rkey->attr.region;
	bool syncs = following_sync(conn, job);

	if (job->nr < REGION_WRITE_MIN_BLOCKS && !previous && !syncs)
		return false;
	job->write.puts = job->puts;
	job->write.nr = job->nr;
	job->write.flags = put_flags(job->rkey) | (syncs ? REGION_PUT_SYNC : 0);
	job->write.done = job_written;
	job->state = ADAPTER_JOB_WRITING;
	return region->ops->write(region, &job->write, previous ? &previous->write : NULL);
}

static void start_writes(struct adapter_conn *conn)
{
	struct adapter_place *place = &conn->place;
	struct adapter_job *job = list_prepare_entry(place->last_started, &place->jobs, link);

	list_for_each_entry_continue(job, &place->jobs, link) {
		const struct adapter_job *previous = place->last_started;
		bool writable;

		if (state_of(job) != ADAPTER_JOB_NEW)
			return;
		writable = job->whole && hold_rkey(conn, job);
		/* Behind a stalled pool, the job would hold up its own. */
		if (writable && previous &&
		    job->rkey->attr.region->store != previous->rkey->attr.region->store) {
			release_rkey(job);
			return;
		}
		if (!writable || !start_write(conn, job)) {
			release_rkey(job);
			job->state = ADAPTER_JOB_FOR_PUT;
			return;
		}
		place->last_started = job;
	}
}

/*
 * Once write() has given back the oldest job, it gives back all that it has. The oldest may have
 * been placed in part, so it keeps its rkey. Returns false until they have all come.
 */
static bool take_back_writes(struct adapter_place *place)
{
	struct adapter_job *job;

	list_for_each_entry(job, &place->jobs, link)
		if (state_of(job) == ADAPTER_JOB_WRITING)
			return false;
	list_for_each_entry(job, &place->jobs, link) {
		if (job->state != ADAPTER_JOB_WRITTEN)
			break;
		if (job != oldest_job(place))
			release_rkey(job);
		job->state = ADAPTER_JOB_FOR_PUT;
	}
	place->last_started = NULL;
	return true;
}

static bool end_write(struct adapter_conn *conn, struct adapter_job *job)
{
	struct adapter_read *sync = job->write.synced ? following_sync(conn, job) : NULL;

	if (!job->write.placed)
		return take_back_writes(&conn->place);
	if (sync) {
		sync->synced = true;
		rkey_count_sync(job->rkey);
	}
	retire(conn, job, job->nr);
	return true;
}

static void run_deferred(struct work_struct *work)
{
	struct adapter_job *job = oldest_job(container_of(work, struct adapter_place, deferred));

	job->put_count = region_put_all(job->rkey->attr.region, job->puts + job->placed,
					job->nr - job->placed, put_flags(job->rkey),
					&job->put_error);
	hand_back(job, ADAPTER_JOB_PUT);
}

static void try_put(struct adapter_conn *conn, struct adapter_job *job)
{
	struct region *region;
	int placed;

	if (unlikely(!hold_rkey(conn, job))) {
		fail(conn, job, -ENOKEY);
		return;
	}
	region = job->rkey->attr.region;
	placed = region->ops->put(region, job->puts + job->placed, job->nr - job->placed,
				  put_flags(job->rkey) | REGION_PUT_NOWAIT);
	if (placed > 0) {
		retire(conn, job, placed);
	} else if (placed == -EAGAIN) {
		job->state = ADAPTER_JOB_DEFERRED;
		queue_work(region->store->queue, &conn->place.deferred);
	} else {
		fail(conn, job, placed ?: -EIO);
	}
}

static void end_put(struct adapter_conn *conn, struct adapter_job *job)
{
	int err = job->put_error;

	retire(conn, job, job->put_count);
	/* After an error, the job still has a block. */
	if (err)
		fail(conn, job, err);
}

/* Returns whether the oldest job has got any further. */
static bool step(struct adapter_conn *conn, struct adapter_job *job)
{
	enum adapter_job_state state = state_of(job);

	if (unlikely(state == ADAPTER_JOB_LOST) && !conn->place.stopped) {
		conn->place.stopped = true;
		/* To blame a later WRITE would be to say that this one was placed. */
		if (conn->end.failed == TRANSPORT_WRITE)
			conn->end.failed = TRANSPORT_NO_REQUEST;
	}
	/* No region has a job once placing has stopped. */
	if (unlikely(conn->place.stopped) && state != ADAPTER_JOB_PULLING)
		adapter_place_free_job(conn, job);
	else if (state == ADAPTER_JOB_NEW)
		start_writes(conn);
	else if (state == ADAPTER_JOB_FOR_PUT)
		try_put(conn, job);
	else if (state == ADAPTER_JOB_PUT)
		end_put(conn, job);
	else
		return state == ADAPTER_JOB_WRITTEN && end_write(conn, job);
	return true;
}

/* Takes the jobs as far as they go without waiting. */
void adapter_place_advance(struct adapter_conn *conn)
{
	struct adapter_job *job;

	while ((job = oldest_job(&conn->place)) && step(conn, job))
		;
	if (conn->place.last_started)
		start_writes(conn);
}

void adapter_place_init(struct adapter_conn *conn)
{
	INIT_LIST_HEAD(&conn->place.jobs);
	INIT_WORK(&conn->place.deferred, run_deferred);
}
