// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl register and unregister. */
#include <unistd.h>

#include "ctl.h"

/* Symbolic links are not resolved, so a saved configuration follows a link that changes later. */
static int make_key_file_absolute(struct json_object *export)
{
	const char *path = get_text(export, "key_file");
	char directory[PATH_MAX], absolute[2 * PATH_MAX];

	if (!path)
		return 0;
	if (access(path, F_OK))
		return export_check_key(path);
	if (*path == '/')
		return 0;
	if (!getcwd(directory, sizeof(directory)))
		return fail_errno("the working directory");
	snprintf(absolute, sizeof(absolute), "%s%s%s", directory, directory[1] ? "/" : "", path);
	set_text(export, "key_file", absolute);
	return 0;
}

/*
 * Returns the last component as the user wrote it. For "." and the like, returns the directory's
 * own name.
 */
static const char *default_name(const char *given, const char *resolved)
{
	const char *name = basename(given);

	return *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 ? name :
	       basename(resolved);
}

static void warn_if_private(struct json_object *export, const struct stat *root)
{
	if (S_ISREG(root->st_mode) && !(root->st_mode & S_IROTH) && !config_has_audience(export))
		report("%s is private here, but any client may read it; see --allow and --key-file",
		       get_text(export, "path"));
}

int command_register(int count, char **operands)
{
	struct json_object *export = settings.export;
	const char *given = operands[0];
	char resolved[PATH_MAX];
	struct stat root;
	int err;

	if (!realpath(given, resolved))
		return reported(fail_within(fail_path(given), "cannot register"));
	set_text(export, "path", resolved);
	if (!get_value(export, "name"))
		set_text(export, "name", default_name(given, resolved));
	err = make_key_file_absolute(export) ?: config_check_export(export);
	err = fail_within(err, "cannot register %s", given) ?: export_add(export, &root);
	if (!err)
		warn_if_private(export, &root);
	return reported(err);
}

int command_unregister(int count, char **operands)
{
	struct json_object *names = new_object(), *cancelled;
	int result = 0;

	for (int i = 0; i < count; i++)
		set_value(names, operands[i], NULL);
	cancelled = waiting_cancel("exports", "name", names);
	for (int i = 0; i < count; i++) {
		int err = export_remove(operands[i]);

		if (err == -ENOENT && has_field(cancelled, operands[i]))
			continue;
		if (count > 1 && quotable_name(operands[i]) != operands[i])
			fail_within(err, "operand %d", i + 1);
		result = reported(err) ?: result;
	}
	json_object_put(cancelled);
	json_object_put(names);
	return result;
}
