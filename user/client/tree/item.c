// SPDX-License-Identifier: GPL-2.0-only
/* One file of a tree. An item keeps only its own name, so depth costs no memory. */
#include <stddef.h>

#include "tree.h"

#define COMPARE(a, b)	(((a) > (b)) - ((a) < (b)))

static uint8_t count_zeros(uint32_t nsec)
{
	uint8_t zeros = 0;

	for (; zeros < NSEC_DIGITS && nsec % 10 == 0; nsec /= 10)
		zeros++;
	return zeros;
}

struct facts facts_of(const struct flashnet_stat *stat)
{
	/* A node of release 1.0 tells only the kind. */
	static const mode_t formats[] = {
		[FLASHNET_FILE] = S_IFREG,
		[FLASHNET_DIRECTORY] = S_IFDIR,
		[FLASHNET_SYMLINK] = S_IFLNK,
	};
	mode_t format = stat->kind < FLASHNET_SPECIAL ? formats[stat->kind] : stat->format & S_IFMT;

	if (stat->kind == FLASHNET_SPECIAL && (S_ISREG(format) || S_ISDIR(format) || S_ISLNK(format)))
		format = 0;
	return (struct facts){
		.size = stat->size,
		.volume = stat->volume,
		.inode = stat->inode,
		.mtime_sec = stat->mtime_sec,
		.mtime_nsec = stat->mtime_nsec,
		.generation = stat->generation,
		.mode = format | (stat->mode & ALLPERMS),
		.linked = stat->links > 1 && !S_ISDIR(format),
		.sparse = stat->allocated < stat->size,
		.ctime_zeros = count_zeros(stat->ctime.nsec),
	};
}

int compare_ids(const struct facts *a, const struct facts *b)
{
	return COMPARE(a->inode, b->inode) ?: COMPARE(a->volume, b->volume) ?:
	       COMPARE(a->generation, b->generation);
}

struct item *item_new(struct item *parent, const char *name, struct facts facts)
{
	size_t size = strlen(name) + 1;
	struct item *item = must(calloc(1, MAX(offsetof(struct item, name) + size, sizeof(*item))));

	item->parent = parent;
	item->facts = facts;
	memcpy(item->name, name, size);
	return item;
}

/* Either path may be NULL. */
struct item *item_new_operand(const char *source, const char *destination,
			      const struct flashnet_stat *stat)
{
	struct item *item = item_new(NULL, "", facts_of(stat));

	item_extra(item)->source = source ? must(strdup(source)) : NULL;
	item->extra->destination = destination ? must(strdup(destination)) : NULL;
	return item;
}

struct extra *item_extra(struct item *item)
{
	if (!item->extra)
		item->extra = must(calloc(1, sizeof(*item->extra)));
	return item->extra;
}

/* Appends the names from below @top down to @item. */
static char *build_path(const char *start, const struct item *top, const struct item *item)
{
	char *below, *at, *path;
	size_t length = 0;

	for (const struct item *step = item; step != top; step = step->parent)
		length += 1 + strlen(step->name);
	below = must(calloc(length + 2, 1));
	for (at = below + length; item != top; item = item->parent) {
		at -= strlen(item->name);
		memcpy(at, item->name, strlen(item->name));
		*--at = '/';
	}
	path = path_join(start, below + 1);
	free(below);
	return path;
}

static const struct item *operand_of(const struct item *item)
{
	while (item->parent)
		item = item->parent;
	return item;
}

/* NULL for standard input. */
char *item_source(const struct item *item)
{
	const struct item *top = item;

	while (top->parent && !(top->extra && top->extra->source))
		top = top->parent;
	return top->extra->source ? build_path(top->extra->source, top, item) : NULL;
}

char *item_destination(const struct item *item)
{
	const struct item *top = operand_of(item);

	return build_path(top->extra->destination, top, item);
}

/* From its operand, for which it is empty. */
char *item_relative(const struct item *item)
{
	return build_path("", operand_of(item), item);
}

void item_free(struct item *item)
{
	if (item->extra) {
		free(item->extra->source);
		free(item->extra->destination);
		free(item->extra->target);
	}
	free(item->extra);
	free(item);
}
