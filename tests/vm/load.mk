# SPDX-License-Identifier: GPL-2.0-only

test_programs += checked-load
checked-load.sources := $(wildcard tests/vm/load/*.c)
checked-load.uses := libflashnet.so
checked-load.cflags := -Iuser/lib/include
