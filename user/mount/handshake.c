// SPDX-License-Identifier: GPL-2.0-only
/*
 * Answers the kernel's first request, which settles what both sides can do. The libfuse of Debian 12
 * and RHEL 9 cannot ask for all that the daemon needs, so the daemon writes this one reply itself.
 */
#include <linux/fuse.h>
#include <unistd.h>

#include "mount.h"

/* The version that libfuse 3.10 speaks. The kernel takes later flags from any version. */
#define MINOR_VERSION		31
#define MAX_BACKGROUND		64

/* Older headers lack these. */
#define HAS_SECOND_FLAGS	BIT_ULL(30)
#define MAPS_DIRECT_FILES	BIT_ULL(36)

struct init_request {
	struct fuse_in_header header;
	u32 major, minor, max_readahead;
	u32 flags, second_flags;
};

struct init_reply {
	struct fuse_out_header header;
	u32 major, minor, max_readahead, flags;
	u16 max_background, congestion_threshold;
	u32 max_write, time_granularity;
	u16 max_pages, map_alignment;
	u32 second_flags, unused[7];
};

static u64 wanted_flags(void)
{
	return FUSE_ASYNC_READ | FUSE_ASYNC_DIO | FUSE_BIG_WRITES | FUSE_MAX_PAGES |
	       FUSE_PARALLEL_DIROPS | FUSE_DO_READDIRPLUS | FUSE_AUTO_INVAL_DATA | FUSE_DONT_MASK |
	       FUSE_POSIX_LOCKS | FUSE_FLOCK_LOCKS | FUSE_HANDLE_KILLPRIV | HAS_SECOND_FLAGS |
	       MAPS_DIRECT_FILES | (settings.checks_permissions ? FUSE_POSIX_ACL : 0);
}

int handshake(const struct fuse_buf *buffer)
{
	struct init_request *request = buffer->mem;
	u64 offered = request->flags, agreed;
	struct init_reply reply = {
		.header = { .len = sizeof(reply), .unique = request->header.unique },
		.major = FUSE_KERNEL_VERSION,
		.minor = MINOR_VERSION,
		.max_readahead = request->max_readahead,
		.max_background = MAX_BACKGROUND,
		.congestion_threshold = MAX_BACKGROUND,
		.max_write = MAX_TRANSFER,
		.time_granularity = 1,
		.max_pages = MAX_TRANSFER / getpagesize(),
	};

	if (offered & HAS_SECOND_FLAGS)
		offered |= (u64)request->second_flags << 32;
	agreed = offered & wanted_flags();
	reply.flags = (u32)agreed;
	reply.second_flags = agreed >> 32;
	/* From that release on, a write that bypasses the cache also drops the pages that it hits. */
	state.may_bypass_cache = agreed & MAPS_DIRECT_FILES;

	/* libfuse must see the request too. The kernel drops a reply whose number it does not know. */
	request->header.unique += BIT_ULL(62);
	fuse_session_process_buf(state.fuse, buffer);
	if (write(fuse_session_fd(state.fuse), &reply, sizeof(reply)) == sizeof(reply))
		return 0;
	report("cannot answer the kernel: %s", strerror(errno));
	return -EIO;
}
