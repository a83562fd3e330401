// SPDX-License-Identifier: GPL-2.0-only
/* Posting work requests, and the bytes that they carry. */
#include "pair.h"

struct ibv_sge sge_at(const struct ibv_mr *mr, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr + offset, length, mr->lkey };
}

void post(struct end *end, struct ibv_send_wr request)
{
	struct ibv_send_wr *bad;

	assert_int_equal(ibv_post_send(end->qp, &request, &bad), 0);
}

void post_receive(struct end *end, uint64_t id, struct ibv_sge sge)
{
	struct ibv_recv_wr request = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (end->srq)
		assert_int_equal(ibv_post_srq_recv(end->srq, &request, &bad), 0);
	else
		assert_int_equal(ibv_post_recv(end->qp, &request, &bad), 0);
}

void post_rdma(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge local,
	       struct ibv_sge remote)
{
	post(end, (struct ibv_send_wr){
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = &local,
		.num_sge = 1,
		.wr.rdma = { remote.addr, remote.lkey },
	});
}

void transfer(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge local,
	      struct ibv_sge remote)
{
	post_rdma(end, opcode, local, remote);
	expect_completion(end, IBV_WC_SUCCESS);

	/* A WRITE's completion proves nothing, but that of a READ behind it does. */
	if (opcode == IBV_WR_RDMA_WRITE) {
		post_rdma(end, IBV_WR_RDMA_READ, sge_at(end->mr, 0, 0), remote);
		expect_completion(end, IBV_WC_SUCCESS);
	}
}

void send_across(struct end *from, struct ibv_sge source, struct end *to, struct ibv_sge sink)
{
	struct ibv_wc completion;

	post_receive(to, 0, sink);
	post_rdma(from, IBV_WR_SEND, source, (struct ibv_sge){});
	assert_int_equal(expect_completion(from, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
	completion = expect_completion(to, IBV_WC_SUCCESS);
	assert_int_equal(completion.opcode, IBV_WC_RECV);
	assert_int_equal(completion.byte_len, source.length);
}

void fill(uint8_t *bytes, size_t size, uint32_t seed)
{
	for (size_t i = 0; i < size; i++) {
		seed = seed * 1664525 + 1013904223;
		bytes[i] = seed >> 24 | 1;
	}
}

bool is_zero(const uint8_t *bytes, size_t size)
{
	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}
