// SPDX-License-Identifier: GPL-2.0-only
/*
 * The one place where rkeys, bounds and rights are checked. A request remembers only the
 * STag from the wire, and comes here again each time that it touches a region. So a
 * request that waits holds no rkey, and a revocation stops all of it that no region has yet.
 */
#include "internal.h"

#define REMOTE_RIGHTS	(RKEY_REMOTE_READ | RKEY_REMOTE_WRITE)

static struct rkey *find_rkey(struct iwarp_stream *stream, u32 stag)
{
	struct rkey *rkey = stream->recent_rkey;

	if (unlikely(!rkey || rkey->number != stag)) {
		iwarp_access_end(stream);
		rkey = rkey_find(stag);
		stream->recent_rkey = rkey;
	}
	return rkey && !READ_ONCE(rkey->revoked) ? rkey : NULL;
}

void iwarp_access_end(struct iwarp_stream *stream)
{
	if (stream->recent_rkey)
		rkey_release(stream->recent_rkey);
	stream->recent_rkey = NULL;
	stream->last_access.rights = 0;
}

/* DDP checks a WRITE and RDMAP a READ, and each has its own codes. */
static struct rkey *deny(struct iwarp_fault *fault, unsigned int right, int error,
			 u16 read_code, u16 write_code)
{
	fault->error = error;
	if (right & REMOTE_RIGHTS)
		fault->code = right == RKEY_REMOTE_READ ? read_code : write_code;
	else
		fault->code = IWARP_TERM_LOCAL;
	return NULL;
}

static bool connection_allows(const struct iwarp_stream *stream, unsigned int right)
{
	return !stream->ops->allows || !(right & REMOTE_RIGHTS) ||
	       stream->ops->allows(stream->context, right);
}

/* For iwarp_access(), when the last access does not cover this one. */
struct rkey *iwarp_access_anew(struct iwarp_stream *stream, u32 stag, u64 addr, u32 len,
			       unsigned int right, struct iwarp_fault *fault)
{
	bool sync = (right & REMOTE_RIGHTS) && (stag & RKEY_SYNC_BIT);
	struct rkey *rkey = find_rkey(stream, sync ? stag & ~RKEY_SYNC_BIT : stag);
	u64 end;

	if (unlikely(!rkey))
		return deny(fault, right, -ENOKEY, IWARP_TERM_RDMAP_STAG, IWARP_TERM_TAGGED_STAG);
	if (unlikely(rkey->attr.domain != stream->domain))
		return deny(fault, right, -ENOKEY, IWARP_TERM_RDMAP_FOREIGN_STAG,
			    IWARP_TERM_TAGGED_FOREIGN_STAG);
	if (unlikely(!(rkey->attr.access & right) || !connection_allows(stream, right)))
		return deny(fault, right, -EACCES, IWARP_TERM_RDMAP_ACCESS,
			    IWARP_TERM_RDMAP_ACCESS);
	if (unlikely(check_add_overflow(addr, (u64)len, &end)))
		return deny(fault, right, -ERANGE, IWARP_TERM_RDMAP_WRAP, IWARP_TERM_TAGGED_WRAP);
	if (unlikely(addr < rkey->attr.base || end - rkey->attr.base > rkey->attr.length))
		return deny(fault, right, -ERANGE, IWARP_TERM_RDMAP_BOUNDS,
			    IWARP_TERM_TAGGED_BOUNDS);
	if (unlikely(sync && !rkey->attr.region->ops->sync))
		return deny(fault, right, -EOPNOTSUPP, IWARP_TERM_RDMAP_ACCESS,
			    IWARP_TERM_RDMAP_ACCESS);

	/* If the end wraps around, the quick check always fails, which is safe. */
	stream->last_access = (struct iwarp_last_access) {
		.stag = stag,
		.rights = right,
		.start = rkey->attr.base,
		.end = rkey->attr.base + rkey->attr.length,
	};
	return rkey;
}

/* Checks where a work request's payload lies, and sets its length. */
enum iwarp_status iwarp_work_check(struct iwarp_stream *stream, struct iwarp_work *work,
				   unsigned int right)
{
	struct iwarp_fault fault;
	u64 length = 0;

	if (work->flags & IWARP_WORK_INLINE) {
		if (right != RKEY_LOCAL_READ || (work->flags & IWARP_WORK_BUFFER))
			return IWARP_LOCAL_OPERATION;
		return work->length > IWARP_MAX_INLINE ? IWARP_LOCAL_LENGTH : IWARP_SUCCESS;
	}
	if (work->flags & IWARP_WORK_BUFFER)
		return work->opcode == IWARP_OP_READ ? IWARP_LOCAL_OPERATION : IWARP_SUCCESS;
	if (work->nr_sge > IWARP_MAX_SGE)
		return IWARP_LOCAL_OPERATION;

	for (unsigned int i = 0; i < work->nr_sge; i++) {
		const struct iwarp_sge *sge = &work->sge[i];

		if (sge->length &&
		    !iwarp_access(stream, sge->stag, sge->addr, sge->length, right, &fault))
			return IWARP_LOCAL_PROTECTION;
		length += sge->length;
	}
	if (length > U32_MAX)
		return IWARP_LOCAL_LENGTH;
	work->length = length;
	return IWARP_SUCCESS;
}

/* What remains of the SGE that holds byte @offset, which is below the checked length. */
struct iwarp_sge iwarp_work_locate(const struct iwarp_work *work, u32 offset)
{
	const struct iwarp_sge *sge = work->sge;

	while (offset >= sge->length) {
		offset -= sge->length;
		sge++;
	}
	return (struct iwarp_sge) {
		.addr = sge->addr + offset,
		.length = sge->length - offset,
		.stag = sge->stag,
	};
}
