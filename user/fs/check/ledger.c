// SPDX-License-Identifier: GPL-2.0-only
/*
 * Paths are known only at the end of a run, when the evidence of most losses is gone. Until then
 * the losses are kept in the ledger, a range of their own, where the next run finds them.
 */
#include "checker.h"

#define LEDGER_VERSION	1

struct disk_loss {
	__le64 ino;
	__le64 first;
	__le64 end;
	u8 kind;		/* enum loss_kind; 0 ends the block */
	u8 name_len;
	char name[];
} __packed;

struct disk_ledger {
	struct contigfs_block_header header;
	__le32 version;
	__le32 reserved[3];
	u8 items[CONTIGFS_BLOCK_PAYLOAD - 16];	/* packed */
};

static_assert(sizeof(struct disk_ledger) == CONTIGFS_BLOCK_SIZE);

static void remember(struct checker *checker, const struct disk_loss *disk)
{
	*array_append(&checker->losses) = (struct loss){
		.ino = le64_to_cpu(disk->ino),
		.kind = disk->kind,
		.first = le64_to_cpu(disk->first),
		.end = le64_to_cpu(disk->end),
		.name = memcpy(platform_zalloc(disk->name_len + 1), disk->name, disk->name_len),
	};
	checker->uncertain |= disk->kind == LOSS_CHANGES;
}

void lost(struct checker *checker, struct loss loss)
{
	u8 buffer[sizeof(struct disk_loss) + CONTIGFS_NAME_MAX];
	struct disk_loss *disk = (void *)buffer;
	__le32 version = cpu_to_le32(LEDGER_VERSION);
	size_t size;

	*disk = (struct disk_loss){
		.ino = cpu_to_le64(loss.ino),
		.first = cpu_to_le64(loss.first),
		.end = cpu_to_le64(loss.end),
		.kind = loss.kind,
		.name_len = loss.name ? strlen(loss.name) : 0,
	};
	memcpy(disk->name, loss.name ?: "", disk->name_len);
	size = sizeof(*disk) + disk->name_len;
	remember(checker, disk);

	if (checker->ledger_bytes + size > sizeof_field(struct disk_ledger, items)) {
		checker->ledger_block++;
		checker->ledger_bytes = 0;
	}
	if (!checker->ledger_bytes)
		replace_block(checker, LEDGER_RANGE, checker->ledger_block,
			      &(struct disk_ledger){ .version = version },
			      sizeof(struct disk_ledger));
	write_bytes(checker, LEDGER_RANGE, checker->ledger_block,
		    offsetof(struct disk_ledger, items) + checker->ledger_bytes, disk, size);
	checker->ledger_bytes += size;
}

void lose_blocks(struct checker *checker, u64 ino, u64 block, u64 end)
{
	if (block < end)
		lost(checker, (struct loss){ ino, LOSS_BLOCKS, block, end });
	mark_lost(checker, ino, block, end);
}

/* Returns whether all of it made sense. */
static bool load_block(struct checker *checker, const struct disk_ledger *block)
{
	size_t offset = 0;

	if (le32_to_cpu(block->version) > LEDGER_VERSION) {
		checker->why = "a later version of fsck.contigfs began a repair, and must finish it";
		return succeeded(checker, -EOPNOTSUPP);
	}
	while (offset + sizeof(struct disk_loss) <= sizeof(block->items)) {
		const struct disk_loss *disk = (const void *)block->items + offset;

		offset += sizeof(*disk) + disk->name_len;
		if (!disk->kind)
			break;
		if (disk->kind >= LOSS_KINDS || offset > sizeof(block->items))
			return false;
		remember(checker, disk);
	}
	return true;
}

void load_ledger(struct checker *checker)
{
	struct disk_ledger copy;
	bool whole = true;

	for (u64 block = 0; next_block(checker, LEDGER_RANGE, &block); block++) {
		whole &= read_block(checker, LEDGER_RANGE, block, &copy) &&
			 load_block(checker, &copy);
		checker->ledger_block = block + 1;
	}
	if (checker->ledger_block || (checker->fs.repairing && !checker->made_header))
		problem(checker, 0, "an earlier repair was interrupted; finishing it");
	if (!whole)
		lost(checker, (struct loss){ .kind = LOSS_CHANGES });
}

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = left, *b = right;

	return compare_numbers(a->ino, b->ino) ?: compare_numbers(a->kind, b->kind) ?:
	       strcmp(a->name, b->name) ?: compare_numbers(a->first, b->first);
}

void sort_losses(struct checker *checker)
{
	struct loss *last = NULL;

	array_sort(&checker->losses, compare_losses);
	array_for_each(loss, &checker->losses) {
		if (last && last->ino == loss->ino && last->kind == loss->kind &&
		    !strcmp(last->name, loss->name) && loss->first <= last->end) {
			last->end = max(last->end, loss->end);
			free(loss->name);
		} else {
			last = last ? last + 1 : checker->losses.items;
			*last = *loss;
		}
	}
	checker->losses.count = last ? last + 1 - checker->losses.items : 0;
}

static void raise_change_of(struct checker *checker, u64 ino)
{
	struct contigfs_disk_inode disk;

	if (!find_inode(checker, ino))
		return;
	read_record(checker, ino, &disk);
	raise_change(&disk);
	write_record(checker, ino, &disk);
}

void raise_changes(struct checker *checker)
{
	const unsigned long contents = BIT(LOSS_BLOCKS) | BIT(LOSS_SOME_BLOCKS) | BIT(LOSS_RECORD) |
				       BIT(LOSS_ENTRIES) | BIT(LOSS_FILE) | BIT(LOSS_ENTRY);

	if (checker->uncertain) {
		array_for_each(inode, &checker->inodes)
			raise_change_of(checker, inode->ino);
		return;
	}
	array_for_each(loss, &checker->losses)
		if (BIT(loss->kind) & contents)
			raise_change_of(checker, loss->ino);
}
