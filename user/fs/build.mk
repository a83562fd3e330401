# SPDX-License-Identifier: GPL-2.0-only

archives += members
members.sources := $(addprefix user/fs/,backing.c blank.c members.c newcomers.c ownership.c \
		   search.c serial.c signatures.c)
members.uses := core
members.cflags := -Icontigfs/core -Iuser/fs
members.libs := -luuid -lblkid

archives += repair
repair.sources := $(wildcard user/fs/repair/*.c)
repair.uses := core
repair.cflags := -iquote kernel/flash -Iuser/fs/repair

archives += check
check.sources := $(wildcard user/fs/check/*.c)
check.uses := repair
check.cflags := -Icontigfs/core -Iuser/fs/check

programs += mkfs.contigfs fsck.contigfs mount.contigfs contigfs-probe

mkfs.contigfs.sources := user/fs/mkfs.c
mkfs.contigfs.uses := command members

fsck.contigfs.sources := user/fs/fsck.c
fsck.contigfs.uses := check command members

mount.contigfs.sources := user/fs/mount.c
mount.contigfs.uses := members

contigfs-probe.sources := user/fs/probe.c
contigfs-probe.uses := command members
