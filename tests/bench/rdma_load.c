// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: bench-rdma-load HOST PORT REQUESTS
 *
 * Random 4 KiB READs at depth 32, of the region that the share-file example offers.
 */
#include <endian.h>
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>

#include "bench.h"

#define DEPTH	32
#define LENGTH	4096

static char buffers[DEPTH][LENGTH];

static struct rdma_cm_id *connect_to(const char *host, const char *port)
{
	struct ibv_qp_init_attr queues = {
		.cap = { .max_send_wr = DEPTH, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *address;
	struct rdma_conn_param terms = { .initiator_depth = DEPTH };
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(host, port, &hints, &address) ||
	    rdma_create_ep(&id, address, NULL, &queues) || rdma_connect(id, &terms))
		err(1, "cannot connect to %s", host);
	rdma_freeaddrinfo(address);
	return id;
}

int main(int argc, char **argv)
{
	uint64_t requests, base, slots, key, posted = 0;
	const uint64_t *offer;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;

	if (argc != 4)
		errx(2, "usage: bench-rdma-load HOST PORT REQUESTS");
	window_init();
	requests = strtoull(argv[3], NULL, 0);
	id = connect_to(argv[1], argv[2]);
	offer = id->event->param.conn.private_data;
	base = be64toh(offer[0]);
	slots = be64toh(offer[1]) / LENGTH;
	key = be64toh(offer[2]);
	mr = rdma_reg_msgs(id, buffers, sizeof(buffers));
	if (!mr)
		err(1, "cannot register memory");

	window_edge("start");
	for (uint64_t done = 0; done < requests; done++) {
		struct ibv_wc completion;

		for (; posted < requests && posted - done < DEPTH; posted++)
			if (rdma_post_read(id, NULL, buffers[posted % DEPTH], LENGTH, mr, 0,
					   base + window_place(posted, slots) * LENGTH, key))
				err(1, "cannot post a READ");
		if (rdma_get_send_comp(id, &completion) != 1 || completion.status)
			errx(1, "a READ failed");
	}
	window_edge("stop");
	return 0;
}
