/* SPDX-License-Identifier: GPL-2.0-only */
/* Arrays that grow. An array of all zeros is empty, and its user frees @items. */
#ifndef CONTIGFS_ARRAY_H
#define CONTIGFS_ARRAY_H

#include "platform.h"

#define ARRAY_OF(type)	struct { typeof(type) *items; size_t count; }
/* Evaluates to the new last item, for the caller to fill in. */
#define array_append(array) \
	(array_grow((void **)&(array)->items, (array)->count, sizeof(*(array)->items)), \
	 &(array)->items[(array)->count++])
#define array_for_each(item, array) \
	for (typeof((array)->items + 0) item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)
#define array_sort(array, compare) \
	((array)->count ? \
	 qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) : (void)0)
/* The array is sorted. Evaluates to a matching item, or NULL. */
#define array_find(array, wanted, compare) \
	((typeof(*(array)->items) *)(!(array)->count ? NULL : \
	 bsearch(wanted, (array)->items, (array)->count, sizeof(*(array)->items), compare)))

/* The array is sorted. Evaluates to the index of the first item that is not below @wanted. */
#define array_lower_bound(array, wanted, compare) \
	lower_bound(wanted, (array)->items, (array)->count, sizeof(*(array)->items), compare)

static inline size_t lower_bound(const void *wanted, const void *items, size_t count, size_t size,
				 int (*compare)(const void *left, const void *right))
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (compare(items + middle * size, wanted) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static inline void array_grow(void **items, size_t count, size_t size)
{
	if (count && !is_power_of_2(count))
		return;
	*items = reallocarray(*items, count ? 2 * count : 1, size);
	if (!*items)
		platform_panic("out of memory");
}

static inline int compare_numbers(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* For items that are, or start with, a u64. */
static inline int compare_first_u64(const void *left, const void *right)
{
	return compare_numbers(*(const u64 *)left, *(const u64 *)right);
}

#endif /* CONTIGFS_ARRAY_H */
