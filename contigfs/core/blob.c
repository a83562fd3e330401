// SPDX-License-Identifier: GPL-2.0-only
/*
 * Blobs: a symlink's target, or an inode's packed xattrs. A short one lies inline, in the record.
 */
#include "private.h"

static bool owns_inline_data(enum contigfs_kind kind, u16 mode)
{
	return (kind == CONTIGFS_KIND_SYMLINK) == S_ISLNK(mode);
}

unsigned int contigfs_blob_blocks(enum contigfs_kind kind, u16 mode, size_t len)
{
	if (len <= CONTIGFS_INLINE_BYTES && owns_inline_data(kind, mode))
		return 0;
	return DIV_ROUND_UP(len, CONTIGFS_BLOCK_PAYLOAD);
}

int contigfs_blob_get(struct contigfs_op *op, const struct contigfs_record *record,
		      enum contigfs_kind kind, struct contigfs_blob *blob)
{
	blob->kind = kind;
	if (kind == CONTIGFS_KIND_SYMLINK)
		blob->len = record->size;
	else
		blob->len = le32_to_cpu(record->disk->xattr_bytes);
	blob->block_count = contigfs_blob_blocks(kind, record->mode, blob->len);

	for (unsigned int i = 0; i < blob->block_count; i++) {
		int err = contigfs_block_get(op, contigfs_range(kind, record->ino), i,
					     &blob->blocks[i]);

		if (err == -ENOENT)
			return contigfs_damaged(op->fs, record->ino,
						"a block of its target or xattrs is missing");
		if (err)
			return err;
	}
	return 0;
}

void contigfs_blob_read(const struct contigfs_record *record, const struct contigfs_blob *blob,
			void *bytes)
{
	if (!blob->block_count)
		memcpy(bytes, record->disk->inline_data, blob->len);

	for (unsigned int i = 0; i < blob->block_count; i++) {
		const struct contigfs_disk_blob *block = blob->blocks[i]->data;
		size_t offset = i * CONTIGFS_BLOCK_PAYLOAD;

		memcpy(bytes + offset, block->bytes, min(blob->len - offset, sizeof(block->bytes)));
	}
}

static void copy_and_pad(u8 *to, size_t size, const void *from, size_t len)
{
	len = min(len, size);
	memcpy(to, from, len);
	memset(to + len, 0, size - len);
}

int contigfs_blob_write(struct contigfs_op *op, const struct contigfs_record *record,
			const struct contigfs_blob *blob, const void *bytes, size_t len)
{
	unsigned int count = contigfs_blob_blocks(blob->kind, record->mode, len);
	u64 range = contigfs_range(blob->kind, record->ino);
	unsigned int held = op->held_count;
	struct contigfs_disk_inode *disk;

	/* This record replaces a lost one, whose blob may have had more blocks. */
	if (record->guessed) {
		int err = contigfs_block_free(op, range, blob->block_count,
					      CONTIGFS_XATTR_MAX_BLOCKS);

		if (err)
			return err;
	}
	for (unsigned int i = 0; i < count; i++) {
		size_t offset = i * CONTIGFS_BLOCK_PAYLOAD;
		struct contigfs_disk_blob *block;
		struct flash_meta *meta;

		if (i < blob->block_count) {
			meta = blob->blocks[i];
			flash_meta_dirty(&op->txn, meta);
		} else {
			int err = contigfs_block_create(op, range, i, &meta);

			if (err)
				return err;
		}
		block = meta->data;
		copy_and_pad(block->bytes, sizeof(block->bytes), bytes + offset, len - offset);
		contigfs_op_keep(op, held);
	}

	disk = contigfs_record_lock(op, record);
	if (owns_inline_data(blob->kind, record->mode))
		copy_and_pad(disk->inline_data, sizeof(disk->inline_data), bytes, count ? 0 : len);
	if (blob->kind == CONTIGFS_KIND_XATTR)
		disk->xattr_bytes = cpu_to_le32(len);
	contigfs_record_unlock(op);

	return contigfs_block_free(op, range, count, blob->block_count);
}

static int read_target(struct contigfs_op *op, u64 ino, char *buffer, size_t size)
{
	struct contigfs_record record;
	struct contigfs_blob blob;
	int err;

	err = contigfs_record_get(op, ino, &record);
	if (err)
		return err;
	if (!S_ISLNK(record.mode))
		return -EINVAL;
	if (record.state & CONTIGFS_STATE_LOST)
		return -EIO;
	if (record.size >= size)
		return -ERANGE;
	err = contigfs_blob_get(op, &record, CONTIGFS_KIND_SYMLINK, &blob);
	if (err)
		return err;

	contigfs_blob_read(&record, &blob, buffer);
	buffer[blob.len] = '\0';
	if (strlen(buffer) != blob.len)
		return contigfs_damaged(op->fs, ino, "its target holds a NUL");
	return blob.len;
}

int contigfs_symlink_read(struct contigfs_core *fs, u64 ino, char *buffer, size_t size)
{
	struct contigfs_op op;

	contigfs_op_init(&op, fs);
	return contigfs_op_end(&op, read_target(&op, ino, buffer, size));
}
