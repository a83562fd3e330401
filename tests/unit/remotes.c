// SPDX-License-Identifier: GPL-2.0-only
/* The spellings of a remote, and what is said of all others. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "remote.h"

#define SECRET	"00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"

static struct remote parsed(const char *text)
{
	char why[REMOTE_WHY_SIZE];
	struct remote remote;

	if (remote_parse(text, &remote, why))
		fail_msg("%s: %s", text, why);
	return remote;
}

static void spellings_are_taken(void **state)
{
	static const char *const table[][3] = {
		{ "node", "node", "" },
		{ "node/", "node", "" },
		{ "node_1.example.:7//x/a/", "node_1.example.:7", "x/a/" },
		{ "node:/", "node", "" },
		{ "10.0.0.1:/x/a:b@c://d", "10.0.0.1", "x/a:b@c://d" },
		{ "[fd00::1]/x", "[fd00::1]", "x" },
		{ "[fd00::1]:/x", "[fd00::1]", "x" },
		{ "[fe80::1%eth0]:7/x", "[fe80::1%eth0]:7", "x" },
		{ "fd00::1/x", "fd00::1", "x" },
		{ "flashnet://node", "node", "" },
		{ "FlashNet://node:7/x/a%20b?#", "node:7", "x/a%20b?#" },
		{ "flashnet://[::1]:65535/x", "[::1]:65535", "x" },
	};

	for (size_t i = 0; i < sizeof(table) / sizeof(table[0]); i++) {
		struct remote remote = parsed(table[i][0]);

		assert_string_equal(remote.address, table[i][1]);
		assert_string_equal(remote.path, table[i][2]);
	}
}

static void others_are_shown_the_form(void **state)
{
	static const char *const table[] = {
		"", "/x", "//node/x", "./x", "~/x", ":/x", "node:", "node:x", "node:0/x",
		"node:65536/x", "node:4294967297/x", "node:7:/x", "node::x", "a,b/x", "a b/x",
		"a..b/x", "[fd00::1/x", "[fd00::1]x", "[]/x", "\\\\node\\x", "root@node:/x",
		"nfs://node/x", "flashnet+etcd://node/x", "flashnet://", "flashnet:///x",
		"flashnet://node:/x", ("flashnet://me:" SECRET "@node/x"), SECRET,
		("node:" SECRET "/x"), ("/" SECRET), (SECRET SECRET SECRET SECRET),
		(SECRET SECRET SECRET SECRET SECRET),
	};
	char why[REMOTE_WHY_SIZE];
	struct remote remote;

	for (size_t i = 0; i < sizeof(table) / sizeof(table[0]); i++) {
		if (remote_parse(table[i], &remote, why) != -EINVAL)
			fail_msg("'%s' was taken", table[i]);
		assert_non_null(strstr(why, REMOTE_FORM));
		assert_null(strstr(why, "00112233"));
	}
}

static void a_node_has_several_spellings(void **state)
{
	struct remote plain = parsed("node/x"), url = parsed("flashnet://NODE:20050/y");
	struct remote port = parsed("node:7/x"), host = parsed("node2/x");

	assert_true(remote_same_node(&plain, &url, NULL));
	assert_false(remote_same_node(&plain, &port, NULL));
	assert_false(remote_same_node(&plain, &host, NULL));
	assert_false(remote_same_node(&plain, &url, "rdma"));
	url = parsed("node:20051/y");
	assert_true(remote_same_node(&plain, &url, "rdma"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spellings_are_taken),
		cmocka_unit_test(others_are_shown_the_form),
		cmocka_unit_test(a_node_has_several_spellings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
