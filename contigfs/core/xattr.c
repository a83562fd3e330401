// SPDX-License-Identifier: GPL-2.0-only
/* Extended attributes. An inode has few, so they are read and rewritten as a whole. */
#include "private.h"

struct xattr_list {
	struct contigfs_record record;
	struct contigfs_blob blob;
	void *packed;		/* NULL if it would be empty */
	size_t len;
};

static size_t entry_size(const struct contigfs_disk_xattr *entry)
{
	return sizeof(*entry) + entry->name_len + le32_to_cpu(entry->value_len);
}

const char *contigfs_xattrs_flaw(const void *packed, size_t len)
{
	for (size_t offset = 0; offset < len;) {
		const struct contigfs_disk_xattr *entry = packed + offset;

		if (len - offset < sizeof(*entry) ||
		    le32_to_cpu(entry->value_len) > CONTIGFS_XATTR_VALUE_MAX ||
		    len - offset < entry_size(entry) || !entry->name_len ||
		    memchr(entry->name, '\0', entry->name_len))
			return "its xattrs are malformed";
		offset += entry_size(entry);
	}
	return NULL;
}

/* The bytes that @xattr takes, which are none if it is a removal, or an errno. */
static int packed_size(const struct contigfs_xattr *xattr)
{
	size_t name_len = strlen(xattr->name);

	if (!name_len || name_len > CONTIGFS_NAME_MAX)
		return -ERANGE;
	if (!xattr->value)
		return 0;
	if (xattr->len > CONTIGFS_XATTR_VALUE_MAX)
		return -E2BIG;
	return sizeof(struct contigfs_disk_xattr) + name_len + xattr->len;
}

static size_t pack(struct contigfs_disk_xattr *entry, const struct contigfs_xattr *xattr)
{
	if (!xattr->value)
		return 0;
	entry->value_len = cpu_to_le32(xattr->len);
	entry->name_len = strlen(xattr->name);
	memcpy(entry->name, xattr->name, entry->name_len);
	memcpy(entry->name + entry->name_len, xattr->value, xattr->len);
	return entry_size(entry);
}

int contigfs_xattrs_pack(const struct contigfs_xattr *xattrs, unsigned int count, void **packed)
{
	size_t len = 0;

	for (unsigned int i = 0; i < count; i++) {
		int size = packed_size(&xattrs[i]);

		if (size < 0)
			return size;
		len += size;
		if (len > CONTIGFS_XATTR_MAX_BYTES)
			return -ENOSPC;
	}
	if (!len)
		return 0;
	*packed = kvmalloc(len, GFP_NOFS);
	if (!*packed)
		return -ENOMEM;

	len = 0;
	for (unsigned int i = 0; i < count; i++)
		len += pack(*packed + len, &xattrs[i]);
	return len;
}

/* Leaves @room bytes to spare. The caller frees @list->packed, even after an error. */
static int list_load(struct contigfs_op *op, u64 ino, size_t room, struct xattr_list *list)
{
	const char *flaw;
	int err;

	list->packed = NULL;
	err = contigfs_record_get(op, ino, &list->record);
	if (!err)
		err = contigfs_blob_get(op, &list->record, CONTIGFS_KIND_XATTR, &list->blob);
	if (err)
		return err;

	list->len = list->blob.len;
	if (!list->len && !room)
		return 0;
	list->packed = kvmalloc(list->len + room, GFP_NOFS);
	if (!list->packed)
		return -ENOMEM;
	contigfs_blob_read(&list->record, &list->blob, list->packed);
	flaw = contigfs_xattrs_flaw(list->packed, list->len);
	return flaw ? contigfs_damaged(op->fs, ino, flaw) : 0;
}

static struct contigfs_disk_xattr *list_find(const struct xattr_list *list, const char *name)
{
	size_t name_len = strlen(name);

	for (size_t offset = 0; offset < list->len; offset += entry_size(list->packed + offset)) {
		struct contigfs_disk_xattr *entry = list->packed + offset;

		if (entry->name_len == name_len && !memcmp(entry->name, name, name_len))
			return entry;
	}
	return NULL;
}

static void list_remove(struct xattr_list *list, struct contigfs_disk_xattr *entry)
{
	size_t size = entry_size(entry);
	void *rest = (void *)entry + size;

	memmove(entry, rest, list->packed + list->len - rest);
	list->len -= size;
}

static int copy_value(const struct contigfs_disk_xattr *entry, void *buffer, size_t size)
{
	u32 len;

	if (!entry)
		return -ENODATA;
	len = le32_to_cpu(entry->value_len);
	if (size && size < len)
		return -ERANGE;
	if (size)
		memcpy(buffer, entry->name + entry->name_len, len);
	return len;
}

int contigfs_xattr_get(struct contigfs_core *fs, u64 ino, const char *name, void *buffer,
		       size_t size)
{
	struct xattr_list list;
	struct contigfs_op op;
	int result;

	contigfs_op_init(&op, fs);
	result = contigfs_op_end(&op, list_load(&op, ino, 0, &list));
	if (!result)
		result = copy_value(list_find(&list, name), buffer, size);
	kvfree(list.packed);
	return result;
}

bool contigfs_xattrs_are_lost(struct contigfs_core *fs, u64 ino)
{
	struct contigfs_attr attr;
	u32 blocks;

	if (contigfs_inode_load(fs, ino, &attr))
		return false;
	blocks = contigfs_blob_blocks(CONTIGFS_KIND_XATTR, attr.mode, attr.xattr_bytes);
	for (u32 i = 0; i < blocks; i++)
		if (flash_is_lost(fs->pool, contigfs_range(CONTIGFS_KIND_XATTR, ino), i))
			return true;
	return false;
}

int contigfs_xattr_list(struct contigfs_core *fs, u64 ino, contigfs_xattr_actor *actor,
			void *context)
{
	struct xattr_list list;
	struct contigfs_op op;
	int result;

	contigfs_op_init(&op, fs);
	result = contigfs_op_end(&op, list_load(&op, ino, 0, &list));
	for (size_t offset = 0; !result && offset < list.len;) {
		const struct contigfs_disk_xattr *entry = list.packed + offset;
		struct contigfs_name name = { entry->name, entry->name_len };

		result = actor(context, &name);
		offset += entry_size(entry);
	}
	kvfree(list.packed);
	return result;
}

static int list_edit(struct xattr_list *list, const struct contigfs_xattr *xattr, int flags)
{
	struct contigfs_disk_xattr *old = list_find(list, xattr->name);

	if (old && flags & CONTIGFS_XATTR_CREATE)
		return -EEXIST;
	if (!old && flags & CONTIGFS_XATTR_REPLACE)
		return -ENODATA;
	if (old)
		list_remove(list, old);
	if (xattr->value)
		list->len += pack(list->packed + list->len, xattr);
	return list->len > CONTIGFS_XATTR_MAX_BYTES ? -ENOSPC : 0;
}

static int list_store(struct contigfs_op *op, const struct xattr_list *list,
		      const struct contigfs_attr *attr, unsigned int mask)
{
	unsigned int blocks =
		contigfs_blob_blocks(CONTIGFS_KIND_XATTR, list->record.mode, list->len);
	u64 range = contigfs_range(CONTIGFS_KIND_XATTR, list->record.ino);
	unsigned int old = list->blob.block_count;
	int err;

	if (blocks > old)
		contigfs_op_will_create(op, range, old, blocks - old);
	else
		contigfs_op_will_free(op, range, blocks, old - blocks);
	err = contigfs_op_begin(op);
	if (err)
		return err;
	contigfs_record_store(op, &list->record, attr, mask);
	if (!list->packed)
		return 0;
	return contigfs_blob_write(op, &list->record, &list->blob, list->packed, list->len);
}

int contigfs_xattr_set(struct contigfs_core *fs, const struct contigfs_attr *attr,
		       unsigned int mask, const struct contigfs_xattr *xattr, int flags)
{
	int size = packed_size(xattr);
	struct xattr_list list;
	struct contigfs_op op;
	int err;

	if (size < 0)
		return size;
	contigfs_op_init(&op, fs);
	err = list_load(&op, attr->ino, size, &list);
	if (!err)
		err = list_edit(&list, xattr, flags);
	if (!err)
		err = list_store(&op, &list, attr, mask);
	err = contigfs_op_end(&op, err);
	kvfree(list.packed);
	return err;
}
