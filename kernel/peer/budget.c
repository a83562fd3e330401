// SPDX-License-Identifier: GPL-2.0-only
/*
 * Bounds the pages that connections hold for data. The connections from one
 * address share an account. An account may hold only as many pages as remain
 * free, so one address gets half of the budget at most, and leaves some for
 * the next. Pages that a connection can do without come from the first half of
 * the budget, by the same rule.
 *
 * Each way has a budget of its own, since receiving must never wait for sending.
 */
#include <linux/moduleparam.h>

#include "internal.h"

#define PAGES_PER_MIB	(SZ_1M / PAGE_SIZE)
#define DEFAULT_MAX_MIB	1024UL

static unsigned int buffer_mib;
module_param(buffer_mib, uint, 0644);
MODULE_PARM_DESC(buffer_mib, "Memory for data, each way (default: 1/8 of RAM, at most 1024)");

static DEFINE_SPINLOCK(budget_lock);	/* guards all accounts */
static struct peer_account everyone;	/* the sum of the others */

void peer_budget_init(void)
{
	if (!buffer_mib)
		buffer_mib = min(totalram_pages() / PAGES_PER_MIB / 8, DEFAULT_MAX_MIB);
}

static bool affords(const struct peer_conn *peer, enum peer_way way, unsigned int pages,
		    bool needed)
{
	u64 budget = (u64)max(READ_ONCE(buffer_mib), 1U) * PAGES_PER_MIB;

	lockdep_assert_held(&budget_lock);
	return (everyone.pages[way] + pages) + (peer->account->pages[way] + pages) <=
	       (needed ? budget : budget / 2);
}

bool peer_charge(struct peer_conn *peer, enum peer_way way, unsigned int pages, bool needed)
{
	scoped_guard(spinlock, &budget_lock) {
		if (affords(peer, way, pages, needed)) {
			everyone.pages[way] += pages;
			peer->account->pages[way] += pages;
			return true;
		}
	}
	if (needed && !peer->was_short) {
		peer->was_short = true;
		pr_notice_ratelimited("slowing %pISpc: buffer_mib reached\n", &peer->remote);
	}
	return false;
}

void peer_uncharge(struct peer_conn *peer, enum peer_way way, unsigned int pages)
{
	spin_lock(&budget_lock);
	everyone.pages[way] -= pages;
	peer->account->pages[way] -= pages;
	spin_unlock(&budget_lock);
}

bool peer_is_short(const struct peer_conn *peer, enum peer_way way, unsigned int pages)
{
	bool enough;

	spin_lock(&budget_lock);
	enough = affords(peer, way, pages, true);
	spin_unlock(&budget_lock);
	return !enough;
}
