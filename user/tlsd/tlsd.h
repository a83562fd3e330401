/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * flashnet-tlsd runs the node's side of TLS handshakes for the module, which passes it each record
 * (tlsd_messages.h). It parses what strangers send, so it has no privilege and no other descriptor,
 * and knows a key only while a handshake needs it. No file data passes through it.
 */
#ifndef TLSD_H
#define TLSD_H

#include <stdbool.h>
#include <stddef.h>

#include "tls_profile.h"
#include "tlsd_messages.h"

/* channel.c. Both exit once the module has hung up. Receiving returns the length of the data. */
size_t channel_receive(struct tlsd_message *message);
void channel_send(struct tlsd_message *message, enum tlsd_kind kind, size_t length);

/* handshake.c */
bool handshakes_init(void);
/* Answers @message. */
void handshake_take_record(struct tlsd_message *message, size_t length);
void handshake_forget(__u64 id);

/* keys.c */
bool keys_take_logged(const char *line, struct tlsd_keys *keys);

#endif /* TLSD_H */
