// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Walks trails, and decides when their stops can be used again.
 *
 * An open directory follows a rename, and a path must not. So each operation walks from the export
 * as long as that is cheap. Further down, where it would cost a round trip for every 4 KiB, it may
 * start at the last operation's stops, until those expire or this session renames anything.
 */
#include <stdlib.h>

#include "link_parts.h"
#include "path.h"

#define ALWAYS_WALKED	SZ_16K
#define LIFETIME_MS	1000

static bool is_long(struct control_string path)
{
	return path.len > FLASHNET_MAX_PATH;
}

/* Where the part of the path starts that no stop covers. */
static size_t reach(const struct trail *trail)
{
	return trail->count ? trail->stops[trail->count - 1].end : 0;
}

/* Without memory, the handle stays open until its connection ends. */
static void close_stop(struct link *link, const struct trail_stop *stop)
{
	struct call *call = errand_add(link, NULL, FLASHNET_OP_CLOSE);

	if (call)
		call->request.handle = stop->handle;
}

static void retreat_to(struct link *link, struct trail *trail, size_t offset)
{
	while (reach(trail) > offset)
		close_stop(link, &trail->stops[--trail->count]);
}

static void drop_first_stop(struct link *link, struct trail *trail)
{
	close_stop(link, &trail->stops[0]);
	memmove(trail->stops, trail->stops + 1, --trail->count * sizeof(trail->stops[0]));
}

/* Points the trail at a new path, and keeps the stops that may serve for it. */
static int aim(struct link *link, struct trail *trail, const char *given)
{
	char *path = path_compact(given);

	if (!path)
		return fail_no_memory();
	while (trail->count && strncmp(path, trail->path, reach(trail)) != 0)
		retreat_to(link, trail, reach(trail) - 1);
	if (reach(trail) <= ALWAYS_WALKED || clock_now() >= trail->expires)
		retreat_to(link, trail, 0);

	free(trail->path);
	trail->path = path;
	trail->length = strlen(path);
	trail->renewing = !trail->count;
	trail->status = FLASHNET_OK;
	return 0;
}

static int stop_opened(struct link *link, struct flashnet_file *unused, struct call *call)
{
	struct trail *trail = link->walking;
	size_t end = reach(trail) + call->request.path.len + 1;

	/* Only the last stop is needed. The others just shorten the way back up. */
	if (call->reply.status == FLASHNET_ERR_HANDLES && trail->count > 1) {
		drop_first_stop(link, trail);
		return 0;
	}
	trail->status = call->reply.status;
	if (trail->status != FLASHNET_OK)
		return 0;

	if (trail->count == TRAIL_STOPS)
		drop_first_stop(link, trail);
	trail->stops[trail->count++] = (struct trail_stop){ end, call->reply.file.handle };
	if (trail->renewing)
		trail->expires = clock_now() + LIFETIME_MS;
	return 0;
}

/* Makes *@path what is left beyond the last stop, and returns that stop's handle, or 0. */
u32 trail_shorten(const struct trail *trail, struct control_string *path)
{
	*path = (struct control_string){ trail->path + reach(trail), trail->length - reach(trail) };
	return trail->count ? trail->stops[trail->count - 1].handle : 0;
}

/* Returns 0 once one request can do the rest of @path, TRAIL_WALKING, or an error for @work. */
int trail_walk(struct link *link, struct trail *trail, const struct work *work, const char *path)
{
	struct control_string rest;
	const char *slash;
	struct call *call;
	u32 handle;

	if (trail->sequence != work->operation->sequence) {
		int err = aim(link, trail, path);

		if (err)
			return err;
		trail->sequence = work->operation->sequence;
	}
	if (trail->status != FLASHNET_OK)
		return fail_status(trail->status);
	handle = trail_shorten(trail, &rest);
	if (!is_long(rest))
		return 0;

	slash = memrchr(rest.data, '/', FLASHNET_MAX_PATH + 1);
	if (!slash)
		return fail_status(FLASHNET_ERR_NAME_TOO_LONG);
	if (!(link->features & FLASHNET_FEATURE_DIRECTORIES))
		return fail(-ENAMETOOLONG, NODE_LACKS "take paths over %u bytes",
			    FLASHNET_MAX_PATH);
	call = errand_add(link, NULL, FLASHNET_OP_OPEN);
	if (!call)
		return fail_no_memory();
	call->request.flags = FLASHNET_OPEN_DIRECTORY;
	call->request.handle = handle;
	call->request.path = (struct control_string){ rest.data, slash - rest.data };
	call->replied = stop_opened;
	link->walking = trail;
	return TRAIL_WALKING;
}

/* The same for the paths of a caller's call. */
int trails_walk(struct link *link, const struct work *work)
{
	const struct control_request *request = &work->call->request;
	int err = 0;

	if (is_long(request->path))
		err = trail_walk(link, &link->trail, work, request->path.data);
	if (!err && is_long(request->new_path))
		err = trail_walk(link, &link->new_trail, work, request->new_path.data);
	if (err < 0)
		trails_tidy(link, work);
	return err;
}

/* Rewrites a request whose trails have been walked. */
void trails_shorten(const struct link *link, struct control_request *request)
{
	/* The header of a PUBLISH has the file's handle. */
	u32 *start = request->op == FLASHNET_OP_PUBLISH ? &request->directory : &request->handle;

	if (is_long(request->path))
		*start = trail_shorten(&link->trail, &request->path);
	if (is_long(request->new_path))
		request->directory = trail_shorten(&link->new_trail, &request->new_path);
}

/* Once a caller's call is sent or has failed, closes the stops that the next cannot use. */
void trails_tidy(struct link *link, const struct work *work)
{
	retreat_to(link, &link->new_trail, 0);
	if (reach(&link->trail) <= ALWAYS_WALKED || work->call->request.op == FLASHNET_OP_RENAME)
		retreat_to(link, &link->trail, 0);
}

/* The connection has ended, and its handles with it. */
void trails_forget(struct link *link)
{
	free(link->trail.path);
	free(link->new_trail.path);
	link->trail = (struct trail){};
	link->new_trail = (struct trail){};
}
