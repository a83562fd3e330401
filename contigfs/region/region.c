// SPDX-License-Identifier: GPL-2.0-only
/* The life of a file region. */
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/slab.h>

#include "file_region.h"

static void file_region_destroy(struct region *region)
{
	struct file_region *self = to_file_region(region);

	cancel_work_sync(&self->prefetch);
	mem_cgroup_put(self->memcg);
	fput(self->file);
	kfree(self);
}

static const struct region_ops file_region_ops = {
	.get		= contigfs_region_get,
	.get_finish	= contigfs_region_get_finish,
	.get_again	= contigfs_region_get_again,
	.get_abort	= contigfs_region_get_abort,
	.put		= contigfs_region_put,
	.sync		= contigfs_region_sync,
	.destroy	= file_region_destroy,
};

struct region *contigfs_file_region_create(struct contigfs_store *store, struct file *file,
					   struct mem_cgroup *memcg)
{
	struct file_region *self = kzalloc(sizeof(*self), GFP_KERNEL_ACCOUNT);
	struct inode *inode = file_inode(file);

	if (!self)
		return ERR_PTR(-ENOMEM);

	self->region.ops = &file_region_ops;
	self->region.store = &store->shared;
	self->syncer = &store->syncer;
	self->file = get_file(file);
	self->inode = inode;
	self->pool = contigfs_pool(inode);
	self->range = contigfs_data_range(inode);
	self->memcg = mem_cgroup_tryget(memcg) ? memcg : NULL;
	self->errors_since = filemap_sample_wb_err(inode->i_mapping);
	contigfs_region_cache_attach(self);
	return &self->region;
}
