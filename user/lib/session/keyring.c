// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../error.h"
#include "keyring.h"

static bool is_regular(int directory, const char *name)
{
	struct stat status;

	return !fstatat(directory, name, &status, 0) && S_ISREG(status.st_mode);
}

/* Such a name stands for a descriptor, which may be another file by the next time. */
static bool names_descriptor(const char *path)
{
	return !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) || !strcmp(path, "/dev/stdin") ||
	       !strncmp(path, "/proc/", strlen("/proc/"));
}

/* The directory stays open, since the program may leave it, or mount a node's files over it. */
static int keep_place(struct keyring *keyring, const char *path)
{
	const char *name = basename(path);
	char *directory;

	if (names_descriptor(path) || !is_regular(AT_FDCWD, path))
		return 0;
	directory = strndup(path, name - path);
	if (!directory)
		return fail_no_memory();
	keyring->directory = open(*directory ? directory : ".", O_PATH | O_CLOEXEC);
	free(directory);
	if (keyring->directory < 0)
		return fail_errno("cannot open the directory of the key file");
	keyring->name = strdup(name);
	if (keyring->name)
		return 0;
	close(keyring->directory);
	return fail_no_memory();
}

static void note_range(struct keyring *keyring)
{
	struct grant_limits limits = credential_limits(&keyring->latest);

	keyring->range_end = limits.end != FLASHNET_UNLIMITED ? limits.end : 0;
}

int keyring_open(struct keyring *keyring, const char *path)
{
	char why[ERROR_SIZE];
	int err = credential_read_at(AT_FDCWD, path, path, &keyring->latest, why, sizeof(why));

	if (err)
		return fail(err, "%s", why);
	note_range(keyring);
	return keep_place(keyring, path);
}

void keyring_refresh(struct keyring *keyring)
{
	struct credential fresh;
	char ignored;

	if (!keyring->name || !is_regular(keyring->directory, keyring->name) ||
	    credential_read_at(keyring->directory, keyring->name, "", &fresh, &ignored, 1))
		return;
	keyring->latest = fresh;
	explicit_bzero(&fresh, sizeof(fresh));
	note_range(keyring);
}

bool keyring_has_replaced(struct keyring *keyring, const struct credential *credential)
{
	const struct credential *latest = &keyring->latest;

	keyring_refresh(keyring);
	return latest->key_len != credential->key_len ||
	       memcmp(latest->key, credential->key, latest->key_len) != 0;
}

void keyring_close(struct keyring *keyring)
{
	if (keyring->name)
		close(keyring->directory);
	free(keyring->name);
	explicit_bzero(keyring, sizeof(*keyring));
}
