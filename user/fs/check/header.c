// SPDX-License-Identifier: GPL-2.0-only
/* The file system's header, and the feature bits in it that keep mounts away from a repair. */
#include "checker.h"

/* Every metadata block repeats the file system's id, so any intact one gives it. */
static u64 find_fs_id(struct checker *checker)
{
	u64 end = contigfs_range(CONTIGFS_KIND_DATA, 0);

	for (u64 range = SUPER_RANGE + 1; next_range(checker, &range) && range < end; range++) {
		for (u64 block = 0; next_block(checker, range, &block); block++) {
			struct contigfs_block_header header;
			struct flash_meta *meta;

			if (flash_meta_get(checker->pool, range, block, &meta))
				continue;
			memcpy(&header, meta->data, sizeof(header));
			flash_meta_put(meta);
			if (le32_to_cpu(header.magic) == CONTIGFS_MAGIC)
				return le64_to_cpu(header.fs_id);
		}
	}
	return get_random_u64();
}

/*
 * Rebuilds the header from the note in the controller's superblocks. Without a note, the features
 * are unknown and the hash seed is new, so every directory will be rebuilt.
 */
static void make_header(struct checker *checker)
{
	struct contigfs_disk_super super;
	struct contigfs_disk_note note;

	flash_get_note(checker->pool, &note);
	if (!note.version) {
		note.version = cpu_to_le32(CONTIGFS_VERSION);
		note.fs_id = cpu_to_le64(find_fs_id(checker));
		get_random_bytes(note.hash_seed, sizeof(note.hash_seed));
	}
	note.ro_compat |= cpu_to_le64(CONTIGFS_RO_COMPAT_REPAIRING);
	contigfs_super_from_note(&super, &note);
	checker->made_header = true;
	checker->fs.fs_id = le64_to_cpu(note.fs_id);
	replace_block(checker, SUPER_RANGE, 0, &super, sizeof(super));
}

static u64 read_only_features(const struct checker *checker)
{
	const struct contigfs_disk_super *super = checker->fs.super->data;

	return le64_to_cpu(super->ro_compat);
}

bool check_header(struct checker *checker)
{
	const char *why = NULL;
	int err = contigfs_super_open(&checker->fs, checker->pool, &why);

	if (is_damage(checker, err)) {
		make_header(checker);
		why = NULL;
		err = checker->error ?: contigfs_super_open(&checker->fs, checker->pool, &why);
	}
	if (!err && read_only_features(checker) &
		    ~(CONTIGFS_RO_COMPAT_KNOWN | CONTIGFS_RO_COMPAT_REPAIRING)) {
		why = "the file system has features that this version cannot check";
		contigfs_core_close(&checker->fs);
		err = -EOPNOTSUPP;
	}
	if (!succeeded(checker, err))
		checker->why = why;
	checker->fs.can_write = true;
	return !err;
}

static void set_repairing(struct checker *checker, bool repairing)
{
	u64 others = read_only_features(checker) & ~CONTIGFS_RO_COMPAT_REPAIRING;
	__le64 features = cpu_to_le64(others | (repairing ? CONTIGFS_RO_COMPAT_REPAIRING : 0));

	if (checker->fs.repairing == repairing)
		return;
	write_bytes(checker, SUPER_RANGE, 0, offsetof(struct contigfs_disk_super, ro_compat),
		    &features, sizeof(features));
	if (!checker->error)
		checker->fs.repairing = repairing;
}

void forbid_writers(struct checker *checker)
{
	set_repairing(checker, true);
}

void allow_writers(struct checker *checker)
{
	set_repairing(checker, false);
}

static void set_unmarked(struct checker *checker, bool unmarked)
{
	const struct contigfs_disk_super *super = checker->fs.super->data;
	u64 others = le64_to_cpu(super->incompat) & ~CONTIGFS_INCOMPAT_UNMARKED;
	__le64 features = cpu_to_le64(others | (unmarked ? CONTIGFS_INCOMPAT_UNMARKED : 0));

	if (features != super->incompat)
		write_bytes(checker, SUPER_RANGE, 0, offsetof(struct contigfs_disk_super, incompat),
			    &features, sizeof(features));
}

void forbid_readers(struct checker *checker)
{
	forbid_writers(checker);
	set_unmarked(checker, true);
}

void allow_readers(struct checker *checker)
{
	set_unmarked(checker, false);
}
