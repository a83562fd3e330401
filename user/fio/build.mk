# SPDX-License-Identifier: GPL-2.0-only

libraries += fio-flashnet.so
fio-flashnet.so.sources := $(wildcard user/fio/*.c)
fio-flashnet.so.uses := libflashnet.so remote
fio-flashnet.so.cflags := -Iuser/lib/include $(FIO_CFLAGS)
# fio exports all its own names, which must not take the place of the engine's.
fio-flashnet.so.ldflags := -Wl,-Bsymbolic
# fio's table of options points into the engine once that is loaded.
fio-flashnet.so.ldflags += -Wl,-z,nodelete
