# SPDX-License-Identifier: GPL-2.0-only
# What a session of libflashnet outlives, long paths, and attributes.

load ../library-sessions

DISKS=256M

# forgetting COMMAND...: runs it while the node keeps nothing of a lost connection.
forgetting() {
	local parameter=/sys/module/flashnet/parameters/max_linger saved

	saved=$(guest_sh 'cat $1; echo 0 >$1' "$parameter")
	"$@"
	guest_sh 'echo $2 >$1' "$parameter" "$saved"
}

withdraw_export_briefly() {
	guest_sh 'flashnet-ctl disconnect --all; flashnet-ctl unregister open'
	guest_start dash -c 'sleep 1; flashnet-ctl register $POOL/open --write --public'
}

requests() {
	guest flashnet-ctl --json stats open | jq '.[0].control_requests'
}

@test "the library sets modes and times, reserves space, and widens a mode only when asked" {
	check attributes
}

@test "the library says what an older node lacks" {
	only_over_tcp "a TCP relay plays that node"
	"$PYTHON" tests/vm/client/old_node.py "$NODE" >"$WORK/port" 3>&- &
	eventually test -s "$WORK/port"
	run_check session-check "127.0.0.1:$(<"$WORK/port")" old-node
}

@test "every call takes a long path, at a few requests each" {
	before=$(requests)
	check deep
	# Walking from the export for each of these 430 calls would take over 5,000.
	(($(requests) - before < 3000))
}

@test "files without a name last through a reset while the program makes no call" {
	check pause reset_connections
}

@test "many name operations from one thread complete once each, across a reset" {
	check in-flight reset_connections
}

@test "a session proves its secret again to recover" {
	flashnet-ctl genkey "$WORK/key"
	guest_sh 'mkdir $POOL/locked; flashnet-ctl register $POOL/locked --write --key-file $1 $2' \
		"$WORK/key" "$PLAINTEXT"
	check secret reset_connections
}

@test "a session comes back to a node that has forgotten it, and waits for its export" {
	forgetting check forgotten reset_connections
	forgetting check late-export withdraw_export_briefly
}

@test "a session that ends leaves no file open on the node: tcp" {
	leaving_frees_files
}

@test "a forked child leaves its parent's session alone: tcp" {
	child_leaves_parent_alone
}

@test "a session passes a dead address, and follows a name that moves: tcp" {
	name_is_followed
}

@test "the first connection is retried when that is asked for: tcp" {
	first_connection_is_retried
}
