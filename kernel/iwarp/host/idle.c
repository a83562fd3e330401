// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which connection gives way to a new one at a limit. All this looks at what the workers own, and
 * without their knowledge: at worst, a connection goes just as its peer begins to use it again.
 */
#include "engine.h"

#define BRIEF_NS	(1LL * NSEC_PER_SEC)
#define LONG_NS		(10LL * NSEC_PER_SEC)

void iwarp_conn_set_stake(struct iwarp_conn *conn, enum iwarp_stake stake)
{
	WRITE_ONCE(conn->stake, stake);
}

static bool keeps_peer_waiting(const struct iwarp_stream *stream)
{
	return READ_ONCE(stream->rx.parked) || READ_ONCE(stream->fetch.to_finish) ||
	       READ_ONCE(stream->place.nr_deferred) || READ_ONCE(stream->sync.running.nr);
}

/* A stream notes the time of each turn for its own ends, so this costs the data path nothing. */
static s64 idle_time_ns(const struct iwarp_conn *conn, u64 now_ns)
{
	/* Pairs with the store that ends the handshake. */
	const struct iwarp_stream *stream = smp_load_acquire(&conn->stream);

	if (!stream)
		return now_ns - conn->created_ns;
	return keeps_peer_waiting(stream) ? 0 : now_ns - READ_ONCE(stream->now_ns);
}

static s64 patience_ns(enum iwarp_stake stake, bool has_more)
{
	switch (stake) {
	case IWARP_STAKE_NOTHING:
		return BRIEF_NS;
	case IWARP_STAKE_FILES:
	case IWARP_STAKE_UNNAMED_FILES:
		return has_more ? BRIEF_NS : LONG_NS;
	case IWARP_STAKE_PROGRAM:
		return has_more ? LONG_NS : S64_MAX;
	default:
		return S64_MAX;
	}
}

static bool goes_first(const struct iwarp_idler *a, const struct iwarp_idler *b)
{
	if (a->stake != b->stake)
		return a->stake < b->stake;
	if (a->origin_conns != b->origin_conns)
		return a->origin_conns > b->origin_conns;
	return a->idle_ns > b->idle_ns;
}

/* Makes @conn the search's choice, if it may give way and no better one has been seen. */
void iwarp_idle_consider(struct iwarp_idle_search *search, struct iwarp_conn *conn,
			 unsigned int origin_conns)
{
	const struct iwarp_idler idler = {
		.conn = conn,
		.stake = READ_ONCE(conn->stake),
		.origin_conns = origin_conns,
		.idle_ns = idle_time_ns(conn, search->now_ns),
	};

	if (idler.idle_ns < patience_ns(idler.stake, origin_conns > search->newcomer_conns))
		return;
	if (!search->choice.conn || goes_first(&idler, &search->choice))
		search->choice = idler;
}
