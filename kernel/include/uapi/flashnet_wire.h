/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The FlashNet wire protocol: what travels over a connection to a storage node.
 * Documentation/protocol.md has the same in prose, with an example of every message.
 *
 * A client connects with a hello in the MPA private data, and gets a welcome. It then opens
 * files with requests, one in each SEND, and moves their bytes with RDMA READ and WRITE. Through an
 * RDMA adapter of the node's, all three travel in bundles instead: see the end of this file.
 *
 * Integers are big-endian and structures have no padding. Reserved fields are sent as zero and
 * ignored on receipt. Strings carry no terminating NUL.
 */
#ifndef FLASHNET_WIRE_H
#define FLASHNET_WIRE_H

#include <linux/types.h>

#define FLASHNET_PORT		20050
#define FLASHNET_RDMA_PORT	20051	/* for RDMA adapters */
#define FLASHNET_MAGIC		0x464e4554	/* "FNET" */
#define FLASHNET_WIRE_VERSION	1

#define FLASHNET_MAX_PRIVATE	252	/* bytes of MPA private data */
#define FLASHNET_MAX_REQUEST	8448	/* bytes in a request */
#define FLASHNET_MAX_REPLY	16384	/* bytes in a reply: post receives of this size */
#define FLASHNET_MAX_CREDITS	32	/* requests that await their replies */
#define FLASHNET_MAX_PATH	4095
#define FLASHNET_MAX_NAME	255	/* one component of a path */
#define FLASHNET_MAX_DATA	65536	/* bytes of data in a request, with those staged for it */
#define FLASHNET_MAX_FETCH	16128	/* bytes of a file that the reply to OPEN can bring */

#define FLASHNET_SESSION_SIZE	16
#define FLASHNET_NONCE_SIZE	32
#define FLASHNET_PROOF_SIZE	32
#define FLASHNET_MIN_SECRET	16
#define FLASHNET_MAX_SECRET	256
#define FLASHNET_KEY_NAME_SIZE	16
#define FLASHNET_SALT_SIZE	16
#define FLASHNET_MAX_STEPS	8	/* of a grant */
#define FLASHNET_MAX_GRANT	8192	/* bytes: its key's name and its steps */

/*
 * An rkey addresses its file from 0, is even, and is valid only on the connection that got it.
 * Holes and whatever lies past the end read as zeros. A WRITE past the end gets Terminate, unless
 * FLASHNET_FEATURE_GROW is in force.
 *
 * This macro gives the file's sync rkey. A non-empty READ under the sync rkey is an fdatasync,
 * after the connection's earlier WRITEs. A WRITE under it is durable before any later READ is
 * answered or request is carried out.
 */
#define FLASHNET_SYNC_KEY(rkey)	((rkey) | 1U)

/*
 * A feature is in force if both hello and welcome have its bit. All but NOTIFY and GROW only tell
 * the client what it may ask for, so the node goes by its own bit alone.
 */
#define FLASHNET_FEATURE_ATOMICS	(1U << 0)	/* reserved */
#define FLASHNET_FEATURE_APPEND		(1U << 1)	/* reserved */
#define FLASHNET_FEATURE_NOTIFY		(1U << 2)	/* the node may send notices */
#define FLASHNET_FEATURE_SETATTR	(1U << 3)	/* SETATTR, and PUBLISH with KEEP_MODE */
#define FLASHNET_FEATURE_DIRECTORIES	(1U << 4)	/* directory handles */
#define FLASHNET_FEATURE_LINGER		(1U << 5)
#define FLASHNET_FEATURE_GROW		(1U << 6)	/* a WRITE past the end grows the file */
#define FLASHNET_FEATURE_POSIX		(1U << 7)	/* the long form of requests */
#define FLASHNET_FEATURE_COPYING	(1U << 8)	/* COMMIT and on; more flags for PUBLISH */
#define FLASHNET_FEATURE_GRANTS		(1U << 9)	/* AUTH with a grant */

/* The outcome of a connection attempt or of a request, with the nearest errno. */
enum flashnet_status {
	FLASHNET_OK			= 0,
	FLASHNET_ERR_MALFORMED		= 1,	/* EPROTO */
	FLASHNET_ERR_VERSION		= 2,	/* EPROTONOSUPPORT */
	FLASHNET_ERR_UNSUPPORTED	= 3,	/* EOPNOTSUPP: unknown operation or flag */
	FLASHNET_ERR_CONNECTIONS	= 4,	/* EUSERS: too many connections */
	FLASHNET_ERR_HANDLES		= 5,	/* EMFILE: too many open files */
	FLASHNET_ERR_BAD_SECRET		= 6,	/* EKEYREJECTED */
	FLASHNET_ERR_NO_EXPORT		= 7,	/* ENOENT: none, or not for this client */
	FLASHNET_ERR_READ_ONLY		= 8,	/* EROFS */
	FLASHNET_ERR_BAD_HANDLE		= 9,	/* EBADF */
	FLASHNET_ERR_STALE		= 10,	/* ESTALE: file replaced or export revoked */
	FLASHNET_ERR_NOT_FOUND		= 11,	/* ENOENT */
	FLASHNET_ERR_EXISTS		= 12,	/* EEXIST */
	FLASHNET_ERR_ACCESS		= 13,	/* EACCES */
	FLASHNET_ERR_NOT_PERMITTED	= 14,	/* EPERM */
	FLASHNET_ERR_NOT_DIRECTORY	= 15,	/* ENOTDIR */
	FLASHNET_ERR_IS_DIRECTORY	= 16,	/* EISDIR */
	FLASHNET_ERR_NOT_EMPTY		= 17,	/* ENOTEMPTY */
	FLASHNET_ERR_NOT_REGULAR	= 18,	/* ENXIO: a device, FIFO or socket */
	FLASHNET_ERR_SYMLINK		= 19,	/* ELOOP: links are never followed */
	FLASHNET_ERR_OUTSIDE		= 20,	/* EXDEV: "..", a mount point, another export */
	FLASHNET_ERR_NAME_TOO_LONG	= 21,	/* ENAMETOOLONG */
	FLASHNET_ERR_INVALID		= 22,	/* EINVAL */
	FLASHNET_ERR_NO_SPACE		= 23,	/* ENOSPC */
	FLASHNET_ERR_TOO_BIG		= 24,	/* EFBIG: also a WRITE past the end */
	FLASHNET_ERR_BUSY		= 25,	/* EBUSY */
	FLASHNET_ERR_NO_MEMORY		= 26,	/* ENOMEM */
	FLASHNET_ERR_IO			= 27,	/* EIO; treat unknown statuses as this one */
	FLASHNET_ERR_DAMAGED		= 28,	/* EUCLEAN */
	FLASHNET_ERR_LOST_WRITES	= 29,	/* EIO: the write verifier has changed */
	FLASHNET_ERR_NO_CONNECTION	= 30,	/* ENOTCONN: see FLASHNET_OP_RECOVER */
	FLASHNET_ERR_NO_XATTR		= 31,	/* ENODATA */
	FLASHNET_ERR_LOCKED		= 32,	/* EAGAIN: another owner holds a lock */
	FLASHNET_ERR_NO_LOCKS		= 33,	/* ENOLCK: too many locks */
	FLASHNET_ERR_NEEDS_TLS		= 34,	/* EKEYREJECTED: the key is right, but needs TLS */
	FLASHNET_ERR_EXPIRED		= 35,	/* EKEYEXPIRED: the grant's time is over */
	FLASHNET_ERR_NOT_GRANTED	= 36,	/* EACCES: past a limit of the grant */
	FLASHNET_ERR_TRANSPORT		= 37,	/* EPROTONOSUPPORT: see FLASHNET_HELLO_BUNDLES */
};

enum flashnet_type {
	FLASHNET_TYPE_FILE	= 1,
	FLASHNET_TYPE_DIRECTORY	= 2,
	FLASHNET_TYPE_SYMLINK	= 3,
	FLASHNET_TYPE_OTHER	= 4,	/* a device, FIFO, socket or mount point */
};

/* Identifies one file permanently, across renames and reboots. */
struct flashnet_wire_id {
	__be64 volume;
	__be64 inode;
	__be32 generation;
} __attribute__((packed));

#define FLASHNET_ATTR_WRITABLE	(1U << 0)	/* the export takes writes */

struct flashnet_wire_attr {
	__be64 size;
	__be64 allocated;	/* bytes; below @size, the file may have holes */
	__be64 change;		/* persistent; differs once the contents have changed */
	__be64 mtime_sec;	/* signed, since 1970 */
	__be32 mtime_nsec;
	struct flashnet_wire_id id;
	__be16 mode;		/* permission bits, 07777 */
	__u8 type;		/* enum flashnet_type */
	__u8 flags;		/* FLASHNET_ATTR_* */
	__be32 reserved;
} __attribute__((packed));

/*
 * An open file. @verifier changes at each mount and each writeback error. If it differs from
 * what it was before a WRITE that has not been synced, that WRITE may be lost.
 */
struct flashnet_wire_file {
	__be32 handle;		/* names the file in requests on this connection; never 0 */
	__be32 rkey;
	__be64 verifier;
	struct flashnet_wire_attr attr;
} __attribute__((packed));

#define FLASHNET_DETAIL_OWN_USER	(1U << 0)	/* @uid is the export's user */
#define FLASHNET_DETAIL_OWN_GROUP	(1U << 1)	/* @gid is that user's main group */
#define FLASHNET_DETAIL_NO_XATTRS	(1U << 2)	/* it has no xattr and no ACL */

/* What the long form tells of a file, beyond its attr. */
struct flashnet_wire_details {
	__be64 atime_sec;
	__be64 ctime_sec;
	__be32 atime_nsec;
	__be32 ctime_nsec;
	__be32 uid;
	__be32 gid;
	__be32 links;
	__be32 device_major;
	__be32 device_minor;
	__be16 format;		/* the bits 0170000 of st_mode */
	__u8 rights;		/* of the export's user: 4 to read, 2 to write, 1 to execute */
	__u8 facts;		/* FLASHNET_DETAIL_* */
} __attribute__((packed));

struct flashnet_wire_long_attr {
	struct flashnet_wire_attr attr;
	struct flashnet_wire_details details;
} __attribute__((packed));

struct flashnet_wire_long_file {
	struct flashnet_wire_file file;
	struct flashnet_wire_details details;
} __attribute__((packed));

#define FLASHNET_HELLO_WRITE	(1U << 0)	/* open the path for writing too */
#define FLASHNET_HELLO_BUNDLES	(1U << 1)	/* set if, and only if, the port takes those */

/*
 * The private data of the MPA request, followed by @path_len bytes of path.
 *
 * If there is a path, the node opens that file and the welcome carries its rkey, so the client
 * needs no SEND at all. An export that has a secret cannot be opened this way.
 *
 * @session is a random value that a client uses for all its connections to a node, and @serial
 * tells those apart. Only REOPEN and RECOVER look at them. All zeros means no session.
 */
struct flashnet_wire_hello {
	__be32 magic;
	__u8 version;		/* the highest that the client speaks */
	__u8 flags;		/* FLASHNET_HELLO_* */
	__be16 path_len;
	__be32 features;
	__be32 serial;
	__u8 session[FLASHNET_SESSION_SIZE];
} __attribute__((packed));

/* The private data of the MPA reply. It is a rejection unless @status is FLASHNET_OK. */
struct flashnet_wire_welcome {
	__be32 magic;
	__u8 version;		/* the one in force */
	__u8 credits;		/* 1 to FLASHNET_MAX_CREDITS */
	__be16 status;
	__be32 features;
	__be32 max_handles;	/* files that this connection may hold open */
	__u8 nonce[FLASHNET_NONCE_SIZE];	/* the challenge for FLASHNET_OP_AUTH */
	struct flashnet_wire_file file;		/* zeros if the hello had no path */
} __attribute__((packed));

/*
 * Every request and reply is a header, a body of @body_len bytes, and a tail that runs to the
 * end of the SEND. Later versions may lengthen a body: skip what you do not know. A reply whose
 * status is not FLASHNET_OK is a header alone.
 *
 * The node answers each request once, and sends nothing else but notices. A client may have as many
 * requests unanswered as the welcome has credits, with a receive posted for each; one more ends
 * the connection. Requests are carried out and answered in order, each after the WRITEs that
 * preceded it. Requests that are sent together share one commit to flash.
 *
 * Requests are not ordered against READs, nor against later WRITEs. So wait for a file's READs
 * before sending its CLOSE, or a STAT that checks whether the file changed under them. Wait for
 * the reply to RESIZE before writing past the old end.
 *
 * A path is "EXPORT" or "EXPORT/NAME/...". Empty components and "." are skipped, ".." is refused.
 *
 * A path may instead start at an open directory, and is then "NAME/...", or empty for that
 * directory. The directory's handle goes into the header. For PUBLISH, and for RENAME's new path,
 * it goes into the body.
 */
struct flashnet_wire_header {
	__be16 op;		/* enum flashnet_op; the reply repeats it */
	__be16 flags;		/* by operation */
	__be32 tag;		/* the client's choice; the reply repeats it */
	__be32 handle;		/* in requests that take one, otherwise 0 */
	__be16 status;		/* in replies, otherwise 0 */
	__be16 body_len;
} __attribute__((packed));

/*
 * Flags that mean the same for all operations. With LONG a request is in the long form: a scope
 * comes first in its body. A successful reply then has the flag too, and details follow its attr.
 */
#define FLASHNET_LONG		(1U << 15)
/* Long form only. The change is durable only after a later sync of any file in the pool. */
#define FLASHNET_DEFER		(1U << 14)

/*
 * An id of all zeros is not given. A path that has a start is still "EXPORT/NAME/...", but its
 * names go down from that directory, which must be in the export. If it is gone, the result is STALE.
 *
 * The tail has three parts: the path, a second string, and data. The second string is a path or,
 * for some operations, a text.
 */
struct flashnet_wire_scope {
	struct flashnet_wire_id start;		/* of the path */
	struct flashnet_wire_id new_start;	/* of the second path */
	struct flashnet_wire_id target;		/* STALE unless the path leads to this very file */
	__be16 path_len;
	__be16 second_len;
	__be16 umask;		/* for a new file, unless its directory has a default ACL */
	__be16 reserved;
	__be32 staged;		/* bytes that STAGE has brought, and that precede the data */
} __attribute__((packed));

/*
 * Each comment gives the parts of the request, then "->", then the parts of the reply. "body auth"
 * is a struct flashnet_wire_auth. "Durable" means that the result is on flash before the reply.
 */
enum flashnet_op {
	/*
	 * body auth -> body proof. Unlocks every export that has this secret. With GRANT, the data
	 * is a grant, the proofs are of the grant's key, and its limits hold for the connection.
	 */
	FLASHNET_OP_AUTH	= 1,
	/* body cursor, tail path -> body batch, tail entries. The empty path lists exports. */
	FLASHNET_OP_LIST	= 2,
	/* handle, or handle 0 and tail path -> body attr */
	FLASHNET_OP_STAT	= 3,
	/* tail path -> body file. Only regular files open, or with DIRECTORY only directories. */
	FLASHNET_OP_OPEN	= 4,
	/* body create, tail path -> body file, open for writing. Durable unless temporary. */
	FLASHNET_OP_CREATE	= 5,
	/*
	 * body id, tail path -> body file. Opens the very file @id, or fails with STALE. It is
	 * found at the path, or among the files that the session has open in the path's export,
	 * so it may be temporary, renamed or removed. Send it before RECOVER, which closes those.
	 */
	FLASHNET_OP_REOPEN	= 6,
	/* body mkdir, tail path -> nothing. Durable. */
	FLASHNET_OP_MKDIR	= 7,
	/* handle, body resize -> body file. Durable only after a sync. */
	FLASHNET_OP_RESIZE	= 8,
	/* body rename, tail old path then new path -> nothing. Within one export. Durable. */
	FLASHNET_OP_RENAME	= 9,
	/* tail path -> nothing. Durable. */
	FLASHNET_OP_REMOVE	= 10,
	/* handle -> body file, with the verifier as it is after the fsync */
	FLASHNET_OP_SYNC	= 11,
	/* handle -> body attr. Does not sync. The handle and its rkeys are gone in any case. */
	FLASHNET_OP_CLOSE	= 12,
	/* handle, body cursor (a byte offset) -> body batch, tail extents that hold data */
	FLASHNET_OP_EXTENTS	= 13,
	/*
	 * handle, body publish, tail path -> body attr. Gives a temporary file its name, in place
	 * of any file there: atomic, and durable with all its data. The handle stays open.
	 * Without KEEP_MODE, nobody gets to read it who could not read the file that it replaces,
	 * except the export's user, who wrote it.
	 */
	FLASHNET_OP_PUBLISH	= 14,
	/*
	 * body recover -> body outcome. Ends another connection of this session: once answered,
	 * nothing sent on that one takes effect any more. NO_CONNECTION gives the same guarantee,
	 * but no outcome: the node has rebooted, or the time set by LINGER has passed.
	 */
	FLASHNET_OP_RECOVER	= 15,
	/* handle, body extent -> body file. Makes a hole; keeps the size. Needs a sync. */
	FLASHNET_OP_PUNCH	= 16,
	/* handle, or tail path, body setattr -> body attr. All of it or nothing. Durable. */
	FLASHNET_OP_SETATTR	= 17,
	/*
	 * body linger -> body linger, with the time that the node allows. Says how long after its
	 * end this connection's files are kept for REOPEN, and its outcome for RECOVER. With 0
	 * they go at once.
	 */
	FLASHNET_OP_LINGER	= 18,

	/* The rest have only the long form. */

	/* body mknode, path, text -> body attr. Makes a symbolic link, FIFO or socket. Durable. */
	FLASHNET_OP_MKNODE	= 19,
	/* the new path, the path of the file -> body attr. The target is the file. Durable. */
	FLASHNET_OP_LINK	= 20,
	/* path -> body piece, tail the text of a symbolic link */
	FLASHNET_OP_READLINK	= 21,
	/*
	 * handle or path, body cursor, text a name -> body piece, tail the value from the cursor
	 * on. The empty name gives all names, each with a NUL.
	 */
	FLASHNET_OP_GETXATTR	= 22,
	/* handle or path, text a name, data the value -> body attr. Durable. */
	FLASHNET_OP_SETXATTR	= 23,
	/* data -> nothing. The node keeps the data, for a request that is too long to hold it. */
	FLASHNET_OP_STAGE	= 24,
	/* handle or path -> body space */
	FLASHNET_OP_STATFS	= 25,
	/*
	 * handle, body lock -> body locked. Never waits. The handle owns its locks, which go when
	 * it is closed, or 10 seconds after its connection has ended.
	 */
	FLASHNET_OP_LOCK	= 26,
	/* handle, body extent -> body file. Sets aside space. Needs a sync. */
	FLASHNET_OP_ALLOCATE	= 27,
	/* handle, data -> body file. Adds the data at the end, in one piece. Needs a sync. */
	FLASHNET_OP_APPEND	= 28,
	/*
	 * path -> body verifier. Makes every change with DEFER in the path's pool durable. With
	 * DEFER it only tells the verifier.
	 */
	FLASHNET_OP_COMMIT	= 29,
	/* handle, body sum -> body summed. Continues a CRC32C, from the checksums of the blocks. */
	FLASHNET_OP_CHECKSUM	= 30,
	/* handle, body copy -> body copied. Copies from another open file. Needs a sync. */
	FLASHNET_OP_COPY	= 31,
};

/*
 * A notice is a message that the node starts, under FLASHNET_FEATURE_NOTIFY. It has a header with
 * one of these as its op, takes a receive but no credit, and gets no answer. Skip an unknown one.
 */
enum flashnet_notice {
	FLASHNET_FIRST_NOTICE		= 0x8000,
	/*
	 * body short_read. Comes just ahead of the response to a READ that reaches past the end of
	 * its file, unless the READ is under a sync rkey. If the file shrinks too late for a
	 * notice, the READ fails with BUSY instead, and may be sent again.
	 */
	FLASHNET_NOTICE_SHORT_READ	= FLASHNET_FIRST_NOTICE,
	/* No body. Comes about once a second while an export's limits hold the connection back. */
	FLASHNET_NOTICE_DELAYED		= 0x8001,
};

/* AUTH */
#define FLASHNET_AUTH_GRANT		(1U << 0)	/* long form only */

/* OPEN, REOPEN */
#define FLASHNET_OPEN_WRITE		(1U << 0)
#define FLASHNET_OPEN_DIRECTORY		(1U << 1)	/* for paths to start at; its rkey is 0 */
/* Long form only. In an export that takes writes, the file's owner needs no permission. */
#define FLASHNET_OPEN_AS_OWNER		(1U << 2)
/*
 * Long form of OPEN only, for reading. If the file has at most FLASHNET_MAX_FETCH bytes, the reply
 * may have them all as its tail. Its handle is then 0, and the file is not left open.
 */
#define FLASHNET_OPEN_FETCH		(1U << 3)

/* Long replies */
#define FLASHNET_REOPENED_SAME		(1U << 0)	/* REOPEN: with the old handle's locks */
#define FLASHNET_CREATED_NEW		(1U << 0)	/* CREATE: the file did not exist */

/* CREATE. Without flags, an existing file is opened and keeps its contents. */
#define FLASHNET_CREATE_EXCLUSIVE	(1U << 0)	/* fail if the name exists */
#define FLASHNET_CREATE_TRUNCATE	(1U << 1)	/* empty an existing file first */
/*
 * A file with no name, to be published at the path. Until then it vanishes with its last
 * handle, or in a crash. This works on the path of a file export too.
 */
#define FLASHNET_CREATE_TEMPORARY	(1U << 2)
#define FLASHNET_CREATE_RESERVE		(1U << 3)	/* set aside space for the whole size */

/* RESIZE */
#define FLASHNET_RESIZE_GROW		(1U << 0)	/* leave a larger file as it is */
#define FLASHNET_RESIZE_RESERVE		(1U << 1)	/* set aside space for the whole size */

/* RENAME */
#define FLASHNET_RENAME_NOREPLACE	(1U << 0)
#define FLASHNET_RENAME_EXCHANGE	(1U << 1)	/* long form only */

/* REMOVE */
#define FLASHNET_REMOVE_DIRECTORY	(1U << 0)	/* an empty directory, and nothing else */

/* PUBLISH */
#define FLASHNET_PUBLISH_NOREPLACE	(1U << 0)
#define FLASHNET_PUBLISH_MTIME		(1U << 1)	/* set the modification time */
#define FLASHNET_PUBLISH_KEEP_MODE	(1U << 2)	/* keep the new file's permissions */
#define FLASHNET_PUBLISH_MOVE		(1U << 3)	/* long form: the file gives up a name for it */
#define FLASHNET_PUBLISH_CLOSE		(1U << 4)	/* long form: a success closes the handle */

/* SETATTR. Each flag selects a field to be set. */
#define FLASHNET_SETATTR_MODE		(1U << 0)
#define FLASHNET_SETATTR_MTIME		(1U << 1)
/* The rest are for the long form only. */
#define FLASHNET_SETATTR_ATIME		(1U << 2)
#define FLASHNET_SETATTR_MTIME_NOW	(1U << 3)	/* by the node's clock */
#define FLASHNET_SETATTR_ATIME_NOW	(1U << 4)
#define FLASHNET_SETATTR_WHOLE_MODE	(1U << 5)	/* 07777; 06000 only for a directory */
#define FLASHNET_SETATTR_GROUP		(1U << 6)
#define FLASHNET_SETATTR_OWN_GROUP	(1U << 7)	/* the main group of the export's user */
#define FLASHNET_SETATTR_SIZE		(1U << 8)	/* comes first, and stays if the rest fail */

/* SETXATTR */
#define FLASHNET_SETXATTR_CREATE	(1U << 0)	/* fail if it exists */
#define FLASHNET_SETXATTR_REPLACE	(1U << 1)	/* fail unless it exists */
#define FLASHNET_SETXATTR_REMOVE	(1U << 2)

/* LOCK */
#define FLASHNET_LOCKING_FLOCK		(1U << 0)	/* as flock(); otherwise as fcntl() */
#define FLASHNET_LOCKING_TEST		(1U << 1)	/* only describe a lock that is in the way */

/* ALLOCATE */
#define FLASHNET_ALLOCATE_KEEP_SIZE	(1U << 0)
#define FLASHNET_ALLOCATE_ZERO		(1U << 1)	/* the range reads as zeros afterwards */

/* Replies to LIST and EXTENTS */
#define FLASHNET_BATCH_END		(1U << 0)	/* nothing follows this batch */

/*
 * A proof is HMAC-SHA256(secret, label || the welcome's nonce || the client's nonce), where the
 * label is one of these 16 bytes. The secret is the line of text in a key file. The client must
 * check the node's proof before it trusts the connection.
 */
#define FLASHNET_LABEL_CLIENT	"flashnet1 client"
#define FLASHNET_LABEL_SERVER	"flashnet1 server"
#define FLASHNET_LABEL_SIZE	16

/*
 * HMAC-SHA256(key, label) gives a secret's name (the first FLASHNET_KEY_NAME_SIZE bytes), and the
 * pre-shared key of TLS 1.3. In TLS, a key's identity is the prefix and then, in hexadecimal,
 * the secret's name and the digest of each step, if the key is a grant's.
 */
#define FLASHNET_LABEL_NAME	"flashnet1 name"
#define FLASHNET_LABEL_TLS	"flashnet1 tls"
#define FLASHNET_TLS_PREFIX	"flashnet1:"
#define FLASHNET_MAX_IDENTITY	(FLASHNET_KEY_NAME_SIZE + FLASHNET_MAX_STEPS * FLASHNET_PROOF_SIZE)

#define FLASHNET_STEP_READ_ONLY	(1U << 0)
#define FLASHNET_UNLIMITED	0x7fffffffffffffffULL

/*
 * A grant is a secret's name and one or more of these steps, each followed by its path. It allows
 * only what every step allows. A step's digest is HMAC-SHA256(salt, the step with its path). Each
 * step turns the key before it, at first the secret, into HMAC-SHA256(that key, digest).
 *
 * An unknown flag or a reserved field that is not zero may be a limit, and so voids the grant.
 */
struct flashnet_wire_step {
	__u8 salt[FLASHNET_SALT_SIZE];	/* random, so that the digest gives nothing away */
	__be64 expires;		/* seconds since 1970, or FLASHNET_UNLIMITED */
	__be64 start;		/* the first byte that is allowed, in every file */
	__be64 end;		/* the first that is not, or FLASHNET_UNLIMITED */
	__be16 flags;		/* FLASHNET_STEP_* */
	__be16 path_len;	/* "EXPORT/NAME/..." with no empty component or "."; 0 for any */
	__be32 reserved;
} __attribute__((packed));

struct flashnet_wire_auth {
	__u8 nonce[FLASHNET_NONCE_SIZE];
	__u8 proof[FLASHNET_PROOF_SIZE];
} __attribute__((packed));

struct flashnet_wire_proof {
	__u8 proof[FLASHNET_PROOF_SIZE];
} __attribute__((packed));

struct flashnet_wire_cursor {
	__be64 cursor;		/* 0, or that of the previous batch */
} __attribute__((packed));

struct flashnet_wire_batch {
	__be64 cursor;		/* where to go on */
	__be32 count;		/* of entries or extents; may be 0 before the end */
	__be32 reserved;
} __attribute__((packed));

/* Followed at once by the name, then by the next entry. "." and ".." are left out. */
struct flashnet_wire_entry {
	struct flashnet_wire_attr attr;
	__be16 name_len;
} __attribute__((packed));

/* An entry in a reply of the long form. */
struct flashnet_wire_long_entry {
	struct flashnet_wire_attr attr;
	struct flashnet_wire_details details;
	__be64 next;		/* the cursor that goes on after this entry; in a directory, above 2 */
	__be16 name_len;
} __attribute__((packed));

struct flashnet_wire_extent {
	__be64 offset;
	__be64 length;
} __attribute__((packed));

struct flashnet_wire_create {
	__be64 size;		/* the file is grown to at least this */
	__be32 mode;		/* of a new file; only 0777 counts, and there is no umask */
	__be32 reserved;
} __attribute__((packed));

struct flashnet_wire_mkdir {
	__be32 mode;
	__be32 reserved;
} __attribute__((packed));

struct flashnet_wire_resize {
	__be64 size;
} __attribute__((packed));

struct flashnet_wire_rename {
	__be32 path_len;	/* of the old path; reserved in the long form */
	__be32 directory;	/* the handle at which the new path starts, or 0 */
} __attribute__((packed));

struct flashnet_wire_publish {
	__be64 verifier;	/* from CREATE; if it has changed, the result is LOST_WRITES */
	__be64 mtime_sec;
	__be32 mtime_nsec;
	__be32 directory;	/* the handle at which the path starts, or 0 */
} __attribute__((packed));

struct flashnet_wire_setattr {
	__be64 mtime_sec;
	__be32 mtime_nsec;
	__be32 mode;		/* only 0777 counts */
} __attribute__((packed));

struct flashnet_wire_long_setattr {
	__be64 mtime_sec;
	__be32 mtime_nsec;
	__be32 mode;
	__be64 atime_sec;
	__be32 atime_nsec;
	__be32 gid;
	__be64 size;
} __attribute__((packed));

/* If the session still has the locks that this names, the new handle takes them over. */
struct flashnet_wire_long_reopen {
	struct flashnet_wire_id id;
	__be32 serial;		/* of the connection on which the first of them was taken */
	__be32 old_handle;	/* through which it was, or 0 */
} __attribute__((packed));

struct flashnet_wire_mknode {
	__be32 mode;		/* with the bits 0170000 of st_mode */
	__be32 reserved;
} __attribute__((packed));

/* Describes a whole value, of which the tail has as much as fits. */
struct flashnet_wire_piece {
	__be32 total;
	__be32 checksum;	/* differs if the value has changed between two pieces */
} __attribute__((packed));

struct flashnet_wire_space {
	__be64 bytes;
	__be64 free_bytes;
	__be64 files;
	__be64 free_files;
} __attribute__((packed));

enum flashnet_locking {
	FLASHNET_LOCKING_NONE		= 0,
	FLASHNET_LOCKING_SHARED		= 1,
	FLASHNET_LOCKING_EXCLUSIVE	= 2,
};

struct flashnet_wire_lock {
	__be64 first;
	__be64 last;		/* byte; at most 2^63 - 1 */
	__be32 type;		/* enum flashnet_locking */
	__be32 reserved;
} __attribute__((packed));

struct flashnet_wire_locked {
	struct flashnet_wire_attr attr;		/* as it is under the lock */
	struct flashnet_wire_details details;
	struct flashnet_wire_lock lock;		/* with TEST, the one in the way, or NONE */
} __attribute__((packed));

struct flashnet_wire_verifier {
	__be64 verifier;	/* as in struct flashnet_wire_file */
} __attribute__((packed));

struct flashnet_wire_sum {
	__be64 offset;
	__be64 length;
	__be32 checksum;	/* of the bytes that precede these; 0 for none */
	__be32 reserved;
} __attribute__((packed));

/* The node may do less than was asked. It does nothing only at the end of the file. */
struct flashnet_wire_summed {
	__be64 length;
	__be32 checksum;
	__be32 reserved;
} __attribute__((packed));

struct flashnet_wire_copy {
	__be64 offset;
	__be64 length;
	__be64 source_offset;
	__be32 source;		/* a handle, in any export */
	__be32 reserved;
} __attribute__((packed));

struct flashnet_wire_copied {
	struct flashnet_wire_file file;
	struct flashnet_wire_details details;
	__be64 length;		/* as in struct flashnet_wire_summed */
} __attribute__((packed));

struct flashnet_wire_linger {
	__be32 linger_ms;
	__be32 reserved;
} __attribute__((packed));

struct flashnet_wire_short_read {
	__be32 read_msn;	/* which of the connection's READs it is, counting from 1 */
	__be32 rkey;
	__be64 offset;		/* at which the READ starts */
	__be64 size;		/* of the file; ignore the response's bytes from here on */
} __attribute__((packed));

struct flashnet_wire_recover {
	__be32 serial;		/* from the other connection's hello */
	__be32 reserved;
} __attribute__((packed));

enum flashnet_failed {
	FLASHNET_FAILED_NOTHING	= 0,	/* no READ or WRITE was at fault */
	FLASHNET_FAILED_READ	= 1,
	FLASHNET_FAILED_WRITE	= 2,
};

/*
 * How a connection ended. Fail the one READ or WRITE that it names, and replay the others that
 * were in doubt, in order. Of the requests, number n (counted from 0 on that connection) was
 * carried out if n < @executed, and its status was @results[n % FLASHNET_MAX_CREDITS].
 */
struct flashnet_wire_outcome {
	__be16 failed;		/* enum flashnet_failed */
	__be16 status;		/* why it failed */
	__be32 rkey;		/* the rkey or sync rkey that it used */
	__be64 offset;		/* of some byte in the range that failed */
	__be32 read_msn;	/* for a READ, its number, as in a notice */
	__be32 executed;
	__u8 results[FLASHNET_MAX_CREDITS];
} __attribute__((packed));

/*
 * An adapter answers READs without software, and so cannot reach flash. There the roles turn round:
 * the client SENDs bundles of items that name its own buffers, and the node moves the bytes by RDMA
 * and SENDs answers. The hello and the welcome are the private data of rdma_cm. Items are ordered,
 * and fail, as READs, WRITEs and requests are and do over iWARP.
 *
 * All counts run from the start of the connection, and wrap around.
 */
#define FLASHNET_MAX_BUNDLE	16384		/* bytes */
#define FLASHNET_MAX_ANSWER	(8 + FLASHNET_MAX_REPLY)	/* post receives of this size */
#define FLASHNET_MAX_TRANSFER	(1U << 20)	/* bytes of one READ or WRITE */
/* How many of each may be sent beyond the count that the other side has last given. */
#define FLASHNET_BUNDLE_WINDOW	8
#define FLASHNET_ANSWER_WINDOW	16
#define FLASHNET_READ_WINDOW	128

/*
 * Items follow, to the end of the SEND. A bundle without any is not counted. It may be sent
 * only once half a window of answers has come since the last bundle.
 */
struct flashnet_wire_bundle {
	__be32 answers;		/* that the client has taken, and posted receives again for */
	__be32 reserved;
} __attribute__((packed));

enum flashnet_item {
	FLASHNET_ITEM_READ		= 1,	/* the node WRITEs into the buffer */
	FLASHNET_ITEM_WRITE		= 2,	/* the node READs from the buffer */
	FLASHNET_ITEM_SHORT_WRITE	= 3,	/* the bytes follow the item */
	FLASHNET_ITEM_SYNC		= 4,	/* as a READ under the sync rkey; length 0 */
	FLASHNET_ITEM_REQUEST		= 5,	/* a request follows the item */
	FLASHNET_ITEM_PING		= 6,	/* asks for an answer; length 0 */
};

struct flashnet_wire_item {
	__u8 kind;		/* enum flashnet_item */
	__u8 reserved[3];
	__be32 length;
	__be32 rkey;		/* of the file; never a sync rkey */
	__be32 buffer_key;	/* from the client's adapter */
	__be64 offset;		/* in the file */
	__be64 buffer;		/* its address under that key */
} __attribute__((packed));

/* One reply or notice may follow, to the end of the SEND. */
struct flashnet_wire_answer {
	__be32 bundles;		/* that the node has taken */
	__be32 reads;		/* READs and SYNCs that are done, with all WRITEs before them */
} __attribute__((packed));

#endif /* FLASHNET_WIRE_H */
