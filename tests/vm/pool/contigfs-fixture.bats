# SPDX-License-Identifier: GPL-2.0-only
# Pools that earlier versions wrote, and lost power on. Every later version must read and write them.

load ../guest
load ../contigfs

# mount_fixture NUMBER: its members go on the first disks.
mount_fixture() {
	local image disk=0

	reset_guest
	load_module
	tar -xf "$ROOT/tests/fixtures/pool-$1.tar.xz" -C "$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR" || return
	fsck.contigfs -n member?
	for image in member?; do
		dd if="$image" of="$GUESTS/1/nvme$((disk++)).img" bs=1M conv=notrunc status=none
	done
	guest mount.contigfs LABEL=fixture "$POOL"
	check_contents
}

check_contents() {
	guest_input dash <describe | diff description -
}

@test "the pool of version 1.0 checks clean, and holds what it did" {
	mount_fixture 1
	guest_sh 'echo new >"$POOL/many/new"; rm -r "$POOL/many"'
	unmount_and_fsck "$A" "$B"
}

@test "the pool of version 1.0 gains copies in place" {
	mount_fixture 1
	guest flashnet-ctl pool upgrade "$POOL" --json | json_says '.upgraded and .copies == 1'
	guest flashnet-ctl pool copies "$POOL" 3 "$SMALL" --json | json_says '.fewest_copies == 3'
	unmount_pool
	guest busybox mount -t contigfs -o degraded "$SMALL" "$POOL"
	check_contents
	unmount_pool
}

@test "a pool with a roster of version 1 finishes the replacement that it had begun" {
	mount_fixture 2
	guest flashnet-ctl pool resume "$POOL" --json |
		json_says '.fewest_copies == 2 and ([.devices[].number] | sort == [1, 2])'
	check_contents
	unmount_and_fsck "$LARGE"
}
