/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where a device's bytes really lie. Partitions, loop devices, linear dm devices and several paths
 * to one drive all give the same bytes a second name, and an exclusive open sees through few of
 * them. What sysfs or dm does not reveal to the caller counts as storage of its own.
 */
#ifndef CONTIGFS_BACKING_H
#define CONTIGFS_BACKING_H

#include "members.h"

/* Refuses members that share any bytes, with each other or with a loop device that is in use. */
int refuse_shared_backing(const struct members *members, struct flash_message *why);

#endif /* CONTIGFS_BACKING_H */
