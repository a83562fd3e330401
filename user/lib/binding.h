/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * For another language's binding, which is compiled together with the library. Its threads share a
 * session, so each waits for its own requests, and none calls flashnet_submit() or flashnet_reap().
 *
 * Every wait of such a session can be interrupted. The call then fails with -EINTR, and touches its
 * buffers no more. A change that it had asked for may or may not have been made. The session stays
 * usable, and other threads' requests are sent again as after a lost connection.
 */
#ifndef LIB_BINDING_H
#define LIB_BINDING_H

#include <flashnet.h>
#include <stdbool.h>

/* The result of one request among many. */
struct outcome {
	int64_t result;		/* a negative errno if it failed */
	char *message;		/* of a failure, unless memory ran out; the caller frees it */
};

/*
 * As flashnet_connect(). A thread that waits calls @is_interrupted at least every 50 ms. It holds
 * no lock meanwhile, so that function may itself use the session.
 */
int binding_connect(const char *address, const struct flashnet_options *options,
		    bool (*is_interrupted)(void), struct flashnet_session **session);
/* As flashnet_disconnect(), after a short wait for the files that are still closing. */
void binding_disconnect(struct flashnet_session *session);
/* Whether this process is a forked child of the one that made the session. */
bool binding_is_inherited(const struct flashnet_session *session);
/* As flashnet_close(), but does not wait for the node. */
void binding_close(struct flashnet_file *file);
/*
 * As flashnet_truncate(), and no interrupted write lands afterwards. Such a write may still be on its
 * way, on a connection other than the one that carries the truncation.
 */
int binding_truncate(struct flashnet_file *file, uint64_t size);
/* As flashnet_readdir(), but returns -EAGAIN if that would have to wait. */
int binding_next_entry(struct flashnet_dir *dir, const struct flashnet_dirent **entry);

/* These send all their requests together, and wait for all. They fail only if they sent none. */

/* Opens files for reading, and describes them as they were at that moment. */
int binding_open_all(struct flashnet_session *session, const char *const *paths, size_t count,
		     struct flashnet_file **files, struct flashnet_stat *stats,
		     struct outcome *outcomes);
int binding_fstat_all(struct flashnet_session *session, struct flashnet_file *const *files,
		      size_t count, struct flashnet_stat *stats, struct outcome *outcomes);
int binding_transfer_all(struct flashnet_session *session, const struct flashnet_request *requests,
			 size_t count, struct outcome *outcomes);

#endif /* LIB_BINDING_H */
