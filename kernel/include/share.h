/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A share is what one export may take of the node. It can have limits on bytes and requests a
 * second, and a weight, by which it divides its pool with the pool's other shares. Whoever serves a
 * request asks the share first, and holds the request back for as long as it says.
 *
 * A share is "paced" if it has a limit, or if any share of its pool has a weight. All others cost
 * only the test of that flag.
 */
#ifndef FLASHNET_SHARE_H
#define FLASHNET_SHARE_H

#include "platform.h"

/* The rest of it is private to kernel/peer. */
struct share {
	bool paced;
};

/* 0 is none. */
struct share_settings {
	u64 bytes_per_second;
	u64 requests_per_second;
	u32 weight;
};

/* A request's place in the queue for a limit. Its holder zeroes it once. */
struct share_ticket {
	u64 due_ns;
	u64 epoch;		/* names the share and its settings; 0 if there is no place */
};

/* These three may sleep. Shares with the same @pool divide it. Creating may give NULL. */
struct share *share_create(u32 pool);
void share_set(struct share *share, const struct share_settings *settings);
void share_destroy(struct share *share);

/* How often share_wait_ms() has held a request back. */
u64 share_delays(const struct share *share);

/* @share may be NULL. The calls below are for a paced share only, and do not sleep. */
static inline bool share_is_paced(const struct share *share)
{
	return share && READ_ONCE(share->paced);
}

/*
 * Returns 0 if a request may go on, and counts it. Otherwise ask again, with the same @ticket,
 * after that many milliseconds. The later parts of a long request count no @requests.
 */
unsigned int share_wait_ms(struct share *share, struct share_ticket *ticket, u32 bytes,
			   u32 requests, u64 now_ns);

/* Counts bytes that could not be known in advance. Later requests wait for them. */
void share_charge(struct share *share, u64 bytes);

/*
 * Only a share whose requests queue up in the node holds others back. The first call says how long
 * a request was there. The second is for a queue that is too quickly served to be timed.
 */
void share_note_stay(struct share *share, u32 bytes, u64 stay_ns);
void share_note_queue(struct share *share);

#endif /* FLASHNET_SHARE_H */
