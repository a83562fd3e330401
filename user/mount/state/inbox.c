// SPDX-License-Identifier: GPL-2.0-only
/* The slabs into which the kernel's requests are read. */
#include "base.h"

#define SLAB_SIZE	(4UL * INBOX_ROOM)
/* A write takes at least this much, which stands for the structures that track it. */
#define SMALLEST_KEPT	512

struct slab {
	unsigned int refs;		/* one is for being the current slab */
	size_t used;
	char bytes[] __aligned(sizeof(u64));
};

static struct slab *current_slab;
static size_t slab_count;

struct slab *slab_get(struct slab *slab)
{
	slab->refs++;
	return slab;
}

void slab_put(struct slab *slab)
{
	if (--slab->refs)
		return;
	free(slab);
	slab_count--;
}

void *inbox_room(void)
{
	if (current_slab && current_slab->refs == 1)
		current_slab->used = 0;
	if (!current_slab || SLAB_SIZE - current_slab->used < INBOX_ROOM) {
		if (current_slab)
			slab_put(current_slab);
		current_slab = must(malloc(sizeof(*current_slab) + SLAB_SIZE));
		current_slab->refs = 1;
		current_slab->used = 0;
		slab_count++;
	}
	return current_slab->bytes + current_slab->used;
}

struct slab *inbox_keep(const char *end)
{
	current_slab->used = round_up((size_t)(end - current_slab->bytes), SMALLEST_KEPT);
	return slab_get(current_slab);
}

size_t inbox_bytes(void)
{
	return slab_count * SLAB_SIZE;
}
