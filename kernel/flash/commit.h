/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How changes become durable, in three steps of growing size.
 *
 * A transaction changes the map in memory, and adds a record of each change to the running commit.
 * A commit makes a group of transactions durable: it writes their metadata blocks, flushes the
 * drives, and appends their records to the journal, a ring of blocks. A checkpoint writes the
 * map's dirty nodes, the summaries, the segment table and then new superblocks, after which a
 * recovery no longer needs the records before it.
 *
 * Both freeze what they are to write under txn_lock, and do all their IO without it. Transactions
 * go on during a commit, and both go on during a checkpoint. Changes that would outrun a checkpoint
 * are slowed to its pace, so that none has to wait for all of it.
 *
 * GC builds on this header, so nothing that is declared here may call GC or wait for it.
 */
#ifndef FLASHNET_FLASH_COMMIT_H
#define FLASHNET_FLASH_COMMIT_H

#include "log/log.h"

/* journal.c */

u64 flash_journal_address(const struct flash_pool *pool, u64 position);
bool flash_journal_is_filling(const struct flash_pool *pool);
bool flash_journal_has_room(const struct flash_pool *pool);
void flash_journal_add(struct flash_pool *pool, enum flash_record_type type,
		       struct flash_logical logical, const struct flash_entry *entries, u32 count);
u32 flash_journal_take(struct flash_pool *pool, struct list_head *blocks);
int flash_journal_write(struct flash_pool *pool, struct list_head *blocks, u32 count);
void flash_journal_free(struct flash_pool *pool, struct list_head *blocks);
void flash_journal_destroy(struct flash_pool *pool);

/* change.c; all under txn_lock */

int flash_change_set(struct flash_pool *pool, struct flash_logical logical,
		     struct flash_entry entry);
void flash_change_replace(struct flash_pool *pool, struct flash_logical logical,
			  struct flash_entry old, struct flash_entry entry);
void flash_change_replace_run(struct flash_pool *pool, struct flash_logical logical,
			      const struct flash_entry *old, const struct flash_entry *entries,
			      u32 count);
void flash_change_write_off(struct flash_pool *pool, struct flash_segment *segment, u32 count);
int flash_change_trim(struct flash_pool *pool, struct flash_fetch *fetch, u64 range, u64 *block,
		      u64 end, u64 *count);
int flash_change_reserve(struct flash_pool *pool, struct flash_fetch *fetch, u64 range, u64 *block,
			 u64 end, u64 *count, bool claim);

/* txn.c */

int flash_txn_enter(struct flash_pool *pool, struct flash_txn *txn);
bool flash_txn_is_full(const struct flash_pool *pool);

/* commit.c */

struct flash_closed_commit {
	u64 sequence;
	unsigned long drives;		/* that must be flushed before its journal blocks */
	struct list_head metas;
	struct list_head blocks;	/* of the journal */
	u32 count;
	struct list_head emptied;	/* segments */
	int error;
};

void flash_commit_init(struct flash_pool *pool);
void flash_commit_close(struct flash_pool *pool, struct flash_closed_commit *commit);
int flash_commit_write(struct flash_pool *pool, struct flash_closed_commit *commit);
void flash_commit_resume(struct flash_pool *pool);
u64 flash_commit_request(struct flash_pool *pool);
void flash_commit_soon(struct flash_pool *pool);
void flash_commit_vouch(struct flash_pool *pool);
void flash_commit_quiesce(struct flash_pool *pool);
bool flash_checkpoint_is_due(const struct flash_pool *pool);
void flash_checkpoint_request(struct flash_pool *pool);

/* checkpoint.c */

void flash_checkpoint_init(struct flash_pool *pool);
void flash_checkpoint_pace(struct flash_pool *pool, enum flash_rank rank);
int flash_checkpoint(struct flash_pool *pool, u32 super_flags);

#endif /* FLASHNET_FLASH_COMMIT_H */
