// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the peer layer. */
#include "internal.h"
#include "shares.h"

int peer_init(void)
{
	int err;

	peer_budget_init();
	err = rkey_table_init();
	if (err)
		return err;
	err = peer_admission_init();
	if (err)
		rkey_table_exit();
	return err;
}

void peer_exit(void)
{
	share_weights_exit();
	peer_admission_exit();
	rkey_table_exit();
}
