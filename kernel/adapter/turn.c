// SPDX-License-Identifier: GPL-2.0-only
/* A connection's turn: it takes what has arrived, starts storage IO, and sends what is ready. */
#include "conn.h"

#define MAX_ANNOUNCED	32U
/* While pages are short, a client that holds some up gets only this long. */
#define SHORT_PATIENCE	(5UL * HZ)

/* Takes back the memory of the marks that are done or, for the life, of @all. */
void adapter_turn_retire(struct adapter_conn *conn, bool all)
{
	struct adapter_mark *mark;

	while ((mark = adapter_post_retire(conn, all))) {
		adapter_fetch_release(conn, &mark->pieces);
		if (mark->job)
			mark->job->state = READ_ONCE(mark->state) == ADAPTER_MARK_DONE ?
					   ADAPTER_JOB_NEW : ADAPTER_JOB_LOST;
		mark->job = NULL;
	}
}

/* Returns whether some pages are still charged. */
static bool give_up_spares(struct adapter_conn *conn)
{
	bool charged = false;

	adapter_fetch_free_spares(conn);
	for (enum peer_way way = 0; way < PEER_WAYS; way++)
		charged |= adapter_pages_shrink(conn, way);
	return charged;
}

static bool holds_scarce_pages(const struct adapter_conn *conn, enum peer_way way)
{
	return conn->pages[way].allowance > PEER_FREE_PAGES &&
	       peer_is_short(&conn->peer, way, PEER_NEEDED_PAGES);
}

/* Whether memory is held that only the client can free, and if so since when it has freed none. */
static bool waits_for_client(const struct adapter_conn *conn, unsigned long *since)
{
	bool lacks_answers = conn->tx.sent - conn->tx.taken == FLASHNET_ANSWER_WINDOW &&
			     !list_empty(&conn->fetch.fetched);

	*since = lacks_answers ? conn->tx.progress : READ_ONCE(conn->queue.progress);
	return lacks_answers || conn->queue.posted != conn->queue.retired;
}

/* An idle queue pair does not notice that its peer is gone, so it gets something to do. */
static void review(struct adapter_conn *conn)
{
	unsigned long since, patience = (unsigned long)peer_timeout_seconds() * HZ / 2;
	bool charged = give_up_spares(conn), waits = waits_for_client(conn, &since);

	if (waits && (holds_scarce_pages(conn, PEER_IN) || holds_scarce_pages(conn, PEER_OUT)))
		patience = min(patience, SHORT_PATIENCE);
	if (time_after_eq(jiffies, since + patience)) {
		if (waits) {
			pr_notice_ratelimited("dropping %pISpc: it takes no data\n",
					      &conn->peer.remote);
			adapter_signal(conn, ADAPTER_END);
		} else {
			adapter_post_probe(conn);
		}
		since = jiffies;
	}
	conn->review_at = charged ? jiffies + msecs_to_jiffies(PEER_REVIEW_MS) : since + patience;
}

static bool uses_storage(const struct adapter_conn *conn)
{
	return conn->place.nr_jobs || !list_empty(&conn->fetch.fetching);
}

/* Whether the client has all that it is owed for the items before a failure. */
static bool is_drained(struct adapter_conn *conn)
{
	return !uses_storage(conn) && !adapter_fetch_can_start(conn) &&
	       list_empty(&conn->fetch.fetched) && conn->fetch.posted == conn->tx.told.reads &&
	       conn->queue.posted == conn->queue.retired;
}

/* Whether anything may be waiting for the bytes, the pages or the slots of a mark. */
static bool awaits_marks(const struct adapter_conn *conn)
{
	const struct adapter_queue *queue = &conn->queue;

	return queue->nr_pulls || conn->rx.parked || conn->fetch.starved || conn->blame ||
	       !list_empty(&conn->fetch.fetched) || !adapter_post_has_room(queue, 1) ||
	       queue->answer_bytes >= ADAPTER_ANSWER_BYTES;
}

/* Changes whenever something ends that a parked item may be waiting for. */
static u32 progress(const struct adapter_conn *conn)
{
	return conn->place.placed + conn->fetch.finished;
}

static void start_io(struct adapter_conn *conn, u32 *progress_seen)
{
	struct blk_plug plug;

	blk_start_plug(&plug);
	adapter_place_advance(conn);
	adapter_receive(conn);
	*progress_seen = progress(conn);
	adapter_place_advance(conn);
	/* The block layer then allocates their requests at once. */
	plug.nr_ios = clamp(conn->fetch.received - conn->fetch.started, 1U, MAX_ANNOUNCED);
	adapter_fetch_start(conn);
	adapter_access_end(conn);
	blk_finish_plug(&plug);
}

static void serve(struct adapter_conn *conn)
{
	bool active = conn->keeps_peer_waiting || !llist_empty(&conn->queue.arrived);
	u32 progress_seen;

	conn->paced = false;
	/* Time that a READ has waited for the client says nothing of the node's load. */
	if (conn->fetch.starved && list_empty(&conn->fetch.fetching))
		conn->fetch.unblocked_ns = conn->now_ns;
	adapter_turn_retire(conn, false);
	start_io(conn, &progress_seen);
	conn->now_ns = ktime_get_ns();
	adapter_fetch_finish(conn);
	adapter_answer(conn);
	if (conn->rx.parked && progress(conn) != progress_seen)
		adapter_wake(conn);

	if (unlikely(time_after_eq(jiffies, conn->review_at)))
		review(conn);
	timer_reduce(&conn->timer, conn->review_at);
	if (unlikely(conn->blame)) {
		timer_reduce(&conn->timer, conn->end_at);
		if (is_drained(conn) || time_after_eq(jiffies, conn->end_at))
			adapter_signal(conn, ADAPTER_END);
	}
	adapter_post_await(conn, awaits_marks(conn));

	WRITE_ONCE(conn->cpu, raw_smp_processor_id());
	WRITE_ONCE(conn->keeps_peer_waiting, conn->rx.parked || conn->paced || uses_storage(conn));
	if (active)
		WRITE_ONCE(conn->active_ns, conn->now_ns);
}

/* WRITEs whose bytes have all come are still placed, so that none stops half way. */
static void wind_down(struct adapter_conn *conn)
{
	conn->fetch.discards = true;
	adapter_fetch_release(conn, &conn->fetch.fetched);
	adapter_fetch_finish(conn);
	adapter_place_advance(conn);
	adapter_access_end(conn);
	give_up_spares(conn);
	if (uses_storage(conn))
		return;

	if (conn->blame)
		pr_info_ratelimited("ended the RDMA connection of %pISpc: %pe\n",
				    &conn->peer.remote, ERR_PTR(conn->end.error));
	WRITE_ONCE(conn->state, ADAPTER_CLOSED);
	conn->user.events->closed(conn->user.context, &conn->end);
}

static void take_turn(struct work_struct *work)
{
	struct adapter_conn *conn = container_of(work, struct adapter_conn, turn);
	/* Pairs with hand_to_turn(). */
	enum adapter_state state = smp_load_acquire(&conn->state);

	conn->now_ns = ktime_get_ns();
	if (likely(state == ADAPTER_RUNNING && !test_bit(ADAPTER_END, &conn->events)))
		serve(conn);
	else if (state == ADAPTER_DETACHED)
		wind_down(conn);
}

static void timer_fired(struct timer_list *timer)
{
	adapter_wake(container_of(timer, struct adapter_conn, timer));
}

void adapter_turn_init(struct adapter_conn *conn)
{
	INIT_WORK(&conn->turn, take_turn);
	timer_setup(&conn->timer, timer_fired, 0);
	conn->review_at = jiffies;
	for (enum peer_way way = 0; way < PEER_WAYS; way++) {
		conn->pages[way].allowance = PEER_FREE_PAGES;
		INIT_LIST_HEAD(&conn->pages[way].spares);
	}
	INIT_LIST_HEAD(&conn->rx.bundles);
	INIT_LIST_HEAD(&conn->fetch.fetching);
	INIT_LIST_HEAD(&conn->fetch.fetched);
	INIT_LIST_HEAD(&conn->fetch.spares);
	adapter_place_init(conn);
	adapter_post_init(&conn->queue);
}
