// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: random-ioctls DIRECTORY SEED COUNT
 *
 * Calls /dev/flashnet with good arguments that have been spoiled, and with wrong sizes and
 * pointers. It has a network namespace of its own, and removes the exports that it makes.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "uapi/flashnet_ioctl.h"

#define ROOM	(1 << _IOC_SIZEBITS)

static const unsigned long commands[] = {
	FLASHNET_IOC_NODE, FLASHNET_IOC_LISTEN, FLASHNET_IOC_UNLISTEN, FLASHNET_IOC_REGISTER,
	FLASHNET_IOC_UNREGISTER, FLASHNET_IOC_DISCONNECT, FLASHNET_IOC_LISTENER, FLASHNET_IOC_EXPORT,
	FLASHNET_IOC_CONNECTION, FLASHNET_IOC_POOL, FLASHNET_IOC_UPDATE, FLASHNET_IOC_KEY,
	FLASHNET_IOC_TLSD, FLASHNET_IOC_AUDIT,
	_IOWR(FLASHNET_IOC_TYPE, 0xff, long),
};

static union {
	struct flashnet_register registration;
	struct flashnet_update update;
	struct flashnet_disconnect disconnect;
	unsigned char bytes[ROOM];
} argument;

static void fill_settings(struct flashnet_register *settings, int directory)
{
	static struct flashnet_key keys[FLASHNET_MAX_KEYS];

	settings->config.name[0] = '?';
	settings->config.nr_allow = random() % (FLASHNET_MAX_ALLOW + 9);
	settings->secret_len = random() % 2 * random() % (FLASHNET_MAX_SECRET + 9);
	settings->dir_fd = random() % 4 ? directory : random() % 8 - 2;
	if (random() % 2)
		return;
	settings->config.weight = random() % (FLASHNET_MAX_WEIGHT + 999);
	settings->config.bytes_per_second = random() << random() % 33;
	settings->config.nr_more_keys = random() % (FLASHNET_MAX_KEYS + 2);
	settings->more_keys = (unsigned long)keys;
	for (int i = 0; i < FLASHNET_MAX_KEYS; i++)
		keys[i].secret_len = random() % (FLASHNET_MAX_SECRET + 9);
}

static void fill_argument(unsigned long command, int directory)
{
	size_t size = _IOC_SIZE(command);

	memset(&argument, 0, sizeof(argument));
	if (command == FLASHNET_IOC_REGISTER) {
		fill_settings(&argument.registration, directory);
	} else if (command == FLASHNET_IOC_UPDATE) {
		argument.update.flags = random() % 17;
		fill_settings(&argument.update.settings, directory);
	} else if (command == FLASHNET_IOC_DISCONNECT) {
		argument.disconnect.by = random() % 5;
	}
	/* The fields that matter lie at both ends. */
	for (long spoils = random() % 4; spoils; spoils--) {
		size_t at = random() % (random() % 2 ? 32 : 560) % size;
		size_t length = random() % 8 ? 1 : random() % (size - at);

		memset(argument.bytes + (random() % 2 ? at : size - at - length), (int)random(),
		       length);
	}
}

static void update_and_remove_export(int device, int directory)
{
	struct flashnet_unregister export = {};

	memcpy(export.name, argument.registration.config.name, sizeof(export.name));
	for (int i = 0; i < 4; i++) {
		fill_argument(FLASHNET_IOC_UPDATE, directory);
		ioctl(device, FLASHNET_IOC_UPDATE, &argument);
	}
	if (ioctl(device, FLASHNET_IOC_UNREGISTER, &export))
		err(1, "cannot remove an export that was made");
}

int main(int argc, char **argv)
{
	char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int device = open(FLASHNET_DEVICE, O_RDWR), directory, made = 0, refused = 0;

	if (argc != 4)
		errx(2, "usage: random-ioctls DIRECTORY SEED COUNT");
	directory = open(argv[1], O_PATH);
	if (device < 0 || directory < 0 || unshare(CLONE_NEWNET) || munmap(pages + 4096, 4096))
		err(1, "cannot start");
	printf("seed %s\n", argv[2]);
	srandom(strtoul(argv[2], NULL, 0));

	for (long left = strtol(argv[3], NULL, 0); left; left--) {
		unsigned long command = commands[random() % (sizeof(commands) / sizeof(*commands))];
		unsigned long code = command;
		void *address = random() % 16 ? (void *)&argument : pages + 4096 - random() % 64;

		fill_argument(command, directory);
		if (random() % 8 == 0)
			code = (code & ~IOCSIZE_MASK) | (random() % ROOM >> random() % 14) << IOCSIZE_SHIFT;
		if (ioctl(device, code, address) < 0) {
			refused++;
		} else if (command == FLASHNET_IOC_REGISTER) {
			update_and_remove_export(device, directory);
			made++;
		}
	}
	printf("%d calls were refused, and %d made an export\n", refused, made);
	return !made || !refused;
}
