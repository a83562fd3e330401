// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks the node to linger: to keep a lost connection's files until the link has come back. */
#include "link_parts.h"

static int lingering(struct link *link, struct flashnet_file *unused, struct call *call)
{
	if (call->reply.status == FLASHNET_OK)
		link->linger_ms = call->reply.linger_ms;
	return 0;
}

int link_ask_to_linger(struct link *link)
{
	struct call *call;

	if (!(link->features & FLASHNET_FEATURE_LINGER))
		return 0;
	call = errand_add(link, NULL, FLASHNET_OP_LINGER);
	if (!call)
		return fail_no_memory();
	call->request.linger_ms = link->session->linger_ms;
	call->replied = lingering;
	return 0;
}

/*
 * A node allows only a short time to a connection that can reach no export, as happens just after
 * a reboot. So ask once more when a file has been opened.
 */
void link_renew_linger(struct link *link)
{
	if (link->linger_ms < link->session->linger_ms && !link->linger_renewed)
		link->linger_renewed = !link_ask_to_linger(link);
}
