// SPDX-License-Identifier: GPL-2.0-only
/* Every tool takes each size that any of them takes or prints. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "output.h"
#include "size.h"

static uint64_t size_of(const char *text, uint64_t bare_unit)
{
	uint64_t size;

	if (scan_size(text, bare_unit, &size))
		fail_msg("'%s' was refused", text);
	return size;
}

static void spellings_are_taken(void **state)
{
	static const struct {
		const char *text;
		uint64_t size;
	} table[] = {
		{ "0", 0 }, { "010", 10 }, { "512B", 512 }, { "512 B", 512 }, { "0x1E", 30 },
		{ "0x10k", 16384 }, { "4k", 4096 }, { "4Ki", 4096 }, { "4kib", 4096 },
		{ "4kB", 4000 }, { "800G", 800ULL << 30 }, { "2 TB", 2000000000000 },
		{ "1.5 GiB", 3ULL << 29 }, { "1.1k", 1126 }, { "0.001MB", 1000 },
		{ "7.99999999999999999999999E", INT64_MAX }, { "9223372036854775807", INT64_MAX },
		{}
	};

	for (size_t i = 0; table[i].text; i++)
		assert_int_equal(size_of(table[i].text, 1), table[i].size);
	assert_int_equal(size_of("64", 1024), 65536);
	assert_int_equal(size_of("64B", 1024), 64);
	assert_int_equal(size_of("1M", 1024), 1 << 20);
}

static void all_else_is_refused(void **state)
{
	static const char *const malformed[] = {
		"", "k", "-1", "+1", " 1", "1 ", "1  k", "4x", "4kk", "4iB", "4KiBs", "1.5", "1.5B",
		"1.k", ".5k", "1,5k", "1e3", "0x", "0x1.8k", NULL
	};
	static const char *const large[] = {
		"8E", "16E", "9223372036854775808", "99999999999999999999", "18.5EB", NULL
	};
	uint64_t size;

	for (const char *const *text = malformed; *text; text++)
		assert_int_equal(scan_size(*text, 1, &size), -EINVAL);
	for (const char *const *text = large; *text; text++)
		assert_int_equal(scan_size(*text, 1, &size), -ERANGE);
}

static void what_is_printed_can_be_typed(void **state)
{
	char text[TEXT_SIZE];

	for (unsigned int shift = 0; shift < 62; shift++)
		assert_int_equal(size_of(format_bytes(text, (double)(3ULL << shift)), 1),
				 3ULL << shift);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spellings_are_taken),
		cmocka_unit_test(all_else_is_refused),
		cmocka_unit_test(what_is_printed_can_be_typed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
