// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: eager-reads HOST PORT
 *
 * Connects, and at once posts two empty READs, of which the second must wait for the first.
 */
#include <err.h>

#include <rdma/rdma_verbs.h>

int main(int argc, char **argv)
{
	struct ibv_send_wr second = { .opcode = IBV_WR_RDMA_READ, .send_flags = IBV_SEND_SIGNALED };
	struct ibv_send_wr first = { .opcode = IBV_WR_RDMA_READ, .next = &second }, *refused;
	struct ibv_qp_init_attr queues = { .cap = { 2, 1, 1, 1 } };
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *peer;
	struct rdma_conn_param terms = { .initiator_depth = 1 };
	struct rdma_cm_id *id;
	struct ibv_wc wc;

	if (argc != 3)
		errx(2, "usage: eager-reads HOST PORT");
	if (rdma_getaddrinfo(argv[1], argv[2], &hints, &peer) ||
	    rdma_create_ep(&id, peer, NULL, &queues) || rdma_connect(id, &terms))
		err(1, "cannot connect");
	if (ibv_post_send(id->qp, &first, &refused) || rdma_get_send_comp(id, &wc) != 1)
		errx(1, "cannot READ");
	return wc.status != IBV_WC_SUCCESS;
}
