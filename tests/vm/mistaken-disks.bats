# SPDX-License-Identifier: GPL-2.0-only
# Devices that show a member's superblock and are no member, and the mount helper's options.

load guest
load contigfs

# mirror METADATA: of the first disk and the third, whose sectors are of one size.
mirror() {
	guest_sh 'modprobe raid1
		MDADM_NO_UDEV=1 mdadm -q -C /dev/md0 -R -l 1 -n 2 -e "$1" -z 64M --assume-clean \
			"$2" "$3" 2>/dev/null' "$1" "$A" "$LARGE"
}

stop_mirror() {
	guest busybox env MDADM_NO_UDEV=1 mdadm -q --stop /dev/md0
}

# partition DISK: into one, from 1 MiB to 49 MiB.
partition() {
	guest_sh 'printf "o\nn\np\n1\n2048\n100351\nw\n" | busybox fdisk -u "$1" >/dev/null 2>&1
		until [ -b "$1p1" ]; do busybox usleep 20000; done' "$1"
}

# mounts SOURCE DEVICE [OPTION...]: the helper takes that device first.
mounts() {
	[[ $(guest_sh 'source=$1; shift; mount.contigfs -v "$@" "$source" "$POOL"
		busybox umount "$POOL"' "$1" "${@:3}") == "$2: mounted on $POOL"* ]]
}

# no_member DEVICE REGEX
no_member() {
	expect_error "$2" guest contigfs-probe "$1"
	expect_error "$2" guest mount.contigfs "$1" "$POOL"
}

blank_disks() {
	guest_sh 'for disk; do busybox blkdiscard "$disk"; busybox blockdev --rereadpt "$disk"; done' \
		"$A" "$B" "$LARGE" "$SMALL"
}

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

@test "the search for other members passes over a leg that has left its array" {
	blank_disks
	mirror 1.0
	guest_sh 'mkfs.contigfs -qf "$1" /dev/md0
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
