# SPDX-License-Identifier: GPL-2.0-only

fuzz-iwarp_stream.sources += $(wildcard tests/fuzz/iwarp/*.c kernel/iwarp/stream/*.c \
	kernel/wire/crc.c kernel/wire/fpdu.c kernel/wire/mpa.c user/platform/*.c)
fuzz-iwarp_stream.cflags := -DPLATFORM_RUNTIME -iquote kernel/iwarp/stream -iquote tests/fuzz
fuzz-iwarp_stream.libs := -lisal
