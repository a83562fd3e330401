# SPDX-License-Identifier: GPL-2.0-only

archives += command
command.sources := $(addprefix user/common/,command.c json_build.c output.c size.c)
command.cflags := -Iuser/common
command.libs := -ljson-c
