// SPDX-License-Identifier: GPL-2.0-only
/*
 * A listener as its connections use it. Each holds a reference until its MPA request
 * has come, and is then offered to the listener's user, who may have closed it since.
 */
#include "host.h"

void iwarp_listener_get(struct iwarp_listener *listener)
{
	refcount_inc(&listener->refs);
}

void iwarp_listener_put(struct iwarp_listener *listener)
{
	if (refcount_dec_and_test(&listener->refs))
		kfree(listener);
}

/* Gives the user the reference to @conn, or else returns false. */
bool iwarp_listener_offer(struct iwarp_listener *listener, struct iwarp_conn *conn)
{
	const struct iwarp_listen_attr *attr = &listener->attr;
	struct iwarp_hello hello;
	bool taken;

	iwarp_terms_hello(&conn->mpa, &hello);
	down_read(&listener->lock);
	taken = !listener->closed && !conn->peer.surplus &&
		!attr->request(attr->context, conn, &hello);
	up_read(&listener->lock);
	return taken;
}
