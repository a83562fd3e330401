// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chooses the connection to drop when a new one arrives at a limit. Transports
 * say how long a connection has been idle without locking it, so at worst one
 * is dropped just as its peer begins to use it again.
 */
#include "internal.h"

#define BRIEF_NS	(1LL * NSEC_PER_SEC)
#define LONG_NS		(10LL * NSEC_PER_SEC)

/*
 * How long a connection must have been idle before it may be dropped. @has_more
 * says that its address has more connections than the newcomer's.
 */
static s64 patience_ns(enum peer_stake stake, bool has_more)
{
	switch (stake) {
	case PEER_STAKE_NOTHING:
		return BRIEF_NS;
	case PEER_STAKE_FILES:
	case PEER_STAKE_UNNAMED_FILES:
		return has_more ? BRIEF_NS : LONG_NS;
	case PEER_STAKE_PROGRAM:
		return has_more ? LONG_NS : S64_MAX;
	default:
		return S64_MAX;
	}
}

static bool goes_first(const struct peer_candidate *a, const struct peer_candidate *b)
{
	if (a->stake != b->stake)
		return a->stake < b->stake;
	if (a->origin_conns != b->origin_conns)
		return a->origin_conns > b->origin_conns;
	return a->idle_ns > b->idle_ns;
}

/* Makes @peer the search's best, if it may be dropped and goes before the best so far. */
void peer_idle_consider(struct peer_idle_search *search, struct peer_conn *peer,
			unsigned int origin_conns)
{
	const struct peer_candidate candidate = {
		.peer = peer,
		.stake = READ_ONCE(peer->stake),
		.origin_conns = origin_conns,
		.idle_ns = peer->ops->idle_ns(peer, search->now_ns),
	};
	bool has_more = origin_conns > search->newcomer_conns;

	if (candidate.idle_ns < patience_ns(candidate.stake, has_more))
		return;
	if (!search->best.peer || goes_first(&candidate, &search->best))
		search->best = candidate;
}
