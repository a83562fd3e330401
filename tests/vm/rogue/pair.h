/* SPDX-License-Identifier: GPL-2.0-only */
/* One end of a queue pair, for programs that play a wrong client or a wrong node. */
#ifndef ROGUE_PAIR_H
#define ROGUE_PAIR_H

#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

#include "bundle.h"
#include "control.h"

#define check(condition) \
	((condition) ? (void)0 : errx(1, "%s:%d: %s (%m)", __FILE__, __LINE__, #condition))

#define PAIR_DEPTH	512
#define PAIR_SLOT	SZ_32K
#define PAIR_RECEIVES	FLASHNET_ANSWER_WINDOW
#define PAIR_DATA	((size_t)2 * SZ_1M)
#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

struct pair {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;	/* of @memory, with all rights */
	unsigned int sent;
	bool ended;
	struct pair_memory {
		u8 data[PAIR_DATA];
		u8 receives[PAIR_RECEIVES][PAIR_SLOT];
		u8 sends[PAIR_RECEIVES][PAIR_SLOT];
	} *memory;
};

struct sockaddr_in address_of(const char *ip, u16 port);
void pair_create(struct pair *pair, bool posts_receives);
void pair_destroy(struct pair *pair);
void pair_send(struct pair *pair, const void *message, size_t length);
void pair_move(struct pair *pair, enum ibv_wr_opcode opcode, u64 address, u32 key, u32 length);
ssize_t pair_receive(struct pair *pair, void *message, int timeout_ms);
void pair_await_end(struct pair *pair);

#endif /* ROGUE_PAIR_H */
