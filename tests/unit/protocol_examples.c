// SPDX-License-Identifier: GPL-2.0-only
/* The codec writes and reads the very bytes that Documentation/protocol.md shows. */
#include <openssl/hmac.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "bundle.h"
#include "control.h"

#include <cmocka.h>

#define TEXT(text)	{ text, sizeof(text) - 1 }
#define ID_OF(inode)	{ 0x1122334455667788, inode, 3 }
#define ID		ID_OF(12)
#define VERIFIER	0x0102030405060708
#define CHECKSUM	0xc0ffee00

#define DETAILS(links, format, rights, facts) \
	{ 1700000000, 1700000000, 500, 500, 1000, 100, links, 0, 0, format, rights, facts }
#define FILE_ATTR(size, allocated, links, facts) \
	{ size, allocated, 7, 1700000000, 500, ID, 0644, FLASHNET_TYPE_FILE, 1, \
	  DETAILS(links, S_IFREG, 6, facts) }
#define LINK_ATTR \
	{ 1, 0, 7, 1700000000, 500, ID_OF(13), 0777, FLASHNET_TYPE_SYMLINK, 1, \
	  DETAILS(1, S_IFLNK, 7, 7) }
#define ATTR		FILE_ATTR(5000, 8192, 1, 7)
#define OPEN_FILE	{ 1, 0x9abcdef0, VERIFIER, ATTR }

/* One for each operation. A reply that describes no file of its own has OPEN_FILE. */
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
	[FLASHNET_OP_MKNODE] = { "MKNODE", { .mode = S_IFLNK, .path = TEXT("d/l"),
					     .text = TEXT("f") }, { .file.attr = LINK_ATTR } },
	[FLASHNET_OP_LINK] = { "LINK", { .path = TEXT("d/g"), .new_path = TEXT("d/f") },
			       { .file.attr = FILE_ATTR(5000, 8192, 2, 7) } },
	[FLASHNET_OP_READLINK] = { "READLINK", { .path = TEXT("d/l") },
				   { .total = 1, .checksum = CHECKSUM, .tail = TEXT("f") } },
	[FLASHNET_OP_GETXATTR] = { "GETXATTR", { .path = TEXT("d/f"), .text = TEXT("user.a") },
				   { .total = 2, .checksum = CHECKSUM, .tail = TEXT("hi") } },
	[FLASHNET_OP_SETXATTR] = { "SETXATTR", { .flags = FLASHNET_SETXATTR_CREATE,
						 .path = TEXT("d/f"), .text = TEXT("user.a"),
						 .data = TEXT("hi") },
				   { .file.attr = FILE_ATTR(5000, 8192, 1, 3) } },
	[FLASHNET_OP_STAGE] = { "STAGE", { .data = TEXT("hi") } },
	[FLASHNET_OP_STATFS] = { "STATFS", { .path = TEXT("d") },
				 { .space = { 1 << 30, 1 << 29, 1000, 900 } } },
	[FLASHNET_OP_LOCK] = { "LOCK", { .handle = 1,
					 .lock = { 4096, 8191, FLASHNET_LOCKING_EXCLUSIVE } } },
	[FLASHNET_OP_ALLOCATE] = { "ALLOCATE", { .flags = FLASHNET_ALLOCATE_KEEP_SIZE, .handle = 1,
						 .offset = 4096, .length = 100 } },
	[FLASHNET_OP_APPEND] = { "APPEND", { .handle = 1, .staged = 2, .data = TEXT("!") } },
	[FLASHNET_OP_COMMIT] = { "COMMIT", { .path = TEXT("d") } },
	[FLASHNET_OP_CHECKSUM] = { "CHECKSUM", { .handle = 1, .offset = 4096, .length = 8192,
						 .checksum = 0x12345678 },
				   { .length = 904, .checksum = CHECKSUM } },
	[FLASHNET_OP_COPY] = { "COPY", { .handle = 1, .offset = 4096, .length = 904,
					 .source_offset = 8192, .source = 2 }, { .length = 904 } },
};

/* The long forms that the page shows of operations that have a short one too. */
static const struct example long_examples[] = {
	[FLASHNET_OP_LIST] = { "long LIST", { .path = TEXT("d") },
			       { .flags = FLASHNET_BATCH_END, .cursor = 9, .count = 1 } },
	[FLASHNET_OP_STAT] = { "long STAT", { .start = ID_OF(11), .target = ID,
					      .path = TEXT("d/f") } },
	[FLASHNET_OP_OPEN] = { "long OPEN", { .flags = FLASHNET_OPEN_FETCH, .path = TEXT("d/f") },
			       { .file.attr = FILE_ATTR(2, 4096, 1, 7), .tail = TEXT("hi") } },
	[FLASHNET_OP_REOPEN] = { "long REOPEN", { .id = ID, .serial = 1, .old_handle = 5,
						  .path = TEXT("d/f") },
				 { .flags = FLASHNET_REOPENED_SAME } },
	[FLASHNET_OP_PUBLISH] = { "long PUBLISH", { .flags = FLASHNET_DEFER | FLASHNET_PUBLISH_MOVE |
							     FLASHNET_PUBLISH_CLOSE,
						    .handle = 1, .verifier = VERIFIER,
						    .path = TEXT("d/f") } },
	[FLASHNET_OP_SETATTR] = { "long SETATTR", { .flags = FLASHNET_DEFER | FLASHNET_SETATTR_SIZE |
							     FLASHNET_SETATTR_GROUP,
						    .handle = 1, .gid = 100, .size = 5000 } },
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

static bool has_form(u16 op, u16 form)
{
	const struct control_request request = { .op = op, .flags = form };

	return control_encode_request(encoded, sizeof(encoded), &request) != -EOPNOTSUPP;
}

static void no_operation_lacks_an_example(void **state)
{
	for (size_t op = 0; op < FLASHNET_FIRST_NOTICE; op++)
		if (has_form(op, 0) || has_form(op, FLASHNET_LONG))
			assert_true(op < ARRAY_SIZE(examples) && examples[op].name);
}

/* @form is FLASHNET_LONG or 0. */
static void check_examples(void (*check)(const struct example *example, u16 op, u16 form))
{
	for (size_t op = 1; op < ARRAY_SIZE(examples); op++)
		check(&examples[op], op, has_form(op, 0) ? 0 : FLASHNET_LONG);
	for (size_t op = 1; op < ARRAY_SIZE(long_examples); op++)
		if (long_examples[op].name)
			check(&long_examples[op], op, FLASHNET_LONG);
}

static void check_request(const struct example *example, u16 op, u16 form)
{
	struct control_request request = example->request;
	int length;

	request.op = op;
	request.flags |= form;
	request.tag = 42;
	length = control_encode_request(encoded, sizeof(encoded), &request);
	expect_shown(example->name, " request", length);
	assert_int_equal(control_decode_request(shown, length, &request), 0);
	assert_int_equal(control_encode_request(encoded, sizeof(encoded), &request), length);
	assert_memory_equal(encoded, shown, length);
}

static void requests(void **state)
{
	prove(FLASHNET_LABEL_CLIENT, examples[FLASHNET_OP_AUTH].request.proof);
	check_examples(check_request);
}

static void check_reply(const struct example *example, u16 op, u16 form)
{
	const struct control_entry entry = { ATTR, TEXT("f"), 9 };
	const struct control_extent extent = { 0, 5000 };
	struct control_reply reply = example->reply;
	char item[128];
	int length;

	reply.op = op;
	reply.flags |= form;
	reply.tag = 42;
	if (!reply.file.attr.type)
		reply.file = (struct control_file)OPEN_FILE;
	if (reply.count) {
		reply.tail.data = item;
		reply.tail.len = op == FLASHNET_OP_LIST ?
				 control_encode_entry(item, sizeof(item), form, &entry) :
				 control_encode_extent(item, sizeof(item), &extent);
	}
	length = control_encode_reply(encoded, sizeof(encoded), &reply);
	expect_shown(example->name, " reply", length);
	assert_int_equal(control_decode_reply(shown, length, &reply), 0);
	assert_int_equal(control_encode_reply(encoded, sizeof(encoded), &reply), length);
	assert_memory_equal(encoded, shown, length);
}

static void replies(void **state)
{
	const struct control_reply error = { FLASHNET_OP_OPEN, 0, 42, FLASHNET_ERR_NOT_FOUND };

	expect_shown("error", " reply", control_encode_reply(encoded, sizeof(encoded), &error));
	prove(FLASHNET_LABEL_SERVER, examples[FLASHNET_OP_AUTH].reply.proof);
	check_examples(check_reply);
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

static void bundle_and_answer(void **state)
{
	const struct control_request close = { FLASHNET_OP_CLOSE, .tag = 42, .handle = 1 };
	u8 request[sizeof(struct flashnet_wire_header)], *end = encoded + BUNDLE_HEADER_SIZE;
	const struct bundle_item items[] = {
		{ FLASHNET_ITEM_READ, 4096, 0x9abcdef0, 0x1234, 8192, 0x7f0000001000 },
		{ FLASHNET_ITEM_WRITE, 65536, 0x9abcdef0, 0x5678, 0, 0x7f0000100000 },
		{ FLASHNET_ITEM_SHORT_WRITE, 2, 0x9abcdef0, 0, 100, 0, (const u8 *)"hi" },
		{ FLASHNET_ITEM_SYNC, 0, 0x9abcdef0 },
		{ FLASHNET_ITEM_REQUEST, sizeof(request), .bytes = request },
	};
	struct bundle_items left;
	struct bundle_item item;
	u32 answers;

	assert_int_equal(control_encode_request(request, sizeof(request), &close), sizeof(request));
	bundle_encode_header(encoded, 3);
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		bundle_encode_item(end, &items[i]);
		end += BUNDLE_ITEM_SIZE;
		if (items[i].bytes)
			end = mempcpy(end, items[i].bytes, items[i].length);
	}
	expect_shown("bundle", "", (int)(end - encoded));
	assert_int_equal(bundle_decode_header(shown, end - encoded, &answers, &left), 0);
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		assert_int_equal(bundle_next_item(&left, &item), 0);
		assert_true(item.kind == items[i].kind && item.buffer == items[i].buffer);
	}
	assert_true(answers == 3 && !left.left);

	bundle_encode_answer(encoded, &(struct bundle_answer){ .bundles = 4, .reads = 2 });
	expect_shown("answer", "", BUNDLE_ANSWER_SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hello_and_welcome),
		cmocka_unit_test(no_operation_lacks_an_example),
		cmocka_unit_test(requests),
		cmocka_unit_test(replies),
		cmocka_unit_test(notices),
		cmocka_unit_test(bundle_and_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
