# SPDX-License-Identifier: GPL-2.0-only
# Which of several devices that show one member's superblock is the member.

load ../guest
load ../contigfs
load ../mistaken-disks

@test "the search for other members passes over a leg that has left its array" {
	blank_disks
	mirror 1.0
	guest_sh 'mkfs.contigfs -qf --copies 1 "$1" /dev/md0
		MDADM_NO_UDEV=1 mdadm -q /dev/md0 --fail "$2" --remove "$2"' "$SMALL" "$A"
	mounts "$SMALL" "$SMALL"
	guest fsck.contigfs -n "$SMALL"
	stop_mirror
	expect_error 'member 2 .* missing' guest mount.contigfs "$SMALL" "$POOL"
	expect_error 'is a leg' guest mount.contigfs "$SMALL" "$POOL" -o "device=$A"
}

@test "a member that was made a leg is no member" {
	local metadata

	blank_disks
	for metadata in 1.0 1.2; do
		guest mkfs.contigfs -qf "$A"
		mirror "$metadata"
		stop_mirror
		no_member "$A" 'leg of an md array|linux_raid_member'
	done
	guest wipefs -qa "$A"
	no_member "$A" 'is a wiped leg'
}

@test "a partition of a leg is no member" {
	blank_disks
	mirror 1.0
	partition /dev/md0
	guest mkfs.contigfs -q -L pool /dev/md0p1
	mounts LABEL=pool /dev/md0p1
	stop_mirror
	guest busybox blockdev --rereadpt "$A"
	no_member "${A}p1" "its disk $A is a leg"
	expect_error "its disk $A is a leg" guest mkfs.contigfs -f "${A}p1"
	expect_error 'no contigfs pool' guest mount.contigfs LABEL=pool "$POOL"
}

@test "a path of a multipath device is no member, even before that device is there" {
	blank_disks
	guest mkfs.contigfs -q -L pool "$SMALL"
	map_device paths "0 65536 linear $SMALL 0"
	no_member "$SMALL" 'is part of /dev/dm-'
	mounts LABEL=pool /dev/dm-0
	guest_sh 'dmsetup --noudevsync remove paths; busybox mkdir -p /run/udev/data
		read number <"/sys/block/${1##*/}/dev"
		echo E:DM_MULTIPATH_DEVICE_PATH=1 >"/run/udev/data/b$number"' "$SMALL"
	no_member "$SMALL" 'one path of a multipath device'
	guest busybox rm -r /run/udev/data
}

@test "of a disk and a partition that starts with it, only one is the member" {
	blank_disks
	guest_sh 'addpart "$1" 1 0 131072; mkfs.contigfs -q -L pool "$1p1"' "$A"
	mounts LABEL=pool "${A}p1"
	no_member "$A" "the member is its partition ${A}p1"
	guest_sh 'mkfs.contigfs -qf -L pool "$1"; addpart "$1" 1 0 131072' "$A"
	mounts LABEL=pool "$A"
	no_member "${A}p1" 'only the start of a member'
}

@test "a member without its first superblock mounts, unless a sound one has taken its place" {
	blank_disks
	guest_sh 'mkfs.contigfs -q -L pool "$1"; busybox dd if="$1" of="$2" bs=1M conv=fsync
		busybox dd if=/dev/zero of="$1" bs=4k count=1 conv=fsync' "$SMALL" "$A" 2>/dev/null
	mounts LABEL=pool "$A"
	guest mkfs.contigfs -qf -L pool "$A"
	mounts LABEL=pool "$A"
	guest mkfs.contigfs -qf -L other "$A"
	mounts LABEL=pool "$SMALL"
}
