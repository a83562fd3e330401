# SPDX-License-Identifier: GPL-2.0-only
# contigfs as ordinary programs see it. tests/vm/posix has the checks that need system calls.

load ../guest
load ../contigfs

prepare_guest() {
	make_pool
}

@test "directories nest, and hard and symbolic links resolve" {
	guest posix-test "$POOL" links
}

@test "special files keep their type and device number" {
	guest posix-test "$POOL" special-files
}

@test "a name is any 255 bytes" {
	guest posix-test "$POOL" names
}

@test "rename replaces, refuses to replace, exchanges and leaves whiteouts" {
	guest posix-test "$POOL" rename
}

@test "O_TMPFILE and unlinked files live until closed" {
	guest posix-test "$POOL" unnamed-files
}

@test "readdir positions survive changes to the directory" {
	guest posix-test "$POOL" readdir
}

@test "owners, modes, and the setgid, sticky and immutable rules hold" {
	guest posix-test "$POOL" permissions
}

@test "times have nanoseconds, and files a birth time" {
	guest posix-test "$POOL" times
}

@test "xattrs hold up to 64 KiB" {
	guest posix-test "$POOL" xattrs
}

@test "ACLs are inherited, enforced, and follow chmod" {
	guest posix-test "$POOL" acls
}

@test "a reused inode number has a new generation" {
	guest posix-test "$POOL" generations
}

@test "flock, record locks and leases work" {
	guest posix-test "$POOL" locks
}

@test "a sparse file of a pebibyte takes no space" {
	guest posix-test "$POOL" sparse
}

@test "fallocate reserves, punches and zeroes" {
	guest posix-test "$POOL" fallocate
}

@test "buffered, mapped, spliced, direct, libaio and io_uring IO see the same bytes" {
	guest env STEPS="$(scaled 3000)" posix-test "$POOL" coherence
}

@test "a buffer that changes during a write leaves no bad checksum" {
	guest posix-test "$POOL" unstable-buffers
}

@test "direct writes complete while chattr +S comes and goes" {
	guest posix-test "$POOL" sync-flag
}

@test "a private mapping keeps its stores to itself" {
	guest posix-test "$POOL" private-mapping
}

@test "a frozen pool serves reads and holds back writes" {
	guest posix-test "$POOL" freeze
}

@test "a program runs from the pool" {
	guest_sh 'cp /bin/busybox "$POOL/echo"; sync; echo 3 >/proc/sys/vm/drop_caches'
	[[ $(guest "$POOL/echo" hello) == hello ]]
}

@test "streams reach the disk as large requests, both ways" {
	local before after

	read -ra before < <(guest busybox cat /sys/block/nvme0n1/stat)
	guest_sh 'dd if=/dev/zero of="$POOL/stream" bs=64k count=256 conv=fsync status=none
		dd if="$POOL/stream" iflag=nocache count=0 status=none
		dd if="$POOL/stream" of=/dev/null bs=16k status=none'
	read -ra after < <(guest busybox cat /sys/block/nvme0n1/stat)
	echo "${before[*]} -> ${after[*]}"
	# Sectors and requests: 16 MiB each way, at 64 KiB or more on average.
	((after[2] - before[2] >= 32768 && after[0] - before[0] <= 256))
	((after[6] - before[6] >= 32768 && after[4] - before[4] <= 256))
}

@test "a read-only mount writes nothing, and can become writable" {
	local writes

	guest_sh 'echo kept >"$POOL/kept"'
	guest mount.contigfs "$A" "$POOL" -o remount,ro
	expect_error 'Read-only' guest touch "$POOL/new"
	unmount_pool
	writes=$(guest busybox awk '{ print $5 }' /sys/block/nvme0n1/stat)
	guest_sh 'mount.contigfs "$1" "$POOL" -o ro; grep -q kept "$POOL/kept"; umount "$POOL"
		mount.contigfs "$1" "$POOL" -o ro' "$A"
	[[ $(guest busybox awk '{ print $5 }' /sys/block/nvme0n1/stat) == "$writes" ]]
	guest_sh 'mount.contigfs "$1" "$POOL" -o remount,rw; touch "$POOL/new"' "$A"
}

@test "an unknown mount option is refused by name" {
	expect_error "Unknown parameter 'fast'" guest mount.contigfs "$A" /mnt -o fast
	expect_error 'commit=9999 is more than' guest mount.contigfs "$A" /mnt -o commit=9999
}

@test "all of that leaves a clean pool" {
	unmount_and_fsck
}

@test "a full pool refuses new blocks at once, but takes overwrites and deletions" {
	make_pool "$SMALL"
	guest posix-test "$POOL" full
	unmount_and_fsck "$SMALL"
}
