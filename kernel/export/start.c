// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the export layer. */
#include "conn/audit.h"
#include "export.h"
#include "service.h"

int export_init(void)
{
	int err;

	err = export_lifetimes_init();
	if (err)
		return err;
	err = conns_init();
	if (err)
		goto stop_lifetimes;
	err = export_listeners_init();
	if (err)
		goto stop_conns;
	return 0;

stop_conns:
	conns_exit();
stop_lifetimes:
	export_lifetimes_exit();
	return err;
}

/*
 * Every export holds the module, so none is left, and /dev/flashnet is gone, so none is added.
 * Listeners and connections do not hold it. The listeners go first, so that no new connection
 * appears.
 */
void export_exit(void)
{
	export_listeners_exit();
	conns_exit();
	export_lifetimes_exit();
	audit_exit();
}
