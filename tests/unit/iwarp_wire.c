// SPDX-License-Identifier: GPL-2.0-only
/* The iWARP codec, against bytes laid out from the RFCs' diagrams. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "framing.h"

static const u8 read_header[IWARP_READ_HEADER] = {
	0x00, 0x2e, 0x41, 0x41, 0, 0, 0, 0,	/* length, DDP, RDMAP, reserved */
	0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0, 0,	/* queue, MSN, offset */
	0xa0, 0, 0, 0xa1, 1, 2, 3, 4, 5, 6, 7, 8,
	0, 1, 0, 0,
	0xb0, 0, 0, 0xb2, 8, 7, 6, 5, 4, 3, 2, 1,
};

/* RFC 5044 section 4.4, figure 5. A marker of zeros leads it, and is summed too. */
static void the_crc_matches_the_rfc(void **state)
{
	const struct iwarp_segment send = { IWARP_RDMAP_SEND, true, 24, .msn = 1 };
	const u8 header[] = { 0x00, 0x2a, 0x41, 0x43, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0 };
	const u8 crc[] = { 0x52, 0x23, 0x99, 0x83 };
	u8 fpdu[52] = {};

	assert_int_equal(iwarp_header_encode(fpdu + 4, &send), sizeof(header));
	assert_memory_equal(fpdu + 4, header, sizeof(header));
	assert_int_equal(iwarp_trailer_encode(fpdu + 48, 24, true, crc32c(~0U, fpdu, 48)), 4);
	assert_memory_equal(fpdu + 48, crc, sizeof(crc));
}

static void a_read_request_has_its_fields_in_place(void **state)
{
	struct iwarp_segment segment;
	u8 again[IWARP_MAX_HEADER];

	assert_int_equal(iwarp_header_decode(read_header, &segment), 0);
	assert_int_equal(segment.msn, 7);
	assert_int_equal(segment.read.sink_stag, 0xa00000a1);
	assert_int_equal(segment.read.sink_offset, 0x0102030405060708);
	assert_int_equal(segment.read.length, 65536);
	assert_int_equal(segment.read.source_stag, 0xb00000b2);
	assert_int_equal(segment.read.source_offset, 0x0807060504030201);
	assert_int_equal(iwarp_header_encode(again, &segment), sizeof(read_header));
	assert_memory_equal(again, read_header, sizeof(read_header));
}

static void every_bit_of_an_fpdu_is_summed(void **state)
{
	for (u16 len = 0; len < 9; len++) {
		struct iwarp_segment write = { IWARP_RDMAP_WRITE, true, len, .stag = 2 };
		size_t summed = IWARP_TAGGED_HEADER + len;
		u8 fpdu[32];
		size_t size = iwarp_fpdu_encode(fpdu, &write, "abcdefgh", true);

		assert_int_equal(size, ALIGN(summed, 4) + IWARP_CRC_SIZE);
		assert_true(iwarp_trailer_check(fpdu + summed, len, crc32c(~0U, fpdu, summed)));
		for (size_t bit = 0; bit < size * 8; bit++) {
			fpdu[bit / 8] ^= BIT(bit % 8);
			assert_false(iwarp_trailer_check(fpdu + summed, len, crc32c(~0U, fpdu, summed)));
			fpdu[bit / 8] ^= BIT(bit % 8);
		}
	}
}

/* Between them, the starting values use every entry of the table. */
static void a_blocks_crc_folds_in_without_the_block(void **state)
{
	u8 block[IWARP_CRC_BLOCK];

	for (size_t i = 0; i < sizeof(block); i++)
		block[i] = i * i >> 3;
	for (u32 crc = 0, i = 0; i < 16; i++, crc += 0x11111111)
		assert_int_equal(iwarp_crc_append_block(crc, crc32c(~0U, block, sizeof(block))),
				 crc32c(crc, block, sizeof(block)));
}

/* A buffer of the exact size lets the sanitizer see a read past its end. */
static void *exactly(const void *bytes, size_t size)
{
	void *copy = malloc(size + !size);

	assert_non_null(copy);
	return memcpy(copy, bytes, size);
}

static void a_header_is_never_read_past_its_size(void **state)
{
	u8 bytes[IWARP_MAX_HEADER];

	memcpy(bytes, read_header, sizeof(bytes));
	for (u32 prefix = 0; prefix < 64 << 12; prefix++) {
		struct iwarp_segment segment;
		size_t size;
		u8 *header;

		bytes[1] = prefix >> 12;
		bytes[2] = (prefix >> 4 & 0xc0) | (prefix >> 8 & 3);
		bytes[3] = prefix;
		size = iwarp_header_size(bytes);
		if (!size)
			continue;
		header = exactly(bytes, size);
		iwarp_header_decode(header, &segment);
		assert_int_equal(size + segment.payload_len, bytes[1] + 2);
		free(header);
	}
}

static void terminate_quotes_the_offender(void **state)
{
	const u8 control[] = { 0x01, 0x01, 0xe0, 0x00 };
	u8 fpdu[IWARP_MAX_TERMINATE_FPDU], *payload = fpdu + IWARP_UNTAGGED_HEADER;
	struct iwarp_terminate terminate;

	assert_int_equal(iwarp_terminate_encode(fpdu, IWARP_TERM_RDMAP_BOUNDS, read_header, true),
			 sizeof(fpdu));
	assert_memory_equal(payload, control, sizeof(control));
	assert_memory_equal(payload + sizeof(control), read_header, sizeof(read_header));

	for (size_t len = 0; len <= IWARP_MAX_TERMINATE_PAYLOAD; len++) {
		u8 *cut = exactly(payload, len);

		assert_int_equal(iwarp_terminate_decode(cut, len, &terminate), len < 4 ? -EPROTO : 0);
		assert_true(len < 4 || terminate.has_segment == (len >= 4 + IWARP_UNTAGGED_HEADER));
		free(cut);
	}
	assert_int_equal(terminate.segment.read.source_stag, 0xb00000b2);
	assert_int_equal(iwarp_term_errno(terminate.code), -ERANGE);
}

static void an_mpa_frame_asks_for_no_byte_beyond_itself(void **state)
{
	static const char frame[] = "MPA ID Req Frame\x50\x02\x00\x07\x80\x10\xc0\x20xyz";
	const int size = sizeof(frame) - 1;
	u8 again[IWARP_MPA_MAX_FRAME];
	struct iwarp_mpa mpa;

	for (int len = 0; len < size; len++) {
		u8 *cut = exactly(frame, len);

		assert_in_range(iwarp_mpa_decode(cut, len, false, &mpa), 1, size - len);
		free(cut);
	}
	assert_int_equal(iwarp_mpa_decode(frame, size, false, &mpa), 0);
	assert_true(mpa.crc && mpa.peer_to_peer && !mpa.markers);
	assert_int_equal(mpa.rtr, IWARP_RTR_WRITE | IWARP_RTR_READ);
	assert_int_equal(mpa.ird, 16);
	assert_int_equal(mpa.ord, 32);
	assert_int_equal(iwarp_mpa_encode(again, &mpa), size);
	assert_memory_equal(again, frame, size);

	mpa.private_len = IWARP_MPA_MAX_PRIVATE - 3;
	assert_int_equal(iwarp_mpa_encode(again, &mpa), -EMSGSIZE);
}

static void a_malformed_mpa_frame_is_refused(void **state)
{
	static const char frames[][IWARP_MPA_HEADER_SIZE + 1] = {
		"MPA ID Rep Frame\x40\x01\x00\x00",	/* a reply */
		"MPA ID Req Frame\x40\x00\x00\x00",	/* revision 0 */
		"MPA ID Req Frame\x40\x03\x00\x00",
		"MPA ID Req Frame\x40\x01\x02\x01",	/* 513 bytes of private data */
		"MPA ID Req Frame\x50\x02\x00\x03",	/* too short to be enhanced */
	};
	struct iwarp_mpa mpa;

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		assert_int_equal(iwarp_mpa_decode(frames[i], IWARP_MPA_HEADER_SIZE, false, &mpa),
				 -EPROTO);
	assert_int_equal(iwarp_mpa_decode("G", 1, false, &mpa), -EPROTO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_crc_matches_the_rfc),
		cmocka_unit_test(a_read_request_has_its_fields_in_place),
		cmocka_unit_test(every_bit_of_an_fpdu_is_summed),
		cmocka_unit_test(a_blocks_crc_folds_in_without_the_block),
		cmocka_unit_test(a_header_is_never_read_past_its_size),
		cmocka_unit_test(terminate_quotes_the_offender),
		cmocka_unit_test(an_mpa_frame_asks_for_no_byte_beyond_itself),
		cmocka_unit_test(a_malformed_mpa_frame_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
