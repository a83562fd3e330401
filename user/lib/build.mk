# SPDX-License-Identifier: GPL-2.0-only OR MIT

# Tests link the archive, which they can have with sanitizers.
archives += library
library.sources := $(wildcard user/lib/*.c user/lib/*/*.c kernel/wire/*.c) \
	$(addprefix user/common/,credential.c key_file.c tls_profile.c)
library.cflags := -Iuser/lib/include -Iuser/common -iquote kernel/wire
library.libs := -lisal -lssl -lcrypto

libraries += libflashnet.so
libflashnet.so.uses := library
libflashnet.so.soname := libflashnet.so.1
# The thread of a name lookup may outlast its session, so dlclose() must leave the code in place.
libflashnet.so.ldflags := -Wl,--version-script=user/lib/libflashnet.map -Wl,--no-undefined \
	-Wl,-z,nodelete
