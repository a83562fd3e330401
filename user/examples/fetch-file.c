// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Copies the file that share-file offers into a local one, by RDMA READ.
 *
 *	cc -o fetch-file fetch-file.c -lrdmacm -libverbs
 *	./fetch-file 10.0.0.1 7471 model.bin
 */
#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include <rdma/rdma_verbs.h>

#define DEPTH	8
#define CHUNK	(128UL * 1024)

struct remote_file {
	struct rdma_cm_id *id;
	uint64_t address;
	uint64_t size;
	uint32_t rkey;
};

/* One for each READ in flight. */
static char buffers[DEPTH][CHUNK];

static struct remote_file connect_to(const char *host, const char *port)
{
	struct ibv_qp_init_attr queues = {
		.cap = { .max_send_wr = DEPTH, .max_recv_wr = 1, .max_send_sge = 1 },
	};
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };
	struct rdma_conn_param terms = { .initiator_depth = DEPTH };
	struct rdma_addrinfo *address;
	struct rdma_cm_id *id;
	__be64 offer[3];

	if (rdma_getaddrinfo(host, port, &hints, &address))
		errx(1, "%s port %s: no such address", host, port);
	if (rdma_create_ep(&id, address, NULL, &queues))
		err(1, "no RDMA route to %s", host);
	if (rdma_connect(id, &terms))
		err(1, "cannot connect to %s port %s", host, port);
	rdma_freeaddrinfo(address);

	if (id->event->param.conn.private_data_len < sizeof(offer))
		errx(1, "%s port %s offers no file", host, port);
	memcpy(offer, id->event->param.conn.private_data, sizeof(offer));

	return (struct remote_file){ id, be64toh(offer[0]), be64toh(offer[1]), be64toh(offer[2]) };
}

static void fetch(const struct remote_file *file, FILE *output)
{
	struct ibv_mr *mr = rdma_reg_msgs(file->id, buffers, sizeof(buffers));
	uint64_t asked = 0;

	if (!mr)
		err(1, "cannot register the buffers");

	/* READs complete in order, so the buffers form a ring. */
	for (uint64_t done = 0; done < file->size; done += CHUNK) {
		struct ibv_wc completion;

		for (; asked < MIN(file->size, done + DEPTH * CHUNK); asked += CHUNK)
			if (rdma_post_read(file->id, NULL, buffers[asked / CHUNK % DEPTH],
					   MIN(CHUNK, file->size - asked), mr, IBV_SEND_SIGNALED,
					   file->address + asked, file->rkey))
				err(1, "cannot post a READ");

		if (rdma_get_send_comp(file->id, &completion) != 1)
			err(1, "cannot wait for a READ");
		if (completion.status != IBV_WC_SUCCESS)
			errx(1, "READ failed: %s", ibv_wc_status_str(completion.status));

		if (!fwrite(buffers[done / CHUNK % DEPTH], MIN(CHUNK, file->size - done), 1, output))
			err(1, "cannot write the copy");
	}
	rdma_dereg_mr(mr);
}

int main(int argc, char **argv)
{
	struct remote_file file;
	FILE *output;

	if (argc != 4)
		errx(2, "usage: fetch-file HOST PORT FILE");

	file = connect_to(argv[1], argv[2]);
	output = fopen(argv[3], "w");
	if (!output)
		err(1, "%s", argv[3]);

	fetch(&file, output);
	if (fclose(output))
		err(1, "%s", argv[3]);

	rdma_disconnect(file.id);
	rdma_destroy_ep(file.id);
	return 0;
}
