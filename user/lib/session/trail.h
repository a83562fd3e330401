/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A trail leads along a path that is too long for one request. Errands open a directory at about
 * every FLASHNET_MAX_PATH bytes of the path. These directories are the trail's stops, and the
 * request starts at the last one. A trail belongs to its connection, so a request that is sent
 * again on another connection walks it again.
 */
#ifndef LIB_TRAIL_H
#define LIB_TRAIL_H

#include "operation.h"

#define TRAIL_STOPS	8
/* A result of the functions that walk trails: ask again once an errand has been answered. */
#define TRAIL_WALKING	1

struct trail {
	char *path;			/* without empty components and "." */
	size_t length;
	u64 sequence;			/* of the operation that it was last walked for */
	u64 expires;			/* then the next operation walks it from the export again */
	bool renewing;			/* this walk began at the export */
	unsigned int status;		/* why it could not go on */
	unsigned int count;
	struct trail_stop {
		size_t end;		/* of the directory's name and slash in @path */
		u32 handle;
	} stops[TRAIL_STOPS];		/* the last ones, in order */
};

int trail_walk(struct link *link, struct trail *trail, const struct work *work, const char *path);
u32 trail_shorten(const struct trail *trail, struct control_string *path);
int trails_walk(struct link *link, const struct work *work);
void trails_shorten(const struct link *link, struct control_request *request);
void trails_tidy(struct link *link, const struct work *work);
void trails_forget(struct link *link);

#endif /* LIB_TRAIL_H */
