// SPDX-License-Identifier: GPL-2.0-only
/*
 * The waiting list: what a running "restore" still waits for. It is kept in a configuration file,
 * so that other commands can show, save and cancel its entries.
 *
 * The restore holds a lock on one byte of the lock file for as long as it runs. If that byte is not
 * locked, the list is left over from a dead process and is ignored. A lock on a second byte guards
 * changes to the list.
 */
#include <fcntl.h>
#include <unistd.h>

#include "store.h"

#define DIRECTORY	"/run/flashnet"
#define LIST		DIRECTORY "/waiting.json"
#define LOCK_FILE	DIRECTORY "/waiting.lock"

enum { BYTE_ALIVE, BYTE_CHANGING };

static int lock_fd = -1;
static bool owned;

static int lock_byte(int command, short type, off_t byte, struct flock *lock)
{
	*lock = (struct flock){ .l_type = type, .l_start = byte, .l_len = 1 };
	if (lock_fd < 0)
		lock_fd = open(LOCK_FILE, O_RDWR | O_CLOEXEC | (owned ? O_CREAT : 0), 0600);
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

/* Makes this process the only running restore. The list stays locked for its first write. */
int waiting_own(void)
{
	struct flock lock;

	owned = true;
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
	struct json_object *waiting;
	struct flock lock;
	bool alive = owned ||
		     (!lock_byte(F_GETLK, F_WRLCK, BYTE_ALIVE, &lock) && lock.l_type != F_UNLCK);

	waiting = (alive ? config_read(LIST) : NULL) ?: config_new();
	json_object_put(config_upgrade(waiting));
	return waiting;
}

/*
 * Only the owner may read the list, because a "key_file" in it may by mistake be the secret itself.
 */
int waiting_write(struct json_object *config)
{
	return config_write(LIST, config, 0600);
}

/*
 * Drops the items of @list whose names are in the set @names, or all items if @names is NULL.
 * Returns the set of those that it dropped.
 */
struct json_object *waiting_cancel(const char *list, struct json_object *names)
{
	struct json_object *config, *kept = new_array(), *cancelled = new_object(), *item;

	waiting_lock();
	config = waiting_read();
	for_each_item(item, get_value(config, list)) {
		if (!names || has_field(names, entry_name(item)))
			set_value(cancelled, entry_name(item), NULL);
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

/*
 * Appends the waiting items of @list to @active, a sample of the node's own, and returns @active.
 */
struct json_object *waiting_join(const char *list, struct json_object *active)
{
	struct json_object *config = waiting_read(), *present = entries_by_name(active), *item;

	for_each_item(item, get_value(config, list)) {
		if (has_field(present, entry_name(item)))
			continue;
		set_text(item, "state", "waiting");
		append(active, json_object_get(item));
	}
	json_object_put(present);
	json_object_put(config);
	return active;
}
