// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: verbs-dial HOST PORT IRD ORD PRIVATE_DATA
 *
 * Connects, and prints how that ended. Once connected, it posts more empty READs at once than any
 * ORD allows, and fails unless all complete.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/rdma_verbs.h>

#define NR_READS	200

static void print_event(const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *answer = &event->param.conn;

	printf("%s", rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"));
	if (event->status)
		printf(" %s", strerrorname_np(-event->status));
	else
		printf(" port %u ird %u ord %u", ntohs(rdma_get_dst_port(event->id)),
		       answer->responder_resources, answer->initiator_depth);
	if (answer->private_data_len)
		printf(" %.*s", answer->private_data_len, (const char *)answer->private_data);
	printf("\n");
}

static int read_nothing(struct rdma_cm_id *id)
{
	struct ibv_send_wr reads[NR_READS], *refused;
	struct ibv_wc wc;

	for (int i = 0; i < NR_READS; i++)
		reads[i] = (struct ibv_send_wr){
			.opcode = IBV_WR_RDMA_READ,
			.next = i + 1 < NR_READS ? &reads[i + 1] : NULL,
			.send_flags = i + 1 < NR_READS ? 0 : IBV_SEND_SIGNALED,
		};
	return ibv_post_send(id->qp, reads, &refused) || rdma_get_send_comp(id, &wc) != 1 ||
	       wc.status != IBV_WC_SUCCESS;
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *peer;
	struct ibv_qp_init_attr queues = { .cap = { NR_READS, 1, 1, 1 } };
	struct rdma_conn_param terms;
	struct rdma_cm_id *id;
	int failed;

	if (argc != 6)
		errx(2, "usage: verbs-dial HOST PORT IRD ORD PRIVATE_DATA");
	terms = (struct rdma_conn_param){
		.responder_resources = strtoul(argv[3], NULL, 0),
		.initiator_depth = strtoul(argv[4], NULL, 0),
		.private_data = argv[5],
		.private_data_len = strlen(argv[5]),
	};
	if (rdma_getaddrinfo(argv[1], argv[2], &hints, &peer) ||
	    rdma_create_ep(&id, peer, NULL, &queues))
		err(1, "cannot reach %s", argv[1]);

	failed = rdma_connect(id, &terms);
	if (!id->event)
		err(1, "cannot connect");
	print_event(id->event);
	return !failed && read_nothing(id);
}
