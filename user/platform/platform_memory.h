/* SPDX-License-Identifier: GPL-2.0-only */
/* Allocators. The simulator can fail any allocation that could fail in the kernel. */
#ifndef FLASHNET_PLATFORM_MEMORY_H
#define FLASHNET_PLATFORM_MEMORY_H

#include "platform_sync.h"

typedef unsigned int gfp_t;

#define __GFP_DIRECT_RECLAIM	1U
#define __GFP_ZERO		2U
#define __GFP_NOFAIL		4U
#define __GFP_NOWARN		0U
#define __GFP_NORETRY		8U
#define GFP_NOWAIT		0U
#define GFP_KERNEL		__GFP_DIRECT_RECLAIM
#define GFP_NOFS		GFP_KERNEL
#define GFP_NOIO		GFP_KERNEL

#define memalloc_nofs_save()		0U
#define memalloc_nofs_restore(flags)	((void)(flags))

/* Never fails. */
void *platform_zalloc(size_t size) __attribute__((returns_nonnull));

void *kmalloc(size_t size, gfp_t gfp);
void *kmalloc_array(size_t count, size_t size, gfp_t gfp);
void *kmemdup(const void *from, size_t size, gfp_t gfp);

#define kzalloc(size, gfp)		kmalloc(size, (gfp) | __GFP_ZERO)
#define kcalloc(count, size, gfp)	kmalloc_array(count, size, (gfp) | __GFP_ZERO)
#define kstrdup(text, gfp)		((char *)kmemdup(text, strlen(text) + 1, gfp))
#define kfree(p)			free((void *)(p))
#define kvmalloc			kmalloc
#define kvzalloc			kzalloc
#define kvcalloc			kcalloc
#define kvfree				kfree
#define bitmap_zalloc(bits, gfp)	kcalloc(BITS_TO_LONGS(bits), sizeof(long), gfp)
#define bitmap_free			kfree

/* There is one CPU. */
#define this_cpu_add(x, n)		((void)((x) += (n)))
#define this_cpu_inc(x)			this_cpu_add(x, 1)

#define PAGE_SIZE	4096UL

/* Unlike the kernel's, this struct is the page's memory itself. */
struct page {
	u8 bytes[PAGE_SIZE];
};

#define alloc_page(gfp)		((struct page *)kmalloc(PAGE_SIZE, gfp))
#define __free_page		kfree
/* Only a bio that was abandoned needs these, and a model disk never touches its pages. */
#define get_page(page)		((void)(page))
#define put_page(page)		((void)(page))
#define page_address(page)	((void *)(page))
#define virt_to_page(address)	((struct page *)(address))
#define copy_page(to, from)	((void)memcpy(to, from, PAGE_SIZE))
#define clear_page(address)	((void)memset(address, 0, PAGE_SIZE))

#define SHRINK_EMPTY	(~0UL - 1)

struct shrink_control {
	gfp_t gfp_mask;
	unsigned long nr_to_scan;
};

struct shrinker {
	unsigned long (*count_objects)(struct shrinker *shrinker, struct shrink_control *control);
	unsigned long (*scan_objects)(struct shrinker *shrinker, struct shrink_control *control);
	void *private_data;
	struct list_head link;
};

struct shrinker *shrinker_alloc(unsigned int flags, const char *name, ...);
void shrinker_register(struct shrinker *shrinker);
void shrinker_free(struct shrinker *shrinker);

/* Memory pressure: has each shrinker scan @count objects. */
void platform_shrink(unsigned long count);

#endif /* FLASHNET_PLATFORM_MEMORY_H */
