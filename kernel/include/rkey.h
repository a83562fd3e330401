/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An rkey is the number by which a peer names a region, together with the bounds
 * and rights that come with it. Exports and the verbs device create rkeys. A
 * transport looks one up for each request, checks the request against it, and
 * counts the traffic. All transports share one table.
 */
#ifndef FLASHNET_RKEY_H
#define FLASHNET_RKEY_H

#include "platform.h"

struct region;
struct share;

/*
 * Issued numbers are even. With this bit set, a number is the region's sync rkey:
 * a READ or WRITE under it also makes the region durable.
 */
#define RKEY_SYNC_BIT		1U

#define RKEY_LOCAL_READ		BIT(0)	/* source of a SEND or WRITE */
#define RKEY_LOCAL_WRITE	BIT(1)	/* sink of a receive or READ */
#define RKEY_REMOTE_READ	BIT(2)
#define RKEY_REMOTE_WRITE	BIT(3)
/* For a file's rkey. */
#define RKEY_WRITES_GROW	BIT(4)	/* a WRITE past the end grows the file */
#define RKEY_READS_TELL_END	BIT(5)	/* a READ past the end tells the peer the file's size */

#define RKEY_LATENCY_BUCKETS	24

/**
 * struct rkey_traffic - what peers did under some rkeys, in one direction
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
 * struct rkey_attr - what an rkey opens
 * @domain: any address, which is only compared. The rkey works on the connections
 *	that have the same one: a PD's address, or one that is unique to a connection.
 * @region: stays the caller's, and must outlive the rkey
 * @base: the address by which peers and SGEs name the rkey's first byte
 * @length: bytes; S64_MAX for a file that may grow
 * @start: the region's position of that first byte
 * @access: the flags above
 * @stats: counters to add to, or NULL; rkeys may share them
 * @share: paces the peers' READs and WRITEs (share.h), or NULL; must outlive the rkey
 */
struct rkey_attr {
	const void *domain;
	struct region *region;
	u64 base;
	u64 length;
	u64 start;
	unsigned int access;
	struct rkey_stats __percpu *stats;
	struct share *share;
};

/* Only @revoked ever changes. */
struct rkey {
	struct rkey_attr attr;
	u64 serial;		/* unlike @number, never used twice */
	u32 number;
	bool revoked;
};

/* Issues a random, even, non-zero number. Returns an ERR_PTR on failure. */
struct rkey *rkey_create(const struct rkey_attr *attr);
u32 rkey_number(const struct rkey *rkey);

/*
 * Makes the rkey invalid, without waiting: what no region has been given yet fails. To
 * destroy many rkeys, revoke them all first, so that their requests end at the same time.
 * It may be repeated, and does not sleep. The caller keeps it from racing with
 * rkey_destroy().
 */
void rkey_revoke(struct rkey *rkey);

/*
 * Revokes the rkey, waits until the region is no longer used through it, and
 * frees it. This waits for storage, but never for a peer.
 */
void rkey_destroy(struct rkey *rkey);

/*
 * The rest is for transports. rkey_find() returns a held rkey, or NULL. A held rkey
 * keeps rkey_destroy() waiting, so never hold one while waiting for a peer.
 */
struct rkey *rkey_find(u32 number);
void rkey_hold(struct rkey *rkey);
void rkey_release(struct rkey *rkey);

/* The region's position for @addr, which is within the rkey's bounds. */
static inline u64 rkey_pos(const struct rkey *rkey, u64 addr)
{
	return rkey->attr.start + (addr - rkey->attr.base);
}

/* Counts a part of a request. The request and its latency count with the @last part. */
void rkey_count(struct rkey *rkey, bool write, u32 bytes, bool last, u64 latency_ns);
void rkey_count_error(struct rkey *rkey, bool write);
void rkey_count_sync(struct rkey *rkey);

#endif /* FLASHNET_RKEY_H */
