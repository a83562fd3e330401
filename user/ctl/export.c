// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl register and unregister. */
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

/* A file is exported as a name in its directory, so that it can be replaced. */
static int open_root(const char *given, struct flashnet_register *args)
{
	char path[PATH_MAX];
	struct stat status;

	if (!realpath(given, path) || stat(path, &status))
		return fail(-errno, "%s", strerror(errno));
	if (!S_ISDIR(status.st_mode)) {
		char *name = strrchr(path, '/') + 1;

		snprintf(args->file, sizeof(args->file), "%s", name);
		*name = '\0';
	}
	args->dir_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return args->dir_fd < 0 ? fail(-errno, "%s", strerror(errno)) : 0;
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
int export_add(struct json_object *export)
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

	err = open_root(get_text(export, "path"), &args) ?:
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

/* Links stay as they are, so that a saved configuration follows one that is changed later. */
static int set_absolute(struct json_object *export, const char *key, const char *path)
{
	char directory[PATH_MAX] = "", absolute[2 * PATH_MAX];

	if (*path != '/' && !getcwd(directory, sizeof(directory)))
		return fail_errno("the working directory");
	snprintf(absolute, sizeof(absolute), "%s%s%s", directory, directory[1] ? "/" : "", path);
	set_text(export, key, absolute);
	return 0;
}

/* The last component as the user wrote it, or else, as for ".", the directory's own name. */
static void set_default_name(struct json_object *export, const char *path)
{
	char resolved[PATH_MAX];
	const char *name = basename(path);

	if ((!*name || !strcmp(name, ".") || !strcmp(name, "..")) && realpath(path, resolved))
		name = basename(resolved);
	set_text(export, "name", name);
}

int command_register(int count, char **operands)
{
	struct json_object *export = settings.export;
	const char *path = operands[0], *key_file = get_text(export, "key_file");
	int err = access(path, F_OK) ? fail(-errno, "%s", strerror(errno)) : 0;

	if (!get_value(export, "name"))
		set_default_name(export, path);
	if (!err && key_file)
		err = set_absolute(export, "key_file", key_file);
	err = err ?: set_absolute(export, "path", path) ?: config_check_export(export);
	return reported(fail_within(err, "cannot register %s", path) ?: export_add(export));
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

		if (err == -ENOENT && has_key(cancelled, operands[i]))
			continue;
		if (count > 1 && quotable_name(operands[i]) != operands[i])
			fail_within(err, "operand %d", i + 1);
		result = reported(err) ?: result;
	}
	json_object_put(cancelled);
	json_object_put(names);
	return result;
}
