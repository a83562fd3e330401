/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This folder answers the kernel's requests. Each op_*() is a member of libfuse's table, in
 * table.c. It answers from what is cached, or else starts a job (../state/job.h). Its arguments
 * last only until it returns.
 */
#ifndef MOUNT_OPS_H
#define MOUNT_OPS_H

#include "../state/backlog.h"

extern const struct fuse_lowlevel_ops mount_operations;

/* Does the timed work of this folder. */
void ops_tick(void);

#define HANDLER(name)	typeof(*mount_operations.name)

/* change.c */
HANDLER(setattr) op_setattr;
HANDLER(fallocate) op_fallocate;
/* Sends job->request, which changes job->inode, behind the file's writes. */
void change_file(struct job *job, job_step *next);

/* list.c */
HANDLER(opendir) op_opendir;
HANDLER(readdirplus) op_readdirplus;
HANDLER(releasedir) op_releasedir;

/* lock.c */
HANDLER(getlk) op_getlk;
HANDLER(setlk) op_setlk;
HANDLER(flock) op_flock;
/* Releases the locks of fcntl() that @owner has, and then runs @next. */
void locks_release_owner(struct job *job, u64 owner, job_step *next);
/* Releases all that were taken through @opening. */
void locks_release_opening(const struct opening *opening);
void locks_tick(void);

/* lookup.c */
HANDLER(lookup) op_lookup;
HANDLER(forget) op_forget;

/* names.c */
HANDLER(mkdir) op_mkdir;
HANDLER(mknod) op_mknod;
HANDLER(symlink) op_symlink;
HANDLER(link) op_link;
HANDLER(unlink) op_unlink;
HANDLER(rmdir) op_rmdir;
HANDLER(rename) op_rename;

/* open.c */
HANDLER(open) op_open;
HANDLER(create) op_create;
HANDLER(release) op_release;

/* read.c */
HANDLER(read) op_read;

/* seek.c */
HANDLER(lseek) op_lseek;

/* stat.c */
HANDLER(getattr) op_getattr;
HANDLER(access) op_access;
HANDLER(readlink) op_readlink;
HANDLER(statfs) op_statfs;
/* Runs @next once the attributes of job->inode are fresh, or as fresh as they can be. */
void stat_if_stale(struct job *job, job_step *next);
/* The same, asking the node in any case. */
void stat_now(struct job *job, job_step *next);
/* Whether the export's user has the rights of access()'s @mask: 0, or an error. */
int check_rights(const struct inode *inode, int mask);

/* write.c */
HANDLER(write) op_write;
HANDLER(flush) op_flush;
HANDLER(fsync) op_fsync;
HANDLER(fsyncdir) op_fsyncdir;

/* xattr.c */
HANDLER(getxattr) op_getxattr;
HANDLER(listxattr) op_listxattr;
HANDLER(setxattr) op_setxattr;
HANDLER(removexattr) op_removexattr;

/* retry.c: the second attempt that the kernel makes after an open has failed with ESTALE. */

/* @opening is NULL, or what the second attempt is to get. */
void retry_expect(const struct job *job, int flags, struct opening *opening);
/* Returns true if it has taken the lookup over. */
bool retry_look_up(fuse_req_t req, struct inode *parent, const char *name);
/* Returns whether this open is a second attempt. Sets *@opening if the file is open for it. */
bool retry_end(pid_t thread, fuse_ino_t number, int flags, struct opening **opening);
void retries_tick(void);

/* opening.c */

/* Makes job->request an OPEN. @known is the inode that the name last led to, or NULL. */
void request_open(struct job *job, const struct inode *known, int flags);
/* For after @inode has been offered the attributes in the reply to an OPEN or CREATE. */
struct opening *opening_from_reply(struct job *job, struct inode *inode, int flags);

static inline bool is_for_writing(int flags)
{
	return (flags & O_ACCMODE) != O_RDONLY;
}

/* entry.c: job->inode is a directory, and the job's request names something in it. */

/* Takes in the reply's attributes. Returns a reference, or NULL. */
struct inode *entry_learn(struct job *job);
/* Answers with @child, unless that is NULL, and ends the job. Takes over the reference. */
void entry_reply(struct job *job, struct inode *child);
/* Answers a lookup from what is cached. */
void entry_reply_known(fuse_req_t req, struct inode *child, u64 valid_until);
/* The step after a call whose reply describes the name. */
void entry_answered(struct job *job, int result);
/* This client has changed the directory, or may have. */
void directory_changed(struct inode *directory);
/* The name was made by this call, or by its twin before a reboot: returns @result for programs. */
int settle_creation(const struct job *job, int result);

#endif /* MOUNT_OPS_H */
