// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells the owner what has arrived, in order. A finished READ gives it back the memory of earlier
 * WRITEs, so it is held for as long as the kernel has that on loan, and all behind it is held too.
 * Parsing goes on meanwhile, because the node may not take the rest of a loan until we read.
 */
#include <stdlib.h>

#include "control.h"
#include "tcp.h"

/* A reply for each request, and a notice for each READ, with room to spare. */
#define MAX_HELD_MESSAGES	(2 * (TRANSPORT_MAX_MESSAGES + TRANSPORT_MAX_READS))

struct tcp_held_message {
	struct tcp_held_message *next;
	u32 reads_before;
	size_t length;
	u8 data[];
};

static struct tcp_held_message *take_first(struct tcp_held *held)
{
	struct tcp_held_message *message = held->first;

	held->first = message->next;
	held->messages--;
	return message;
}

int tcp_report_held(struct endpoint *endpoint)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_held *held = &connection->held;
	int err = 0;

	while (!err && (held->reads || held->first)) {
		u32 reported = connection->reads_done - held->reads;

		if (held->first && held->first->reads_before == reported) {
			struct tcp_held_message *message = take_first(held);

			err = endpoint->events->message(endpoint, message->data, message->length);
			free(message);
			continue;
		}
		if (tcp_is_lent_before(&connection->loans,
				       connection->read_ends[reported % TRANSPORT_MAX_READS]))
			break;
		held->reads--;
		endpoint->events->read_done(endpoint);
	}
	return err;
}

/* Any number of these may come, and their order does not matter. */
static bool says_delayed(const void *data, size_t length)
{
	struct control_notice notice;

	return !control_decode_notice(data, length, &notice) &&
	       notice.op == FLASHNET_NOTICE_DELAYED;
}

int tcp_report_message(struct endpoint *endpoint, const void *data, size_t length)
{
	struct tcp_connection *connection = endpoint->state;
	struct tcp_held *held = &connection->held;
	struct tcp_held_message *message;

	if (!held->reads || says_delayed(data, length))
		return endpoint->events->message(endpoint, data, length);
	if (held->messages == MAX_HELD_MESSAGES)
		return fail(-EPROTO, "the node sent more messages than were asked for");
	message = malloc(struct_size(message, data, length));
	if (!message)
		return fail_no_memory();
	message->next = NULL;
	message->reads_before = connection->reads_done;
	message->length = length;
	memcpy(message->data, data, length);
	*(held->first ? &held->last->next : &held->first) = message;
	held->last = message;
	held->messages++;
	return 0;
}

void tcp_discard_held(struct tcp_held *held)
{
	while (held->first)
		free(take_first(held));
}
