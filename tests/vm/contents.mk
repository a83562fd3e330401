# SPDX-License-Identifier: GPL-2.0-only

contents-check.uses := libflashnet.so
contents-check.cflags := -Iuser/lib/include
contents-check.ldflags := -rdynamic
