/* SPDX-License-Identifier: GPL-2.0-only */
/* What contigfs offers to the rest of the module, beyond the VFS. */
#ifndef FLASHNET_CONTIGFS_H
#define FLASHNET_CONTIGFS_H

#include <linux/types.h>

struct dentry;
struct file;
struct flashnet_pool_info;
struct inode;
struct mem_cgroup;
struct region;
struct vfsmount;

int contigfs_init(void);
void contigfs_exit(void);

bool contigfs_owns_inode(const struct inode *inode);

/* False only if the inode has no xattr and no ACL. */
bool contigfs_may_have_xattrs(struct inode *inode);

/* Finds a directory wherever it is in the pool. Returns a connected dentry, or an ERR_PTR. */
struct dentry *contigfs_find_directory(struct vfsmount *mnt, u64 ino, u32 generation);

/*
 * Two calls give the same value only if the file's bytes were the same all the time between them,
 * even across mounts. May sleep.
 */
u64 contigfs_change_counter(struct inode *inode);

/* A value that changes whenever unsynced writes may have been lost: by a crash or a write error. */
u64 contigfs_write_verifier(struct inode *inode);

/*
 * Continues the CRC32C in *@crc, which starts as 0, over a first part of @len bytes at @pos. It
 * goes by the stored checksums, and reads only a block that the range divides. Returns the length
 * of that part, which is 0 only at the end of the file, or an error.
 */
s64 contigfs_checksum(struct file *file, u64 pos, u64 len, u32 *crc);

/*
 * Describes the mounted pool whose position, oldest first, is @info->id. The rest of @info must be
 * zero. May sleep. Returns 0, or -ENOENT if there are not that many pools.
 */
int contigfs_report_pool(struct flashnet_pool_info *info);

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
