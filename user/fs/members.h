/* SPDX-License-Identifier: GPL-2.0-only */
/* Opening a pool's devices, and finding them. Errors come with a line of text in @why. */
#ifndef CONTIGFS_MEMBERS_H
#define CONTIGFS_MEMBERS_H

#include "flash.h"

/* Start from all zeros but @open_flags. With O_EXCL, a device that is in use is refused. */
struct members {
	int open_flags;
	unsigned int count;
	struct file_device files[FLASH_MAX_MEMBERS];
	struct flash_device devices[FLASH_MAX_MEMBERS];
};

/* @path is a block device or an image file. */
int members_add(struct members *members, const char *path, struct flash_message *why);
/* The same, but a device that is there already is no error. */
int members_add_once(struct members *members, const char *path, struct flash_message *why);

/* Adds the one device of each member of the pool with this UUID=... or LABEL=... */
int members_add_tagged(struct members *members, const char *tag, struct flash_message *why);
bool members_is_tag(const char *text);

/*
 * Searches the machine's block devices for the members that are still missing.
 * Those that it cannot find are left for flash_open() to complain about.
 */
int members_complete(struct members *members, struct flash_message *why);

/* Whether these are sound members of one pool, and it has more. */
bool members_are_missing(const struct members *members);

void members_close(struct members *members);

int member_identify(const char *path, struct flash_identity *identity, struct flash_message *why);

/* Fills in @why, and returns @err. */
int explain(struct flash_message *why, int err, const char *format, ...) __printf(3, 4);

#endif /* CONTIGFS_MEMBERS_H */
