# SPDX-License-Identifier: GPL-2.0-only OR MIT

archives += key_file
key_file.sources := user/common/key_file.c

archives += credential
credential.sources := user/common/credential.c kernel/wire/grant.c
credential.uses := key_file
credential.cflags := -Iuser/common -iquote kernel/wire
credential.libs := -lcrypto

archives += tls_profile
tls_profile.sources := user/common/tls_profile.c
tls_profile.cflags := -Iuser/common
tls_profile.libs := -lssl -lcrypto
