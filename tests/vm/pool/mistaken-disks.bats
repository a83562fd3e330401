# SPDX-License-Identifier: GPL-2.0-only
# Devices that show a member's superblock and are no member, and the mount helper's options.

load ../guest
load ../contigfs
load ../mistaken-disks

@test "a leg of a mirror is no member, assembled or not, or wiped" {
	local metadata

	blank_disks
	for metadata in 0.90 1.0; do
		mirror "$metadata"
		guest mkfs.contigfs -qf -L pool /dev/md0
		mounts LABEL=pool /dev/md0
		no_member "$A" "$A is part of /dev/md0"
		stop_mirror

		no_member "$A" "$A: is a leg of an md array"
		expect_error 'no contigfs pool has LABEL=pool; .* leg' \
			guest mount.contigfs LABEL=pool "$POOL"
		expect_error 'is a leg' guest fsck.contigfs -y LABEL=pool
		run mount_pool "$A"
		((status))
		guest wipefs -qa "$A" "$LARGE"
		no_member "$A" 'is a wiped leg'
	done

	guest mkfs.contigfs -qfK -z 64M "$A"
	mounts "$A" "$A"
}

@test "a member whose files are full of md superblocks is still one" {
	blank_disks
	"$PYTHON" -c 'import struct, sys
block = struct.pack("<9I", 0xa92b4efc, 0, 90, 0, 0, 1, 1, 1, 16384).ljust(4096, b"\0")
sys.stdout.buffer.write(block * 2048)' >"$SHARED/supers"
	guest_sh 'mkfs.contigfs -q -L pool "$1"; mount.contigfs -o nodiscard "$1" "$POOL"
		for round in 1 2 3 4 5 6; do
			busybox dd if="$2" of="$POOL/file" bs=1M conv=fsync 2>/dev/null
		done
		busybox umount "$POOL"' "$SMALL" "$SHARED/supers"
	[[ $(guest wipefs "$SMALL") == *linux_raid_member* ]]
	mounts LABEL=pool "$SMALL"
	guest fsck.contigfs -n "$SMALL"
}

@test "a label leads to the new pool of a disk that was partitioned, and back" {
	blank_disks
	guest mkfs.contigfs -q -L pool "$A"
	partition "$A"
	guest mkfs.contigfs -qf -L pool "${A}p1"
	mounts LABEL=pool "${A}p1"
	no_member "$A" 'was partitioned'
	run mount_pool "$A"
	((status))

	guest mkfs.contigfs -qfK -L pool "$A"
	guest busybox test ! -e "${A}p1"
	mounts LABEL=pool "$A"
}

@test "the mount helper obeys or refuses each option" {
	blank_disks
	guest_sh 'mkfs.contigfs -q -L pool "$1"; busybox dd if="$1" of="$2" bs=1M conv=fsync
		mkfs.contigfs -q "$3"' "$SMALL" "$A" "$B" 2>/dev/null
	expect_error 'copies of one member' guest mount.contigfs LABEL=pool "$POOL"
	mounts LABEL=pool "$SMALL" -o "device=$SMALL"
	expect_error "$B: belongs to another pool" \
		guest mount.contigfs LABEL=pool "$POOL" -o "device=$B"
	expect_error 'names no label' guest mount.contigfs LABEL= "$POOL"

	expect_error "cannot mount the type 'ext4'" guest mount.contigfs -t ext4 "$B" "$POOL"
	expect_error "Unknown parameter 'noiversion'" guest mount.contigfs -o noiversion "$B" "$POOL"
	expect_error 'commit' guest mount.contigfs -s -o commit=x "$B" "$POOL"
	[[ $(guest mount.contigfs -s -o other,user,exec "$B" "$POOL" 2>&1) == *"option 'other'" ]]
	[[ $(guest busybox grep contigfs /proc/mounts) == *' rw,nosuid,nodev,relatime'* ]]
	guest mount.contigfs -o "remount,ro,device=$B" "$B" "$POOL"
	unmount_pool
}
