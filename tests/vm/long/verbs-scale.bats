# SPDX-License-Identifier: GPL-2.0-only
# File regions that are far larger than memory, or that garbage collection moves.

load ../guest
load ../rdma

export DISKS='3G 256M' MEMORY=512M GUEST_TIMEOUT=900

prepare_guest() {
	add_device
}

bytes_read_from_flash() {
	# shellcheck disable=SC2016 # for awk
	echo $(($(guest busybox awk '{ print $3 }' /sys/block/nvme0n1/stat) * 512))
}

@test "512 MiB of RAM receive and serve a 2 GiB file through one region" {
	local before

	make_pool
	guest truncate -s 2G "$POOL/large"
	start_target 6901 "$POOL/large"
	peer 6901 write 1
	drop_caches
	before=$(bytes_read_from_flash)
	peer 6901 verify 1
	(($(bytes_read_from_flash) - before >= 2 << 30))

	peer 6901 write 2 2000
	drop_caches
	before=$(bytes_read_from_flash)
	peer 6901 verify 2 2000
	(($(bytes_read_from_flash) - before >= 2000 * 8192))
	stop_target
	unmount_pool
}

moved_by_gc() {
	guest flashnet-ctl status --json | jq '[.. | .gc_written? // empty] | add'
}

@test "garbage collection moves a live region's blocks unseen" {
	local round

	make_pool /dev/nvme1n1
	guest_sh "truncate -s 64M $POOL/region $POOL/other"
	start_target 6902 "$POOL/region"
	peer 6902 write 3

	# Rewriting a part of the region leaves the rest for GC to move, as the other file churns.
	guest fallocate --length 64M "$POOL/other"
	for round in 1 2 3 4 5 6; do
		peer 6902 write 3 $((2000 + round))
		guest fio --name=churn --filename="$POOL/other" --rw=randwrite --bs=16k --io_size=24M \
			--end_fsync=1 --randrepeat=0 >/dev/null
		drop_caches
		peer 6902 verify 3 500
	done
	(($(moved_by_gc) > 0))
	drop_caches
	peer 6902 verify 3
	stop_target
	unmount_pool
}

@test "mapping and registering 1 TiB costs at most 1.2 times the instructions of 1 MiB" {
	local small large

	CPUS=1 power_on --count-instructions
	load_module
	make_pool
	add_device
	guest_sh "truncate -s 1M $POOL/small; truncate -s 1T $POOL/large"
	small=$(guest verbs-register "$POOL/small")
	large=$(guest verbs-register "$POOL/large")
	echo "# instructions: $small for 1 MiB, $large for 1 TiB" >&3
	((large * 10 <= small * 12))
	discard_guests
}
