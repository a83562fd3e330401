# SPDX-License-Identifier: GPL-2.0-only
# The operations that a mount needs: the library's calls for them, and what the node refuses.

load ../client

DISKS=256M
MAX_OPEN_FILES=/sys/module/flashnet/parameters/max_open_files

guard() {
	PYTHONPATH=$ROOT/tests/vm "$PYTHON" -B "$BATS_TEST_DIRNAME/guards.py" "$@"
}

@test "the library makes links, FIFOs and xattrs, and tells a file's details" {
	run_check posix-check "$NODE" names
	run_check posix-check "$NODE" xattrs
}

@test "the library allocates, appends and locks" {
	run_check posix-check "$NODE" contents
	run_check posix-check "$NODE" locks
}

@test "a directory's id gives no more than its path would" {
	guard start_ids
}

@test "no operation follows a link that a client has made" {
	guard links_stay_text
}

@test "a client of root's export gets no setuid file, device or privileged xattr" {
	guard no_privileges
}

@test "a read-only export takes no change, and no exclusive range lock" {
	guard read_only
}

@test "staged data is bounded, and counts once" {
	guard staging
}

@test "a connection's locks are limited, also when an unlock would split one" {
	local usual

	eventually node_says '.node.locks == 0' status
	usual=$(guest cat "$MAX_OPEN_FILES")
	guest_sh 'echo 8 >"$1"' "$MAX_OPEN_FILES"
	run guard lock_limit
	guest_sh 'echo "$2" >"$1"' "$MAX_OPEN_FILES" "$usual"
	echo "$output"
	((status == 0))
}

@test "only its own session takes over a connection's locks" {
	guard lock_takeover
}

@test "a file that is lost in a power cut leaves its id to no other" {
	local lost

	guest_sh 'sync; touch $POOL/open/lost'
	lost=$(guard print_id open/lost)
	reboot_node
	guest_sh 'rm -f $POOL/open/lost; touch $POOL/open/successor'
	[[ $(guard print_id open/successor) != "$lost" ]]
}
