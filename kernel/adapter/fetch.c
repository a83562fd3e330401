// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts READs into pieces, and fills each with a get() from its region. A SYNC is a piece without
 * bytes. Pieces become ready in any order, and are finished (verified, or failed) in order.
 * Finishing never waits for the adapter, so a client that stalls keeps no rkey held.
 */
#include "conn.h"

#define PIECE_SIZE	(REGION_GET_MAX_BLOCKS * REGION_BLOCK_SIZE)
/* After so many pages, other connections get their turns. */
#define TURN_PAGES	128

/* Once it is ready the piece may be freed, but its connection lasts another grace period. */
static void piece_is_ready(struct adapter_piece *piece)
{
	struct adapter_conn *conn = piece->conn;

	guard(rcu)();
	/* Pairs with adapter_fetch_finish(). */
	smp_store_release(&piece->ready, true);
	adapter_wake(conn);
}

static void get_done(struct region_get *get)
{
	piece_is_ready(container_of(get, struct adapter_piece, get));
}

static void sync_done(struct region_sync *sync)
{
	piece_is_ready(container_of(sync, struct adapter_piece, sync));
}

/* Appends a piece, which is ready as it is, for the next @len bytes. May give NULL. */
static struct adapter_piece *add_piece(struct adapter_conn *conn, u32 len)
{
	struct adapter_fetch *fetch = &conn->fetch;
	struct adapter_piece *piece;

	piece = list_first_entry_or_null(&fetch->spares, struct adapter_piece, link);
	if (likely(piece))
		list_del(&piece->link);
	else
		piece = kmalloc(sizeof(*piece), GFP_KERNEL | __GFP_NOWARN);
	if (unlikely(!piece)) {
		fetch->stopped = true;
		adapter_signal(conn, ADAPTER_END);
		return NULL;
	}
	piece->conn = conn;
	piece->rkey = NULL;
	piece->sequence = fetch->started + 1;
	piece->offset = fetch->offset;
	piece->len = len;
	piece->error = 0;
	piece->ready = true;
	piece->owes_notice = false;
	piece->nr_pages = 0;
	piece->nr_sges = 0;
	list_add_tail(&piece->link, &fetch->fetching);

	fetch->offset += len;
	if (fetch->offset == adapter_read_at(conn, piece->sequence)->item.length) {
		fetch->started++;
		fetch->offset = 0;
		fetch->paid = false;
	}
	return piece;
}

/* The failure is reported when the piece's turn to finish comes, after all that is older. */
static void fail_piece(struct adapter_conn *conn, struct adapter_piece *piece, int error)
{
	if (piece)
		piece->error = error;
	conn->fetch.stopped = true;
}

static void start_get(struct adapter_conn *conn, struct adapter_piece *piece, struct rkey *rkey,
		      u64 pos)
{
	struct region *region = rkey->attr.region;
	struct region_get *get = &piece->get;
	int err;

	get->pos = pos;
	get->len = piece->len;
	get->flags = REGION_GET_NO_CRC;
	get->done = get_done;
	for (unsigned int nr = region_get_nr_blocks(get); piece->nr_pages < nr; piece->nr_pages++) {
		get->pages[piece->nr_pages] = adapter_page_get(conn, PEER_OUT);
		if (unlikely(!get->pages[piece->nr_pages])) {
			fail_piece(conn, piece, -ENOMEM);
			return;
		}
	}

	piece->ready = false;
	err = region->ops->get(region, get);
	if (err != -EINPROGRESS)
		piece->ready = true;
	if (unlikely(err && err != -EINPROGRESS)) {
		rkey_count_error(rkey, false);
		fail_piece(conn, piece, err);
		return;
	}
	rkey_hold(rkey);
	piece->rkey = rkey;
}

/* Returns false if there are no pages for it. */
static bool start_read(struct adapter_conn *conn, const struct bundle_item *item, struct rkey *rkey)
{
	u64 pos = rkey_pos(rkey, item->offset + conn->fetch.offset);
	u32 len = item->length - conn->fetch.offset, skip = pos % REGION_BLOCK_SIZE;
	struct adapter_piece *piece;
	unsigned int wanted, room;

	if (len > PIECE_SIZE - skip)
		len = PIECE_SIZE - pos % PIECE_SIZE;
	wanted = region_blocks_spanned(pos, len);
	room = adapter_pages_room(conn, PEER_OUT, wanted);
	if (unlikely(room < wanted)) {
		conn->fetch.starved = conn->pages[PEER_OUT].held;
		if (conn->fetch.starved)
			return false;
		len = room * REGION_BLOCK_SIZE - skip;
	}
	piece = add_piece(conn, len);
	if (likely(piece))
		start_get(conn, piece, rkey, pos);
	return true;
}

/* *@syncing is the rkey of the last sync since a block was placed, which covers this one too. */
static void start_sync(struct adapter_conn *conn, const struct adapter_read *read,
		       struct rkey *rkey, const struct rkey **syncing)
{
	struct adapter_piece *piece = add_piece(conn, 0);
	struct region *region = rkey->attr.region;

	if (unlikely(!piece) || read->synced || *syncing == rkey)
		return;
	*syncing = rkey;
	rkey_hold(rkey);
	piece->rkey = rkey;
	piece->ready = false;
	piece->sync.done = sync_done;
	region->ops->sync(region, &piece->sync);
}

/* Returns false if the next piece has to wait. */
static bool start_piece(struct adapter_conn *conn, const struct rkey **syncing)
{
	struct adapter_fetch *fetch = &conn->fetch;
	const struct adapter_read *read = adapter_read_at(conn, fetch->started + 1);
	const struct bundle_item *item = &read->item;
	struct rkey *rkey;

	if (adapter_is_fence(item)) {
		add_piece(conn, 0);
		return true;
	}
	rkey = adapter_access(conn, item, RKEY_REMOTE_READ);
	if (IS_ERR(rkey)) {
		fail_piece(conn, add_piece(conn, 0), PTR_ERR(rkey));
		return true;
	}
	fetch->paid = fetch->paid || adapter_pay(conn, rkey, &fetch->ticket, item->length);
	if (unlikely(!fetch->paid))
		return false;
	if (likely(item->kind == FLASHNET_ITEM_READ))
		return start_read(conn, item, rkey);
	start_sync(conn, read, rkey, syncing);
	return true;
}

/* A READ sees every earlier WRITE, and is never answered if one of them fails. */
bool adapter_fetch_can_start(struct adapter_conn *conn)
{
	const struct adapter_fetch *fetch = &conn->fetch;
	const struct adapter_read *next = adapter_read_at(conn, fetch->started + 1);

	return fetch->started != fetch->received && !fetch->stopped &&
	       (s32)(conn->place.placed - next->after_blocks) >= 0;
}

void adapter_fetch_start(struct adapter_conn *conn)
{
	unsigned int limit = conn->pages[PEER_OUT].held + TURN_PAGES;
	const struct rkey *syncing = NULL;

	conn->fetch.starved = false;
	while (adapter_fetch_can_start(conn)) {
		if (conn->pages[PEER_OUT].held >= limit) {
			adapter_wake(conn);
			return;
		}
		if (!start_piece(conn, &syncing))
			return;
	}
}

/* The client is told the least size that any piece has met, just before the READ is done. */
static void note_end_of_file(struct adapter_fetch *fetch, struct adapter_piece *piece, bool last)
{
	struct region_get *get = &piece->get;

	if (!piece->offset)
		fetch->size = S64_MAX;
	if (unlikely(get->size < 0))
		piece->error = -EAGAIN;
	else if (unlikely(get->size < get->pos + get->len))
		fetch->size = min(fetch->size, get->size);
	piece->owes_notice = last && fetch->size != S64_MAX;
	get->size = fetch->size;
}

/* Returns false if the region has to fetch the data again. */
static bool end_get(struct adapter_conn *conn, struct adapter_piece *piece,
		    const struct adapter_read *read)
{
	bool last = piece->offset + piece->len == read->item.length;
	struct rkey *rkey = piece->rkey;
	struct region *region = rkey->attr.region;
	int err = region->ops->get_finish(region, &piece->get);

	if (unlikely(err == -EAGAIN)) {
		piece->ready = false;
		region->ops->get_again(region, &piece->get);
		return false;
	}
	if (unlikely(err)) {
		rkey_count_error(rkey, false);
		piece->error = err;
		return true;
	}
	if (rkey->attr.access & RKEY_READS_TELL_END)
		note_end_of_file(&conn->fetch, piece, last);
	if (unlikely(share_is_paced(rkey->attr.share)))
		share_note_stay(rkey->attr.share, piece->len,
				conn->now_ns - max(read->arrival_ns, conn->fetch.unblocked_ns));
	if (likely(!piece->error))
		rkey_count(rkey, false, piece->len, last, conn->now_ns - read->arrival_ns);
	return true;
}

static void end_sync(struct adapter_piece *piece)
{
	piece->error = piece->sync.error;
	if (piece->error)
		rkey_count_error(piece->rkey, true);
	else
		rkey_count_sync(piece->rkey);
}

/* Takes the piece back from its region. Returns false if that has it again. */
static bool end_request(struct adapter_conn *conn, struct adapter_piece *piece,
			const struct adapter_read *read)
{
	struct region *region = piece->rkey->attr.region;

	if (unlikely(!piece->len))
		end_sync(piece);
	else if (unlikely(conn->fetch.discards))
		region->ops->get_abort(region, &piece->get);
	else if (unlikely(!end_get(conn, piece, read)))
		return false;
	rkey_release(piece->rkey);
	piece->rkey = NULL;
	return true;
}

static void release_piece(struct adapter_conn *conn, struct adapter_piece *piece)
{
	while (piece->nr_pages)
		adapter_page_put(conn, PEER_OUT, piece->get.pages[--piece->nr_pages]);
	list_move(&piece->link, &conn->fetch.spares);
}

void adapter_fetch_finish(struct adapter_conn *conn)
{
	struct adapter_fetch *fetch = &conn->fetch;
	struct adapter_piece *piece;

	while ((piece = list_first_entry_or_null(&fetch->fetching, typeof(*piece), link))) {
		const struct adapter_read *read = adapter_read_at(conn, piece->sequence);

		/* Pairs with piece_is_ready(). */
		if (!smp_load_acquire(&piece->ready))
			return;
		if (piece->rkey && !end_request(conn, piece, read))
			continue;
		if (unlikely(piece->error) && !fetch->discards) {
			fetch->stopped = true;
			fetch->discards = true;
			adapter_fail_item(conn, ADAPTER_BLAME_FETCH, &read->item, piece->sequence,
					  piece->offset, piece->error);
		}
		if (unlikely(fetch->discards)) {
			release_piece(conn, piece);
			continue;
		}
		fetch->finished += piece->offset + piece->len == read->item.length;
		list_move_tail(&piece->link, &fetch->fetched);
	}
}

/* Takes back finished pieces, which are not mapped. */
void adapter_fetch_release(struct adapter_conn *conn, struct list_head *pieces)
{
	while (!list_empty(pieces))
		release_piece(conn, list_last_entry(pieces, struct adapter_piece, link));
}

void adapter_fetch_free_spares(struct adapter_conn *conn)
{
	struct adapter_piece *piece, *next;

	list_for_each_entry_safe(piece, next, &conn->fetch.spares, link)
		kfree(piece);
	INIT_LIST_HEAD(&conn->fetch.spares);
}
