# SPDX-License-Identifier: GPL-2.0-only
# Devices that fail or vanish, and memory that runs out, under a writer.

load ../guest
load ../contigfs

start_writer() {
	: >"$BATS_TEST_TMPDIR/durable"
	guest_start durable-writer write "$POOL" 100000 >"$BATS_TEST_TMPDIR/durable"
	writer=$!
	eventually grep -qx 10 "$BATS_TEST_TMPDIR/durable"
}

# The pool mounts again without repair, and has all that was acknowledged.
verify_pool() {
	mount_pool "$@"
	guest_input durable-writer verify "$POOL" <"$BATS_TEST_TMPDIR/durable"
	unmount_and_fsck "$@"
}

@test "failed writes turn the pool read-only, and lose nothing acknowledged" {
	map_device flaky "0 524288 linear $A 0"
	make_pool /dev/mapper/flaky
	start_writer
	map_device flaky "0 524288 flakey $A 0 0 1 1 error_writes"
	wait "$writer"
	expect_error 'Read-only file system' guest touch "$POOL/new"
	guest flashnet-ctl status | grep -iE 'failed|read-only'
	guest_input durable-writer verify "$POOL" <"$BATS_TEST_TMPDIR/durable"
	unmount_pool
	guest dmsetup --noudevsync remove flaky
	verify_pool "$A"
}

@test "a direct write reports its failure while another thread syncs" {
	map_device flaky "0 524288 linear $A 0"
	make_pool /dev/mapper/flaky
	# A failed commit would turn the pool read-only.
	guest_sh 'umount "$POOL"; mount.contigfs /dev/mapper/flaky "$POOL" -o commit=300'
	map_device flaky "0 524288 flakey $A 0 0 1 1 error_writes"
	guest posix-test "$POOL" failing-writes
	map_device flaky "0 524288 linear $A 0"
	unmount_and_fsck /dev/mapper/flaky
	guest dmsetup --noudevsync remove flaky
}

@test "failed and corrupted reads give errors, never wrong data, and pass" {
	local fault

	map_device flaky "0 524288 linear $A 0"
	make_pool /dev/mapper/flaky
	guest durable-writer write "$POOL" 30 >"$BATS_TEST_TMPDIR/durable"
	for fault in '1 error_reads' '5 corrupt_bio_byte 100 r 255 0'; do
		map_device flaky "0 524288 flakey $A 0 0 1 $fault"
		expect_error 'not whole' guest_input durable-writer verify "$POOL" \
			<"$BATS_TEST_TMPDIR/durable"
		map_device flaky "0 524288 linear $A 0"
		guest_input durable-writer verify "$POOL" <"$BATS_TEST_TMPDIR/durable"
	done
	unmount_and_fsck /dev/mapper/flaky
	guest dmsetup --noudevsync remove flaky
}

@test "allocations may fail at random" {
	on_debug_kernel || skip "only the debug kernel injects faults"
	make_pool
	guest_sh 'cd /sys/kernel/debug
		for kind in failslab fail_page_alloc; do
			echo 0 >$kind/verbose; echo -1 >$kind/times; echo N >$kind/ignore-gfp-wait
			echo Y >$kind/task-filter; echo 2 >$kind/probability
		done; echo 0 >fail_page_alloc/min-order'
	guest durable-writer write-with-faults "$POOL" 100 >"$BATS_TEST_TMPDIR/durable"
	guest_sh 'cd /sys/kernel/debug; echo 0 >failslab/probability; echo 0 >fail_page_alloc/probability'
	(($(wc -l <"$BATS_TEST_TMPDIR/durable") < 100))
	[[ -s $BATS_TEST_TMPDIR/durable ]]
	unmount_pool
	verify_pool "$A"
}

@test "writers make progress in a memory cgroup far smaller than their data" {
	make_pool
	guest_sh 'cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control
		mkdir tight; echo 4M >tight/memory.max
		(echo 0 >tight/cgroup.procs; dd if=/dev/zero of="$POOL/large" bs=64k count=256 status=none
		 cmp -n 16M /dev/zero "$POOL/large")
		rmdir tight'
	unmount_and_fsck
}

@test "a cgroup is charged for the writeback of its data, and not for commits" {
	make_pool
	guest_sh 'cd /sys/fs/cgroup; echo +io +memory >cgroup.subtree_control; mkdir metered
		fallocate -l 1M "$POOL/log"; sync
		(echo 0 >metered/cgroup.procs
		 busybox dd if=/dev/zero of="$POOL/log" bs=4k count=1 oflag=direct conv=notrunc,fsync)
		grep -E "wbytes=4096 rios=[0-9]+ wios=1 " metered/io.stat
		(echo 0 >metered/cgroup.procs; busybox dd if=/dev/zero of="$POOL/new" bs=4k count=9)
		sync; grep "wbytes=40960 " metered/io.stat; rmdir metered'
	unmount_and_fsck
}

@test "once its only device is gone, a pool serves not even what it has cached" {
	make_pool /dev/nvme2n1
	guest_sh 'echo cached >"$POOL/file"; sync; echo 1 >/sys/block/nvme2n1/device/device/remove'
	expect_error 'Input/output error' guest cat "$POOL/file"
	unmount_pool
}

@test "a drive that is pulled out stops a pool with one copy, and loses nothing acknowledged" {
	COPIES=1 make_pool "$A" "$B"
	start_writer
	guest_sh 'echo 1 >/sys/block/nvme1n1/device/device/remove'
	wait "$writer"
	expect_error 'Read-only file system' guest touch "$POOL/new"
	unmount_pool
	guest busybox rmmod flashnet
	guests_are_sound
	power_cut
	verify_pool "$A" "$B"
}
