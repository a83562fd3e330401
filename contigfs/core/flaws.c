// SPDX-License-Identifier: GPL-2.0-only
/* The checks that a block or an inode record must pass before the core trusts it. */
#include "private.h"

int contigfs_damaged(const struct contigfs_core *fs, u64 ino, const char *flaw)
{
	if (ino)
		pr_err_ratelimited("%s: inode %llu: %s; run fsck.contigfs\n", fs->name, ino, flaw);
	else
		pr_err_ratelimited("%s: %s; run fsck.contigfs\n", fs->name, flaw);
	return -EUCLEAN;
}

bool contigfs_type_is_valid(u8 type)
{
	switch (type << 12) {
	case S_IFREG:
	case S_IFDIR:
	case S_IFLNK:
	case S_IFCHR:
	case S_IFBLK:
	case S_IFIFO:
	case S_IFSOCK:
		return true;
	default:
		return false;
	}
}

static bool time_is_valid(const struct contigfs_disk_time *time)
{
	return le32_to_cpu(time->nanoseconds) < NSEC_PER_SEC;
}

const char *contigfs_fields_flaw(const struct contigfs_disk_inode *disk)
{
	u16 mode = le16_to_cpu(disk->mode);
	u16 state = le16_to_cpu(disk->state) & ~CONTIGFS_STATE_LOST;
	u32 nlink = le32_to_cpu(disk->nlink);
	u64 size = le64_to_cpu(disk->size);
	bool truncating = state & CONTIGFS_STATE_TRUNCATING;

	if (!contigfs_type_is_valid(contigfs_mode_to_type(mode)))
		return "its file type is unknown";
	if (size > CONTIGFS_MAX_FILE_SIZE ||
	    (S_ISLNK(mode) && (!size || size > CONTIGFS_SYMLINK_MAX)))
		return "its size is impossible";
	if (le64_to_cpu(disk->blocks) > CONTIGFS_RANGE_BLOCKS)
		return "its block count is impossible";
	if (nlink > CONTIGFS_LINK_MAX || (S_ISDIR(mode) && nlink == 1))
		return "its link count is impossible";
	if (state & ~(CONTIGFS_STATE_ORPHAN | CONTIGFS_STATE_TRUNCATING) ||
	    (truncating && !S_ISREG(mode)) ||
	    !!(state & CONTIGFS_STATE_ORPHAN) != (!nlink || truncating))
		return "its state is impossible";
	if (le32_to_cpu(disk->xattr_bytes) > CONTIGFS_XATTR_MAX_BYTES)
		return "its xattrs are too long";
	if (!time_is_valid(&disk->atime) || !time_is_valid(&disk->mtime) ||
	    !time_is_valid(&disk->ctime) || !time_is_valid(&disk->btime))
		return "one of its times is impossible";
	if (S_ISDIR(mode) && (!contigfs_ino_is_valid(le64_to_cpu(disk->parent)) ||
			      le64_to_cpu(disk->next_dir_block) > CONTIGFS_RANGE_BLOCKS))
		return "its parent or its next block is impossible";
	return NULL;
}

const char *contigfs_record_flaw(const struct contigfs_disk_inode *disk)
{
	if (le16_to_cpu(disk->mode) == CONTIGFS_MODE_LOST ||
	    le16_to_cpu(disk->state) & CONTIGFS_STATE_LOST)
		return "its record was lost";
	return contigfs_fields_flaw(disk);
}

bool contigfs_name_is_valid(const char *name, size_t len)
{
	if (!len || (len <= 2 && name[0] == '.' && name[len - 1] == '.'))
		return false;
	return !memchr(name, '/', len) && !memchr(name, '\0', len);
}

static const char *leaf_flaw(const u8 *items, unsigned int bytes)
{
	u64 lowest = CONTIGFS_DIR_FIRST_COOKIE;

	for (unsigned int offset = 0; offset < bytes;) {
		const struct contigfs_disk_dirent *entry = (const void *)items + offset;
		u64 cookie;

		if (bytes - offset < sizeof(*entry) ||
		    bytes - offset < contigfs_dirent_size(entry->name_len))
			return "a directory entry overruns its block";
		cookie = le64_to_cpu(entry->cookie);
		if (cookie < lowest || cookie >= CONTIGFS_DIR_END_COOKIE)
			return "directory entries are out of order";
		if (!contigfs_ino_is_valid(le64_to_cpu(entry->ino)) ||
		    !contigfs_type_is_valid(entry->type) ||
		    !contigfs_name_is_valid(entry->name, entry->name_len))
			return "a directory entry is malformed";
		lowest = cookie + 1;
		offset += contigfs_dirent_size(entry->name_len);
	}
	return NULL;
}

static const char *index_flaw(const struct contigfs_disk_dir_child *children, unsigned int bytes)
{
	if (bytes % sizeof(*children) || children[0].cookie)
		return "a directory index is malformed";

	for (unsigned int i = 0; i < bytes / sizeof(*children); i++) {
		u64 block = le64_to_cpu(children[i].block);
		u64 cookie = le64_to_cpu(children[i].cookie);

		if (!block || block >= CONTIGFS_RANGE_BLOCKS ||
		    cookie != contigfs_cookie_base(cookie))
			return "a directory index is malformed";
		if (cookie >= CONTIGFS_DIR_END_COOKIE ||
		    (i && cookie <= le64_to_cpu(children[i - 1].cookie)))
			return "a directory index is out of order";
	}
	return NULL;
}

const char *contigfs_dir_node_flaw(const struct contigfs_disk_dir_node *node)
{
	unsigned int bytes = le16_to_cpu(node->bytes);

	if ((!bytes && !contigfs_dir_node_is_partial(node)) || bytes > sizeof(node->items) ||
	    le16_to_cpu(node->level) > CONTIGFS_DIR_MAX_LEVEL)
		return "a directory block is malformed";
	if (node->level)
		return index_flaw((const void *)node->items, bytes);
	return leaf_flaw(node->items, bytes);
}

static const char *header_flaw(const struct contigfs_core *fs, const struct flash_meta *meta)
{
	const struct contigfs_block_header *header = meta->data;

	if (le32_to_cpu(header->magic) != CONTIGFS_MAGIC)
		return "a metadata block has no magic number";
	if (le64_to_cpu(header->fs_id) != fs->fs_id)
		return "a metadata block is from another file system";
	if (le64_to_cpu(header->range) != meta->range || le64_to_cpu(header->block) != meta->block)
		return "a metadata block belongs elsewhere";
	return NULL;
}

const char *contigfs_block_flaw(const struct contigfs_core *fs, const struct flash_meta *meta)
{
	const char *flaw = header_flaw(fs, meta);

	if (!flaw && FIELD_GET(CONTIGFS_RANGE_KIND, meta->range) == CONTIGFS_KIND_DIR)
		return contigfs_dir_node_flaw(meta->data);
	return flaw;
}
