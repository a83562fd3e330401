// SPDX-License-Identifier: GPL-2.0-only
/* Work requests that succeed. */
#include <unistd.h>

#include "pair.h"

/* Each side of each size at which the engine does something else. */
static const uint32_t sizes[] = { 0, 1, 3, 1023, 1025, 4096, 4097, 61441, 65536, 300001 };

static void move_every_size(struct pair *pair, enum ibv_wr_opcode opcode)
{
	bool reading = opcode == IBV_WR_RDMA_READ;
	struct end *from = reading ? &pair->server : &pair->client;
	struct end *to = reading ? &pair->client : &pair->server;

	fill(from->memory, MEMORY_SIZE / 2, opcode);
	for (size_t i = 0; i < 2 * sizeof(sizes) / sizeof(*sizes); i++) {
		size_t size = sizes[i / 2], source = i % 2 * 4001, sink = BLOCK + i % 2 * 77;
		struct ibv_sge out = sge_at(from->mr, source, size);
		struct ibv_sge in = sge_at(to->mr, sink, size);

		if (opcode == IBV_WR_SEND)
			send_across(from, out, to, in);
		else
			transfer(&pair->client, opcode, reading ? in : out, reading ? out : in);
		assert_true(!memcmp(to->memory + sink, from->memory + source, size));
		assert_true(is_zero(to->memory, sink) && is_zero(to->memory + sink + size, BLOCK));
		memset(to->memory + sink, 0, size);
	}
}

static void send_moves_every_size(void **state)
{
	move_every_size(*state, IBV_WR_SEND);
}

static void write_moves_every_size(void **state)
{
	move_every_size(*state, IBV_WR_RDMA_WRITE);
}

static void read_moves_every_size(void **state)
{
	move_every_size(*state, IBV_WR_RDMA_READ);
}

/* Cuts 30,000 bytes into six pieces, one of them empty, which lie in reverse order. */
static void scatter(const struct end *end, struct ibv_sge *sges)
{
	static const uint32_t lengths[] = { 1, 4096, 0, 9000, 7, 16896 };

	for (size_t i = 0; i < 6; i++)
		sges[i] = sge_at(end->mr, (6 - i) * 20001, lengths[i]);
}

static void assert_gathers_to(const struct end *end, const struct ibv_sge *sges, const uint8_t *flat)
{
	for (size_t i = 0; i < 6; flat += sges[i++].length)
		assert_memory_equal(end->memory + (sges[i].addr - (uintptr_t)end->memory), flat,
				    sges[i].length);
}

static void lists_gather_and_scatter(void **state)
{
	struct end *client = &((struct pair *)*state)->client;
	struct end *server = &((struct pair *)*state)->server;
	struct ibv_sge near[6], far[6];
	struct ibv_recv_wr receive = { .sg_list = far, .num_sge = 6 }, *bad;
	struct ibv_send_wr request = {
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = near,
		.num_sge = 6,
		.wr.rdma = { (uintptr_t)server->memory + MEMORY_SIZE / 2, server->mr->rkey },
	};

	scatter(client, near);
	scatter(server, far);
	fill(client->memory, MEMORY_SIZE / 4, 1);
	assert_int_equal(ibv_post_recv(server->qp, &receive, &bad), 0);
	post(client, request);
	request.opcode = IBV_WR_SEND;
	post(client, request);
	assert_int_equal(expect_completion(server, IBV_WC_SUCCESS).byte_len, 30000);
	assert_gathers_to(client, near, server->memory + MEMORY_SIZE / 2);
	assert_gathers_to(server, far, server->memory + MEMORY_SIZE / 2);

	request.opcode = IBV_WR_RDMA_READ;
	request.send_flags = IBV_SEND_SIGNALED;
	fill(server->memory + MEMORY_SIZE / 2, 30000, 2);
	post(client, request);
	assert_int_equal(expect_completion(client, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_READ);
	assert_gathers_to(client, near, server->memory + MEMORY_SIZE / 2);
}

static void inline_data_needs_no_key(void **state)
{
	struct pair *pair = *state;
	uint8_t bytes[64], sent[64];
	struct ibv_sge sge = { (uintptr_t)bytes, sizeof(bytes), 0 };

	fill(bytes, sizeof(bytes), 1);
	memcpy(sent, bytes, sizeof(bytes));
	post_receive(&pair->server, 0, sge_at(pair->server.mr, 0, BLOCK));
	post(&pair->client, (struct ibv_send_wr){
		.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE, .sg_list = &sge, .num_sge = 1,
	});
	explicit_bzero(bytes, sizeof(bytes));
	assert_int_equal(expect_completion(&pair->server, IBV_WC_SUCCESS).byte_len, sizeof(sent));
	assert_memory_equal(pair->server.memory, sent, sizeof(sent));
}

/* Without the fence, the WRITE would send its buffer before the READ had filled it. */
static void a_fence_waits_for_reads(void **state)
{
	struct end *client = &((struct pair *)*state)->client;
	struct end *server = &((struct pair *)*state)->server;
	struct ibv_sge buffer = sge_at(client->mr, 0, MEMORY_SIZE / 2);
	struct ibv_send_wr write = {
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_FENCE,
		.sg_list = &buffer,
		.num_sge = 1,
		.wr.rdma = { (uintptr_t)server->memory + buffer.length, server->mr->rkey },
	}, read = write;

	fill(server->memory, buffer.length, 1);
	read.opcode = IBV_WR_RDMA_READ;
	read.send_flags = 0;
	read.wr.rdma.remote_addr = (uintptr_t)server->memory;
	read.next = &write;
	post(client, read);
	send_across(client, sge_at(client->mr, 0, 0), server, sge_at(server->mr, 0, 0));
	assert_true(!memcmp(server->memory, server->memory + buffer.length, buffer.length));
}

/* There are more READs here than the peer allows at once. */
static void only_signalled_requests_complete_and_in_order(void **state)
{
	struct pair *pair = *state;
	struct ibv_sge sge = sge_at(pair->client.mr, 0, BLOCK);
	struct ibv_wc completion;

	for (uint64_t id = 1; id <= 60; id++)
		post(&pair->client, (struct ibv_send_wr){
			.wr_id = id,
			.opcode = id % 3 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
			.send_flags = id % 5 ? 0 : IBV_SEND_SIGNALED,
			.sg_list = &sge,
			.num_sge = 1,
			.wr.rdma = { (uintptr_t)pair->server.memory, pair->server.mr->rkey },
		});
	for (uint64_t id = 5; id <= 60; id += 5)
		assert_int_equal(expect_completion(&pair->client, IBV_WC_SUCCESS).wr_id, id);
	assert_int_equal(ibv_poll_cq(pair->client.cq, 1, &completion), 0);
}

static void only_solicited_sends_wake(void **state)
{
	struct pair *pair = *state;
	struct end *server = &pair->server;
	struct ibv_wc completion;

	post_receive(server, 1, sge_at(server->mr, 0, 1));
	post_receive(server, 2, sge_at(server->mr, 0, 1));
	assert_int_equal(ibv_req_notify_cq(server->cq, 1), 0);
	post(&pair->client, (struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	transfer(&pair->client, IBV_WR_RDMA_READ, sge_at(pair->client.mr, 0, 1),
		 sge_at(server->mr, 0, 1));
	assert_int_equal(ibv_poll_cq(server->cq, 1, &completion), 1);
	assert_false(is_readable(server->channel->fd, 0));

	post(&pair->client,
	     (struct ibv_send_wr){ .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SOLICITED });
	assert_true(is_readable(server->channel->fd, 30000));
}

static void a_shared_queue_reports_its_limit(void **state)
{
	struct ibv_srq_attr limit = { .srq_limit = 2 };
	struct pair *pair = *state;
	struct end *server = &pair->server;

	pair->shared_receives = true;
	pair_connect(pair);
	for (uint64_t id = 0; id < 4; id++)
		post_receive(server, id, sge_at(server->mr, id, 1));
	assert_int_equal(ibv_modify_srq(server->srq, &limit, IBV_SRQ_LIMIT), 0);

	fill(pair->client.memory, 3, 1);
	for (uint64_t id = 0; id < 3; id++) {
		assert_false(is_readable(server->id->verbs->async_fd, 0));
		post_rdma(&pair->client, IBV_WR_SEND, sge_at(pair->client.mr, id, 1),
			  (struct ibv_sge){});
		assert_int_equal(expect_completion(server, IBV_WC_SUCCESS).wr_id, id);
	}
	assert_memory_equal(server->memory, pair->client.memory, 3);
	expect_async_event(server, IBV_EVENT_SRQ_LIMIT_REACHED);
	assert_int_equal(rdma_disconnect(server->id), 0);
	expect_async_event(server, IBV_EVENT_QP_LAST_WQE_REACHED);
}

static void a_send_waits_for_its_receive(void **state)
{
	struct pair *pair = *state;

	post_rdma(&pair->client, IBV_WR_SEND, sge_at(pair->client.mr, 0, 5), (struct ibv_sge){});
	expect_completion(&pair->client, IBV_WC_SUCCESS);
	usleep(50000);
	post_receive(&pair->server, 0, sge_at(pair->server.mr, 0, 5));
	assert_int_equal(expect_completion(&pair->server, IBV_WC_SUCCESS).byte_len, 5);
}

int run_transfer_tests(void)
{
	const struct CMUnitTest tests[] = {
		connected_test(send_moves_every_size),
		connected_test(write_moves_every_size),
		connected_test(read_moves_every_size),
		connected_test(lists_gather_and_scatter),
		connected_test(inline_data_needs_no_key),
		connected_test(a_fence_waits_for_reads),
		connected_test(only_signalled_requests_complete_and_in_order),
		connected_test(only_solicited_sends_wake),
		connected_test(a_send_waits_for_its_receive),
		pair_test(a_shared_queue_reports_its_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
