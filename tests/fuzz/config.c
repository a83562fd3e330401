// SPDX-License-Identifier: GPL-2.0-only
/* A saved configuration is refused with a reason, or else survives being saved again. */
#include "config/config.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct json_object *config, *again;
	const char *text;

	fail(0, "%s", "");
	config = config_parse((const char *)data, size);
	if (!config) {
		require(*failure());
		return 0;
	}
	text = json_object_to_json_string(config);
	again = config_parse(text, strlen(text));
	require(again && json_object_equal(config, again));
	json_object_put(again);
	json_object_put(config);
	return 0;
}
