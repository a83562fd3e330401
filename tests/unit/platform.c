// SPDX-License-Identifier: GPL-2.0-only
/* The user-space runtime must behave as the kernel does, or the simulator proves nothing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "platform.h"

/* The example in the SipHash paper, and the empty message under the same key. */
static void siphash_matches_the_paper(void **state)
{
	const siphash_key_t key = { { 0x0706050403020100, 0x0f0e0d0c0b0a0908 } };
	const u8 message[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14 };

	assert_int_equal(siphash(message, 15, &key), 0xa129ca6149be45e5);
	assert_int_equal(siphash(message, 0, &key), 0x726fdb47dd0e0e31);
}

struct item {
	struct list_head link;
	u32 key;
};

static int compare_items(void *context, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct item, link)->key > list_entry(b, struct item, link)->key;
}

static void list_sort_is_stable(void **state)
{
	struct item items[64];

	for (size_t count = 0; count <= ARRAY_SIZE(items); count++) {
		struct item *item, *last = NULL;
		size_t seen = 0;
		LIST_HEAD(list);

		for (size_t i = 0; i < count; i++) {
			items[i].key = get_random_u32_below(8);
			list_add_tail(&items[i].link, &list);
		}
		list_sort(NULL, &list, compare_items);
		list_for_each_entry(item, &list, link) {
			assert_true(!last || last->key < item->key ||
				    (last->key == item->key && last < item));
			last = item;
			seen++;
		}
		assert_int_equal(seen, count);
	}
}

struct sleeper {
	struct delayed_work delayed;
	int inside, most_inside, runs;
};

static void sleep_a_while(struct work_struct *work)
{
	struct sleeper *sleeper = container_of(to_delayed_work(work), struct sleeper, delayed);

	sleeper->inside++;
	sleeper->most_inside = max(sleeper->most_inside, sleeper->inside);
	msleep(10);
	sleeper->inside--;
	sleeper->runs++;
}

static void work_is_not_reentered_and_can_be_cancelled(void **state)
{
	struct workqueue_struct *queue = alloc_workqueue("test", WQ_UNBOUND, 0);
	struct sleeper sleeper = {};

	INIT_DELAYED_WORK(&sleeper.delayed, sleep_a_while);
	assert_true(queue_delayed_work(queue, &sleeper.delayed, 5));
	assert_false(queue_delayed_work(queue, &sleeper.delayed, 0));
	msleep(6);
	assert_int_equal(sleeper.inside, 1);
	assert_true(queue_delayed_work(queue, &sleeper.delayed, 0));
	flush_work(&sleeper.delayed.work);
	assert_int_equal(sleeper.runs, 2);
	assert_int_equal(sleeper.most_inside, 1);

	queue_delayed_work(queue, &sleeper.delayed, 5);
	assert_true(cancel_delayed_work_sync(&sleeper.delayed));
	msleep(100);
	assert_int_equal(sleeper.runs, 2);
	destroy_workqueue(queue);
}

struct race {
	struct mutex lock;	/* guards @total, if @locked */
	bool locked;
	int total;
	struct completion finished;
};

static void count_to_100(void *arg)
{
	struct race *race = arg;

	for (int i = 0; i < 100; i++) {
		int seen;

		if (race->locked)
			mutex_lock(&race->lock);
		seen = race->total;
		cond_resched();
		race->total = seen + 1;
		if (race->locked)
			mutex_unlock(&race->lock);
	}
	complete(&race->finished);
}

static int run_race(bool locked)
{
	struct race race = { .locked = locked };

	platform_chaos.preempt_one_in = 2;
	for (int i = 0; i < 4; i++)
		platform_spawn(count_to_100, &race);
	for (int i = 0; i < 4; i++)
		wait_for_completion(&race.finished);
	platform_chaos.preempt_one_in = 0;
	return race.total;
}

static void preemption_exposes_a_missing_lock(void **state)
{
	assert_int_equal(run_race(true), 400);
	assert_true(run_race(false) < 400);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(siphash_matches_the_paper),
		cmocka_unit_test(list_sort_is_stable),
		cmocka_unit_test(work_is_not_reentered_and_can_be_cancelled),
		cmocka_unit_test(preemption_exposes_a_missing_lock),
	};

	print_message("seed 1\n");
	platform_seed(1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
