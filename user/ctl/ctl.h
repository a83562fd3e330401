/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * flashnet-ctl. The node's state and its configuration are both held as JSON: tables, metrics and
 * saved files are views of it.
 *
 * A function that fails returns a negative errno, or NULL, and leaves the reason with fail().
 */
#ifndef CTL_H
#define CTL_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "command.h"
#include "json_build.h"
#include "key_file.h"
#include "uapi/flashnet_ioctl.h"

#define CONFIG_VERSION		2	/* the newest; it added "owner" */
#define DEFAULT_CONFIG		"/etc/flashnet/config.json"
#define ADDRESS_SIZE		80

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

struct settings {
	struct json_object *export;	/* what the options say of the export to register */
	uint32_t interval_ms;
	uint32_t timeout_ms;		/* 0 for none */
	unsigned int count;		/* 0 for no end */
	bool json, prometheus, all, keep_going, check;
};

extern struct settings settings;

/* fail.c */
__printf(2, 3) int fail(int err, const char *format, ...);
__printf(2, 3) int fail_within(int err, const char *format, ...);
int fail_errno(const char *subject);
int fail_path(const char *path);
const char *quotable_name(const char *name);
const char *failure(void);
int reported(int err);

/* json.c. A path is keys with dots between them. What is missing reads as NULL, 0 or false. */
struct json_object *get_value(struct json_object *object, const char *path);
uint64_t get_number(struct json_object *object, const char *path);
bool get_flag(struct json_object *object, const char *path);
const char *get_text(struct json_object *object, const char *path);
size_t length_of(struct json_object *array);
struct json_object *item_at(struct json_object *array, size_t index);
bool has_key(struct json_object *object, const char *key);
struct json_object *index_by(struct json_object *array, const char *key);

#define COPY_NUMBER(object, info, field)	set_number(object, #field, (info)->field)

#define for_each_item(item, array) \
	for (size_t item##_index = 0; ((item) = item_at(array, item##_index)); item##_index++)

/* address.c */
int address_parse(const char *text, struct flashnet_address *address);
const char *address_format(char *text, const struct flashnet_address *address);
int network_parse(const char *text, struct flashnet_network *network);
const char *network_format(char *text, const struct flashnet_network *network);

/* config_text.c */
struct json_object *config_parse_text(const char *text, size_t length);

/* config.c */
struct json_object *config_new(void);
struct json_object *config_parse(const char *text, size_t length);
int config_check_export(struct json_object *export);
void config_set_version(struct json_object *config);
struct json_object *config_of_export(struct json_object *export);
bool config_has_audience(struct json_object *export);
void config_hide_secret(struct json_object *export);
int owner_parse(const char *text, uint32_t *uid, uint32_t *gid);
const char *owner_format(char *text, uint32_t uid, uint32_t gid);

/* config_file.c */
struct json_object *config_read(const char *path);
int config_write(const char *path, struct json_object *config, mode_t new_mode);
int config_copy(const char *from, const char *to);

/* replace.c */
int replace_file(const char *path, const char *text, size_t length, const char *original,
		 mode_t new_mode);

/* device.c */
void device_open(void);
int device_call(unsigned long command, void *argument);
bool device_query(unsigned long command, void *info);
int device_check_version(void);
int refuse_frozen_pool(const char *path);

/* snapshot.c */
struct json_object *snapshot_node(void);
struct json_object *snapshot_listeners(void);
struct json_object *snapshot_exports(void);
struct json_object *snapshot_connections(void);
struct json_object *snapshot_pools(void);

/* counters.c */
struct counters {
	uint64_t id;
	char *name;
	uint64_t open_files, syncs, control_requests, control_errors;
	struct flashnet_traffic read, write;
};

struct counters_list {
	struct counters *items;
	size_t count;
};

struct counters_list counters_read(const char *name);
void counters_free(struct counters_list list);
struct json_object *counters_describe(const struct counters *counters);

/* listen.c */
int listener_add(const char *text);
int listener_remove(const char *text);

/* path.c */
bool path_is_mounted(struct json_object *export);
const char *path_awaited(struct json_object *export);
int path_open(struct json_object *export, struct flashnet_register *args, struct stat *status);
bool path_is_same(struct json_object *export, const char *registered);

/* identity.c */
int identity_of_user(const char *user, struct flashnet_register *args);
int identity_choose(struct json_object *export, const struct stat *root,
		    struct flashnet_register *args);

/* export.c */
int export_add(struct json_object *export, struct stat *root);
int export_check(struct json_object *export);
int export_check_key(const char *path);
int export_update_key(struct json_object *export, bool dry_run);
int export_remove(const char *name);

/* compare.c */
int compare_settings(struct json_object *wanted, struct json_object *present);

/* check.c */
int check_config_file(const char *path, struct json_object *config);

/* waiting.c */
int waiting_claim(void);
void waiting_lock(void);
void waiting_unlock(void);
struct json_object *waiting_read(void);
int waiting_write(struct json_object *config);
struct json_object *waiting_cancel(const char *list, const char *key, struct json_object *texts);
struct json_object *waiting_join(const char *list, const char *key, struct json_object *active);

/* table.c */
enum cell { CELL_TEXT, CELL_NUMBER, CELL_BYTES, CELL_NANOSECONDS, CELL_MILLISECONDS };

struct column {
	const char *title;
	const char *path;
	enum cell cell;
};

/* Output in the form that the user asked for, a row at a time. */
struct listing {
	const struct column *columns;
	struct libscols_table *table;	/* NULL for JSON */
	size_t count;
};

const char *format_nanoseconds(char *text, double nanoseconds);
void table_print(const struct column *columns, struct json_object *rows);
struct json_object *printable(struct json_object *value);
struct listing listing_start(const struct column *columns);
void listing_add(struct listing *listing, struct json_object *row);
void listing_end(struct listing *listing);
int show_rows(const struct column *columns, struct json_object *rows);

/* show.c */
struct json_object *exports_for_output(void);

/* status.c */
struct json_object *status_read(void);

/* latency.c */
uint64_t latency_bound_ns(unsigned int bucket);
void latency_describe(struct json_object *object, const struct flashnet_traffic *traffic);
void latency_print(const char *title, const struct flashnet_traffic *traffic);

/* labels.c */
struct json_object *labels_of(struct json_object *rows, const char *const *keys);

/* prometheus.c */
void prometheus_print(struct counters_list exports, const char *only);

/* The commands, given their operands. */
int command_listen(int count, char **operands);
int command_unlisten(int count, char **operands);
int command_disconnect(int count, char **operands);
int command_register(int count, char **operands);
int command_unregister(int count, char **operands);
int command_list(int count, char **operands);
int command_status(int count, char **operands);
int command_connections(int count, char **operands);
int command_stats(int count, char **operands);
int command_top(int count, char **operands);
int command_scrub(int count, char **operands);
int command_genkey(int count, char **operands);
int command_save(int count, char **operands);
int command_restore(int count, char **operands);
int command_clear(int count, char **operands);

#endif /* CTL_H */
