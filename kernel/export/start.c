// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the export layer. */
#include "export.h"
#include "service.h"

int export_init(void)
{
	int err;

	err = export_lifetimes_init();
	if (err)
		return err;
	err = sessions_init();
	if (err)
		goto stop_lifetimes;
	err = export_listeners_init();
	if (err)
		goto stop_sessions;
	return 0;

stop_sessions:
	sessions_exit();
stop_lifetimes:
	export_lifetimes_exit();
	return err;
}

/*
 * Every export holds the module, so none is left, and /dev/flashnet is gone, so none is added.
 * Listeners and sessions do not hold it. The listeners go first, so that no new session appears.
 */
void export_exit(void)
{
	export_listeners_exit();
	sessions_exit();
	export_lifetimes_exit();
}
