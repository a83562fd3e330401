# SPDX-License-Identifier: GPL-2.0-only

# The reader of saved configurations, which needs no module.
archives += configuration
configuration.sources := $(wildcard user/ctl/base/*.c user/ctl/config/*.c)
configuration.uses := command key_file
configuration.cflags := -Iuser/ctl

programs += flashnet-ctl
flashnet-ctl.sources := $(filter-out $(configuration.sources),$(wildcard user/ctl/*.c user/ctl/*/*.c))
flashnet-ctl.sources += kernel/wire/status.c
flashnet-ctl.cflags := -iquote kernel/wire
flashnet-ctl.uses := configuration members
flashnet-ctl.libs := -lsmartcols -luuid
