// SPDX-License-Identifier: GPL-2.0-only
/* The codec writes and reads the very bytes that Documentation/protocol.md shows. */
#include <openssl/hmac.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "control.h"

#include <cmocka.h>

#define TEXT(text)	{ text, sizeof(text) - 1 }
#define ID		{ 0x1122334455667788, 12, 3 }
#define VERIFIER	0x0102030405060708
#define ATTR		{ 5000, 8192, 7, 1700000000, 500, ID, 0644, FLASHNET_TYPE_FILE, 1 }
#define OPEN_FILE	{ 1, 0x9abcdef0, VERIFIER, ATTR }

static struct example {
	const char *name;
	struct control_request request;
	struct control_reply reply;
} examples[] = {
	[FLASHNET_OP_AUTH] = { "AUTH" },
	[FLASHNET_OP_LIST] = { "LIST", { .path = TEXT("d") },
			       { .flags = FLASHNET_BATCH_END, .cursor = 9, .count = 1 } },
	[FLASHNET_OP_STAT] = { "STAT", { .path = TEXT("d/f") } },
	[FLASHNET_OP_OPEN] = { "OPEN", { .flags = FLASHNET_OPEN_WRITE, .path = TEXT("d/f") } },
	[FLASHNET_OP_CREATE] = { "CREATE", { .flags = FLASHNET_CREATE_TEMPORARY, .size = 5000,
					     .mode = 0644, .path = TEXT("d/f") } },
	[FLASHNET_OP_REOPEN] = { "REOPEN", { .id = ID, .path = TEXT("d/f") } },
	[FLASHNET_OP_MKDIR] = { "MKDIR", { .mode = 0755, .path = TEXT("d/e") } },
	[FLASHNET_OP_RESIZE] = { "RESIZE", { .flags = FLASHNET_RESIZE_GROW, .handle = 1,
					     .size = 5000 } },
	[FLASHNET_OP_RENAME] = { "RENAME", { .path = TEXT("d/f"), .new_path = TEXT("d/g") } },
	[FLASHNET_OP_REMOVE] = { "REMOVE", { .flags = FLASHNET_REMOVE_DIRECTORY,
					     .path = TEXT("d/e") } },
	[FLASHNET_OP_SYNC] = { "SYNC", { .handle = 1 } },
	[FLASHNET_OP_CLOSE] = { "CLOSE", { .handle = 1 } },
	[FLASHNET_OP_EXTENTS] = { "EXTENTS", { .handle = 1 },
				  { .flags = FLASHNET_BATCH_END, .cursor = 5000, .count = 1 } },
	[FLASHNET_OP_PUBLISH] = { "PUBLISH", { .flags = FLASHNET_PUBLISH_MTIME, .handle = 1,
					       .verifier = VERIFIER, .mtime_sec = 1700000000,
					       .mtime_nsec = 500, .path = TEXT("d/f") } },
	[FLASHNET_OP_RECOVER] = { "RECOVER", { .serial = 1 },
				  { .outcome = { FLASHNET_FAILED_READ, FLASHNET_ERR_IO, 0x9abcdef0,
						 4096, 2, 1 } } },
	[FLASHNET_OP_PUNCH] = { "PUNCH", { .handle = 1, .offset = 4096, .length = 100 } },
	[FLASHNET_OP_SETATTR] = { "SETATTR", { .flags = FLASHNET_SETATTR_MODE, .mode = 0644,
					       .path = TEXT("d/f") } },
	[FLASHNET_OP_LINGER] = { "LINGER", { .linger_ms = 90000 }, { .linger_ms = 90000 } },
};

static u8 encoded[FLASHNET_MAX_REPLY], shown[FLASHNET_MAX_REPLY];

/* Reads the page's example into @shown, and compares the @length bytes of @encoded with it. */
static void expect_shown(const char *name, const char *suffix, int length)
{
	FILE *page = fopen("Documentation/protocol.md", "re");
	char line[256], heading[64];
	int count = 0;

	assert_non_null(page);
	snprintf(heading, sizeof(heading), "```hex %s%s\n", name, suffix);
	while (fgets(line, sizeof(line), page) && strcmp(line, heading) != 0)
		;
	while (fgets(line, sizeof(line), page) && *line != '`') {
		const char *at = line;

		for (int used; sscanf(at, " %2hhx%n", &shown[count], &used) == 1; at += used)
			count++;
	}
	fclose(page);
	if (length != count || memcmp(encoded, shown, count) != 0)
		fail_msg("the example '%s%s' is not what the codec writes", name, suffix);
}

static void count_up(u8 *nonce, u8 first)
{
	for (int i = 0; i < FLASHNET_NONCE_SIZE; i++)
		nonce[i] = first + i;
}

static void prove(const char *label, u8 *proof)
{
	u8 challenge[CONTROL_CHALLENGE_SIZE], *client_nonce = examples[FLASHNET_OP_AUTH].request.nonce;
	u8 server_nonce[FLASHNET_NONCE_SIZE];

	count_up(server_nonce, 0);
	count_up(client_nonce, FLASHNET_NONCE_SIZE);
	control_challenge(challenge, label, server_nonce, client_nonce);
	HMAC(EVP_sha256(), "0123456789abcdef", 16, challenge, sizeof(challenge), proof, NULL);
}

static void hello_and_welcome(void **state)
{
	struct control_hello hello = { .version = 1, .serial = 1, .path = TEXT("model.bin") };
	struct control_welcome welcome = { 1, 32, .max_handles = 4096, .file = OPEN_FILE };

	memset(hello.session, 0xaa, sizeof(hello.session));
	expect_shown("hello", "", control_encode_hello(encoded, sizeof(encoded), &hello));
	count_up(welcome.nonce, 0);
	expect_shown("welcome", "", control_encode_welcome(encoded, sizeof(encoded), &welcome));
}

static void requests(void **state)
{
	struct control_request request = { .op = ARRAY_SIZE(examples) };

	/* No operation lacks an example. */
	assert_int_equal(control_encode_request(encoded, sizeof(encoded), &request), -EOPNOTSUPP);
	prove(FLASHNET_LABEL_CLIENT, examples[FLASHNET_OP_AUTH].request.proof);
	for (size_t op = 1; op < ARRAY_SIZE(examples); op++) {
		int length;

		request = examples[op].request;
		request.op = op;
		request.tag = 42;
		length = control_encode_request(encoded, sizeof(encoded), &request);
		expect_shown(examples[op].name, " request", length);
		assert_int_equal(control_decode_request(shown, length, &request), 0);
		assert_int_equal(control_encode_request(encoded, sizeof(encoded), &request), length);
		assert_memory_equal(encoded, shown, length);
	}
}

static void replies(void **state)
{
	struct control_reply reply = { FLASHNET_OP_OPEN, 0, 42, FLASHNET_ERR_NOT_FOUND };
	const struct control_entry entry = { ATTR, TEXT("f") };
	const struct control_extent extent = { 0, 5000 };
	char tail[128];

	expect_shown("error", " reply", control_encode_reply(encoded, sizeof(encoded), &reply));
	prove(FLASHNET_LABEL_SERVER, examples[FLASHNET_OP_AUTH].reply.proof);
	for (size_t op = 1; op < ARRAY_SIZE(examples); op++) {
		int length;

		reply = examples[op].reply;
		reply.op = op;
		reply.tag = 42;
		reply.file = (struct control_file)OPEN_FILE;
		reply.tail.data = tail;
		reply.tail.len = op == FLASHNET_OP_LIST ?
				 control_encode_entry(tail, sizeof(tail), &entry) :
				 control_encode_extent(tail, sizeof(tail), &extent);
		length = control_encode_reply(encoded, sizeof(encoded), &reply);
		expect_shown(examples[op].name, " reply", length);
		assert_int_equal(control_decode_reply(shown, length, &reply), 0);
		assert_int_equal(control_encode_reply(encoded, sizeof(encoded), &reply), length);
		assert_memory_equal(encoded, shown, length);
	}
}

static void notices(void **state)
{
	struct control_notice notice = { FLASHNET_NOTICE_SHORT_READ, 2, 0x9abcdef0, 4096, 5000 };
	int length = control_encode_notice(encoded, sizeof(encoded), &notice);

	expect_shown("SHORT_READ", " notice", length);
	assert_int_equal(control_decode_notice(shown, length - 1, &notice), -EPROTO);
	assert_int_equal(control_decode_notice(shown, length, &notice), 0);
	assert_int_equal(control_encode_notice(encoded, sizeof(encoded), &notice), length);
	assert_memory_equal(encoded, shown, length);

	shown[1] = 0x7f;
	assert_int_equal(control_decode_notice(shown, length, &notice), 0);
	assert_int_equal(notice.op, 0x807f);
	shown[0] = 0;
	assert_int_equal(control_decode_notice(shown, length, &notice), -ENOMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hello_and_welcome),
		cmocka_unit_test(requests),
		cmocka_unit_test(replies),
		cmocka_unit_test(notices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
