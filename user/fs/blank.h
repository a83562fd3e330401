/* SPDX-License-Identifier: GPL-2.0-only */
/* Getting a device ready for a pool, as mkfs and flashnet-ctl do. These exit if they cannot. */
#ifndef CONTIGFS_BLANK_H
#define CONTIGFS_BLANK_H

#include "flash.h"

/* @force is the option that would allow it. Without @pools_too, it lets a contigfs pool pass. */
void refuse_contents(int fd, const struct flash_device *device, const char *force, bool pools_too);
void refuse_unwritable(int fd, const char *name);
void erase_contents(int fd, const struct flash_device *device);
void erase_heads(int fd, const struct flash_device *device);
/* What wipefs leaves of an md superblock there would get the drive refused as a leg. */
void erase_tail(int fd, const struct flash_device *device);
void drop_old_partitions(int fd, const char *name);

#endif /* CONTIGFS_BLANK_H */
