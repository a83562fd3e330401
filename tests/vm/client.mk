# SPDX-License-Identifier: GPL-2.0-only

library-check.uses := libflashnet.so
library-check.cflags := -Iuser/lib/include

posix-check.uses := libflashnet.so
posix-check.cflags := -Iuser/lib/include

# With the sanitizers, since these checks are about the lives of the library's objects.
session-check.uses := library
session-check.cflags := -iquote user/lib
session-check.flavour := sanitized

copying-check.uses := libflashnet.so
copying-check.cflags := -Iuser/lib/include
copying-check.libs := -lisal
