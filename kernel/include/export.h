/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Exports serve files and directories of contigfs to clients, with no process on the node. This is
 * how they are administered; kernel/export/service.h explains how they work.
 *
 * The functions take the structures of the ioctls, and flashnet_ioctl.h says what each does and
 * how it fails. The caller has checked that strings are terminated and reserved fields are zero.
 * All may sleep. They act for the current task, with its credentials, root and namespaces.
 */
#ifndef FLASHNET_EXPORT_H
#define FLASHNET_EXPORT_H

#include "uapi/flashnet_ioctl.h"

int export_init(void);
void export_exit(void);

/* Returns a negative errno, 0 or FLASHNET_STATE_PRIVATE. */
int export_register(const struct flashnet_register *args);
int export_update(struct flashnet_update *args);
int export_unregister(const char *name);

int export_listen(struct flashnet_listen *args);
int export_unlisten(const struct flashnet_listen *args);
int export_disconnect(struct flashnet_disconnect *args);

/* Fills in all but the versions. The rest of @info must be zero. */
void export_report_node(struct flashnet_node_info *info);

/*
 * Each describes the first item whose id is @info->id or larger, or returns -ENOENT. The rest of
 * @info must be zero.
 */
int export_report_listener(struct flashnet_listener_info *info);
int export_report_export(struct flashnet_export_info *info);
int export_report_key(struct flashnet_key_info *info);
int export_report_connection(struct flashnet_connection_info *info);
int export_report_audit(struct flashnet_audit_record *record);

#endif /* FLASHNET_EXPORT_H */
