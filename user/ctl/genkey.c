// SPDX-License-Identifier: GPL-2.0-only
/* flashnet-ctl genkey. */
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "ctl.h"

#define SECRET_BYTES	32

/* An existing key is never replaced: every client that holds it would be locked out. */
static int write_key_file(const char *path, const char *secret)
{
	int fd, err = refuse_frozen_pool(path);

	if (err)
		return err;
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_path(path);
	if (dprintf(fd, "%s\n", secret) < 0 || fsync(fd)) {
		err = fail_errno(path);
		unlink(path);
	}
	close(fd);
	return err;
}

int command_genkey(int count, char **operands)
{
	unsigned char random[SECRET_BYTES];
	char secret[2 * SECRET_BYTES + 1];
	bool to_file = count && strcmp(operands[0], "-") != 0;
	int err = 0;

	if (to_file && settings.json)
		usage_error("genkey prints nothing with a FILE, so it does not take --json");
	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return reported(fail_errno("getrandom"));
	for (size_t i = 0; i < sizeof(random); i++)
		snprintf(secret + 2 * i, sizeof(secret) - 2 * i, "%02x", random[i]);
	if (to_file)
		err = write_key_file(operands[0], secret);
	else if (settings.json)
		printf("{\n  \"secret\": \"%s\"\n}\n", secret);
	else
		puts(secret);
	explicit_bzero(random, sizeof(random));
	explicit_bzero(secret, sizeof(secret));
	return reported(err);
}
