// SPDX-License-Identifier: GPL-2.0-only
/* The kinds of block: choosing one, working out what depends on it, and damaging it. */
#include "damage.h"

static void add_span(u64 range, u64 block, u64 end)
{
	*array_append(&world.spans) = (struct span){ { range, block }, { range, end } };
}

bool block_depends(u64 range, u64 block, u64 end)
{
	struct span wanted = { { range, block }, { range, end } };

	array_for_each(span, &world.spans)
		if (!compare_spans(span, &wanted))
			return true;
	return false;
}

static u32 any_member(void)
{
	return get_random_u32_below(world.fs.pool->member_count);
}

static const struct flash_layout *layout_at(u64 address)
{
	return &flash_member_at(world.fs.pool, address)->layout;
}

static void choose_super(const struct damage_kind *kind)
{
	world.victim = flash_super_address(any_member(), get_random_u32());
}

static void choose_roll(const struct damage_kind *kind)
{
	world.victim = flash_address(any_member(), FLASH_ROLL_BLOCK);
}

static void choose_table(const struct damage_kind *kind)
{
	u64 first = flash_address(any_member(), FLASH_HEAD_BLOCKS);
	const struct flash_layout *layout = layout_at(first);

	world.victim = first + world.fs.pool->generation % FLASH_SUPER_SLOTS * layout->table_blocks +
		       get_random_u32_below(DIV_ROUND_UP(layout->segments, FLASH_TABLE_SEGMENTS));
}

static void note_records(u64 address)
{
	struct flash_disk_journal block;

	expect_success(flash_block_read(world.fs.pool, address, virt_to_page(&block)));
	for (u32 i = 0; i < le32_to_cpu(block.count); i++) {
		const struct flash_disk_record *record = &block.records[i];
		u64 first = le64_to_cpu(record->block);

		add_span(le64_to_cpu(record->range), first,
			 le32_to_cpu(record->type) == FLASH_RECORD_SET ?
			 first + 1 : le64_to_cpu(record->entry.word));
	}
}

/* The position after the journal's last counts too: nothing else shows that it ends there. */
static void note_damaged_journal(void)
{
	const struct flash_journal *journal = &world.fs.pool->journal;

	for (u64 position = journal->start; position <= journal->head; position++) {
		u64 address = flash_journal_address(world.fs.pool, position);

		if (address - world.victim >= world.victim_blocks)
			continue;
		world.rolls_back = true;
		if (position < journal->head)
			note_records(address);
	}
}

static void choose_journal(const struct damage_kind *kind)
{
	const struct flash_journal *journal = &world.fs.pool->journal;

	world.victim = flash_journal_address(world.fs.pool, journal->start +
					     get_random_u32_below(journal->head - journal->start));
	note_damaged_journal();
}

/* Both superblocks, and perhaps all else that precedes the segments. */
static void choose_start(const struct damage_kind *kind)
{
	const u32 least = FLASH_SUPER_STRIDE + 1;

	world.victim = flash_address(any_member(), 0);
	world.victim_blocks = least + get_random_u32_below(layout_at(world.victim)->first_segment - least);
	note_damaged_journal();
}

/* Picks one of those that it is offered, each with the same chance. */
struct lottery {
	struct flash_walk walk;
	u32 offered;
	u32 least_level, most_level;
	enum contigfs_kind kind;	/* 0: any */
	struct span span;
};

static void offer(struct lottery *lottery, u64 address, struct span span)
{
	if (address && platform_one_in(++lottery->offered)) {
		world.victim = address;
		lottery->span = span;
	}
}

static int offer_node(struct flash_walk *walk, const struct flash_place *place)
{
	struct lottery *lottery = container_of(walk, struct lottery, walk);

	if (place->level >= lottery->least_level && place->level <= lottery->most_level)
		offer(lottery, place->address, (struct span){ place->low, place->high });
	return 0;
}

static int offer_entry(struct flash_walk *walk, struct flash_logical logical,
		       struct flash_entry entry)
{
	struct lottery *lottery = container_of(walk, struct lottery, walk);

	if (!lottery->kind || FIELD_GET(CONTIGFS_RANGE_KIND, logical.range) == lottery->kind)
		offer(lottery, flash_entry_address(entry), span_of_block(logical));
	return 0;
}

/* The nodes on flash are the checkpoint's, and a replay has changed those of the open pool. */
static struct span choose_node(u32 least_level, u32 most_level)
{
	struct lottery lottery = { { NULL, offer_node }, 0, least_level, most_level };
	struct flash_message why;

	lottery.walk.pool = flash_pool_assemble(world.machine.devices, world.machine.count,
						&world.fs.pool->options, U64_MAX, &why);
	expect(!IS_ERR(lottery.walk.pool), "%s", why.text);
	flash_walk(&lottery.walk);
	flash_pool_free(lottery.walk.pool);
	return lottery.span;
}

static void choose_root(const struct damage_kind *kind)
{
	u32 level = le32_to_cpu(world.fs.pool->super->height) - 1;

	choose_node(max(level, 1U), level);
}

static void choose_branch(const struct damage_kind *kind)
{
	choose_node(1, 1);
}

static void choose_leaf(const struct damage_kind *kind)
{
	*array_append(&world.spans) = choose_node(0, 0);
}

static void choose_block(const struct damage_kind *kind)
{
	struct lottery lottery = { { world.fs.pool, NULL, offer_entry }, .kind = kind->range_kind };

	flash_walk(&lottery.walk);
	*array_append(&world.spans) = lottery.span;
}

static void choose_summary(const struct damage_kind *kind)
{
	choose_block(kind);
	world.spans.count = 0;
	world.victim = (world.victim & FLASH_ADDRESS_MEMBER) + layout_at(world.victim)->summaries +
		       flash_address_block(world.victim) / FLASH_SUMMARY_BLOCKS;
}

const struct damage_kind damage_kinds[] = {
	{ "superblock", choose_super, .may_stop_mount = true, .costs_nothing = true },
	{ "member's start", choose_start, .may_stop_mount = true, .needs_members = true },
	{ "roll call", choose_roll, .costs_nothing = true, .needs_members = true },
	{ "segment table", choose_table, .may_stop_mount = true, .costs_nothing = true },
	{ "journal", choose_journal, .may_stop_mount = true, .needs_journal = true },
	{ "summary", choose_summary, .costs_nothing = true },
	{ "map's root", choose_root, .may_stop_mount = true, .costs_nothing = true,
	  .is_branch = true },
	{ "map's branch", choose_branch, .may_stop_mount = true, .costs_nothing = true,
	  .is_branch = true, .needs_height = true },
	{ "map's leaf", choose_leaf },
	{ "header", choose_block, CONTIGFS_KIND_SUPER, .costs_nothing = true },
	{ "inode bitmap", choose_block, CONTIGFS_KIND_BITMAP, .costs_nothing = true },
	{ "inodes", choose_block, CONTIGFS_KIND_INODES },
	{ "directory", choose_block, CONTIGFS_KIND_DIR },
	{ "symlink", choose_block, CONTIGFS_KIND_SYMLINK },
	{ "xattrs", choose_block, CONTIGFS_KIND_XATTR },
	{ "data", choose_block, CONTIGFS_KIND_DATA },
};

const unsigned int damage_kind_count = ARRAY_SIZE(damage_kinds);

static bool range_depends(enum contigfs_kind kind, u64 ino)
{
	return block_depends(contigfs_range(kind, ino), 0, FLASH_RANGE_BLOCKS);
}

static bool link_depends(const struct link *link)
{
	struct contigfs_name name = name_of(link);
	struct contigfs_cursor cursor;
	struct contigfs_op op;
	u64 block;

	/* An earlier version of one block can have names that are in another by now. */
	if (world.rolls_back)
		return range_depends(CONTIGFS_KIND_DIR, link->dir->ino);
	contigfs_op_init(&op, &world.fs);
	expect_success(contigfs_dir_find(&op, link->dir->ino, &name, &cursor));
	block = cursor.path[0].meta->block;
	contigfs_op_end(&op, 0);
	return block_depends(contigfs_range(CONTIGFS_KIND_DIR, link->dir->ino), block, block + 1);
}

void plan_damage(void)
{
	world.victim = U64_MAX;
	world.victim_blocks = 1;
	world.kind->choose(world.kind);
	expect(world.victim != U64_MAX, "the pool has no such block");
	for_each_file(file) {
		u64 block = (file->ino - 1) / CONTIGFS_INODES_PER_BLOCK;

		if (!file->ino)
			continue;
		file->record_depends = block_depends(TABLE_RANGE, block, block + 1);
		file->depends = file->record_depends || range_depends(CONTIGFS_KIND_DATA, file->ino) ||
				range_depends(CONTIGFS_KIND_XATTR, file->ino) ||
				range_depends(CONTIGFS_KIND_SYMLINK, file->ino);
		for_each_link(link, file)
			link->depends = link->dir && link_depends(link);
	}
}

void inflict_damage(void)
{
	struct sim_disk *disk = &world.machine.disks[FIELD_GET(FLASH_ADDRESS_MEMBER, world.victim)];
	u64 block = flash_address_block(world.victim);
	u32 way = world.victim_blocks > 1 ? 0 : get_random_u32_below(5);
	struct page page;

	sim_media_flush(&disk->media, U64_MAX);
	sim_media_read(&disk->media, block, &page);
	if (way == 0)
		clear_page(&page);
	else if (way == 1)
		get_random_bytes(&page, sizeof(page));
	else if (way == 2)
		get_random_bytes(page.bytes + get_random_u32_below(8) * SECTOR_SIZE, SECTOR_SIZE);
	else if (way == 3)
		page.bytes[get_random_u32_below(platform_one_in(4) ? 64 : PAGE_SIZE)] ^=
			BIT(get_random_u32_below(BITS_PER_BYTE));
	for (u64 i = 0; i < world.victim_blocks; i++)
		sim_media_write(&disk->media, block + i, &page, true);
	if (way == 4)
		disk->unreadable = block;
}
