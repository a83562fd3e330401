# SPDX-License-Identifier: GPL-2.0-only

test_programs += bench-saturate
bench-saturate.sources := $(addprefix tests/bench/,saturate.c initiator_flashnet.c \
	initiator_nvme.c window.c)
bench-saturate.uses := libflashnet.so
bench-saturate.cflags := -Iuser/lib/include
