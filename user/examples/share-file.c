// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Shares a file for RDMA READ, with nothing but mmap() and ibv_reg_mr(). On
 * contigfs the file may be of any size: no page is pinned or read in advance.
 * This program only accepts connections, and takes no part in the reads.
 *
 *	cc -o share-file share-file.c -lrdmacm -libverbs
 *	./share-file 10.0.0.1 7471 /srv/pool/model.bin
 */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rdma/rdma_cma.h>

/* What each client is told as it connects: address, size and rkey. */
static __be64 offer[3];

static void register_file(struct ibv_pd *pd, const char *path)
{
	int fd = open(path, O_RDONLY);
	struct ibv_mr *mr;
	struct stat st;
	void *bytes;

	if (fd < 0 || fstat(fd, &st))
		err(1, "%s", path);
	if (!st.st_size)
		errx(1, "%s: an empty file cannot be mapped", path);

	bytes = mmap(NULL, st.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		err(1, "cannot map %s", path);

	mr = ibv_reg_mr(pd, bytes, st.st_size, IBV_ACCESS_REMOTE_READ);
	if (!mr)
		err(1, "cannot register %s", path);

	offer[0] = htobe64((uintptr_t)bytes);
	offer[1] = htobe64(st.st_size);
	offer[2] = htobe64(mr->rkey);

	/* The region stays valid without the mapping and the descriptor. */
	munmap(bytes, st.st_size);
	close(fd);
}

static struct rdma_cm_id *bind_to(const char *host, const char *port)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_addrinfo *address;
	struct rdma_cm_id *id;

	if (!channel || rdma_create_id(channel, &id, NULL, RDMA_PS_TCP))
		err(1, "cannot open the RDMA connection manager");
	if (rdma_getaddrinfo(host, port, &hints, &address))
		errx(1, "%s port %s: no such address", host, port);
	if (rdma_bind_addr(id, address->ai_src_addr))
		err(1, "cannot bind to %s port %s", host, port);
	if (!id->verbs)
		errx(1, "%s: give the address of one RDMA device", host);

	rdma_freeaddrinfo(address);
	return id;
}

static int admit(struct rdma_cm_id *client, struct ibv_pd *pd)
{
	struct ibv_qp_init_attr queues = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1 },
	};
	struct rdma_conn_param terms = {
		.private_data = offer,
		.private_data_len = sizeof(offer),
		.responder_resources = 32,
	};

	return rdma_create_qp(client, pd, &queues) || rdma_accept(client, &terms);
}

int main(int argc, char **argv)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *listener;
	struct ibv_pd *pd;

	if (argc != 4)
		errx(2, "usage: share-file ADDRESS PORT FILE");

	listener = bind_to(argv[1], argv[2]);
	pd = ibv_alloc_pd(listener->verbs);
	if (!pd)
		err(1, "cannot allocate a protection domain");

	register_file(pd, argv[3]);
	if (rdma_listen(listener, 64))
		err(1, "cannot listen");
	printf("sharing %s\n", argv[3]);
	fflush(stdout);

	while (!rdma_get_cm_event(listener->channel, &event)) {
		enum rdma_cm_event_type type = event->event;
		struct rdma_cm_id *client = event->id;

		rdma_ack_cm_event(event);
		if (type == RDMA_CM_EVENT_DEVICE_REMOVAL)
			errx(1, "the RDMA device was removed");

		if (type == RDMA_CM_EVENT_DISCONNECTED ||
		    (type == RDMA_CM_EVENT_CONNECT_REQUEST && admit(client, pd)))
			rdma_destroy_ep(client);
	}
	err(1, "cannot wait for connections");
}
