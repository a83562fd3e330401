// SPDX-License-Identifier: GPL-2.0-only
/* The model's rkeys, regions and buffers. */
#include "model.h"

#define ALL_RIGHTS	(RKEY_LOCAL_READ | RKEY_LOCAL_WRITE | RKEY_REMOTE_READ | RKEY_REMOTE_WRITE)

static struct model_target *reach(struct region *region, u64 pos, u32 len)
{
	struct model_target *target = container_of(region, struct model_target, region);
	const struct rkey_attr *attr = &target->rkey.attr;

	require(target->holds && attr->domain == &model && len);
	require(pos >= attr->start && pos + len <= attr->start + attr->length);
	return target;
}

static int region_get(struct region *region, struct region_get *get)
{
	struct model_target *target = reach(region, get->pos, get->len);

	require(!target->rkey.revoked && region_get_nr_blocks(get) <= REGION_GET_MAX_BLOCKS);
	if (model.get_error)
		return model.get_error;
	model.nr_open_gets++;
	get->private[0] = model.gets_wait;
	/* Every seventh block is wrong at the first reading. */
	get->private[1] = get->pos / REGION_BLOCK_SIZE % 7 == 3;
	if (!model.gets_wait)
		return 0;
	require(model.nr_pending < MAX_GETS);
	model.pending[model.nr_pending++] = get;
	return -EINPROGRESS;
}

void storage_complete_get(unsigned int index)
{
	struct region_get *get = model.pending[index];

	model.pending[index] = model.pending[--model.nr_pending];
	get->private[0] = false;
	get->done(get);
}

static void region_get_again(struct region *region, struct region_get *get)
{
	reach(region, get->pos, get->len);
	require(get->private[1] && model.nr_pending < MAX_GETS);
	get->private[0] = model.gets_wait;
	get->private[1] = false;
	if (model.gets_wait)
		model.pending[model.nr_pending++] = get;
	else
		get->done(get);
}

static void region_get_abort(struct region *region, struct region_get *get)
{
	reach(region, get->pos, get->len);
	require(!get->private[0] && model.nr_open_gets--);
}

static int region_get_finish(struct region *region, struct region_get *get)
{
	struct model_target *target = reach(region, get->pos, get->len);
	u64 first = ALIGN_DOWN(get->pos, REGION_BLOCK_SIZE);

	if (get->private[1])
		return -EAGAIN;
	region_get_abort(region, get);
	if (model.finish_error)
		return model.finish_error;
	get->size = model.file_size;
	for (unsigned int i = 0; i < region_get_nr_blocks(get); i++) {
		u8 *bytes = page_address(get->pages[i]);

		for (u32 at = 0, run; at < REGION_BLOCK_SIZE; at += run) {
			u64 pos = first + (u64)i * REGION_BLOCK_SIZE + at;

			run = min_t(u32, 1021 - pos % 1021, REGION_BLOCK_SIZE - at);
			if (tells_end(target) && (s64)pos < get->size)
				run = min_t(u64, run, get->size - pos);
			memset(bytes + at,
			       content(target, pos) + (tells_end(target) && (s64)pos >= get->size),
			       run);
		}
		get->crcs[i] = get->flags & REGION_GET_NO_CRC ? 0 : crc32c(~0U, bytes, PAGE_SIZE);
	}
	return 0;
}

static void check_put(struct region *region, const struct region_put *put)
{
	struct model_target *target = reach(region, put->pos, put->len);
	const u8 *bytes = put->page->bytes + put->pos % REGION_BLOCK_SIZE;

	require(target->rkey.attr.access & (RKEY_LOCAL_WRITE | RKEY_REMOTE_WRITE));
	require(put->pos % REGION_BLOCK_SIZE + put->len <= REGION_BLOCK_SIZE);
	require(model.tainted || (*bytes == INK && !memcmp(bytes, bytes + 1, put->len - 1)));
	require(!put->summed || put->crc == crc32c(~0U, bytes, REGION_BLOCK_SIZE));
	model.bytes_placed += put->len;
}

/* Takes three blocks at most, and keeps whole ones. */
static int region_put(struct region *region, struct region_put *puts, unsigned int nr,
		      unsigned int flags)
{
	/* It would overtake them. */
	require(!model.nr_writing);
	if (model.puts_wait && (flags & REGION_PUT_NOWAIT))
		return -EAGAIN;
	if (model.put_error)
		return model.put_error;
	nr = min(nr, 3U);
	for (struct region_put *put = puts; put < puts + nr; put++) {
		check_put(region, put);
		if (put->len == REGION_BLOCK_SIZE) {
			iwarp_buffers_put_staging(NULL, put->page);
			put->page = NULL;
		}
	}
	return (int)nr;
}

/* What the model keeps in a write. */
struct model_write {
	struct region *region;
	bool doomed;
};

static struct model_write *kept_in(struct region_write *write)
{
	return (struct model_write *)write->private;
}

static bool region_write(struct region *region, struct region_write *write,
			 struct region_write *previous)
{
	require(!model.deferred && model.nr_writing < MAX_WRITES);
	require(!model.nr_writing || previous == model.writing[model.nr_writing - 1]);
	require(write->nr && write->nr <= REGION_WRITE_MAX_BLOCKS);
	for (unsigned int i = 0; i < write->nr; i++)
		require(write->puts[i].len == REGION_BLOCK_SIZE);
	if (model.refuses_writes)
		return false;
	*kept_in(write) = (struct model_write){
		.region = region,
		.doomed = model.bounces_writes || (previous && kept_in(previous)->doomed),
	};
	model.writing[model.nr_writing++] = write;
	return true;
}

void storage_complete_write(void)
{
	struct region_write *write = model.writing[0];

	memmove(model.writing, model.writing + 1, --model.nr_writing * sizeof(write));
	write->placed = !kept_in(write)->doomed;
	for (unsigned int i = 0; i < write->nr && write->placed; i++)
		check_put(kept_in(write)->region, &write->puts[i]);
	write->synced = write->placed && write->flags & REGION_PUT_SYNC && !model.sync_error;
	model.nr_syncs += write->synced;
	write->done(write);
}

static void region_sync(struct region *region, struct region_sync *sync)
{
	require(model.nr_syncing < IWARP_SYNC_RKEYS);
	sync->region = region;
	model.syncing[model.nr_syncing++] = sync;
}

void storage_complete_sync(void)
{
	struct region_sync *sync = model.syncing[--model.nr_syncing];

	require(container_of(sync->region, struct model_target, region)->holds);
	model.nr_syncs += !model.sync_error;
	sync->error = model.sync_error;
	sync->done(sync);
}

static const struct region_ops memory_ops = {
	region_get, region_get_finish, region_get_again, region_get_abort, region_put,
};

static const struct region_ops file_ops = {
	region_get, region_get_finish, region_get_again, region_get_abort, region_put,
	region_write, region_sync,
};

/* The last three rkeys are: read-only, without sync, and of another domain. */
void storage_reset(void)
{
	for (unsigned int i = 0; i < NR_RKEYS; i++) {
		struct model_target *target = &model.targets[i];

		target->region.ops = i == NR_RKEYS - 2 ? &memory_ops : &file_ops;
		target->region.store = &model.store;
		target->rkey.number = stag_of(i);
		target->rkey.serial = i;
		target->rkey.attr = (struct rkey_attr) {
			.domain = i == NR_RKEYS - 1 ? NULL : &model,
			.region = &target->region,
			.share = i % 2 ? NULL : &model.share,
			.base = RKEY_BASE,
			.length = RKEY_LENGTH,
			.start = i % 2 * 5000ULL,
			.access = i == NR_RKEYS - 3 ? RKEY_LOCAL_READ | RKEY_REMOTE_READ :
						      ALL_RIGHTS,
		};
		if (i % 4 > 1)
			target->rkey.attr.access |= RKEY_READS_TELL_END;
	}
}

void rkey_hold(struct rkey *rkey)
{
	container_of(rkey, struct model_target, rkey)->holds++;
}

void rkey_release(struct rkey *rkey)
{
	require(container_of(rkey, struct model_target, rkey)->holds--);
}

struct rkey *rkey_find(u32 stag)
{
	for (unsigned int i = 0; i < NR_RKEYS; i++) {
		if (stag == stag_of(i)) {
			rkey_hold(&model.targets[i].rkey);
			return &model.targets[i].rkey;
		}
	}
	return NULL;
}

void rkey_count(struct rkey *rkey, bool write, u32 bytes, bool last, u64 latency_ns)
{
	rkey_count_sync(rkey);
}

void rkey_count_error(struct rkey *rkey, bool write)
{
	rkey_count_sync(rkey);
}

/* The counters go with the rkey, so it has to be held. */
void rkey_count_sync(struct rkey *rkey)
{
	require(container_of(rkey, struct model_target, rkey)->holds);
}

static void *allocate(size_t size)
{
	if (model.allocations_left && !--model.allocations_left)
		return NULL;
	model.nr_buffers++;
	return malloc(size);
}

static void release(void *buffer)
{
	require(buffer && model.nr_buffers--);
	free(buffer);
}

struct page *iwarp_buffers_get_page(struct iwarp_buffers *buffers)
{
	return allocate(sizeof(struct page));
}

void iwarp_buffers_put_page(struct iwarp_buffers *buffers, struct page *page)
{
	release(page);
}

struct page *iwarp_buffers_get_pair(struct iwarp_buffers *buffers)
{
	return model.tight ? NULL : allocate(PAGE_SIZE << IWARP_PAIR);
}

void iwarp_buffers_put_pair(struct iwarp_buffers *buffers, struct page *pair)
{
	release(pair);
}

struct page *iwarp_buffers_get_span(struct iwarp_buffers *buffers)
{
	return model.tight ? NULL : allocate(SPAN_SIZE);
}

void iwarp_buffers_put_span(struct iwarp_buffers *buffers, struct page *span)
{
	release(span);
}

struct page *iwarp_buffers_get_staging(struct iwarp_buffers *buffers)
{
	return allocate(sizeof(struct page));
}

void iwarp_buffers_put_staging(struct iwarp_buffers *buffers, struct page *page)
{
	release(page);
}

struct iwarp_chunk *iwarp_buffers_get_chunk(struct iwarp_buffers *buffers)
{
	return allocate(sizeof(struct iwarp_chunk));
}

void iwarp_buffers_put_chunk(struct iwarp_buffers *buffers, struct iwarp_chunk *chunk)
{
	release(chunk);
}

bool peer_charge(struct peer_conn *peer, enum peer_way way, unsigned int pages, bool needed)
{
	require(pages && pages <= (way == PEER_IN ? 2048 : 512));
	model.charged[way] += model.tight ? 0 : pages;
	return !model.tight;
}

void peer_uncharge(struct peer_conn *peer, enum peer_way way, unsigned int pages)
{
	require(pages <= model.charged[way]);
	model.charged[way] -= pages;
}

bool peer_is_short(const struct peer_conn *peer, enum peer_way way, unsigned int pages)
{
	return model.tight;
}

unsigned int share_wait_ms(struct share *share, struct share_ticket *ticket, u32 bytes,
			   u32 requests, u64 now_ns)
{
	require(share == &model.share && share->paced);
	return model.holds_back;
}

void share_note_stay(struct share *share, u32 bytes, u64 stay_ns)
{
	share_note_queue(share);
}

void share_note_queue(struct share *share)
{
	require(share == &model.share && share->paced);
}

void iwarp_host_pause(struct iwarp_stream *stream, unsigned int ms)
{
	model.pause_wanted = true;
}

void iwarp_host_review_in(struct iwarp_stream *stream, unsigned int ms)
{
	model.review_wanted = true;
}
