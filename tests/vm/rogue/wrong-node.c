// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: wrong-node IP
 *
 * Plays a node for the library's rdma transport, in the same process. The node first does a
 * transfer as it should, and then reaches for memory that is not its own, or sends a wrong answer.
 * The connection must end, and the client's buffer be neither changed nor seen.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "error.h"
#include "pair.h"
#include "transport/transport.h"
#include "windows.h"

#define PORT		20099
#define LENGTH		SZ_64K
#define ROUNDS		30000	/* of 2 ms, in all */
#define CLIENT_BYTE	'c'
#define NODE_BYTE	'n'

enum misdeed { AFTERWARDS, BEYOND, OTHER_WAY, TOO_MANY_READS, TOO_MANY_BUNDLES, MISDEEDS };

static struct rdma_cm_id *listener;
static struct endpoint client;
static struct pair node;
static int client_error;
static bool is_connected;
static unsigned int reads_done;
/* The transfers use its middle. */
static u8 buffer[3 * LENGTH];

static int on_answered(struct endpoint *endpoint, bool accepted, const void *data, size_t length)
{
	is_connected = accepted;
	return 0;
}

static void on_read_done(struct endpoint *endpoint)
{
	reads_done++;
}

static const struct endpoint_events events = { .answered = on_answered, .read_done = on_read_done };

static void run_client(void)
{
	static unsigned int rounds;

	check(rounds++ < ROUNDS);
	usleep(2000);
	client_error = client_error ?: rdma_transport.progress(&client);
}

static void connect_both(const struct sockaddr_in *address)
{
	struct rdma_conn_param parameters = { .responder_resources = 16, .initiator_depth = 16 };
	struct rdma_cm_event *event;

	client = (struct endpoint){ &rdma_transport, &events, .epoll_fd = epoll_create1(0) };
	client_error = rdma_transport.connect(&client, (void *)address, sizeof(*address), "hi", 2);
	while (rdma_get_cm_event(listener->channel, &event) && !client_error)
		run_client();
	check(!client_error && event->event == RDMA_CM_EVENT_CONNECT_REQUEST);
	node = (struct pair){ rdma_create_event_channel(), event->id };
	rdma_ack_cm_event(event);
	check(!rdma_migrate_id(node.id, node.events));
	pair_create(&node, true);
	check(!rdma_accept(node.id, &parameters));
	for (is_connected = false; !is_connected; run_client())
		check(!client_error);
	check(!rdma_get_cm_event(node.events, &event) && event->event == RDMA_CM_EVENT_ESTABLISHED);
	rdma_ack_cm_event(event);
	reads_done = 0;
}

/* Has the client ask for a transfer, and returns its item as the node sees it. */
static struct bundle_item request_transfer(bool reads)
{
	static const struct iovec middle = { buffer + LENGTH, LENGTH };
	static const struct buffer whole = { buffer, sizeof(buffer), .dmabuf = -1 };
	const struct transfer transfer = { .memory.iov = &middle, .length = LENGTH }, fence = {};
	struct bundle_items items;
	struct bundle_item item;
	u8 bundle[PAIR_SLOT];
	u32 answers;

	check(!rdma_transport.register_buffer(&client, &whole));
	check(reads || !rdma_transport.write(&client, &transfer));
	check(!rdma_transport.read(&client, reads ? &transfer : &fence));
	check(!rdma_transport.flush(&client));
	check(!bundle_decode_header(bundle, pair_receive(&node, bundle, -1), &answers, &items));
	check(!bundle_next_item(&items, &item));
	/* The registered buffer is used in place. */
	check(item.buffer == (uintptr_t)middle.iov_base);
	return item;
}

static void answer(u32 bundles, u32 reads)
{
	u8 bytes[BUNDLE_ANSWER_SIZE];

	bundle_encode_answer(bytes, &(struct bundle_answer){ bundles, reads });
	pair_send(&node, bytes, sizeof(bytes));
}

static void do_rightly(const struct bundle_item *item, bool reads)
{
	const u8 *sink = reads ? buffer + LENGTH : node.memory->data;

	pair_move(&node, reads ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, item->buffer,
		  item->buffer_key, LENGTH);
	while (memchr_inv(sink, reads ? NODE_BYTE : CLIENT_BYTE, LENGTH))
		run_client();
	answer(1, 1);
	while (!reads_done && !client_error)
		run_client();
	check(!client_error);
}

static void fill(void)
{
	memset(buffer, CLIENT_BYTE, sizeof(buffer));
	memset(node.memory->data, NODE_BYTE, LENGTH);
}

static void try_misdeed(const struct sockaddr_in *address, bool reads, enum misdeed misdeed)
{
	bool node_writes = reads != (misdeed == OTHER_WAY);
	struct bundle_item item;

	printf("%s, misdeed %d\n", reads ? "READ" : "WRITE", misdeed);
	connect_both(address);
	fill();
	item = request_transfer(reads);
	if (misdeed == AFTERWARDS) {
		do_rightly(&item, reads);
		fill();
	}
	if (misdeed >= TOO_MANY_READS)
		answer(misdeed == TOO_MANY_BUNDLES ? 2 : 1, misdeed == TOO_MANY_READS ? 2 : 1);
	else
		pair_move(&node, node_writes ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
			  item.buffer + (misdeed == BEYOND ? LENGTH : 0), item.buffer_key, 1);

	while (!client_error)
		run_client();
	check(reads_done == (misdeed == AFTERWARDS));
	check(!memchr_inv(buffer, CLIENT_BYTE, sizeof(buffer)));
	check(!memchr_inv(node.memory->data, NODE_BYTE, LENGTH));
	rdma_transport.close(&client);
	close(client.epoll_fd);
	pair_destroy(&node);
}

int main(int argc, char **argv)
{
	struct rdma_event_channel *requests = rdma_create_event_channel();
	struct sockaddr_in address;

	if (argc != 2)
		errx(2, "usage: %s IP", argv[0]);
	address = address_of(argv[1], PORT);
	check(requests && !fcntl(requests->fd, F_SETFL, O_NONBLOCK) && !rdma_transport.prepare());
	check(!rdma_create_id(requests, &listener, NULL, RDMA_PS_TCP));
	check(!rdma_bind_addr(listener, (void *)&address) && !rdma_listen(listener, 1));
	for (int round = 0; round < 2; round++) {
		for (enum misdeed misdeed = 0; misdeed < MISDEEDS; misdeed++) {
			/* rxe checks a window's key and rights, but only its buffer's bounds. */
			if (round && misdeed == BEYOND)
				continue;
			try_misdeed(&address, true, misdeed);
			try_misdeed(&address, false, misdeed);
		}
		allow_windows();
	}
	return 0;
}
