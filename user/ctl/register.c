// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl register, update and unregister. */
#include <unistd.h>

#include "ctl.h"

/* Symbolic links are not resolved, so a saved configuration follows a link that changes later. */
static int make_absolute(struct json_object *key_file)
{
	const char *path = json_object_get_string(key_file);
	char directory[PATH_MAX], absolute[2 * PATH_MAX];

	if (access(path, F_OK))
		return keys_check_file(path);
	if (*path == '/')
		return 0;
	if (!getcwd(directory, sizeof(directory)))
		return fail_errno("the working directory");
	snprintf(absolute, sizeof(absolute), "%s%s%s", directory, directory[1] ? "/" : "", path);
	return json_object_set_string(key_file, absolute) ? 0 : fail_errno(NULL);
}

static int make_key_files_absolute(void)
{
	struct json_object *file;
	int err = 0;

	for_each_item(file, get_value(settings.export, "key_files"))
		err = err ?: make_absolute(file);
	return err;
}

/* Lays the options over @export. An option that takes a setting away has the value null. */
static void apply_options(struct json_object *export)
{
	struct json_object_iter option;

	json_object_object_foreachC(settings.export, option) {
		if (option.val)
			set_value(export, option.key, json_object_get(option.val));
		else
			json_object_object_del(export, option.key);
	}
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

static int add_export(struct json_object *export, const char *given)
{
	char resolved[PATH_MAX];
	struct stat root;
	int err;

	if (!realpath(given, resolved))
		return fail_within(fail_path(given), "cannot register");
	set_text(export, "path", resolved);
	set_text(export, "name", default_name(given, resolved));
	apply_options(export);
	err = make_key_files_absolute() ?: config_check_export(export);
	err = fail_within(err, "cannot register %s", given) ?: export_add(export, &root);
	if (!err)
		warn_if_private(export, &root);
	return err;
}

int command_register(int count, char **operands)
{
	struct json_object *export = new_object();
	int err = add_export(export, operands[0]);

	json_object_put(export);
	return reported(err);
}

/* Drops the settings that the options leave without meaning. */
static void drop_outdated(struct json_object *export)
{
	struct json_object *options = settings.export;

	if (has_field(options, "key_files"))
		json_object_object_del(export, "key_file");
	if (has_field(options, "key_files") && !get_value(options, "key_files"))
		json_object_object_del(export, "plaintext");
	if (get_value(options, "key_files") || get_value(options, "allow"))
		json_object_object_del(export, "public");
	if (get_value(options, "user"))
		json_object_object_del(export, "owner");
}

static int change_export(struct json_object *present)
{
	struct json_object *export = config_of_export(present);
	uint32_t keep = (has_field(settings.export, "key_files") ? 0 : FLASHNET_UPDATE_KEEP_KEYS) |
			(has_field(settings.export, "user") ? 0 : FLASHNET_UPDATE_KEEP_USER);
	struct stat root;
	int result;

	drop_outdated(export);
	apply_options(export);
	result = make_key_files_absolute() ?: config_check_export(export) ?:
		 export_update(export, present, keep);
	if (result > 0 && config_has_audience(present) && !stat(get_text(export, "path"), &root))
		warn_if_private(export, &root);
	json_object_put(export);
	return MIN(result, 0);
}

int command_update(int count, char **operands)
{
	const char *name = operands[0];
	struct json_object *present;
	int err;

	if (!json_object_object_length(settings.export))
		usage_error("update needs a setting to change; see 'flashnet-ctl --help'");
	/* The settings that are not given are read and written back. */
	device_lock();
	present = sample_export(name);
	if (!present)
		return reported(fail(-ENOENT, "there is no export named '%s'", quotable_name(name)));
	err = fail_within(change_export(present), "cannot update %s", name);
	json_object_put(present);
	return reported(err);
}

int command_unregister(int count, char **operands)
{
	struct json_object *names = new_object(), *cancelled;
	int result = 0;

	for (int i = 0; i < count; i++)
		set_value(names, operands[i], NULL);
	cancelled = waiting_cancel("exports", names);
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
