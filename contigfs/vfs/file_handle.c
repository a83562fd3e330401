// SPDX-License-Identifier: GPL-2.0-only
/* File handles, for exports, NFS and open_by_handle_at(): an inode number and its generation. */
#include <linux/exportfs.h>

#include "contigfs.h"
#include "vfs.h"

/* The values of FILEID_INO64_GEN and FILEID_INO64_GEN_PARENT hold one or two of these. */
struct handle_part {
	u64 ino;
	u32 generation;
} __packed;

#define PART_WORDS	((int)(sizeof(struct handle_part) / sizeof(u32)))

static int contigfs_encode_fh(struct inode *inode, u32 *handle, int *words, struct inode *parent)
{
	struct handle_part *parts = (struct handle_part *)handle;
	int room = *words;

	*words = parent ? 2 * PART_WORDS : PART_WORDS;
	if (room < *words)
		return FILEID_INVALID;
	parts[0] = (struct handle_part){ inode->i_ino, inode->i_generation };
	if (!parent)
		return FILEID_INO64_GEN;
	parts[1] = (struct handle_part){ parent->i_ino, parent->i_generation };
	return FILEID_INO64_GEN_PARENT;
}

static struct dentry *find_part(struct super_block *sb, const struct handle_part *part)
{
	struct contigfs_attr attr;
	struct inode *inode;
	int err;

	/* A stale handle must not load an inode whose creator is about to insert it. */
	err = contigfs_inode_load(&contigfs_sb(sb)->core, part->ino, &attr);
	if (err)
		return ERR_PTR(err);
	if (attr.generation != part->generation)
		return ERR_PTR(-ESTALE);

	inode = contigfs_iget(sb, part->ino);
	if (!IS_ERR(inode) && inode->i_generation != part->generation) {
		iput(inode);
		return ERR_PTR(-ESTALE);
	}
	return d_obtain_alias(inode);
}

static struct dentry *contigfs_fh_to_dentry(struct super_block *sb, struct fid *fid, int words,
					    int type)
{
	if ((type != FILEID_INO64_GEN && type != FILEID_INO64_GEN_PARENT) || words < PART_WORDS)
		return NULL;
	return find_part(sb, (struct handle_part *)fid);
}

static struct dentry *contigfs_fh_to_parent(struct super_block *sb, struct fid *fid, int words,
					    int type)
{
	if (type != FILEID_INO64_GEN_PARENT || words < 2 * PART_WORDS)
		return NULL;
	return find_part(sb, (struct handle_part *)fid + 1);
}

static struct dentry *contigfs_get_parent(struct dentry *child)
{
	struct inode *dir = d_inode(child);
	struct contigfs_attr attr;
	int err;

	err = contigfs_inode_load(contigfs_core(dir), dir->i_ino, &attr);
	if (err)
		return ERR_PTR(err);
	if (!attr.nlink)
		return ERR_PTR(-ESTALE);
	return d_obtain_alias(contigfs_iget(dir->i_sb, attr.parent));
}

static int contigfs_commit_metadata(struct inode *inode)
{
	return contigfs_commit(inode->i_sb);
}

const struct export_operations contigfs_export_ops = {
	.encode_fh	 = contigfs_encode_fh,
	.fh_to_dentry	 = contigfs_fh_to_dentry,
	.fh_to_parent	 = contigfs_fh_to_parent,
	.get_parent	 = contigfs_get_parent,
	.commit_metadata = contigfs_commit_metadata,
};

static int accept_any(void *context, struct dentry *dentry)
{
	return true;
}

struct dentry *contigfs_find_directory(struct vfsmount *mnt, u64 ino, u32 generation)
{
	struct handle_part part __aligned(sizeof(u64)) = { ino, generation };

	return exportfs_decode_fh_raw(mnt, (struct fid *)&part, PART_WORDS, FILEID_INO64_GEN,
				      EXPORT_FH_DIR_ONLY, accept_any, NULL) ?: ERR_PTR(-ESTALE);
}
