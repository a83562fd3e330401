// SPDX-License-Identifier: GPL-2.0-only
/* Decodes any bytes as a bundle, and as an answer. What is accepted must lie within those bytes. */
#include "bundle.h"
#include "fuzz.h"

/* @wire is where the item was decoded from. */
static void check_item(const struct bundle_item *item, const u8 *wire, const u8 *next)
{
	const size_t rest = offsetof(struct flashnet_wire_item, length);
	bool has_bytes = item->kind == FLASHNET_ITEM_SHORT_WRITE ||
			 item->kind == FLASHNET_ITEM_REQUEST;
	u8 again[BUNDLE_ITEM_SIZE];

	require(item->kind >= FLASHNET_ITEM_READ && item->kind <= FLASHNET_ITEM_PING);
	require(item->length <= FLASHNET_MAX_TRANSFER);
	require(item->kind != FLASHNET_ITEM_SYNC || !item->length);
	require(item->kind != FLASHNET_ITEM_REQUEST || item->length <= FLASHNET_MAX_REQUEST);
	require(has_bytes || item->buffer + item->length >= item->buffer);
	require(item->bytes == (has_bytes ? wire + BUNDLE_ITEM_SIZE : NULL));
	require(next == wire + BUNDLE_ITEM_SIZE + (has_bytes ? item->length : 0));

	bundle_encode_item(again, item);
	require(*again == *wire && !memcmp(again + rest, wire + rest, sizeof(again) - rest));
}

static void check_bundle(const u8 *data, size_t size)
{
	struct bundle_items items;
	struct bundle_item item;
	u32 answers;

	if (bundle_decode_header(data, size, &answers, &items))
		return;
	require(size <= FLASHNET_MAX_BUNDLE);
	for (const u8 *wire = items.next; !bundle_next_item(&items, &item); wire = items.next) {
		require(items.left <= size && items.next + items.left == data + size);
		check_item(&item, wire, items.next);
	}
}

static void check_answer(const u8 *data, size_t size)
{
	u8 again[BUNDLE_ANSWER_SIZE];
	struct bundle_answer answer;

	if (bundle_decode_answer(data, size, &answer))
		return;
	require(answer.message_len <= FLASHNET_MAX_REPLY);
	require(answer.message + answer.message_len == data + size);
	bundle_encode_answer(again, &answer);
	require(!memcmp(again, data, sizeof(again)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_bundle(data, size);
	check_answer(data, size);
	return 0;
}
