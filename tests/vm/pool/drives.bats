# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# Drives that are not plain: multipath, zoned and stacked ones. long/stacked-drives.bats has more.

load ../drives

# spares_the_first REGEX DEVICE...: mkfs refuses, and the pool on the plain disk is still there.
spares_the_first() {
	expect_error "$1" guest mkfs.contigfs -f "$PLAIN" "${@:2}"
	guest contigfs-probe "$PLAIN" | grep -q LABEL=old
}

@test "mkfs, fsck and the kernel refuse a zoned drive by name" {
	guest mkfs.contigfs -qf -L old "$PLAIN"
	spares_the_first "$ZONED: zoned" "$ZONED"
	expect_error "$ZONED: zoned" guest fsck.contigfs "$ZONED"
	expect_error "$ZONED: zoned" guest mount.contigfs "$ZONED" "$POOL"
	guest_sh '! busybox mount -i -t contigfs "$1" "$POOL" 2>/dev/null' "$ZONED"
	kernel_log | grep -q "${ZONED##*/}: zoned"
}

@test "mkfs erases nothing if a device takes no writes, overlaps another or is in use" {
	guest mkfs.contigfs -qf -L old "$PLAIN"
	guest busybox blockdev --setro "$MULTIPATH"
	spares_the_first "$MULTIPATH: is write-protected" "$MULTIPATH"
	guest busybox blockdev --setrw "$MULTIPATH"
	map_device broken '0 65536 error'
	spares_the_first 'broken cannot be read' /dev/mapper/broken

	map_device low "0 65536 linear $MULTIPATH 0"
	map_device high "0 65536 linear $MULTIPATH 65528"
	spares_the_first 'low and /dev/mapper/high overlap' /dev/mapper/{low,high}
	map_device high "0 65536 linear $MULTIPATH 65536"
	guest mkfs.contigfs -qf /dev/mapper/{low,high}

	guest_sh 'modprobe loop; truncate -s 32M /run/image; losetup /dev/loop0 /run/image'
	spares_the_first 'image and /dev/loop0 overlap' /run/image /dev/loop0
	make_pool /dev/loop0
	spares_the_first 'image is in use through /dev/loop0' /run/image
}

@test "a multipath drive's errors count against its member" {
	errors_count_on bare
}

@test "a full queue below a mirror stalls no worker" {
	full_queue_stalls_nobody_on raid1
}

@test "the flusher's writes are background ones, and direct ones are not" {
	fresh_guest
	guest busybox sysctl -qw vm.dirty_expire_centisecs=1 vm.dirty_writeback_centisecs=10
	make_pool
	# For its first second, the kernel shows a mount as having just slowed a writer.
	guest busybox sleep 1.1
	guest_sh 'mkdir -p /mnt/tracing; busybox mount -t tracefs none /mnt/tracing; cd /mnt/tracing
		echo "nr_sector == 104 || nr_sector == 136" >events/block/block_bio_queue/filter
		echo 1 >events/block/block_bio_queue/enable
		dd if=/dev/zero of="$POOL/direct" bs=52k count=1 oflag=direct status=none
		dd if=/dev/zero of="$POOL/left" bs=68k count=1 status=none'
	eventually guest grep -qE ' W [0-9]+ \+ 136 ' /mnt/tracing/trace
	guest_sh 'cd /mnt/tracing; grep -qE " WF?S [0-9]+ \+ 104 " trace
		echo 0 >events/enable; echo >trace; busybox sysctl -qw vm.dirty_expire_centisecs=3000'
}
