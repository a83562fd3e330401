// SPDX-License-Identifier: GPL-2.0-only
/* Connect, accept, reject and disconnect. */
#include "pair.h"

static void expect_private_data(struct rdma_cm_event *event, const void *data, size_t size)
{
	struct rdma_conn_param terms = event->param.conn;
	uint8_t copy[UINT8_MAX] = {};

	if (terms.private_data_len)
		memcpy(copy, terms.private_data, terms.private_data_len);
	rdma_ack_cm_event(event);
	assert_int_equal(terms.private_data_len, size);
	assert_memory_equal(copy, data, size);
}

static void private_data_and_depths_cross(void **state)
{
	uint8_t question[UINT8_MAX], answer[100];
	struct rdma_conn_param request = { question, sizeof(question), 4, 16 };
	struct rdma_conn_param reply = { answer, sizeof(answer), 8, 4 };
	struct ibv_qp_init_attr init;
	struct pair *pair = *state;
	struct rdma_cm_event *event;
	struct ibv_qp_attr attr;

	fill(question, sizeof(question), 1);
	fill(answer, sizeof(answer), 2);
	pair_listen(pair);
	pair_request(pair, &request);
	event = pair_take_request(pair);
	request = event->param.conn;
	expect_private_data(event, question, sizeof(question));
	assert_int_equal(request.responder_resources, 16);
	assert_int_equal(request.initiator_depth, 4);

	assert_int_equal(rdma_accept(pair->server.id, &reply), 0);
	expect_private_data(await_event(&pair->client, RDMA_CM_EVENT_ESTABLISHED), answer,
			    sizeof(answer));
	assert_int_equal(ibv_query_qp(pair->client.qp, &attr, IBV_QP_STATE, &init), 0);
	assert_int_equal(attr.qp_state, IBV_QPS_RTS);
	assert_int_equal(attr.max_rd_atomic, 8);
}

static void a_rejection_says_why(void **state)
{
	static const char reason[] = "not today";
	struct pair *pair = *state;

	pair_listen(pair);
	pair_request(pair, &(struct rdma_conn_param){});
	rdma_ack_cm_event(pair_take_request(pair));
	assert_int_equal(rdma_reject(pair->server.id, reason, sizeof(reason)), 0);
	expect_private_data(await_event(&pair->client, RDMA_CM_EVENT_REJECTED), reason,
			    sizeof(reason));
}

static void a_failed_accept_is_a_rejection(void **state)
{
	struct pair *pair = *state;
	struct end *server = &pair->server;
	struct rdma_conn_param terms = {};
	struct rdma_cm_event *event;
	int result;

	pair_listen(pair);
	pair_request(pair, &terms);
	rdma_ack_cm_event(pair_take_request(pair));
	assert_int_equal(ibv_modify_qp(server->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				       IBV_QP_STATE), 0);

	/* Name the queue pair by number, or librdmacm would find the fault before the device. */
	terms.qp_num = server->qp->qp_num;
	server->id->qp = NULL;
	result = rdma_accept(server->id, &terms);
	server->id->qp = server->qp;
	assert_int_not_equal(result, 0);

	event = await_event(&pair->client, RDMA_CM_EVENT_REJECTED);
	assert_int_equal(event->status, -ECONNREFUSED);
	rdma_ack_cm_event(event);
	assert_false(is_readable(server->events->fd, 0));
}

static void a_closed_port_refuses(void **state)
{
	struct pair *pair = *state;

	pair_listen(pair);
	pair_request(pair, NULL);
	rdma_destroy_id(pair->listener);
	pair->listener = NULL;
	assert_int_equal(rdma_connect(pair->client.id, &(struct rdma_conn_param){}), 0);
	expect_event(&pair->client, RDMA_CM_EVENT_REJECTED);
}

static void the_server_may_send_first(void **state)
{
	struct pair *pair = *state;

	send_across(&pair->server, sge_at(pair->server.mr, 0, 10), &pair->client,
		    sge_at(pair->client.mr, 0, 10));
}

static void disconnect_delivers_and_then_flushes(void **state)
{
	struct pair *pair = *state;
	struct end *client = &pair->client, *server = &pair->server;

	fill(client->memory, MEMORY_SIZE, 3);
	post_receive(server, 1, sge_at(server->mr, 0, MEMORY_SIZE));
	post_receive(server, 2, sge_at(server->mr, 0, 1));
	post_rdma(client, IBV_WR_SEND, sge_at(client->mr, 0, MEMORY_SIZE), (struct ibv_sge){});
	assert_int_equal(rdma_disconnect(client->id), 0);

	expect_completion(client, IBV_WC_SUCCESS);
	assert_int_equal(expect_completion(server, IBV_WC_SUCCESS).wr_id, 1);
	assert_memory_equal(server->memory, client->memory, MEMORY_SIZE);
	assert_int_equal(expect_completion(server, IBV_WC_WR_FLUSH_ERR).wr_id, 2);
	expect_event(server, RDMA_CM_EVENT_DISCONNECTED);
	expect_event(client, RDMA_CM_EVENT_DISCONNECTED);

	post_rdma(client, IBV_WR_SEND, sge_at(client->mr, 0, 1), (struct ibv_sge){});
	expect_completion(client, IBV_WC_WR_FLUSH_ERR);
}

static void a_client_may_give_up_before_the_answer(void **state)
{
	struct pair *pair = *state;

	pair_listen(pair);
	pair_request(pair, &(struct rdma_conn_param){});
	rdma_ack_cm_event(pair_take_request(pair));
	rdma_destroy_qp(pair->client.id);
	pair->client.qp = NULL;

	assert_int_equal(rdma_accept(pair->server.id, &(struct rdma_conn_param){}), 0);
	expect_event(&pair->server, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&pair->server, RDMA_CM_EVENT_DISCONNECTED);
}

static void what_is_missing_is_not_advertised(void **state)
{
	struct end *client = &((struct pair *)*state)->client;
	struct ibv_qp_init_attr datagrams = {
		.qp_type = IBV_QPT_UD,
		.send_cq = client->cq,
		.recv_cq = client->cq,
	};
	struct ibv_send_wr request = { .opcode = IBV_WR_RDMA_WRITE_WITH_IMM }, *bad;
	struct ibv_qp_attr path = { .ah_attr.port_num = 1 };
	struct ibv_device_attr device;

	assert_int_equal(ibv_query_device(client->id->verbs, &device), 0);
	assert_int_equal(device.atomic_cap, IBV_ATOMIC_NONE);
	assert_int_equal(device.max_mw + device.max_ah + device.max_mcast_grp, 0);

	assert_null(ibv_create_qp(client->pd, &datagrams));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_null(ibv_alloc_mw(client->pd, IBV_MW_TYPE_1));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_null(ibv_reg_mr(client->pd, client->memory, BLOCK, IBV_ACCESS_ON_DEMAND));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_null(ibv_create_cq_ex(client->id->verbs, &(struct ibv_cq_init_attr_ex){ .cqe = 1 }));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_int_not_equal(ibv_rereg_mr(client->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0), 0);
	assert_int_equal(errno, EOPNOTSUPP);
	assert_int_equal(ibv_modify_qp(client->qp, &path, IBV_QP_AV), EOPNOTSUPP);
	assert_int_equal(ibv_resize_cq(client->cq, 1024), EOPNOTSUPP);
	assert_int_equal(abs(ibv_post_send(client->qp, &request, &bad)), EINVAL);
	request.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
	assert_int_equal(abs(ibv_post_send(client->qp, &request, &bad)), EINVAL);
}

int run_connection_tests(void)
{
	const struct CMUnitTest tests[] = {
		pair_test(private_data_and_depths_cross),
		pair_test(a_rejection_says_why),
		pair_test(a_failed_accept_is_a_rejection),
		pair_test(a_closed_port_refuses),
		pair_test(a_client_may_give_up_before_the_answer),
		connected_test(the_server_may_send_first),
		connected_test(disconnect_delivers_and_then_flushes),
		connected_test(what_is_missing_is_not_advertised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
