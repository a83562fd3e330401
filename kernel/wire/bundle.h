/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The codec of bundles and answers, which carry a connection through an RDMA adapter. The
 * structures are those of flashnet_wire.h in host byte order.
 */
#ifndef FLASHNET_BUNDLE_H
#define FLASHNET_BUNDLE_H

#include "platform.h"
#include "uapi/flashnet_wire.h"

#define BUNDLE_HEADER_SIZE	sizeof(struct flashnet_wire_bundle)
#define BUNDLE_ITEM_SIZE	sizeof(struct flashnet_wire_item)
#define BUNDLE_ANSWER_SIZE	sizeof(struct flashnet_wire_answer)

struct bundle_item {
	u8 kind;		/* enum flashnet_item */
	u32 length;
	u32 rkey;
	u32 buffer_key;
	u64 offset;
	u64 buffer;
	const u8 *bytes;	/* once decoded: those that follow it in the bundle, or NULL */
};

/* The items of a bundle that are yet to be decoded. */
struct bundle_items {
	const u8 *next;
	size_t left;
};

struct bundle_answer {
	u32 bundles;
	u32 reads;
	const u8 *message;	/* once decoded: what follows it */
	size_t message_len;
};

/* Encoders write the fixed part alone. Decoders return 0, or -EPROTO. */
void bundle_encode_header(void *buf, u32 answers);
int bundle_decode_header(const void *buf, size_t len, u32 *answers, struct bundle_items *items);
void bundle_encode_item(void *buf, const struct bundle_item *item);
int bundle_next_item(struct bundle_items *items, struct bundle_item *item);
void bundle_encode_answer(void *buf, const struct bundle_answer *answer);
int bundle_decode_answer(const void *buf, size_t len, struct bundle_answer *answer);

/* Whether the other side's new @count lies between its @last one and what we have @sent. */
static inline bool bundle_count_is_valid(u32 count, u32 last, u32 sent)
{
	return count - last <= sent - last;
}

#endif /* FLASHNET_BUNDLE_H */
