// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds a connection's siblings: the connections of its session, whose hellos had the same token.
 */
#include <crypto/utils.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/rbtree.h>
#include <linux/siphash.h>

#include "conn.h"

/* Guards the tree, which has every connection that has a token, in the order of their ranks. */
static DEFINE_SPINLOCK(siblings_lock);
static struct rb_root ranking;

/* Tokens are compared by a seeded hash, so that the time that a search takes reveals no token. */
static siphash_key_t token_seed;

static bool ranks_before(const struct sibling_rank *a, const struct sibling_rank *b)
{
	if (a->client != b->client)
		return a->client < b->client;
	return a->serial != b->serial ? a->serial < b->serial : a->id < b->id;
}

static struct export_conn *conn_of(const struct rb_node *node)
{
	return rb_entry(node, struct export_conn, sibling_node);
}

static bool node_is_less(struct rb_node *a, const struct rb_node *b)
{
	return ranks_before(&conn_of(a)->rank, &conn_of(b)->rank);
}

void siblings_add(struct export_conn *conn)
{
	if (!conn_has_token(conn))
		return;
	get_random_once(&token_seed, sizeof(token_seed));
	conn->rank = (struct sibling_rank) {
		.client = siphash(conn->token, sizeof(conn->token), &token_seed),
		.serial = conn->serial,
		.id = conn->id,
	};
	spin_lock(&siblings_lock);
	rb_add(&conn->sibling_node, &ranking, node_is_less);
	spin_unlock(&siblings_lock);
}

void siblings_remove(struct export_conn *conn)
{
	if (!conn_has_token(conn))
		return;
	spin_lock(&siblings_lock);
	rb_erase(&conn->sibling_node, &ranking);
	spin_unlock(&siblings_lock);
}

/* To rb_find_first(), every connection that ranks later is a match. */
static int match_later(const void *rank, const struct rb_node *node)
{
	return !ranks_before(rank, &conn_of(node)->rank);
}

static struct export_conn *sibling_after(const struct export_conn *conn, u32 serial, u32 id)
{
	const struct sibling_rank rank = { conn->rank.client, serial, id };
	struct export_conn *sibling = NULL;
	struct rb_node *node;

	cond_resched();
	spin_lock(&siblings_lock);
	node = rb_find_first(&rank, &ranking, match_later);
	if (node &&
	    !crypto_memneq(conn_of(node)->token, conn->token, sizeof(conn->token))) {
		sibling = conn_of(node);
		kref_get(&sibling->kref);
	}
	spin_unlock(&siblings_lock);
	return sibling;
}

/* Returns a reference to the first one from @serial on, which may be @conn itself, or NULL. */
struct export_conn *sibling_first(const struct export_conn *conn, u32 serial)
{
	return sibling_after(conn, serial, 0);
}

/* Trades the reference to @sibling for one to the next, or for NULL. */
struct export_conn *sibling_next(struct export_conn *sibling)
{
	struct export_conn *next = sibling_after(sibling, sibling->serial, sibling->id);

	conn_put(sibling);
	return next;
}
