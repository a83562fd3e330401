// SPDX-License-Identifier: GPL-2.0-only
/* The superblock: making a file system, and opening one. */
#include "private.h"

static_assert(sizeof(struct contigfs_disk_note) == FLASH_NOTE_SIZE);

static void core_init(struct contigfs_core *fs, struct flash_pool *pool)
{
	memset(fs, 0, sizeof(*fs));
	fs->pool = pool;
	fs->name = flash_pool_name(pool);
	mutex_init(&fs->table_lock);
	spin_lock_init(&fs->record_lock);
	INIT_LIST_HEAD(&fs->revivals);
}

static int write_super(struct contigfs_op *op)
{
	struct contigfs_disk_super *super;
	struct flash_meta *meta;
	int err;

	contigfs_op_will_create(op, SUPER_RANGE, 0, 1);
	err = contigfs_op_begin(op);
	if (err)
		return err;
	err = contigfs_block_create(op, SUPER_RANGE, 0, &meta);
	if (err)
		return err;

	super = meta->data;
	super->version = cpu_to_le32(CONTIGFS_VERSION);
	get_random_bytes(&super->next_generation, sizeof(super->next_generation));
	get_random_bytes(super->hash_seed, sizeof(super->hash_seed));
	return 0;
}

int contigfs_super_create(struct flash_pool *pool, u64 fs_id)
{
	struct contigfs_core fs;
	struct contigfs_op op;
	int err;

	core_init(&fs, pool);
	fs.fs_id = fs_id;
	fs.can_write = true;
	contigfs_op_init(&op, &fs);
	err = contigfs_op_end(&op, write_super(&op));
	contigfs_core_close(&fs);
	return err;
}

static int read_super(struct contigfs_core *fs, const char **why)
{
	const struct contigfs_disk_super *super = fs->super->data;

	fs->fs_id = le64_to_cpu(super->header.fs_id);
	if (contigfs_block_flaw(fs, fs->super) || !super->version) {
		*why = "the contigfs superblock is damaged; run fsck.contigfs";
		return -EUCLEAN;
	}
	if (le32_to_cpu(super->version) > CONTIGFS_VERSION ||
	    le64_to_cpu(super->incompat) & ~(CONTIGFS_INCOMPAT_KNOWN | CONTIGFS_INCOMPAT_UNMARKED)) {
		*why = "the file system needs a newer version of FlashNet";
		return -EOPNOTSUPP;
	}
	fs->can_write = !(le64_to_cpu(super->ro_compat) & ~CONTIGFS_RO_COMPAT_KNOWN);
	fs->repairing = le64_to_cpu(super->ro_compat) & CONTIGFS_RO_COMPAT_REPAIRING;
	fs->hash_seed.key[0] = le64_to_cpu(super->hash_seed[0]);
	fs->hash_seed.key[1] = le64_to_cpu(super->hash_seed[1]);
	atomic64_set(&fs->inode_count,
		     min_t(u64, le64_to_cpu(super->inode_count), CONTIGFS_MAX_INO));
	fs->next_orphan = le64_to_cpu(super->first_orphan);
	return 0;
}

static void leave_note(struct contigfs_core *fs)
{
	const struct contigfs_disk_super *super = fs->super->data;
	struct contigfs_disk_note note = {
		.version = super->version,
		.fs_id = super->header.fs_id,
		.compat = super->compat,
		.ro_compat = super->ro_compat & ~cpu_to_le64(CONTIGFS_RO_COMPAT_REPAIRING),
		.incompat = super->incompat & ~cpu_to_le64(CONTIGFS_INCOMPAT_UNMARKED),
		.hash_seed = { super->hash_seed[0], super->hash_seed[1] },
	};

	flash_set_note(fs->pool, &note);
}

/* Rebuilds a lost superblock. The count of inodes and the orphan list stay lost until fsck runs. */
void contigfs_super_from_note(struct contigfs_disk_super *super,
			      const struct contigfs_disk_note *note)
{
	*super = (struct contigfs_disk_super){
		.header.magic = cpu_to_le32(CONTIGFS_MAGIC),
		.header.range = cpu_to_le64(SUPER_RANGE),
		.header.fs_id = note->fs_id,
		.version = note->version,
		.next_generation = cpu_to_le32(get_random_u32()),
		.compat = note->compat,
		.ro_compat = note->ro_compat,
		.incompat = note->incompat,
		.hash_seed = { note->hash_seed[0], note->hash_seed[1] },
	};
}

static void super_from_note(void *context, struct flash_meta *meta)
{
	contigfs_super_from_note(meta->data, context);
}

static int load_super(struct contigfs_core *fs, struct flash_pool *pool, bool stands_in,
		      const char **why)
{
	struct contigfs_disk_note note;
	struct flash_meta *super;
	int err;

	core_init(fs, pool);
	fs->stands_in = stands_in;
	flash_get_note(pool, &note);
	err = flash_meta_get_or(pool, SUPER_RANGE, 0,
				stands_in && note.version ? super_from_note : NULL, &note, &super);
	if (err == -ENOENT) {
		*why = "the pool has no contigfs superblock; run fsck.contigfs";
		err = -EUCLEAN;
	} else if (err) {
		*why = "the contigfs superblock cannot be read; run fsck.contigfs";
	} else {
		fs->super = super;
		err = read_super(fs, why);
	}
	if (err)
		contigfs_core_close(fs);
	else
		leave_note(fs);
	return err;
}

int contigfs_super_open(struct contigfs_core *fs, struct flash_pool *pool, const char **why)
{
	return load_super(fs, pool, false, why);
}

int contigfs_core_open(struct contigfs_core *fs, struct flash_pool *pool, const char **why)
{
	const struct contigfs_disk_super *super;
	struct contigfs_attr root;
	int err;

	err = load_super(fs, pool, true, why);
	if (err)
		return err;

	super = fs->super->data;
	if (le64_to_cpu(super->incompat) & CONTIGFS_INCOMPAT_UNMARKED) {
		*why = "a repair was interrupted while marking lost blocks; run fsck.contigfs -y";
		contigfs_core_close(fs);
		return -EUCLEAN;
	}

	err = contigfs_inode_load(fs, CONTIGFS_ROOT_INO, &root);
	if (err == -ESTALE ||
	    (!err && (!S_ISDIR(root.mode) || !root.nlink || root.parent != CONTIGFS_ROOT_INO)))
		err = -EUCLEAN;
	if (err) {
		*why = "the root directory cannot be read; run fsck.contigfs";
		contigfs_core_close(fs);
	}
	return err;
}

void contigfs_core_close(struct contigfs_core *fs)
{
	contigfs_revivals_drop(fs);
	if (fs->super)
		flash_meta_put(fs->super);
	fs->super = NULL;
	mutex_destroy(&fs->table_lock);
}

static int create_root(struct contigfs_op *op, const struct contigfs_attr *root)
{
	struct contigfs_new_inode new = { .attr = *root };
	struct contigfs_birth birth = { .new = &new };
	int err;

	new.attr.mode = S_IFDIR | (root->mode & ~S_IFMT);
	err = contigfs_birth_prepare(op, &birth);
	if (!err)
		err = contigfs_op_begin(op);
	return err ?: contigfs_birth_apply(op, &birth, CONTIGFS_ROOT_INO);
}

int contigfs_core_format(struct flash_pool *pool, const struct contigfs_attr *root)
{
	struct contigfs_core fs;
	struct contigfs_op op;
	const char *why;
	u64 fs_id;
	int err;

	get_random_bytes(&fs_id, sizeof(fs_id));
	err = contigfs_super_create(pool, fs_id);
	if (!err)
		err = contigfs_super_open(&fs, pool, &why);
	if (err)
		return err;

	contigfs_op_init(&op, &fs);
	err = contigfs_op_end(&op, create_root(&op, root));
	contigfs_core_close(&fs);
	return err ?: flash_commit(pool, FLASH_COMMIT_ALL);
}
