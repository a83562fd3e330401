/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The running node, as /dev/flashnet shows it. This part turns an export or a listener of a
 * configuration into the ioctls that add or remove it. In the other direction it takes samples: a
 * sample is the node's state at one moment, as JSON. A sampled export uses the same field names as
 * a configured one, so it can be saved, or compared with what a file asks for.
 */
#ifndef CTL_NODE_H
#define CTL_NODE_H

#include "../config/config.h"

#define OLD_MODULE \
	"the loaded module is older than this flashnet-ctl; reboot to load the new one"

/* device.c */
void device_open(void);
void device_lock(void);
void device_unlock(void);
int device_call(unsigned long command, void *argument);
bool device_query(unsigned long command, void *info);
int device_check_version(void);
int refuse_frozen_pool(const char *path);

/* sample.c */
struct json_object *sample_node(void);
struct json_object *sample_listeners(void);
bool is_in_state(struct json_object *entry, const char *state);
struct json_object *sample_exports(void);
struct json_object *sample_export(const char *name);
struct json_object *sample_connections(void);
struct json_object *sample_pool_of(dev_t device);
struct json_object *sample_pools(void);

/* counters.c */
struct counters {
	uint64_t id;
	char *name;
	uint64_t open_files, syncs, control_requests, control_errors, delays;
	struct flashnet_traffic read, write;
};

struct counters_list {
	struct counters *items;
	size_t count;
};

struct counters_list counters_read(const char *name);
void counters_free(struct counters_list list);

/* listener.c */
int listener_add(struct json_object *listener, bool may_wait);
int listener_remove(struct json_object *listener);
void listener_report_waiting(struct json_object *listener);

/* path.c */
bool path_is_mounted(struct json_object *export);
const char *path_awaited(struct json_object *export);
int path_open(struct json_object *export, struct flashnet_register *args, struct stat *status);
bool path_is_same(struct json_object *export, const char *registered);

/* identity.c */
int identity_of_user(const char *user, struct flashnet_register *args);
int identity_choose(struct json_object *export, const struct stat *root,
		    struct flashnet_register *args);

/* keys.c */
struct export_keys {
	size_t count;
	struct flashnet_key keys[FLASHNET_MAX_KEYS];
};

int keys_check_file(const char *path);
int keys_read(struct json_object *export, struct export_keys *keys, struct flashnet_register *args);
void keys_wipe(struct export_keys *keys, struct flashnet_register *args);
const char *keys_explain_tlsd(int error);
void keys_provide_tlsd(void);

/* export.c */
int export_add(struct json_object *export, struct stat *root);
int export_check(struct json_object *export);
int export_update(struct json_object *export, struct json_object *present, uint32_t flags);
int export_remove(const char *name);

#endif /* CTL_NODE_H */
