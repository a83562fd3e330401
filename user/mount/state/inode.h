/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An inode is a file that the kernel knows. The node finds a directory by its id, wherever it has
 * moved. It finds any other file by its directory's id and its name, and checks that the name still
 * leads to that very file. If not, the request fails with ESTALE, and the kernel looks the path up
 * again. So one name for each inode is enough, and the oldest inodes can be dropped at any time.
 *
 * The root is found by its path, so that the mount follows the export if that is replaced.
 */
#ifndef MOUNT_INODE_H
#define MOUNT_INODE_H

#include "base.h"

/* Past this, the oldest that are neither directories nor open are dropped. */
#define MAX_INODES	(1UL << 19)

struct name {
	struct control_id parent;	/* zeros for the root */
	char *text;			/* NULL if the inode has no name that is known */
};

struct inode {
	fuse_ino_t number;		/* as the kernel calls it */
	struct name name;
	u64 name_version;		/* the parent's @version, when the name was asked for */
	u64 lookups;			/* that the kernel counts */
	unsigned int refs;		/* of jobs, and of @shared */
	bool is_directory;
	bool was_opened;

	TAILQ_ENTRY(inode) by_age;	/* unless it is a directory */
	struct shared *shared;		/* NULL unless it is open */
	char *link_text;		/* of a symbolic link, once it has been read */
	u64 entry_until;		/* the kernel may have a name for it until then */
	u64 ambiguous_until;		/* and until then, another than @name */
	u64 looked_up_at;		/* when the node was last asked its name, and for whom */
	pid_t looked_up_by;
	pid_t stale_for;		/* the thread that was last told that this directory is gone */
	int write_error;		/* that nobody has been told of yet */

	/* See attributes.h. */
	struct control_attr attr;
	u64 as_of;			/* the event before which an answer is outdated */
	u64 fresh_until;
	u64 version;			/* an event: when the contents were last seen to change */
	u64 pages_version;		/* of the bytes in the kernel's cache */
	struct timespec told_mtime;
	u64 told_size;			/* or as the kernel has worked it out */
	bool written;			/* since @attr was fetched, so its times are behind */
	bool untold;			/* the kernel has other attributes */
};

void inodes_init(const struct control_attr *root);
struct inode *inode_find(fuse_ino_t number);
/* Returns a reference, or NULL if the attributes contradict earlier ones. */
struct inode *inode_for(const struct control_attr *attr);
void inode_put(struct inode *inode);
void inode_forget(struct inode *inode, u64 lookups);

static inline struct inode *inode_get(struct inode *inode)
{
	inode->refs++;
	return inode;
}

/* What a request's path starts at, to reach @directory. */
struct control_id inode_as_start(const struct inode *directory);
/* Returns the allocated path of a request that starts at @start. @name may be empty. */
char *path_from(const struct control_id *start, const char *name);

struct inode *inode_named(const struct inode *parent, const char *name);
/* Returns whether that is another name than it had. */
bool inode_set_name(struct inode *inode, const struct inode *parent, const char *name);
void inode_drop_name(struct inode *inode);

#endif /* MOUNT_INODE_H */
