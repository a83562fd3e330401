# SPDX-License-Identifier: GPL-2.0-only

library-check.uses := libflashnet.so
library-check.cflags := -Iuser/lib/include
