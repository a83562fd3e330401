// SPDX-License-Identifier: GPL-2.0-only
/* Finding and erasing other formats' signatures, with libblkid. */
#include <blkid/blkid.h>
#include <unistd.h>

#include "signatures.h"

static blkid_probe start_probe(int fd, bool with_damaged)
{
	blkid_probe probe = blkid_new_probe();

	if (!probe || blkid_probe_set_device(probe, fd, 0, 0)) {
		blkid_free_probe(probe);
		return NULL;
	}
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE |
						 BLKID_SUBLKS_MAGIC |
						 (with_damaged ? BLKID_SUBLKS_BADCSUM : 0));
	blkid_probe_enable_partitions(probe, true);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_MAGIC |
						(with_damaged ? BLKID_PARTS_FORCE_GPT : 0));
	return probe;
}

static const char *value_of(blkid_probe probe, const char *name)
{
	const char *value;

	return blkid_probe_lookup_value(probe, name, &value, NULL) ? "" : value;
}

static void describe(blkid_probe probe, struct signature *signature)
{
	bool is_table = blkid_probe_has_value(probe, "PTTYPE");
	const char *type = value_of(probe, is_table ? "PTTYPE" : "TYPE");
	const char *offset = value_of(probe, is_table ? "PTMAGIC_OFFSET" : "SBMAGIC_OFFSET");

	*signature = (struct signature){
		.offset = strtoull(offset, NULL, 10),
		.is_raid = !strcmp(value_of(probe, "USAGE"), "raid"),
	};
	snprintf(signature->text, sizeof(signature->text), "a %s (%s)",
		 is_table ? "partition table" : "signature", type);
}

int signature_find(int fd, signature_filter *filter, const void *context, struct signature *found)
{
	blkid_probe probe = start_probe(fd, !filter);
	int result;

	if (!probe)
		return -EIO;
	while (!(result = blkid_do_probe(probe))) {
		describe(probe, found);
		if (!filter || filter(found, context))
			break;
	}
	blkid_free_probe(probe);
	return result < 0 ? -EIO : !result;
}

/* Otherwise a new partition table with the same offsets would bring back their old superblocks. */
static int erase_partitions(int fd, size_t head_bytes, u64 end)
{
	blkid_probe probe = start_probe(fd, true);
	blkid_partlist list = probe ? blkid_probe_get_partitions(probe) : NULL;
	void *zeros = calloc(1, head_bytes);
	int err = zeros ? 0 : -ENOMEM;

	for (int i = 0; list && !err && i < blkid_partlist_numof_partitions(list); i++) {
		blkid_partition partition = blkid_partlist_get_partition(list, i);
		u64 start = (u64)blkid_partition_get_start(partition) << SECTOR_SHIFT;

		if (start + head_bytes <= end && pwrite(fd, zeros, head_bytes, (off_t)start) < 0)
			err = -errno;
	}
	free(zeros);
	blkid_free_probe(probe);
	return err;
}

int signatures_erase(int fd, size_t head_bytes, u64 end)
{
	int err = erase_partitions(fd, head_bytes, end);
	blkid_probe probe;

	if (err)
		return err;
	probe = start_probe(fd, true);
	if (!probe)
		return -EIO;
	while (!err && !blkid_do_probe(probe))
		if (blkid_do_wipe(probe, false))
			err = -(errno ?: EIO);
	blkid_free_probe(probe);
	return err;
}
