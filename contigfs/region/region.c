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
	contigfs_inode_let_go(self->record);
	if (self->io_cgroup)
		css_put(self->io_cgroup);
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
	.write		= contigfs_region_write,
	.sync		= contigfs_region_sync,
	.destroy	= file_region_destroy,
};

static struct cgroup_subsys_state *get_io_cgroup(struct mem_cgroup *memcg)
{
#ifdef CONFIG_CGROUP_WRITEBACK
	if (memcg)
		return cgroup_get_e_css(memcg->css.cgroup, &io_cgrp_subsys);
#endif
	return NULL;
}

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
	self->io_cgroup = get_io_cgroup(self->memcg);
	self->errors_since = filemap_sample_wb_err(inode->i_mapping);
	contigfs_region_cache_attach(self);
	return &self->region;
}
