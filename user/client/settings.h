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
	uint64_t bwlimit;		/* bytes a second, or 0 */
	size_t chunk_size;		/* of a read or write; smaller under a low limit */
	unsigned int jobs;
	unsigned int staged_files;	/* local files that a job may have open at once */
	unsigned int depth;
	const char *source_key_file;
	const char *expires;
	mode_t umask;
	char *mount_options;
	bool json, long_listing, recursive, parents, no_clobber, force, keep_mode, progress;
	bool foreground, human, dereference, no_target_directory, no_glob, atomic;
	bool checksum, delete, dry_run, verbose, read_only;
	/* For sync and --atomic: what is in the way is replaced, and never written to. */
	bool mirrors;
	/* For sync: every mode, time, FIFO and socket is kept, whatever the umask or an ACL says. */
	bool exact;
};

extern struct settings settings;

#endif /* CLIENT_SETTINGS_H */
