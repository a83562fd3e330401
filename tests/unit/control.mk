# SPDX-License-Identifier: GPL-2.0-only

protocol_examples.uses := library
