# SPDX-License-Identifier: GPL-2.0-only

programs += flashnet
flashnet.sources := $(wildcard user/client/*.c user/client/*/*.c)
flashnet.uses := libflashnet.so command credential remote
flashnet.cflags := -Iuser/lib/include
flashnet.libs := -lisal
