# SPDX-License-Identifier: GPL-2.0-only

fuzz-iwarp_stream.sources += $(wildcard tests/fuzz/iwarp/*.c kernel/iwarp/stream*.c \
	kernel/iwarp/wire*.c user/platform/*.c)
fuzz-iwarp_stream.cflags := -DPLATFORM_RUNTIME -iquote kernel/iwarp -iquote tests/fuzz
fuzz-iwarp_stream.libs := -lisal
