/* SPDX-License-Identifier: GPL-2.0-only */
/* Opening a pool's devices, and finding them. Errors come with a line of text in @why. */
#ifndef CONTIGFS_MEMBERS_H
#define CONTIGFS_MEMBERS_H

#include "explain.h"

/* Start from all zeros but @open_flags. With O_EXCL, a device that is in use is refused. */
struct members {
	int open_flags;
	unsigned int count;
	struct file_device files[FLASH_MAX_MEMBERS];
	struct flash_device devices[FLASH_MAX_MEMBERS];
};

/* @path is a block device or an image file. This takes it whatever it holds. */
int members_open(struct members *members, const char *path, struct flash_message *why);
/* The same, but -EMEDIUMTYPE if it belongs to something else. It need not have a superblock. */
int members_add(struct members *members, const char *path, struct flash_message *why);
/* The same, but a device that is there already is no error. */
int members_add_once(struct members *members, const char *path, struct flash_message *why);

/*
 * Adds the one device of each member of the pool with this UUID=... or LABEL=...
 * Devices that were added before stand for their members. They are of that pool, or have no
 * superblock.
 */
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

struct member {
	struct flash_identity identity;
	u64 generation;
	bool is_doubtful;	/* its start is erased or its end cut off, perhaps on purpose */
};

/* With -EMEDIUMTYPE, @member is what the device would be if it did not belong elsewhere. */
int member_identify(const char *path, struct member *member, struct flash_message *why);

#endif /* CONTIGFS_MEMBERS_H */
