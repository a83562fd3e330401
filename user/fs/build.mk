# SPDX-License-Identifier: GPL-2.0-only

archives += members
members.sources := user/fs/members.c
members.uses := core
members.cflags := -Icontigfs/core -Iuser/fs
members.libs := -luuid

ifneq ($(wildcard kernel/flash/*.c),)
programs += mkfs.contigfs mount.contigfs contigfs-probe
endif

mkfs.contigfs.sources := user/fs/mkfs.c
mkfs.contigfs.uses := members
mkfs.contigfs.libs := -lblkid

mount.contigfs.sources := user/fs/mount.c
mount.contigfs.uses := members

contigfs-probe.sources := user/fs/probe.c
contigfs-probe.uses := members
contigfs-probe.libs := -lblkid
