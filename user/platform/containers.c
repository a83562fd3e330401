// SPDX-License-Identifier: GPL-2.0-only
/* The list, bitmap and hash functions that are too long to be inline. */
#include "platform.h"

void list_sort(void *context, struct list_head *list, list_cmp_func_t compare)
{
	struct list_head *at;
	LIST_HEAD(front);

	if (list->next == list->prev)
		return;

	for (at = list->prev; at != list->next->prev && at != list->next; at = at->prev)
		list_move_tail(list->next, &front);
	list_sort(context, &front, compare);
	list_sort(context, list, compare);

	at = list->next;
	while (!list_empty(&front)) {
		if (at != list && compare(context, front.next, at) > 0)
			at = at->next;
		else
			list_move_tail(front.next, at);
	}
}

unsigned long find_next_bit(const unsigned long *map, unsigned long bits, unsigned long from)
{
	for (; from < bits; from = round_down(from, BITS_PER_LONG) + BITS_PER_LONG) {
		unsigned long rest = map[from / BITS_PER_LONG] >> (from % BITS_PER_LONG);

		if (rest)
			return min(from + __ffs(rest), bits);
	}
	return bits;
}

static void sip_half_round(u64 *a, u64 *b, u64 *c, u64 *d, unsigned int s, unsigned int t)
{
	*a += *b;
	*c += *d;
	*b = rol64(*b, s) ^ *a;
	*d = rol64(*d, t) ^ *c;
	*a = rol64(*a, 32);
}

static void sip_rounds(u64 v[4], unsigned int rounds)
{
	while (rounds--) {
		sip_half_round(&v[0], &v[1], &v[2], &v[3], 13, 16);
		sip_half_round(&v[2], &v[1], &v[0], &v[3], 17, 21);
	}
}

/* SipHash-2-4. Directories are ordered by it, so it must agree with the kernel's. */
u64 siphash(const void *data, size_t len, const siphash_key_t *key)
{
	static const char constants[] = "somepseudorandomlygeneratedbytes";
	u64 v[4];

	for (size_t i = 0; i < 4; i++)
		v[i] = get_unaligned_be64(&constants[8 * i]) ^ key->key[i % 2];

	for (size_t at = 0; at <= len; at += 8) {
		u8 bytes[8] = { [7] = len };
		u64 word;

		memcpy(bytes, data + at, min(len - at, sizeof(bytes)));
		word = get_unaligned_le64(bytes);
		v[3] ^= word;
		sip_rounds(v, 2);
		v[0] ^= word;
	}
	v[2] ^= 0xff;
	sip_rounds(v, 4);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}
