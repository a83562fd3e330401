/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * This folder implements the calls of flashnet.h. It checks their arguments and turns them into
 * operations, which session/ carries out over the connections of transport/.
 *
 * This header has the name operations: all that the library does through the control channel,
 * whether on a path or on an open file. Each start function checks its arguments, sends the first
 * request if it can, and returns without waiting. Pass what it returns, even an ERR_PTR(), to
 * exactly one of name_op_wait() and name_op_post():
 *
 *	err = name_op_wait(start_mkdir(session, path, 0755));
 *	err = name_op_post(start_stat(session, path, &job->stat), job);
 *
 * Arguments and results are those of the call in flashnet.h that has the same name. Inputs are
 * copied. Outputs are written at some time before the result is collected, by whichever thread
 * drives the session, and must stay valid until then or until flashnet_disconnect().
 *
 * Any number may be in flight. They are sent in the order in which they were started, as the node's
 * credits allow, and the node carries them out in that order. So an operation may rely on what an
 * earlier one does, as when a file is created in a directory that is still being made. But:
 *
 * - An operation that needs several requests queues each of them when the last has been answered,
 *   behind those started meanwhile. These are close, extents, an open that truncates without
 *   FLASHNET_O_CREATE, and an open of a temporary file on a node of release 1.0.
 * - If a connection is lost, a request whose reply was lost is sent again, although the node may
 *   have carried out later ones. Only mkdir, rename, unlink, rmdir and publish are never repeated.
 *   So while any other operation is unfinished, do not start one that changes what it looks at,
 *   such as a rename of its path. A publish is safe: it waits for earlier changes to its file.
 */
#ifndef LIB_NAMES_H
#define LIB_NAMES_H

#include <flashnet.h>

struct name_op;

/* Waits for the operation, and returns its result. */
int name_op_wait(struct name_op *op);
/*
 * Returns 0, and flashnet_reap() then gives the result once, with @context. If the operation could
 * not be started, returns that error instead, and there is no completion.
 */
int name_op_post(struct name_op *op, void *context);

/* names.c */
struct name_op *start_stat(struct flashnet_session *session, const char *path,
			   struct flashnet_stat *stat);
struct name_op *start_setattr(struct flashnet_session *session, const char *path,
			      const struct flashnet_attributes *attributes);
struct name_op *start_mkdir(struct flashnet_session *session, const char *path, unsigned int mode);
struct name_op *start_rename(struct flashnet_session *session, const char *from, const char *to,
			     unsigned int flags);
struct name_op *start_unlink(struct flashnet_session *session, const char *path);
struct name_op *start_rmdir(struct flashnet_session *session, const char *path);

/* listing.c */

/* Sends nothing yet. Returns NULL without memory. flashnet_closedir() frees it. */
struct flashnet_dir *listing_new(struct flashnet_session *session, const char *path);
/* As flashnet_readdir(), but returns -EAGAIN when start_list() must fetch more entries first. */
int listing_next(struct flashnet_dir *dir, const struct flashnet_dirent **entry);
/* Fetches a batch of entries, which may be empty. Leave @dir alone until it has finished. */
struct name_op *start_list(struct flashnet_dir *dir);

/* open.c */
struct name_op *start_open(struct flashnet_session *session, const char *path, unsigned int flags,
			   unsigned int mode, struct flashnet_file **file);
/* Do not use @file again, unless this fails. */
struct name_op *start_close(struct flashnet_file *file);

/* file.c */
struct name_op *start_fstat(struct flashnet_file *file, struct flashnet_stat *stat);
struct name_op *start_fsetattr(struct flashnet_file *file,
			       const struct flashnet_attributes *attributes);
struct name_op *start_truncate(struct flashnet_file *file, uint64_t size);
struct name_op *start_reserve(struct flashnet_file *file, uint64_t size);
struct name_op *start_punch(struct flashnet_file *file, uint64_t offset, uint64_t length);
struct name_op *start_publish(struct flashnet_file *file, const struct flashnet_time *mtime,
			      unsigned int flags);
struct name_op *start_extents(struct flashnet_file *file, uint64_t offset,
			      struct flashnet_extent *extents, unsigned int most);

#endif /* LIB_NAMES_H */
