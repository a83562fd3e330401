// SPDX-License-Identifier: GPL-2.0-only
/*
 * Divides a pool among its shares, by weight. The bottleneck may be a drive, a worker or a lock, so
 * no single queue is scheduled. Instead a work item compares the shares at each tick.
 *
 * A share's "progress" is what it has been served, divided by its weight. Of the shares whose
 * requests queue up in the node, one that gets ahead of the last is paused, and that one catches
 * up. A share with no queue neither holds others back nor saves up progress, so one that is alone
 * is never paused. Nor do pauses leave any idle for more of the time than the others' weights are
 * due: that bounds what it loses if they are slow for reasons of their own.
 */
#include <linux/math64.h>
#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "shares.h"
#include "uapi/flashnet_ioctl.h"

#define TICK		msecs_to_jiffies(8)
/* A queue holds this much on average, which is eight small requests. */
#define QUEUE_COST	SZ_64K
/* A queue, or a wait for a limit, counts for so long. On a slow drive a queue counts for longer. */
#define MEMORY_TICKS	8
#define MAX_MEMORY_TICKS 128
#define IDLE_TICKS	32
/* In strides, which is what the fastest share gets in a tick. */
#define FREE_LEAD	2
#define MAX_LEAD	64
#define STRIDE_SHIFT	4	/* the stride is a running average */
#define TICK_CREDIT	1024U	/* the price of a pause of one tick */
#define MAX_CREDIT	(16 * TICK_CREDIT)

struct share_pool {
	struct list_head link;
	struct list_head shares;
	u32 id;
	unsigned int nr_weighted;
	u64 last;				/* the progress of the hindmost share */
	u64 stride;

	/* Of the shares that compete in the present tick. */
	u64 tick;
	u32 weights;
	u64 least;
	u64 longest_stride;
};

static void run_tick(struct work_struct *work);

/* Guards all below but @newcomers, the pools, and each share's standing. */
static DEFINE_MUTEX(division_lock);
static LIST_HEAD(pools);
static LIST_HEAD(active_shares);
static u64 nr_ticks, last_tick_ns;
static LLIST_HEAD(newcomers);
static DECLARE_DELAYED_WORK(tick_work, run_tick);

struct share_usage share_sum_usage(const struct share_state *state)
{
	struct share_usage sum = {};
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct share_usage *usage = per_cpu_ptr(state->usage, cpu);

		sum.cost += READ_ONCE(usage->cost);
		sum.ended += READ_ONCE(usage->ended);
		sum.stays += READ_ONCE(usage->stays);
		sum.delays += READ_ONCE(usage->delays);
	}
	return sum;
}

void share_activate(struct share_state *state)
{
	if (xchg(&state->active, true))
		return;
	llist_add(&state->newcomer, &newcomers);
	queue_delayed_work(system_highpri_wq, &tick_work, TICK);
}

static void admit_newcomers(void)
{
	struct share_state *state, *next;

	lockdep_assert_held(&division_lock);
	llist_for_each_entry_safe(state, next, llist_del_all(&newcomers), newcomer) {
		state->standing.seen = share_sum_usage(state);
		state->standing.idle_ticks = 0;
		list_add(&state->standing.in_active, &active_shares);
	}
}

static void deactivate(struct share_state *state)
{
	lockdep_assert_held(&division_lock);
	list_del_init(&state->standing.in_active);
	state->standing.queued_ticks = 0;
	WRITE_ONCE(state->paused, false);
	/* Pairs with the xchg() in share_activate(), which may then link it anew. */
	smp_store_release(&state->active, false);
}

static u32 weight_of(const struct share_standing *standing)
{
	return standing->weight ?: FLASHNET_DEFAULT_WEIGHT;
}

static bool is_ahead(u64 progress, u64 of)
{
	return (s64)(progress - of) > 0;
}

static u8 count_down(u8 ticks, u8 renewed)
{
	return max_t(u8, ticks - !!ticks, renewed);
}

/*
 * A queue is seen only as its requests end, and the next may stay as long as these have. So it
 * counts for up to that long, as far as its requests add up to a full queue in each tick.
 */
static u8 memory_of_queue(const struct share_standing *standing, const struct share_usage *usage)
{
	u64 stays = div_u64(usage->stays - standing->seen.stays, jiffies_to_usecs(TICK));
	u64 mean_stay = div64_u64(stays, (usage->ended - standing->seen.ended) ?: U64_MAX);
	u64 full_ticks = standing->queued_ticks + div_u64(stays, QUEUE_COST);

	return clamp_t(u64, min(mean_stay, full_ticks), MEMORY_TICKS, MAX_MEMORY_TICKS);
}

/*
 * A request has ended in this tick. So the share was not idle in the earlier ticks of its pause,
 * and is owed their price. Otherwise a slow drive's queue would outlast every pause.
 */
static void refund_busy_pauses(struct share_standing *standing)
{
	if (standing->paid_ticks <= 1)
		return;
	standing->credit += (standing->paid_ticks - 1) * TICK_CREDIT;
	standing->paid_ticks = 1;
}

static void measure(struct share_state *state, u64 tick_us)
{
	struct share_standing *standing = &state->standing;
	struct share_usage usage = share_sum_usage(state);
	bool queued = xchg(&state->queued, false) ||
		      usage.stays - standing->seen.stays >= QUEUE_COST * tick_us;

	if (!state->paused)
		standing->paid_ticks = 0;
	else if (usage.stays != standing->seen.stays)
		refund_busy_pauses(standing);
	if (!standing->queued_ticks)
		standing->progress = standing->pool->last;
	standing->stride = mul_u64_u32_div(usage.cost - standing->seen.cost, FLASHNET_MAX_WEIGHT,
					   weight_of(standing));
	standing->progress += standing->stride;
	standing->queued_ticks = count_down(standing->queued_ticks,
					    queued ? memory_of_queue(standing, &usage) : 0);
	standing->limited_ticks = count_down(standing->limited_ticks,
					     xchg(&state->limited, false) ? MEMORY_TICKS : 0);
	standing->idle_ticks++;
	if (standing->stride || standing->queued_ticks)
		standing->idle_ticks = 0;
	standing->seen = usage;
}

/* What waits for its own limits gains nothing if others are paused. */
static bool competes(const struct share_standing *standing)
{
	return standing->queued_ticks && !standing->limited_ticks;
}

static void enter_race(const struct share_standing *standing)
{
	struct share_pool *pool = standing->pool;

	if (pool->tick != nr_ticks) {
		pool->tick = nr_ticks;
		pool->weights = 0;
		pool->longest_stride = 0;
		pool->least = standing->progress;
	}
	pool->weights += weight_of(standing);
	pool->longest_stride = max(pool->longest_stride, standing->stride);
	if (is_ahead(pool->least, standing->progress))
		pool->least = standing->progress;
}

static bool must_pause(struct share_standing *standing)
{
	const struct share_pool *pool = standing->pool;
	u32 own = weight_of(standing), others;
	u64 lead;

	if (!standing->queued_ticks)
		return false;
	if (pool->tick != nr_ticks || is_ahead(pool->last, standing->progress)) {
		standing->progress = pool->last;
		return false;
	}
	lead = min(standing->progress - pool->last, MAX_LEAD * pool->stride);
	standing->progress = pool->last + lead;

	others = pool->weights - (competes(standing) ? own : 0);
	standing->credit += mul_u64_u32_div(TICK_CREDIT, others, others + own);
	standing->credit = min(standing->credit, MAX_CREDIT);
	if (lead <= FREE_LEAD * pool->stride || standing->credit < TICK_CREDIT)
		return false;
	standing->credit -= TICK_CREDIT;
	standing->paid_ticks = min(standing->paid_ticks + 1, MAX_CREDIT / TICK_CREDIT);
	return true;
}

static void run_tick(struct work_struct *work)
{
	u64 now_ns = ktime_get_ns();
	struct share_state *state, *next;
	struct share_pool *pool;

	guard(mutex)(&division_lock);
	nr_ticks++;
	list_for_each_entry_safe(state, next, &active_shares, standing.in_active) {
		measure(state, div_u64(now_ns - last_tick_ns, NSEC_PER_USEC));
		if (!state->divides || state->standing.idle_ticks == IDLE_TICKS)
			deactivate(state);
		else if (competes(&state->standing))
			enter_race(&state->standing);
		cond_resched();
	}
	list_for_each_entry(pool, &pools, link) {
		if (pool->tick != nr_ticks)
			continue;
		pool->last = pool->least;
		pool->stride += (s64)(pool->longest_stride - pool->stride) >> STRIDE_SHIFT;
	}
	list_for_each_entry(state, &active_shares, standing.in_active)
		WRITE_ONCE(state->paused, must_pause(&state->standing));

	last_tick_ns = now_ns;
	admit_newcomers();
	if (!list_empty(&active_shares))
		queue_delayed_work(system_highpri_wq, &tick_work, TICK);
}

static void update_pacing(struct share_state *state)
{
	lockdep_assert_held(&division_lock);
	WRITE_ONCE(state->divides, state->standing.pool->nr_weighted);
	WRITE_ONCE(state->share.paced, state->divides || state->has_limits);
}

static void change_weight(struct share_state *state, u32 weight)
{
	struct share_pool *pool = state->standing.pool;
	bool was_divided = pool->nr_weighted;
	struct share_state *other;

	lockdep_assert_held(&division_lock);
	pool->nr_weighted += !!weight - !!state->standing.weight;
	state->standing.weight = weight;
	if (was_divided != !!pool->nr_weighted)
		list_for_each_entry(other, &pool->shares, standing.in_pool)
			update_pacing(other);
}

void share_set_weight(struct share_state *state, u32 weight, bool has_limits)
{
	guard(mutex)(&division_lock);
	WRITE_ONCE(state->has_limits, has_limits);
	change_weight(state, weight);
	update_pacing(state);
}

static struct share_pool *find_or_add_pool(u32 id)
{
	struct share_pool *pool;

	lockdep_assert_held(&division_lock);
	list_for_each_entry(pool, &pools, link)
		if (pool->id == id)
			return pool;
	pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	if (pool) {
		pool->id = id;
		INIT_LIST_HEAD(&pool->shares);
		list_add(&pool->link, &pools);
	}
	return pool;
}

int share_join_pool(struct share_state *state, u32 id)
{
	struct share_standing *standing = &state->standing;

	guard(mutex)(&division_lock);
	standing->pool = find_or_add_pool(id);
	if (!standing->pool)
		return -ENOMEM;
	list_add(&standing->in_pool, &standing->pool->shares);
	INIT_LIST_HEAD(&standing->in_active);
	update_pacing(state);
	return 0;
}

void share_leave_pool(struct share_state *state)
{
	struct share_pool *pool = state->standing.pool;

	guard(mutex)(&division_lock);
	admit_newcomers();
	deactivate(state);
	change_weight(state, 0);
	list_del(&state->standing.in_pool);
	if (list_empty(&pool->shares)) {
		list_del(&pool->link);
		kfree(pool);
	}
}

/* No share is left. */
void share_weights_exit(void)
{
	cancel_delayed_work_sync(&tick_work);
}
