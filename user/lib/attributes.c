// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Converts a file's attributes between the caller's structures and the control channel's. */
#include "name_op.h"

#define SETTABLE_MODE	0777U
#define KNOWN_FIELDS	(FLASHNET_SET_MODE | FLASHNET_SET_MTIME)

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
	};
}

void stat_answered(struct operation *operation)
{
	struct name_op *op = name_op_of(operation);

	if (!operation->result)
		stat_from_attr(op->output, &op->call.reply.file.attr);
}

int request_set_mtime(struct control_request *request, const struct flashnet_time *mtime)
{
	if (mtime->reserved)
		return fail(-EINVAL, "a time has its reserved field set");
	if (mtime->nsec >= 1000000000)
		return fail(-EINVAL, "bad time: %u nanoseconds", mtime->nsec);
	request->mtime_sec = mtime->sec;
	request->mtime_nsec = mtime->nsec;
	return 0;
}

/* Makes a zeroed @request a SETATTR. */
int request_set_attributes(struct control_request *request,
			   const struct flashnet_attributes *attributes)
{
	if ((attributes->set & ~KNOWN_FIELDS) ||
	    memchr_inv(attributes->reserved, 0, sizeof(attributes->reserved)))
		return fail(-EINVAL, "attributes have unknown or reserved fields set");
	request->op = FLASHNET_OP_SETATTR;

	if (attributes->set & FLASHNET_SET_MODE) {
		if (attributes->mode & ~SETTABLE_MODE)
			return fail(-EINVAL, "bad mode %#o: only the bits %#o can be set",
				    attributes->mode, SETTABLE_MODE);
		request->flags |= FLASHNET_SETATTR_MODE;
		request->mode = attributes->mode;
	}
	if (!(attributes->set & FLASHNET_SET_MTIME))
		return 0;
	request->flags |= FLASHNET_SETATTR_MTIME;
	return request_set_mtime(request, &attributes->mtime);
}
