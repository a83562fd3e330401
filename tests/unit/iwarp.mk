# SPDX-License-Identifier: GPL-2.0-only

iwarp_wire.sources += $(wildcard kernel/iwarp/wire*.c)
iwarp_wire.cflags := -iquote kernel/iwarp
iwarp_wire.uses :=
