# SPDX-License-Identifier: GPL-2.0-only
# The library's batches, checksums and copies on the node, and what the node refuses of them.

load ../client

DISKS='256M 64M'

check() {
	run_check copying-check "$NODE" "$@"
}

written() {
	guest flashnet-ctl stats open --json | jq '.[0].write.bytes'
}

# once_written BYTES COMMAND...
once_written() {
	eventually node_says ".[0].write.bytes > $1" stats open
	"${@:2}"
}

slow_down() {
	on_host tc qdisc replace dev tap1 root tbf rate 16mbit burst 128k limit 256k
}

@test "each task of a batch has its own result" {
	check tasks
}

@test "batches share a session, and outlive a lost connection" {
	slow_down
	check threads once_written $(($(written) + 500000)) guest flashnet-ctl disconnect --all
	on_host tc qdisc del dev tap1 root
}

@test "a checksum of any range is that of its bytes, as the file changes" {
	check sums
}

@test "the node copies between pools, until the source's export goes" {
	guest_sh 'mkfs.contigfs -f /dev/nvme1n1 >/dev/null; mkdir -p /srv/other
		mount -t contigfs /dev/nvme1n1 /srv/other
		flashnet-ctl register /srv/other --write --public'
	check copies guest flashnet-ctl unregister other
	guest busybox umount /srv/other
}

@test "a named file is published by its identity" {
	check moves
}

@test "the node refuses to sum, copy or move what a client has no right to" {
	only_over_tcp "its client is a raw iWARP peer"
	PYTHONPATH=$ROOT/tests/vm "$PYTHON" -B "$ROOT/tests/vm/mount/guards.py" copying
}

@test "a node of the first release takes a batch, and says what it lacks" {
	only_over_tcp "a TCP relay plays that node"
	exec 5< <("$PYTHON" "$BATS_TEST_DIRNAME/old_node.py" "$NODE" 3>&-)
	relay=$!
	read -r port <&5
	run_check copying-check "127.0.0.1:$port" old
	expect_error 'cannot .*report its free space' flashnet df "127.0.0.1:$port/open"
	kill "$relay"
}

@test "a batch admits what a power cut may have undone, and leaves no partial file" {
	only_when_long
	slow_down
	check reboot once_written $(($(written) + 6000000)) reboot_node
	on_host tc qdisc del dev tap1 root
}

@test "a copy on the node that meets a freeze holds up no export" {
	guest_sh 'mkdir $POOL/brief; flashnet-ctl register $POOL/brief >/dev/null
		head -c 64M /dev/zero >$POOL/brief/large'
	free=$(guest stat -f -c %f "$POOL")
	flashnet cp "$NODE/brief/large" "$NODE/open/frozen" 3>&- &
	guest_sh 'until [ $(stat -f -c %f $POOL) -lt $1 ]; do :; done; fsfreeze -f $POOL' \
		$((free - 256))
	GUEST_TIMEOUT=30 guest flashnet-ctl unregister brief
	guest_sh 'fsfreeze -u $POOL; rm -r $POOL/brief'
	wait $! || expect_error 'no such file' flashnet stat "$NODE/open/frozen"
}
