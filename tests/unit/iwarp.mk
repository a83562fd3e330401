# SPDX-License-Identifier: GPL-2.0-only

iwarp_wire.sources += kernel/wire/crc.c kernel/wire/fpdu.c kernel/wire/mpa.c
iwarp_wire.cflags := -iquote kernel/wire
iwarp_wire.uses :=
