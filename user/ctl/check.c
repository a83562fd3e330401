// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl restore --check. */
#include "ctl.h"

/* Reports every export that a restore would skip, and prints @config as it was understood. */
int check_config_file(const char *path, struct json_object *config)
{
	struct json_object *export;
	int result = 0;

	for_each_item(export, get_value(config, "exports")) {
		int err = fail_within(export_check(export), "%s: name '%s'", path,
				      get_text(export, "name"));

		result = reported(err) ?: result;
		/* The pool may be mounted later, but a typo in the path looks just the same. */
		if (!err && !path_is_mounted(export))
			report("%s: name '%s': restore would wait for a contigfs mount at %s", path,
			       get_text(export, "name"), path_awaited(export));
		if (err)
			config_hide_secret(export);
	}
	return reported(config_write("-", config, 0)) ?: result;
}
