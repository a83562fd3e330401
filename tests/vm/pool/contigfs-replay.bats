# SPDX-License-Identifier: GPL-2.0-only
# A power cut at every flush: dm-log-writes keeps only what the device was told to make durable.

load ../guest
load ../contigfs

@test "a mixed workload mounts and verifies at every flush point" {
	local steps summary

	steps=$(scaled 110)
	map_device logged "0 65536 log-writes $SMALL $LARGE"
	make_pool /dev/mapper/logged
	guest log-replay record logged "$POOL" "$steps"
	unmount_pool
	guest dmsetup --noudevsync remove logged
	summary=$(GUEST_TIMEOUT=300 guest_sh 'truncate -s 32M /dev/shm/image; modprobe loop
		log-replay verify "$1" /dev/shm/image $(losetup -f --show /dev/shm/image) "$POOL"
		rm /dev/shm/image' "$LARGE")
	summary=${summary##*$'\n'}
	echo "# $summary" >&3
	((${summary%% *} >= $(scaled 200)))
	[[ $summary == *", $steps steps" ]]
}
