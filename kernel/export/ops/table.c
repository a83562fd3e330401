// SPDX-License-Identifier: GPL-2.0-only
/* The table of control operations. ops.h explains the traits. */
#include "ops.h"

#define ON_FILE		(TAKES_PATH | OR_FILE | CHECKS_TARGET)

static const struct export_operation operations[] = {
	[FLASHNET_OP_AUTH]	= { export_op_auth, 0 },
	[FLASHNET_OP_LIST]	= { export_op_list, TAKES_PATH | CHECKS_TARGET | MAY_LACK_EXPORT },
	[FLASHNET_OP_STAT]	= { export_op_stat, ON_FILE | MAY_LACK_EXPORT | SEES_ABOVE },
	[FLASHNET_OP_OPEN]	= { export_op_open, TAKES_PATH | CHECKS_TARGET | OPENS },
	[FLASHNET_OP_CREATE]	= { export_op_create, TAKES_PATH | OPENS | CHANGES },
	[FLASHNET_OP_REOPEN]	= { export_op_reopen, TAKES_PATH | MAY_LACK_ROOT | OPENS |
						      SEES_ABOVE },
	[FLASHNET_OP_MKDIR]	= { export_op_mkdir, TAKES_PATH | CHANGES | SEES_ABOVE },
	[FLASHNET_OP_RESIZE]	= { export_op_resize, TAKES_HANDLE | CHANGES },
	[FLASHNET_OP_RENAME]	= { export_op_rename, TAKES_PATH | TAKES_NEW_PATH | CHANGES },
	[FLASHNET_OP_REMOVE]	= { export_op_remove, TAKES_PATH | CHANGES },
	[FLASHNET_OP_SYNC]	= { export_op_sync, TAKES_HANDLE | SYNCS_HANDLE },
	[FLASHNET_OP_CLOSE]	= { export_op_close, TAKES_HANDLE | CLOSES },
	[FLASHNET_OP_EXTENTS]	= { export_op_extents, TAKES_HANDLE },
	[FLASHNET_OP_PUBLISH]	= { export_op_publish, TAKES_HANDLE | TAKES_PATH | CHANGES |
						       SYNCS_HANDLE },
	[FLASHNET_OP_RECOVER]	= { export_op_recover, 0 },
	[FLASHNET_OP_PUNCH]	= { export_op_punch, TAKES_HANDLE | CHANGES | KEEPS_TO_RANGE },
	[FLASHNET_OP_SETATTR]	= { export_op_setattr, ON_FILE | CHANGES | ANY_HANDLE },
	[FLASHNET_OP_LINGER]	= { export_op_linger, 0 },
	[FLASHNET_OP_MKNODE]	= { export_op_mknode, TAKES_PATH | CHANGES },
	[FLASHNET_OP_LINK]	= { export_op_link, TAKES_PATH | TAKES_NEW_PATH | TAKES_NEW_FIRST |
						    CHECKS_TARGET | CHANGES },
	[FLASHNET_OP_READLINK]	= { export_op_readlink, TAKES_PATH | CHECKS_TARGET },
	[FLASHNET_OP_GETXATTR]	= { export_op_getxattr, ON_FILE },
	[FLASHNET_OP_SETXATTR]	= { export_op_setxattr, ON_FILE | TAKES_DATA | CHANGES |
							ANY_HANDLE },
	[FLASHNET_OP_STAGE]	= { export_op_stage, 0 },
	[FLASHNET_OP_STATFS]	= { export_op_statfs, ON_FILE | SEES_ABOVE },
	[FLASHNET_OP_LOCK]	= { export_op_lock, TAKES_HANDLE },
	[FLASHNET_OP_ALLOCATE]	= { export_op_allocate, TAKES_HANDLE | CHANGES | KEEPS_TO_RANGE },
	[FLASHNET_OP_APPEND]	= { export_op_append, TAKES_HANDLE | TAKES_DATA | CHANGES },
	[FLASHNET_OP_COMMIT]	= { export_op_commit, TAKES_PATH | CHANGES | KEEPS_TO_RANGE |
						      SEES_ABOVE },
	[FLASHNET_OP_CHECKSUM]	= { export_op_checksum, TAKES_HANDLE },
	[FLASHNET_OP_COPY]	= { export_op_copy, TAKES_HANDLE | CHANGES | KEEPS_TO_RANGE },
};

/* Returns NULL for an unknown operation. */
const struct export_operation *export_find_operation(u16 op)
{
	return op < ARRAY_SIZE(operations) && operations[op].run ? &operations[op] : NULL;
}
