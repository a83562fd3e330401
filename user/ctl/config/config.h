/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A configuration is a JSON object that lists the listeners and exports that a node should have.
 * "save" and "restore" keep one in a file, and "register" builds one export of it from its options.
 * This part parses and checks configurations. It opens no file and needs no module, so a fuzzer
 * can run it alone.
 */
#ifndef CTL_CONFIG_H
#define CTL_CONFIG_H

#include "../base/base.h"

#define CONFIG_VERSION		3	/* 2 added "owner"; since 3, a key means encryption */
#define MAX_BYTE_LIMIT		(1LL << 50)
#define MAX_REQUEST_LIMIT	1000000000
#define ADDRESS_SIZE		80
#define RDMA_SUFFIX		" (rdma)"
#define LISTENER_NAME_SIZE	(ADDRESS_SIZE + sizeof(RDMA_SUFFIX))

/* address.c */
int address_parse(const char *text, uint16_t default_port, struct flashnet_address *address);
const char *address_format(char *text, const struct flashnet_address *address);
int network_parse(const char *text, struct flashnet_network *network);
const char *network_format(char *text, const struct flashnet_network *network);

/* entry.c */
const char *transport_name(bool rdma);
bool listener_is_rdma(struct json_object *listener);
struct json_object *listener_new(const char *address, bool rdma);
int listener_address(struct json_object *listener, struct flashnet_address *address);
int listener_normalize(struct json_object *listener);
const char *entry_format_name(char *text, struct json_object *entry);
struct json_object *entries_by_name(struct json_object *entries);

/* The text lasts until the end of the enclosing block. */
#define entry_name(entry)	entry_format_name((char [LISTENER_NAME_SIZE]) {}, entry)

/* text.c */
struct json_object *config_parse_text(const char *text, size_t length);

/* config.c */
struct json_object *config_new(void);
struct json_object *config_parse(const char *text, size_t length);
struct json_object *config_upgrade(struct json_object *config);
int config_check_export(struct json_object *export);
struct json_object *config_key_files(struct json_object *export);
struct json_object *config_of_export(struct json_object *export);
bool config_has_audience(struct json_object *export);
void config_hide_secret(struct json_object *export);
int owner_parse(const char *text, uint32_t *uid, uint32_t *gid);
const char *owner_format(char *text, uint32_t uid, uint32_t gid);

#endif /* CTL_CONFIG_H */
