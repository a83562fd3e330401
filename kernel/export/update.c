// SPDX-License-Identifier: GPL-2.0-only
/*
 * Changes an export while its clients go on. The new access takes the old one's place in one step.
 * Each request acts under one or the other throughout. Then every connection is reviewed.
 *
 * A request that began under the old access may open a file after that review. So such a request
 * reviews its connection once more (ops/call.c), and the update waits for it.
 */
#include "export.h"
#include "registry/view.h"
#include "service.h"

#define KEEP_FLAGS	(FLASHNET_UPDATE_KEEP_KEYS | FLASHNET_UPDATE_KEEP_USER)

/*
 * Refuses a user or a right to write that could not work, as registering does. Nothing else is
 * refused for the state of the path: a key must be removable whatever has become of that.
 */
static int check_usable(struct export *export, const struct export_access *old,
			struct export_access *access)
{
	int state;

	if (export_same_user(old->cred, access->cred) &&
	    export_needed_rights(access) <= export_needed_rights(old))
		return 0;
	state = export_probe(export, access, export_needed_rights(access));
	return state == -EACCES || state == -EROFS ? state : 0;
}

static int await_ends(struct export_access *old)
{
	struct export_conn *conn;
	unsigned long id = 0;
	int err = export_access_await_unused(old);

	for_each_conn(conn, id)
		if (!err && READ_ONCE(conn->cut_off))
			err = conn_wait_for_end(conn);
	return err;
}

/* Returns -EAGAIN if another task has changed the export since the caller took @old. */
static int swap_access(struct export *export, struct export_access *old,
		       struct export_access *access)
{
	struct export *present;

	guard(mutex)(&export_settings_lock);
	present = export_find(export->name);
	if (present)
		export_put(present);
	if (present != export || export->access != old)
		return -EAGAIN;
	export_access_put(export_swap_access(export, access));
	share_set(export->share, &access->share);
	export_note_change(old, access);
	return 0;
}

/* The caller has entered @export. */
static int change_access(struct export *export, struct export_access *old,
			 struct export_access *access, struct flashnet_update *args)
{
	struct export_conn *conn;
	unsigned long id = 0;
	int err;

	args->changed = !export_same_access(old, access);
	err = check_usable(export, old, access);
	if (err || !args->changed || args->flags & FLASHNET_UPDATE_DRY_RUN)
		return err;
	err = swap_access(export, old, access);
	if (err)
		return err;
	for_each_conn(conn, id)
		conn_review(conn, export, old);
	return 0;
}

/* An export's location never changes, so a new export takes the place of @export. */
static int move(struct export *export, struct export_access *old, struct export_access *access,
		struct flashnet_update *args)
{
	int state, err = -EAGAIN;
	struct export *moved = export_prepare(&args->settings, access, &state);

	if (IS_ERR(moved))
		return PTR_ERR(moved);
	args->changed = true;
	if (args->flags & FLASHNET_UPDATE_DRY_RUN) {
		export_discard(moved);
		return 0;
	}
	mutex_lock(&export_settings_lock);
	if (export->access == old)
		err = export_replace(export, moved);
	if (!err)
		export_note_change(old, access);
	mutex_unlock(&export_settings_lock);
	if (!err)
		return export_revoke(export);
	export_discard(moved);
	return err;
}

static int update(struct export *export, struct flashnet_update *args)
{
	struct export_access *old __free(export_access) = export_get_access(export);
	struct export_access *access = export_access_create(&args->settings, old,
							    args->flags & KEEP_FLAGS);
	int err = -EAGAIN;

	if (IS_ERR(access))
		return PTR_ERR(access);
	if (args->flags & FLASHNET_UPDATE_MOVE) {
		err = move(export, old, access, args);
	} else if (export_enter(export)) {
		err = change_access(export, old, access, args);
		export_leave(export);
	}
	/* A later update waits for this reference, so it must not be held while we wait. */
	export_access_put(access);
	if (err || !args->changed || args->flags & (FLASHNET_UPDATE_MOVE | FLASHNET_UPDATE_DRY_RUN))
		return err;
	return await_ends(old);
}

int export_update(struct flashnet_update *args)
{
	int err = export_check_names(&args->settings) ?: -EAGAIN;

	while (err == -EAGAIN) {
		struct export *export = export_find(args->settings.config.name);

		if (!export)
			return -ENOENT;
		err = update(export, args);
		export_put(export);
	}
	return err;
}
