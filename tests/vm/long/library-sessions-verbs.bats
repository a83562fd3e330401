# SPDX-License-Identifier: GPL-2.0-only
# What a session of libflashnet outlives on the verbs transport, with session-check.

load ../library-sessions

DISKS=256M

@test "a session that ends leaves no file open on the node: verbs" {
	use_verbs
	leaving_frees_files
}

@test "a forked child leaves its parent's session alone: verbs" {
	use_verbs
	child_leaves_parent_alone
}

@test "a session passes a dead address, and follows a name that moves: verbs" {
	use_verbs
	name_is_followed
}

@test "the first connection is retried when that is asked for: verbs" {
	use_verbs
	first_connection_is_retried
}
