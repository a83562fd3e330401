// SPDX-License-Identifier: GPL-2.0-only
/* Adds and removes one listener. */
#include "node.h"

/*
 * Returns -EEXIST if the node listens there already. After -EADDRNOTAVAIL or -ENODEV, a later
 * attempt may succeed.
 */
int listener_add(const char *text)
{
	struct flashnet_listen args = {};
	int err = address_parse(text, &args.address);

	if (err)
		return err;
	err = device_call(FLASHNET_IOC_LISTEN, &args);
	if (err == -EADDRNOTAVAIL)
		fail(err, "this machine has no such address");
	else if (err == -ENOSPC)
		fail(err, "the limit is %u listeners", FLASHNET_MAX_LISTENERS);
	return fail_within(err, "cannot listen on %s", text);
}

int listener_remove(const char *text)
{
	struct flashnet_listen args = {};
	int err = address_parse(text, &args.address) ?: device_call(FLASHNET_IOC_UNLISTEN, &args);

	return err == -ENOENT ? fail(err, "not listening on %s", text) : err;
}
