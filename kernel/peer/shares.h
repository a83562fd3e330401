/* SPDX-License-Identifier: GPL-2.0-only */
/* The inside of a share. limit.c keeps its limits, and weight.c divides its pool. */
#ifndef FLASHNET_PEER_SHARES_H
#define FLASHNET_PEER_SHARES_H

#include <linux/llist.h>

#include "share.h"

/* So that small requests count for something, each is worth this many bytes more. */
#define SHARE_REQUEST_COST	SZ_4K

struct share_usage {
	u64 cost;				/* bytes, and SHARE_REQUEST_COST for each request */
	u64 ended;				/* the cost of the requests in @stays */
	u64 stays;				/* the sum of cost * microseconds in the node */
	u64 delays;
};

/* A token bucket, kept as the time at which all that it has let pass is paid for. */
struct share_limit {
	u64 per_second;
	u64 paid_ns;
};

/* Guarded by division_lock. */
struct share_standing {
	struct share_pool *pool;
	struct list_head in_pool;
	struct list_head in_active;
	u32 weight;				/* 0 for the default */
	struct share_usage seen;		/* at the last tick */
	u64 progress;				/* cost for its weight; wraps around */
	u64 stride;				/* the progress of the last tick */
	u32 credit;				/* for how long it may still be paused */
	u32 paid_ticks;				/* of the present pause */
	u8 queued_ticks;			/* for which it still counts as queued */
	u8 limited_ticks;
	u8 idle_ticks;
};

struct share_state {
	struct share share;
	bool has_limits;			/* the next three are written under division_lock */
	bool divides;
	bool paused;
	int active;				/* on the list of newcomers, or of active shares */
	int queued;				/* hints for the next tick */
	int limited;
	struct share_usage __percpu *usage;
	struct llist_node newcomer;
	struct share_standing standing;

	spinlock_t lock ____cacheline_aligned;	/* guards the rest */
	u64 epoch;
	struct share_limit bytes;
	struct share_limit requests;
};

/* weight.c */
int share_join_pool(struct share_state *state, u32 id);
void share_leave_pool(struct share_state *state);
void share_set_weight(struct share_state *state, u32 weight, bool has_limits);
void share_activate(struct share_state *state);
struct share_usage share_sum_usage(const struct share_state *state);
void share_weights_exit(void);

#endif /* FLASHNET_PEER_SHARES_H */
