// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks items against their rkeys, and asks their shares. An item that waits remembers only the
 * rkey's number, and comes here again. So it holds no rkey, and a revocation stops it.
 */
#include "conn.h"

void adapter_access_end(struct adapter_conn *conn)
{
	if (conn->recent_rkey)
		rkey_release(conn->recent_rkey);
	conn->recent_rkey = NULL;
}

/* Returns one of this connection's rkeys, which stays held until the next call; or NULL. */
struct rkey *adapter_find_rkey(struct adapter_conn *conn, u32 number)
{
	struct rkey *rkey = conn->recent_rkey;

	if (unlikely(!rkey || rkey->number != number)) {
		adapter_access_end(conn);
		rkey = rkey_find(number);
		conn->recent_rkey = rkey;
	}
	if (unlikely(!rkey || READ_ONCE(rkey->revoked) || rkey->attr.domain != conn->user.domain))
		return NULL;
	return rkey;
}

/* The same, if the rkey allows the item; or else an ERR_PTR. An empty item has no bounds. */
struct rkey *adapter_access(struct adapter_conn *conn, const struct bundle_item *item,
			    unsigned int right)
{
	struct rkey *rkey = adapter_find_rkey(conn, item->rkey);
	u64 end;

	if (unlikely(!rkey))
		return ERR_PTR(-ENOKEY);
	if (unlikely(!(rkey->attr.access & right)))
		return ERR_PTR(-EACCES);
	if (item->length && (check_add_overflow(item->offset, (u64)item->length, &end) ||
			     item->offset < rkey->attr.base ||
			     end - rkey->attr.base > rkey->attr.length))
		return ERR_PTR(-ERANGE);
	return rkey;
}

/* Returns false if the rkey's share holds the item back. A later turn must then ask again. */
bool adapter_pay(struct adapter_conn *conn, const struct rkey *rkey, struct share_ticket *ticket,
		 u32 bytes)
{
	unsigned int ms;

	if (likely(!share_is_paced(rkey->attr.share)))
		return true;
	ms = share_wait_ms(rkey->attr.share, ticket, bytes, 1, conn->now_ns);
	if (!ms)
		return true;
	conn->paced = true;
	adapter_wake_in(conn, ms);
	conn->user.events->delayed(conn->user.context);
	return false;
}
