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

static void set_access(struct end *end, unsigned int flags)
{
	struct ibv_qp_attr attr = { .qp_access_flags = flags };
	struct ibv_qp_init_attr init;

	assert_int_equal(ibv_modify_qp(end->qp, &attr, IBV_QP_ACCESS_FLAGS), 0);
	attr.qp_access_flags = ~flags;
	assert_int_equal(ibv_query_qp(end->qp, &attr, IBV_QP_ACCESS_FLAGS, &init), 0);
	assert_int_equal(attr.qp_access_flags, flags);
}

static void a_read_needs_the_right_of_the_queue_pair(void **state)
{
	struct pair *pair = *state;
	struct ibv_sge local = sge_at(pair->client.mr, 0, BLOCK);
	struct ibv_sge remote = sge_at(pair->server.mr, 0, BLOCK);

	set_access(&pair->client, 0);
	set_access(&pair->server, 0);
	set_access(&pair->server, IBV_ACCESS_REMOTE_READ);
	transfer(&pair->client, IBV_WR_RDMA_READ, local, remote);

	set_access(&pair->server, IBV_ACCESS_REMOTE_WRITE);
	fill(pair->server.memory, BLOCK, 1);
	expect_failure(pair, IBV_WR_RDMA_READ, local, remote, IBV_WC_REM_ACCESS_ERR);
	expect_async_event(&pair->server, IBV_EVENT_QP_ACCESS_ERR);
	assert_true(is_zero(pair->client.memory, BLOCK));
}

static void accepting_gives_back_no_right_to_write(void **state)
{
	struct rdma_conn_param terms = { .initiator_depth = 1, .responder_resources = 1 };
	struct pair *pair = *state;

	pair_listen(pair);
	pair_request(pair, &terms);
	rdma_ack_cm_event(pair_take_request(pair));
	set_access(&pair->server, IBV_ACCESS_REMOTE_READ);
	assert_int_equal(rdma_accept(pair->server.id, &terms), 0);
	expect_event(&pair->client, RDMA_CM_EVENT_ESTABLISHED);

	fill(pair->client.memory, BLOCK, 1);
	post_rdma(&pair->client, IBV_WR_RDMA_WRITE, sge_at(pair->client.mr, 0, BLOCK),
		  sge_at(pair->server.mr, 0, BLOCK));
	expect_async_event(&pair->server, IBV_EVENT_QP_ACCESS_ERR);
	expect_event(&pair->client, RDMA_CM_EVENT_DISCONNECTED);
	assert_true(is_zero(pair->server.memory, BLOCK));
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
		connected_test(a_read_needs_the_right_of_the_queue_pair),
		pair_test(accepting_gives_back_no_right_to_write),
		connected_test(a_local_key_of_another_domain_is_refused),
		connected_test(a_read_needs_a_writable_sink),
		connected_test(memory_has_no_sync_key),
		connected_test(a_send_longer_than_its_receive_writes_nothing),
		connected_test(a_send_that_finds_no_receive_ends_the_connection),
		pair_test(a_full_completion_queue_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
