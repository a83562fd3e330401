// SPDX-License-Identifier: GPL-2.0-only
/*
 * Limits how long connections linger, and how many do. The node has a fixed number of places. A
 * lingering connection takes one, and one more for each of its files. One address may take up to
 * half of the places that the other addresses leave. Past that, its own connections are forgotten
 * early, so no client can make the node forget the connections of another address.
 */
#include <linux/moduleparam.h>
#include <linux/rbtree.h>

#include "conn.h"

#define RAM_PER_PLACE	SZ_32K
#define MAX_PLACES	BIT_ULL(20)

static unsigned int max_linger = 24 * 60 * 60;
module_param(max_linger, uint, 0644);
MODULE_PARM_DESC(max_linger, "Seconds that a lost connection's files may be kept (default: 86400)");

/* An address that has lingering connections. Both lists have the oldest first. */
struct linger_account {
	struct rb_node node;
	u8 ip[sizeof_field(struct flashnet_address, ip)];
	unsigned long places;
	struct list_head without_files;
	struct list_head with_files;
};

/* Guards these two, the accounts, and each connection's entry. A connection's lock nests in it. */
static DEFINE_MUTEX(linger_lock);
static struct rb_root accounts;
static unsigned long places_taken;

static u32 allowed_ms(u32 wanted_ms)
{
	return min_t(u64, wanted_ms, (u64)READ_ONCE(max_linger) * MSEC_PER_SEC);
}

/* In jiffies. A lower max_linger also cuts short the times that were set before. */
unsigned long linger_time(const struct export_conn *conn)
{
	return msecs_to_jiffies(allowed_ms(conn->linger_ms));
}

/* Returns the time that the connection gets. For the connection's work item. */
u32 linger_set_time(struct export_conn *conn, u32 wanted_ms)
{
	u32 ms = conn_has_token(conn) ? allowed_ms(wanted_ms) : 0;

	if (ms > CONN_LINGER_MS && !conn_may_use_any(conn))
		ms = CONN_LINGER_MS;
	conn->linger_ms = ms;
	return ms;
}

static int compare_ip(const void *ip, const struct rb_node *node)
{
	const struct linger_account *account = rb_entry(node, struct linger_account, node);

	return memcmp(ip, account->ip, sizeof(account->ip));
}

static bool account_is_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_ip(rb_entry(a, struct linger_account, node)->ip, b) < 0;
}

static struct linger_account *account_of(const struct export_conn *conn)
{
	struct rb_node *node = rb_find(conn->remote.ip, &accounts, compare_ip);
	struct linger_account *account;

	lockdep_assert_held(&linger_lock);
	if (node)
		return rb_entry(node, struct linger_account, node);

	/* The connection has ended, so a failure could not be reported to the client. */
	account = kzalloc(sizeof(*account), GFP_KERNEL | __GFP_NOFAIL);
	memcpy(account->ip, conn->remote.ip, sizeof(account->ip));
	INIT_LIST_HEAD(&account->without_files);
	INIT_LIST_HEAD(&account->with_files);
	rb_add(&account->node, &accounts, account_is_less);
	return account;
}

static void free_if_empty(struct linger_account *account)
{
	lockdep_assert_held(&linger_lock);
	if (account->places)
		return;
	rb_erase(&account->node, &accounts);
	kfree(account);
}

static void take_places(struct export_conn *conn, struct linger_account *account)
{
	struct linger_entry *entry = &conn->linger;

	lockdep_assert_held(&linger_lock);
	entry->account = account;
	entry->places = 1 + conn->nr_handles;
	list_add_tail(&entry->link,
		      conn->nr_handles ? &account->with_files : &account->without_files);
	account->places += entry->places;
	places_taken += entry->places;
}

static void give_up_places(struct export_conn *conn)
{
	struct linger_entry *entry = &conn->linger;

	lockdep_assert_held(&linger_lock);
	list_del(&entry->link);
	entry->account->places -= entry->places;
	places_taken -= entry->places;
	entry->account = NULL;
}

/* Whether the other addresses leave enough for @account to have @places in all. */
static bool has_room(const struct linger_account *account, unsigned long places)
{
	u64 limit = min((u64)totalram_pages() * PAGE_SIZE / RAM_PER_PLACE, MAX_PLACES);

	lockdep_assert_held(&linger_lock);
	return places_taken - account->places + 2 * places <= limit;
}

static struct export_conn *cheapest_to_forget(struct linger_account *account)
{
	return list_first_entry_or_null(&account->without_files, struct export_conn, linger.link) ?:
	       list_first_entry(&account->with_files, struct export_conn, linger.link);
}

static void forget(struct export_conn *conn)
{
	if (conn->linger.places > 1)
		conn_log(conn, "too many lost connections: closing the files of one early");
	give_up_places(conn);
	conn_raise_flag(conn, &conn->forgotten);
}

/* The rest is for the connection's work item. */

void linger_begin(struct export_conn *conn)
{
	struct linger_account *account;

	guard(mutex)(&linger_lock);
	account = account_of(conn);
	take_places(conn, account);
	if (!has_room(account, conn->linger.places))
		forget(conn);
	while (account->places && !has_room(account, account->places))
		forget(cheapest_to_forget(account));
	free_if_empty(account);
}

/* Gives up the places of the files that the connection has closed since. */
void linger_update(struct export_conn *conn)
{
	struct linger_account *account;

	guard(mutex)(&linger_lock);
	account = conn->linger.account;
	if (account && conn->linger.places != 1 + conn->nr_handles) {
		give_up_places(conn);
		take_places(conn, account);
	}
}

void linger_end(struct export_conn *conn)
{
	struct linger_account *account;

	guard(mutex)(&linger_lock);
	account = conn->linger.account;
	if (account) {
		give_up_places(conn);
		free_if_empty(account);
	}
}
