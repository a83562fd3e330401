/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * libflashnet: read and write the files that a FlashNet storage node exports.
 *
 * Errors:  a call that fails returns a negative errno, and flashnet_last_error() says why.
 * Threads: any number may share a session and its files. Closing one must be its last use.
 * Forks:   a child may close and disconnect what it inherits; other calls fail with -EBADF.
 * Paths:   "EXPORT" or "EXPORT/DIR/NAME", of any length. The empty path is the list of exports.
 * Growth:  zero every structure that you pass in. Reserved fields gain meanings later.
 */
#ifndef FLASHNET_H
#define FLASHNET_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct flashnet_session;
struct flashnet_file;
struct flashnet_dir;

/* The release of this header. flashnet_version() gives that of the library, as "1.2.3". */
#define FLASHNET_VERSION_MAJOR		1
#define FLASHNET_VERSION_MINOR		1
#define FLASHNET_VERSION_PATCH		0

const char *flashnet_version(void);

/* One line on the calling thread's latest failure, valid until its next call. */
const char *flashnet_last_error(void);

/* Sessions */

#define FLASHNET_MAX_CONNECTIONS	64

/* flashnet_connect() keeps trying for @reconnect_ms, as a session does after a failure. */
#define FLASHNET_RETRY_CONNECT		(1U << 0)
/* With a key, tcp encrypts. This has it connect without TLS, to an export that allows that. */
#define FLASHNET_PLAINTEXT		(1U << 1)

/* Zero or NULL picks a field's default. */
struct flashnet_options {
	uint32_t size;			/* sizeof(struct flashnet_options) */
	uint32_t flags;			/* FLASHNET_RETRY_CONNECT, FLASHNET_PLAINTEXT */
	const char *transport;		/* "tcp" (default), "rdma" or "verbs" */
	const char *key_file;		/* a secret or a grant; read anew for each reconnection */
	uint32_t connections;		/* that each file's IO is spread over; default 1 */
	uint32_t timeout_ms;		/* of silence before a connection is dead; default 30 s */
	uint32_t reconnect_ms;		/* of attempts before requests fail; default 60 s */
	uint32_t reserved;
};

/* @address is HOST, HOST:PORT, [IPV6] or [IPV6]:PORT. @options may be NULL. */
int flashnet_connect(const char *address, const struct flashnet_options *options,
		     struct flashnet_session **session);

/*
 * Abandons unfinished requests, and frees the session with its open files. Without this call, the
 * node keeps those for @timeout_ms plus @reconnect_ms.
 */
void flashnet_disconnect(struct flashnet_session *session);

/* Names. A change is durable when its call returns. */

enum flashnet_kind {
	FLASHNET_FILE = 1,
	FLASHNET_DIRECTORY,
	FLASHNET_SYMLINK,
	FLASHNET_SPECIAL,		/* a device, FIFO, socket or mount point */
};

/* Since 1970. The layout of struct timespec would depend on the caller's _TIME_BITS. */
struct flashnet_time {
	int64_t sec;
	uint32_t nsec;
	uint32_t reserved;
};

#define FLASHNET_STAT_WRITABLE		(1U << 0)	/* the export takes writes */
#define FLASHNET_STAT_DETAILS		(1U << 1)	/* the node has told the details below */
#define FLASHNET_STAT_OWN		(1U << 2)	/* it belongs to the export's user */

struct flashnet_stat {
	uint32_t kind;			/* enum flashnet_kind */
	uint32_t mode;			/* permission bits */
	uint64_t size;
	uint64_t allocated;		/* bytes that are not holes */
	uint64_t volume;		/* these three name the file for good */
	uint64_t inode;
	uint64_t generation;
	uint64_t change;		/* differs once the contents may have changed */
	int64_t mtime_sec;
	uint32_t mtime_nsec;
	uint32_t flags;			/* FLASHNET_STAT_* */
	/* The details. */
	uint32_t uid;			/* as on the node */
	uint32_t gid;
	uint32_t links;
	uint32_t format;		/* the bits S_IFMT of st_mode */
	struct flashnet_time atime;
	struct flashnet_time ctime;
	uint64_t reserved[2];
};

struct flashnet_dirent {
	const char *name;
	struct flashnet_stat stat;
};

#define FLASHNET_SET_MODE		(1U << 0)
#define FLASHNET_SET_MTIME		(1U << 1)
#define FLASHNET_SET_ATIME		(1U << 2)
/* In place of FLASHNET_SET_MODE: the sticky bit too, and a directory's setuid and setgid bits. */
#define FLASHNET_SET_WHOLE_MODE		(1U << 3)
/* To a group of the export's user. It goes with FLASHNET_SET_WHOLE_MODE, not FLASHNET_SET_MODE. */
#define FLASHNET_SET_GROUP		(1U << 4)

struct flashnet_attributes {
	uint32_t set;			/* FLASHNET_SET_*: the fields that count */
	uint32_t mode;			/* permission bits, at most 0777 unless whole */
	struct flashnet_time mtime;
	struct flashnet_time atime;
	uint64_t gid;
	uint64_t reserved[10];
};

/* For flashnet_rename() and flashnet_publish(): fail with -EEXIST if the new name is taken. */
#define FLASHNET_NO_REPLACE		(1U << 0)
/* For flashnet_rename(): swap two names. */
#define FLASHNET_EXCHANGE		(1U << 2)

int flashnet_stat(struct flashnet_session *session, const char *path, struct flashnet_stat *stat);
int flashnet_setattr(struct flashnet_session *session, const char *path,
		     const struct flashnet_attributes *attributes);
int flashnet_mkdir(struct flashnet_session *session, const char *path, unsigned int mode);
int flashnet_rename(struct flashnet_session *session, const char *from, const char *to,
		    unsigned int flags);
int flashnet_unlink(struct flashnet_session *session, const char *path);
int flashnet_rmdir(struct flashnet_session *session, const char *path);

/* The node follows no symbolic link, so @target is any text. */
int flashnet_symlink(struct flashnet_session *session, const char *target, const char *path);
/* Returns the target's length, and ends it with a NUL. Fails with -ERANGE if that does not fit. */
int flashnet_readlink(struct flashnet_session *session, const char *path, char *target,
		      size_t size);
int flashnet_link(struct flashnet_session *session, const char *existing, const char *path);
/* @mode has S_IFIFO or S_IFSOCK. */
int flashnet_mknod(struct flashnet_session *session, const char *path, unsigned int mode);

#define FLASHNET_XATTR_CREATE		(1U << 0)	/* fail if it exists */
#define FLASHNET_XATTR_REPLACE		(1U << 1)	/* fail unless it exists */

/* These work as lgetxattr() and its kin do, for user.* and ACLs. */
int flashnet_getxattr(struct flashnet_session *session, const char *path, const char *name,
		      void *value, size_t size);
int flashnet_listxattr(struct flashnet_session *session, const char *path, char *names,
		       size_t size);
int flashnet_setxattr(struct flashnet_session *session, const char *path, const char *name,
		      const void *value, size_t size, unsigned int flags);
int flashnet_removexattr(struct flashnet_session *session, const char *path, const char *name);

/* Of the pool that holds the path. */
struct flashnet_statfs {
	uint64_t bytes;
	uint64_t free_bytes;
	uint64_t files;
	uint64_t free_files;
	uint64_t reserved[8];
};

int flashnet_statfs(struct flashnet_session *session, const char *path,
		    struct flashnet_statfs *statfs);

/* A listing belongs to one thread at a time, and must be closed before its session. */
int flashnet_opendir(struct flashnet_session *session, const char *path, struct flashnet_dir **dir);
/* Returns 1 with an entry that lasts until the next call, or 0 at the end. */
int flashnet_readdir(struct flashnet_dir *dir, const struct flashnet_dirent **entry);
void flashnet_closedir(struct flashnet_dir *dir);

/* Files. Every open file can be read. */

#define FLASHNET_O_WRITE		(1U << 0)
#define FLASHNET_O_CREATE		(1U << 1)
#define FLASHNET_O_EXCLUSIVE		(1U << 2)
#define FLASHNET_O_TRUNCATE		(1U << 3)
/* A new, writable file that has no name until flashnet_publish() gives it the opened path. */
#define FLASHNET_O_TEMPORARY		(1U << 4)

/* @mode gives the permission bits of a file that this call creates. */
int flashnet_open(struct flashnet_session *session, const char *path, unsigned int flags,
		  unsigned int mode, struct flashnet_file **file);
/* Does not sync. Fails with -EBUSY, and leaves the file open, if requests are unfinished. */
int flashnet_close(struct flashnet_file *file);
int flashnet_fstat(struct flashnet_file *file, struct flashnet_stat *stat);
/* The file must be open for writing. */
int flashnet_fsetattr(struct flashnet_file *file, const struct flashnet_attributes *attributes);
int flashnet_truncate(struct flashnet_file *file, uint64_t size);
/* Sets aside space for the first @size bytes, and grows a shorter file to that size. */
int flashnet_reserve(struct flashnet_file *file, uint64_t size);
/* Makes a range read as zeros, and frees its whole blocks. Durable after a sync, as a write is. */
int flashnet_punch(struct flashnet_file *file, uint64_t offset, uint64_t length);

#define FLASHNET_KEEP_SIZE		(1U << 0)
#define FLASHNET_ZERO_RANGE		(1U << 1)

/* Sets aside space for a range, as fallocate() does. Durable after a sync. */
int flashnet_allocate(struct flashnet_file *file, uint64_t offset, uint64_t length,
		      unsigned int flags);
/* Adds up to 64 KiB at the end, in one piece, whoever else appends. Durable after a sync. */
int flashnet_append(struct flashnet_file *file, const void *buffer, size_t length);

enum flashnet_lock_type {
	FLASHNET_UNLOCK,
	FLASHNET_SHARED,
	FLASHNET_EXCLUSIVE,
};

#define FLASHNET_LOCK_FLOCK		(1U << 0)	/* the whole file, as by flock() */
#define FLASHNET_LOCK_WAIT		(1U << 1)	/* in place of failing with -EAGAIN */

/* Without FLASHNET_LOCK_FLOCK it is a lock of fcntl(). Either belongs to the open file. */
struct flashnet_lock {
	uint32_t type;			/* enum flashnet_lock_type */
	uint32_t flags;			/* FLASHNET_LOCK_* */
	uint64_t offset;
	uint64_t length;		/* 0 for all from @offset on */
	uint64_t reserved[2];
};

/*
 * Needs a session of one connection. Should the node lose a lock, IO through all that the session
 * has open of that file fails with -ENOLCK.
 */
int flashnet_lock(struct flashnet_file *file, const struct flashnet_lock *lock);
/* Replaces @lock with one that is in its way, or else sets its type to FLASHNET_UNLOCK. */
int flashnet_test_lock(struct flashnet_file *file, struct flashnet_lock *lock);

/*
 * For flashnet_publish(): keep the mode that the file was opened with, even if that lets more
 * users read it than could read the file that it replaces.
 */
#define FLASHNET_KEEP_MODE		(1U << 1)

/* Syncs a temporary file and gives it its path, in one durable step. @mtime may be NULL. */
int flashnet_publish(struct flashnet_file *file, const struct flashnet_time *mtime,
		     unsigned int flags);
/*
 * The same for a file that has a name: it gives that up for @path, in the same export. Fails with
 * -ESTALE if the file has been removed, and with -EIO if the node may have lost writes since the
 * file was opened.
 */
int flashnet_publish_as(struct flashnet_file *file, const char *path,
			const struct flashnet_time *mtime, unsigned int flags);

/*
 * Continues the CRC32C in *@crc, which starts as 0, over a range. The node goes by the checksums
 * that it stores, and reads no data. Returns the length, which is short only at the end of the file.
 */
int64_t flashnet_checksum(struct flashnet_file *file, uint64_t offset, uint64_t length,
			  uint32_t *crc);
/*
 * Copies between two files of a session, within the node. Returns the length, which is short only
 * at the end of @from. Durable after a sync of @to.
 */
int64_t flashnet_copy_range(struct flashnet_file *from, uint64_t from_offset,
			    struct flashnet_file *to, uint64_t offset, uint64_t length);

struct flashnet_extent {
	uint64_t offset;
	uint64_t length;
	uint64_t reserved[2];		/* comes back as zeros */
};

/* Finds up to @most ranges of data at or after @offset. Returns how many; 0 if none is left. */
int flashnet_extents(struct flashnet_file *file, uint64_t offset, struct flashnet_extent *extents,
		     unsigned int most);

/* Blocking IO. A read is short only at the end of the file; a write grows the file as needed. */

ssize_t flashnet_pread(struct flashnet_file *file, void *buffer, size_t length, uint64_t offset);
ssize_t flashnet_pwrite(struct flashnet_file *file, const void *buffer, size_t length,
			uint64_t offset);
ssize_t flashnet_preadv(struct flashnet_file *file, const struct iovec *iov, unsigned int count,
			uint64_t offset);
ssize_t flashnet_pwritev(struct flashnet_file *file, const struct iovec *iov, unsigned int count,
			 uint64_t offset);
/* Makes every earlier write durable. Fails with -EIO, once, if the node may have lost any. */
int flashnet_sync(struct flashnet_file *file);

/* Batches: many small tasks, which share their round trips and their commit. */

/* A task's result is 0 unless it is said here. "The buffer" is @length bytes at @buffer. */
enum flashnet_task_type {
	FLASHNET_TASK_STAT = 1,
	FLASHNET_TASK_READLINK,		/* as flashnet_readlink(), into the buffer */
	FLASHNET_TASK_LOAD,		/* one version of a file, into the buffer; gives its size */
	FLASHNET_TASK_CHECKSUM,		/* gives the CRC32C of one version of a file */
	FLASHNET_TASK_STORE,		/* publishes the buffer as a file, with @attributes */
	FLASHNET_TASK_COPY,		/* publishes a copy of @other, with its mode and time */
	FLASHNET_TASK_MKDIR,		/* with the mode in @attributes */
	FLASHNET_TASK_MKNOD,		/* likewise */
	FLASHNET_TASK_SYMLINK,		/* that leads to @other */
	FLASHNET_TASK_LINK,		/* to the file at @other */
	FLASHNET_TASK_SETATTR,
	FLASHNET_TASK_RENAME,		/* of @other to @path */
	FLASHNET_TASK_UNLINK,
	FLASHNET_TASK_RMDIR,
	FLASHNET_TASK_COMMIT,		/* makes other clients' changes of names durable too */
};

struct flashnet_task {
	uint32_t type;			/* enum flashnet_task_type */
	uint32_t flags;			/* of flashnet_publish() or flashnet_rename() */
	const char *path;
	const char *other;
	void *buffer;
	size_t length;
	struct flashnet_attributes attributes;
	/* The outcome. */
	int64_t result;			/* or a negative errno */
	struct flashnet_stat stat;	/* after STAT, LOAD and CHECKSUM; see libflashnet(3) */
	uint64_t reserved[4];
};

/*
 * Carries out all the tasks, whether or not some fail. Returns 0, or the error of the first that
 * has failed. A change whose result is 0 is durable, and one with -ECONNRESET may have been made.
 * The tasks take effect in order, except that the first six types may take effect later.
 */
int flashnet_batch(struct flashnet_session *session, struct flashnet_task *tasks, size_t count);

/* Asynchronous IO */

enum flashnet_opcode {
	FLASHNET_READ = 1,
	FLASHNET_WRITE,
	FLASHNET_READV,
	FLASHNET_WRITEV,
	FLASHNET_SYNC,			/* covers the file's writes that were submitted before it */
};

/* A write with this flag is followed by a sync, and completes with it. */
#define FLASHNET_DURABLE		(1U << 0)

struct flashnet_request {
	uint32_t opcode;		/* enum flashnet_opcode */
	uint32_t flags;			/* FLASHNET_DURABLE */
	struct flashnet_file *file;
	uint64_t offset;
	void *buffer;			/* for READV and WRITEV, an array of struct iovec */
	size_t length;			/* for READV and WRITEV, its number of entries */
	void *context;			/* comes back in the completion */
	uint64_t reserved[2];
};

struct flashnet_completion {
	void *context;
	int64_t result;			/* bytes transferred, or a negative errno */
	uint64_t reserved[2];
};

/*
 * Sends a batch without blocking. Returns how many requests it took, which is less than @count
 * if the next one is invalid; the error if that is the first. Buffers and iovec arrays belong to
 * the library until their completions are reaped. A read that fails may leave any bytes there.
 */
int flashnet_submit(struct flashnet_session *session, const struct flashnet_request *requests,
		    unsigned int count);

/*
 * Collects up to @most completions and returns how many. Waits for @least of them, but no longer
 * than @timeout_ms (negative: no limit), nor once no request is left. If some of them are
 * failures, flashnet_last_error() describes the last.
 */
int flashnet_reap(struct flashnet_session *session, struct flashnet_completion *completions,
		  unsigned int least, unsigned int most, int timeout_ms);

/* A descriptor that polls readable whenever flashnet_reap() has work to do. Do not close it. */
int flashnet_poll_fd(struct flashnet_session *session);

/* Lets an RDMA adapter use this memory without a copy. Any memory works without it. */
int flashnet_register_buffer(struct flashnet_session *session, void *buffer, size_t length);
/*
 * For transport rdma: the same for device memory, which is @length bytes at @offset of the dma-buf
 * @fd. Reads and writes then name it by addresses from @buffer on, such as a GPU's pointers. The
 * library never follows those, and keeps a descriptor of its own. No other call takes them.
 */
int flashnet_register_dmabuf(struct flashnet_session *session, void *buffer, size_t length, int fd,
			     uint64_t offset);
/* For both kinds. Fails with -EBUSY while the session has unfinished requests. */
int flashnet_unregister_buffer(struct flashnet_session *session, void *buffer);

#ifdef __cplusplus
}
#endif

#endif /* FLASHNET_H */
