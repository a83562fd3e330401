// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a running "restore" still waits for. It lies in a configuration file, so that other
 * commands can show it, save it and cancel it.
 *
 * One byte of the lock file stays locked while the restore lives: without that, the list is a
 * leftover. Another guards changes to the list.
 */
#include <fcntl.h>
#include <unistd.h>

#include "store.h"

#define DIRECTORY	"/run/flashnet"
#define LIST		DIRECTORY "/waiting.json"
#define LOCK_FILE	DIRECTORY "/waiting.lock"

enum { BYTE_ALIVE, BYTE_CHANGING };

static int lock_fd = -1;
static bool claimed;

static int lock_byte(int command, short type, off_t byte, struct flock *lock)
{
	*lock = (struct flock){ .l_type = type, .l_start = byte, .l_len = 1 };
	if (lock_fd < 0)
		lock_fd = open(LOCK_FILE, O_RDWR | O_CLOEXEC | (claimed ? O_CREAT : 0), 0600);
	return lock_fd < 0 ? -1 : fcntl(lock_fd, command, lock);
}

void waiting_lock(void)
{
	struct flock lock;

	lock_byte(F_SETLKW, F_WRLCK, BYTE_CHANGING, &lock);
}

void waiting_unlock(void)
{
	struct flock lock;

	lock_byte(F_SETLK, F_UNLCK, BYTE_CHANGING, &lock);
}

/* Makes this process the one restore, and leaves the list locked for its first write. */
int waiting_claim(void)
{
	struct flock lock;

	claimed = true;
	mkdir(DIRECTORY, 0755);
	waiting_lock();
	if (!lock_byte(F_SETLK, F_WRLCK, BYTE_ALIVE, &lock)) {
		unlink(LIST);
		return 0;
	}
	if (errno == EAGAIN || errno == EACCES)
		return fail(-EBUSY, "another restore is still waiting, so this one changes nothing; see 'flashnet-ctl status'");
	return fail_errno(LOCK_FILE);
}

/* Returns an empty configuration if nothing waits. */
struct json_object *waiting_read(void)
{
	struct flock lock;
	bool alive = claimed ||
		     (!lock_byte(F_GETLK, F_WRLCK, BYTE_ALIVE, &lock) && lock.l_type != F_UNLCK);

	return (alive ? config_read(LIST) : NULL) ?: config_new();
}

/* Private, since nothing has checked that a "key_file" in it is not the secret itself. */
int waiting_write(struct json_object *config)
{
	return config_write(LIST, config, 0600);
}

/*
 * Drops the items of @list whose text under @field is in the set @texts, or with NULL all. Returns
 * the set of those that waited.
 */
struct json_object *waiting_cancel(const char *list, const char *field, struct json_object *texts)
{
	struct json_object *config, *kept = new_array(), *cancelled = new_object(), *item;

	waiting_lock();
	config = waiting_read();
	for_each_item(item, get_value(config, list)) {
		if (!texts || has_field(texts, get_text(item, field)))
			set_value(cancelled, get_text(item, field), NULL);
		else
			append(kept, json_object_get(item));
	}
	set_value(config, list, kept);
	if (json_object_object_length(cancelled) && reported(waiting_write(config)))
		exit(EXIT_FAILURE);
	waiting_unlock();
	json_object_put(config);
	return cancelled;
}

/* Adds the items of @list that wait to @active, a snapshot of those that do not, and returns it. */
struct json_object *waiting_join(const char *list, const char *field, struct json_object *active)
{
	struct json_object *config = waiting_read(), *present = index_by(active, field), *item;

	for_each_item(item, get_value(config, list)) {
		if (has_field(present, get_text(item, field)))
			continue;
		set_text(item, "state", "waiting");
		append(active, json_object_get(item));
	}
	json_object_put(present);
	json_object_put(config);
	return active;
}
