// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of the operations' messages. */
#include "forms.h"

const struct layout control_empty_layout;

LAYOUT(auth, auth, FIELD(auth, request, nonce), FIELD(auth, request, proof));
LAYOUT(cursor, cursor, FIELD(cursor, request, cursor));
LAYOUT(create, create, FIELD(create, request, size), FIELD(create, request, mode));
LAYOUT(reopen, id, WHOLE(request, id, control_id_layout));
LAYOUT(long_reopen, long_reopen, NESTED(long_reopen, request, id, control_id_layout),
	FIELD(long_reopen, request, serial), FIELD(long_reopen, request, old_handle));
LAYOUT(mkdir, mkdir, FIELD(mkdir, request, mode));
LAYOUT(mknode, mknode, FIELD(mknode, request, mode));
LAYOUT(resize, resize, FIELD(resize, request, size));
LAYOUT(publish, publish, FIELD(publish, request, verifier), FIELD(publish, request, mtime_sec),
	FIELD(publish, request, mtime_nsec), FIELD(publish, request, directory));
LAYOUT(recover, recover, FIELD(recover, request, serial));
LAYOUT(range, extent, FIELD(extent, request, offset), FIELD(extent, request, length));
LAYOUT(rename, rename, FIELD(rename, request, directory));
LAYOUT(setattr, setattr, FIELD(setattr, request, mtime_sec), FIELD(setattr, request, mtime_nsec),
	FIELD(setattr, request, mode));
LAYOUT(long_setattr, long_setattr, FIELD(long_setattr, request, mtime_sec),
	FIELD(long_setattr, request, mtime_nsec), FIELD(long_setattr, request, mode),
	FIELD(long_setattr, request, atime_sec), FIELD(long_setattr, request, atime_nsec),
	FIELD(long_setattr, request, gid), FIELD(long_setattr, request, size));
LAYOUT(linger, linger, FIELD(linger, request, linger_ms));
LAYOUT(lock, lock, FIELD(lock, lock, first), FIELD(lock, lock, last), FIELD(lock, lock, type));
LAYOUT(locking, lock, WHOLE(request, lock, lock_layout));
LAYOUT(sum, sum, FIELD(sum, request, offset), FIELD(sum, request, length),
	FIELD(sum, request, checksum));
LAYOUT(copy, copy, FIELD(copy, request, offset), FIELD(copy, request, length),
	FIELD(copy, request, source_offset), FIELD(copy, request, source));

LAYOUT(outcome, outcome, FIELD(outcome, outcome, failed), FIELD(outcome, outcome, status),
	FIELD(outcome, outcome, rkey), FIELD(outcome, outcome, offset),
	FIELD(outcome, outcome, read_msn), FIELD(outcome, outcome, executed),
	FIELD(outcome, outcome, results));
LAYOUT(space, space, FIELD(space, space, bytes), FIELD(space, space, free_bytes),
	FIELD(space, space, files), FIELD(space, space, free_files));
LAYOUT(proof, proof, FIELD(proof, reply, proof));
LAYOUT(batch, batch, FIELD(batch, reply, cursor), FIELD(batch, reply, count));
LAYOUT(piece, piece, FIELD(piece, reply, total), FIELD(piece, reply, checksum));
LAYOUT(attr, attr, WHOLE(reply, file.attr, control_attr_layout));
LAYOUT(file, file, WHOLE(reply, file, control_file_layout));
LAYOUT(outcome_reply, outcome, WHOLE(reply, outcome, outcome_layout));
LAYOUT(linger_reply, linger, FIELD(linger, reply, linger_ms));
LAYOUT(space_reply, space, WHOLE(reply, space, space_layout));
LAYOUT(verifier, verifier, FIELD(verifier, file, verifier));
LAYOUT(committed, verifier, WHOLE(reply, file, verifier_layout));
LAYOUT(summed, summed, FIELD(summed, reply, length), FIELD(summed, reply, checksum));

#define DETAILS(wire)	RENAMED(wire, details, reply, file.attr.details, control_details_layout)

LAYOUT(long_attr, long_attr, WHOLE(reply, file.attr, control_attr_layout), DETAILS(long_attr));
LAYOUT(long_file, long_file, WHOLE(reply, file, control_file_layout), DETAILS(long_file));
LAYOUT(locked, locked, WHOLE(reply, file.attr, control_attr_layout), DETAILS(locked),
	NESTED(locked, reply, lock, lock_layout));
LAYOUT(copied, copied, WHOLE(reply, file, control_file_layout), DETAILS(copied),
	FIELD(copied, reply, length));

#define EMPTY		(&control_empty_layout)
#define OPEN_FLAGS	(FLASHNET_OPEN_WRITE | FLASHNET_OPEN_DIRECTORY)
#define CREATE_FLAGS	(FLASHNET_CREATE_EXCLUSIVE | FLASHNET_CREATE_TRUNCATE | \
			 FLASHNET_CREATE_TEMPORARY | FLASHNET_CREATE_RESERVE)
#define PUBLISH_FLAGS	(FLASHNET_PUBLISH_NOREPLACE | FLASHNET_PUBLISH_MTIME | \
			 FLASHNET_PUBLISH_KEEP_MODE)
#define SETXATTR_FLAGS	(FLASHNET_SETXATTR_CREATE | FLASHNET_SETXATTR_REPLACE | \
			 FLASHNET_SETXATTR_REMOVE)
#define LONG_SETATTR_FLAGS \
	(FLASHNET_SETATTR_ATIME | FLASHNET_SETATTR_MTIME_NOW | FLASHNET_SETATTR_ATIME_NOW | \
	 FLASHNET_SETATTR_WHOLE_MODE | FLASHNET_SETATTR_GROUP | FLASHNET_SETATTR_OWN_GROUP | \
	 FLASHNET_SETATTR_SIZE)

static const struct form short_forms[] = {
	[FLASHNET_OP_AUTH]	= { &auth_layout, &proof_layout },
	[FLASHNET_OP_LIST]	= { &cursor_layout, &batch_layout, 0, HAS_PATH | GIVES_BATCH },
	[FLASHNET_OP_STAT]	= { EMPTY, &attr_layout, 0, HAS_PATH },
	[FLASHNET_OP_OPEN]	= { EMPTY, &file_layout, OPEN_FLAGS, HAS_PATH },
	[FLASHNET_OP_CREATE]	= { &create_layout, &file_layout, CREATE_FLAGS, HAS_PATH },
	[FLASHNET_OP_REOPEN]	= { &reopen_layout, &file_layout, OPEN_FLAGS, HAS_PATH },
	[FLASHNET_OP_MKDIR]	= { &mkdir_layout, EMPTY, 0, HAS_PATH },
	[FLASHNET_OP_RESIZE]	= { &resize_layout, &file_layout,
				    FLASHNET_RESIZE_GROW | FLASHNET_RESIZE_RESERVE },
	[FLASHNET_OP_RENAME]	= { &rename_layout, EMPTY, FLASHNET_RENAME_NOREPLACE,
				    HAS_PATH | HAS_NEW_PATH },
	[FLASHNET_OP_REMOVE]	= { EMPTY, EMPTY, FLASHNET_REMOVE_DIRECTORY, HAS_PATH },
	[FLASHNET_OP_SYNC]	= { EMPTY, &file_layout },
	[FLASHNET_OP_CLOSE]	= { EMPTY, &attr_layout },
	[FLASHNET_OP_EXTENTS]	= { &cursor_layout, &batch_layout, 0, GIVES_BATCH },
	[FLASHNET_OP_PUBLISH]	= { &publish_layout, &attr_layout, PUBLISH_FLAGS, HAS_PATH },
	[FLASHNET_OP_RECOVER]	= { &recover_layout, &outcome_reply_layout },
	[FLASHNET_OP_PUNCH]	= { &range_layout, &file_layout },
	[FLASHNET_OP_SETATTR]	= { &setattr_layout, &attr_layout,
				    FLASHNET_SETATTR_MODE | FLASHNET_SETATTR_MTIME, HAS_PATH },
	[FLASHNET_OP_LINGER]	= { &linger_layout, &linger_reply_layout },
};

/* How each long form differs: bodies that replace the short form's, and more flags and tails. */
static const struct form long_forms[] = {
	[FLASHNET_OP_AUTH]	= { NULL, NULL, FLASHNET_AUTH_GRANT, HAS_DATA },
	[FLASHNET_OP_STAT]	= { NULL, &long_attr_layout },
	[FLASHNET_OP_OPEN]	= { NULL, &long_file_layout,
				    FLASHNET_OPEN_AS_OWNER | FLASHNET_OPEN_FETCH, GIVES_BYTES },
	[FLASHNET_OP_CREATE]	= { NULL, &long_file_layout, FLASHNET_DEFER },
	[FLASHNET_OP_REOPEN]	= { &long_reopen_layout, &long_file_layout,
				    FLASHNET_OPEN_AS_OWNER },
	[FLASHNET_OP_MKDIR]	= { NULL, &long_attr_layout, FLASHNET_DEFER },
	[FLASHNET_OP_RESIZE]	= { NULL, &long_file_layout },
	[FLASHNET_OP_RENAME]	= { NULL, NULL, FLASHNET_RENAME_EXCHANGE | FLASHNET_DEFER },
	[FLASHNET_OP_REMOVE]	= { NULL, NULL, FLASHNET_DEFER },
	[FLASHNET_OP_SYNC]	= { NULL, &long_file_layout },
	[FLASHNET_OP_CLOSE]	= { NULL, &long_attr_layout },
	[FLASHNET_OP_PUBLISH]	= { NULL, &long_attr_layout,
				    FLASHNET_PUBLISH_MOVE | FLASHNET_PUBLISH_CLOSE | FLASHNET_DEFER },
	[FLASHNET_OP_PUNCH]	= { NULL, &long_file_layout },
	[FLASHNET_OP_SETATTR]	= { &long_setattr_layout, &long_attr_layout,
				    LONG_SETATTR_FLAGS | FLASHNET_DEFER },
	[FLASHNET_OP_MKNODE]	= { &mknode_layout, &long_attr_layout, FLASHNET_DEFER,
				    HAS_PATH | HAS_TEXT },
	[FLASHNET_OP_LINK]	= { EMPTY, &long_attr_layout, FLASHNET_DEFER,
				    HAS_PATH | HAS_NEW_PATH },
	[FLASHNET_OP_READLINK]	= { EMPTY, &piece_layout, 0, HAS_PATH | GIVES_BYTES },
	[FLASHNET_OP_GETXATTR]	= { &cursor_layout, &piece_layout, 0,
				    HAS_PATH | HAS_TEXT | GIVES_BYTES },
	[FLASHNET_OP_SETXATTR]	= { EMPTY, &long_attr_layout, SETXATTR_FLAGS | FLASHNET_DEFER,
				    HAS_PATH | HAS_TEXT | HAS_DATA },
	[FLASHNET_OP_STAGE]	= { EMPTY, EMPTY, 0, HAS_DATA },
	[FLASHNET_OP_STATFS]	= { EMPTY, &space_reply_layout, 0, HAS_PATH },
	[FLASHNET_OP_LOCK]	= { &locking_layout, &locked_layout,
				    FLASHNET_LOCKING_FLOCK | FLASHNET_LOCKING_TEST },
	[FLASHNET_OP_ALLOCATE]	= { &range_layout, &long_file_layout,
				    FLASHNET_ALLOCATE_KEEP_SIZE | FLASHNET_ALLOCATE_ZERO },
	[FLASHNET_OP_APPEND]	= { EMPTY, &long_file_layout, 0, HAS_DATA },
	[FLASHNET_OP_COMMIT]	= { EMPTY, &committed_layout, FLASHNET_DEFER, HAS_PATH },
	[FLASHNET_OP_CHECKSUM]	= { &sum_layout, &summed_layout },
	[FLASHNET_OP_COPY]	= { &copy_layout, &copied_layout },
};

bool control_find_form(u16 op, u16 flags, struct form *form)
{
	*form = op < ARRAY_SIZE(short_forms) ? short_forms[op] : (struct form){};
	if (flags & FLASHNET_LONG && op < ARRAY_SIZE(long_forms)) {
		const struct form *more = &long_forms[op];

		form->request = more->request ?: form->request;
		form->reply = more->reply ?: form->reply;
		form->known_flags |= more->known_flags | FLASHNET_LONG;
		form->tails |= more->tails;
	}
	return form->request;
}
