// SPDX-License-Identifier: GPL-2.0-only
/* How many handles clients may hold. The same limits apply to locks, which are counted apart. */
#include <linux/moduleparam.h>

#include "conn.h"

/* A connection may hold this many even when others have used up the node's total. */
#define ASSURED_HANDLES		4
#define RAM_PAGES_PER_HANDLE	8

static unsigned int max_open_files = 4096;
module_param(max_open_files, uint, 0644);
MODULE_PARM_DESC(max_open_files, "Files that one connection may hold open, and locks likewise");

unsigned int conn_handle_limit(void)
{
	return READ_ONCE(max_open_files);
}

unsigned long conn_node_limit(void)
{
	return totalram_pages() / RAM_PAGES_PER_HANDLE;
}

/* Whether a connection that has @held may have one more. */
bool conn_within_limits(unsigned int held, const atomic_long_t *held_by_all)
{
	if (held >= conn_handle_limit())
		return false;
	return held < ASSURED_HANDLES || atomic_long_read(held_by_all) < conn_node_limit();
}
