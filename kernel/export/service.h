/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The export layer serves files to clients with no process in between. An export is a file or a
 * directory that an administrator has registered under a name. A handle is a file that one
 * connection has open in one export, and comes with an rkey. Clients open and change files by
 * control requests, which this layer carries out. They move bytes by READ and WRITE under an rkey,
 * which the transport serves without calling this layer.
 *
 * Calls go from the top of this list to the bottom:
 *
 *	this folder	the administrator's commands, and the work items of connections and exports
 *	ops/		the control operations
 *	conn/		what a connection holds: buffers, handles and proofs
 *	registry/	the exports, who may use them, and how paths are looked up in them
 *
 * No lock of this layer is held while waiting for storage. Locks nest only so: an export's lock in
 * that of a connection's handles, any other xarray's lock in any other, and a connection's lock in
 * linger_lock.
 */
#ifndef FLASHNET_EXPORT_SERVICE_H
#define FLASHNET_EXPORT_SERVICE_H

#include "conn/conn.h"

/* listener.c */
int export_listeners_init(void);
void export_listeners_exit(void);

/* tls.c */
int export_find_tls_key(const struct sockaddr_storage *remote, const u8 *identity, size_t len,
			struct peer_key *found);

/* work.c */
int conn_take_hello(struct transport_conn *transport, const void *hello, u16 len);

/* greeting.c */
int conn_encode_refusal(void *buf, size_t room, enum flashnet_status status);
bool conn_greet(struct export_conn *conn);

/* request.c */
int conn_open_from_hello(struct export_conn *conn, const struct control_hello *hello,
			 struct control_file *file);
bool conn_run_requests(struct export_conn *conn);

/* register.c */
extern struct mutex export_settings_lock;

int export_check_names(const struct flashnet_register *args);
struct export *export_prepare(const struct flashnet_register *args, struct export_access *access,
			      int *state);
int export_needed_rights(const struct export_access *access);
void export_note_change(const struct export_access *old, const struct export_access *access);

/* lifetime.c */
struct export *export_create(const char *name, struct export_access *access);
void export_discard(struct export *export);
int export_revoke(struct export *export);
int export_lifetimes_init(void);
void export_lifetimes_exit(void);

#endif /* FLASHNET_EXPORT_SERVICE_H */
