/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Attributes are fresh for the cache time, counted from when the node was asked. An answer that may
 * be older than a change of this client's is ignored.
 *
 * Cached bytes are good for as long as the node's change counter stays the same. The kernel drops
 * its own at an open that tells it to, and whenever it hears of another size or modification time.
 * So if an open file changes within one tick of the node's clock, the kernel is told a time that is
 * a nanosecond later. Asking it outright to drop pages is not safe: that waits for locked pages, and
 * so could keep a killed daemon, and all its users, hanging for good.
 */
#ifndef MOUNT_ATTRIBUTES_H
#define MOUNT_ATTRIBUTES_H

#include "shared.h"

/* Returns false if it has ignored them. */
bool attributes_learn(struct inode *inode, const struct control_attr *attr, struct moment asked);
/* The same for what a name leads to. Returns a reference, or NULL as inode_for() does. */
struct inode *attributes_learn_name(const struct inode *parent, const char *name,
				    const struct control_attr *attr, struct moment asked);
/* This client changes them, so they must be fetched again. */
void attributes_expire(struct inode *inode);
/* The contents may differ from all that is cached. */
void contents_changed(struct inode *inode);
/* The same, where the kernel's cache has the change too. */
void contents_written(struct inode *inode);
/* Makes the kernel ask for the attributes again, if it has others. */
void attributes_push(struct inode *inode);

/* Fills in what the kernel is about to be told, and returns for how many seconds that holds. */
double attributes_tell(struct inode *inode, struct stat *stat);
void attributes_tell_entry(struct inode *inode, u64 valid_until, struct fuse_entry_param *entry);
uid_t shown_uid(const struct inode *inode);
gid_t shown_gid(const struct inode *inode);

static inline bool attributes_are_fresh(const struct inode *inode)
{
	return state.now < inode->fresh_until;
}

#endif /* MOUNT_ATTRIBUTES_H */
