// SPDX-License-Identifier: GPL-2.0-only
/* Memory mappings. */
#include <linux/mm.h>
#include <linux/writeback.h>

#include "vfs.h"

/* Leaves the folio locked if it succeeds. */
static int dirty_mapped_folio(struct inode *inode, struct folio *folio)
{
	int err = -EFAULT;

	folio_lock(folio);
	if (folio->mapping == inode->i_mapping && folio_pos(folio) < i_size_read(inode))
		err = contigfs_folio_prepare_dirty(folio, 0);
	if (err) {
		folio_unlock(folio);
		return err;
	}
	/* The store comes later, but a query that comes first makes it fault again. */
	contigfs_change_begin(inode);
	filemap_dirty_folio(inode->i_mapping, folio);
	contigfs_change_end(inode);
	return 0;
}

static vm_fault_t contigfs_page_mkwrite(struct vm_fault *vmf)
{
	struct file *file = vmf->vma->vm_file;
	struct inode *inode = file_inode(file);
	int err;

	if (contigfs_may_modify(inode))
		return VM_FAULT_SIGBUS;

	sb_start_pagefault(inode->i_sb);
	file_update_time(file);
	filemap_invalidate_lock_shared(inode->i_mapping);
	err = dirty_mapped_folio(inode, page_folio(vmf->page));
	filemap_invalidate_unlock_shared(inode->i_mapping);
	sb_end_pagefault(inode->i_sb);
	return vmf_fs_error(err);
}

static const struct vm_operations_struct contigfs_vm_ops = {
	.fault		= filemap_fault,
	.map_pages	= filemap_map_pages,
	.page_mkwrite	= contigfs_page_mkwrite,
};

int contigfs_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	file_accessed(file);
	vma->vm_ops = &contigfs_vm_ops;
	return 0;
}
