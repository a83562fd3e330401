// SPDX-License-Identifier: GPL-2.0-only
/* Allocators that can be made to fail, and shrinkers. */
#include "platform.h"

static LIST_HEAD(shrinkers);
static struct mutex shrinkers_lock;	/* guards the list, and keeps a running shrinker alive */

void *platform_zalloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		platform_panic("out of memory");
	return memory;
}

void *kmalloc(size_t size, gfp_t gfp)
{
	void *memory;

	if (gfp & __GFP_DIRECT_RECLAIM)
		cond_resched();
	if (!(gfp & __GFP_NOFAIL) && platform_one_in(platform_chaos.fail_allocation_one_in))
		return NULL;
	memory = gfp & __GFP_ZERO ? calloc(1, size) : malloc(size);
	if (!memory && gfp & __GFP_NOFAIL)
		platform_panic("out of memory");
	return memory;
}

void *kmalloc_array(size_t count, size_t size, gfp_t gfp)
{
	return check_mul_overflow(count, size, &size) ? NULL : kmalloc(size, gfp);
}

void *kmemdup(const void *from, size_t size, gfp_t gfp)
{
	void *copy = kmalloc(size, gfp);

	return copy ? memcpy(copy, from, size) : NULL;
}

struct shrinker *shrinker_alloc(unsigned int flags, const char *name, ...)
{
	struct shrinker *shrinker = kzalloc(sizeof(*shrinker), GFP_KERNEL);

	if (shrinker)
		INIT_LIST_HEAD(&shrinker->link);
	return shrinker;
}

void shrinker_register(struct shrinker *shrinker)
{
	mutex_lock(&shrinkers_lock);
	list_add_tail(&shrinker->link, &shrinkers);
	mutex_unlock(&shrinkers_lock);
}

void shrinker_free(struct shrinker *shrinker)
{
	if (!shrinker)
		return;
	mutex_lock(&shrinkers_lock);
	list_del(&shrinker->link);
	mutex_unlock(&shrinkers_lock);
	kfree(shrinker);
}

void platform_shrink(unsigned long count)
{
	struct shrinker *shrinker;

	mutex_lock(&shrinkers_lock);
	list_for_each_entry(shrinker, &shrinkers, link) {
		struct shrink_control control = { GFP_KERNEL, count };
		unsigned long objects = shrinker->count_objects(shrinker, &control);

		if (objects && objects != SHRINK_EMPTY)
			shrinker->scan_objects(shrinker, &control);
	}
	mutex_unlock(&shrinkers_lock);
}
