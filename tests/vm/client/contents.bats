# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# A reader gets only bytes that somebody wrote, and can tell whether they are of one version.

load ../client

DISKS=256M
DISK='0 524288 linear /dev/nvme0n1 0'

# A commit or a writeback of the kernel's own would end a test of failing writes too soon.
mount_node() {
	pause_writeback
	map_device disk "$DISK"
	guest mount.contigfs /dev/mapper/disk "$POOL" -o commit=300
	serve
}

prepare_guest() {
	rm -rf "$WORK"
	mkdir "$WORK"
	guest mkfs.contigfs -f /dev/nvme0n1 >/dev/null
	mount_node
}

cut_power() {
	power_cut
	mount_node
}

remount_node() {
	guest_sh 'flashnet-ctl clear; umount $POOL'
	mount_node
}

check() {
	run_check contents-check "$NODE" "$@"
}

change_of() {
	flashnet stat --json "$NODE/open/$1" | grep -oP '"change": *\K[0-9]+'
}

changes_of() {
	local name

	for name; do
		echo "$name $(change_of "$name")"
	done
}

@test "a file's size and data appear together, and a read past the end is short" {
	check follow
	check short
	check shrink-race
}

@test "neither takes a further round trip" {
	only_over_tcp "it counts the calls that send on a socket"
	check round-trips
}

@test "a remote write raises IN_MODIFY" {
	guest env FLASHNET_TRANSPORT="$TRANSPORT" contents-check "$NODE" "$POOL/open" events
}

@test "writes that find the pool full leave no zeros" {
	leave_room() {
		guest_sh 'fallocate -l 1M $POOL/room; fallocate -l 1M $POOL/open/spare'
		fill_pool
		guest rm "$POOL/room"
	}
	check full leave_room
	guest rm "$POOL/filler"
}

@test "fallocate does all or nothing, and zeroing keeps a file's space" {
	local before

	guest_sh 'cd $POOL/open; yes | head -c 2M >solid; cp solid sparse; truncate -s 1G sparse; sync'
	before=$(guest stat -c '%s %b %y %z' "$POOL/open/sparse"; change_of sparse)
	expect_error 'No space' guest fallocate -l 2G "$POOL/open/sparse"
	expect_error 'No space' guest fallocate -z -l 1G "$POOL/open/sparse"
	[[ $(guest stat -c '%s %b %y %z' "$POOL/open/sparse"; change_of sparse) == "$before" ]]
	guest cmp -n 2M "$POOL/open/solid" "$POOL/open/sparse"

	# Scattered blocks need more of the map than the pool allows for, and so overfill it.
	guest "$PYTHON" -Sc 'import os, sys
fd = os.open(sys.argv[1], os.O_CREAT | os.O_WRONLY)
try:
    for i in range(10**6): os.pwrite(fd, b"x", i << 22)
except OSError: os.fsync(fd)' "$POOL/scattered"
	guest_sh 'cd $POOL/open; fallocate -z -l 2M solid; cmp -n 2M solid /dev/zero
		[ $(stat -c %b solid) = 4096 ]
		dd if=sparse of=solid bs=1M count=2 conv=notrunc,fsync status=none; rm ../scattered'
}

@test "a direct write is not undone by a mapping" {
	guest modprobe dm_delay
	map_device disk '0 524288 delay /dev/nvme0n1 0 0 /dev/nvme0n1 0 200'
	guest posix-test "$POOL" direct-under-mapping
	map_device disk "$DISK"
}

@test "no two looks at a file get the same change counter during one write" {
	local first

	guest_sh 'head -c 1M /dev/zero >$POOL/open/slow; sync; dmsetup --noudevsync suspend --nolockfs disk'
	first=$(change_of slow)
	guest_start dd if=/dev/urandom of="$POOL/open/slow" bs=1M count=1 oflag=direct conv=notrunc \
		status=none
	has_moved() { [[ $(change_of slow) != "$first" ]]; }
	eventually has_moved
	changes_of slow slow >"$WORK/changes"
	guest dmsetup --noudevsync resume disk
	wait $!
	changes_of slow >>"$WORK/changes"
	(($(sort -u "$WORK/changes" | wc -l) == 3))
	[[ $(changes_of slow) == "$(tail -n 1 "$WORK/changes")" ]]
}

@test "the change counter lasts as long as the contents, and no longer" {
	local kept=(put renamed buffered direct resized) lost=(cached overwritten shrunk) name before

	make_data "$WORK/data" 300K
	flashnet put "$WORK/data" "$NODE/open/put"
	guest_sh 'cd $POOL/open; cp put old; cp put direct; cp put resized; sync; cp put buffered
		dd if=old of=direct bs=4k count=1 oflag=direct conv=notrunc status=none
		truncate -s 5 resized'
	flashnet mv "$NODE/open/old" "$NODE/open/renamed"
	before=$(changes_of "${kept[@]}")
	# Each gets two changes with no look between them, and only the first is durable.
	lose_changes() {
		guest_sh 'cd $POOL/open; sync -d buffered; for name; do cp put $name; sync $name; done
			echo more >>cached; truncate -s 5 shrunk
			dd if=/dev/zero of=overwritten bs=4k count=1 oflag=direct conv=notrunc status=none
			' "${lost[@]}"
		changes_of "${lost[@]}" >"$WORK/lost"
		cut_power
	}
	check reboot lose_changes
	[[ $(changes_of "${kept[@]}") == "$before" ]]
	for name in "${lost[@]}"; do
		flashnet cat "$NODE/open/$name" | cmp - "$WORK/data"
	done
	(($(changes_of "${lost[@]}" | sort -u - "$WORK/lost" | wc -l) == 6))

	guest_sh 'echo more >>$POOL/open/cached'
	before=$(changes_of "${kept[@]}" "${lost[@]}")
	remount_node
	[[ $(changes_of "${kept[@]}" "${lost[@]}") == "$before" ]]
}

@test "a failed writeback is tried again, or else the file ends where flash does" {
	local before

	guest_sh 'cd $POOL/open; echo first >retried; echo first >dropped; sync'
	map_device disk '0 524288 flakey /dev/nvme0n1 0 0 1 1 error_writes'
	guest_sh 'yes | head -c 64K >>$POOL/open/retried'
	expect_error 'Input/output error' guest dd if="$POOL/open/retried" of=/dev/null bs=64k iflag=direct \
		status=none
	expect_error 'Input/output error' guest sync -d "$POOL/open/retried"
	map_device disk "$DISK"
	guest_sh 'cd $POOL/open; echo last >>retried; sync -d retried'
	drop_caches
	flashnet cat "$NODE/open/retried" | cmp - <(echo first; yes | head -c 64K; echo last)

	guest_sh 'cd $POOL/open; yes | head -c 64K >dropped.new; cat dropped.new >>dropped
		echo FIRST | dd of=dropped conv=notrunc status=none'
	before=$(change_of dropped)
	map_device disk '0 524288 flakey /dev/nvme0n1 0 0 1 1 error_writes'
	guest_sh 'cd $POOL/open; ! sync . 2>/dev/null && ! sync -d dropped 2>/dev/null'
	[[ $(change_of dropped) != "$before" && $(flashnet cat "$NODE/open/dropped") == first ]]
	guest_sh 'flashnet-ctl clear; umount $POOL'
	mount_node
}

@test "the same over verbs" {
	use_verbs
	check short
	check shrink-race
}
