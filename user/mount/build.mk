# SPDX-License-Identifier: GPL-2.0-only

# It links the library's archive, since it also uses the calls that libflashnet.so does not export.
programs += mount.flashnet
mount.flashnet.sources := $(wildcard user/mount/*.c user/mount/*/*.c)
mount.flashnet.uses := library command remote
mount.flashnet.cflags := -iquote user/lib -DFUSE_USE_VERSION=35 -D_FILE_OFFSET_BITS=64
mount.flashnet.libs := -lfuse3
