// SPDX-License-Identifier: GPL-2.0-only
/* A queue pair that does as it is told. It polls, and notes the end of its connection. */
#include <arpa/inet.h>
#include <poll.h>

#include "pair.h"

#define PATIENCE_MS	60000
#define POLL_MS		2
#define PARTING_MS	1000
#define NUDGE_MS	200
#define NUDGE_KEY	2

struct sockaddr_in address_of(const char *ip, u16 port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };

	check(inet_pton(AF_INET, ip, &address.sin_addr) == 1);
	return address;
}

static void post_receive(struct pair *pair, u64 slot)
{
	struct ibv_sge sge = { (uintptr_t)pair->memory->receives[slot], PAIR_SLOT, pair->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 }, *refused;

	pair->ended |= ibv_post_recv(pair->id->qp, &wr, &refused);
}

/* The pair has its id, which has a route. */
void pair_create(struct pair *pair, bool posts_receives)
{
	struct ibv_qp_init_attr attributes = {
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = true,
		.cap = { PAIR_DEPTH, PAIR_RECEIVES, 1, 1 },
	};

	attributes.send_cq = ibv_create_cq(pair->id->verbs, 2 * PAIR_DEPTH, NULL, NULL, 0);
	attributes.recv_cq = attributes.send_cq;
	check(attributes.send_cq && !rdma_create_qp(pair->id, NULL, &attributes));
	pair->memory = calloc(1, sizeof(*pair->memory));
	check(pair->memory);
	pair->mr = ibv_reg_mr(pair->id->pd, pair->memory, sizeof(*pair->memory), ALL_ACCESS);
	check(pair->mr);
	for (unsigned int slot = 0; posts_receives && slot < PAIR_RECEIVES; slot++)
		post_receive(pair, slot);
}

void pair_destroy(struct pair *pair)
{
	struct ibv_cq *cq = pair->id->qp->send_cq;

	/* Within one machine, rxe may use a queue pair that is freed while packets arrive for it. */
	if (!rdma_disconnect(pair->id))
		poll(&(struct pollfd){ .fd = pair->events->fd, .events = POLLIN }, 1, PARTING_MS);
	rdma_destroy_qp(pair->id);
	ibv_destroy_cq(cq);
	ibv_dereg_mr(pair->mr);
	rdma_destroy_id(pair->id);
	rdma_destroy_event_channel(pair->events);
	free(pair->memory);
}

static void post(struct pair *pair, struct ibv_send_wr wr, const u8 *bytes, u32 length)
{
	struct ibv_sge sge = { (uintptr_t)bytes, length, pair->mr->lkey };
	struct ibv_send_wr *refused;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	pair->ended |= ibv_post_send(pair->id->qp, &wr, &refused);
}

void pair_send(struct pair *pair, const void *message, size_t length)
{
	u8 *slot = pair->memory->sends[pair->sent++ % PAIR_RECEIVES];

	memcpy(slot, message, length);
	post(pair, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, slot, length);
}

/* Moves bytes between the start of the pair's data and the other side's memory. */
void pair_move(struct pair *pair, enum ibv_wr_opcode opcode, u64 address, u32 key, u32 length)
{
	post(pair, (struct ibv_send_wr){ .opcode = opcode, .wr.rdma = { address, key } },
	     pair->memory->data, length);
}

/* siw may overlook a message that comes right after it has accepted, until more bytes follow. */
static void nudge(struct pair *pair)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE, .wr.rdma.rkey = NUDGE_KEY };
	struct ibv_send_wr *refused;

	if (pair->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP)
		ibv_post_send(pair->id->qp, &wr, &refused);
}

/* Returns the length of the next message, or -1 if the connection or the time has ended. */
ssize_t pair_receive(struct pair *pair, void *message, int timeout_ms)
{
	struct pollfd events = { .fd = pair->events->fd, .events = POLLIN };
	struct ibv_wc wc;

	for (int left = timeout_ms < 0 ? PATIENCE_MS : timeout_ms; !pair->ended;) {
		if (ibv_poll_cq(pair->id->qp->recv_cq, 1, &wc) != 1) {
			if (left <= 0)
				break;
			pair->ended = poll(&events, 1, POLL_MS) > 0;
			left -= POLL_MS;
			if (timeout_ms < 0 && left == PATIENCE_MS - NUDGE_MS)
				nudge(pair);
		} else if (wc.status != IBV_WC_SUCCESS) {
			pair->ended = true;
		} else if (wc.opcode == IBV_WC_RECV) {
			memcpy(message, pair->memory->receives[wc.wr_id], wc.byte_len);
			post_receive(pair, wc.wr_id);
			return wc.byte_len;
		}
	}
	return -1;
}

void pair_await_end(struct pair *pair)
{
	static u8 ignored[PAIR_SLOT];

	while (pair_receive(pair, ignored, -1) >= 0)
		;
	check(pair->ended);
}
