// SPDX-License-Identifier: GPL-2.0-only
/* Reading what a drive says of itself, and of its pool. */
#include "../drive/drive.h"
#include "member.h"

static u64 generation_of(const struct flash_disk_super *super)
{
	return le64_to_cpu(super->header.generation);
}

void flash_papers_alloc(struct flash_papers *papers)
{
	papers->super = page_address(alloc_page(FLASH_GFP_TXN));
	papers->other_super = alloc_page(FLASH_GFP_TXN);
	for (u32 i = 0; i < FLASH_ROSTER_BLOCKS; i++)
		papers->roster[i] = alloc_page(FLASH_GFP_TXN);
}

void flash_papers_free(struct flash_papers *papers)
{
	__free_page(virt_to_page(papers->super));
	__free_page(papers->other_super);
	for (u32 i = 0; i < FLASH_ROSTER_BLOCKS; i++)
		__free_page(papers->roster[i]);
}

static int check_version(const struct flash_device *device, const struct flash_disk_super *super,
			 struct flash_message *why)
{
	if (le32_to_cpu(super->version) > FLASH_VERSION ||
	    le64_to_cpu(super->incompat) & ~FLASH_INCOMPAT_KNOWN)
		return flash_say(why, -EOPNOTSUPP, "%s: the pool needs a newer version of FlashNet",
				 device->name);
	if (!super->version || !flash_super_is_sane(super))
		return flash_say(why, -EUCLEAN, "%s: the superblock makes no sense", device->name);
	return 0;
}

/*
 * Reads the newest superblock below generation @limit. One that cannot be read might be the newer,
 * so only a @lenient caller goes on without it.
 */
static int read_newest(const struct flash_device *device, struct flash_papers *papers, u64 limit,
		       bool lenient, struct flash_message *why)
{
	bool room = flash_device_bytes(device) >= FLASH_HEAD_BLOCKS * FLASH_BLOCK_SIZE;
	struct flash_disk_super *super = page_address(papers->other_super);
	int result = -EINVAL, err = flash_device_check(device, why);

	if (err)
		return err;
	for (int slot = 0; slot < FLASH_SUPER_SLOTS && room; slot++) {
		err = flash_super_read(device, slot, super);
		if (err == -EIO && !lenient)
			return flash_say(why, err, "%s: the superblock cannot be read",
					 device->name);
		if (err == -EUCLEAN && !lenient)
			pr_warn("%s: one of its two superblocks is damaged\n", device->name);
		if (err || generation_of(super) >= limit) {
			if (result && err != -EINVAL)
				result = -EUCLEAN;
		} else if (result || generation_of(super) > generation_of(papers->super)) {
			memcpy(papers->super, super, FLASH_BLOCK_SIZE);
			result = 0;
		}
	}
	if (result == -EINVAL)
		return flash_say(why, result, "%s: not a contigfs device", device->name);
	if (result)
		return flash_say(why, result, "%s: both superblocks are damaged", device->name);
	return check_version(device, papers->super, why);
}

/* Leaves the newer of the intact copies in @papers. */
static int read_roster(const struct flash_device *device, struct flash_papers *papers)
{
	const struct flash_disk_roster *head = page_address(papers->roster[0]);
	const u8 *uuid = papers->super->header.uuid;
	int even = flash_roster_read_copy(device, uuid, 0, papers->roster), odd;
	u64 even_epoch = even ? 0 : le64_to_cpu(head->epoch);

	odd = flash_roster_read_copy(device, uuid, 1, papers->roster);
	if (even == -EOPNOTSUPP || odd == -EOPNOTSUPP)
		return -EOPNOTSUPP;
	if (even || (!odd && le64_to_cpu(head->epoch) > even_epoch))
		return odd;
	return flash_roster_read_copy(device, uuid, 0, papers->roster);
}

/* -EINVAL: no pool here. -EUCLEAN: a signature, but no intact superblock. */
int flash_identify(const struct flash_device *device, u64 limit, bool lenient,
		   struct flash_papers *papers, struct flash_credentials *credentials,
		   struct flash_message *why)
{
	const struct flash_disk_roster *head = page_address(papers->roster[0]);
	const struct flash_disk_super *super = papers->super;
	int err = read_newest(device, papers, limit, lenient, why);

	if (err)
		return err;
	*credentials = (struct flash_credentials){
		.slot = FIELD_GET(FLASH_ADDRESS_MEMBER, le64_to_cpu(super->header.address)),
		.generation = generation_of(super),
		.clock = le64_to_cpu(super->clock),
		.needs_roster = le64_to_cpu(super->incompat) & FLASH_INCOMPAT_ROSTER,
	};
	memcpy(credentials->uuid, super->header.uuid, FLASH_UUID_SIZE);

	/* After a crash during an upgrade, only the other drives may say that there is a roster. */
	err = read_roster(device, papers);
	if (err == -EOPNOTSUPP)
		return flash_say(why, err, "%s: the pool needs a newer version of FlashNet",
				 device->name);
	if (err && credentials->needs_roster)
		return flash_say(why, -EUCLEAN, "%s: both copies of the roster are damaged",
				 device->name);
	if (err)
		return 0;
	credentials->has_roster = true;
	credentials->id = le64_to_cpu(head->drives[credentials->slot].id);
	credentials->state = head->drives[credentials->slot].state;
	credentials->epoch = le64_to_cpu(head->epoch);
	credentials->token = le64_to_cpu(head->token);
	credentials->previous_token = le64_to_cpu(head->previous_token);
	return 0;
}

static bool shares_token(const struct flash_credentials *credentials, u64 token, u64 previous)
{
	return token && (credentials->token == token || credentials->token == previous ||
			 credentials->previous_token == token ||
			 (previous && credentials->previous_token == previous));
}

/*
 * Whether the drive's roster is the pool's, or the one that the pool had when the drive dropped
 * out. A crash can leave it one epoch ahead or behind. A drive that has been written apart is at
 * least three ahead, and so shares no token.
 */
bool flash_is_descendant(const struct flash_pool *pool, const struct flash_credentials *credentials)
{
	const struct flash_drive_record *record = &pool->drives.slots[credentials->slot].record;
	const struct flash_disk_roster *head = flash_roster_head(pool);

	return shares_token(credentials, le64_to_cpu(head->token),
			    le64_to_cpu(head->previous_token)) ||
	       (record->state != FLASH_DRIVE_CURRENT &&
		shares_token(credentials, record->token, record->previous_token));
}

static void describe_roster(const struct flash_disk_roster *head, struct flash_identity *identity)
{
	identity->number = head->drives[identity->slot].number;
	identity->copies = le32_to_cpu(head->copies);
	identity->slots = 0;
	identity->working_slots = 0;
	for (u32 slot = 0; slot < FLASH_DRIVE_SLOTS; slot++) {
		u8 state = head->drives[slot].state;

		if (state != FLASH_DRIVE_UNUSED)
			identity->slots |= BIT_ULL(slot);
		if (state != FLASH_DRIVE_UNUSED && state != FLASH_DRIVE_OUT)
			identity->working_slots |= BIT_ULL(slot);
	}
	identity->drive_count = hweight_long(identity->slots);
}

int flash_probe(const struct flash_device *device, struct flash_identity *identity,
		struct flash_message *why)
{
	struct flash_credentials credentials;
	struct flash_papers papers;
	int err;

	flash_papers_alloc(&papers);
	err = flash_identify(device, U64_MAX, true, &papers, &credentials, why);
	if (!err) {
		u32 count = le32_to_cpu(papers.super->member_count);

		*identity = (struct flash_identity){
			.number = credentials.slot + 1,
			.drive_count = count,
			.copies = 1,
			.slot = credentials.slot,
			.slots = BIT_ULL(count) - 1,
			.working_slots = BIT_ULL(count) - 1,
		};
		memcpy(identity->uuid, credentials.uuid, FLASH_UUID_SIZE);
		memcpy(identity->label, papers.super->label, FLASH_LABEL_SIZE);
		if (credentials.needs_roster) {
			identity->drive_id = credentials.id;
			identity->epoch = credentials.epoch;
			describe_roster(page_address(papers.roster[0]), identity);
		}
	}
	flash_papers_free(&papers);
	return err;
}
