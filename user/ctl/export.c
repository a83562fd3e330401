// SPDX-License-Identifier: GPL-2.0-only
/* Adds and removes one export. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl.h"
#include "key_file.h"

static int read_secret(const char *path, struct flashnet_register *args)
{
	char why[MESSAGE_SIZE];
	struct key_file key;
	int err;

	if (!path)
		return 0;
	err = key_file_read(path, &key, why, sizeof(why));
	if (err)
		return fail(err, "%s", why);
	memcpy(args->secret, key.secret, key.len);
	args->secret_len = key.len;
	explicit_bzero(&key, sizeof(key));
	snprintf(args->config.key_file, sizeof(args->config.key_file), "%s", path);
	return 0;
}

int export_check_key(const char *path)
{
	struct flashnet_register args;
	int err = read_secret(path, &args);

	explicit_bzero(args.secret, sizeof(args.secret));
	return err;
}

static int explain_refusal(int err, const struct flashnet_export_config *config)
{
	switch (err) {
	case -EMEDIUMTYPE:
		return fail(err, "it is not on a contigfs file system");
	case -EEXIST:
		return fail(err, "the name '%s' is taken; choose another with --name", config->name);
	case -ENXIO:
		return fail(err, "it is neither a regular file nor a directory");
	case -EXDEV:
		return fail(err, "another file is mounted on it");
	case -EACCES:
		return fail(err, "user %s may not %s it", *config->user ? config->user : "root",
			    config->flags & FLASHNET_EXPORT_WRITE ? "read and write" : "read");
	case -EROFS:
		return fail(err, "it is on a read-only mount, so it cannot take writes");
	case -ENOPKG:
		return fail(err, "keys need a kernel with HMAC and SHA-256");
	case -ENOSPC:
		return fail(err, "the limit is %u exports", FLASHNET_MAX_EXPORTS);
	default:
		return err;
	}
}

/* @export has passed config_check_export(). */
int export_add(struct json_object *export, struct stat *root)
{
	struct flashnet_register args = { .dir_fd = -1 };
	struct flashnet_export_config *config = &args.config;
	struct json_object *network;
	gid_t *groups = NULL;
	int err;

	snprintf(config->name, sizeof(config->name), "%s", get_text(export, "name"));
	config->flags = (get_flag(export, "write") ? FLASHNET_EXPORT_WRITE : 0) |
			(get_flag(export, "public") ? FLASHNET_EXPORT_PUBLIC : 0);
	for_each_item(network, get_value(export, "allow"))
		network_parse(json_object_get_string(network), &config->allow[config->nr_allow++]);

	err = path_open(export, &args, root) ?:
	      identity_resolve(get_text(export, "user"), &args, &groups) ?:
	      read_secret(get_text(export, "key_file"), &args) ?:
	      explain_refusal(device_call(FLASHNET_IOC_REGISTER, &args), config);
	if (args.dir_fd >= 0)
		close(args.dir_fd);
	explicit_bzero(args.secret, sizeof(args.secret));
	free(groups);
	return fail_within(err, "cannot register %s", get_text(export, "path"));
}

int export_remove(const char *name)
{
	struct flashnet_unregister args = {};
	int err = -ENOENT;

	if (snprintf(args.name, sizeof(args.name), "%s", name) < sizeof(args.name))
		err = device_call(FLASHNET_IOC_UNREGISTER, &args);
	return err == -ENOENT ? fail(err, "there is no export named '%s'", quotable_name(name)) : err;
}
