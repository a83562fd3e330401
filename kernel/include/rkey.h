/* SPDX-License-Identifier: GPL-2.0-only */
/* An rkey is the number by which a peer names a region, and the rights that come with it. */
#ifndef FLASHNET_RKEY_H
#define FLASHNET_RKEY_H

#include "platform.h"

struct region;

int rkeys_init(void);
void rkeys_exit(void);

/* Issued STags are even. With this bit set, one is the region's sync key. */
#define RKEY_SYNC_BIT		1U

#define RKEY_LOCAL_READ	BIT(0)	/* source of a SEND or WRITE */
#define RKEY_LOCAL_WRITE	BIT(1)	/* sink of a receive or READ */
#define RKEY_REMOTE_READ	BIT(2)
#define RKEY_REMOTE_WRITE	BIT(3)
/* For a file's key. */
#define RKEY_WRITES_GROW	BIT(4)	/* a WRITE past the end grows it */
#define RKEY_READS_TELL_END	BIT(5)	/* see short_read() in &struct iwarp_conn_ops */

#define RKEY_LATENCY_BUCKETS	24

/**
 * struct rkey_traffic - what peers did under some keys, in one direction
 * @requests: READs answered, or WRITEs placed
 * @bytes: their payload
 * @errors: requests that the region failed
 * @latency_ns: the sum of the times from a request's arrival until its last
 *	byte was fetched or placed
 * @latency: those times; bucket n counts the ones below 1024 << n nanoseconds
 *	that fit no earlier bucket, and the last one takes all the rest
 */
struct rkey_traffic {
	u64 requests;
	u64 bytes;
	u64 errors;
	u64 latency_ns;
	u64 latency[RKEY_LATENCY_BUCKETS];
};

struct rkey_stats {
	struct rkey_traffic read;
	struct rkey_traffic write;
	u64 syncs;
};

/**
 * struct rkey_attr - what a key opens
 * @domain: any address, never followed. The key works on the connections that
 *	name the same one: a PD's address, or one that is unique to a connection.
 * @region: stays the caller's, and must outlive the key
 * @base: the address by which peers and SGEs name the key's first byte
 * @length: bytes; S64_MAX for a file that may grow
 * @start: the region's position of that first byte
 * @access: the flags above
 * @stats: counters to add to, or NULL; keys may share them
 */
struct rkey_attr {
	const void *domain;
	struct region *region;
	u64 base;
	u64 length;
	u64 start;
	unsigned int access;
	struct rkey_stats __percpu *stats;
};

/* Issues a random, even, non-zero STag. Returns an ERR_PTR on failure. */
struct rkey *rkey_create(const struct rkey_attr *attr);
u32 rkey_number(const struct rkey *key);

/*
 * Makes the STag invalid, without waiting: requests under way get Terminate at
 * their next block. Optional, and idempotent; for revoking many keys at once.
 * Does not sleep. The caller keeps it from racing with rkey_destroy().
 */
void rkey_revoke(struct rkey *key);

/*
 * Revokes the key, waits until the region is no longer used through it, and
 * frees it. This waits for storage, but never for a peer.
 */
void rkey_destroy(struct rkey *key);

/* The part of a key that streams read. Only @revoked ever changes. */
struct rkey {
	struct rkey_attr attr;
	u64 serial;		/* unlike an STag, never used twice */
	u32 stag;
	bool revoked;
};

/* A held key keeps rkey_destroy() waiting, so never hold one while waiting for a peer. */
struct rkey *rkey_find(u32 stag);
void rkey_hold(struct rkey *key);
void rkey_release(struct rkey *key);

void rkey_count(struct rkey *key, bool write, u32 bytes, bool last, u64 latency_ns);
void rkey_count_error(struct rkey *key, bool write);
void rkey_count_sync(struct rkey *key);

#endif /* FLASHNET_RKEY_H */
