/* SPDX-License-Identifier: GPL-2.0-only */
/* What one directory of a destination holds, in little memory, and by name. */
#ifndef CLIENT_INVENTORY_H
#define CLIENT_INVENTORY_H

#include "copy.h"

struct holding {
	struct facts facts;
	bool claimed;		/* the source has this name too */
	char name[];
};

struct inventory {
	struct holding **holdings;
	size_t count;
};

/* Call inventory_clear() even if this fails. It does not report. */
int inventory_take(struct worker *worker, const struct side *side, const char *path,
		   struct inventory *inventory);
struct holding *inventory_find(const struct inventory *inventory, const char *name);
void inventory_clear(struct inventory *inventory);

#endif /* CLIENT_INVENTORY_H */
