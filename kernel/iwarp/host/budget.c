// SPDX-License-Identifier: GPL-2.0-only
/*
 * The bound on the pages that streams hold. An account may have as many as are
 * left over for the others: half of them alone, and always less than all.
 *
 * Each way has a budget of its own, since receiving must never wait for sending.
 */
#include <linux/moduleparam.h>

#include "engine.h"

#define PAGES_PER_MIB	(SZ_1M / PAGE_SIZE)
#define DEFAULT_MAX_MIB	1024UL

static unsigned int buffer_mib;
module_param(buffer_mib, uint, 0644);
MODULE_PARM_DESC(buffer_mib, "Memory for data, each way (default: 1/8 of RAM, at most 1024)");

static DEFINE_SPINLOCK(budget_lock);	/* guards all accounts */
static struct iwarp_account everyone;

void iwarp_budget_init(void)
{
	if (!buffer_mib)
		buffer_mib = min(totalram_pages() / PAGES_PER_MIB / 8, DEFAULT_MAX_MIB);
}

static bool affords(const struct iwarp_conn *conn, enum iwarp_way way, unsigned int pages,
		    bool needed)
{
	u64 budget = (u64)max(READ_ONCE(buffer_mib), 1U) * PAGES_PER_MIB;

	lockdep_assert_held(&budget_lock);
	return (everyone.pages[way] + pages) + (conn->account->pages[way] + pages) <=
	       (needed ? budget : budget / 2);
}

bool iwarp_host_charge(struct iwarp_stream *stream, enum iwarp_way way, unsigned int pages,
		       bool needed)
{
	struct iwarp_conn *conn = stream->conn;

	scoped_guard(spinlock, &budget_lock) {
		if (affords(conn, way, pages, needed)) {
			everyone.pages[way] += pages;
			conn->account->pages[way] += pages;
			return true;
		}
	}
	if (needed && !conn->was_short) {
		conn->was_short = true;
		pr_notice_ratelimited("slowing %pISpc: buffer_mib reached\n", &conn->remote);
	}
	return false;
}

void iwarp_host_uncharge(struct iwarp_stream *stream, enum iwarp_way way, unsigned int pages)
{
	spin_lock(&budget_lock);
	everyone.pages[way] -= pages;
	stream->conn->account->pages[way] -= pages;
	spin_unlock(&budget_lock);
}

bool iwarp_host_is_short(struct iwarp_stream *stream, enum iwarp_way way, unsigned int pages)
{
	bool enough;

	spin_lock(&budget_lock);
	enough = affords(stream->conn, way, pages, true);
	spin_unlock(&budget_lock);
	return !enough;
}
