/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The administrator's interface: ioctls on /dev/flashnet, for CAP_SYS_ADMIN.
 *
 * Structures grow at the end. The kernel selects a command by its number alone, and takes the size
 * that is encoded in the command as the size of the caller's structure. Fields that the caller
 * lacks count as zeros, and fields that the kernel does not know must be zeros (E2BIG). Reserved
 * fields and unknown flags must be zero too (EINVAL). Strings end in a NUL. The layout is the same
 * for 32-bit and 64-bit callers.
 *
 * To list things, start with @id 0. Each call returns the first item whose id is @id or larger,
 * and sets @id to it; add one and call again, until ENOENT. All other fields are output.
 */
#ifndef FLASHNET_IOCTL_H
#define FLASHNET_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "flashnet_wire.h"

#define FLASHNET_DEVICE		"/dev/flashnet"

/* Grows with each addition. Nothing is ever taken away. */
#define FLASHNET_IOCTL_VERSION	2

#define FLASHNET_MAX_EXPORTS	65536
#define FLASHNET_MAX_LISTENERS	256
#define FLASHNET_MAX_ALLOW	128
#define FLASHNET_MAX_KEYS	8	/* of one export */
#define FLASHNET_MIN_BYTE_LIMIT	65536
#define FLASHNET_DEFAULT_WEIGHT	100
#define FLASHNET_MAX_WEIGHT	10000
#define FLASHNET_MAX_MEMBERS	32
#define FLASHNET_LATENCY_BUCKETS 24

/* IPv4 addresses are mapped, as ::ffff:10.0.0.1. */
struct flashnet_address {
	__u8 ip[16];
	__u32 scope;		/* the interface of a link-local address */
	__u16 port;		/* in host byte order */
	__u16 reserved;
};

/*
 * An IPv4 network is mapped too, so 96 is added to its prefix length. An IPv6 network with a
 * shorter prefix, such as ::/0, matches no IPv4 peer.
 */
struct flashnet_network {
	__u8 ip[16];
	__u32 prefix_len;
};

struct flashnet_node_info {
	__u32 ioctl_version;
	__u32 wire_version;
	__u32 exports;
	__u32 connections;
	__u64 handles;
	__u64 buffer_bytes;		/* held by control requests and replies */
	/* Since the module was loaded. */
	__u64 accepted;
	__u64 refused;
	__u64 auth_failures;
	__u64 terminated;		/* connections that the node ended with Terminate */
	/* Limits. */
	__u64 max_handles;
	__u64 max_buffer_bytes;
	__u32 max_connection_handles;
	__u32 auth_timeout;		/* seconds */
	/* Since version 2. */
	__u64 locks;			/* that clients hold */
	__u64 tls_handshakes;		/* that succeeded */
	__u64 tls_failures;
	__u64 audit_records;
	__u32 tlsd_error;		/* an errno if flashnet-tlsd has failed, or 0 */
	__u32 rdma_connections;		/* of @connections, those through adapters */
};

/*
 * Since version 2. Listens on RDMA adapters, and not on TCP. Fails with ENODEV if no adapter has
 * the address, EXDEV outside the first network namespace, and EOPNOTSUPP if the module was built
 * without an RDMA core. If the adapter goes away later, the listener waits for it.
 */
#define FLASHNET_LISTEN_RDMA		(1U << 1)
/* With RDMA, to listen: waits for the address and its adapter, if they are not there yet. */
#define FLASHNET_LISTEN_WAIT		(1U << 2)

/* A listener lives in the caller's network namespace. IPv6 ones take no IPv4 peers. */
struct flashnet_listen {
	struct flashnet_address address;	/* port 0 picks one, which is returned */
	__u32 flags;				/* FLASHNET_LISTEN_* */
	__u32 reserved;
};

#define FLASHNET_LISTENER_FOREIGN	(1U << 0)	/* in another network namespace */
#define FLASHNET_LISTENER_RDMA		FLASHNET_LISTEN_RDMA
#define FLASHNET_LISTENER_WAITING	(1U << 2)	/* for its address or its adapter */

struct flashnet_listener_info {
	__u64 id;
	struct flashnet_address address;
	__u32 flags;
	__u32 reserved;
};

#define FLASHNET_EXPORT_WRITE		(1U << 0)
#define FLASHNET_EXPORT_PUBLIC		(1U << 1)	/* needed to take writes from anyone */
/* Since version 2. Clients that act as root get no capabilities, so permission bits bind them. */
#define FLASHNET_EXPORT_UNPRIVILEGED	(1U << 2)
/* Since version 2. Serves only what every local user may reach and read. Excludes WRITE. */
#define FLASHNET_EXPORT_WORLD_READABLE	(1U << 3)
/* Since version 2. An export with a secret takes plain connections too. Needs a secret. */
#define FLASHNET_EXPORT_PLAINTEXT	(1U << 4)
/* Since version 2. See struct flashnet_audit_record. */
#define FLASHNET_EXPORT_AUDIT		(1U << 5)
/* Since version 2. Only listed: it requires TLS, which an older program must not overlook. */
#define FLASHNET_EXPORT_ENCRYPTED	(1U << 6)

/* A new setting takes a flag or a reserved field, so that older programs can see it is set. */
struct flashnet_export_config {
	__u32 flags;				/* FLASHNET_EXPORT_* */
	__u32 uid;				/* whom clients act as */
	__u32 gid;
	__u32 nr_allow;				/* 0 admits every address */
	struct flashnet_network allow[FLASHNET_MAX_ALLOW];
	char name[FLASHNET_MAX_NAME + 1];
	/* Where the identity and the secret came from. The kernel only stores and lists these. */
	char user[256];
	char key_file[FLASHNET_MAX_PATH + 1];
	/* Since version 2. 0 is no limit. */
	__u64 bytes_per_second;			/* at least FLASHNET_MIN_BYTE_LIMIT */
	__u64 requests_per_second;
	__u32 weight;				/* 0 for none, which counts as the default */
	__u32 nr_more_keys;			/* besides the first */
	__u64 reserved[5];
};

/* Since version 2. */
struct flashnet_key {
	__u32 secret_len;
	__u32 reserved;
	__u8 secret[FLASHNET_MAX_SECRET];
	char key_file[FLASHNET_MAX_PATH + 1];
};

/*
 * Exports the directory @dir_fd, or the file that has the name @file in it. Fails with
 * EMEDIUMTYPE (not on contigfs), EEXIST (the name is taken), ENXIO (not a regular file), EXDEV (a
 * mount point), EACCES (for that identity), EROFS, or ENOKEY (writable by anyone, but not public).
 *
 * Since version 2, the export is a path: the one that leads from the caller's root to @dir_fd at
 * the time of the call. It is looked up again for each request, and no symbolic link is followed.
 * That adds the errors ENAMETOOLONG and ESTALE (no path leads to @dir_fd). The ioctl returns
 * FLASHNET_STATE_PRIVATE in place of 0 if the new export is in that state.
 */
struct flashnet_register {
	struct flashnet_export_config config;
	__aligned_u64 groups;			/* points to @nr_groups of __u32 */
	__u32 nr_groups;
	__s32 dir_fd;
	__u32 secret_len;			/* 0 for none */
	__u32 reserved;
	__u8 secret[FLASHNET_MAX_SECRET];
	char file[FLASHNET_MAX_NAME + 1];
	/* Since version 2. */
	__aligned_u64 more_keys;		/* points to @config.nr_more_keys of flashnet_key */
};

#define FLASHNET_UPDATE_DRY_RUN		(1U << 0)	/* only check, and set @changed */
#define FLASHNET_UPDATE_KEEP_KEYS	(1U << 1)	/* the secrets and their key files */
#define FLASHNET_UPDATE_KEEP_USER	(1U << 2)	/* the ids, the groups and @config.user */
/* The export gets the path of @dir_fd and @file. Its files are revoked, as by unregistering. */
#define FLASHNET_UPDATE_MOVE		(1U << 3)

/*
 * Since version 2. Gives the export that is named in @settings all of those settings, or after an
 * error none. Returns once the connections that it no longer admits have ended; the others notice
 * nothing. A fatal signal ends only the wait. Fails with ENOENT, or as registering does.
 */
struct flashnet_update {
	__u32 flags;				/* FLASHNET_UPDATE_* */
	__u32 changed;				/* returned: 1 if anything differed */
	struct flashnet_register settings;
};

/* Since version 2. The keys of export n have the ids from n * FLASHNET_MAX_KEYS on. */
struct flashnet_key_info {
	__u64 id;
	__u8 name[FLASHNET_KEY_NAME_SIZE];	/* of the secret, as in flashnet_wire.h */
	char key_file[FLASHNET_MAX_PATH + 1];
};

/*
 * Since version 2. With an @fd of -1, starts flashnet-tlsd unless it runs, and fails if it cannot:
 * with ENOENT if it is not installed, or ENOPKG if the kernel lacks TLS. Otherwise @fd is one end
 * of a pair of SOCK_SEQPACKET sockets, and the caller has started flashnet-tlsd on the other.
 */
struct flashnet_tlsd {
	__s32 fd;
	__s32 pid;				/* of that process; 0 without an @fd */
};

/*
 * Returns once nothing more is read or written under the export's rkeys, and the export has let go
 * of its mount. A frozen pool's mount may stay busy until the thaw. A fatal signal ends the wait,
 * but the export is gone all the same.
 */
struct flashnet_unregister {
	char name[FLASHNET_MAX_NAME + 1];
	__u32 flags;
	__u32 reserved;
};

/*
 * @latency_ns is the sum of all latencies, and @latency their histogram. A request counts in the
 * first bucket n for which it took less than 1024 << n nanoseconds, or else in the last bucket.
 */
struct flashnet_traffic {
	__u64 requests;
	__u64 bytes;
	__u64 errors;
	__u64 latency_ns;
	__u64 latency[FLASHNET_LATENCY_BUCKETS];
};

#define FLASHNET_STATE_DIRECTORY	(1U << 0)
#define FLASHNET_STATE_SECRET		(1U << 1)
/* Since version 2. The path leads to nothing that could be served. */
#define FLASHNET_STATE_MISSING		(1U << 2)
/* Since version 2. The export is WORLD_READABLE, but some local user may not read its path. */
#define FLASHNET_STATE_PRIVATE		(1U << 3)

struct flashnet_export_info {
	__u64 id;
	__u32 state;				/* FLASHNET_STATE_* */
	__u32 handles;				/* files open now */
	__u64 syncs;
	__u64 control_requests;
	__u64 control_errors;
	struct flashnet_traffic read;
	struct flashnet_traffic write;
	struct flashnet_export_config config;
	char path[FLASHNET_MAX_PATH + 1];	/* as it was registered */
	__u32 mount_len;			/* length of the mount point in @path */
	__u32 reserved;
	/* Since version 2. */
	__u64 delays;				/* requests held back by a limit or a weight */
};

#define FLASHNET_CONNECTION_AUTHENTICATED	(1U << 0)
#define FLASHNET_CONNECTION_CRC			(1U << 1)
#define FLASHNET_CONNECTION_TLS			(1U << 2)	/* since version 2 */
#define FLASHNET_CONNECTION_GRANT		(1U << 3)	/* likewise */
#define FLASHNET_CONNECTION_RDMA		(1U << 4)	/* likewise: through an adapter */

struct flashnet_connection_info {
	__u64 id;
	struct flashnet_address local;
	struct flashnet_address remote;
	__u32 flags;				/* FLASHNET_CONNECTION_* */
	__u32 handles;
	__u32 cpu;
	__u32 read_depth;
	__u64 age_ms;
	__u64 reads;
	__u64 read_bytes;
	__u64 writes;
	__u64 write_bytes;
	__u64 control_requests;
	char last_export[FLASHNET_MAX_NAME + 1];	/* of its newest open file */
	/* Since version 2. */
	__u8 key_name[FLASHNET_KEY_NAME_SIZE];	/* of the first secret that it has proved */
};

#define FLASHNET_AUDIT_KEY		(1U << 0)	/* @key_name is set */
#define FLASHNET_AUDIT_GRANT		(1U << 1)	/* so is @grant_name */
#define FLASHNET_AUDIT_TLS		(1U << 2)
#define FLASHNET_AUDIT_WRITE		(1U << 3)	/* a change, or an open for writing */

/* @op of a READ or WRITE that was refused. */
#define FLASHNET_AUDIT_OP_READ		0x100
#define FLASHNET_AUDIT_OP_WRITE		0x101

/*
 * Since version 2. An export with FLASHNET_EXPORT_AUDIT gets a record for each request that opens
 * or changes something, or is refused. While there is such an export, so does each key that is
 * refused. Ids count up from 1. The node keeps the newest records, so a gap means that some are
 * lost.
 */
struct flashnet_audit_record {
	__u64 id;
	__u64 time_ns;				/* since 1970 */
	__u64 connection;			/* its id, or 0 if it had none yet */
	struct flashnet_address remote;
	__u8 key_name[FLASHNET_KEY_NAME_SIZE];
	__u8 grant_name[FLASHNET_KEY_NAME_SIZE];	/* the start of its last step's digest */
	__u32 flags;				/* FLASHNET_AUDIT_* */
	__u16 op;				/* enum flashnet_op */
	__u16 status;				/* enum flashnet_status */
	char export[FLASHNET_MAX_NAME + 1];	/* empty if a key was refused */
	char path[FLASHNET_MAX_PATH + 1];	/* within the export; a longer one is cut */
	char other_path[FLASHNET_MAX_PATH + 1];	/* of RENAME, LINK, PUBLISH and COPY */
};

enum flashnet_disconnect_by {
	FLASHNET_DISCONNECT_ID		= 1,
	FLASHNET_DISCONNECT_NETWORK	= 2,
	FLASHNET_DISCONNECT_ALL		= 3,
};

/* Returns once nothing more is read or written for those connections. */
struct flashnet_disconnect {
	__u64 id;
	struct flashnet_network network;
	__u32 by;				/* enum flashnet_disconnect_by */
	__u32 count;				/* returned: how many there were */
	__u32 reserved;
};

/* Since version 2. */
#define FLASHNET_MEMBER_GONE		(1U << 0)	/* it is not in the machine */
#define FLASHNET_MEMBER_OUT		(1U << 1)	/* the pool goes on without it */
#define FLASHNET_MEMBER_CATCHING_UP	(1U << 2)
#define FLASHNET_MEMBER_LEAVING		(1U << 3)	/* it is being removed or replaced */
#define FLASHNET_MEMBER_SLOW		(1U << 4)	/* reads avoid it */

/* A drive of a pool. */
struct flashnet_member_info {
	char name[32];
	__u64 size;
	__u64 written;
	__u64 checksum_errors;
	__u64 io_errors;
	__u32 segments;
	__u32 free_segments;
	__u32 state;				/* FLASHNET_MEMBER_* */
	__u32 padding;
	__u64 reserved[3];
};

/* Since version 2. What struct flashnet_member_info has no room for. */
struct flashnet_drive_info {
	char serial[40];			/* empty if unknown */
	__u32 number;				/* from 1 */
	__u32 padding;
	__u64 mended;				/* bad copies that were rewritten */
	__u64 read_latency_ns;			/* of late; 0 unless the pool has copies */
	__u64 reserved[4];
};

enum flashnet_pool_task {
	FLASHNET_TASK_NONE,
	FLASHNET_TASK_PLANNING,
	FLASHNET_TASK_COPYING,
	FLASHNET_TASK_EMPTYING,
};

#define FLASHNET_POOL_READ_ONLY		(1U << 0)
#define FLASHNET_POOL_FROZEN		(1U << 1)	/* since version 2, as are the rest */
#define FLASHNET_POOL_DEGRADED		(1U << 2)	/* a drive is out, or is catching up */
#define FLASHNET_POOL_PAUSED		(1U << 3)
#define FLASHNET_POOL_UPGRADED		(1U << 4)	/* release 1.0 cannot read it */

/* Sizes are in bytes. Counters start from zero at mount. */
struct flashnet_pool_info {
	__u64 id;
	__u32 major;				/* as in /proc/self/mountinfo */
	__u32 minor;
	__u8 uuid[16];
	char label[64];
	__u32 flags;				/* FLASHNET_POOL_* */
	__u32 error;				/* the errno that stopped the pool, or 0 */
	__u64 raw_size;
	__u64 size;
	__u64 used;
	__u64 available;
	__u64 inodes;
	__u64 segment_size;
	__u64 segments;
	__u64 free_segments;
	__u64 collected_segments;
	__u64 user_written;
	__u64 gc_written;
	__u64 metadata_written;
	__u64 commits;
	__u64 checkpoints;
	__u64 checksum_errors;
	__u64 io_errors;
	__u64 pinned_memory;
	__u32 nr_members;
	__u32 reserved;
	struct flashnet_member_info members[FLASHNET_MAX_MEMBERS];
	/* Since version 2. */
	struct flashnet_drive_info drives[FLASHNET_MAX_MEMBERS];	/* parallel to @members */
	__u32 copies;				/* that the pool is to keep */
	__u32 fewest_copies;			/* that any block has on drives that work */
	__u64 mended;
	__u32 task;				/* enum flashnet_pool_task */
	__u32 padding;
	__u64 task_done;
	__u64 task_size;
	char obstacle[256];			/* why the task cannot go on for now, or empty */
};

#define FLASHNET_IOC_TYPE	0xfb

#define FLASHNET_IOC_NODE	_IOR(FLASHNET_IOC_TYPE, 0x00, struct flashnet_node_info)
#define FLASHNET_IOC_LISTEN	_IOWR(FLASHNET_IOC_TYPE, 0x01, struct flashnet_listen)
#define FLASHNET_IOC_UNLISTEN	_IOW(FLASHNET_IOC_TYPE, 0x02, struct flashnet_listen)
#define FLASHNET_IOC_REGISTER	_IOW(FLASHNET_IOC_TYPE, 0x03, struct flashnet_register)
#define FLASHNET_IOC_UNREGISTER	_IOW(FLASHNET_IOC_TYPE, 0x04, struct flashnet_unregister)
#define FLASHNET_IOC_DISCONNECT	_IOWR(FLASHNET_IOC_TYPE, 0x05, struct flashnet_disconnect)
#define FLASHNET_IOC_LISTENER	_IOWR(FLASHNET_IOC_TYPE, 0x06, struct flashnet_listener_info)
#define FLASHNET_IOC_EXPORT	_IOWR(FLASHNET_IOC_TYPE, 0x07, struct flashnet_export_info)
#define FLASHNET_IOC_CONNECTION	_IOWR(FLASHNET_IOC_TYPE, 0x08, struct flashnet_connection_info)
#define FLASHNET_IOC_POOL	_IOWR(FLASHNET_IOC_TYPE, 0x09, struct flashnet_pool_info)
#define FLASHNET_IOC_UPDATE	_IOWR(FLASHNET_IOC_TYPE, 0x0a, struct flashnet_update)
#define FLASHNET_IOC_KEY	_IOWR(FLASHNET_IOC_TYPE, 0x0b, struct flashnet_key_info)
#define FLASHNET_IOC_TLSD	_IOW(FLASHNET_IOC_TYPE, 0x0c, struct flashnet_tlsd)
#define FLASHNET_IOC_AUDIT	_IOWR(FLASHNET_IOC_TYPE, 0x0d, struct flashnet_audit_record)

#endif /* FLASHNET_IOCTL_H */
