// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Converts a file's attributes between the caller's structures and the control channel's. */
#include "name_op.h"

#define SETTABLE_MODE	0777U
#define WHOLE_MODE	07777U
#define KNOWN_FIELDS	(FLASHNET_SET_MODE | FLASHNET_SET_MTIME | FLASHNET_SET_ATIME | \
			 FLASHNET_SET_WHOLE_MODE | FLASHNET_SET_GROUP)

static_assert(sizeof(struct flashnet_stat) == 136, "callers allocate it");

static enum flashnet_kind kind_of(unsigned int type)
{
	switch (type) {
	case FLASHNET_TYPE_FILE:
		return FLASHNET_FILE;
	case FLASHNET_TYPE_DIRECTORY:
		return FLASHNET_DIRECTORY;
	case FLASHNET_TYPE_SYMLINK:
		return FLASHNET_SYMLINK;
	default:
		return FLASHNET_SPECIAL;
	}
}

void stat_from_attr(struct flashnet_stat *stat, const struct control_attr *attr)
{
	const struct control_details *details = &attr->details;

	*stat = (struct flashnet_stat){
		.kind = kind_of(attr->type),
		.mode = attr->mode,
		.size = attr->size,
		.allocated = attr->allocated,
		.volume = attr->id.volume,
		.inode = attr->id.inode,
		.generation = attr->id.generation,
		.change = attr->change,
		.mtime_sec = attr->mtime_sec,
		.mtime_nsec = attr->mtime_nsec,
		.flags = attr->flags & FLASHNET_ATTR_WRITABLE ? FLASHNET_STAT_WRITABLE : 0,
		.uid = details->uid,
		.gid = details->gid,
		.links = details->links,
		.format = details->format,
		.atime = { details->atime_sec, details->atime_nsec },
		.ctime = { details->ctime_sec, details->ctime_nsec },
	};
	if (details->format)
		stat->flags |= FLASHNET_STAT_DETAILS;
	if (details->facts & FLASHNET_DETAIL_OWN_USER)
		stat->flags |= FLASHNET_STAT_OWN;
}

void stat_answered(struct operation *operation)
{
	struct name_op *op = name_op_of(operation);

	if (!operation->result)
		stat_from_attr(op->output, &op->call.reply.file.attr);
}

static int take_time(const struct flashnet_time *time, s64 *sec, u32 *nsec)
{
	if (time->reserved)
		return fail(-EINVAL, "a time has its reserved field set");
	if (time->nsec >= 1000000000)
		return fail(-EINVAL, "bad time: %u nanoseconds", time->nsec);
	*sec = time->sec;
	*nsec = time->nsec;
	return 0;
}

int request_set_mtime(struct control_request *request, const struct flashnet_time *mtime)
{
	return take_time(mtime, &request->mtime_sec, &request->mtime_nsec);
}

static int request_set_mode(struct control_request *request,
			    const struct flashnet_attributes *attributes)
{
	bool whole = attributes->set & FLASHNET_SET_WHOLE_MODE;
	unsigned int settable = whole ? WHOLE_MODE : SETTABLE_MODE;

	if (!whole && !(attributes->set & FLASHNET_SET_MODE))
		return 0;
	if ((attributes->set & FLASHNET_SET_MODE) &&
	    (attributes->set & (FLASHNET_SET_WHOLE_MODE | FLASHNET_SET_GROUP)))
		return fail(-EINVAL, "use FLASHNET_SET_WHOLE_MODE in place of FLASHNET_SET_MODE");
	if (attributes->mode & ~settable)
		return fail(-EINVAL, "bad mode %#o: only the bits %#o can be set", attributes->mode,
			    settable);
	request->flags |= whole ? FLASHNET_SETATTR_WHOLE_MODE : FLASHNET_SETATTR_MODE;
	request->mode = attributes->mode;
	return 0;
}

/* Makes a zeroed @request a SETATTR. */
int request_set_attributes(struct control_request *request,
			   const struct flashnet_attributes *attributes)
{
	int err;

	if ((attributes->set & ~KNOWN_FIELDS) ||
	    memchr_inv(attributes->reserved, 0, sizeof(attributes->reserved)))
		return fail(-EINVAL, "attributes have unknown or reserved fields set");
	request->op = FLASHNET_OP_SETATTR;

	err = request_set_mode(request, attributes);
	if (!err && (attributes->set & FLASHNET_SET_MTIME)) {
		request->flags |= FLASHNET_SETATTR_MTIME;
		err = request_set_mtime(request, &attributes->mtime);
	}
	if (!err && (attributes->set & FLASHNET_SET_ATIME)) {
		request->flags |= FLASHNET_SETATTR_ATIME;
		err = take_time(&attributes->atime, &request->atime_sec, &request->atime_nsec);
	}
	if (err || !(attributes->set & FLASHNET_SET_GROUP))
		return err;
	request->flags |= FLASHNET_SETATTR_GROUP;
	request->gid = (u32)attributes->gid;
	return attributes->gid < U32_MAX ? 0 : fail(-EINVAL, "bad group number");
}
