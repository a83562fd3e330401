# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016 # for the guest's shell
# The module without an RDMA core, and with a vendor's in place of the kernel's.

bats_require_minimum_version 1.5.0
load ../client
load ../rdma

DISKS=256M
BUILD=$ROOT/build/module/rdma-cores

setup() {
	[[ $KERNEL == stock ]] || skip "the vendor's core is built for the stock kernel"
	discard_guests
}

teardown_file() {
	discard_guests
}

# boot_with_module [VARIABLE=VALUE...]: builds $SHARED/other.ko, and boots a guest without loading it.
boot_with_module() {
	make -s -C "$ROOT" -j"$(nproc)" KDIR="$CACHE/stock/build" module_dir="$BUILD" KCFLAGS=-g0 \
		CONFIG_DEBUG_INFO_BTF_MODULES= "$@" module-objects
	cp "$BUILD/flashnet.ko" "$SHARED/other.ko"
	power_on
	forget_kernel_log
	guest modprobe -a crc32c_generic libcrc32c
}

serves_exports() {
	fresh_node
	flashnet put "$ROOT/README.md" "$NODE/open/page"
	drop_caches
	flashnet cat "$NODE/open/page" | cmp - "$ROOT/README.md"
	guest flashnet-ctl --json status | json_says '.pools | length == 1'
	guest flashnet-ctl --json list | json_says 'length == 2'
	guest flashnet-ctl stats
}

@test "built for a kernel without the RDMA core, the module needs none and serves exports" {
	boot_with_module CONFIG_INFINIBAND_USER_ACCESS=
	[[ $(modinfo "$SHARED/other.ko") != *@(ib_core|ib_uverbs|rdma-link)* ]]
	guest insmod "$SHARED/other.ko"
	guest dmesg | grep 'flashnet: built without the RDMA device'
	serves_exports
	guest test ! -e /sys/module/ib_core
	reset_guest
}

@test "a vendor's core takes only the module that was built for it, and the device works there" {
	vendor=$("$ROOT/scripts/prepare" ofed)
	boot_with_module RDMA_CORE="$vendor"
	guest_sh 'modprobe configfs
		for name in ib_core ib_uverbs ib_cm iw_cm rdma_cm rdma_ucm; do
			insmod "$1/$name.ko"
		done' "$vendor"
	run ! load_module
	guest dmesg | grep 'flashnet: disagrees about version of symbol'

	guest insmod "$SHARED/other.ko"
	make_link flashnet
	run_cm_programs far
	remove_link
	serves_exports
	reset_guest
}
