/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tools that work on a pool's devices from user space: mkfs.c, fsck.c, mount.c and probe.c are
 * one program each. They share the job of getting from a path, a UUID or a label to the open
 * devices of all members, which this header declares. search.c finds the members that were not
 * named. ownership.c and signatures.c refuse a device that shows a member's superblock but belongs
 * to something else, such as one leg of a mirror. The work of fsck is in check/ and repair/.
 *
 * Errors come with a line of text in @why.
 */
#ifndef CONTIGFS_MEMBERS_H
#define CONTIGFS_MEMBERS_H

#include "explain.h"

/* Start from all zeros but @open_flags. With O_EXCL, a device that is in use is refused. */
struct members {
	int open_flags;
	unsigned int count;
	struct file_device files[FLASH_DRIVE_SLOTS];
	struct flash_device devices[FLASH_DRIVE_SLOTS];
	char serials[FLASH_DRIVE_SLOTS][FLASH_SERIAL_SIZE];
};

/* Opens and adds @path, a block device or an image file, without looking at what it holds. */
int members_open(struct members *members, const char *path, struct flash_message *why);
/* The same, but -EMEDIUMTYPE if it belongs to something else. It need not have a superblock. */
int members_add(struct members *members, const char *path, struct flash_message *why);
/* The same, but it is no error if the device has been added before. */
int members_add_once(struct members *members, const char *path, struct flash_message *why);

/*
 * Finds and adds the members of the pool that @tag names, as UUID=... or LABEL=... A member whose
 * device was added before is not searched for. Such a device must be of that pool, or have no
 * superblock.
 */
int members_add_tagged(struct members *members, const char *tag, struct flash_message *why);
bool members_is_tag(const char *text);

/*
 * Searches the machine's block devices for the members that are still missing.
 * Those that it cannot find are left for flash_open() to complain about.
 */
int members_complete(struct members *members, struct flash_message *why);

/* Whether the devices are sound members of one pool, but lack some that were working. */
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
