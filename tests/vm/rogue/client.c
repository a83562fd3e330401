// SPDX-License-Identifier: GPL-2.0-only
/* Connects, sends bundles and takes answers, with no regard for the rules. */
#include <unistd.h>

#include "client.h"

#define RESOLVE_MS	5000
#define READ_DEPTH	16
#define FOREVER		7

const char *own_ip, *node_ip, *prey_path;

static enum rdma_cm_event_type await_event(struct client *client)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;

	check(!rdma_get_cm_event(client->pair.events, &event));
	type = event->event;
	if (control_decode_welcome(event->param.conn.private_data,
				   event->param.conn.private_data_len, &client->welcome))
		client->welcome.status = FLASHNET_ERR_IO;
	rdma_ack_cm_event(event);
	return type;
}

static void find_route(struct client *client)
{
	struct sockaddr_in own = address_of(own_ip, 0);
	struct sockaddr_in node = address_of(node_ip, FLASHNET_RDMA_PORT);
	struct pair *pair = &client->pair;

	pair->events = rdma_create_event_channel();
	check(pair->events && !rdma_create_id(pair->events, &pair->id, NULL, RDMA_PS_TCP));
	check(!rdma_resolve_addr(pair->id, (void *)&own, (void *)&node, RESOLVE_MS));
	check(await_event(client) == RDMA_CM_EVENT_ADDR_RESOLVED);
	check(!rdma_resolve_route(pair->id, RESOLVE_MS));
	check(await_event(client) == RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* The welcome says how it went, with FLASHNET_ERR_IO if there was none. */
struct client *client_try(unsigned int manner)
{
	struct client *client = calloc(1, sizeof(*client));
	u8 hello[FLASHNET_MAX_PRIVATE];
	struct rdma_conn_param parameters = {
		.private_data = hello,
		.responder_resources = manner & NO_READ_DEPTH ? 0 : READ_DEPTH,
		.initiator_depth = manner & NO_READ_DEPTH ? 0 : READ_DEPTH,
		.retry_count = FOREVER,
		.rnr_retry_count = FOREVER,
	};
	static u32 serial;

	check(client);
	client->hello = (struct control_hello){
		.version = FLASHNET_WIRE_VERSION,
		.flags = (manner & NO_BUNDLES_FLAG ? 0 : FLASHNET_HELLO_BUNDLES) |
			 (manner & READ_ONLY ? 0 : FLASHNET_HELLO_WRITE),
		.features = FLASHNET_FEATURE_NOTIFY,
		.serial = ++serial,
		.path = { prey_path, strlen(prey_path) },
	};
	put_unaligned_be32(getpid(), client->hello.session);
	parameters.private_data_len = control_encode_hello(hello, sizeof(hello), &client->hello);
	hello[0] += !!(manner & NO_MAGIC);
	client->filled = BUNDLE_HEADER_SIZE;

	find_route(client);
	pair_create(&client->pair, !(manner & NO_RECEIVES));
	check(!rdma_connect(client->pair.id, &parameters));
	client->pair.ended = manner & HANGS_UP || await_event(client) != RDMA_CM_EVENT_ESTABLISHED;
	return client;
}

struct client *client_connect(unsigned int manner)
{
	struct client *client = client_try(manner);

	check(!client->pair.ended && client->welcome.status == FLASHNET_OK);
	return client;
}

void client_free(struct client *client)
{
	pair_destroy(&client->pair);
	free(client);
}

/* A right item, whose buffer is the start of the pair's data. */
struct bundle_item client_item(const struct client *client, enum flashnet_item kind, u64 offset,
			       u32 length)
{
	bool has_bytes = kind == FLASHNET_ITEM_SHORT_WRITE || kind == FLASHNET_ITEM_REQUEST;

	return (struct bundle_item){
		.kind = kind,
		.length = length,
		.rkey = client->welcome.file.rkey,
		.buffer_key = client->pair.mr->rkey,
		.offset = offset,
		.buffer = (uintptr_t)client->pair.memory->data,
		.bytes = has_bytes ? client->pair.memory->data : NULL,
	};
}

void client_add(struct client *client, struct bundle_item item)
{
	size_t bytes = item.bytes ? item.length : 0;

	check(client->filled + BUNDLE_ITEM_SIZE + bytes <= sizeof(client->bundle));
	bundle_encode_item(client->bundle + client->filled, &item);
	client->filled += BUNDLE_ITEM_SIZE;
	if (bytes)
		memcpy(client->bundle + client->filled, item.bytes, bytes);
	client->filled += bytes;
}

void client_add_request(struct client *client, const struct control_request *request)
{
	u8 bytes[FLASHNET_MAX_REQUEST];
	int length = control_encode_request(bytes, sizeof(bytes), request);

	check(length > 0);
	client_add(client, (struct bundle_item){ FLASHNET_ITEM_REQUEST, length, .bytes = bytes });
}

void client_send(struct client *client)
{
	bundle_encode_header(client->bundle, client->answers);
	pair_send(&client->pair, client->bundle, client->filled);
	client->filled = BUNDLE_HEADER_SIZE;
}

bool client_await_answer(struct client *client, int timeout_ms)
{
	ssize_t length = pair_receive(&client->pair, client->message, timeout_ms);

	if (length < 0)
		return false;
	check(!bundle_decode_answer(client->message, length, &client->answer));
	client->answers++;
	return true;
}

/* Waits until the node has ended the connection, frees it, and asks the node why. */
struct control_outcome client_recover(struct client *client)
{
	struct control_request request = { FLASHNET_OP_RECOVER, .serial = client->hello.serial };
	struct control_reply reply;

	pair_await_end(&client->pair);
	client_free(client);
	client = client_connect(0);
	client_add_request(client, &request);
	client_send(client);
	check(client_await_answer(client, -1));
	check(!control_decode_reply(client->answer.message, client->answer.message_len, &reply));
	if (reply.status != FLASHNET_OK)
		errx(1, "cannot recover: %s", control_status_text(reply.status));
	client_free(client);
	return reply.outcome;
}
