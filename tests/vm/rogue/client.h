/* SPDX-License-Identifier: GPL-2.0-only */
/* A client that builds its bundles by hand. Its hello opens a file, whose rkey its items use. */
#ifndef ROGUE_CLIENT_H
#define ROGUE_CLIENT_H

#include "pair.h"

struct client {
	struct pair pair;
	struct control_hello hello;
	struct control_welcome welcome;
	u32 answers;
	struct bundle_answer answer;	/* the last one */
	u8 message[PAIR_SLOT];
	size_t filled;
	u8 bundle[PAIR_SLOT];
};

enum client_manner {
	READ_ONLY = 1,
	NO_RECEIVES = 2,
	NO_BUNDLES_FLAG = 4,
	NO_MAGIC = 8,
	NO_READ_DEPTH = 16,
	HANGS_UP = 32,		/* before it is answered */
};

extern const char *own_ip, *node_ip, *prey_path;

struct client *client_try(unsigned int manner);
struct client *client_connect(unsigned int manner);
void client_free(struct client *client);
struct bundle_item client_item(const struct client *client, enum flashnet_item kind, u64 offset,
			       u32 length);
void client_add(struct client *client, struct bundle_item item);
void client_add_request(struct client *client, const struct control_request *request);
void client_send(struct client *client);
bool client_await_answer(struct client *client, int timeout_ms);
struct control_outcome client_recover(struct client *client);

#endif /* ROGUE_CLIENT_H */
