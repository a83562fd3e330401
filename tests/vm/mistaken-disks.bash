# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of devices that show a member's superblock. They use the disks of contigfs.bash.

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
