# SPDX-License-Identifier: GPL-2.0-only

test_programs += model-ctl
model-ctl.sources := $(flashnet-ctl.sources) tests/host/model-node.c
model-ctl.uses := $(flashnet-ctl.uses)
model-ctl.libs := $(flashnet-ctl.libs)
model-ctl.cflags := $(flashnet-ctl.cflags)
