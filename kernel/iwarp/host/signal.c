// SPDX-License-Identifier: GPL-2.0-only
/* Ways to get a connection a turn: at once, after a time, or after a job that may wait. */
#include "host.h"

/* Puts the connection on its worker's list. Only the one who set IWARP_EVENT_QUEUED may. */
void iwarp_conn_enqueue(struct iwarp_conn *conn)
{
	struct iwarp_worker *worker = conn->worker;

	if (llist_add(&conn->run_link, &worker->runnable))
		wake_up_process(worker->task);
}

/* From any context. The connection may be gone as soon as the worker has seen @events. */
void iwarp_signal(struct iwarp_conn *conn, unsigned int events)
{
	if (!(atomic_fetch_or(events | IWARP_EVENT_QUEUED, &conn->events) & IWARP_EVENT_QUEUED))
		iwarp_conn_enqueue(conn);
}

void iwarp_host_review_in(struct iwarp_stream *stream, unsigned int ms)
{
	timer_reduce(&stream->conn->review_timer, jiffies + msecs_to_jiffies(ms));
}

void iwarp_host_pause(struct iwarp_stream *stream, unsigned int ms)
{
	timer_reduce(&stream->conn->pause_timer, jiffies + msecs_to_jiffies(ms));
}

void iwarp_host_defer(struct iwarp_stream *stream, const struct region_store *store)
{
	queue_work(store->queue, &stream->conn->place_job);
}

void iwarp_host_synced(struct iwarp_stream *stream)
{
	/* Once signalled, the connection and its worker may end. RCU keeps their memory. */
	guard(rcu)();
	iwarp_signal(stream->conn, IWARP_EVENT_SYNCED);
}

void iwarp_host_wake(struct iwarp_stream *stream)
{
	iwarp_signal(stream->conn, 0);
}
