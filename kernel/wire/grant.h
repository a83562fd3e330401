/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A grant is a key with limits. This codec turns the limits into bytes and back; flashnet_wire.h
 * has the format, and says how the key follows from them. Callers compute the HMACs themselves.
 */
#ifndef FLASHNET_WIRE_GRANT_H
#define FLASHNET_WIRE_GRANT_H

#include "control.h"

struct grant_limits {
	u64 expires;
	u64 start;
	u64 end;
	bool read_only;
	struct control_string path;		/* empty for any */
};

#define GRANT_NO_LIMITS \
	((struct grant_limits){ .expires = FLASHNET_UNLIMITED, .end = FLASHNET_UNLIMITED })

/* Everything points into the bytes that were decoded. */
struct grant {
	const u8 *name;				/* of the secret that it was made from */
	unsigned int nr_steps;
	struct control_string steps[FLASHNET_MAX_STEPS];	/* each starts with its salt */
	struct grant_limits limits;		/* what all steps allow */
};

/* Returns 0, -EPROTO, or -EOPNOTSUPP for a limit of a later release. */
int grant_decode(const void *buf, size_t len, struct grant *grant);

/* Returns the step's length, or -EMSGSIZE. */
int grant_encode_step(void *buf, size_t room, const u8 *salt, const struct grant_limits *limits);

/* Whether @path is @top, or lies beneath it. Both are in the form that a step has. */
bool grant_path_covers(struct control_string top, struct control_string path);

static inline bool grant_has_range(const struct grant_limits *limits)
{
	return limits->start || limits->end != FLASHNET_UNLIMITED;
}

/* Whether @wide allows all that @narrow does, though perhaps for less time. */
static inline bool grant_covers(const struct grant_limits *wide, const struct grant_limits *narrow)
{
	return wide->start <= narrow->start && wide->end >= narrow->end &&
	       wide->read_only <= narrow->read_only && grant_path_covers(wide->path, narrow->path);
}

static inline bool grant_covers_bytes(const struct grant_limits *limits, u64 offset, u64 length)
{
	return offset >= limits->start && offset <= limits->end && length <= limits->end - offset;
}

#endif /* FLASHNET_WIRE_GRANT_H */
