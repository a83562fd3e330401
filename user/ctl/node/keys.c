// SPDX-License-Identifier: GPL-2.0-only
/* Reads an export's key files for the module, and sees to it that flashnet-tlsd runs. */
#include <fcntl.h>
#include <libgen.h>
#include <sys/socket.h>
#include <unistd.h>

#include "node.h"
#include "tlsd_messages.h"

static int read_key(const char *path, struct flashnet_key *key)
{
	char why[MESSAGE_SIZE];
	struct key_file file;
	int err = key_file_read(path, &file, why, sizeof(why));

	if (err)
		return fail(err, "%s", why);
	if (file.is_grant) {
		err = fail(-EINVAL, "%s holds a grant, which is for clients; an export needs the secret",
			   path);
	} else {
		key->secret_len = file.len;
		memcpy(key->secret, file.line, file.len);
		snprintf(key->key_file, sizeof(key->key_file), "%s", path);
	}
	explicit_bzero(&file, sizeof(file));
	return err;
}

int keys_check_file(const char *path)
{
	struct flashnet_key key = {};
	int err = read_key(path, &key);

	explicit_bzero(key.secret, sizeof(key.secret));
	return err;
}

/* @args will point into @keys. Call keys_wipe() afterwards, even after a failure. */
int keys_read(struct json_object *export, struct export_keys *keys, struct flashnet_register *args)
{
	struct json_object *files = config_key_files(export), *file;
	const struct flashnet_key *first = keys->keys;
	int err = 0;

	keys->count = length_of(files);
	memset(keys->keys, 0, keys->count * sizeof(*keys->keys));
	for_each_item(file, files)
		err = err ?: read_key(json_object_get_string(file), &keys->keys[file_index]);
	json_object_put(files);
	if (err || !keys->count)
		return err;

	args->secret_len = first->secret_len;
	memcpy(args->secret, first->secret, sizeof(args->secret));
	memcpy(args->config.key_file, first->key_file, sizeof(first->key_file));
	args->config.nr_more_keys = keys->count - 1;
	args->more_keys = keys->count > 1 ? (uintptr_t)(first + 1) : 0;
	return 0;
}

void keys_wipe(struct export_keys *keys, struct flashnet_register *args)
{
	for (size_t i = 0; i < keys->count; i++)
		explicit_bzero(keys->keys[i].secret, sizeof(keys->keys[i].secret));
	explicit_bzero(args->secret, sizeof(args->secret));
}

/* Runs in a child. The daemon outlives this program, and must hold none of its descriptors. */
static _Noreturn void become_daemon(char *path, int input)
{
	char *arguments[2] = { path }, *environment[1] = {};

	if (dup2(input, STDIN_FILENO) == STDIN_FILENO && setsid() >= 0) {
		closefrom(STDOUT_FILENO);
		execve(path, arguments, environment);
	}
	_exit(EXIT_FAILURE);
}

/* For a flashnet-tlsd that is not where the module looks, but lies beside this program. */
static int hand_over_daemon(void)
{
	char self[PATH_MAX], path[PATH_MAX + sizeof(TLSD_PROGRAM)];
	int ends[2], err;
	pid_t pid;

	if (!realpath("/proc/self/exe", self))
		return -ENOENT;
	snprintf(path, sizeof(path), "%s/" TLSD_PROGRAM, dirname(self));
	if (access(path, X_OK) || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	pid = fork();
	if (!pid)
		become_daemon(path, ends[1]);
	err = pid < 0 ? -errno : 0;
	close(ends[1]);
	err = err ?: device_call(FLASHNET_IOC_TLSD, &(struct flashnet_tlsd){ ends[0], pid });
	close(ends[0]);
	return err;
}

const char *keys_explain_tlsd(int error)
{
	if (error == ENOENT)
		return TLSD_PROGRAM " is not installed";
	if (error == ENOPKG)
		return "the kernel lacks TLS or AES-GCM";
	return TLSD_PROGRAM " has failed";
}

/* A failure is only a warning: the export is safe, and works as soon as the daemon is there. */
void keys_provide_tlsd(void)
{
	static bool tried;
	int err;

	if (tried)
		return;
	tried = true;
	err = device_call(FLASHNET_IOC_TLSD, &(struct flashnet_tlsd){ .fd = -1 });
	if (err == -ENOENT)
		err = hand_over_daemon();
	if (err)
		report("no client can encrypt, since %s (%s)", keys_explain_tlsd(-err), strerror(-err));
}
