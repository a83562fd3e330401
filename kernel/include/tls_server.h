/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The node's side of a TLS 1.3 handshake with a pre-shared key. The kernel can encrypt records, but
 * not shake hands, so flashnet-tlsd does that (tlsd_messages.h), and this layer starts it when it
 * is needed. The socket stays with its owner, who moves the bytes in and out.
 */
#ifndef FLASHNET_TLS_SERVER_H
#define FLASHNET_TLS_SERVER_H

#include "peer.h"
#include "uapi/flashnet_ioctl.h"

struct socket;
struct tls_server;

int tls_server_init(void);
void tls_server_exit(void);

/* For the administrator; see flashnet_ioctl.h. */
int tls_server_provide_daemon(int fd, pid_t pid);
void tls_server_report(struct flashnet_node_info *info);

/* Whether a connection that begins with @byte speaks TLS. */
bool tls_server_recognizes(u8 byte);

/*
 * The rest never waits for the network or the daemon. @wake asks for a call of
 * tls_server_advance(), from another thread and under a spinlock. Creating may give NULL.
 */
struct tls_server *tls_server_create(struct peer_conn *peer, peer_find_key_t *find_key,
				     void (*wake)(struct peer_conn *peer));

/*
 * Call it from a kernel thread, after a wake, and when @socket has news. Returns -EAGAIN, or another
 * error if the handshake has failed, of which the client may have been told. After 0, @socket has
 * kernel TLS both ways, and @peer is marked as encrypted.
 */
int tls_server_advance(struct tls_server *server, struct socket *socket);

/* At any stage. No wake follows. @server may be NULL. */
void tls_server_destroy(struct tls_server *server);

#endif /* FLASHNET_TLS_SERVER_H */
