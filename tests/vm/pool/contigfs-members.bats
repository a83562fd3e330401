# SPDX-License-Identifier: GPL-2.0-only
# Pools of several devices, and what mkfs and mount refuse.

load ../guest
load ../contigfs

write_data() {
	guest_sh 'head -c "$1" /dev/urandom | tee "$POOL/data" | cksum >/tmp/sum' "${1:-2M}"
}

check_data() {
	guest_sh 'cksum <"$POOL/data" | cmp - /tmp/sum'
}

sectors_written() {
	guest busybox awk '{ print $7 }' "/sys/block/${1##*/}/stat"
}

@test "unequal members with either sector size share the IO, and mount in any order" {
	local -A before
	local device

	COPIES=1 make_pool "$A" "$B" "$LARGE"
	for device in "$A" "$B" "$LARGE"; do
		before[$device]=$(sectors_written "$device")
	done
	guest dd if=/dev/zero of="$POOL/zeros" bs=1M count=32 conv=fsync status=none
	for device in "$A" "$B" "$LARGE"; do
		(($(sectors_written "$device") - before[$device] >= 8192))
	done
	write_data
	remount "$LARGE" "$A" "$B"
	check_data
	unmount_and_fsck "$B"
}

@test "a pool is found by one member, by label and by UUID" {
	local uuid source

	uuid=$(guest mkfs.contigfs -f -L 'my pool' "$A" "$B" | sed -n 's/^UUID: *//p')
	for source in "$B" 'LABEL=my pool' "UUID=$uuid"; do
		guest_sh 'mount.contigfs "$1" "$POOL"; echo >>"$POOL/mounts"; umount "$POOL"' "$source"
	done
	guest fsck.contigfs 'LABEL=my pool'
	[[ $(guest contigfs-probe "$B") == *"ID_FS_UUID=$uuid"*'ID_FS_LABEL_ENC=my\x20pool'* ]]
	expect_error 'no contigfs pool has LABEL=other' guest mount.contigfs LABEL=other "$POOL"
}

@test "a missing or foreign member is refused by name" {
	guest_sh 'mkfs.contigfs -qf -c1 "$1" "$2"; mkfs.contigfs -qf "$2"' "$A" "$B"
	expect_error 'member 2 .* missing' guest mount.contigfs "$A" "$POOL"
	expect_error "$B.*(another|different) pool" guest mount.contigfs "$A" "$POOL" -o "device=$B"
	expect_error "$SMALL: not a contigfs device" guest mount.contigfs "$A" "$POOL" -o "device=$SMALL"
}

@test "systemd's mount waits for a late member, but not for a foreign one" {
	# At an offset, the member cannot be seen without its mapping.
	local table="0 131072 linear $LARGE 2048" log=$BATS_TEST_TMPDIR/log mounting
	local by_systemd=(busybox env INVOCATION_ID=1 mount.contigfs "$A" "$POOL")

	map_device late "$table"
	guest mkfs.contigfs -qf -c1 "$A" /dev/mapper/late
	guest dmsetup --noudevsync remove late
	guest mkfs.contigfs -qf "$B"
	expect_error 'member 2 .* missing' guest mount.contigfs "$A" "$POOL"
	expect_error "$B.*(another|different) pool" guest "${by_systemd[@]}" -o "device=$B"

	guest_start "${by_systemd[@]}" >"$log" 2>&1
	mounting=$!
	eventually grep -q 'waiting .* for missing members' "$log"
	map_device late "$table"
	wait "$mounting"
	write_data
	unmount_and_fsck "$A"
	guest dmsetup --noudevsync remove late
}

@test "a stale member is refused by name" {
	COPIES=1 make_pool "$A" "$SMALL"
	unmount_pool
	cp "$GUESTS/1/nvme3.img" "$BATS_TEST_TMPDIR/old"
	for _ in 1 2; do
		mount_pool "$A" "$SMALL"
		write_data
		unmount_pool
	done
	dd if="$BATS_TEST_TMPDIR/old" of="$GUESTS/1/nvme3.img" bs=1M conv=notrunc status=none
	expect_error "$SMALL.*(stale|out of date)" guest mount.contigfs "$A" "$POOL"
}

@test "a shrunken member is refused by name" {
	guest mkfs.contigfs -qf "$A" "$SMALL"
	map_device shrunken "0 32768 linear $SMALL 0"
	expect_error '/dev/mapper/shrunken.*(smaller|shrunk)' \
		guest mount.contigfs "$A" "$POOL" -o device=/dev/mapper/shrunken
	guest dmsetup --noudevsync remove shrunken
}

@test "mkfs refuses a mounted device, and a signature unless forced" {
	make_pool "$A" "$SMALL"
	expect_error "$SMALL is mounted" guest mkfs.contigfs -f "$SMALL"
	expect_error "$A is mounted" guest fsck.contigfs -y "$A"
	unmount_pool
	expect_error "$SMALL holds a contigfs pool" guest mkfs.contigfs "$SMALL"
	guest mkfs.ext4 -qF "$SMALL"
	expect_error "$SMALL holds a signature .ext4" guest mkfs.contigfs "$SMALL"
	guest mkfs.contigfs -qf "$SMALL"
	# blkid does not know contigfs, and exits with 2 if it finds nothing.
	run guest blkid -p "$SMALL"
	[[ $status == 2 && -z $output ]]
}

@test "a pool on md RAID1 outlives one leg" {
	guest_sh 'modprobe raid1; export MDADM_NO_UDEV=1
		mdadm -q -C /dev/md0 -R -l 1 -n 2 --assume-clean "$1" "$2"' "$A" "$B"
	make_pool /dev/md0
	write_data
	guest mdadm -q /dev/md0 --fail "$A"
	remount /dev/md0
	check_data
	unmount_and_fsck /dev/md0
	guest mdadm -q --stop /dev/md0
}

@test "a pool works on dm-crypt" {
	map_device secret "0 65536 crypt aes-xts-plain64 $(printf '%064x' 1234567) 0 $SMALL 0"
	make_pool /dev/mapper/secret
	write_data
	remount /dev/mapper/secret
	check_data
	unmount_and_fsck /dev/mapper/secret
}
