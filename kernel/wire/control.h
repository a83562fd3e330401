/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * kernel/wire holds the codecs that the module and libflashnet share: this one for the control
 * channel, and framing.h for iWARP. They only turn structures into bytes and back. They keep no
 * state, allocate nothing and call no other part of FlashNet, so they build anywhere.
 *
 * The structures here are the messages of flashnet_wire.h in host byte order. Decoded strings and
 * tails point into the caller's buffer.
 *
 * An encoder returns the length of the message, or -EMSGSIZE if it does not fit. A decoder
 * returns 0, or -EPROTO if the message is malformed. Further errors are given below.
 */
#ifndef FLASHNET_CONTROL_H
#define FLASHNET_CONTROL_H

#include "platform.h"
#include "uapi/flashnet_wire.h"

/* Where the tail of a reply to LIST or EXTENTS starts, and how long it may be. */
#define CONTROL_BATCH_OFFSET \
	(sizeof(struct flashnet_wire_header) + sizeof(struct flashnet_wire_batch))
#define CONTROL_BATCH_ROOM	(FLASHNET_MAX_REPLY - CONTROL_BATCH_OFFSET)

/* So many bytes of tail fit into any request that has strings alone, or data. */
#define CONTROL_TAIL_ROOM	8192

#define CONTROL_CHALLENGE_SIZE	(FLASHNET_LABEL_SIZE + 2 * FLASHNET_NONCE_SIZE)

/* Not NUL-terminated. A decoded path or name holds no NUL either. */
struct control_string {
	const char *data;
	size_t len;
};

struct control_id {
	u64 volume;
	u64 inode;
	u32 generation;
};

struct control_details {
	s64 atime_sec;
	s64 ctime_sec;
	u32 atime_nsec;
	u32 ctime_nsec;
	u32 uid;
	u32 gid;
	u32 links;
	u32 device_major;
	u32 device_minor;
	u16 format;
	u8 rights;
	u8 facts;
};

struct control_attr {
	u64 size;
	u64 allocated;
	u64 change;
	s64 mtime_sec;
	u32 mtime_nsec;
	struct control_id id;
	u16 mode;
	u8 type;
	u8 flags;
	struct control_details details;		/* zeros unless the message has the long form */
};

struct control_file {
	u32 handle;
	u32 rkey;
	u64 verifier;
	struct control_attr attr;
};

struct control_hello {
	u8 version;
	u8 flags;
	u32 features;
	u32 serial;
	u8 session[FLASHNET_SESSION_SIZE];
	struct control_string path;
};

struct control_welcome {
	u8 version;
	u8 credits;
	u16 status;
	u32 features;
	u32 max_handles;
	u8 nonce[FLASHNET_NONCE_SIZE];
	struct control_file file;
};

struct control_outcome {
	u16 failed;
	u16 status;
	u32 rkey;
	u64 offset;
	u32 read_msn;
	u32 executed;
	u8 results[FLASHNET_MAX_CREDITS];
};

struct control_space {
	u64 bytes;
	u64 free_bytes;
	u64 files;
	u64 free_files;
};

struct control_lock {
	u64 first;
	u64 last;
	u32 type;
};

/* Any request. An operation uses only the fields that flashnet_wire.h lists for it. */
struct control_request {
	u16 op;
	u16 flags;
	u32 tag;
	u32 handle;
	struct control_string path;
	struct control_string new_path;		/* RENAME, LINK */
	u64 cursor;				/* LIST, EXTENTS, GETXATTR */
	u64 size;				/* CREATE, RESIZE, SETATTR */
	u64 offset;				/* PUNCH, ALLOCATE, CHECKSUM, COPY */
	u64 length;				/* likewise */
	u32 mode;				/* CREATE, MKDIR, MKNODE, SETATTR */
	u32 directory;				/* RENAME, PUBLISH */
	u32 linger_ms;				/* LINGER */
	u32 serial;				/* RECOVER, REOPEN */
	struct control_id id;			/* REOPEN */
	u64 verifier;				/* PUBLISH */
	s64 mtime_sec;				/* PUBLISH, SETATTR */
	u32 mtime_nsec;				/* PUBLISH, SETATTR */
	u8 nonce[FLASHNET_NONCE_SIZE];		/* AUTH */
	u8 proof[FLASHNET_PROOF_SIZE];		/* AUTH */

	/* Only the long form has the rest. */
	struct control_id start, new_start, target;
	u16 umask;
	u32 staged;
	struct control_string text;		/* MKNODE, GETXATTR, SETXATTR */
	struct control_string data;		/* AUTH, SETXATTR, STAGE, APPEND */
	s64 atime_sec;				/* SETATTR */
	u32 atime_nsec;				/* SETATTR */
	u32 gid;				/* SETATTR */
	u32 old_handle;				/* REOPEN */
	struct control_lock lock;		/* LOCK */
	u64 source_offset;			/* COPY */
	u32 source;				/* COPY */
	u32 checksum;				/* CHECKSUM */
};

/* Any reply. */
struct control_reply {
	u16 op;
	u16 flags;
	u32 tag;
	u16 status;
	struct control_file file;		/* some replies have file.attr alone */
	u64 cursor;				/* LIST, EXTENTS */
	u32 count;				/* LIST, EXTENTS */
	struct control_string tail;		/* a batch for control_next_*(), or bytes */
	struct control_outcome outcome;		/* RECOVER */
	u32 linger_ms;				/* LINGER */
	u8 proof[FLASHNET_PROOF_SIZE];		/* AUTH */
	u32 total;				/* READLINK, GETXATTR */
	u32 checksum;				/* READLINK, GETXATTR, CHECKSUM */
	u64 length;				/* CHECKSUM, COPY */
	struct control_space space;		/* STATFS */
	struct control_lock lock;		/* LOCK */
};

struct control_notice {
	u16 op;					/* enum flashnet_notice */
	u32 read_msn;				/* the rest is for SHORT_READ */
	u32 rkey;
	u64 offset;
	u64 size;
};

struct control_entry {
	struct control_attr attr;
	struct control_string name;
	u64 next;				/* in the long form */
};

struct control_extent {
	u64 offset;
	u64 length;
};

int control_encode_hello(void *buf, size_t room, const struct control_hello *hello);
int control_decode_hello(const void *buf, size_t len, struct control_hello *hello);
int control_encode_welcome(void *buf, size_t room, const struct control_welcome *welcome);
int control_decode_welcome(const void *buf, size_t len, struct control_welcome *welcome);

/*
 * Both give -EOPNOTSUPP for an unknown operation or flag, and -ENAMETOOLONG for a long path.
 * If there is a whole header, decoding fills in op and tag even when it fails.
 */
int control_encode_request(void *buf, size_t room, const struct control_request *request);
int control_decode_request(const void *buf, size_t len, struct control_request *request);

/* Decodes a request's header alone, into the fields that it has. */
int control_peek_request(const void *buf, size_t len, struct control_request *request);

/* Whether the request says anything that only the long form can. */
bool control_needs_long_form(const struct control_request *request);

/* The tail may lie anywhere in @buf already. */
int control_encode_reply(void *buf, size_t room, const struct control_reply *reply);
/* Also checks that a batch holds @count items, and that no name has a slash or is "." or "..". */
int control_decode_reply(const void *buf, size_t len, struct control_reply *reply);

int control_encode_notice(void *buf, size_t room, const struct control_notice *notice);
/* Gives -ENOMSG if the message is not a notice. For an unknown notice, fills in only the op. */
int control_decode_notice(const void *buf, size_t len, struct control_notice *notice);

/* An entry's form depends on the @flags of its reply. */
int control_encode_entry(void *buf, size_t room, u16 flags, const struct control_entry *entry);
int control_encode_extent(void *buf, size_t room, const struct control_extent *extent);

/* Take the first item off a tail. False if there is no valid one. */
bool control_next_entry(struct control_string *tail, u16 flags, struct control_entry *entry);
bool control_next_extent(struct control_string *tail, struct control_extent *extent);

/* A request's path, taken apart. The strings end in a NUL. */
struct control_path {
	const char *export;	/* empty if the path names no export */
	const char *parent;	/* from the export down to @name's directory; may be empty */
	const char *name;	/* the last component; empty for the export itself */
};

/* The size of the buffer that control_split_path() needs. */
#define CONTROL_PATH_ROOM(len)	((len) + 1)

/*
 * Drops empty components and ".". The results lie in @buf. Returns 0, -EXDEV for "..", or
 * -ENAMETOOLONG.
 */
int control_split_path(struct control_string path, char *buf, struct control_path *parts);
/* The same for a path that starts at an open directory, and so names no export. */
int control_split_relative_path(struct control_string path, char *buf, struct control_path *parts);

/* Builds the bytes whose HMAC is a proof. @label is FLASHNET_LABEL_CLIENT or _SERVER. */
void control_challenge(u8 challenge[CONTROL_CHALLENGE_SIZE], const char *label,
		       const u8 *server_nonce, const u8 *client_nonce);

/* Between statuses and negative errnos. What has no counterpart becomes an IO error. */
int control_status_to_errno(unsigned int status);
enum flashnet_status control_errno_to_status(int err);
/* A phrase for an error message, such as "the export is read-only". */
const char *control_status_text(unsigned int status);

static inline bool control_same_file(const struct control_id *a, const struct control_id *b)
{
	return a->volume == b->volume && a->inode == b->inode && a->generation == b->generation;
}

static inline bool control_id_given(const struct control_id *id)
{
	return id->volume || id->inode || id->generation;
}

#endif /* FLASHNET_CONTROL_H */
