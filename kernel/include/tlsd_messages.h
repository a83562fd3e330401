/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the module and flashnet-tlsd say to each other, on a SOCK_SEQPACKET socket that is the
 * daemon's standard input. The daemon runs TLS handshakes, but has no network socket and stores no
 * key: the module passes it each record that a client sends, and tells it a key when it asks.
 *
 * The module speaks first, and each of its messages but FORGET gets one answer. An upgrade replaces
 * the daemon under a loaded module, so a daemon must go on answering every released TLSD_VERSION.
 * Integers are in the machine's byte order.
 */
#ifndef FLASHNET_TLSD_MESSAGES_H
#define FLASHNET_TLSD_MESSAGES_H

#include <linux/tls.h>
#include <linux/types.h>

#define TLSD_PROGRAM	"flashnet-tlsd"
#define TLSD_VERSION	1
/* A client's record with its header, or all of the node's answer to one. */
#define TLSD_MAX_DATA	8192

enum tlsd_kind {
	/* From the module. */
	TLSD_HELLO = 1,		/* @handshake is TLSD_VERSION; the answer is the same */
	TLSD_RECORD,		/* data: one record. An unknown @handshake is a new one. */
	TLSD_NEXT_RECORD,	/* the same, but an unknown @handshake fails */
	TLSD_KEY,		/* data: the key that was asked for, or nothing if there is none */
	TLSD_FORGET,

	/* From the daemon. The data of the last three is for the client. */
	TLSD_WANT_KEY,		/* data: the key's identity, as bytes */
	TLSD_GO_ON,
	TLSD_FAILED,
	TLSD_DONE,
};

struct tlsd_keys {
	struct tls12_crypto_info_aes_gcm_128 send, receive;
};

struct tlsd_message {
	__u64 handshake;
	__u32 kind;
	__u32 reserved;
	__u64 keys;		/* with TLSD_DONE: where the daemon keeps tlsd_keys, until FORGET */
	__u8 data[TLSD_MAX_DATA];	/* as much as the message has */
};

#define TLSD_HEADER_SIZE	offsetof(struct tlsd_message, data)

#endif /* FLASHNET_TLSD_MESSAGES_H */
