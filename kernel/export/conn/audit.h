/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The audit log, which flashnet_ioctl.h describes. It is kept in memory, so that a slow reader
 * never holds up a client, and flashnet-ctl takes the records from there.
 */
#ifndef FLASHNET_EXPORT_AUDIT_H
#define FLASHNET_EXPORT_AUDIT_H

#include "conn.h"

/* Each pointer may be NULL. */
struct audit_event {
	u16 op;
	u16 status;
	bool writes;
	bool of_stranger;			/* the client is not admitted */
	const u8 *key_name;			/* of what it has presented in vain */
	const u8 *grant_name;
	const char *export;
	const char *path;
	const char *other_path;
};

/* These may sleep. */
void audit_note(const struct export_conn *conn, const struct audit_event *event);
void audit_note_bad_key(const struct flashnet_address *remote, const u8 *key_name);
char *audit_spell(struct export *export, const struct dentry *dentry,
		  const struct control_path *names);
void audit_note_failed_transfer(struct export_conn *conn);

void audit_report(struct flashnet_node_info *info);
int audit_report_record(struct flashnet_audit_record *record);
void audit_exit(void);

#endif /* FLASHNET_EXPORT_AUDIT_H */
