// SPDX-License-Identifier: GPL-2.0-only
/* The secret of a protected export. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client.h"
#include "key_file.h"

#define GENERATED_LENGTH	64	/* hexadecimal digits from flashnet-ctl genkey */

/* Each session reads the key file, but a pipe can be read only once. */
static int serve_from_memory(const char **path, const char *secret)
{
	int fd = memfd_create("key", MFD_CLOEXEC);

	if (fd < 0 || dprintf(fd, "%s\n", secret) < 0 ||
	    asprintf((char **)path, "/proc/self/fd/%d", fd) < 0) {
		report("cannot keep the secret in memory: %s", strerror(errno));
		return -EIO;
	}
	return 0;
}

static int prepare(const char **path, const char **secret)
{
	char why[MESSAGE_SIZE];
	struct key_file key;
	struct stat status;
	int err;

	if (!*path || *secret)
		return 0;
	err = key_file_read(*path, &key, why, sizeof(why));
	if (err) {
		report("%s", why);
		return err;
	}
	*secret = must(strdup(key.line));
	explicit_bzero(&key, sizeof(key));
	return !stat(*path, &status) && S_ISREG(status.st_mode) ? 0 : serve_from_memory(path, *secret);
}

/* Reads the key files, if there are any, and keeps their secrets out of messages. Reports a failure. */
int secret_prepare(void)
{
	int err = prepare(&settings.options.key_file, &secrets_to_hide[0]);

	if (err || !settings.source_key_file || !*settings.source_key_file)
		return err;
	return prepare(&settings.source_key_file, &secrets_to_hide[1]);
}

/*
 * Returns what a message may show of an operand that names no file. It is hidden if it looks like a
 * secret from genkey.
 */
const char *secret_unless_generated(const char *name)
{
	size_t digits = strspn(name, "0123456789abcdef");

	return digits == GENERATED_LENGTH && !name[digits] ? unless_secret(name) : name;
}
