// SPDX-License-Identifier: GPL-2.0-only
/* The node and the paths that a job names. The host option is a remote whose path may be empty. */
#include "engine.h"
#include "key_file.h"
#include "remote.h"

static int parse_host(struct thread_data *td, struct remote *remote)
{
	const struct engine_options *options = td->eo;
	char why[REMOTE_WHY_SIZE];

	if (!options->host) {
		engine_refuse(td, EINVAL, "name the storage node with --host=HOST[:PORT]");
		return 1;
	}
	if (remote_parse(options->host, remote, why))
		return engine_refuse(td, EINVAL, "host: %s", why);
	return 0;
}

int engine_connect(struct thread_data *td, struct flashnet_session **session)
{
	const struct engine_options *given = td->eo;
	const char *transport = given->transport ?: getenv("FLASHNET_TRANSPORT");
	const struct flashnet_options options = {
		.size = sizeof(options),
		.flags = (given->reconnect_ms ? FLASHNET_RETRY_CONNECT : 0) |
			 (given->plaintext ? FLASHNET_PLAINTEXT : 0),
		.transport = transport && *transport ? transport : NULL,
		.key_file = given->key_file,
		.connections = given->connections,
		.timeout_ms = given->silence_ms,
		.reconnect_ms = given->reconnect_ms,
	};
	struct remote remote;
	int err;

	if (parse_host(td, &remote))
		return 1;
	err = flashnet_connect(remote.address, &options, session);
	return err ? engine_fail(td, err, "connect") : 0;
}

int engine_check_options(struct thread_data *td)
{
	const struct engine_options *options = td->eo;
	char shown[PATH_MAX];
	struct remote remote;
	int error;

	if (parse_host(td, &remote))
		return 1;
	if (!options->key_file || !access(options->key_file, R_OK))
		return 0;
	error = errno;
	return engine_refuse(td, error,
			     "key_file=%s: %s; give the name of a file that holds the secret",
			     key_file_name(options->key_file, shown, sizeof(shown)),
			     strerror(error));
}

/* Drops the empty components and the dots that a local path may have. */
static bool append_components(struct remote_path *path, const char *text)
{
	size_t used = strlen(path->text);

	for (size_t length; *text; text += length + !!text[length]) {
		length = strcspn(text, "/");
		if (!length || (length == 1 && *text == '.'))
			continue;
		used += snprintf(path->text + used, sizeof(path->text) - used, "%s%.*s",
				 used ? "/" : "", (int)length, text);
		if (used >= sizeof(path->text))
			return false;
	}
	return true;
}

int remote_path(struct thread_data *td, const char *name, struct remote_path *path)
{
	struct remote remote;

	path->text[0] = '\0';
	if (parse_host(td, &remote))
		return 1;
	if (append_components(path, remote.path) && append_components(path, name))
		return 0;
	return engine_refuse(td, ENAMETOOLONG, "%.64s...: the path is too long", path->text);
}
