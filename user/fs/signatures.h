/* SPDX-License-Identifier: GPL-2.0-only */
/* The signatures that libblkid finds on a device: file systems, RAID members, partition tables. */
#ifndef CONTIGFS_SIGNATURES_H
#define CONTIGFS_SIGNATURES_H

#include "flash.h"

struct signature {
	u64 offset;		/* of its magic number, in bytes */
	bool is_raid;
	char text[64];		/* as in "a signature (ext4)" */
};

typedef bool signature_filter(const struct signature *signature, const void *context);

/*
 * Finds the first signature that passes @filter. Without a filter it finds any, even a damaged
 * one. Returns 1 if there is one, 0 if not, or a negative errno.
 */
int signature_find(int fd, signature_filter *filter, const void *context, struct signature *found);

/* Erases them all, and the first @head_bytes of each partition that lies below @end. */
int signatures_erase(int fd, size_t head_bytes, u64 end);

#endif /* CONTIGFS_SIGNATURES_H */
