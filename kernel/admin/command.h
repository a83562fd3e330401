/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * /dev/flashnet takes the commands of flashnet_ioctl.h, and keeps no state. device.c checks the
 * caller's privilege, and copies the argument in and out at whatever size the caller was built
 * with. commands.c has the table of commands, and checks the form of an argument before it hands
 * that to the layer that acts on it. report.c asks each layer to describe what it owns.
 */
#ifndef FLASHNET_ADMIN_COMMAND_H
#define FLASHNET_ADMIN_COMMAND_H

#include <linux/types.h>

struct admin_command {
	unsigned int code;	/* includes the size that the argument has in this version */
	int (*run)(void *arg);	/* its result is the ioctl's; only 0 copies the argument out */
	bool lists;		/* the argument starts with a 64-bit id, which is its only input */
};

/* commands.c */
const struct admin_command *admin_find_command(unsigned int code);

/* report.c */
int admin_report_node(void *arg);
int admin_report_listener(void *arg);
int admin_report_export(void *arg);
int admin_report_key(void *arg);
int admin_report_audit(void *arg);
int admin_report_connection(void *arg);
int admin_report_pool(void *arg);

#endif /* FLASHNET_ADMIN_COMMAND_H */
