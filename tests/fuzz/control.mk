# SPDX-License-Identifier: GPL-2.0-only

fuzz-config.uses := configuration
fuzz-control_request.sources += $(addprefix kernel/wire/,batch.c control.c forms.c hello.c \
	layout.c path.c)
fuzz-control_request.cflags := -iquote kernel/wire
fuzz-control_reply.uses := library
fuzz-client_stream.uses := library
fuzz-control_reply.cflags := -iquote user/lib
fuzz-client_stream.cflags := -iquote user/lib
fuzz-grant.sources += kernel/wire/grant.c kernel/wire/path.c
fuzz-grant.cflags := -iquote kernel/wire
fuzz-bundle.sources += kernel/wire/bundle.c
fuzz-bundle.cflags := -iquote kernel/wire
