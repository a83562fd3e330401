// SPDX-License-Identifier: GPL-2.0-only
/* The memory behind send, receive and completion queues. */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "objects.h"

/* The provider takes one low mmap offset to mean failure, so start above it. */
#define FIRST_PAGE_OFFSET	256
static_assert(FIRST_PAGE_OFFSET * PAGE_SIZE > SIW_INVAL_UOBJ_KEY);

/* Send and receive entries start alike, which lets one consumer serve both. */
#define FLAGS_OFFSET		offsetof(struct siw_sqe, flags)
static_assert(offsetof(struct siw_rqe, flags) == FLAGS_OFFSET);

struct ring_memory {
	struct rdma_user_mmap_entry mapping;
	void *base;
};

static struct ring_memory *to_memory(struct rdma_user_mmap_entry *mapping)
{
	return container_of(mapping, struct ring_memory, mapping);
}

int verbs_ring_init(struct verbs_ring *ring, struct ib_udata *udata, u32 min_entries,
		    u32 entry_size, u32 trailer_size)
{
	struct verbs_context *context = rdma_udata_to_drv_context(udata, struct verbs_context, ib);
	u32 nr_entries = roundup_pow_of_two(max(min_entries, 1U));
	size_t size = PAGE_ALIGN((size_t)nr_entries * entry_size + trailer_size);
	struct ring_memory *memory;
	int err = -ENOMEM;

	memory = kzalloc(sizeof(*memory), GFP_KERNEL_ACCOUNT);
	if (!memory)
		return err;

	/* Unlike vmalloc_user(), this charges the program's cgroup. */
	memory->base = __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (memory->base)
		err = rdma_user_mmap_entry_insert_range(&context->ib, &memory->mapping, size,
							FIRST_PAGE_OFFSET, U32_MAX);
	if (err) {
		verbs_ring_mmap_free(&memory->mapping);
		return err;
	}

	*ring = (struct verbs_ring){
		.entries = memory->base,
		.entry_size = entry_size,
		.nr_entries = nr_entries,
		.mapping = &memory->mapping,
	};
	return 0;
}

/* Takes a zeroed ring too. Pages that are still mapped live on, held by the page tables. */
void verbs_ring_destroy(struct verbs_ring *ring)
{
	rdma_user_mmap_entry_remove(ring->mapping);
}

void verbs_ring_mmap_free(struct rdma_user_mmap_entry *mapping)
{
	struct ring_memory *memory = to_memory(mapping);

	vfree(memory->base);
	kfree(memory);
}

int verbs_ring_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *mapping = rdma_user_mmap_entry_get(context, vma);
	int err = 0;

	/* The core has checked that the area is shared, and exactly as long as the ring. */
	if (!mapping)
		return -EINVAL;

	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (size_t offset = 0; !err && offset < mapping->npages * PAGE_SIZE; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page(to_memory(mapping)->base + offset));

	rdma_user_mmap_entry_put(mapping);
	return err;
}

static u16 *entry_flags(const struct verbs_ring *ring, u32 ahead)
{
	return verbs_ring_peek(ring, ahead) + FLAGS_OFFSET;
}

bool verbs_ring_is_posted(const struct verbs_ring *ring, u32 ahead)
{
	/* Pairs with the provider's atomic store, which follows the rest of the entry. */
	return smp_load_acquire(entry_flags(ring, ahead)) & SIW_WQE_VALID;
}

/**
 * verbs_ring_take() - consume the oldest entry of a send or receive queue
 * @ring: the queue, which the caller has locked
 * @copy: gets the entry, unchecked
 *
 * The provider rings no doorbell while the entry before its new one is still
 * valid. So whoever takes an entry must come back for the next.
 *
 * Return: false if the queue is empty.
 */
bool verbs_ring_take(struct verbs_ring *ring, void *copy)
{
	if (!verbs_ring_is_posted(ring, 0))
		return false;

	memcpy(copy, verbs_ring_peek(ring, 0), ring->entry_size);
	/* Finish the copy before the program may fill the entry again. */
	smp_store_release(entry_flags(ring, 0), 0);
	/* Either the provider sees this entry free and rings, or we see its next one. */
	smp_mb();
	ring->next++;
	return true;
}
