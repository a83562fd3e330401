// SPDX-License-Identifier: GPL-2.0-only
/* Adds, checks and removes one export. Each @export has passed config_check_export(). */
#include <unistd.h>

#include "node.h"

static int read_secret(const char *path, uint8_t *secret, uint32_t *length)
{
	char why[MESSAGE_SIZE];
	struct key_file key;
	int err;

	if (!path)
		return 0;
	err = key_file_read(path, &key, why, sizeof(why));
	if (err)
		return fail(err, "%s", why);
	memcpy(secret, key.secret, key.len);
	*length = key.len;
	explicit_bzero(&key, sizeof(key));
	return 0;
}

/* @path may be NULL. */
int export_check_key(const char *path)
{
	uint8_t secret[FLASHNET_MAX_SECRET];
	uint32_t length;
	int err = read_secret(path, secret, &length);

	explicit_bzero(secret, sizeof(secret));
	return err;
}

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
	snprintf(config->key_file, sizeof(config->key_file), "%s",
		 get_text(export, "key_file") ?: "");
	config->flags = (get_flag(export, "write") ? FLASHNET_EXPORT_WRITE : 0) |
			(get_flag(export, "public") ? FLASHNET_EXPORT_PUBLIC : 0);
	for_each_item(network, get_value(export, "allow"))
		network_parse(json_object_get_string(network), &config->allow[config->nr_allow++]);
}

/* Registers @export, and returns the status of its file or directory in @root. */
int export_add(struct json_object *export, struct stat *root)
{
	struct flashnet_register args = { .dir_fd = -1 };
	int err;

	describe_settings(export, &args.config);
	err = path_open(export, &args, root) ?: identity_choose(export, root, &args) ?:
	      read_secret(get_text(export, "key_file"), args.secret, &args.secret_len) ?:
	      explain_refusal(device_call(FLASHNET_IOC_REGISTER, &args), &args.config);
	if (args.dir_fd >= 0)
		close(args.dir_fd);
	explicit_bzero(args.secret, sizeof(args.secret));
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
	return err ?: export_check_key(get_text(export, "key_file"));
}

/*
 * Gives the node's export of the same name the key in @export's key file. Returns 1 if that changes
 * its key, 0 if not, or an error.
 */
int export_update_key(struct json_object *export, bool dry_run)
{
	struct flashnet_update args = {
		.flags = dry_run ? FLASHNET_UPDATE_DRY_RUN : 0,
		.settings = FLASHNET_UPDATE_SECRET,
	};
	const char *key_file = get_text(export, "key_file");
	int err;

	snprintf(args.name, sizeof(args.name), "%s", get_text(export, "name"));
	snprintf(args.key_file, sizeof(args.key_file), "%s", key_file);
	err = read_secret(key_file, args.secret, &args.secret_len) ?:
	      device_call(FLASHNET_IOC_UPDATE, &args);
	explicit_bzero(args.secret, sizeof(args.secret));
	return fail_within(err, "it keeps the key that it has") ?: !!args.changed;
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
