// SPDX-License-Identifier: GPL-2.0-only
/* Finds a session's siblings: the sessions of the same client, whose hellos had the same token. */
#include <crypto/utils.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/rbtree.h>
#include <linux/siphash.h>

#include "session.h"

/* Guards the tree, which has every session that has a token, in the order of their ranks. */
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

static struct session *session_of(const struct rb_node *node)
{
	return rb_entry(node, struct session, sibling_node);
}

static bool node_is_less(struct rb_node *a, const struct rb_node *b)
{
	return ranks_before(&session_of(a)->rank, &session_of(b)->rank);
}

void siblings_add(struct session *session)
{
	if (!session_has_token(session))
		return;
	get_random_once(&token_seed, sizeof(token_seed));
	session->rank = (struct sibling_rank) {
		.client = siphash(session->token, sizeof(session->token), &token_seed),
		.serial = session->serial,
		.id = session->id,
	};
	spin_lock(&siblings_lock);
	rb_add(&session->sibling_node, &ranking, node_is_less);
	spin_unlock(&siblings_lock);
}

void siblings_remove(struct session *session)
{
	if (!session_has_token(session))
		return;
	spin_lock(&siblings_lock);
	rb_erase(&session->sibling_node, &ranking);
	spin_unlock(&siblings_lock);
}

/* To rb_find_first(), every session that ranks later is a match. */
static int match_later(const void *rank, const struct rb_node *node)
{
	return !ranks_before(rank, &session_of(node)->rank);
}

static struct session *sibling_after(const struct session *session, u32 serial, u32 id)
{
	const struct sibling_rank rank = { session->rank.client, serial, id };
	struct session *sibling = NULL;
	struct rb_node *node;

	cond_resched();
	spin_lock(&siblings_lock);
	node = rb_find_first(&rank, &ranking, match_later);
	if (node &&
	    !crypto_memneq(session_of(node)->token, session->token, sizeof(session->token))) {
		sibling = session_of(node);
		kref_get(&sibling->kref);
	}
	spin_unlock(&siblings_lock);
	return sibling;
}

/* Returns a reference to the first one from @serial on, which may be @session itself, or NULL. */
struct session *sibling_first(const struct session *session, u32 serial)
{
	return sibling_after(session, serial, 0);
}

/* Trades the reference to @sibling for one to the next, or for NULL. */
struct session *sibling_next(struct session *sibling)
{
	struct session *next = sibling_after(sibling, sibling->serial, sibling->id);

	session_put(sibling);
	return next;
}
