/* SPDX-License-Identifier: GPL-2.0-only */
/* What contigfs offers to exports and to the verbs device, beyond the VFS. */
#ifndef FLASHNET_CONTIGFS_H
#define FLASHNET_CONTIGFS_H

#include <linux/types.h>

#include "flash.h"

struct file;
struct inode;
struct mem_cgroup;
struct region;

int contigfs_init(void);
void contigfs_exit(void);

bool contigfs_owns_inode(const struct inode *inode);

/* Equal at two times only if the file's bytes were the same in between, across mounts too. May sleep. */
u64 contigfs_change_counter(struct inode *inode);

/* Changes whenever unsynced writes may have been lost: at mount, and on a writeback error. */
u64 contigfs_write_verifier(struct inode *inode);

/* A mounted pool. flash.h describes the statistics. */
struct contigfs_pool_info {
	dev_t dev;		/* st_dev of its files, as in /proc/self/mountinfo */
	u64 inodes;
	bool frozen;		/* writers wait until it is thawed */
	const struct flash_stats *stats;
	const struct flash_member_stats *members;
	unsigned int nr_members;
};

/* May sleep. @info is valid during the call only. Anything but 0 ends the walk. */
typedef int contigfs_pool_actor(void *context, const struct contigfs_pool_info *info);

/* Visits the mounted pools, oldest first. Returns 0, -ENOMEM or what ended the walk. */
int contigfs_visit_pools(contigfs_pool_actor *actor, void *context);

/**
 * contigfs_region_create() - make a regular file reachable by RDMA
 * @file: an open contigfs file. The region takes a reference, and accepts
 *	put() only if the file is open for writing.
 * @memcg: pays for the page cache that the region fills, or NULL for the root.
 *	The region takes a reference.
 *
 * Takes constant time: nothing is read or pinned.
 *
 * Return: the region, or an ERR_PTR.
 */
struct region *contigfs_region_create(struct file *file, struct mem_cgroup *memcg);

#endif /* FLASHNET_CONTIGFS_H */
