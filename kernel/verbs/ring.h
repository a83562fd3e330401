/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A queue in memory that the kernel shares with a program. Neither side
 * publishes an index: an entry belongs to its consumer while SIW_WQE_VALID is
 * set in it. The program can change any byte at any time, so the kernel copies
 * an entry before it checks it, and keeps its own place out of reach.
 */
#ifndef FLASHNET_VERBS_RING_H
#define FLASHNET_VERBS_RING_H

#include <rdma/ib_verbs.h>

/**
 * struct verbs_ring - the kernel's end of a shared queue
 * @entries: the shared memory
 * @entry_size: in bytes
 * @nr_entries: a power of two, because the program's counters wrap at 2^32
 * @next: counts the entries that the kernel has consumed or produced
 * @mapping: owns @entries, and keeps them for an mmap() that is under way
 */
struct verbs_ring {
	void *entries;
	u32 entry_size;
	u32 nr_entries;
	u32 next;
	struct rdma_user_mmap_entry *mapping;
};

int verbs_ring_init(struct verbs_ring *ring, struct ib_udata *udata, u32 min_entries,
		    u32 entry_size, u32 trailer_size);
void verbs_ring_destroy(struct verbs_ring *ring);
int verbs_ring_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void verbs_ring_mmap_free(struct rdma_user_mmap_entry *mapping);

/* Where the program finds the ring in its uverbs file. */
static inline u64 verbs_ring_offset(const struct verbs_ring *ring)
{
	return ring->mapping ? rdma_user_mmap_get_offset(ring->mapping) : 0;
}

static inline void *verbs_ring_peek(const struct verbs_ring *ring, u32 ahead)
{
	return ring->entries +
	       (size_t)((ring->next + ahead) & (ring->nr_entries - 1)) * ring->entry_size;
}

static inline void *verbs_ring_trailer(const struct verbs_ring *ring)
{
	return ring->entries + (size_t)ring->nr_entries * ring->entry_size;
}

bool verbs_ring_is_posted(const struct verbs_ring *ring, u32 ahead);
bool verbs_ring_take(struct verbs_ring *ring, void *copy);

#endif /* FLASHNET_VERBS_RING_H */
