// SPDX-License-Identifier: GPL-2.0-only
/* Decodes any bytes as a grant. What is accepted must be well formed, and each step must narrow. */
#include "fuzz.h"
#include "grant.h"

static void check_narrower(const struct grant_limits *after, const struct grant_limits *before)
{
	require(after->expires <= before->expires);
	require(after->start >= before->start && after->end <= before->end);
	require(after->start < after->end);
	require(after->read_only >= before->read_only);
	require(grant_path_covers(before->path, after->path));
}

/* The node splits a request's path, and compares the parts with the grant's text. */
static void check_path(struct control_string path)
{
	char buffer[CONTROL_PATH_ROOM(FLASHNET_MAX_PATH)], *joined;
	struct control_path parts;

	require(path.len <= FLASHNET_MAX_PATH);
	require(!control_split_relative_path(path, buffer, &parts));
	require(asprintf(&joined, "%s%s%s", parts.parent, *parts.parent ? "/" : "", parts.name) ==
		path.len);
	require(!memcmp(joined, path.data, path.len));
	free(joined);
}

static void check_encoding(const struct grant *grant)
{
	u8 bytes[FLASHNET_MAX_GRANT] = {};
	int len = grant_encode_step(bytes + FLASHNET_KEY_NAME_SIZE,
				    sizeof(bytes) - FLASHNET_KEY_NAME_SIZE, grant->name,
				    &grant->limits);
	struct grant again;

	require(len > 0 && !grant_decode(bytes, FLASHNET_KEY_NAME_SIZE + len, &again));
	check_narrower(&again.limits, &grant->limits);
	check_narrower(&grant->limits, &again.limits);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct grant_limits before = GRANT_NO_LIMITS;
	size_t used = FLASHNET_KEY_NAME_SIZE;
	struct grant grant, part;

	if (grant_decode(data, size, &grant))
		return 0;
	require(grant.nr_steps && grant.nr_steps <= FLASHNET_MAX_STEPS);
	for (unsigned int i = 0; i < grant.nr_steps; i++) {
		require(grant.steps[i].data == (const char *)data + used);
		used += grant.steps[i].len;
		require(!grant_decode(data, used, &part));
		check_narrower(&part.limits, &before);
		before = part.limits;
	}
	/* Every byte is under a digest. */
	require(used == size);
	if (grant.limits.path.len)
		check_path(grant.limits.path);
	check_encoding(&grant);
	return 0;
}
