# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# What the contigfs tests share. They ask for the same disks, so one guest serves them all.

DISKS='256M 256M:4096 512M 32M'
A=/dev/nvme0n1 B=/dev/nvme1n1 LARGE=/dev/nvme2n1 SMALL=/dev/nvme3n1

# scaled NUMBER: the debug kernel is ten times slower, and gets a tenth of the work.
scaled() {
	if on_debug_kernel; then echo $(($1 / 10)); else echo "$1"; fi
}

remount() {
	unmount_pool && mount_pool "$@"
}

unmount_and_fsck() {
	unmount_pool && guest fsck.contigfs -n "${@:-$A}"
}

# rot DISK_NUMBER TEXT: turns the text's first byte into "~", behind the guest's back.
rot() {
	local image=$GUESTS/1/nvme$1.img offsets offset

	offsets=$(tr '\0' '\n' <"$image" | grep -boaF "$2" | cut -d: -f1)
	for offset in ${offsets:?the text is not on the disk}; do
		printf '~' | dd of="$image" bs=1 seek="$offset" conv=notrunc status=none
	done
}
