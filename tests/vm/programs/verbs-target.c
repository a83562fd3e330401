// SPDX-License-Identifier: GPL-2.0-only
/*
 * Offers a file, or a MiB of memory, under five keys: with all rights, for reading, for writing,
 * of another protection domain, and deregistered. It posts no receives. SIGUSR1 ends it, with the
 * errno of an fsync as its status. With NO_READS in its environment, it accepts with an IRD of 0.
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rdma/rdma_cma.h>

#define READ_RIGHT	IBV_ACCESS_REMOTE_READ
#define WRITE_RIGHT	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE)

static __be64 offer[7];
static int fd = -1;

static void sync_and_exit(int signal)
{
	_exit(fsync(fd) ? errno : 0);
}

static void make_offer(struct ibv_pd *pd)
{
	static const int rights[] = {
		READ_RIGHT | WRITE_RIGHT, READ_RIGHT, WRITE_RIGHT,
		READ_RIGHT | WRITE_RIGHT, READ_RIGHT | WRITE_RIGHT,
	};
	size_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : 1 << 20;
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
	struct ibv_mr *mr;

	if (bytes == MAP_FAILED)
		err(1, "mmap");
	offer[0] = htobe64((uintptr_t)bytes);
	offer[1] = htobe64(size);
	for (int i = 0; i < 5; i++) {
		mr = ibv_reg_mr(i == 3 ? ibv_alloc_pd(pd->context) : pd, bytes, size, rights[i]);
		if (!mr)
			err(1, "ibv_reg_mr");
		offer[2 + i] = htobe64(mr->rkey);
	}
	if (ibv_dereg_mr(mr))
		err(1, "ibv_dereg_mr");
}

static int admit(struct rdma_cm_id *client, struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr queues = { .qp_type = IBV_QPT_RC, .send_cq = cq, .recv_cq = cq };
	struct rdma_conn_param terms = { offer, sizeof(offer), .responder_resources = 128 };

	if (getenv("NO_READS"))
		terms.responder_resources = 0;
	return rdma_create_qp(client, pd, &queues) || rdma_accept(client, &terms);
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE | RAI_NUMERICHOST | RAI_NOROUTE };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_addrinfo *address;
	struct rdma_cm_event *event;
	struct rdma_cm_id *listener;
	struct ibv_pd *pd;
	struct ibv_cq *cq;

	if (argc < 3)
		errx(2, "usage: verbs-target ADDRESS PORT [FILE]");
	if (!channel || rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) ||
	    rdma_getaddrinfo(argv[1], argv[2], &hints, &address) ||
	    rdma_bind_addr(listener, address->ai_src_addr))
		err(1, "cannot bind");
	pd = ibv_alloc_pd(listener->verbs);
	cq = ibv_create_cq(listener->verbs, 1, NULL, NULL, 0);
	if (!pd || !cq)
		err(1, "cannot use the device");
	if (argv[3]) {
		fd = open(argv[3], O_RDWR);
		if (fd < 0)
			err(1, "%s", argv[3]);
	}
	make_offer(pd);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = sync_and_exit }, NULL);
	if (rdma_listen(listener, 16))
		err(1, "cannot listen");

	while (!rdma_get_cm_event(channel, &event)) {
		enum rdma_cm_event_type type = event->event;
		struct rdma_cm_id *client = event->id;

		rdma_ack_cm_event(event);
		if (type == RDMA_CM_EVENT_DEVICE_REMOVAL)
			errx(1, "the device was removed");
		if (type == RDMA_CM_EVENT_DISCONNECTED ||
		    (type == RDMA_CM_EVENT_CONNECT_REQUEST && admit(client, pd, cq)))
			rdma_destroy_ep(client);
	}
	err(1, "rdma_get_cm_event");
}
