// SPDX-License-Identifier: GPL-2.0-only
/* Lists a directory of a destination, and finds its entries. */
#include <stddef.h>

#include "inventory.h"

static void add_holding(void *context, const char *name, const struct flashnet_stat *stat)
{
	struct inventory *inventory = context;
	size_t size = strlen(name) + 1;
	struct holding *holding = must(calloc(1, MAX(offsetof(struct holding, name) + size,
						     sizeof(*holding))));

	if (stat)
		holding->facts = facts_of(stat);
	memcpy(holding->name, name, size);
	if (powerof2(inventory->count))
		inventory->holdings = must(reallocarray(inventory->holdings, 2 * inventory->count + 1,
							sizeof(*inventory->holdings)));
	inventory->holdings[inventory->count++] = holding;
}

static int compare_with_name(const void *name, const void *holding)
{
	return strcmp(name, (*(struct holding *const *)holding)->name);
}

static int compare_holdings(const void *a, const void *b)
{
	return compare_with_name((*(struct holding *const *)a)->name, b);
}

int inventory_take(struct worker *worker, const struct side *side, const char *path,
		   struct inventory *inventory)
{
	int err = side->list(worker, path, false, add_holding, inventory);

	if (inventory->count)
		qsort(inventory->holdings, inventory->count, sizeof(*inventory->holdings),
		      compare_holdings);
	return err;
}

struct holding *inventory_find(const struct inventory *inventory, const char *name)
{
	struct holding **found = !inventory->count ? NULL :
				 bsearch(name, inventory->holdings, inventory->count,
					 sizeof(*inventory->holdings), compare_with_name);

	return found ? *found : NULL;
}

void inventory_clear(struct inventory *inventory)
{
	while (inventory->count)
		free(inventory->holdings[--inventory->count]);
	free(inventory->holdings);
	inventory->holdings = NULL;
}
