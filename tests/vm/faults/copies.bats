# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# Pools with copies, whose drives rot, vanish and come back under load. No request may fail.

load ../contigfs
load ../loads

prepare_guest() { :; }

# Undoes whatever the last test has left.
fresh_guest() {
	reset_guest
	guest_sh 'echo 1 >/sys/bus/pci/rescan'
	eventually guest busybox ls "$A" "$B" "$SMALL" >/dev/null
	load_module
	rm -rf "$WORK"
	mkdir "$WORK"
}

# start_node DEVICE...
start_node() {
	fresh_guest
	guest mkfs.contigfs -qf "$@"
	guest mount.contigfs "$1" "$POOL"
	serve
}

# Remote requests, and buffered, direct and mapped ones on the node.
start_all_loads() {
	start_guest_load open/local -l "$POOL/open/local" -m -s 1024
	start_loads
}

pool() {
	guest flashnet-ctl pool "$1" "$POOL" "${@:2}"
}

pool_says() {
	guest flashnet-ctl status --json | json_says ".pools[0] | $1"
}

pull() {
	guest_sh 'echo 1 >"/sys/block/${1##*/}/device/device/remove"' "$1"
}

# Prints the name of the disk that has this serial number.
find_disk() {
	guest_sh 'for disk in /sys/block/nvme*; do
		read serial <"$disk/device/serial"
		[ "$serial" != "$1" ] || { ls "/dev/${disk##*/}"; exit; }
	done; false' "$1"
}

plug_in() {
	guest_sh 'echo 1 >/sys/bus/pci/rescan'
	eventually find_disk "$1" >/dev/null
}

write_data() {
	guest_sh 'head -c "$1" /dev/urandom | tee "$POOL/data" | cksum >/tmp/sum; sync' "$1"
}

check_data() {
	drop_caches
	guest_sh 'cksum <"$POOL/data" | cmp - /tmp/sum'
}

@test "one drive is overwritten with noise and scrubbed, and then the other is lost" {
	start_node "$A" "$SMALL"
	write_data 4M
	start_all_loads
	dd if=/dev/urandom of="$GUESTS/1/nvme3.img" bs=1M count=32 conv=notrunc status=none
	drop_caches
	await_lines 3 synced
	guest flashnet-ctl scrub --json "$POOL" | json_says '.mended > 1000 and .damage == []'
	pool_says '.devices | .[0].checksum_errors == 0 and .[1].checksum_errors > 1000'

	pull "$A"
	drop_caches
	await_lines 3 synced
	check_data
	pool_says '.degraded and .fewest_copies == 1 and (.failed | not) and .devices[0].gone'
	kernel_log | grep -q "$A (drive 1, serial number nvme0) .* degraded"
	guest flashnet-ctl status | grep -q "DEGRADED; $A (serial number nvme0) is GONE"
	guest flashnet-ctl stats --prometheus | grep -q '^flashnet_pool_degraded{.*} 1$'
	shut_down
	recover "$SMALL"
	guest "$ROOT/tests/vm/harness/reset"
	plug_in nvme0
}

@test "a drive is pulled out and replaced by a larger one" {
	start_node "$A" "$SMALL"
	write_data 4M
	start_all_loads
	pull "$SMALL"
	await_lines 3 synced
	expect_error 'no drive that works' pool remove 1
	pool replace 2 "$LARGE" --json |
		json_says '(.degraded | not) and .size > 150e6 and [.devices[].number] == [1, 2]'
	await_lines 3 synced
	shut_down
	plug_in nvme3

	guest mkfs.contigfs -q --erase -f "$A"
	load_module
	expect_error 'only 1 of .* 2 .*degraded' guest mount.contigfs "$LARGE" "$POOL"
	guest mount.contigfs "$LARGE" "$POOL" -o degraded
	serve
	check_ledgers
	check_data
}

@test "a drive that returns gets only what it missed" {
	start_node "$A" "$B"
	write_data 16M
	guest_sh 'flashnet-ctl clear; umount "$POOL"'
	guest mount.contigfs "$A" "$POOL"
	pull "$B"
	guest dd if=/dev/urandom of="$POOL/new" bs=1M count=1 conv=fsync status=none
	plug_in nvme1
	pool rejoin "$(find_disk nvme1)"
	pool wait --json | json_says '(.degraded | not) and .devices[1].written < 8e6'
	guest flashnet-ctl scrub --json "$POOL" | json_says '.mended == 0 and .damage == []'
	unmount_and_fsck "$A"
	# Now that nothing holds its old name, it can have that again.
	pull "$(find_disk nvme1)"
	plug_in nvme1
}

@test "halves that were each written alone are not merged" {
	local half

	start_node "$A" "$B"
	guest_sh 'flashnet-ctl clear; umount "$POOL"'
	for half in "$A" "$B"; do
		guest_sh 'busybox mount -t contigfs -o degraded "$1" "$POOL"
			echo "$1" >"$POOL/half"; umount "$POOL"' "$half"
	done
	expect_error 'each written without the other' guest mount.contigfs "$A" "$POOL" -o degraded
	mount_pool "$A"
	expect_error 'written apart' pool add "$B"
	pool replace 2 "$B" --force --json | json_says '.degraded | not'
	remount "$B" "$A"
	[[ $(guest busybox cat "$POOL/half") == "$A" ]]
}

@test "a pool of one drive gains drives and copies, and gives them up again" {
	start_node "$SMALL"
	write_data 4M
	start_loads
	expect_error '2 copies need' pool copies 2
	pool copies 2 "$A" --json | json_says '.fewest_copies == 2 and .size < 32e6'
	pool add "$B" --json | json_says '.size > 150e6'
	pool_says ".size == $(guest busybox stat -fc '%b * %S' "$POOL")"
	pool remove "$SMALL" --json | json_says '[.devices[].number] == [2, 3]'
	expect_error 'not a contigfs device' guest mount.contigfs "$SMALL" /mnt
	expect_error '2 copies need' pool remove 2
	await_lines 3 synced
	pool copies 1 --json | json_says '.copies == 1 and .size > 350e6'
	check_data
	shut_down
	recover "$A" "$B"
}

@test "a paused replacement stays paused, and goes on by itself after a power cut" {
	only_when_long
	start_node "$A" "$B"
	write_data 16M
	guest busybox cat /tmp/sum >"$WORK/sum"
	pool pause
	pool replace 1 "$LARGE" --background
	power_cut
	guest mount.contigfs "$B" "$POOL"
	expect_error paused pool wait
	pool resume --background
	power_cut
	guest mount.contigfs "$B" "$POOL"
	pool wait --json | json_says "[.devices[].device] | sort == [\"$B\", \"$LARGE\"]"
	guest_sh 'cksum <"$POOL/data"' | cmp - "$WORK/sum"
	unmount_and_fsck "$B"
}

@test "a drive that hangs is dropped, and taken back once it answers" {
	only_when_long
	fresh_guest
	map_device slow "0 524288 linear $B 0"
	make_pool "$A" /dev/mapper/slow
	serve
	start_loads
	guest dmsetup --noudevsync suspend --nolockfs slow
	eventually pool_says .degraded
	start_load open/late
	await_lines 3 synced open/late
	guest dmsetup --noudevsync resume slow
	eventually pool_says '.degraded | not'
	await_lines 3 synced
	guest flashnet-ctl scrub --json "$POOL" | json_says '.mended == 0 and .damage == []'
	shut_down
	recover "$A" "$B"
}

@test "systemd's mount waits for a missing drive, and then goes on with a majority" {
	only_when_long
	fresh_guest
	guest mkfs.contigfs -qf "$A" "$B" "$SMALL"
	pull "$SMALL"
	guest busybox env INVOCATION_ID=1 mount.contigfs "$A" "$POOL" 2>&1 | grep 'waiting'
	pool_says '.degraded and (.read_only | not)'
	unmount_pool
	# Its loss is on record now.
	[[ -z $(guest busybox env INVOCATION_ID=1 mount.contigfs "$A" "$POOL" 2>&1) ]]
	unmount_pool
	plug_in nvme3
}

@test "the kernel takes no device twice" {
	only_when_long
	start_node "$A" "$B"
	run guest python3 "$ROOT/tests/vm/faults/add_drives.py" "$POOL" "$LARGE" "$LARGE"
	[[ $output == "$LARGE is in use" ]]
	run guest python3 "$ROOT/tests/vm/faults/add_drives.py" "$POOL" "$LARGE" "$B"
	[[ $output == "$B is in use" ]]
	pool_says '.devices | length == 2'
	pool add "$LARGE"
}

@test "a device that is given another medium counts as gone" {
	only_when_long
	fresh_guest
	guest mkfs.contigfs -qf "$A"
	guest_sh 'modprobe loop; losetup -r /dev/loop0 "$1"
		busybox mount -t contigfs -o ro /dev/loop0 "$POOL"
		python3 -c "import fcntl; LOOP_CHANGE_FD = 0x4c06; fcntl.ioctl(0, LOOP_CHANGE_FD, 3)" \
			</dev/loop0 3<"$2"' "$A" "$B"
	pool_says '.failed and .devices[0].gone'
}
