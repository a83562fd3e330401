// SPDX-License-Identifier: GPL-2.0-only
/* What the reshaper's tasks tell the administrator, and how they are told to stop. */
#include "copies.h"

void flash_progress_set(struct flash_pool *pool, enum flash_task task, u64 done, u64 total)
{
	spin_lock(&pool->reshaper.lock);
	pool->reshaper.progress = (struct flash_progress){
		.task = task, .done = done, .total = max(done, total)
	};
	spin_unlock(&pool->reshaper.lock);
}

int flash_reshaper_interrupted(const struct flash_pool *pool)
{
	return READ_ONCE(pool->reshaper.stopped) || flash_error(pool) ? -EINTR : 0;
}
