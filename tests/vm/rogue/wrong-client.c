// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: wrong-client OWN_IP NODE_IP PATH ROLE...
 *
 * Breaks the rules of a node's RDMA listener, and checks what the node does about it. PATH is a
 * writable file of PREY_SIZE bytes, all of which are PREY_BYTE. No role may change that, so each
 * WRITE that is right has those very bytes.
 */
#include <stdio.h>
#include <unistd.h>

#include "client.h"

#define PREY_SIZE	(2 * SZ_1M)
#define PREY_BYTE	'x'
#define BLOCK		SZ_4K
#define NOISE_ROUNDS	40

static struct client *connect_writer(void)
{
	struct client *client = client_connect(0);

	memset(client->pair.memory->data, PREY_BYTE, PAIR_DATA);
	return client;
}

static void expect_end(struct client *client, enum flashnet_failed failed,
		       enum flashnet_status status)
{
	struct control_outcome outcome;

	client_send(client);
	outcome = client_recover(client);
	if (outcome.failed != failed || outcome.status != status)
		errx(1, "the outcome is %u with status %u, not %u with %u", outcome.failed,
		     outcome.status, failed, status);
}

static enum flashnet_failed failure_of(enum flashnet_item kind)
{
	return kind == FLASHNET_ITEM_READ || kind == FLASHNET_ITEM_SYNC ? FLASHNET_FAILED_READ :
									  FLASHNET_FAILED_WRITE;
}

/* The pair's data is zeros, so a WRITE that got through would show in the file. */
static void keys(void)
{
	struct client *other = client_connect(0), *client;

	for (int kind = FLASHNET_ITEM_READ; kind <= FLASHNET_ITEM_SYNC; kind++) {
		u32 length = kind == FLASHNET_ITEM_SYNC ? 0 : BLOCK;

		for (int way = 0; way < 3; way++) {
			struct bundle_item item;

			client = client_connect(0);
			item = client_item(client, kind, 0, length);
			/* Another connection's, the sync rkey, and one that is not issued. */
			item.rkey = way ? item.rkey + way : other->welcome.file.rkey;
			client_add(client, item);
			client_add(client, client_item(client, FLASHNET_ITEM_SHORT_WRITE, 0, 1));
			expect_end(client, failure_of(kind), FLASHNET_ERR_STALE);
		}
		if (!length)
			continue;
		client = client_connect(0);
		client_add(client, client_item(client, kind, U64_MAX - 1, length));
		expect_end(client, failure_of(kind), FLASHNET_ERR_TOO_BIG);
		if (kind == FLASHNET_ITEM_READ)
			continue;
		client = client_connect(READ_ONLY);
		client_add(client, client_item(client, kind, 0, length));
		expect_end(client, FLASHNET_FAILED_WRITE, FLASHNET_ERR_ACCESS);

		/* No WRITE may be placed after one that has failed. */
		client = client_connect(0);
		client_add(client, client_item(client, kind, PREY_SIZE, length));
		client_add(client, client_item(client, kind, 0, length));
		expect_end(client, FLASHNET_FAILED_WRITE, FLASHNET_ERR_TOO_BIG);
	}
	client_free(other);
}

static void lengths(void)
{
	static const struct bundle_item items[] = {
		{ 0 },
		{ FLASHNET_ITEM_PING + 1 },
		{ FLASHNET_ITEM_READ, FLASHNET_MAX_TRANSFER + 1 },
		{ FLASHNET_ITEM_WRITE, U32_MAX },
		{ FLASHNET_ITEM_READ, BLOCK, .buffer = U64_MAX },
		{ FLASHNET_ITEM_SYNC, 1 },
		{ FLASHNET_ITEM_SHORT_WRITE, 1 },
		{ FLASHNET_ITEM_REQUEST, U32_MAX },
	};
	struct client *client;

	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		client = client_connect(0);
		client_add(client, items[i]);
		expect_end(client, FLASHNET_FAILED_NOTHING, FLASHNET_ERR_MALFORMED);
	}
	for (size_t filled = 0; filled < BUNDLE_HEADER_SIZE + BUNDLE_ITEM_SIZE; filled += 13) {
		client = client_connect(0);
		client->filled = filled;
		expect_end(client, FLASHNET_FAILED_NOTHING, FLASHNET_ERR_MALFORMED);
	}
	client = client_connect(0);
	client->answers = 1;
	expect_end(client, FLASHNET_FAILED_NOTHING, FLASHNET_ERR_MALFORMED);
	/* This one the adapter refuses. */
	client = client_connect(0);
	client->filled = FLASHNET_MAX_BUNDLE + 1;
	expect_end(client, FLASHNET_FAILED_NOTHING, FLASHNET_OK);
}

static struct ibv_mr *register_data(struct client *client, size_t length, unsigned int access)
{
	struct pair *pair = &client->pair;
	struct ibv_mr *mr = ibv_reg_mr(pair->id->pd, pair->memory->data, length, access);

	check(mr);
	return mr;
}

/* A pull that fails must leave nothing of the node's own pages in the file. */
static void buffers(void)
{
	for (int kind = FLASHNET_ITEM_READ; kind <= FLASHNET_ITEM_WRITE; kind++) {
		for (int way = 0; way < 3; way++) {
			struct client *client = connect_writer();
			struct bundle_item item = client_item(client, kind, 100, SZ_1M);
			struct ibv_mr *mr = register_data(client, way == 1 ? SZ_512K : SZ_1M,
							  way == 2 ? 0 : ALL_ACCESS);

			item.buffer_key = way ? mr->rkey : mr->rkey ^ 0x5500;
			client_add(client, item);
			client_send(client);
			pair_await_end(&client->pair);
			ibv_dereg_mr(mr);
			client_free(client);
		}
	}
}

static void revoked(void)
{
	for (int round = 0; round < 6; round++) {
		struct client *client = connect_writer();
		int kind = round % 2 ? FLASHNET_ITEM_WRITE : FLASHNET_ITEM_READ;
		struct bundle_item item = client_item(client, kind, 0, SZ_1M);
		struct ibv_mr *mr = register_data(client, SZ_1M, ALL_ACCESS);

		item.buffer_key = mr->rkey;
		for (int i = 0; i < 8; i++)
			client_add(client, item);
		client_send(client);
		usleep(round * 5000);
		check(!ibv_dereg_mr(mr));
		client_add(client, item);
		client_send(client);
		pair_await_end(&client->pair);
		client_free(client);
	}
}

/* The node has to end these by itself, so the test lowers peer_timeout. */
static void deaf(void)
{
	struct client *clients[8];

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		clients[i] = client_connect(NO_RECEIVES);
		for (int read = 0; read < FLASHNET_READ_WINDOW; read++)
			client_add(clients[i], client_item(clients[i], FLASHNET_ITEM_READ, 0,
							   read ? SZ_1M : 0));
		client_send(clients[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		pair_await_end(&clients[i]->pair);
		client_free(clients[i]);
	}
}

/* Uses up the node's answers, and never says that it has taken them. */
static struct client *connect_and_silence(void)
{
	struct client *client = client_connect(0);

	for (int i = 0; i < FLASHNET_ANSWER_WINDOW; i++) {
		client_add(client, client_item(client, FLASHNET_ITEM_READ, 0, 0));
		client_send(client);
		check(client_await_answer(client, -1));
		client->answers = 0;
	}
	return client;
}

/* The notice of the first READ cannot be sent, and the pages of the others wait behind it. */
static void mute(void)
{
	struct client *client = connect_and_silence();

	for (int read = 0; read < 4; read++)
		client_add(client, client_item(client, FLASHNET_ITEM_READ, read ? 0 : PREY_SIZE,
					       SZ_1M));
	expect_end(client, FLASHNET_FAILED_NOTHING, FLASHNET_OK);
}

static void floods(void)
{
	const struct control_request stat = { FLASHNET_OP_STAT, .path = { "none", 4 } };
	struct client *client = client_connect(0);

	for (int i = 0; i <= FLASHNET_READ_WINDOW; i++)
		client_add(client, client_item(client, FLASHNET_ITEM_READ, 0, BLOCK));
	expect_end(client, FLASHNET_FAILED_NOTHING, FLASHNET_ERR_IO);

	client = connect_and_silence();
	for (int i = 0; i <= FLASHNET_MAX_CREDITS; i++)
		client_add_request(client, &stat);
	expect_end(client, FLASHNET_FAILED_NOTHING, FLASHNET_ERR_IO);

	client = connect_and_silence();
	for (int i = 0; i < FLASHNET_BUNDLE_WINDOW; i++) {
		client_add(client, client_item(client, FLASHNET_ITEM_READ, 0, 1));
		client_send(client);
	}
	check(!client_await_answer(client, 200) && !client->pair.ended);
	client_add(client, client_item(client, FLASHNET_ITEM_READ, 0, 1));
	expect_end(client, FLASHNET_FAILED_NOTHING, FLASHNET_ERR_IO);
}

/* None of the node's memory is open to a client, whatever key it guesses. */
static void grabs(void)
{
	for (int round = 0; round < 8; round++) {
		struct client *client = client_connect(0);
		u32 key = round < 2 ? client->welcome.file.rkey :
				      client->pair.mr->rkey + ((round / 2 - 2) * 0x100);

		pair_move(&client->pair, round % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 0, key,
			  BLOCK);
		pair_await_end(&client->pair);
		check(!memchr_inv(client->pair.memory->data, 0, BLOCK));
		client_free(client);
	}
}

static void expect_refusal(unsigned int manner, enum flashnet_status status)
{
	struct client *client = client_try(manner);

	check(client->pair.ended && client->welcome.status == status);
	client_free(client);
}

static void handshakes(void)
{
	expect_refusal(NO_MAGIC, FLASHNET_ERR_MALFORMED);
	expect_refusal(NO_BUNDLES_FLAG, FLASHNET_ERR_TRANSPORT);
	expect_refusal(NO_READ_DEPTH, FLASHNET_ERR_IO);
	for (int round = 0; round < 10; round++) {
		struct client *client = client_try(HANGS_UP);

		usleep(round * 3000);
		client_free(client);
	}
}

static struct bundle_item random_item(const struct client *client)
{
	int kind = FLASHNET_ITEM_READ + (int)(random() % 4);
	u32 most = kind == FLASHNET_ITEM_SHORT_WRITE ? 1500 : SZ_1M >> random() % 12;
	u32 length = kind == FLASHNET_ITEM_SYNC ? 0 : random() % most;
	u64 offset = random() % (PREY_SIZE - length);

	if (random() % 2) {
		offset = round_down(offset, BLOCK);
		length = round_down(length, BLOCK);
	}
	return client_item(client, kind, offset, length);
}

/* Right items with a wrong one now and then, and a client that leaves at any moment. */
static void noise(void)
{
	for (int round = 0; round < NOISE_ROUNDS; round++) {
		struct client *client = connect_writer();

		for (long bundles = random() % 8; bundles >= 0; bundles--) {
			for (long items = random() % 8; items >= 0; items--) {
				struct bundle_item item = random_item(client);

				item.rkey ^= random() % 100 ? 0 : random();
				item.buffer_key ^= random() % 100 ? 0 : 0x5500;
				item.offset += random() % 100 ? 0 : PREY_SIZE * (item.kind > 1);
				client_add(client, item);
			}
			client_send(client);
			client_await_answer(client, (int)(random() % 10));
		}
		client_free(client);
	}
}

/* Reads the whole file at once, and then past its end. */
static void verify(void)
{
	struct client *client = client_connect(READ_ONLY);
	u8 *data = client->pair.memory->data;
	struct control_notice notice;

	for (u32 offset = 0; offset < PREY_SIZE; offset += SZ_1M) {
		struct bundle_item item = client_item(client, FLASHNET_ITEM_READ, offset, SZ_1M);

		item.buffer += offset;
		client_add(client, item);
	}
	client_send(client);
	while (client->answer.reads != PREY_SIZE / SZ_1M)
		check(client_await_answer(client, -1));
	check(!memchr_inv(data, PREY_BYTE, PREY_SIZE));

	client_add(client, client_item(client, FLASHNET_ITEM_READ, PREY_SIZE - 10, BLOCK));
	client_send(client);
	check(client_await_answer(client, -1) && client->answer.reads == PREY_SIZE / SZ_1M);
	check(!control_decode_notice(client->answer.message, client->answer.message_len, &notice));
	check(notice.size == PREY_SIZE && client_await_answer(client, -1));
	check(!memchr_inv(data + 10, 0, BLOCK - 10));
	check(data[9] == PREY_BYTE && data[BLOCK] == PREY_BYTE);
	client_free(client);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} roles[] = {
		{ "keys", keys }, { "lengths", lengths }, { "buffers", buffers },
		{ "revoked", revoked }, { "deaf", deaf }, { "floods", floods }, { "grabs", grabs },
		{ "handshakes", handshakes }, { "noise", noise }, { "mute", mute },
		{ "verify", verify },
	};
	unsigned int seed = strtoul(getenv("SEED") ?: "1", NULL, 10);

	if (argc < 5)
		errx(2, "usage: %s OWN_IP NODE_IP PATH ROLE...", argv[0]);
	own_ip = argv[1];
	node_ip = argv[2];
	prey_path = argv[3];
	printf("seed %u\n", seed);
	srandom(seed);
	for (int i = 4; i < argc; i++) {
		size_t role = 0;

		while (strcmp(roles[role].name, argv[i]) != 0)
			if (++role == ARRAY_SIZE(roles))
				errx(2, "unknown role '%s'", argv[i]);
		printf("%s\n", argv[i]);
		roles[role].play();
	}
	return 0;
}
