// SPDX-License-Identifier: GPL-2.0-only
/* Work requests that fail: each gets its own status, and what follows is flushed. */
#include "pair.h"

static void expect_failure(struct pair *pair, enum ibv_wr_opcode opcode, struct ibv_sge local,
			   struct ibv_sge remote, enum ibv_wc_status status)
{
	struct end *client = &pair->client;

	post_rdma(client, opcode, local, remote);
	post_rdma(client, IBV_WR_RDMA_READ, sge_at(client->mr, 0, 1), sge_at(pair->server.mr, 0, 1));
	expect_completion(client, status);
	expect_completion(client, IBV_WC_WR_FLUSH_ERR);
	expect_event(client, RDMA_CM_EVENT_DISCONNECTED);
	expect_event(&pair->server, RDMA_CM_EVENT_DISCONNECTED);
}

static void a_read_out_of_bounds_is_an_access_error(void **state)
{
	struct pair *pair = *state;

	fill(pair->server.memory, BLOCK, 1);
	expect_failure(pair, IBV_WR_RDMA_READ, sge_at(pair->client.mr, 0, 2),
		       sge_at(pair->server.mr, MEMORY_SIZE - 1, 2), IBV_WC_REM_ACCESS_ERR);
	expect_async_event(&pair->server, IBV_EVENT_QP_ACCESS_ERR);
	assert_true(is_zero(pair->client.memory, BLOCK));
}

static void a_local_key_of_another_domain_is_refused(void **state)
{
	struct pair *pair = *state;

	expect_failure(pair, IBV_WR_RDMA_WRITE, sge_at(pair->server.mr, 0, 1),
		       sge_at(pair->server.mr, 1, 1), IBV_WC_LOC_PROT_ERR);
}

static void a_read_needs_a_writable_sink(void **state)
{
	struct pair *pair = *state;
	struct ibv_mr *mr = ibv_reg_mr(pair->client.pd, pair->client.memory, BLOCK, 0);

	fill(pair->server.memory, BLOCK, 1);
	expect_failure(pair, IBV_WR_RDMA_READ, sge_at(mr, 0, BLOCK),
		       sge_at(pair->server.mr, 0, BLOCK), IBV_WC_LOC_PROT_ERR);
	assert_true(is_zero(pair->client.memory, BLOCK));
	ibv_dereg_mr(mr);
}

static void memory_has_no_sync_key(void **state)
{
	struct pair *pair = *state;
	struct ibv_sge remote = sge_at(pair->server.mr, 0, 1);

	remote.lkey |= 1;
	expect_failure(pair, IBV_WR_RDMA_READ, sge_at(pair->client.mr, 0, 1), remote,
		       IBV_WC_REM_ACCESS_ERR);
}

static void a_send_longer_than_its_receive_writes_nothing(void **state)
{
	struct pair *pair = *state;

	fill(pair->client.memory, 101, 1);
	post_receive(&pair->server, 0, sge_at(pair->server.mr, 0, 100));
	post_rdma(&pair->client, IBV_WR_SEND, sge_at(pair->client.mr, 0, 101), (struct ibv_sge){});
	expect_completion(&pair->server, IBV_WC_LOC_LEN_ERR);
	expect_async_event(&pair->server, IBV_EVENT_QP_REQ_ERR);
	expect_event(&pair->client, RDMA_CM_EVENT_DISCONNECTED);
	assert_true(is_zero(pair->server.memory, BLOCK));
}

static void a_send_that_finds_no_receive_ends_the_connection(void **state)
{
	struct pair *pair = *state;

	post(&pair->client, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	post_rdma(&pair->client, IBV_WR_RDMA_READ, sge_at(pair->client.mr, 0, 1),
		  sge_at(pair->server.mr, 0, 1));
	expect_completion(&pair->client, IBV_WC_REM_INV_REQ_ERR);
}

static void a_full_completion_queue_is_reported(void **state)
{
	struct pair *pair = *state;

	pair->cq_size = 2;
	pair_connect(pair);
	for (int i = 0; i < 3; i++)
		post_rdma(&pair->client, IBV_WR_RDMA_WRITE, sge_at(pair->client.mr, 0, 1),
			  sge_at(pair->server.mr, 0, 1));
	expect_async_event(&pair->client, IBV_EVENT_CQ_ERR);
	expect_event(&pair->server, RDMA_CM_EVENT_DISCONNECTED);
}

int run_error_tests(void)
{
	const struct CMUnitTest tests[] = {
		connected_test(a_read_out_of_bounds_is_an_access_error),
		connected_test(a_local_key_of_another_domain_is_refused),
		connected_test(a_read_needs_a_writable_sink),
		connected_test(memory_has_no_sync_key),
		connected_test(a_send_longer_than_its_receive_writes_nothing),
		connected_test(a_send_that_finds_no_receive_ends_the_connection),
		pair_test(a_full_completion_queue_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
