/* SPDX-License-Identifier: GPL-2.0-only */
/* flashnet-tlsd, as the handshakes see it. */
#ifndef FLASHNET_TLS_DAEMON_H
#define FLASHNET_TLS_DAEMON_H

#include "tls_server.h"
#include "tlsd_messages.h"

/*
 * Sends @message with @len bytes of data, and replaces it with the answer. Returns the length of
 * the answer's data, or an error. Starts the daemon if need be. This may take seconds. With
 * TLSD_DONE, @memory gets the address space that the keys are in, for the caller to mmdrop().
 */
int tlsd_call(struct tlsd_message *message, size_t len, struct mm_struct **memory);
void tlsd_forget(u64 handshake);

/* Why the daemon last could not run, or 0. */
int tlsd_error(void);
void tlsd_stop(void);

#endif /* FLASHNET_TLS_DAEMON_H */
