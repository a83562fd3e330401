# SPDX-License-Identifier: GPL-2.0-only
# A pool that version 1.0 wrote, and lost power on. Every later version must read and write it.

load ../guest
load ../contigfs

@test "the pool of version 1.0 checks clean, and holds what it did" {
	tar -xf "$ROOT/tests/fixtures/pool-1.tar.xz" -C "$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR"
	fsck.contigfs -n member1 member2
	dd if=member1 of="$GUESTS/1/nvme0.img" bs=1M conv=notrunc status=none
	dd if=member2 of="$GUESTS/1/nvme1.img" bs=1M conv=notrunc status=none
	guest mount.contigfs LABEL=fixture "$POOL"
	guest_input dash <describe | diff description -
	guest_sh 'echo new >"$POOL/many/new"; rm -r "$POOL/many"'
	unmount_and_fsck "$A" "$B"
}
