/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Devices that are about to join a mounted pool. This is what flashnet-ctl sees of this folder, so
 * it uses none of the flash controller's types. The functions exit if they cannot do their job.
 */
#ifndef CONTIGFS_NEWCOMERS_H
#define CONTIGFS_NEWCOMERS_H

#include <stdbool.h>

#include "uapi/contigfs_ioctl.h"

void newcomer_describe(const char *path, struct contigfs_drive_name *name);

/*
 * Refuses what mkfs would, and a device that shares storage with one of @present, which ends with
 * NULL. Returns whether any of them holds a contigfs pool, of which the kernel is the judge.
 */
bool newcomers_check(char **paths, int count, const char **present, bool force);

/* Erases what the devices held. */
void newcomers_clear(char **paths, int count);

#endif /* CONTIGFS_NEWCOMERS_H */
