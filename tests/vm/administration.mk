# SPDX-License-Identifier: GPL-2.0-only

test_programs += outdated-ctl
outdated-ctl.sources := $(flashnet-ctl.sources) tests/vm/export/newer-module.c
outdated-ctl.uses := $(flashnet-ctl.uses)
outdated-ctl.libs := $(flashnet-ctl.libs)
outdated-ctl.cflags := $(flashnet-ctl.cflags)
