// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Translates statuses. The wire has its own, since errno values differ between systems. */
#include "control.h"

static const struct {
	int error;
	bool specific;	/* a special case of its errno, which maps to another status */
	const char *text;
} statuses[] = {
	[FLASHNET_OK]			= { 0, false, "success" },
	[FLASHNET_ERR_MALFORMED]	= { EPROTO, false, "malformed message" },
	[FLASHNET_ERR_VERSION]		= { EPROTONOSUPPORT, false,
					    "the node does not speak this protocol version" },
	[FLASHNET_ERR_UNSUPPORTED]	= { EOPNOTSUPP, false,
					    "the node does not support this operation" },
	[FLASHNET_ERR_CONNECTIONS]	= { EUSERS, false, "the node has too many connections" },
	[FLASHNET_ERR_HANDLES]		= { EMFILE, false, "too many open files" },
	[FLASHNET_ERR_BAD_SECRET]	= { EKEYREJECTED, false,
					    "the key fits no export open to this address" },
	[FLASHNET_ERR_NO_EXPORT]	= { ENOENT, true,
					    "no such export (or it needs another address or key)" },
	[FLASHNET_ERR_READ_ONLY]	= { EROFS, false, "the export is read-only" },
	[FLASHNET_ERR_BAD_HANDLE]	= { EBADF, false, "the file is not open for this" },
	[FLASHNET_ERR_STALE]		= { ESTALE, false,
					    "the file was replaced, removed or unregistered" },
	[FLASHNET_ERR_NOT_FOUND]	= { ENOENT, false, "no such file or directory" },
	[FLASHNET_ERR_EXISTS]		= { EEXIST, false, "the name already exists" },
	[FLASHNET_ERR_ACCESS]		= { EACCES, false, "permission denied" },
	[FLASHNET_ERR_NOT_PERMITTED]	= { EPERM, false, "operation not permitted" },
	[FLASHNET_ERR_NOT_DIRECTORY]	= { ENOTDIR, false, "not a directory" },
	[FLASHNET_ERR_IS_DIRECTORY]	= { EISDIR, false, "is a directory" },
	[FLASHNET_ERR_NOT_EMPTY]	= { ENOTEMPTY, false, "the directory is not empty" },
	[FLASHNET_ERR_NOT_REGULAR]	= { ENXIO, false, "not a regular file" },
	[FLASHNET_ERR_SYMLINK]		= { ELOOP, false, "symbolic links are not followed" },
	[FLASHNET_ERR_OUTSIDE]		= { EXDEV, false, "the path leads out of the export" },
	[FLASHNET_ERR_NAME_TOO_LONG]	= { ENAMETOOLONG, false, "the name is too long" },
	[FLASHNET_ERR_INVALID]		= { EINVAL, false, "invalid argument" },
	[FLASHNET_ERR_NO_SPACE]		= { ENOSPC, false, "no space left on the pool" },
	[FLASHNET_ERR_TOO_BIG]		= { EFBIG, false,
					    "past the end of the file, or too large a size" },
	[FLASHNET_ERR_BUSY]		= { EBUSY, false, "the file is busy" },
	[FLASHNET_ERR_NO_MEMORY]	= { ENOMEM, false, "the node is out of memory" },
	[FLASHNET_ERR_IO]		= { EIO, false, "input/output error on the node" },
	[FLASHNET_ERR_DAMAGED]		= { EUCLEAN, false, "the pool is damaged" },
	[FLASHNET_ERR_LOST_WRITES]	= { EIO, true,
					    "the node may have lost writes that were not synced" },
	[FLASHNET_ERR_NO_CONNECTION]	= { ENOTCONN, false, "the node knows no such connection" },
	[FLASHNET_ERR_NO_XATTR]		= { ENODATA, false, "no such extended attribute" },
	[FLASHNET_ERR_LOCKED]		= { EAGAIN, true, "another owner holds a lock" },
	[FLASHNET_ERR_NO_LOCKS]		= { ENOLCK, false, "too many locks" },
	[FLASHNET_ERR_NEEDS_TLS]	= { EKEYREJECTED, true,
					    "the export takes only encrypted connections" },
	[FLASHNET_ERR_EXPIRED]		= { EKEYEXPIRED, false, "the grant has expired" },
	[FLASHNET_ERR_NOT_GRANTED]	= { EACCES, true, "the grant does not allow this" },
	[FLASHNET_ERR_TRANSPORT]	= { EPROTONOSUPPORT, true,
					    "that port of the node is for another transport" },
};

static unsigned int known_status(unsigned int status)
{
	return status < ARRAY_SIZE(statuses) ? status : FLASHNET_ERR_IO;
}

int control_status_to_errno(unsigned int status)
{
	return -statuses[known_status(status)].error;
}

const char *control_status_text(unsigned int status)
{
	return statuses[known_status(status)].text;
}

enum flashnet_status control_errno_to_status(int err)
{
	switch (err) {
	case -EDQUOT:
		return FLASHNET_ERR_NO_SPACE;
	case -E2BIG:
	case -ERANGE:
		return FLASHNET_ERR_TOO_BIG;
	case -ENFILE:
		return FLASHNET_ERR_HANDLES;
	case -ETXTBSY:
	case -EAGAIN:
		return FLASHNET_ERR_BUSY;
	case -EMLINK:
		return FLASHNET_ERR_NOT_PERMITTED;
	default:
		break;
	}
	for (unsigned int status = 0; status < ARRAY_SIZE(statuses); status++)
		if (err == -statuses[status].error && !statuses[status].specific)
			return status;
	return FLASHNET_ERR_IO;
}
