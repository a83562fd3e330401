# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# Faults under remote IO. Each request must end with the right data or an error. Afterwards the pool
# must unmount, the module must unload, and all that was acknowledged as durable must be there.

load ../contigfs
load ../loads
load ../rdma

FLAKY=/dev/mapper/flaky
OTHER=/mnt/other

prepare_guest() { :; }

# start_node DEVICE...: whatever the last test has left.
start_node() {
	guest "$ROOT/tests/vm/harness/reset"
	load_module
	rm -rf "$WORK"
	mkdir "$WORK"
	[[ $1 != "$FLAKY" ]] || set_fault
	make_pool "$@"
	serve
}

# set_fault [FEATURE...]
set_fault() {
	map_device flaky "0 524288 flakey $A 0 $((!$#)) $(($# > 0)) ${1:+$# $*}"
}

add_other_pool() {
	guest_sh 'mkfs.contigfs -f $1 >/dev/null; mkdir -p $2; busybox mount -t contigfs $1 $2
		flashnet-ctl register $2 --write --public' "$LARGE" "$OTHER"
}

# Neither reads nor writes on the other pool wait for the stuck ones.
other_pool_works() {
	start_load other/parts -c 1024 -s 2048
	await_lines 10 synced other/parts
	stop_loads other/parts
	rm "$(record_of other/parts ledger)"
}

# start_throng LENGTH: more writers than a workqueue has threads. They always use TCP.
start_throng() {
	guest flashnet-ctl listen "$NODE"
	start_peer 20050/open/crowded throng 600 "$1" >"$WORK/throng"
	THRONG=$!
	eventually grep -q sent "$WORK/throng"
}

@test "reads that fail or come back corrupted" {
	start_node "$FLAKY"
	start_loads -f
	for fault in error_reads 'corrupt_bio_byte 100 r 255 0'; do
		# shellcheck disable=SC2086 # several words
		set_fault $fault
		guest busybox sh -c 'echo 1 >/proc/sys/vm/drop_caches'
		await_lines 10 'failed: Input/output error'
		set_fault
		await_lines 3 synced
	done
	shut_down
	recover "$A"
}

@test "writes that fail" {
	start_node "$FLAKY"
	start_loads -f
	set_fault error_writes
	await_lines 10 'failed: (Read-only file system|Input/output error)'
	shut_down
	recover "$A"
}

@test "writes that are corrupted on their way to the disk" {
	start_node "$FLAKY"
	start_loads
	stop_loads
	start_load open/harmed -f
	await_lines 3 synced
	set_fault corrupt_bio_byte 100 w 255 0
	await_lines 1 'failed: Input/output error'
	set_fault
	await_lines 1 synced
	shut_down

	load_module
	mount_pool
	serve
	mv "$(record_of open/harmed ledger)" "$WORK/harmed"
	check_ledgers
	checked-load -v -f -r "$NODE/open/harmed" "$WORK/harmed" >"$WORK/unreadable"
	unreadable=$(grep -c failed "$WORK/unreadable")
	guest flashnet-ctl scrub --json "$POOL" >"$WORK/scrub" || :
	json_says "[.damage[].length] | add == 4096 * $unreadable" <"$WORK/scrub"
}

@test "a full pool" {
	start_node "$SMALL"
	start_loads -f
	guest_sh 'for size in 1M 4k; do
		! dd if=/dev/zero of=$POOL/filler bs=$size oflag=append conv=notrunc status=none
	done 2>/dev/null'
	await_lines 5 'failed: No space left'
	await_lines 3 synced
	shut_down
	recover "$SMALL"
}

@test "a frozen pool beside a working one" {
	start_node "$A"
	add_other_pool
	guest truncate -s 1M "$POOL/open/crowded"
	start_loads
	guest fsfreeze -f "$POOL"
	start_throng 16384
	other_pool_works
	flashnet cat "$NODE/open/crowded" | cmp -n 1M - /dev/zero
	guest fsfreeze -u "$POOL"
	wait "$THRONG"
	await_lines 3 synced
	shut_down
	recover "$A"
}

@test "a disk that stands still beside a working one" {
	start_node "$FLAKY"
	add_other_pool
	guest dd if=/dev/zero of="$POOL/open/crowded" bs=1M count=1 oflag=direct status=none
	start_loads
	guest dmsetup --noudevsync suspend --nolockfs flaky
	start_throng 100
	other_pool_works
	guest dmsetup --noudevsync resume flaky
	wait "$THRONG"
	await_lines 3 synced
	shut_down
	recover "$A"
}

@test "packets that are lost, late, doubled and out of order" {
	only_over_tcp "an adapter has no use for lo; long/adapter-loads.bats has the loss both ways"
	start_node "$A"
	guest_sh 'for device in eth0 lo; do
		tc qdisc add dev $device root netem $1
	done' "$BAD_NETWORK"
	# Only on loopback do the client's packets suffer too.
	start_guest_load open/looped -r "$NODE/open/looped" -s 1024
	start_loads
	await_lines 5 synced
	shut_down
	guest tc -j -s qdisc show | json_says 'map(select(.kind == "netem" and .drops > 0)) | length == 2'
	guest_sh 'tc qdisc del dev eth0 root; tc qdisc del dev lo root'
	recover "$A"
}

@test "a drive that is pulled out of a pool with one copy" {
	COPIES=1 start_node "$A" "$B"
	start_loads -f
	guest_sh 'echo 1 >/sys/block/nvme1n1/device/device/remove'
	await_lines 10 failed
	shut_down
	guest_sh 'echo 1 >/sys/bus/pci/rescan'
	eventually guest busybox test -b "$B"
	recover "$A" "$B"
}
