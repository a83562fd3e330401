// SPDX-License-Identifier: GPL-2.0-only
#include "repair.h"
#include "rig.h"

struct rig rig;

struct awaited_write {
	struct flash_write write;
	struct completion done;
	int error;
};

int rig_seed(void **state)
{
	const char *given = getenv("SEED");
	u64 seed = given ? strtoull(given, NULL, 0) : get_random_u32();

	print_message("seed %llu\n", seed);
	platform_seed(seed);
	platform_quiet = true;
	return 0;
}

int rig_teardown(void **state)
{
	if (rig.pool)
		flash_close(rig.pool);
	rcu_barrier();
	sim_destroy(&rig.machine);
	memset(&rig, 0, sizeof(rig));
	return 0;
}

void rig_note_problem(void *context, const struct flash_problem *problem)
{
	size_t used = strlen(rig.reported);

	snprintf(rig.reported + used, sizeof(rig.reported) - used, "%s\n", problem->text);
}

void rig_make(const u64 *blocks, struct flash_format_options options)
{
	for (; *blocks; blocks++)
		sim_add_disk(&rig.machine, *blocks, rig.machine.count % 2 ? PAGE_SIZE : SECTOR_SIZE);
	get_random_bytes(options.uuid, sizeof(options.uuid));
	if (flash_format(rig.machine.devices, rig.machine.count, &options, &rig.why))
		fail_msg("%s", rig.why.text);
	assert_int_equal(rig_open(0), 0);
}

int rig_open(unsigned int flags)
{
	struct flash_open_options options = rig.options;

	options.flags |= flags;
	return flash_open(rig.machine.devices, rig.machine.count, &options, &rig.pool, &rig.why);
}

int rig_repair(void)
{
	struct flash_open_options options = { .report = rig_note_problem };
	struct repair repair;
	int err = repair_open(&repair, rig.machine.devices, rig.machine.count, &options, &rig.why) ?:
		  repair_finish(&repair, &rig.why);

	if (!err)
		repair_unmark_losses(&repair);
	assert_int_equal(repair_close(&repair), 0);
	return err;
}

void rig_close(void)
{
	assert_int_equal(flash_close(xchg(&rig.pool, NULL)), 0);
}

void rig_crash(void)
{
	sim_cut_power(&rig.machine);
	flash_close(xchg(&rig.pool, NULL));
	rig.machine.off = false;
}

void rig_check(void)
{
	rig_close();
	rig.reported[0] = '\0';
	assert_int_equal(rig_open(FLASH_OPEN_READONLY), 0);
	if (flash_check(rig.pool, rig_note_problem, NULL))
		fail_msg("%s", rig.reported);
	assert_int_equal(flash_set_readonly(rig.pool, false), 0);
}

struct flash_stats rig_stats(void)
{
	struct flash_stats stats;

	flash_get_stats(rig.pool, &stats);
	return stats;
}

static void write_done(struct flash_write *write, int error)
{
	struct awaited_write *awaited = container_of(write, struct awaited_write, write);

	awaited->error = error;
	complete(&awaited->done);
}

int rig_write(u64 range, u64 block, u32 count, u32 stamp)
{
	static struct flash_write_block blocks[FLASH_WRITE_BLOCKS];
	static u32 page[PAGE_SIZE / sizeof(u32)];
	struct awaited_write awaited = { { .range = range, .blocks = blocks, .done = write_done } };

	page[0] = stamp;
	for (u32 i = 0; i < count; i++) {
		int claimed = flash_claim_block(rig.pool, range, block + i, 0);

		if (claimed < 0) {
			flash_unclaim(rig.pool, awaited.write.claimed);
			return claimed;
		}
		awaited.write.claimed += claimed;
		blocks[awaited.write.count++] = (struct flash_write_block){ block + i, (void *)page };
	}
	flash_write_submit(rig.pool, &awaited.write, 0);
	wait_for_completion(&awaited.done);
	return awaited.error;
}

s64 rig_read(u64 range, u64 block)
{
	static u32 page[PAGE_SIZE / sizeof(u32)];
	int err = flash_read_sync(rig.pool, range, block,
				  &(struct flash_read_block){ .page = (void *)page }, 1);

	return err ? err : (s64)page[0];
}

void rig_trim(u64 range, u64 block, u64 end)
{
	while (block < end) {
		struct flash_txn txn;
		u64 freed = 0;

		assert_int_equal(flash_txn_begin(rig.pool, &txn, 0), 0);
		assert_int_equal(flash_trim(&txn, range, &block, end, &freed), 0);
		flash_txn_end(&txn);
	}
}

u64 rig_address(u64 range, u64 block)
{
	struct flash_entry entry;

	assert_int_equal(flash_map_get(rig.pool, (struct flash_logical){ range, block },
				       &entry, 1), 1);
	return flash_entry_address(entry);
}

void rig_damage(u64 address)
{
	u32 member = FIELD_GET(FLASH_ADDRESS_MEMBER, address);
	struct sim_media *media = &rig.machine.disks[member].media;
	struct page page;

	sim_media_read(media, flash_address_block(address), &page);
	page.bytes[100] ^= 1;
	sim_media_write(media, flash_address_block(address), &page, true);
}
