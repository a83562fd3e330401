# SPDX-License-Identifier: GPL-2.0-only

archives += command
command.sources := $(addprefix user/common/,command.c json_build.c output.c size.c)
command.uses := key_file
command.cflags := -Iuser/common
command.libs := -ljson-c

archives += remote
remote.sources := user/common/remote.c
remote.uses := key_file
remote.cflags := -Iuser/common
