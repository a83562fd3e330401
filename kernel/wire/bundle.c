// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Encodes and decodes bundles and answers. Every READ passes here, so it uses no layout table. */
#include "bundle.h"

static_assert(BUNDLE_ANSWER_SIZE + FLASHNET_MAX_REPLY == FLASHNET_MAX_ANSWER);
static_assert(BUNDLE_HEADER_SIZE + 2 * BUNDLE_ITEM_SIZE + FLASHNET_MAX_REQUEST <=
	      FLASHNET_MAX_BUNDLE);

void bundle_encode_header(void *buf, u32 answers)
{
	*(struct flashnet_wire_bundle *)buf = (struct flashnet_wire_bundle){
		.answers = cpu_to_be32(answers),
	};
}

int bundle_decode_header(const void *buf, size_t len, u32 *answers, struct bundle_items *items)
{
	const struct flashnet_wire_bundle *wire = buf;

	if (len < sizeof(*wire) || len > FLASHNET_MAX_BUNDLE)
		return -EPROTO;
	*answers = be32_to_cpu(wire->answers);
	items->next = (const u8 *)(wire + 1);
	items->left = len - sizeof(*wire);
	return 0;
}

void bundle_encode_item(void *buf, const struct bundle_item *item)
{
	*(struct flashnet_wire_item *)buf = (struct flashnet_wire_item){
		.kind = item->kind,
		.length = cpu_to_be32(item->length),
		.rkey = cpu_to_be32(item->rkey),
		.buffer_key = cpu_to_be32(item->buffer_key),
		.offset = cpu_to_be64(item->offset),
		.buffer = cpu_to_be64(item->buffer),
	};
}

static int take_bytes(struct bundle_items *items, struct bundle_item *item)
{
	if (item->length > items->left)
		return -EPROTO;
	item->bytes = items->next;
	items->next += item->length;
	items->left -= item->length;
	return 0;
}

int bundle_next_item(struct bundle_items *items, struct bundle_item *item)
{
	const struct flashnet_wire_item *wire = (const void *)items->next;
	u64 end;

	if (items->left < sizeof(*wire))
		return -EPROTO;
	items->next += sizeof(*wire);
	items->left -= sizeof(*wire);
	*item = (struct bundle_item){
		.kind = wire->kind,
		.length = be32_to_cpu(wire->length),
		.rkey = be32_to_cpu(wire->rkey),
		.buffer_key = be32_to_cpu(wire->buffer_key),
		.offset = be64_to_cpu(wire->offset),
		.buffer = be64_to_cpu(wire->buffer),
	};

	switch (item->kind) {
	case FLASHNET_ITEM_READ:
	case FLASHNET_ITEM_WRITE:
		return item->length > FLASHNET_MAX_TRANSFER ||
		       check_add_overflow(item->buffer, (u64)item->length, &end) ? -EPROTO : 0;
	case FLASHNET_ITEM_SYNC:
	case FLASHNET_ITEM_PING:
		return item->length ? -EPROTO : 0;
	case FLASHNET_ITEM_REQUEST:
		return item->length > FLASHNET_MAX_REQUEST ? -EPROTO : take_bytes(items, item);
	case FLASHNET_ITEM_SHORT_WRITE:
		return take_bytes(items, item);
	default:
		return -EPROTO;
	}
}

void bundle_encode_answer(void *buf, const struct bundle_answer *answer)
{
	*(struct flashnet_wire_answer *)buf = (struct flashnet_wire_answer){
		.bundles = cpu_to_be32(answer->bundles),
		.reads = cpu_to_be32(answer->reads),
	};
}

int bundle_decode_answer(const void *buf, size_t len, struct bundle_answer *answer)
{
	const struct flashnet_wire_answer *wire = buf;

	if (len < sizeof(*wire) || len > FLASHNET_MAX_ANSWER)
		return -EPROTO;
	*answer = (struct bundle_answer){
		.bundles = be32_to_cpu(wire->bundles),
		.reads = be32_to_cpu(wire->reads),
		.message = (const u8 *)(wire + 1),
		.message_len = len - sizeof(*wire),
	};
	return 0;
}
