# SPDX-License-Identifier: GPL-2.0-only
# libflashnet and the flashnet command, when requests fail, files change and the node goes away.

load ../library-failures

DISKS=256M

# Slows the node's link in both directions, so that a transfer is sure to be caught under way.
throttle() {
	on_host tc qdisc replace dev tap1 root tbf rate 8mbit burst 128k limit 256k
	shape guest limit 1000 rate 8mbit
}

unthrottle() {
	on_host tc qdisc del dev tap1 root
	shape guest
}

# One reboot interrupts a get, a put that replaces a file, and a writer that has not synced.
transfers_outlive_a_reboot() {
	local get put

	make_data "$WORK/old" 24M 1
	make_data "$WORK/new" 24M 2
	flashnet put "$WORK/old" "$NODE/open/source"
	flashnet put "$WORK/old" "$NODE/open/target"
	check reboot reboot_in_mid_transfer
	wait "$get"
	cmp "$WORK/old" "$WORK/got-$TRANSPORT"
	wait "$put"
	flashnet cat "$NODE/open/target" | cmp - "$WORK/new"
}

reboot_in_mid_transfer() {
	local fetched written

	read -r fetched written < <(guest flashnet-ctl stats open --json |
		jq -r '.[0] | "\(.read.bytes) \(.write.bytes)"')
	throttle
	# The put goes first: behind the get's data in netem's long queue, it could not get started.
	client flashnet --reconnect 240 put "$WORK/new" "$NODE/open/target" 3>&- &
	put=$!
	eventually node_says ".[0].write.bytes > $written + 1e6" stats open
	client flashnet --reconnect 240 get "$NODE/open/source" "$WORK/got-$TRANSPORT" 3>&- &
	get=$!
	eventually node_says ".[0].read.bytes > $fetched + 1e6" stats open
	power_cut
	unthrottle
	[[ ! -e $WORK/got-$TRANSPORT ]]
	mount_pool
	guest busybox cmp "$WORK/old" "$POOL/open/target"
	serve
}

@test "the library reads and writes, from threads and across a lost connection: tcp" {
	library_works
}

@test "a failed request gets its own errno, and its neighbours complete: tcp" {
	requests_fail_alone
}

@test "a get and a put outlive a reboot, and a sync admits its loss: tcp" {
	transfers_outlive_a_reboot
}

@test "the library reads and writes, from threads and across a lost connection: verbs" {
	use_verbs
	library_works
}

@test "a failed request gets its own errno, and its neighbours complete: verbs" {
	use_verbs
	requests_fail_alone
}

@test "a get and a put outlive a reboot, and a sync admits its loss: verbs" {
	only_when_long
	use_verbs
	transfers_outlive_a_reboot
}

# Starts a put from a pipe that stays open on descriptor 5, and waits until the node holds its data.
start_endless_put() {
	mkfifo "$BATS_TEST_TMPDIR/pipe"
	flashnet --timeout 3 --reconnect 1 put "$BATS_TEST_TMPDIR/pipe" "$NODE/open/endless" 3>&- &
	PUT=$!
	exec 5>"$BATS_TEST_TMPDIR/pipe"
	head -c 9M /dev/zero >&5
	eventually node_says ".pools[0].used >= $1 + 8e6" status
	guest busybox sync
}

@test "an interrupted put leaves nothing, and its space returns" {
	used=$(guest busybox sync && guest flashnet-ctl status --json | jq '.pools[0].used')
	start_endless_put "$used"
	kill -KILL "$PUT"
	eventually node_says ".pools[0].used < $used + 1e6" status
	expect_error 'no such file' flashnet stat "$NODE/open/endless"
}

@test "so does a put whose node crashes" {
	only_when_long
	used=$(guest busybox sync && guest flashnet-ctl status --json | jq '.pools[0].used')
	start_endless_put "$used"
	kill -STOP "$PUT"
	reboot_node
	kill -KILL "$PUT"
	eventually node_says ".pools[0].used < $used + 1e6" status
	expect_error 'no such file' flashnet stat "$NODE/open/endless"
}

# Starts a get, and stops its process once some of the file has come.
start_stopped_get() {
	local before

	before=$(guest flashnet-ctl stats open --json | jq '.[0].read.bytes')
	throttle
	flashnet get "$NODE/open/changing" "$1" 3>&- &
	GET=$!
	eventually node_says ".[0].read.bytes > $before + 1e6" stats open
	kill -STOP "$GET"
	unthrottle
}

@test "a get never splices two versions, and leaves nothing when it is killed" {
	mkdir "$WORK/gets" "$BATS_TEST_TMPDIR/gets"
	make_data "$WORK/one" 24M 1
	flashnet put "$WORK/one" "$NODE/open/changing"

	start_stopped_get "$BATS_TEST_TMPDIR/gets/killed"
	kill -KILL "$GET"
	[[ -z $(ls -A "$BATS_TEST_TMPDIR/gets") ]]

	start_stopped_get "$WORK/gets/rewritten"
	guest_sh 'for at in 0 25000000; do
		echo changed | dd of=$POOL/open/changing bs=1 seek=$at conv=notrunc status=none
	done'
	kill -CONT "$GET"
	wait "$GET"
	guest busybox cmp "$WORK/gets/rewritten" "$POOL/open/changing"
}

@test "a client gives up on a node that is silent" {
	guest_control monitor stop
	expect_error 'does not answer' flashnet --timeout 0.5 ls "$NODE"
	guest_control monitor cont
}
