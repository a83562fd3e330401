# SPDX-License-Identifier: GPL-2.0-only
# Warnings on the kernels that scripts/lint does not build for.

# builds_cleanly KERNEL
builds_cleanly() {
	local kernel_dir

	kernel_dir=$("$ROOT/scripts/prepare" "$1")
	run make -s -k -C "$ROOT" -j"$(nproc)" KDIR="$kernel_dir/build" KCFLAGS='-Werror -g0' \
		module_dir="$ROOT/build/lint/$1" CONFIG_DEBUG_INFO_BTF_MODULES= module-objects
	[[ $status == 0 && ${output,,} != *warning* ]]
}

@test "the module builds without a warning for the rt kernel" { builds_cleanly rt; }
@test "the module builds without a warning for the previous kernel" { builds_cleanly previous; }
@test "the module builds without a warning for the newest kernel" { builds_cleanly newest; }
