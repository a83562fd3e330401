// SPDX-License-Identifier: GPL-2.0-only
/* Garbage in the queues that the kernel shares with a program. */
#include <stdio.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/siw-abi.h>

#include "pair.h"

#define ROUNDS		16
#define MAX_RINGS	8
#define PASS_MS		100
#define SQ_SIZE		(QUEUE_SIZE * sizeof(struct siw_sqe))

struct ring {
	uint8_t *bytes;
	size_t size;
};

static size_t find_rings(struct ring *rings)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[256];
	size_t nr = 0;

	assert_non_null(maps);
	while (nr < MAX_RINGS && fgets(line, sizeof(line), maps)) {
		void *start, *end;

		if (strstr(line, "/uverbs") && sscanf(line, "%p-%p", &start, &end) == 2)
			rings[nr++] = (struct ring){ start, (uint8_t *)end - (uint8_t *)start };
	}
	fclose(maps);
	return nr;
}

/* The provider trusts its rings, so it cannot be used on these. */
static void ring_doorbell(const struct end *end)
{
	struct ib_uverbs_post_send_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		__u64 response;
		__u32 qp_handle, wr_count, sge_count, wqe_size;
	} command = {
		.header = { IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, sizeof(response) / 4 },
		.response = (uintptr_t)&response,
		.qp_handle = end->qp->handle,
		.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};

	assert_int_equal(write(end->id->verbs->cmd_fd, &command, sizeof(command)), sizeof(command));
}

/* Pure noise would fail the first check each time, so start from requests that work. */
static void post_plausible(struct pair *pair)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
	};

	for (int i = 0; i < QUEUE_SIZE; i++) {
		post_receive(&pair->server, i, sge_at(pair->server.mr, 0, 8 * BLOCK));
		post_rdma(&pair->client, opcodes[random() % 3],
			  sge_at(pair->client.mr, random() % BLOCK, random() % (4 * BLOCK)),
			  sge_at(pair->server.mr, random() % BLOCK, 0));
	}
}

/* Marks old entries valid again, with a few bytes changed; or changes every byte. */
static void spoil(const struct ring *ring, bool wholly)
{
	for (size_t at = offsetof(struct siw_sqe, flags); ring->size >= SQ_SIZE && at < ring->size;
	     at += sizeof(struct siw_sqe))
		ring->bytes[at] |= SIW_WQE_VALID;
	for (size_t i = 0; i < (wholly ? ring->size : 40); i++)
		ring->bytes[wholly ? i : random() % ring->size] = random();
}

static void garbage_ends_only_its_own_connection(void **state)
{
	const char *chosen = getenv("SEED");
	unsigned int seed = chosen ? strtoul(chosen, NULL, 0) : 1;
	struct pair *pair = *state;

	print_message("seed %u\n", seed);
	srandom(seed);
	for (int round = 0; round < ROUNDS; round++) {
		struct ring rings[MAX_RINGS];
		int waited_ms = 0;
		size_t nr_rings;

		pair->shared_receives = round % 4 == 3;
		pair_connect(pair);
		nr_rings = find_rings(rings);
		assert_int_equal(nr_rings, 6);
		post_plausible(pair);

		/* Whatever the first passes do, a ring of pure noise has to be fatal. */
		for (int pass = 0; pass < 4; pass++) {
			for (size_t i = 0; i < nr_rings; i++)
				spoil(&rings[i], false);
			ring_doorbell(&pair->client);
			usleep(1000);
		}
		do {
			assert_true(waited_ms < PATIENCE_MS);
			waited_ms += PASS_MS;
			for (size_t i = 0; i < nr_rings; i++)
				spoil(&rings[i], true);
			ring_doorbell(&pair->client);
			ring_doorbell(&pair->server);
		} while (!is_readable(pair->client.events->fd, PASS_MS));
		expect_event(&pair->client, RDMA_CM_EVENT_DISCONNECTED);
		pair_close(pair);
	}

	pair_connect(pair);
	send_across(&pair->client, sge_at(pair->client.mr, 0, BLOCK), &pair->server,
		    sge_at(pair->server.mr, 0, BLOCK));
}

int run_ring_tests(void)
{
	const struct CMUnitTest tests[] = {
		pair_test(garbage_ends_only_its_own_connection),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
