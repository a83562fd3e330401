// SPDX-License-Identifier: GPL-2.0-only
/* Fingerprints of a model and of a real tree. Each is a sum, so order does not matter. */
#include "namespace.h"

const char * const model_xattr_names[MODEL_XATTRS] = { "user.a", "user.bb", "trusted.ccc" };

static char scratch[CONTIGFS_XATTR_VALUE_MAX];

void pattern_fill(struct pattern pattern, void *to, size_t size)
{
	size_t filled = min(pattern.len, 13U);
	u8 *bytes = to;

	/* No byte is 0 or a slash, so that it can be a name. */
	for (u32 i = 0; i < filled; i++)
		bytes[i] = '0' + (i < 5 ? pattern.seed >> 7 * i & 127 : (pattern.seed + i) % 200);
	for (; filled < pattern.len; filled *= 2)
		memcpy(bytes + filled, bytes, min(filled, pattern.len - filled));
	memset(bytes + pattern.len, 0, size - pattern.len);
}

/* Most names are long, so that directories split. */
struct contigfs_name model_name(u32 name, char buffer[CONTIGFS_NAME_MAX])
{
	struct pattern pattern = { name, name % 4 ? CONTIGFS_NAME_MAX - name % 50 : 5 + name % 30 };

	pattern_fill(pattern, buffer, pattern.len);
	return (struct contigfs_name){ buffer, pattern.len };
}

static u64 mix(u64 a, u64 b)
{
	u64 words[] = { a, b };

	return siphash(words, sizeof(words), &(siphash_key_t){});
}

static u64 hash_bytes(u64 what, const void *bytes, size_t len)
{
	return mix(what, (u64)len << 32 | crc32c(~0, bytes, len));
}

static u64 hash_pattern(u64 what, struct pattern pattern, size_t size)
{
	if (!pattern.seed)
		return 0;
	pattern_fill(pattern, scratch, size);
	return hash_bytes(what, scratch, size);
}

static u64 hash_attr(u32 serial, u32 uid, u16 mode, u32 nlink, u64 size)
{
	return mix(mix((u64)serial << 32 | uid, (u64)mode << 32 | nlink), S_ISREG(mode) ? size : 0);
}

unsigned int model_names_of(const struct model *model, unsigned int inode)
{
	unsigned int names = 0;

	for (int i = 0; i < MODEL_ENTRIES; i++)
		names += model->entries[i].name && model->entries[i].inode == inode;
	return names;
}

static u64 hash_model_inode(const struct model *model, unsigned int index)
{
	const struct model_inode *inode = &model->inodes[index];
	u32 nlink = S_ISDIR(inode->mode) ? 2 : model_names_of(model, index);
	u64 sum = hash_pattern(U64_MAX, inode->target, inode->target.len);

	for (const struct model_entry *entry = model->entries;
	     entry < model->entries + MODEL_ENTRIES; entry++)
		nlink += entry->name && entry->dir == index &&
			 S_ISDIR(model->inodes[entry->inode].mode);
	for (int i = 0; i < MODEL_XATTRS; i++)
		sum += hash_pattern(U64_MAX - 1 - i, inode->xattrs[i], inode->xattrs[i].len);
	for (int i = 0; i < MODEL_BLOCKS; i++)
		sum += hash_pattern(model_block(i), inode->blocks[i], CONTIGFS_BLOCK_SIZE);
	return sum + hash_attr(inode->serial, inode->uid, inode->mode, nlink, inode->size);
}

u64 model_fingerprint(const struct model *model)
{
	u64 hashes[MODEL_INODES] = {}, sum = 0;
	char buffer[CONTIGFS_NAME_MAX];

	for (int i = 0; i < MODEL_ENTRIES; i++) {
		const struct model_entry *entry = &model->entries[i];
		struct contigfs_name name;

		if (!entry->name)
			continue;
		if (!hashes[entry->inode])
			hashes[entry->inode] = hash_model_inode(model, entry->inode);
		name = model_name(entry->name, buffer);
		sum += mix(hash_bytes(model->inodes[entry->dir].serial, name.bytes, name.len),
			   hashes[entry->inode]);
	}
	return sum;
}

static int hash_data(struct contigfs_core *fs, u64 ino, u64 *sum)
{
	u64 range = contigfs_range(CONTIGFS_KIND_DATA, ino);
	struct flash_extent extent = {};
	int err;

	while (!(err = flash_next_extent(fs->pool, range, extent.block + extent.count,
					 FLASH_RANGE_BLOCKS, &extent))) {
		struct flash_read_block block = { .page = virt_to_page(scratch) };

		if (extent.state == FLASH_RESERVED)
			continue;
		extent.count = 1;
		err = flash_read_sync(fs->pool, range, extent.block, &block, 1);
		if (err)
			return err;
		*sum += hash_bytes(extent.block, scratch, CONTIGFS_BLOCK_SIZE);
	}
	return err == -ENOENT ? 0 : err;
}

static int hash_inode(struct contigfs_core *fs, const struct contigfs_attr *attr, u64 *sum)
{
	int len;

	*sum = hash_attr(attr->gid, attr->uid, attr->mode, attr->nlink, attr->size);
	for (int i = 0; i < MODEL_XATTRS; i++) {
		len = contigfs_xattr_get(fs, attr->ino, model_xattr_names[i], scratch,
					 sizeof(scratch));
		if (len >= 0)
			*sum += hash_bytes(U64_MAX - 1 - i, scratch, len);
		else if (len != -ENODATA)
			return len;
	}
	if (!S_ISLNK(attr->mode))
		return hash_data(fs, attr->ino, sum);
	len = contigfs_symlink_read(fs, attr->ino, scratch, sizeof(scratch));
	if (len >= 0)
		*sum += hash_bytes(U64_MAX, scratch, len);
	return min(len, 0);
}

struct walk {
	struct contigfs_core *fs;
	struct contigfs_attr dir;
	u64 *sum;
	int error;
};

static bool add_entry(void *context, const struct contigfs_dirent *entry)
{
	struct walk *walk = context;
	struct contigfs_attr attr;
	u64 hash = 0;

	walk->error = contigfs_dir_lookup(walk->fs, walk->dir.ino, &entry->name, &attr) ?:
		      hash_inode(walk->fs, &attr, &hash);
	*walk->sum += mix(hash_bytes(walk->dir.gid, entry->name.bytes, entry->name.len), hash);
	if (!walk->error && S_ISDIR(attr.mode))
		walk->error = tree_fingerprint(walk->fs, attr.ino, walk->sum);
	return !walk->error;
}

int tree_fingerprint(struct contigfs_core *fs, u64 top, u64 *fingerprint)
{
	struct walk walk = { .fs = fs, .sum = fingerprint };
	u64 pos = 0;

	return contigfs_inode_load(fs, top, &walk.dir) ?:
	       contigfs_dir_iterate(fs, top, &pos, add_entry, &walk) ?: walk.error;
}
