/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Configurations in files. There are two kinds: those that "save" writes, and the waiting list, in
 * which a running "restore" keeps the entries whose mount or address has not appeared yet. Either
 * is replaced atomically, so a reader never sees half a file.
 */
#ifndef CTL_STORE_H
#define CTL_STORE_H

#include "../node/node.h"

/* file.c */
struct json_object *config_read(const char *path);
int config_write(const char *path, struct json_object *config, mode_t new_mode);
int config_copy(const char *from, const char *to);

/* replace.c */
int replace_file(const char *path, const char *text, size_t length, const char *original,
		 mode_t new_mode);

/* waiting.c */
int waiting_own(void);
void waiting_lock(void);
void waiting_unlock(void);
struct json_object *waiting_read(void);
int waiting_write(struct json_object *config);
struct json_object *waiting_cancel(const char *list, struct json_object *names);
struct json_object *waiting_join(const char *list, struct json_object *active);

#endif /* CTL_STORE_H */
