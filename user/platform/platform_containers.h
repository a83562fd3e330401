/* SPDX-License-Identifier: GPL-2.0-only */
/* Lists, bitmaps, hashing and sorting. */
#ifndef FLASHNET_PLATFORM_CONTAINERS_H
#define FLASHNET_PLATFORM_CONTAINERS_H

#include <stdlib.h>

#include "platform_base.h"

struct list_head {
	struct list_head *next, *prev;
};

#define LIST_HEAD_INIT(name)	{ &(name), &(name) }
#define LIST_HEAD(name)		struct list_head name = LIST_HEAD_INIT(name)

static inline void INIT_LIST_HEAD(struct list_head *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool list_empty(const struct list_head *list)
{
	return list->next == list;
}

static inline void list_link(struct list_head *left, struct list_head *right)
{
	left->next = right;
	right->prev = left;
}

static inline void list_add(struct list_head *entry, struct list_head *after)
{
	list_link(entry, after->next);
	list_link(after, entry);
}

static inline void list_add_tail(struct list_head *entry, struct list_head *before)
{
	list_add(entry, before->prev);
}

static inline void list_del(struct list_head *entry)
{
	list_link(entry->prev, entry->next);
	entry->next = NULL;
	entry->prev = NULL;
}

static inline void list_del_init(struct list_head *entry)
{
	list_del(entry);
	INIT_LIST_HEAD(entry);
}

static inline void list_move(struct list_head *entry, struct list_head *after)
{
	list_del(entry);
	list_add(entry, after);
}

static inline void list_move_tail(struct list_head *entry, struct list_head *before)
{
	list_del(entry);
	list_add_tail(entry, before);
}

static inline void list_splice_init(struct list_head *from, struct list_head *after)
{
	if (list_empty(from))
		return;
	list_link(from->prev, after->next);
	list_link(after, from->next);
	INIT_LIST_HEAD(from);
}

static inline void list_splice_tail_init(struct list_head *from, struct list_head *before)
{
	list_splice_init(from, before->prev);
}

#define list_entry(link, type, member)		container_of(link, type, member)
#define list_first_entry(list, type, member)	list_entry((list)->next, type, member)
#define list_last_entry(list, type, member)	list_entry((list)->prev, type, member)
#define list_next_entry(pos, member) \
	list_entry((pos)->member.next, typeof(*(pos)), member)
#define list_first_entry_or_null(list, type, member) \
	(list_empty(list) ? NULL : list_first_entry(list, type, member))

/* Loops end on NULL, as UBSan objects to treating the list's head as an entry. */
#define list_entry_unless(link, list, at, member) \
	((link) == (list) ? NULL : list_entry(link, typeof(*(at)), member))
#define list_for_each_entry(at, list, member)					\
	for ((at) = list_entry_unless((list)->next, list, at, member); (at);	\
	     (at) = list_entry_unless((at)->member.next, list, at, member))
#define list_for_each_entry_safe(at, ahead, list, member)				\
	for ((at) = list_entry_unless((list)->next, list, at, member);			\
	     (at) && ((ahead) = list_entry_unless((at)->member.next, list, at, member), 1);	\
	     (at) = (ahead))

typedef int (*list_cmp_func_t)(void *context, const struct list_head *a,
			       const struct list_head *b);

void list_sort(void *context, struct list_head *list, list_cmp_func_t compare);

struct hlist_node {
	struct hlist_node *next, **pprev;
};

struct llist_node {
	struct llist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

#define INIT_HLIST_HEAD(head)	((head)->first = NULL)
#define hlist_unhashed(node)	(!(node)->pprev)
#define hlist_empty(head)	(!(head)->first)

static inline void hlist_add_head(struct hlist_node *node, struct hlist_head *head)
{
	*node = (struct hlist_node){ head->first, &head->first };
	if (node->next)
		node->next->pprev = &node->next;
	head->first = node;
}

static inline void hlist_del(struct hlist_node *node)
{
	if (node->next)
		node->next->pprev = node->pprev;
	*node->pprev = node->next;
	node->pprev = NULL;
}

static inline void hlist_del_init(struct hlist_node *node)
{
	if (!hlist_unhashed(node))
		hlist_del(node);
}

#define entry_or_null(link, at, member) ((link) ? container_of(link, typeof(*(at)), member) : NULL)
#define chain_for_each_entry(at, first, member)				\
	for ((at) = entry_or_null(first, at, member); (at);		\
	     (at) = entry_or_null((at)->member.next, at, member))
#define hlist_for_each_entry(at, head, member)	chain_for_each_entry(at, (head)->first, member)

#define BITS_TO_LONGS(bits)		DIV_ROUND_UP(bits, BITS_PER_LONG)
#define DECLARE_BITMAP(name, bits)	unsigned long name[BITS_TO_LONGS(bits)]

static inline bool test_bit(unsigned long bit, const unsigned long *map)
{
	return map[bit / BITS_PER_LONG] & BIT(bit % BITS_PER_LONG);
}

static inline void set_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] |= BIT(bit % BITS_PER_LONG);
}

static inline void clear_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] &= ~BIT(bit % BITS_PER_LONG);
}

#define __set_bit		set_bit
#define __clear_bit		clear_bit

unsigned long find_next_bit(const unsigned long *map, unsigned long bits, unsigned long from);

static inline bool bitmap_full(const unsigned long *map, unsigned long bits)
{
	while (bits && test_bit(bits - 1, map))
		bits--;
	return !bits;
}

#define for_each_set_bit(bit, map, bits) \
	for ((bit) = 0; (bit) = find_next_bit(map, bits, bit), (bit) < (bits); (bit)++)

#define GOLDEN_RATIO_64	0x61c8864680b583ebULL

static inline u32 hash_64(u64 value, unsigned int bits)
{
	return value * GOLDEN_RATIO_64 >> (64 - bits);
}

typedef struct {
	u64 key[2];
} siphash_key_t;

u64 siphash(const void *data, size_t len, const siphash_key_t *key);

#endif /* FLASHNET_PLATFORM_CONTAINERS_H */
