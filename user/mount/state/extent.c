// SPDX-License-Identifier: GPL-2.0-only
/* Keeps extents, within a bound on their memory. */
#include "extent.h"

/* An extent that nobody has used for this long was a wrong guess. */
#define IDLE_MS		10000

static TAILQ_HEAD(, extent) by_age = TAILQ_HEAD_INITIALIZER(by_age);
static size_t total_bytes;

struct extent *extent_new(u64 offset, size_t length)
{
	struct extent *extent = must(malloc(sizeof(*extent) + length));

	*extent = (struct extent){ .refs = 1, .offset = offset, .length = length };
	TAILQ_INIT(&extent->waiters);
	total_bytes += length;
	return extent;
}

void extent_put(struct extent *extent)
{
	if (--extent->refs)
		return;
	total_bytes -= extent->length;
	free(extent);
}

void extent_drop(struct extent *extent)
{
	if (!extent->is_kept)
		return;
	extent->is_kept = false;
	LIST_REMOVE(extent, in_file);
	TAILQ_REMOVE(&by_age, extent, by_age);
	extent_put(extent);
}

void extents_drop(struct extent_list *list)
{
	struct extent *extent, *next;

	for (extent = LIST_FIRST(list); extent; extent = next) {
		next = LIST_NEXT(extent, in_file);
		extent_drop(extent);
	}
}

/* Spares those that a reader has yet to reach, or many readers would drop each other's. */
bool extents_make_room(size_t length)
{
	struct extent *extent, *next;

	for (extent = TAILQ_FIRST(&by_age); extent && total_bytes + length > READ_AHEAD_LIMIT;
	     extent = next) {
		next = TAILQ_NEXT(extent, by_age);
		if (extent->is_ready && (extent->served || extent->used_at + IDLE_MS / 10 < state.now))
			extent_drop(extent);
	}
	return total_bytes + length <= READ_AHEAD_LIMIT;
}

void extent_keep(struct extent_list *list, struct extent *extent)
{
	extent_get(extent)->is_kept = true;
	extent->used_at = state.now;
	LIST_INSERT_HEAD(list, extent, in_file);
	TAILQ_INSERT_TAIL(&by_age, extent, by_age);
	tick_within(IDLE_MS);
}

struct extent *extent_at(struct extent_list *list, u64 offset)
{
	struct extent *extent = LIST_FIRST(list);

	while (extent && (offset < extent->offset || offset >= extent_end(extent)))
		extent = LIST_NEXT(extent, in_file);
	if (extent) {
		extent->used_at = state.now;
		TAILQ_REMOVE(&by_age, extent, by_age);
		TAILQ_INSERT_TAIL(&by_age, extent, by_age);
	}
	return extent;
}

u64 extent_after(struct extent_list *list, u64 offset)
{
	const struct extent *extent;
	u64 start = U64_MAX;

	for (extent = LIST_FIRST(list); extent; extent = LIST_NEXT(extent, in_file))
		if (extent->offset > offset)
			start = min(start, extent->offset);
	return start;
}

void extents_tick(void)
{
	struct extent *extent, *next;

	for (extent = TAILQ_FIRST(&by_age); extent && extent->used_at + IDLE_MS <= state.now;
	     extent = next) {
		next = TAILQ_NEXT(extent, by_age);
		extent_drop(extent);
	}
	if (extent)
		tick_within(IDLE_MS);
}
