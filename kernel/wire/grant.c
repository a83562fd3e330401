// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Grants. Whatever a step says, decoding it can only narrow the limits. */
#include "grant.h"
#include "layout.h"

#define STEP_SIZE	sizeof(struct flashnet_wire_step)

bool grant_path_covers(struct control_string top, struct control_string path)
{
	if (!top.len)
		return true;
	return path.len >= top.len && !memcmp(path.data, top.data, top.len) &&
	       (path.len == top.len || path.data[top.len] == '/');
}

static bool is_name(struct control_string name)
{
	return name.len > 2 ? name.len <= FLASHNET_MAX_NAME :
			      name.len && memcmp(name.data, "..", name.len) != 0;
}

/* Paths are compared as text, so each has only one spelling. */
static bool is_plain_path(struct control_string path)
{
	const char *slash;

	if (check_path(path))
		return false;
	while ((slash = memchr(path.data, '/', path.len))) {
		if (!is_name(take(&path, slash - path.data)))
			return false;
		take(&path, 1);
	}
	return is_name(path);
}

static int narrow(struct grant_limits *limits, const struct flashnet_wire_step *step,
		  struct control_string path)
{
	u16 flags = get_unaligned_be16(&step->flags);

	if (flags & ~FLASHNET_STEP_READ_ONLY || get_unaligned_be32(&step->reserved))
		return -EOPNOTSUPP;
	if (path.len && (!is_plain_path(path) || !grant_path_covers(limits->path, path)))
		return -EPROTO;
	if (path.len)
		limits->path = path;
	limits->read_only |= flags & FLASHNET_STEP_READ_ONLY;
	limits->expires = min_t(u64, limits->expires, get_unaligned_be64(&step->expires));
	limits->start = max_t(u64, limits->start, get_unaligned_be64(&step->start));
	limits->end = min_t(u64, limits->end, get_unaligned_be64(&step->end));
	return limits->start < limits->end ? 0 : -EPROTO;
}

static int take_step(struct control_string *rest, struct grant *grant)
{
	const struct flashnet_wire_step *step = (const void *)rest->data;
	struct control_string path;

	if (rest->len < STEP_SIZE || grant->nr_steps == FLASHNET_MAX_STEPS)
		return -EPROTO;
	path.data = rest->data + STEP_SIZE;
	path.len = get_unaligned_be16(&step->path_len);
	if (!fits(rest->len, STEP_SIZE, path.len))
		return -EPROTO;
	grant->steps[grant->nr_steps++] = take(rest, STEP_SIZE + path.len);
	return narrow(&grant->limits, step, path);
}

int grant_decode(const void *buf, size_t len, struct grant *grant)
{
	struct control_string rest = { buf, len };
	int err = 0;

	*grant = (struct grant){ .name = buf, .limits = GRANT_NO_LIMITS };
	if (len <= FLASHNET_KEY_NAME_SIZE || len > FLASHNET_MAX_GRANT)
		return -EPROTO;
	take(&rest, FLASHNET_KEY_NAME_SIZE);
	while (rest.len && !err)
		err = take_step(&rest, grant);
	return err;
}

int grant_encode_step(void *buf, size_t room, const u8 *salt, const struct grant_limits *limits)
{
	struct flashnet_wire_step *step = buf;

	if (limits->path.len > FLASHNET_MAX_PATH || !fits(room, STEP_SIZE, limits->path.len))
		return -EMSGSIZE;
	memcpy(step->salt, salt, sizeof(step->salt));
	put_unaligned_be64(limits->expires, &step->expires);
	put_unaligned_be64(limits->start, &step->start);
	put_unaligned_be64(limits->end, &step->end);
	put_unaligned_be16(limits->read_only ? FLASHNET_STEP_READ_ONLY : 0, &step->flags);
	put_unaligned_be16((u16)limits->path.len, &step->path_len);
	put_unaligned_be32(0, &step->reserved);
	pack_string((u8 *)buf + STEP_SIZE, limits->path);
	return (int)(STEP_SIZE + limits->path.len);
}
