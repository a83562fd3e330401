// SPDX-License-Identifier: GPL-2.0-only
/* The Python package's own CRC32C and HMAC agree with the libraries that they stand in for. */
#include <isa-l/crc.h>
#include <openssl/hmac.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

static unsigned char data[3 * 4096];

static unsigned int library_crc(unsigned char *start, int length, unsigned int crc)
{
	return crc32_iscsi(start, length, crc);
}

static void library_hmac(int key_length, size_t length, unsigned char *result)
{
	assert_non_null(HMAC(EVP_sha256(), data + 1000, key_length, data, length, result, NULL));
}

/* From here on, the libraries' names mean the stand-ins. */
#include "../../user/python/standalone/isa-l/crc.h"
#include "../../user/python/standalone/openssl/hmac.h"

static void crcs_agree_at_every_length_and_alignment(void **state)
{
	for (int length = 0; length < sizeof(data) - 8; length++) {
		unsigned char *start = data + random() % 8;
		unsigned int seed = random() * 3, expected = library_crc(start, length, seed);

		assert_int_equal(crc32_iscsi(start, length, seed), expected);
		if (length < 300)
			assert_int_equal(standalone_crc32c_by_table(start, length, seed), expected);
	}
}

static void hmacs_agree_at_every_length_of_key_and_message(void **state)
{
	unsigned char ours[32], expected[32];

	for (int key_length = 1; key_length <= 256; key_length++)
		for (size_t length = key_length % 7; length < 140; length += 7) {
			library_hmac(key_length, length, expected);
			HMAC(EVP_sha256(), data + 1000, key_length, data, length, ours, NULL);
			assert_memory_equal(ours, expected, sizeof(ours));
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(crcs_agree_at_every_length_and_alignment),
		cmocka_unit_test(hmacs_agree_at_every_length_of_key_and_message),
	};

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = random();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
