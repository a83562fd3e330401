// SPDX-License-Identifier: GPL-2.0-only
/* Memory regions: a contigfs file behind a shared mapping, or else pinned memory. */
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>

#include "contigfs.h"
#include "objects.h"
#include "region.h"

/*
 * Rights to atomics and memory windows are accepted though nothing can use
 * them, because many programs ask for every right.
 */
#define ACCEPTED_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
			 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_MW_BIND | IB_ZERO_BASED | \
			 IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

struct verbs_mr {
	struct ib_mr ib;
	struct region *region;
	struct rkey *rkey;
};

/* A file opened read-only is mapped without VM_SHARED, so test VM_MAYSHARE. */
static bool vma_shares_contigfs(const struct vm_area_struct *vma)
{
	const struct inode *inode;

	if (!vma || !vma->vm_file || !(vma->vm_flags & VM_MAYSHARE))
		return false;

	inode = file_inode(vma->vm_file);
	return S_ISREG(inode->i_mode) && contigfs_owns_inode(inode);
}

static u64 vma_file_pos(const struct vm_area_struct *vma, unsigned long address)
{
	return ((u64)vma->vm_pgoff << PAGE_SHIFT) + (address - vma->vm_start);
}

/**
 * find_mapped_file() - find the contigfs file behind some of the caller's addresses
 * @start: the first address
 * @end: the one after the last
 * @rights: the VM_* flags that the mappings must have
 * @pos: gets the file offset of @start
 *
 * mprotect() and madvise() split a mapping, so several may make up the range.
 *
 * Return: a reference to the file; NULL unless the whole range shares one run
 * of one file's bytes; or an ERR_PTR if it does, but lacks a right.
 */
static struct file *find_mapped_file(unsigned long start, unsigned long end, vm_flags_t rights,
				     u64 *pos)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;
	bool allowed = true;

	mmap_assert_locked(current->mm);
	for (unsigned long address = start; address < end; address = vma->vm_end) {
		vma = vma_lookup(current->mm, address);
		if (!vma_shares_contigfs(vma))
			return NULL;

		if (!file) {
			file = vma->vm_file;
			*pos = vma_file_pos(vma, start);
		}
		if (file_inode(vma->vm_file) != file_inode(file) ||
		    vma_file_pos(vma, address) != *pos + (address - start))
			return NULL;
		allowed &= (vma->vm_flags & rights) == rights;
	}
	return allowed ? get_file(file) : ERR_PTR(-EACCES);
}

/* Returns the region or an ERR_PTR, and sets @pos to the region's position of @start. */
static struct region *region_for_range(struct ib_device *ibdev, u64 start, u64 length, int access,
				       u64 *pos)
{
	vm_flags_t rights = VM_READ | (ib_access_writable(access) ? VM_WRITE : 0);
	struct mem_cgroup *memcg;
	struct region *region;
	struct file *file;

	if (mmap_read_lock_killable(current->mm))
		return ERR_PTR(-EINTR);
	file = find_mapped_file(start, start + length, rights, pos);
	mmap_read_unlock(current->mm);
	if (IS_ERR(file))
		return ERR_CAST(file);

	if (!file) {
		*pos = offset_in_page(start);
		return verbs_pinned_create(ibdev, start, length, access);
	}

	memcg = get_mem_cgroup_from_mm(current->mm);
	region = contigfs_region_create(file, memcg);
	mem_cgroup_put(memcg);
	fput(file);
	return region;
}

static unsigned int rkey_access(int access)
{
	return RKEY_LOCAL_READ |
	       (access & IB_ACCESS_LOCAL_WRITE ? RKEY_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? RKEY_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? RKEY_REMOTE_WRITE : 0);
}

static int mr_open(struct verbs_mr *mr, struct ib_pd *pd, u64 start, u64 length, u64 iova,
		   int access)
{
	struct rkey_attr attr = {
		.domain = pd,
		.base = access & IB_ZERO_BASED ? 0 : iova,
		.length = length,
		.access = rkey_access(access),
	};

	mr->region = region_for_range(pd->device, start, length, access, &attr.start);
	if (IS_ERR(mr->region))
		return PTR_ERR(mr->region);

	attr.region = mr->region;
	mr->rkey = rkey_create(&attr);
	if (IS_ERR(mr->rkey)) {
		mr->region->ops->destroy(mr->region);
		return PTR_ERR(mr->rkey);
	}

	mr->ib.lkey = rkey_number(mr->rkey);
	mr->ib.rkey = mr->ib.lkey;
	return 0;
}

struct ib_mr *verbs_mr_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				COMPAT_REG_MR_PARAMETERS(struct ib_udata *udata))
{
	struct verbs_mr *mr;
	unsigned long end;
	int err;

	if (!udata || access & ~ACCEPTED_ACCESS)
		return ERR_PTR(-EOPNOTSUPP);
	if (!length || check_add_overflow(start, length, &end) || length - 1 > U64_MAX - iova)
		return ERR_PTR(-EINVAL);

	err = verbs_resource_get(pd->device, VERBS_MR);
	if (err)
		return ERR_PTR(err);

	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	err = mr ? mr_open(mr, pd, start, length, iova, access) : -ENOMEM;
	if (err) {
		kfree(mr);
		verbs_resource_put(pd->device, VERBS_MR);
		return ERR_PTR(err);
	}
	return &mr->ib;
}

int verbs_mr_deregister(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct verbs_mr *mr = container_of(ibmr, struct verbs_mr, ib);

	rkey_destroy(mr->rkey);
	mr->region->ops->destroy(mr->region);
	verbs_resource_put(ibmr->device, VERBS_MR);
	kfree(mr);
	return 0;
}
