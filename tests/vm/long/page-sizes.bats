# SPDX-License-Identifier: GPL-2.0-only
# arm64 clients with larger pages than the x86-64 node's. Debian has a kernel with pages of 16 KiB,
# which runs in a second guest. For 64 KiB, QEMU's user mode tells the programs so, on the host.

bats_require_minimum_version 1.5.0

load ../client

DISKS=256M
BUILD=$ROOT/build/$ARM64_TARGET
SYSTEM=$CACHE/arm64-system
ENGINE=external:$BUILD/lib/fio-flashnet.so

# use_pages SIZE TRANSPORT
use_pages() {
	[[ $KERNEL == stock ]] || skip "it is about the client"
	PAGE=$(numfmt --from=iec "$1") TRANSPORT=$2
	if [[ $1 == 16K && ! -d $GUESTS/2 ]]; then
		GUEST=2 KERNEL=arm64-16k DISKS='' power_on
		GUEST=2 guest_sh 'modprobe -a siw rdma_ucm; rdma link add siw0 type siw netdev eth0'
	fi
	[[ $(client getconf PAGESIZE) == "$PAGE" ]]
	guest_sh 'rm -rf $POOL/open/* $POOL/fixed/*'
}

client() {
	local program

	if ((PAGE == 16384)); then
		GUEST=2 GUEST_TIMEOUT=300 guest env FLASHNET_TRANSPORT="$TRANSPORT" \
			"${@//"$BUILD"/$ROOT/build}"
	else
		program=$(PATH=$BUILD/bin:$BUILD/tests:$SYSTEM/usr/bin type -P "$1")
		timeout 300 qemu-aarch64 -cpu neoverse-n1 -p "$PAGE" -L "$SYSTEM" "$program" "${@:2}"
	fi
}

files_make_the_trip() {
	local size

	for size in 1 4097 $((PAGE - 1)) $((PAGE + 4096)) 3000001; do
		make_data "$WORK/data" "$size" "$size"
		client flashnet put "$WORK/data" "$NODE/open/data"
		guest cmp "$WORK/data" "$POOL/open/data"
		client flashnet get "$NODE/open/data" "$WORK/copy"
		cmp "$WORK/data" "$WORK/copy"
	done
}

library_works() {
	run_check library-check "$NODE" blocking
	run_check library-check "$NODE" queue
}

fio_verifies() {
	local job=(--name=job --filename=open/fio --rw=randrw --iodepth=8 --verify=crc32c
		   --verify_fatal=1 --unlink=1 --thread)

	client_fio "${job[@]}" --bsrange=512-256k --size=4M --end_fsync=1
	client_fio "${job[@]}" --bsrange=513-70001 --bs_unaligned --size=512k --iomem_align=4097
}

all_clients_work() {
	files_make_the_trip
	library_works
	fio_verifies
}

@test "the command, the library and fio work with pages of 16 KiB: tcp" {
	use_pages 16K tcp
	all_clients_work
}

@test "the command, the library and fio work with pages of 16 KiB: verbs" {
	use_pages 16K verbs
	all_clients_work
}

@test "the command, the library and fio work with pages of 64 KiB" {
	use_pages 64K tcp
	all_clients_work
}

@test "with pages of 64 KiB, mkfs makes a pool for the node, and fsck checks what the node wrote" {
	local image=$GUESTS/1/nvme0.img

	use_pages 64K tcp
	guest flashnet-ctl clear
	unmount_pool
	client mkfs.contigfs -f "$image"
	drop_caches
	mount_pool
	guest cp -r "$ROOT/tests/fixtures" "$POOL"
	unmount_pool
	client fsck.contigfs -n "$image"
}

@test "the module refuses a kernel with pages of 16 KiB" {
	[[ $KERNEL == stock ]] || skip "it is about the build"
	run ! make_for_arm64 KDIR="$CACHE/arm64-16k/build" kernel/main.o
	[[ $output == *'needs a kernel with 4 KiB pages'* ]]
}
