// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: replay-key HOST NAME
 *
 * Opens an export on two verbs connections, and fails unless the second is refused the first's key.
 * Then says "reading", and reads on the first until that key is revoked.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <rdma/rdma_verbs.h>

#include "uapi/flashnet_wire.h"

struct opened {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	uint32_t key;
};

static char byte;

static struct opened open_export(const char *host, const char *name)
{
	struct {
		struct flashnet_wire_hello hello;
		char path[64];
	} request = { .hello = { htobe32(FLASHNET_MAGIC), FLASHNET_WIRE_VERSION } };
	int length = snprintf(request.path, sizeof(request.path), "%s", name);
	struct rdma_conn_param terms = { &request, sizeof(request.hello) + length, 0, 1 };
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *node;
	struct ibv_qp_init_attr queues = { .cap = { 1, 1, 1, 1 } };
	struct flashnet_wire_welcome welcome;
	struct rdma_cm_id *id;

	request.hello.path_len = htobe16(length);
	if (rdma_getaddrinfo(host, "20050", &hints, &node) ||
	    rdma_create_ep(&id, node, NULL, &queues) || rdma_connect(id, &terms))
		err(1, "cannot open %s", name);
	memcpy(&welcome, id->event->param.conn.private_data, sizeof(welcome));
	return (struct opened){ id, rdma_reg_msgs(id, &byte, 1), be32toh(welcome.file.rkey) };
}

static enum ibv_wc_status read_byte(const struct opened *on, uint32_t key)
{
	struct ibv_wc completion;

	if (rdma_post_read(on->id, NULL, &byte, 1, on->mr, IBV_SEND_SIGNALED, 0, key) ||
	    rdma_get_send_comp(on->id, &completion) != 1)
		return IBV_WC_GENERAL_ERR;
	return completion.status;
}

int main(int argc, char **argv)
{
	struct opened first, second;
	enum ibv_wc_status status;

	if (argc != 3)
		errx(2, "usage: replay-key HOST NAME");
	first = open_export(argv[1], argv[2]);
	second = open_export(argv[1], argv[2]);
	if (read_byte(&second, first.key) != IBV_WC_REM_ACCESS_ERR)
		errx(1, "a key was not refused on another connection");
	if (read_byte(&first, first.key))
		errx(1, "a key did not work on its own connection");

	puts("reading");
	fflush(stdout);
	while ((status = read_byte(&first, first.key)) == IBV_WC_SUCCESS)
		usleep(10000);
	if (status != IBV_WC_REM_ACCESS_ERR)
		errx(1, "a READ with a revoked key ended with: %s", ibv_wc_status_str(status));
	return 0;
}
