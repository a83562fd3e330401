/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a device may be used by itself, or belongs to an array, a multipath device or another
 * format. A refusal is -EMEDIUMTYPE, with a line of text in @why.
 */
#ifndef CONTIGFS_OWNERSHIP_H
#define CONTIGFS_OWNERSHIP_H

#include "flash.h"

#define BLOCK_CLASS	"/sys/class/block"
#define SYSFS_DEVICE	"/sys/dev/block/%u:%u"

/* Fills @path, of PATH_MAX bytes, with the node of the device that sysfs calls @name. */
void device_node(const char *name, char *path);
/* Fills @serial, of FLASH_SERIAL_SIZE bytes. It is empty if the drive has none, or is a file. */
void device_serial(int fd, char *serial);
/* Whether another device, such as an array, lies on top of that one. */
bool device_is_held(const char *name);

/* Refuses a device that is part of another one, or lies on a disk that is. */
int refuse_component(int fd, const char *name, struct flash_message *why);

/* The same, and a device whose contents are not a member's. It need not have a superblock. */
int refuse_non_member(int fd, const struct flash_device *device, struct flash_footprint *footprint,
		      struct flash_message *why);

#endif /* CONTIGFS_OWNERSHIP_H */
