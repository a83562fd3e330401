// SPDX-License-Identifier: GPL-2.0-only
/* put(), which returns once the blocks are placed. All but long runs go into the page cache. */
#include <linux/sched/mm.h>

#include "file_region.h"

/* The whole, adjacent blocks that @puts starts with. */
static unsigned int run_length(const struct region_put *puts, unsigned int nr)
{
	unsigned int run = 0;

	nr = min(nr, FLASH_WRITE_BLOCKS);
	while (run < nr && puts[run].len == REGION_BLOCK_SIZE &&
	       puts[run].pos == puts->pos + (u64)run * REGION_BLOCK_SIZE)
		run++;
	return run;
}

static bool suits_bulk(const struct put_batch *batch, const struct region_put *puts,
		       unsigned int nr)
{
	struct inode *inode = batch->region->inode;

	return nr >= BULK_RUN_BLOCKS && !contigfs_run_has_readers(inode, puts, nr) &&
	       contigfs_bulk_fits(inode, i_size_read(inode), put_end(puts + nr - 1), batch->grows);
}

/* Returns 1 if the run is placed, and 0 if it is for the page cache. */
static int put_bulk(struct put_batch *batch, const struct region_put *puts, unsigned int nr)
{
	struct bulk_write *bulk = contigfs_bulk_create(batch->region, nr);
	int err;

	if (!bulk)
		return 0;
	contigfs_bulk_add(bulk, puts, nr);
	contigfs_write_submit(&bulk->write, FLASH_UNMAPPED | FLASH_WAIT);
	err = contigfs_bulk_map(bulk, batch) ?: contigfs_bulk_update_cache(bulk, batch);
	kfree(bulk);
	if (err)
		return err == -ENOSPC || err == -ENOMEM || err == -ESTALE ? 0 : err;
	return 1;
}

static int put_run(struct put_batch *batch, struct region_put *puts, unsigned int nr)
{
	unsigned int run = max(run_length(puts, nr), 1U);
	int result = 0;

	if (suits_bulk(batch, puts, run))
		result = batch->flags & FLASH_NOWAIT ? -EAGAIN : put_bulk(batch, puts, run);
	if (result > 0) {
		batch->placed += run;
		return 0;
	}
	for (unsigned int i = 0; i < run && !result; i++) {
		result = contigfs_folios_put(batch, &puts[i]);
		batch->placed += !result;
	}
	return result;
}

static int put_runs(struct put_batch *batch, struct region_put *puts, unsigned int nr)
{
	int err = contigfs_put_batch_begin(batch);
	struct mem_cgroup *old_memcg;

	if (err)
		return err;
	old_memcg = set_active_memcg(batch->region->memcg);
	while (batch->placed < nr && !err)
		err = put_run(batch, puts + batch->placed, nr - batch->placed);
	set_active_memcg(old_memcg);
	contigfs_put_batch_end(batch);
	return batch->placed ?: err;
}

int contigfs_region_put(struct region *region, struct region_put *puts, unsigned int nr,
			unsigned int flags)
{
	struct file_region *self = to_file_region(region);
	struct put_batch batch = {
		.region = self,
		.flags = flags & REGION_PUT_NOWAIT ? FLASH_NOWAIT : 0,
	};
	int result;

	if (!(self->file->f_mode & FMODE_WRITE))
		return -EACCES;
	/* Throttle before placing anything, so that -EAGAIN leaves nothing half done. */
	result = contigfs_throttle_worker(self->inode->i_mapping, nr, batch.flags);
	if (result)
		return result;

	/* The file may yet shrink before the batch has its locks. */
	result = put_end(puts) > i_size_read(self->inode) ? -ERANGE : put_runs(&batch, puts, nr);
	if (likely(result != -ERANGE) || !(flags & REGION_PUT_GROW))
		return result;
	if (put_end(puts) > self->inode->i_sb->s_maxbytes)
		return -EFBIG;
	batch.grows = true;
	return put_runs(&batch, puts, nr);
}
