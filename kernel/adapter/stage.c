// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts a WRITE into jobs, with a page for each block that it touches. The bytes of a short WRITE
 * are copied from its bundle, into a job that the next ones may join. Those of any other are
 * pulled: the adapter READs them from the client's buffer, straight into the pages.
 */
#include "conn.h"

#define MAX_JOBS		64
#define SHORT_JOB_BLOCKS	64
/* So many blocks of short WRITEs are a queue. */
#define QUEUED_BLOCKS		16

static_assert(FLASHNET_MAX_BUNDLE / REGION_BLOCK_SIZE + 1 <= SHORT_JOB_BLOCKS);

/*
 * How many of @left bytes at @pos make one pull. Part of a block goes alone: a bounce buffer of the
 * IOMMU's may move it within its page, and one registration then cannot span it and its neighbours.
 */
static u32 measure_pull(u64 pos, u32 left)
{
	u32 head = -pos % REGION_BLOCK_SIZE;

	return head ? min(head, left) : round_down(left, REGION_BLOCK_SIZE) ?: left;
}

/* Appends an empty job, with @room for so many blocks. May give NULL. */
static struct adapter_job *add_job(struct adapter_conn *conn, const struct rkey *rkey,
				   unsigned int room, bool pulled, u64 arrival_ns)
{
	size_t size = struct_size_t(struct adapter_job, puts, room);
	struct adapter_job *job;

	job = kvzalloc(size + (pulled ? room * sizeof(*job->sg) : 0), GFP_KERNEL | __GFP_NOWARN);
	if (!job)
		return NULL;
	job->conn = conn;
	job->state = pulled ? ADAPTER_JOB_PULLING : ADAPTER_JOB_NEW;
	job->rkey_serial = rkey->serial;
	job->rkey_number = rkey->number;
	job->sequence = conn->rx.nr_writes + 1;
	job->pos_to_offset = rkey->attr.base - rkey->attr.start;
	job->arrival_ns = arrival_ns;
	job->created_ns = conn->now_ns;
	job->whole = true;
	job->room = room;
	if (pulled) {
		job->sg = (void *)job + size;
		sg_init_table(job->sg, room);
	}
	list_add_tail(&job->link, &conn->place.jobs);
	conn->place.nr_jobs++;
	return job;
}

/* The newest job, if @nr more blocks of a short WRITE may join it. */
static struct adapter_job *job_to_join(struct adapter_conn *conn, const struct rkey *rkey,
				       unsigned int nr)
{
	struct adapter_job *job = list_last_entry(&conn->place.jobs, struct adapter_job, link);

	if (!conn->place.nr_jobs || READ_ONCE(job->state) != ADAPTER_JOB_NEW ||
	    job->rkey_serial != rkey->serial || job->nr + nr > job->room)
		return NULL;
	if (job->nr >= QUEUED_BLOCKS && share_is_paced(rkey->attr.share))
		share_note_queue(rkey->attr.share);
	return job;
}

/* Adds the blocks for @len bytes at @pos, which are copied from @bytes unless the job is pulled. */
static int add_blocks(struct adapter_conn *conn, struct adapter_job *job, u64 pos, u32 len,
		      const u8 *bytes)
{
	for (u32 done = 0; done < len; job->nr++) {
		struct region_put *put = &job->puts[job->nr];
		u32 skip = (pos + done) % REGION_BLOCK_SIZE;

		put->page = adapter_page_get(conn, PEER_IN);
		if (unlikely(!put->page))
			return -ENOMEM;
		put->pos = pos + done;
		put->len = min(len - done, REGION_BLOCK_SIZE - skip);
		job->whole &= put->len == REGION_BLOCK_SIZE;
		if (bytes)
			memcpy(page_address(put->page) + skip, bytes + done, put->len);
		else
			sg_set_page(&job->sg[job->nr], put->page, put->len, skip);
		conn->place.staged++;
		done += put->len;
	}
	return 0;
}

/* Returns @len, 0 to try again, or an error. */
static int fill_job(struct adapter_conn *conn, struct adapter_job *job, u64 pos, u32 len)
{
	const struct bundle_item *item = &conn->rx.item;
	u32 staged = conn->rx.staged;
	int err = add_blocks(conn, job, pos, len, item->bytes ? item->bytes + staged : NULL);

	if (likely(!err) &&
	    (item->bytes ||
	     adapter_post_pull(conn, job, item->buffer + staged, item->buffer_key))) {
		__assign_bit(job->nr - 1, job->ends_write, staged + len == item->length);
		return len;
	}
	if (!item->bytes || !job->nr) {
		conn->place.staged -= job->nr;
		adapter_place_free_job(conn, job);
	}
	return err;
}

/*
 * Stages the next bytes of the WRITE that is being taken. Returns how many, or an error. With 0 it
 * has to wait for a later turn, which is sure to come.
 */
int adapter_stage(struct adapter_conn *conn, const struct rkey *rkey, u64 arrival_ns)
{
	const struct bundle_item *item = &conn->rx.item;
	const struct adapter_queue *queue = &conn->queue;
	u64 pos = rkey_pos(rkey, item->offset + conn->rx.staged);
	bool pulled = !item->bytes;
	u32 left = item->length - conn->rx.staged, len = pulled ? measure_pull(pos, left) : left;
	unsigned int nr, wanted = region_blocks_spanned(pos, len);
	struct adapter_job *job;

	if (conn->place.nr_jobs == MAX_JOBS ||
	    (pulled && (queue->nr_pulls == ADAPTER_MAX_PULLS ||
			!adapter_post_has_room(queue, ADAPTER_PULL_WRS))))
		return 0;
	if (pulled)
		wanted = min(wanted, queue->max_pull_blocks);
	nr = adapter_pages_room(conn, PEER_IN, wanted);
	if (nr < wanted && conn->place.nr_jobs)
		return 0;
	len = min_t(u32, len, nr * REGION_BLOCK_SIZE - pos % REGION_BLOCK_SIZE);

	job = pulled ? NULL : job_to_join(conn, rkey, nr);
	if (!job)
		job = add_job(conn, rkey, pulled ? nr : SHORT_JOB_BLOCKS, pulled, arrival_ns);
	if (unlikely(!job))
		return -ENOMEM;
	return fill_job(conn, job, pos, len);
}
