# SPDX-License-Identifier: GPL-2.0-only

protocol_examples.uses := library
tcp_transport.uses := library
tcp_transport.cflags := -iquote user/lib
library_names.uses := library
library_names.cflags := -iquote user/lib
library_names.ldflags := -Wl,--wrap=getaddrinfo
library_name_ops.uses := library
library_name_ops.cflags := -iquote user/lib
