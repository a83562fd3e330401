// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Prints an exported file, without the control channel: the connection request
 * names the file, the reply carries its rkey, and all the rest is RDMA READ. It
 * needs the installed <flashnet_wire.h>, and no libflashnet.
 *
 *	cc -o read-export read-export.c -lrdmacm -libverbs
 *	./read-export 10.0.0.1 20050 model.bin > model.bin
 */
#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include <flashnet_wire.h>
#include <rdma/rdma_verbs.h>

static char buffer[1024 * 1024];

static struct flashnet_wire_file open_file(struct rdma_cm_id *id, const char *name)
{
	struct {
		struct flashnet_wire_hello hello;
		char path[FLASHNET_MAX_PRIVATE - sizeof(struct flashnet_wire_hello)];
	} request = { .hello = { htobe32(FLASHNET_MAGIC), FLASHNET_WIRE_VERSION } };
	struct rdma_conn_param terms = { .private_data = &request, .initiator_depth = 1 };
	struct flashnet_wire_welcome welcome;
	size_t length = strlen(name);
	int failed;

	if (!length || length > sizeof(request.path))
		errx(1, "the name must have 1 to %zu bytes", sizeof(request.path));
	memcpy(request.path, name, length);
	request.hello.path_len = htobe16(length);
	terms.private_data_len = sizeof(request.hello) + length;

	/* A rejection carries a welcome too, which says why. */
	failed = rdma_connect(id, &terms);
	if (!id->event || id->event->param.conn.private_data_len < sizeof(welcome)) {
		if (failed)
			err(1, "cannot connect");
		errx(1, "the peer is not a FlashNet node");
	}

	memcpy(&welcome, id->event->param.conn.private_data, sizeof(welcome));
	if (be32toh(welcome.magic) != FLASHNET_MAGIC)
		errx(1, "the peer is not a FlashNet node");
	if (be16toh(welcome.status) == FLASHNET_ERR_NO_EXPORT)
		errx(1, "%s: no such export", name);
	if (failed)
		errx(1, "%s: refused with flashnet_status %u", name, be16toh(welcome.status));
	return welcome.file;
}

static void print_file(struct rdma_cm_id *id, uint32_t rkey, uint64_t size)
{
	struct ibv_mr *mr = rdma_reg_msgs(id, buffer, sizeof(buffer));
	struct ibv_wc wc;

	if (!mr)
		err(1, "cannot register the buffer");

	/* An export is addressed from 0. */
	for (uint64_t offset = 0; offset < size; offset += sizeof(buffer)) {
		size_t length = MIN(sizeof(buffer), size - offset);

		if (rdma_post_read(id, NULL, buffer, length, mr, IBV_SEND_SIGNALED, offset, rkey) ||
		    rdma_get_send_comp(id, &wc) != 1)
			err(1, "cannot READ");
		if (wc.status)
			errx(1, "READ at %ju: %s", (uintmax_t)offset, ibv_wc_status_str(wc.status));
		if (!fwrite(buffer, length, 1, stdout) || fflush(stdout))
			err(1, "standard output");
	}
	rdma_dereg_mr(mr);
}

int main(int argc, char **argv)
{
	struct ibv_qp_init_attr queues = { .cap = { 1, 1, 1, 1 } };
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };
	struct flashnet_wire_file file;
	struct rdma_addrinfo *node;
	struct rdma_cm_id *id;

	if (argc != 4)
		errx(2, "usage: read-export HOST PORT NAME");
	if (rdma_getaddrinfo(argv[1], argv[2], &hints, &node))
		errx(1, "%s port %s: no such address", argv[1], argv[2]);
	if (rdma_create_ep(&id, node, NULL, &queues))
		err(1, "no RDMA route to %s", argv[1]);
	rdma_freeaddrinfo(node);

	file = open_file(id, argv[3]);
	print_file(id, be32toh(file.rkey), be64toh(file.attr.size));

	rdma_disconnect(id);
	rdma_destroy_ep(id);
	return 0;
}
