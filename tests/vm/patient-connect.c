// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into perftest's client. Its server starts to listen for the second connection only when
 * the client starts to make it, and a client that is refused crashes in its retry.
 */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

#define SERVER_HEAD_START_US	500000

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *parameters)
{
	typeof(rdma_connect) *real_connect = dlsym(RTLD_NEXT, "rdma_connect");

	usleep(SERVER_HEAD_START_US);
	return real_connect(id, parameters);
}
