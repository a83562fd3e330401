# SPDX-License-Identifier: GPL-2.0-only

protocol_examples.uses := library
tcp_transport.uses := library
tcp_transport.cflags := -iquote user/lib
