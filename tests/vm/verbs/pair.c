// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <sys/mman.h>

#include "pair.h"

#define READ_DEPTH	8

/* Left to itself, the connection manager may pick a port that TCP is using. */
#define TEST_PORT	"6900"

bool is_readable(int fd, int timeout_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, timeout_ms) == 1;
}

struct rdma_cm_event *await_event(struct end *end, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	assert_true(is_readable(end->events->fd, PATIENCE_MS));
	assert_int_equal(rdma_get_cm_event(end->events, &event), 0);
	if (event->event != type) {
		const char *name = rdma_event_str(event->event);

		rdma_ack_cm_event(event);
		fail_msg("expected %s, got %s", rdma_event_str(type), name);
	}
	return event;
}

void expect_event(struct end *end, enum rdma_cm_event_type type)
{
	rdma_ack_cm_event(await_event(end, type));
}

/* Both ends share a device context, so this passes over events of other kinds. */
void expect_async_event(struct end *end, enum ibv_event_type type)
{
	struct ibv_async_event event;

	do {
		assert_true(is_readable(end->id->verbs->async_fd, PATIENCE_MS));
		assert_int_equal(ibv_get_async_event(end->id->verbs, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
}

struct ibv_wc expect_completion(struct end *end, enum ibv_wc_status status)
{
	struct ibv_wc completion;
	struct ibv_cq *cq;
	void *context;

	while (!ibv_poll_cq(end->cq, 1, &completion)) {
		assert_int_equal(ibv_req_notify_cq(end->cq, 0), 0);
		if (ibv_poll_cq(end->cq, 1, &completion))
			break;
		assert_true(is_readable(end->channel->fd, PATIENCE_MS));
		assert_int_equal(ibv_get_cq_event(end->channel, &cq, &context), 0);
		ibv_ack_cq_events(cq, 1);
	}
	assert_string_equal(ibv_wc_status_str(completion.status), ibv_wc_status_str(status));
	return completion;
}

static void end_equip(struct end *end, int cq_size, bool shared_receives)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = QUEUE_SIZE, .max_sge = 1 } };
	struct ibv_qp_init_attr queues = {
		.qp_type = IBV_QPT_RC,
		.cap = { QUEUE_SIZE, QUEUE_SIZE, 6, 6, 64 },
	};

	end->pd = ibv_alloc_pd(end->id->verbs);
	end->channel = ibv_create_comp_channel(end->id->verbs);
	assert_true(end->pd && end->channel);
	end->cq = ibv_create_cq(end->id->verbs, cq_size ?: 2 * QUEUE_SIZE, NULL, end->channel, 0);
	end->memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	end->mr = ibv_reg_mr(end->pd, end->memory, MEMORY_SIZE, ALL_RIGHTS);
	assert_true(end->cq && end->mr);
	if (shared_receives) {
		end->srq = ibv_create_srq(end->pd, &shared);
		assert_non_null(end->srq);
	}

	queues.send_cq = end->cq;
	queues.recv_cq = end->cq;
	queues.srq = end->srq;
	assert_int_equal(rdma_create_qp(end->id, end->pd, &queues), 0);
	end->qp = end->id->qp;
}

void pair_listen(struct pair *pair)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE | RAI_NUMERICHOST | RAI_NOROUTE };
	struct rdma_addrinfo *address;

	pair->server.events = rdma_create_event_channel();
	assert_non_null(pair->server.events);
	assert_int_equal(rdma_create_id(pair->server.events, &pair->listener, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_getaddrinfo(test_address, TEST_PORT, &hints, &address), 0);
	assert_int_equal(rdma_bind_addr(pair->listener, address->ai_src_addr), 0);
	rdma_freeaddrinfo(address);
	assert_int_equal(rdma_listen(pair->listener, 4), 0);
}

void pair_request(struct pair *pair, struct rdma_conn_param *terms)
{
	struct sockaddr *address = rdma_get_local_addr(pair->listener);
	struct end *client = &pair->client;

	client->events = rdma_create_event_channel();
	assert_int_equal(rdma_create_id(client->events, &client->id, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_resolve_addr(client->id, NULL, address, PATIENCE_MS), 0);
	expect_event(client, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_int_equal(rdma_resolve_route(client->id, PATIENCE_MS), 0);
	expect_event(client, RDMA_CM_EVENT_ROUTE_RESOLVED);
	end_equip(client, pair->cq_size, false);
	if (terms)
		assert_int_equal(rdma_connect(client->id, terms), 0);
}

struct rdma_cm_event *pair_take_request(struct pair *pair)
{
	struct rdma_cm_event *event = await_event(&pair->server, RDMA_CM_EVENT_CONNECT_REQUEST);

	pair->server.id = event->id;
	end_equip(&pair->server, 0, pair->shared_receives);
	return event;
}

void pair_connect(struct pair *pair)
{
	struct rdma_conn_param terms = {
		.initiator_depth = READ_DEPTH,
		.responder_resources = READ_DEPTH,
	};

	pair_listen(pair);
	pair_request(pair, &terms);
	rdma_ack_cm_event(pair_take_request(pair));
	assert_int_equal(rdma_accept(pair->server.id, &terms), 0);
	expect_event(&pair->server, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&pair->client, RDMA_CM_EVENT_ESTABLISHED);
}

static void end_close(struct end *end)
{
	if (end->qp)
		rdma_destroy_qp(end->id);
	if (end->srq)
		assert_int_equal(ibv_destroy_srq(end->srq), 0);
	if (end->pd) {
		assert_int_equal(ibv_dereg_mr(end->mr), 0);
		munmap(end->memory, MEMORY_SIZE);
		assert_int_equal(ibv_destroy_cq(end->cq), 0);
		assert_int_equal(ibv_destroy_comp_channel(end->channel), 0);
		assert_int_equal(ibv_dealloc_pd(end->pd), 0);
	}
	if (end->id)
		rdma_destroy_id(end->id);
	if (end->events)
		rdma_destroy_event_channel(end->events);
}

void pair_close(struct pair *pair)
{
	if (pair->listener)
		rdma_destroy_id(pair->listener);
	end_close(&pair->client);
	end_close(&pair->server);
	*pair = (struct pair){};
}

int pair_setup(void **state)
{
	*state = calloc(1, sizeof(struct pair));
	return !*state;
}

int pair_setup_connected(void **state)
{
	if (pair_setup(state))
		return -1;
	pair_connect(*state);
	return 0;
}

int pair_teardown(void **state)
{
	pair_close(*state);
	free(*state);
	return 0;
}
