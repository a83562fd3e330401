// SPDX-License-Identifier: GPL-2.0-only
/* Adds, checks, changes and removes one export. Each @export has passed config_check_export(). */
#include <unistd.h>

#include "node.h"

static int explain_denial(const struct flashnet_export_config *config)
{
	const char *action = config->flags & FLASHNET_EXPORT_WRITE ? "read and write" : "read";

	if (config->flags & FLASHNET_EXPORT_UNPRIVILEGED)
		return fail(-EACCES,
			    "clients would act as user %u, who may not open it; see --user",
			    config->uid);
	return fail(-EACCES, "user %s may not %s it", *config->user ? config->user : "root",
		    action);
}

static int explain_refusal(int err, const struct flashnet_export_config *config)
{
	switch (err) {
	case -EMEDIUMTYPE:
		return fail(err, "it is not on a contigfs file system");
	case -EEXIST:
		return fail(err, "the name '%s' is taken; choose another with --name",
			    config->name);
	case -ENXIO:
		return fail(err, "it is neither a regular file nor a directory");
	case -EXDEV:
		return fail(err, "another file is mounted on it");
	case -EACCES:
		return explain_denial(config);
	case -ESTALE:
		return fail(err, "it has just been removed, renamed or unmounted");
	case -EROFS:
		return fail(err, "it is on a read-only mount, so it cannot take writes");
	case -ENOPKG:
		return fail(err, "keys need a kernel with HMAC and SHA-256");
	case -ENOSPC:
		return fail(err, "the limit is %u exports", FLASHNET_MAX_EXPORTS);
	case -EINVAL:
		return device_check_version() ?: err;
	default:
		return err;
	}
}

static void describe_settings(struct json_object *export, struct flashnet_export_config *config)
{
	struct json_object *network;

	snprintf(config->name, sizeof(config->name), "%s", get_text(export, "name"));
	config->flags = (get_flag(export, "write") ? FLASHNET_EXPORT_WRITE : 0) |
			(get_flag(export, "public") ? FLASHNET_EXPORT_PUBLIC : 0) |
			(get_flag(export, "plaintext") ? FLASHNET_EXPORT_PLAINTEXT : 0) |
			(get_flag(export, "audit") ? FLASHNET_EXPORT_AUDIT : 0);
	config->bytes_per_second = get_number(export, "limit_bytes");
	config->requests_per_second = get_number(export, "limit_requests");
	config->weight = get_number(export, "weight");
	for_each_item(network, get_value(export, "allow"))
		network_parse(json_object_get_string(network), &config->allow[config->nr_allow++]);
}

/* An older module would take the key, and then serve the export in the clear. */
static int check_encryption(const struct flashnet_register *args)
{
	return args->secret_len ? device_check_version() : 0;
}

/* Registers @export, and returns the status of its file or directory in @root. */
int export_add(struct json_object *export, struct stat *root)
{
	struct flashnet_register args = { .dir_fd = -1 };
	struct export_keys keys;
	int err;

	keys.count = 0;
	describe_settings(export, &args.config);
	err = path_open(export, &args, root) ?: identity_choose(export, root, &args) ?:
	      keys_read(export, &keys, &args) ?: check_encryption(&args) ?:
	      explain_refusal(device_call(FLASHNET_IOC_REGISTER, &args), &args.config);
	if (args.dir_fd >= 0)
		close(args.dir_fd);
	keys_wipe(&keys, &args);
	if (err >= 0 && keys.count)
		keys_provide_tlsd();
	if (err > 0 && (err & FLASHNET_STATE_PRIVATE))
		report("%s serves nothing, since not every local user may enter it; see --allow, --key-file and --public",
		       get_text(export, "path"));
	return fail_within(MIN(err, 0), "cannot register %s", get_text(export, "path"));
}

/*
 * Checks what can be checked without the module. If the export's pool is not mounted yet, its path
 * is not examined.
 */
int export_check(struct json_object *export)
{
	struct flashnet_register args = { .dir_fd = -1 };
	const char *user = get_text(export, "user");
	struct export_keys keys;
	struct stat root;
	int err = 0;

	if (path_is_mounted(export))
		err = fail_within(path_open(export, &args, &root) ?:
				  identity_choose(export, &root, &args),
				  "cannot register %s", get_text(export, "path"));
	else if (user)
		err = identity_of_user(user, &args);
	if (args.dir_fd >= 0)
		close(args.dir_fd);
	if (err)
		return err;
	err = keys_read(export, &keys, &args);
	keys_wipe(&keys, &args);
	return err;
}

/* Most changes must work whatever has become of the path, so it is opened only if need be. */
static int choose_identity(struct json_object *export, struct json_object *present,
			   struct flashnet_update *args)
{
	bool is_directory = !strcmp(get_text(present, "type"), "directory");
	bool names_nobody = !get_value(export, "user") && !get_value(export, "owner");
	struct stat root = { .st_mode = is_directory ? S_IFDIR : S_IFREG };
	int err = 0;

	if (!(args->flags & FLASHNET_UPDATE_MOVE) && names_nobody && get_value(present, "owner"))
		args->flags |= FLASHNET_UPDATE_KEEP_USER;
	if (args->flags & FLASHNET_UPDATE_KEEP_USER) {
		if (get_value(present, "owner") && !config_has_audience(export))
			args->settings.config.flags |= FLASHNET_EXPORT_WORLD_READABLE;
		return 0;
	}
	if (args->flags & FLASHNET_UPDATE_MOVE || (is_directory && names_nobody))
		err = fail_within(path_open(export, &args->settings, &root), "%s",
				  get_text(export, "path"));
	return err ?: identity_choose(export, &root, &args->settings);
}

static int explain_update(int err, struct json_object *present, struct flashnet_update *args)
{
	struct flashnet_export_config *config = &args->settings.config;

	if (err == -ENOENT)
		return fail(err, "it has just been unregistered");
	if (args->flags & FLASHNET_UPDATE_KEEP_USER) {
		config->uid = get_number(present, "uid");
		config->flags |= get_value(present, "owner") ? FLASHNET_EXPORT_UNPRIVILEGED : 0;
		snprintf(config->user, sizeof(config->user), "%s", get_text(present, "user") ?: "");
	}
	return explain_refusal(err, config);
}

/*
 * Gives the node's export @present all the settings of @export, except those that @flags say to
 * keep. Returns 1 if that changes anything, 0 if not, or an error.
 */
int export_update(struct json_object *export, struct json_object *present, uint32_t flags)
{
	struct flashnet_update args = { .flags = flags, .settings.dir_fd = -1 };
	struct export_keys keys;
	int err;

	if (get_flag(present, "unknown_settings"))
		return fail(-EOPNOTSUPP, "it has settings that only a newer flashnet-ctl knows");
	keys.count = 0;
	describe_settings(export, &args.settings.config);
	err = device_check_version() ?: choose_identity(export, present, &args);
	if (!err && !(flags & FLASHNET_UPDATE_KEEP_KEYS))
		err = keys_read(export, &keys, &args.settings);
	err = err ?: explain_update(device_call(FLASHNET_IOC_UPDATE, &args), present, &args);
	if (args.settings.dir_fd >= 0)
		close(args.settings.dir_fd);
	keys_wipe(&keys, &args.settings);
	if (!err && keys.count)
		keys_provide_tlsd();
	return err ?: !!args.changed;
}

int export_remove(const char *name)
{
	struct flashnet_unregister args = {};
	int err = -ENOENT;

	if (snprintf(args.name, sizeof(args.name), "%s", name) < sizeof(args.name))
		err = device_call(FLASHNET_IOC_UNREGISTER, &args);
	if (err == -ENOENT)
		return fail(err, "there is no export named '%s'", quotable_name(name));
	return err;
}
