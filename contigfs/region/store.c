// SPDX-License-Identifier: GPL-2.0-only
/* The state that the regions of one pool share. */
#include "file_region.h"

int contigfs_store_init(struct contigfs_store *store, struct super_block *sb)
{
	int err = contigfs_syncer_init(&store->syncer, sb);

	if (err)
		return err;
	store->shared.queue = alloc_workqueue("contigfs-put/%s", WQ_UNBOUND, WQ_MAX_ACTIVE,
					      sb->s_id);
	return store->shared.queue ? 0 : -ENOMEM;
}

void contigfs_store_destroy(struct contigfs_store *store)
{
	contigfs_syncer_stop(&store->syncer);
	if (store->shared.queue)
		destroy_workqueue(store->shared.queue);
}
