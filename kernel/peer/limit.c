// SPDX-License-Identifier: GPL-2.0-only
/*
 * A share's limits. A request pays before it is served, and is told when its turn comes. So the
 * connections of an export are served in the order in which they asked. Nothing is paid back if one
 * ends meanwhile, so turns are given out only for the next second. Past that, requests draw lots.
 */
#include <linux/math64.h>
#include <linux/percpu.h>
#include <linux/random.h>

#include "shares.h"

/* A share that has been idle may take this much of its rate at once. */
#define BURST_NS	(50 * NSEC_PER_MSEC)
/* A waiting request asks at least this often, and so notices new settings or a revoked rkey. */
#define MAX_WAIT_MS	250
#define HORIZON_NS	NSEC_PER_SEC
#define PAUSE_MS	4

static atomic64_t last_epoch;

static struct share_state *state_of(struct share *share)
{
	return container_of(share, struct share_state, share);
}

struct share *share_create(u32 pool)
{
	struct share_state *state = kzalloc(sizeof(*state), GFP_KERNEL);

	if (!state)
		return NULL;
	spin_lock_init(&state->lock);
	state->usage = alloc_percpu(struct share_usage);
	if (state->usage && !share_join_pool(state, pool))
		return &state->share;
	free_percpu(state->usage);
	kfree(state);
	return NULL;
}

/* Nobody else uses @share any more. It may be NULL. */
void share_destroy(struct share *share)
{
	if (!share)
		return;
	share_leave_pool(state_of(share));
	free_percpu(state_of(share)->usage);
	kfree(state_of(share));
}

void share_set(struct share *share, const struct share_settings *settings)
{
	struct share_state *state = state_of(share);

	spin_lock(&state->lock);
	if (state->bytes.per_second != settings->bytes_per_second ||
	    state->requests.per_second != settings->requests_per_second) {
		state->bytes = (struct share_limit){ settings->bytes_per_second };
		state->requests = (struct share_limit){ settings->requests_per_second };
		WRITE_ONCE(state->epoch, atomic64_inc_return(&last_epoch));
	}
	spin_unlock(&state->lock);
	share_set_weight(state, settings->weight,
			 settings->bytes_per_second || settings->requests_per_second);
}

u64 share_delays(const struct share *share)
{
	return share_sum_usage(container_of_const(share, struct share_state, share)).delays;
}

/* Returns the time from which the @amount may be taken. */
static u64 pay(struct share_limit *limit, u64 amount, u64 now_ns)
{
	u64 due_ns = max(limit->paid_ns, now_ns - min_t(u64, now_ns, BURST_NS));

	if (!limit->per_second)
		return 0;
	limit->paid_ns = due_ns + mul_u64_u64_div_u64(amount, NSEC_PER_SEC, limit->per_second);
	return due_ns;
}

/* Returns false if there is no turn to be had yet. */
static bool take_ticket(struct share_state *state, struct share_ticket *ticket, u32 bytes,
			u32 requests, u64 now_ns)
{
	bool has_turn;

	spin_lock(&state->lock);
	has_turn = max(state->bytes.paid_ns, state->requests.paid_ns) <= now_ns + HORIZON_NS;
	if (has_turn) {
		ticket->due_ns = pay(&state->bytes, bytes, now_ns);
		if (requests)
			ticket->due_ns = max(ticket->due_ns,
					     pay(&state->requests, requests, now_ns));
		ticket->epoch = state->epoch;
	}
	spin_unlock(&state->lock);
	return has_turn;
}

static unsigned int wait_for_limits(struct share_state *state, struct share_ticket *ticket,
				    u32 bytes, u32 requests, u64 now_ns)
{
	if (ticket->epoch != READ_ONCE(state->epoch)) {
		if (!take_ticket(state, ticket, bytes, requests, now_ns)) {
			WRITE_ONCE(state->limited, true);
			return get_random_u32_inclusive(1, MAX_WAIT_MS);
		}
		if (ticket->due_ns > now_ns)
			this_cpu_inc(state->usage->delays);
	}
	if (ticket->due_ns <= now_ns) {
		ticket->epoch = 0;
		return 0;
	}
	WRITE_ONCE(state->limited, true);
	return min_t(u64, DIV_ROUND_UP_ULL(ticket->due_ns - now_ns, NSEC_PER_MSEC), MAX_WAIT_MS);
}

unsigned int share_wait_ms(struct share *share, struct share_ticket *ticket, u32 bytes,
			   u32 requests, u64 now_ns)
{
	struct share_state *state = state_of(share);
	unsigned int ms = 0;

	if (unlikely(READ_ONCE(state->paused))) {
		this_cpu_inc(state->usage->delays);
		share_note_queue(share);
		return PAUSE_MS;
	}
	if (READ_ONCE(state->has_limits))
		ms = wait_for_limits(state, ticket, bytes, requests, now_ns);
	if (ms)
		return ms;
	this_cpu_add(state->usage->cost, bytes + requests * SHARE_REQUEST_COST);
	if (unlikely(!READ_ONCE(state->active)) && READ_ONCE(state->divides))
		share_activate(state);
	return 0;
}

void share_charge(struct share *share, u64 bytes)
{
	struct share_state *state = state_of(share);

	spin_lock(&state->lock);
	pay(&state->bytes, bytes, ktime_get_ns());
	spin_unlock(&state->lock);
	this_cpu_add(state->usage->cost, bytes);
}

void share_note_stay(struct share *share, u32 bytes, u64 stay_ns)
{
	struct share_usage __percpu *usage = state_of(share)->usage;
	u64 cost = bytes + SHARE_REQUEST_COST;

	this_cpu_add(usage->ended, cost);
	this_cpu_add(usage->stays, cost * (stay_ns / NSEC_PER_USEC));
}

void share_note_queue(struct share *share)
{
	if (!READ_ONCE(state_of(share)->queued))
		WRITE_ONCE(state_of(share)->queued, true);
}
