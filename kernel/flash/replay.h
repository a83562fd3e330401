/* SPDX-License-Identifier: GPL-2.0-only */
/* The two halves of flash_replay(). fsck uses them to get past missing blocks of the journal. */
#ifndef FLASHNET_FLASH_REPLAY_H
#define FLASHNET_FLASH_REPLAY_H

#include "pool.h"

struct flash_journal_survey {
	u64 end;		/* all commits before this were finished */
	u64 gap;		/* the first position that is missing, or U64_MAX */
	bool has_later;		/* a commit began after @gap, which is therefore damage */
	bool in_doubt;		/* @gap may have been written whole, and damaged since */
};

/* Makes a replay go on past what is missing or cannot be applied. */
struct flash_salvage {
	u64 refused;		/* the first such position; start it from U64_MAX */
	void (*applied)(struct flash_salvage *salvage, const struct flash_disk_record *record);
};

int flash_journal_survey(struct flash_pool *pool, struct flash_journal_survey *survey);
/* Applies the positions up to @end. @salvage may be NULL. */
int flash_journal_apply(struct flash_pool *pool, u64 end, struct flash_salvage *salvage);

#endif /* FLASHNET_FLASH_REPLAY_H */
