// SPDX-License-Identifier: GPL-2.0-only
/* The node's side of the control channel: hellos, requests, and the paths in them. */
#include "control.h"
#include "fuzz.h"

static void check_leads_down(const char *path)
{
	require(*path != '/');
	while (*path) {
		size_t length = strcspn(path, "/");

		require(length && length <= FLASHNET_MAX_NAME);
		require(length > 2 || strncmp(path, "..", length) != 0);
		path += length + !!path[length];
	}
}

static void split(struct control_string path)
{
	char *buffer = malloc(CONTROL_PATH_ROOM(path.len));
	struct control_path parts;

	require(buffer);
	if (!control_split_path(path, buffer, &parts)) {
		require(!strchr(parts.export, '/') && !strchr(parts.name, '/'));
		check_leads_down(parts.export);
		check_leads_down(parts.parent);
		check_leads_down(parts.name);
	}
	free(buffer);
}

/* The node makes a C string of it. */
static void check_text(struct control_string text)
{
	require(text.len <= FLASHNET_MAX_PATH);
	require(!text.len || !memchr(text.data, '\0', text.len));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static u8 first[FLASHNET_MAX_REQUEST], second[FLASHNET_MAX_REQUEST];
	struct control_request request;
	struct control_hello hello;
	int length;

	if (!control_decode_hello(data, size, &hello))
		split(hello.path);
	/* The node receives nothing longer. */
	if (size > FLASHNET_MAX_REQUEST || control_decode_request(data, size, &request))
		return 0;
	split(request.path);
	split(request.new_path);
	check_text(request.text);
	if (request.data.len)
		require(request.data.data + request.data.len == (const char *)data + size);

	length = control_encode_request(first, sizeof(first), &request);
	require(length > 0 && length <= size);
	require(!control_decode_request(first, length, &request));
	require(control_encode_request(second, sizeof(second), &request) == length);
	require(!memcmp(first, second, length));
	return 0;
}
