// SPDX-License-Identifier: GPL-2.0-only
/* Connects, mounts, serves and unmounts. */
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "json_build.h"
#include "loop.h"
#include "mount.h"

#define FUSE_DEVICE	"/dev/fuse"
/* As mount(8) has it. */
#define EXIT_MOUNT_FAILED	32

static int check_directory(void)
{
	const char *directory = settings.directory;
	struct stat status;

	/* libfuse takes this for a descriptor of /dev/fuse that is mounted already. */
	if (!strncmp(directory, "/dev/fd/", strlen("/dev/fd/")))
		return 0;
	if (stat(directory, &status)) {
		if (errno == ENOTCONN)
			report("%s: an earlier mount has lost its daemon; run 'fusermount3 -u' on it",
			       directory);
		else
			report("%s: %s", directory, strerror(errno));
		return -ENOENT;
	}
	if (!S_ISDIR(status.st_mode)) {
		report("%s: not a directory", directory);
		return -ENOTDIR;
	}
	if (stat(FUSE_DEVICE, &status)) {
		report(FUSE_DEVICE " is missing: load the module fuse, or give the container that device");
		return -ENODEV;
	}
	/* The daemon leaves its working directory, and unmounts by this name. */
	settings.directory = must(realpath(directory, NULL));
	return 0;
}

static int find_root(void)
{
	const char *path = settings.remote.path;
	const struct control_request request = {
		.op = FLASHNET_OP_STAT,
		.flags = FLASHNET_LONG,
		.path = { path, strlen(path) },
	};
	struct control_reply reply;

	if (flashnet_connect(settings.remote.address, &settings.options, &state.session) ||
	    name_op_wait(start_request(state.session, NULL, &request, &reply, NULL))) {
		report("%s", flashnet_last_error());
		return -EIO;
	}
	if (reply.file.attr.type != FLASHNET_TYPE_DIRECTORY) {
		report("%s: not a directory", settings.source);
		return -ENOTDIR;
	}
	if (!control_id_given(&reply.file.attr.id)) {
		report("%s: the grant is for a path beneath it; mount that one", settings.source);
		return -EACCES;
	}
	state.has_range = loop_has_range(state.session);
	inodes_init(&reply.file.attr);
	return 0;
}

static int find_export(void)
{
	const char *path = settings.remote.path;

	while (*path == '/' || !strncmp(path, "./", 2) || !strcmp(path, "."))
		path++;
	if (!*path) {
		report("'%s' names no export: expected " REMOTE_FORM, settings.source);
		return -EINVAL;
	}
	state.export = must(strndup(path, strcspn(path, "/")));
	return 0;
}

/* libfuse and fusermount3 say why they fail. */
static int mount_directory(void)
{
	char flag[] = "-o", *words[] = { program_invocation_short_name, flag, settings.fuse_options };
	struct fuse_args arguments = FUSE_ARGS_INIT(ARRAY_SIZE(words), words);

	state.fuse = fuse_session_new(&arguments, &mount_operations, sizeof(mount_operations), NULL);
	fuse_opt_free_args(&arguments);
	if (state.fuse && !fuse_session_mount(state.fuse, settings.directory))
		return 0;
	report("cannot mount on %s", settings.directory);
	return -EIO;
}

static void print_result(void)
{
	struct json_object *result = new_object();

	set_text(result, "remote", settings.source);
	set_text(result, "directory", settings.directory);
	set_number(result, "pid", getpid());
	print_json(result);
}

static int serve_mounted(void)
{
	int err = serve_prepare();

	if (!err) {
		if (settings.json)
			print_result();
		daemon_is_ready();
		err = serve();
	}
	fuse_session_unmount(state.fuse);
	return err;
}

int main(int argc, char **argv)
{
	int err;

	if (reserve_standard_descriptors())
		return EXIT_FAILURE;
	setlinebuf(stderr);
	parse_command_line(argc, argv);
	if (find_export() || check_directory())
		return EXIT_MOUNT_FAILED;
	if (settings.fake)
		return EXIT_SUCCESS;

	daemon_start();
	err = find_root() ?: mount_directory() ?: serve_mounted();
	flashnet_disconnect(state.session);
	return err ? EXIT_MOUNT_FAILED : EXIT_SUCCESS;
}
