// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Collects the rdma transport's work requests, so that one call hands many to the adapter. */
#include "rdma.h"

int rdma_chain_post(struct rdma_connection *connection)
{
	if (!connection->chained)
		return 0;
	connection->chain[connection->chained - 1].next = NULL;
	connection->chained = 0;
	return adapter_post(&connection->adapter, connection->chain);
}

/* Copies the request, which has at most one scatter-gather entry. */
int rdma_chain(struct rdma_connection *connection, const struct ibv_send_wr *wr)
{
	int err = connection->chained == RDMA_CHAIN ? rdma_chain_post(connection) : 0;
	unsigned int index = connection->chained++;
	struct ibv_send_wr *copy = &connection->chain[index];

	*copy = *wr;
	copy->next = copy + 1;
	if (wr->num_sge) {
		connection->sges[index] = *wr->sg_list;
		copy->sg_list = &connection->sges[index];
	}
	return err;
}

/* Asks for a completion of the request that has just been chained. */
void rdma_chain_signal(struct rdma_connection *connection, enum rdma_completion kind, u32 count)
{
	struct ibv_send_wr *last = &connection->chain[connection->chained - 1];

	last->wr_id = (u64)kind << 32 | count;
	last->send_flags |= IBV_SEND_SIGNALED;
}
