# SPDX-License-Identifier: GPL-2.0-only

archives += command
command.sources := user/common/command.c user/common/json_build.c user/common/output.c
command.cflags := -Iuser/common
command.libs := -ljson-c
