# SPDX-License-Identifier: GPL-2.0-only
# What a mount finishes in the background, and which options a mounted pool refuses.

load ../guest
load ../contigfs

inodes_are() {
	guest flashnet-ctl --json status | json_says ".pools[0].inodes == $1"
}

# Leaves a full pool, whose space is held by the last of many orphans, in $BATS_TEST_TMPDIR/crashed.
crash_with_orphans() {
	local holder

	make_pool "$SMALL"
	guest_start bash -ec 'cd "$POOL"; touch big kept {1..400}
		for name in big {1..400}; do exec {fd}<$name; done
		fallocate -l 1G big 2>/dev/null || head -c 32M /dev/zero >>big || :
		rm big {1..400}; head -c 32M /dev/zero >>kept || :; sync; touch "$0/held"
		until [[ -e $0/copied ]]; do sleep 0.1; done' "$SHARED" 2>/dev/null
	holder=$!
	eventually test -e "$SHARED/held"
	cp "$GUESTS/1/nvme3.img" "$BATS_TEST_TMPDIR/crashed"
	touch "$SHARED/copied"
	wait "$holder"
}

back_to_the_crash() {
	unmount_pool
	dd if="$BATS_TEST_TMPDIR/crashed" of="$GUESTS/1/nvme3.img" bs=1M conv=notrunc status=none
}

@test "orphans go in the background: writers wait for their space, and nothing else waits" {
	crash_with_orphans
	back_to_the_crash
	guest_sh 'mount.contigfs "$1" "$POOL"; head -c 1M /dev/zero >"$POOL/new"' "$SMALL"

	back_to_the_crash
	guest_sh 'mount.contigfs "$1" "$POOL"; fsfreeze -f "$POOL"
		before=$(stat -f -c %c-%d "$POOL"); sleep 0.3; after=$(stat -f -c %c-%d "$POOL")
		fsfreeze -u "$POOL"; [ "$before" = "$after" ]
		mount.contigfs -o remount,ro "$1" "$POOL"; mount.contigfs -o remount,rw "$1" "$POOL"
		umount "$POOL"; mount.contigfs "$1" "$POOL"' "$SMALL"
	eventually inodes_are 2
	unmount_and_fsck "$SMALL"
}

@test "a truncation that a read error broke off is finished after the next mount" {
	local sectors=524288

	map_device flaky "0 $sectors linear $A 0"
	make_pool /dev/mapper/flaky
	guest_sh 'echo kept >"$POOL/file"; fallocate -l 100M "$POOL/file"'
	remount /dev/mapper/flaky
	guest cmp -n 1 "$POOL/file" "$POOL/file"
	map_device flaky "0 $sectors flakey $A 0 0 1 1 error_reads"
	expect_error 'Input/output error' guest truncate -s 8k "$POOL/file"
	map_device flaky "0 $sectors linear $A 0"
	remount /dev/mapper/flaky
	eventually guest_sh '[ "$(stat -c %s.%b "$POOL/file")" = 8192.16 ]'
	[[ $(guest head -n 1 "$POOL/file") == kept ]]
	unmount_and_fsck /dev/mapper/flaky
	guest dmsetup --noudevsync remove flaky
}

@test "mount(8) remounts a pool with copies, and mounts it only once" {
	make_pool "$A" "$SMALL"
	guest_sh 'mount -o remount,ro "$POOL"; mount -o remount,rw "$POOL"; touch "$POOL/file"'
	guest mount.contigfs "$A" "$POOL" 2>&1 | grep 'already mounted'
	guest mount.contigfs "$SMALL" "$POOL"
	[[ $(guest grep -c "^contigfs:.* $POOL " /proc/mounts) == 1 ]]
	unmount_pool
}

@test "a remount or a second mount refuses by name what it would ignore" {
	make_pool "$A" "$SMALL"
	guest mount.contigfs -o "remount,device=$SMALL,discard" "$A" "$POOL"
	expect_error "device=$B is not a member" guest mount.contigfs -o "remount,device=$B" "$A" "$POOL"
	expect_error 'device=/nowhere is not a member' \
		guest mount.contigfs -o remount,device=/nowhere "$A" "$POOL"
	expect_error 'cannot change dirsync' guest mount.contigfs -o remount,dirsync "$A" "$POOL"
	expect_error 'cannot change discard' guest mount.contigfs -o remount,nodiscard "$A" "$POOL"

	guest mkdir -p /tmp/second
	expect_error 'second mount cannot change commit=' guest mount.contigfs -o commit=9 "$A" /tmp/second
	expect_error 'second mount cannot change sync' guest mount.contigfs -o sync "$A" /tmp/second
	guest_sh 'mount.contigfs "$1" /tmp/second; umount /tmp/second "$POOL"
		mount.contigfs -o dirsync "$1" "$POOL"
		mount.contigfs -o remount,ro,dirsync "$1" "$POOL"' "$A"
	unmount_pool
}
