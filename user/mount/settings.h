/* SPDX-License-Identifier: GPL-2.0-only */
/* What the command line has asked for. It does not change once it has been parsed. */
#ifndef MOUNT_SETTINGS_H
#define MOUNT_SETTINGS_H

#include <flashnet.h>
#include <stdbool.h>
#include <sys/types.h>

#include "remote.h"

struct settings {
	const char *source;		/* the remote, as it was typed */
	struct remote remote;
	const char *directory;
	struct flashnet_options options;
	char *fuse_options;		/* for libfuse, which passes them on to the kernel */
	uint32_t cache_ms;
	uid_t uid;			/* whom the export's user appears as */
	gid_t gid;
	bool checks_permissions;	/* the kernel does, before the node does */
	bool dirsync;			/* a new file is durable before its data is */
	bool foreground, json;
	bool fake;			/* mount -f: check the options, and stop */
};

extern struct settings settings;

#endif /* MOUNT_SETTINGS_H */
