/* SPDX-License-Identifier: GPL-2.0-only */
/* What the command line has asked for. It does not change once there are threads. */
#ifndef CLIENT_SETTINGS_H
#define CLIENT_SETTINGS_H

#include <flashnet.h>
#include <stdbool.h>
#include <sys/types.h>

#define MAX_JOBS	64

struct settings {
	struct flashnet_options options;
	uint64_t offset;
	uint64_t length;
	unsigned int jobs;
	mode_t umask;
	char *mount_options;
	bool json, long_listing, recursive, parents, no_clobber, force, keep_mode, progress;
	bool foreground;
};

extern struct settings settings;

#endif /* CLIENT_SETTINGS_H */
